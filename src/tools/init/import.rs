//! A bundle from plain manifests.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::clean::{clean, reason_to_skip};
use super::lift::Lift;
use crate::model::helm_marks::asks_to_be_kept;
use crate::model::identity::{Gvk, Scope};
use crate::model::json::{JsonExt, drop_nulls, map_at};
use crate::model::names::dns_name;
use crate::model::object::Object;
use crate::model::{kinds, yaml};
use crate::project::{MemoryFiles, VENDOR};

/// The bundle's files, or `None` if no manifest makes a template. `entry` is the kind's entry in watches.yaml. CRDs go to
/// `shared`, as every resource of the kind needs the same ones.
pub fn bundle(
    kind: &Gvk,
    manifests: Vec<Object>,
    entry: &mut String,
    shared: &mut MemoryFiles,
    notes: &mut Vec<String>,
) -> Option<MemoryFiles> {
    let mut objects = Vec::<Object>::new();
    let mut policies = Vec::new();
    for original in &manifests {
        let object = clean(original);
        let is_home = object.is_namespace() && manifests.iter().any(|other| other.namespace() == Some(object.name()));
        let is_repeated = objects.iter().any(|other| other.id() == object.id());
        let reason = reason_to_skip(original, &manifests)
            .or(is_home.then_some("children go to their resource's namespace"))
            .or(is_repeated.then_some("it is given twice"));
        match reason {
            Some(why) => notes.push(format!("{} is left out: {why}", object.id())),
            None if object.is_crd() => {
                let file = format!("{VENDOR}{}.yaml", object.name().replace('/', "-"));
                notes.push(format!("{file} is not installed with the operator; apply it yourself, once"));
                shared.insert(file, yaml::to_string(&object));
            }
            None => {
                policies.push(policy(original, notes));
                objects.push(object);
            }
        }
    }
    if objects.is_empty() {
        return None;
    }
    let lift = Lift::new(&objects);
    let mut files = MemoryFiles::new();
    let mut children = json!({});
    for (object, mut policy) in objects.iter().zip(policies) {
        let name = template_name(object, &objects, &lift, &files);
        let is_elsewhere = lift.is_elsewhere(object);
        if is_elsewhere || kinds::scope(&object.kind()) == Scope::Cluster {
            policy["crossNamespace"] = true.into();
        }
        if !lift.is_renamed(object) {
            notes.push(format!(
                "{} keeps its name, so two resources would contend for it; unless that name is fixed, put {{{{ name }}}} in it",
                object.id()
            ));
        }
        for (place, old_name) in lift.leftover_names(object) {
            notes.push(format!(
                "templates/{name}.yaml still has `{old_name}` in {place}, and an object of that name is now named \
                 after the resource; if that is meant, put {{{{ name }}}} there too"
            ));
        }
        if object.is_secret() {
            notes.push(format!(
                "templates/{name}.yaml holds the data of {}; use `secrets` or `inputs` before you commit it",
                object.id()
            ));
        }
        map_at(&mut children, &[]).extend((policy != json!({})).then(|| (name.clone(), policy)));
        files.insert(format!("templates/{name}.yaml"), lift.template(object));
    }
    let elsewhere: BTreeSet<&str> =
        objects.iter().filter(|object| lift.is_elsewhere(object)).filter_map(Object::namespace).collect();
    if elsewhere.iter().any(|name| name.starts_with("kube-")) {
        *entry += &format!("  allowedNamespaces: {}\n", json!(elsewhere));
        notes.push(format!(
            "`allowedNamespaces` in watches.yaml lets every {} write to {}",
            kind.kind,
            json!(elsewhere)
        ));
    }
    let name = dns_name(&lift.name, 63);
    let mut example = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name}, "spec": {"image": lift.image, "replicas": lift.replicas}});
    example["metadata"]["namespace"] = lift.namespace.clone().into();
    drop_nulls(&mut example);
    files.insert(format!("examples/{name}.yaml"), yaml::to_string(&example));
    files.insert("bundle.yaml".into(), manifest(&lift, &children));
    files.insert("tests/basics.yaml".into(), case(&name, &objects, &manifests));
    Some(files)
}

/// The settings that make yop treat an object as Helm's annotations on it ask, and as its kind needs.
fn policy(object: &Object, notes: &mut Vec<String>) -> Value {
    let mut policy = json!({});
    let hook = object.annotation("helm.sh/hook").unwrap_or_default();
    if is_delete_hook(object) {
        policy["hook"] = "delete".into();
    } else if object.is("batch", "Job") {
        policy["update"] = "once".into();
    } else if asks_to_be_kept(object) {
        policy["keep"] = true.into();
    }
    if !hook.is_empty() && !is_delete_hook(object) {
        notes.push(format!(
            "{} was a {hook} hook, and now runs at creation and when it changes; order it with `after`",
            object.id()
        ));
    }
    policy
}

fn is_delete_hook(object: &Object) -> bool {
    object.annotation("helm.sh/hook").is_some_and(|hooks| !hooks.contains("install") && !hooks.contains("upgrade"))
}

/// The kind, and where several have it, what tells their names apart.
fn template_name(object: &Object, all: &[Object], lift: &Lift, files: &MemoryFiles) -> String {
    let is_alone = all.iter().filter(|other| other["kind"] == object["kind"]).count() == 1;
    let own = if is_alone { "" } else { object.name().strip_prefix(&lift.name).unwrap_or(object.name()) };
    let name = dns_name(&format!("{}-{}", object.field("kind"), own.trim_start_matches('-')), 63);
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    [name.clone()]
        .into_iter()
        .chain(numbered)
        .find(|name| !files.contains_key(&format!("templates/{name}.yaml")))
        .unwrap_or(name)
}

fn manifest(lift: &Lift, children: &Value) -> String {
    let mut spec = json!({
        "image": lift.image.as_ref().map(|image| format!("string | default={}", if image.contains([' ', '{', '[']) { json!(image).to_string() } else { image.clone() })),
        "replicas": lift.replicas.map(|replicas| format!("integer | default={replicas} minimum=0")),
    });
    drop_nulls(&mut spec);
    format!(
        "# yaml-language-server: $schema=../../schemas/bundle.json\n\n\
         # The resource's fields. After a change here, run `yopctl generate crds --out crds`.\n{}\n\
         # Settings for templates/NAME.yaml, such as `after` and `ready`.\n{}",
        yaml::to_string(&json!({"spec": spec})),
        yaml::to_string(&json!({"children": children})),
    )
}

fn case(name: &str, objects: &[Object], originals: &[Object]) -> String {
    let is_hook =
        |object: &Object| originals.iter().any(|original| original.id() == object.id() && is_delete_hook(original));
    let expected: String = objects
        .iter()
        .filter(|object| !is_hook(object))
        .map(|object| format!("      - {{kind: {}, name: {}}}\n", object.field("kind"), json!(object.name())))
        .collect();
    format!(
        "# yaml-language-server: $schema=../../../schemas/test.json\n\
         - name: the example gives the objects that the bundle was made from\n  resource: ../examples/{name}.yaml\n  expect:\n    objects:\n{expected}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_kept_however_helm_lets_that_be_spelled() {
        for (written, expected) in
            [("keep", json!({"keep": true})), (" Keep", json!({"keep": true})), ("no", json!({}))]
        {
            let metadata = json!({"name": "a", "annotations": {"helm.sh/resource-policy": written}});
            let object = Object::from(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
            assert_eq!(policy(&object, &mut Vec::new()), expected);
        }
    }
}
