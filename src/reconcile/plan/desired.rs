//! A rendered object made ready to apply: placed in a namespace and marked.

use std::collections::BTreeSet;

use serde_json::Value;

use super::ignored;
use crate::model::marks::Mark;
use crate::model::object::{Object, ObjectId, digest, dns_name, encode, map_at};
use crate::model::path::Path;
use crate::project::{ServedKind, Source, Update};

/// The namespace of a child or an input, given the one that was asked for, if any. Empty if it has none.
pub fn place(
    served: &ServedKind,
    parent: &Value,
    asked: &str,
    namespaced: bool,
    may_cross: bool,
) -> Result<String, String> {
    let own = parent.namespace();
    let namespace = [asked, own].into_iter().find(|name| namespaced && !name.is_empty()).unwrap_or_default();
    if namespaced && namespace.is_empty() {
        Err("has no namespace, and a cluster-scoped resource has none to give it; set one".into())
    } else if namespace == own {
        Ok(namespace.to_owned())
    } else if !own.is_empty() && !may_cross {
        let place = if namespaced { format!("in the namespace {namespace}") } else { "cluster-scoped".to_owned() };
        Err(format!(
            "is {place}, outside its resource's namespace; if that is meant, set `crossNamespace: true` in bundle.yaml"
        ))
    } else if namespaced && dns_name(namespace, 63) != namespace {
        Err(format!("is in `{namespace}`, which is not a valid namespace"))
    } else if namespaced && !served.allows_namespace(namespace) {
        Err(format!(
            "is in the namespace {namespace}, which `allowedNamespaces` in watches.yaml does not allow; if that is meant, list it there"
        ))
    } else {
        Ok(namespace.to_owned())
    }
}

/// Whether other objects need this one to exist before they can.
pub fn is_foundation(object: &Value) -> bool {
    object.is_namespace() || object.is_crd()
}

/// What is known of a child beyond its template's fixed settings.
#[derive(Default)]
pub struct Retention {
    /// `None` leaves it to the child's kind.
    pub keep: Option<bool>,
    pub once_key: Option<Value>,
    /// The names of the resource's generated secrets.
    pub secrets: Vec<String>,
    /// `Some` for the Secret that holds generated values, with [`Mark::keys`] and [`Mark::dependents`].
    pub vault: Option<(Vec<String>, BTreeSet<String>)>,
}

#[derive(Debug, Clone)]
pub struct Desired {
    pub id: ObjectId,
    pub mark: Mark,
    /// The whole object as it is sent to be created.
    pub object: Value,
}

impl Desired {
    /// `object` must be in its namespace already.
    pub fn new(mut object: Value, parent: &Value, template: &Source, retention: Retention) -> Self {
        let id = object.id();
        let is_hook = template.hook.is_some();
        let is_vault = retention.vault.is_some();
        let keep = retention.keep.unwrap_or(object.is_crd());
        let holds_data =
            ["PersistentVolumeClaim", "PersistentVolume", "Namespace"].iter().any(|kind| object.is("", kind));
        let hash = match template.ignore.is_empty() {
            true => digest(encode(&object)),
            false => digest(encode(&ignored::left_out(&object, &template.ignore))),
        };
        let run = match &retention.once_key {
            _ if is_hook => Mark::hook_run(parent),
            Some(key) => digest(key.to_string()),
            None => hash.clone(),
        };
        let (keys, dependents) = retention.vault.unwrap_or_default();
        let mark = Mark {
            id: Mark::id_for(&parent.id().qualified(), &id),
            template: template.name.clone(),
            order: match template.depth {
                0 if is_foundation(&object) => 0,
                _ if is_vault => Mark::VAULT_ORDER,
                depth => 2 + depth,
            },
            owned: !keep && !is_hook && (parent.namespace().is_empty() || parent.namespace() == id.namespace),
            retain: is_vault || !template.prune.unwrap_or(!holds_data),
            run: (template.update == Update::Once).then_some(run),
            // A Namespace is made before the secrets, which may have to be stored in it.
            secrets: if is_foundation(&object) { Vec::new() } else { retention.secrets },
            keys,
            dependents,
            hook: is_hook,
            keep,
            hash,
        };
        mark.write(&mut object, parent);
        Self { id, mark, object }
    }

    /// The object as it is sent to update `live`.
    pub fn over(&self, live: &Value, ignore: &[Path]) -> Value {
        let mut object = ignored::as_live(&self.object, live, ignore);
        // An ignored path may have covered the marks.
        for section in ["labels", "annotations"] {
            let marks = self.object["metadata"][section]
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| key.starts_with("yop.dev/"));
            map_at(&mut object, &["metadata", section]).extend(marks.map(|(key, value)| (key.clone(), value.clone())));
        }
        object
    }
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;
    use crate::model::marks;
    use crate::project::Hook;

    /// If this changes, children that a release made are misread, and finished Jobs run again.
    #[test]
    fn every_part_of_a_mark_is_stored_as_released() {
        let parent = json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": {"namespace": "n", "name": "a", "uid": "u"}});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "n", "name": "s"}});
        let once = Source { name: "t".into(), update: Update::Once, ..Source::default() };
        let hook =
            Source { hook: Some(Hook { timeout: Default::default(), on_failure: Default::default() }), ..once.clone() };
        let everything = Retention {
            keep: Some(true),
            once_key: Some(json!({"v": 1})),
            secrets: vec!["password".into()],
            vault: Some((vec!["key".into()], ["PersistentVolumeClaim".into()].into())),
        };
        let stored = [(&once, everything), (&once, Retention::default()), (&hook, Retention::default())].map(
            |(template, retention)| {
                let Desired { mark, object, .. } = Desired::new(secret.clone(), &parent, template, retention);
                assert_eq!(Mark::of(&object, &parent), Some(mark));
                object.annotation(marks::CHILD).unwrap().to_owned()
            },
        );
        insta::assert_snapshot!(stored.join("\n"));
    }

    #[test]
    fn ignored_paths_take_the_live_value_and_do_not_change_the_hash() {
        let ignore =
            ["$.spec.replicas", "$.spec.containers[?@.name=='web'].image"].map(|text| Path::parse(text).unwrap());
        let template = Source { ignore: ignore.to_vec(), ..Source::default() };
        let rendered = |n: u32| json!({"spec": {"replicas": n, "containers": [{"name": "web", "image": n}]}});
        let [first, second] = [1, 2].map(|n| Desired::new(rendered(n), &json!({}), &template, Retention::default()));
        assert_eq!(first.mark.hash, second.mark.hash);
        let live = json!({"spec": {"replicas": 9, "containers": [{"name": "injected", "image": "i"}, {"name": "web", "image": "new"}]}});
        assert_eq!(
            second.over(&live, &ignore)["spec"],
            json!({"replicas": 9, "containers": [{"name": "web", "image": "new"}]})
        );
    }
}
