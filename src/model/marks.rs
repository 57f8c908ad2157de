//! What yop writes on children and parents. Clusters store all of this, so every later release must read it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::object::{Gvk, Object, ObjectId, digest, dns_name, map_at, take};

/// Label on a child: its parent's kind. Watches select by it.
pub const PARENT_KIND: &str = "yop.dev/parent-kind";
/// Label on a child: a hash of its parent's identity.
pub const PARENT_ID: &str = "yop.dev/parent-id";
/// Annotation on a child: its parent's identity. Set by hand on another object, it hands that object over.
pub const PARENT: &str = "yop.dev/parent";
/// Annotation on a child: its [`Mark`].
pub const CHILD: &str = "yop.dev/child";

pub const FINALIZER: &str = "yop.dev/cleanup";
pub const PAUSED: &str = "yop.dev/paused";
pub const SKIP_CLEANUP: &str = "yop.dev/skip-cleanup";
/// Annotation on a parent that is being deleted: its UID, once its hooks are over.
pub const HOOKS_DONE: &str = "yop.dev/hooks-done";

/// All that is needed to prune or tear down a child without its template or its parent's status.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Mark {
    /// A hash of the parent's identity and the child's. A copy of the mark on another object does not fit it.
    pub id: String,
    pub template: String,
    /// Children are deleted from the highest order down.
    pub order: u32,
    /// A hash of the rendering that was last applied.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hash: String,
    /// It was given an owner reference.
    #[serde(skip_serializing_if = "is_false")]
    pub owned: bool,
    /// It stays when it is no longer rendered, until the parent goes.
    #[serde(skip_serializing_if = "is_false")]
    pub retain: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub keep: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub hook: bool,
    /// Which run of an `update: once` child this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The generated secrets that existed when it was made, and so must never be made again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// On the Secret of generated values: their keys, which stay even when a release no longer names them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// On the Secret of generated values: the kinds of what outlives the parent and needs them. A later parent may have no
    /// other way to learn of those.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub dependents: BTreeSet<String>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl Mark {
    /// The order of the Secret that holds generated values: after Namespaces and CRDs, and before all else.
    pub const VAULT_ORDER: u32 = 1;

    pub fn is_vault(&self) -> bool {
        self.order == Self::VAULT_ORDER
    }

    pub fn id_for(parent: &str, child: &ObjectId) -> String {
        digest(format!("{parent}\n{}", child.qualified()))
    }

    /// The `run` of a hook's objects.
    pub fn hook_run(parent: &Value) -> String {
        digest(parent.uid())
    }

    /// The parent's identity and the mark, if yop wrote them for this very object.
    pub fn read(object: &Value) -> Option<(&str, Mark)> {
        let parent = object.annotation(PARENT)?;
        let mark = serde_json::from_str::<Mark>(object.annotation(CHILD)?).ok()?;
        (mark.id == Self::id_for(parent, &object.id())).then_some((parent, mark))
    }

    /// The mark, if it makes `object` a child of `parent`.
    pub fn of(object: &Value, parent: &Value) -> Option<Mark> {
        Self::read(object).filter(|(marked, _)| *marked == parent.id().qualified()).map(|(_, mark)| mark)
    }

    /// Puts this mark on an object, with the owner reference that it calls for.
    pub fn write(&self, object: &mut Value, parent: &Value) {
        let identity = parent.id().qualified();
        let labels = map_at(object, &["metadata", "labels"]);
        labels.insert(PARENT_KIND.into(), kind_label(&parent.kind()).into());
        labels.insert(PARENT_ID.into(), digest(&identity).into());
        let annotations = map_at(object, &["metadata", "annotations"]);
        annotations.insert(PARENT.into(), identity.into());
        annotations.insert(CHILD.into(), json!(self).to_string().into());
        let others = object.list("/metadata/ownerReferences").iter().filter(|owner| !refers_to(owner, parent));
        let owners: Vec<Value> = others.cloned().chain(self.owned.then(|| owner_reference(parent))).collect();
        let metadata = map_at(object, &["metadata"]);
        match owners.is_empty() {
            true => metadata.remove("ownerReferences"),
            false => metadata.insert("ownerReferences".into(), owners.into()),
        };
    }
}

/// The object as its template gave it: without yop's marks and its owner reference.
pub fn unmarked(object: &Value) -> Value {
    let mut object = object.clone();
    for (section, keys) in [("labels", [PARENT_KIND, PARENT_ID]), ("annotations", [PARENT, CHILD])] {
        let map = map_at(&mut object, &["metadata", section]);
        map.retain(|key, _| !keys.contains(&key.as_str()));
        if map.is_empty() {
            take(&mut object, "/metadata", section);
        }
    }
    take(&mut object, "/metadata", "ownerReferences");
    object
}

pub fn kind_label(kind: &Gvk) -> String {
    Some(kind.qualified()).filter(|label| label.len() <= 63).unwrap_or_else(|| dns_name(&kind.qualified(), 63))
}

fn owner_reference(parent: &Value) -> Value {
    json!({
        "apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": parent.name(), "uid": parent.uid(),
        "controller": true, "blockOwnerDeletion": true,
    })
}

/// Whether an owner reference names this parent, under whichever UID.
pub fn refers_to(owner: &Value, parent: &Value) -> bool {
    owner.kind().same(&parent.kind()) && owner["name"] == parent.name()
}

/// The UIDs under which an object's owner references name this parent.
pub fn owner_uids<'a>(object: &'a Value, parent: &Value) -> Vec<&'a str> {
    object
        .list("/metadata/ownerReferences")
        .iter()
        .filter(|owner| refers_to(owner, parent))
        .map(|owner| owner.field("uid"))
        .collect()
}

/// Whether a user has given this parent an object that yop has not marked yet.
pub fn is_handed_over(object: &Value, parent: &Value) -> bool {
    object.annotation(PARENT) == Some(&parent.id().qualified()) && object.annotation(CHILD).is_none()
}

/// Whether a user has switched on one of the annotations [`PAUSED`] and [`SKIP_CLEANUP`].
pub fn is_set(parent: &Value, annotation: &str) -> bool {
    parent.annotation(annotation).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}
