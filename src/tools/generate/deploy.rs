//! A kustomize base that runs the operator, and beside it optional monitoring.

use serde_json::json;

use super::chart::Rendered;
use super::file::GeneratedFile;
use super::rbac::{Permissions, is_for_people, is_for_the_lease};
use super::site::Site;
use crate::model::diagnostic::Diagnostic;
use crate::model::object::Object;

pub fn rbac_file(site: &Site, permissions: &Permissions) -> Result<GeneratedFile, Diagnostic> {
    Ok(roles(&Rendered::new(site, permissions, &json!({}))?))
}

/// The CRDs stay out of this, so that `kubectl delete -k` cannot take every resource with it.
pub fn deploy_files(site: &Site, permissions: &Permissions) -> Result<Vec<GeneratedFile>, Diagnostic> {
    let rendered = Rendered::new(site, permissions, &json!({}))?;
    let mut operator = Vec::from_iter(namespace(site).into_iter().chain(rendered.of("operator.yaml")));
    operator.sort_by_key(|object| (!object.is_namespace(), object.kind().kind));
    Ok(vec![
        kustomization("kustomization.yaml", ["operator.yaml", "rbac.yaml"]),
        roles(&rendered),
        GeneratedFile::yaml("operator.yaml", &operator),
        kustomization("monitoring/kustomization.yaml", ["prometheus.yaml", "dashboard.yaml"]),
        GeneratedFile::yaml("monitoring/prometheus.yaml", &rendered.of("prometheus.yaml")),
        GeneratedFile::yaml("monitoring/dashboard.yaml", &rendered.of("dashboard.yaml")),
    ])
}

/// The account comes first, and each binding follows its role.
fn roles(rendered: &Rendered) -> GeneratedFile {
    let mut objects = rendered.of("rbac.yaml");
    objects.sort_by_key(|object| {
        let is_account = object.is("", "ServiceAccount");
        (!is_account, !is_for_the_lease(object), is_for_people(object), object.namespace().map(str::to_owned))
    });
    GeneratedFile::yaml("rbac.yaml", &objects)
}

fn kustomization(name: &str, resources: [&str; 2]) -> GeneratedFile {
    let content =
        json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources});
    GeneratedFile::yaml(name, &[content])
}

/// A namespace that holds resources too is not the operator's to create, label or delete.
fn namespace(site: &Site) -> Option<Object> {
    let name = &site.namespace;
    let is_shared = site.watched.contains(name) || name == "default" || name.starts_with("kube-");
    let metadata = json!({"name": name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    (!is_shared).then(|| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}).into())
}
