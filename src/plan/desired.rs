//! A rendered object made ready to apply: placed in a namespace and marked.

use serde_json::Value;

use super::Mark;
use crate::load::{Template, Update, Watch};
use crate::object::{Id, Object, digest, dns_name, encode, map_at, take};
use crate::path::{Path, Step};

/// The namespace of a child or an input, given the one that was asked for, if any. Empty if it has none.
pub fn place(watch: &Watch, parent: &Value, asked: &str, namespaced: bool, may_cross: bool) -> Result<String, String> {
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
    } else if namespaced && !watch.allows_namespace(namespace) {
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
    /// `Some` for the Secret that holds generated values, with [`Mark::keys`] and [`Mark::volumes`].
    pub vault: Option<(Vec<String>, bool)>,
}

#[derive(Debug, Clone)]
pub struct Desired {
    pub id: Id,
    pub mark: Mark,
    /// The whole object as it is sent to be created.
    pub object: Value,
}

impl Desired {
    /// `object` must be in its namespace already.
    pub fn new(mut object: Value, parent: &Value, template: &Template, retention: Retention) -> Self {
        let (id, is_hook, is_vault) = (object.id(), template.hook.is_some(), retention.vault.is_some());
        let keep = retention.keep.unwrap_or(object.is_crd());
        let holds_data =
            ["PersistentVolumeClaim", "PersistentVolume", "Namespace"].iter().any(|kind| object.is("", kind));
        let hash = match template.ignore.is_empty() {
            true => digest(encode(&object)),
            false => digest(encode(&without(&object, &template.ignore))),
        };
        let run = match &retention.once_key {
            _ if is_hook => digest(parent.uid()),
            Some(key) => digest(key.to_string()),
            None => hash.clone(),
        };
        let (keys, volumes) = retention.vault.unwrap_or_default();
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
            volumes,
            hook: is_hook,
            keep,
            hash,
        };
        mark.write(&mut object, parent);
        Self { id, mark, object }
    }

    /// The object as it is sent to update `live`. Ignored paths carry their live values: leaving one out would reset
    /// it if yop were its only owner.
    pub fn over(&self, live: &Value, ignore: &[Path]) -> Value {
        let mut object = without(&self.object, ignore);
        for steps in ignore.iter().flat_map(|path| path.locate(live)) {
            copy(live, &mut object, &steps);
        }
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

fn without(object: &Value, ignore: &[Path]) -> Value {
    let mut places: Vec<Vec<Step>> = ignore.iter().flat_map(|path| path.locate(object)).collect();
    places.sort();
    places.dedup();
    let mut object = object.clone();
    for (last, outer) in places.iter().rev().filter_map(|steps| steps.split_last()) {
        match (last, outer.iter().try_fold(&mut object, |value, step| step.get_mut(value))) {
            (Step::Key(key), Some(map)) => drop(take(map, "", key)),
            (Step::Index(at), Some(Value::Array(items))) if *at < items.len() => drop(items.remove(*at)),
            _ => {}
        }
    }
    object
}

/// Copies the value at `steps`. List items are matched by name where they have one, as an admission webhook may have
/// put others between them.
fn copy(from: &Value, to: &mut Value, steps: &[Step]) {
    let Some((step, rest)) = steps.split_first() else { return *to = from.clone() };
    let Some(inner) = step.get(from) else { return };
    match (step, to) {
        (Step::Key(key), Value::Object(map)) => {
            let through_maps = rest.iter().all(|step| matches!(step, Step::Key(_)));
            if through_maps || map.contains_key(key) {
                copy(inner, map.entry(key).or_insert_with(|| Value::Object(Default::default())), rest);
            }
        }
        (Step::Index(at), Value::Array(items)) if rest.is_empty() => items.insert(items.len().min(*at), inner.clone()),
        (Step::Index(at), Value::Array(items)) => {
            let at = inner.get("name").map_or(Some(*at), |name| items.iter().position(|item| item["name"] == *name));
            if let Some(item) = at.and_then(|at| items.get_mut(at)) {
                copy(inner, item, rest);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::load::Hook;
    use crate::plan::marks;

    /// If this changes, children that a release made are misread, and finished Jobs run again.
    #[test]
    fn every_part_of_a_mark_is_stored_as_released() {
        let parent = json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": {"namespace": "n", "name": "a", "uid": "u"}});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "n", "name": "s"}});
        let once = Template { name: "t".into(), update: Update::Once, ..Template::default() };
        let hook = Template {
            hook: Some(Hook { timeout: Default::default(), on_failure: Default::default() }),
            ..once.clone()
        };
        let everything = Retention {
            keep: Some(true),
            once_key: Some(json!({"v": 1})),
            secrets: vec!["password".into()],
            vault: Some((vec!["key".into()], true)),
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
        let template = Template { ignore: ignore.to_vec(), ..Template::default() };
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
