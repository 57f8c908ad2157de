//! Three releases of one bundle, and what each of them must give. That is worked out here without the engine.

use std::collections::BTreeSet;

use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::project::Project;
use crate::project::tests::load;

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
/// The status field tries to show the password.
const COMMON: &str = "
secrets: {password: {}}
inputs: {policy: {apiVersion: v1, kind: Service, name: policy, optional: true}}
status: {leak: {child: app, path: $.data.password}}
children:
  volume: {keep: '{{ spec.keep }}', ready: []}
  archive: {keep: '{{ inputs.policy is not none and inputs.policy.spec.keep }}'}
  migrate: {update: once}
";

/// The first needs no finalizer. The second has order, a hook and a kind of its own. The third renames a template.
pub fn all() -> [Project; 3] {
    let release = |children: &str, own: &[(&str, &str)]| {
        let shared = [("app", APP), ("volume", VOLUME), ("migrate", MIGRATE), ("archive", ARCHIVE)];
        let mut files: Vec<_> = shared
            .iter()
            .chain(own)
            .map(|(name, text)| (format!("b/templates/{name}.yaml"), text.to_string()))
            .collect();
        files.push(("b/bundle.yaml".into(), format!("{COMMON}{children}")));
        load(&files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>()).unwrap()
    };
    [
        release("", &[("items", ITEMS)]),
        release(
            "  app: {after: [migrate]}\n  service: {update: recreate}\n  hook: {hook: delete, timeout: 1h, onFailure: continue}",
            &[("items", ITEMS), ("service", SERVICE), ("hook", HOOK)],
        ),
        release("  far: {crossNamespace: true}", &[("renamed", ITEMS), ("far", FAR)]),
    ]
}

/// The names of the children that a release wants for a resource.
pub fn wanted(release: usize, resource: &Object) -> BTreeSet<String> {
    let items = resource.list("/spec/items").iter().map(|item| item.text(""));
    let optional = [("data", resource["spec"]["volume"] == true), ("service", release == 1), ("far", release == 2)];
    let optional = optional.into_iter().filter(|(_, wanted)| *wanted).map(|(name, _)| name);
    let suffixes = ["app", "app-secrets", "migrate"].into_iter().chain(items).chain(optional);
    suffixes.map(|suffix| format!("{}-{suffix}", resource.name())).collect()
}

/// Whether a child has the content that its resource asks for.
pub fn is_as_asked(child: &Object, resource: &Object) -> bool {
    let spec = &resource["spec"];
    match child.field("kind") {
        "ConfigMap" => child.text("/data/v").parse().ok() == spec["v"].as_u64(),
        "Job" => child["spec"]["schema"] == spec["schema"],
        "Service" => child["spec"]["clusterIP"] == spec["schema"],
        "PersistentVolumeClaim" => child.list("/metadata/ownerReferences").is_empty() == (spec["keep"] == true),
        _ => true,
    }
}
