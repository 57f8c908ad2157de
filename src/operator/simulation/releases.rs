//! Releases of one bundle, and what each of them must give. That is worked out here without the engine.

use std::collections::BTreeSet;

use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::project::Project;
use crate::project::tests::{WATCHES, load};

pub const KINDS: [&str; 6] = ["App", "ConfigMap", "Secret", "Service", "Job", "PersistentVolumeClaim"];

const ITEMS: &str = "{% for item in spec['items'] %}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-{{ item }}'}, data: {v: '{{ spec.v }}'}}
{% endfor %}";
const APP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-app'}, data: {v: '{{ spec.v }}', password: '{{ secrets.password }}'}}";
const VOLUME: &str =
    "{% if spec.volume %}{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: '{{ name }}-data'}}{% endif %}";
/// One edit of the input both stops rendering this and keeps it.
const ARCHIVE: &str = "{% if inputs.policy and not inputs.policy.spec.keep %}
{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-archive'}}
{% endif %}";
const MIGRATE: &str =
    "{apiVersion: batch/v1, kind: Job, metadata: {name: '{{ name }}-migrate'}, spec: {schema: {{ spec.schema }} }}";
const SERVICE: &str =
    "{apiVersion: v1, kind: Service, metadata: {name: '{{ name }}-service'}, spec: {clusterIP: {{ spec.schema }} }}";
const FAR: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-far', namespace: far}, data: {v: '{{ spec.v }}'}}";
const HOOK: &str = "{apiVersion: batch/v1, kind: Job, metadata: {name: '{{ name }}-hook'}}";
/// The release with a result, certificates, a shared object and an end.
pub const LIFECYCLES: usize = 3;
/// The one with `manageStatus: false`, which is last. It serves the resources that lack the label [`OUTSIDE`].
pub const UNMANAGED: usize = 4;
pub const OUTSIDE: &str = "outside";

const SERVER: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-server'},
  data: {v: '{{ spec.v }}', schema: '{{ results.migrate }}', cert: '{{ certificates.server.cert }}', old: '{{ previousSecrets.token or 0 }}'}}";
const COMMON_MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: common}}";
const LIFECYCLE_KEYS: &str = "
  migrate: {update: once, result: text}
  server: {after: [migrate]}
  common: {shared: true}
certificates: {server: {dnsNames: ['v{{ spec.v }}'], duration: 5h}}
finished: [{path: $.status.complete, equals: true}]";

/// The status field tries to show the password.
const STATUS: &str = "status: {leak: {child: app, path: $.data.password}, complete: {value: '{{ ready and spec.ends }}', type: boolean}}";
const COMMON: &str = "
secrets: {password: {}, token: {rotateKey: '{{ spec.rotation }}'}}
inputs: {policy: {apiVersion: v1, kind: Service, name: policy, optional: true}}
children:
  volume: {keep: '{{ spec.keep }}', ready: []}
  archive: {keep: '{{ inputs.policy is not none and inputs.policy.spec.keep }}'}";
const ONCE: &str = "\n  migrate: {update: once}";

/// The first needs no finalizer. The second has order, a hook and a kind of its own. The third renames a template.
pub fn all() -> [Project; 5] {
    let project = |watches: &str, bundle: String, own: &[(&str, &str)]| {
        let shared = [("app", APP), ("volume", VOLUME), ("archive", ARCHIVE)];
        let templates = shared.iter().chain(own).map(|(name, text)| (format!("b/templates/{name}.yaml"), *text));
        let files =
            Vec::from_iter(templates.chain([("b/bundle.yaml".into(), &*bundle), ("watches.yaml".into(), watches)]));
        load(&Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), *text)))).unwrap()
    };
    let release = |keys: &str, own: &[(&str, &str)]| {
        project(WATCHES, format!("{STATUS}{COMMON}{keys}"), &[own, &[("migrate", MIGRATE)]].concat())
    };
    let selector = format!(
        ", manageStatus: false, selector: {{matchExpressions: [{{key: {OUTSIDE}, operator: DoesNotExist}}]}}}}"
    );
    let far = "\n  far: {crossNamespace: true}";
    [
        release(ONCE, &[("items", ITEMS)]),
        release(
            &format!(
                "{ONCE}\n  app: {{after: [migrate]}}\n  service: {{update: recreate}}\n  hook: {{hook: delete, timeout: 1h, onFailure: continue}}"
            ),
            &[("items", ITEMS), ("service", SERVICE), ("hook", HOOK)],
        ),
        release(&format!("{ONCE}{far}"), &[("renamed", ITEMS), ("far", FAR)]),
        release(LIFECYCLE_KEYS, &[("items", ITEMS), ("server", SERVER), ("common", COMMON_MAP)]),
        project(&WATCHES.replace('}', &selector), format!("{COMMON}{far}"), &[("items", ITEMS), ("far", FAR)]),
    ]
}

/// The names of the children that a release wants for a resource.
pub fn wanted(release: usize, resource: &Object) -> BTreeSet<String> {
    let items = resource.list("/spec/items").iter().map(|item| item.text(""));
    let optional = [
        ("data", resource["spec"]["volume"] == true),
        ("service", release == 1),
        ("far", release == 2 || release == UNMANAGED),
        ("migrate", release != UNMANAGED),
        ("server", release == LIFECYCLES),
        ("app-certificates", release == LIFECYCLES),
        ("app-secrets", release != UNMANAGED),
        ("b-secrets", release == UNMANAGED),
    ];
    let optional = optional.into_iter().filter(|(_, wanted)| *wanted).map(|(name, _)| name);
    let suffixes = ["app"].into_iter().chain(items).chain(optional);
    suffixes.map(|suffix| format!("{}-{suffix}", resource.name())).collect()
}

/// Whether a child has the content that its resource asks for.
pub fn is_as_asked(child: &Object, resource: &Object) -> bool {
    let spec = &resource["spec"];
    match child.field("kind") {
        "ConfigMap"
            if child.name().ends_with("-server")
                && child.text("/data/schema").parse().ok() != spec["schema"].as_u64() =>
        {
            false
        }
        "ConfigMap" => child.text("/data/v").parse().ok() == spec["v"].as_u64(),
        "Job" => child["spec"]["schema"] == spec["schema"],
        "Service" => child["spec"]["clusterIP"] == spec["schema"],
        "PersistentVolumeClaim" => child.list("/metadata/ownerReferences").is_empty() == (spec["keep"] == true),
        _ => true,
    }
}
