//! The ClusterServiceVersion, which tells OLM how to run the operator and a catalog what to show.

use semver::Version;
use serde_json::{Value, json};

use super::bundle::OlmBundle;
use super::descriptors::owned_versions;
use crate::model::identity::Scope;
use crate::model::json::{drop_nulls, take};
use crate::model::object::Object;
use crate::project::{Icon, Project, ServedKind};
use crate::tools::generate::crds::is_generated;
use crate::tools::generate::site::{OLDEST_KUBERNETES, summary};

pub fn service_version(bundle: &OlmBundle, deployments: &[Object], crds: &[Object]) -> Value {
    let OlmBundle { project, package, site, .. } = bundle;
    let summary = summary(project, package);
    let can_be_limited = can_be_limited(project);
    let modes = ["OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"]
        .map(|mode| json!({"type": mode, "supported": can_be_limited || mode == "AllNamespaces"}));
    let icon = match &package.icon {
        Some(Icon::File { media_type, base64 }) => json!([{"mediatype": media_type, "base64data": base64}]),
        Some(Icon::Url(_)) | None => Value::Null,
    };
    let mut object = json!({
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": {
            "name": versioned_name(&site.name, &package.version),
            "annotations": {
                "alm-examples": format!("{:#}", json!(examples(bundle))),
                "capabilities": if package.replaces.is_some() { "Seamless Upgrades" } else { "Basic Install" },
                "containerImage": site.image,
                "description": summary,
                "operatorframework.io/suggested-namespace": site.namespace,
            },
        },
        "spec": {
            "version": package.version.to_string(),
            "replaces": package.replaces.as_ref().map(|earlier| versioned_name(&site.name, earlier)),
            "minKubeVersion": OLDEST_KUBERNETES,
            "displayName": package.display_name.as_ref().unwrap_or(&site.name),
            "description": package.description.as_ref().unwrap_or(&summary),
            "icon": icon,
            "maintainers": package.maintainers,
            // OperatorHub's validator refuses a bundle that has no provider.
            "provider": package.provider.as_ref().map_or_else(|| json!({"name": site.name}), |provider| json!(provider)),
            "links": package.links,
            "relatedImages": [{"name": "operator", "image": site.image}],
            "installModes": modes,
            "install": {"strategy": "deployment", "spec": install(bundle, deployments, can_be_limited)},
            "customresourcedefinitions": {
                "owned": Vec::from_iter(crds.iter().flat_map(|crd| owned_versions(project, crd))),
            },
        },
    });
    drop_nulls(&mut object);
    object
}

/// The name of one version's ClusterServiceVersion. An object's name can have no `+` and no capital.
fn versioned_name(name: &str, version: &Version) -> String {
    format!("{name}.v{version}").replace('+', "-").to_lowercase()
}

/// Whether permissions in the resources' own namespaces are enough. A chart that serves a kind by itself may reach
/// further, but few do, and the Helm operator assumes the same.
fn can_be_limited(project: &Project) -> bool {
    let stays_home = |served: &ServedKind| {
        let bundle = &served.bundle;
        let reaches_out = bundle.policies().any(|policy| policy.cross_namespace)
            || bundle.inputs.iter().any(|input| input.cross_namespace);
        served.scope() == Scope::Namespaced && (!reaches_out || bundle.sole_chart().is_some())
    };
    project.served_kinds.iter().all(stays_home)
}

/// OLM grants `permissions` in the namespaces that are watched, or in the whole cluster if all are.
fn install(bundle: &OlmBundle, deployments: &[Object], can_be_limited: bool) -> Value {
    let grant = |rules: &[Value]| {
        (!rules.is_empty()).then(|| [json!({"serviceAccountName": bundle.site.name, "rules": rules})])
    };
    let permissions = bundle.permissions;
    let (in_cluster, where_watched) = match can_be_limited {
        true => (&permissions.cluster[..], &permissions.beyond_cluster[..]),
        false => (&permissions.everywhere[..], &[][..]),
    };
    let deployment = |deployment: &Object| json!({"name": deployment.name(), "label": deployment["metadata"]["labels"], "spec": deployment["spec"]});
    json!({
        "clusterPermissions": grant(in_cluster),
        "permissions": grant(where_watched),
        "deployments": Vec::from_iter(deployments.iter().map(deployment)),
    })
}

/// The console starts a new resource from the first example of its kind and version.
fn examples(bundle: &OlmBundle) -> Vec<Object> {
    let mut chosen = Vec::new();
    for served in bundle.project.served_kinds.iter().filter(|served| served.has_own_crd()) {
        let written = || bundle.examples.iter().filter(|example| served.has_resource(example));
        for version in served.versions() {
            // All versions of a generated CRD have one schema.
            let fitting = written().find(|example| example.kind().version() == version);
            let Some(mut example) = fitting.or(written().next().filter(|_| is_generated(served))).cloned() else {
                continue;
            };
            example["apiVersion"] = format!("{}/{version}", served.kind.group()).into();
            example.set_namespace(None);
            take(example.edit(), "", "status");
            chosen.push(example);
        }
    }
    chosen
}
