//! What yop writes on children and parents. Clusters store all of this, so every later release must read it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::hash::digest;
use super::helm_marks;
use super::identity::{GroupKind, Gvk, ObjectId, group_of};
use super::json::{JsonExt, map_at, take};
use super::names::dns_name;
use super::object::Object;

/// Of every label, annotation and finalizer that is yop's.
pub const PREFIX: &str = "yop.dev/";
/// Label on a child: its parent's kind. Watches select by it.
pub const PARENT_KIND: &str = "yop.dev/parent-kind";
/// Label on a child: a hash of its parent's identity.
pub const PARENT_ID: &str = "yop.dev/parent-id";
/// Annotation on a child: its parent's identity. Set by hand on another object, it hands that object over.
pub const PARENT: &str = "yop.dev/parent";
/// Annotation on a child: its [`Mark`].
pub const CHILD: &str = "yop.dev/child";

/// Annotation on a child of a served kind: how many resources are above it.
pub const DEPTH: &str = "yop.dev/depth";
/// Annotation on a child that changed while its `managedFields` were cleared: the last fingerprint, if there was one.
pub const UNCHECKED: &str = "yop.dev/unchecked";
/// Label on an event about a parent of another's kind: the bundle that it comes from.
pub const BUNDLE: &str = "yop.dev/bundle";
pub const FINALIZER: &str = "yop.dev/cleanup";
pub const PAUSED: &str = "yop.dev/paused";
/// Annotation on a parent: with `now`, it takes the newest release at once. yop then removes it.
pub const ROLLOUT: &str = "yop.dev/rollout";
pub const SKIP_CLEANUP: &str = "yop.dev/skip-cleanup";
/// Annotation on a parent: its name, once it has met the rules of `finished`. A copy under another name still runs.
pub const FINISHED: &str = "yop.dev/finished";
/// How the annotation on a parent begins by which a user supplies a result that is lost. It ends in the run.
pub const RESULT: &str = "yop.dev/result-";
/// Annotation on a parent that is being deleted: its UID, once its hooks are over.
pub const HOOKS_DONE: &str = "yop.dev/hooks-done";

/// Annotation on a parent that is being deleted: the last event whose hooks in charts are over, a space, and its UID.
pub const CHART_HOOKS_DONE: &str = "yop.dev/chart-hooks-done";

/// How the keys of a secret store begin that hold what a chart has drawn at random, and how far its release has come.
pub const DRAWS_KEY: &str = "yop.random.";
pub const RELEASE_KEY: &str = "yop.release.";
/// How the keys begin that hold a rotating secret's value before the last rotation, and a hash of its `rotateKey`.
pub const PREVIOUS_KEY: &str = "yop.previous.";
pub const ROTATION_KEY: &str = "yop.rotation.";
/// The key that holds a resource's certificates with their authorities.
pub const CERTIFICATES_KEY: &str = "yop.certificates";

/// All that is needed to prune or tear down a child without its template or its parent's status.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Mark {
    /// A hash of the parent's identity and the child's. A copy of the mark on another object does not fit it.
    pub id: String,
    #[serde(rename = "template")]
    pub source: String,
    pub order: Order,
    /// Which bundle made it, if the parent is of a kind that others own. Such a kind may have several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    /// A hash of the rendering that was last applied.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hash: String,
    /// It was given an owner reference.
    #[serde(skip_serializing_if = "is_false")]
    pub owned: bool,
    /// It stays when it is no longer rendered, until the parent goes.
    #[serde(rename = "retain", skip_serializing_if = "is_false")]
    pub until_teardown: bool,
    /// It stays when it is no longer rendered, until the parent is ready.
    #[serde(skip_serializing_if = "is_false")]
    pub until_ready: bool,
    /// It outlives the parent.
    #[serde(skip_serializing_if = "is_false")]
    pub keep: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub hook: bool,
    /// It is a hook of a chart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chart_hook: Option<AfterRun>,
    /// Which run of an `update: once` child this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The generated secrets that existed when it was made, and so must never be made again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// On a secret store: their keys, which stay even when a release no longer names them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// On a secret store: the kinds of what outlives the parent and needs them. A later parent may have no
    /// other way to learn of those.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub dependents: BTreeSet<GroupKind>,
}

/// What becomes of a chart's hook once all hooks of its event have run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AfterRun {
    Stays,
    Goes,
}

/// When a child is made. Children are deleted in the reverse order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "u32", into = "u32")]
pub enum Order {
    /// A Namespace or a CRD that comes after nothing.
    #[default]
    Foundation,
    /// A Secret that holds generated values.
    SecretStore,
    /// Any other child, by the length of the longest chain of `after` that leads to its source.
    Wave(u32),
}

impl From<u32> for Order {
    fn from(stored: u32) -> Self {
        match stored {
            0 => Self::Foundation,
            1 => Self::SecretStore,
            later => Self::Wave(later - 2),
        }
    }
}

impl From<Order> for u32 {
    fn from(order: Order) -> Self {
        match order {
            Order::Foundation => 0,
            Order::SecretStore => 1,
            Order::Wave(depth) => depth + 2,
        }
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl Mark {
    pub fn is_secret_store(&self) -> bool {
        self.order == Order::SecretStore
    }

    /// To a release of yop that knows no `bundle`, a mark with one does not fit, so it leaves that child alone.
    pub fn id_for(parent: &str, bundle: Option<&str>, child: &ObjectId) -> String {
        let bundle = bundle.map(|name| format!("\n{name}")).unwrap_or_default();
        digest([parent, "\n", &child.qualified(), &bundle].concat())
    }

    /// The `run` of a hook's objects.
    pub fn hook_run(parent: &Object) -> String {
        digest(parent.uid())
    }

    /// The parent's identity and the mark, if yop wrote them for this very object.
    pub fn read(object: &Object) -> Option<(&str, Mark)> {
        let read = || {
            let parent = object.annotation(PARENT)?;
            let mark = serde_json::from_str::<Mark>(object.annotation(CHILD)?).ok()?;
            (mark.id == Self::id_for(parent, mark.bundle.as_deref(), &object.id())).then(|| (parent.to_owned(), mark))
        };
        object.0.derived(read).as_ref().map(|(parent, mark)| (parent.as_str(), mark.clone()))
    }

    /// The mark, if it makes `object` a child of `parent`.
    pub fn of(object: &Object, parent: &Object) -> Option<Mark> {
        Self::read(object).filter(|(marked, _)| *marked == parent.qualified()).map(|(_, mark)| mark)
    }

    /// Puts this mark on an object, with the owner reference that it calls for.
    pub fn write(&self, object: &mut Object, parent: &Object) {
        let identity = parent.qualified();
        let labels = map_at(&mut object["metadata"], &["labels"]);
        labels.insert(PARENT_KIND.into(), kind_label(&parent.kind()).into());
        labels.insert(PARENT_ID.into(), digest(identity).into());
        let annotations = map_at(&mut object["metadata"], &["annotations"]);
        annotations.insert(PARENT.into(), identity.into());
        annotations.insert(CHILD.into(), json!(self).to_string().into());
        let others = object.list("/metadata/ownerReferences").iter().filter(|owner| !refers_to(owner, parent));
        let owners: Vec<Value> = others.cloned().chain(self.owned.then(|| self.owner_reference(parent))).collect();
        let metadata = map_at(&mut object["metadata"], &[]);
        match owners.is_empty() {
            true => metadata.remove("ownerReferences"),
            false => metadata.insert("ownerReferences".into(), owners.into()),
        };
    }

    fn owner_reference(&self, parent: &Object) -> Value {
        let mut owner = json!({
            "apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": parent.name(), "uid": parent.uid(),
        });
        // Another's controller would take the child for its own, and its deletions are not yop's to hold up.
        if self.bundle.is_none() {
            owner["controller"] = true.into();
            owner["blockOwnerDeletion"] = true.into();
        }
        owner
    }
}

/// The object as its template gave it: without yop's marks and its owner reference.
pub fn unmarked(object: &Object) -> Object {
    let mut object = object.clone().into_value();
    for (section, keys) in
        [("labels", &[PARENT_KIND, PARENT_ID][..]), ("annotations", &[PARENT, CHILD, DEPTH, UNCHECKED])]
    {
        let map = map_at(&mut object, &["metadata", section]);
        map.retain(|key, _| !keys.contains(&key.as_str()));
        if map.is_empty() {
            take(&mut object, "/metadata", section);
        }
    }
    take(&mut object, "/metadata", "ownerReferences");
    object.into()
}

/// Takes a child's marks and its owner reference off, and leaves all else.
pub fn release(object: &mut Object, parent: &Object) {
    let others = object.list("/metadata/ownerReferences").iter().filter(|owner| !refers_to(owner, parent));
    let others = Vec::from_iter(others.cloned());
    *object = unmarked(object);
    if !others.is_empty() {
        object["metadata"]["ownerReferences"] = others.into();
    }
}

/// Takes yop's own records out of a Secret. Returns whether they were all of its data.
pub fn drop_records(object: &mut Object) -> bool {
    let is_record = |key: &String| {
        [DRAWS_KEY, RELEASE_KEY, ROTATION_KEY, CERTIFICATES_KEY].iter().any(|start| key.starts_with(start))
    };
    if !object.is_secret() || !object["data"].as_object().is_some_and(|data| data.keys().any(is_record)) {
        return false;
    }
    let data = map_at(object.edit(), &["data"]);
    data.retain(|key, _| !is_record(key));
    data.is_empty()
}

/// Whether a parent bears the record that it is finished. A user may write `true`.
pub fn is_finished(parent: &Object) -> bool {
    parent.annotation(FINISHED) == Some(parent.name()) || is_set(parent, FINISHED)
}

/// Whether a child has the labels by which yop watches and lists it.
pub fn has_labels(object: &Object, parent: &Object) -> bool {
    struct KindLabel(String);
    let KindLabel(label) = parent.0.derived(|| KindLabel(kind_label(&parent.kind())));
    object.label(PARENT_KIND) == Some(label) && object.label(PARENT_ID).is_some()
}

/// Whether a finalizer is one that yop answers for: its own, or the Helm operator's.
pub fn is_our_finalizer(name: &Value) -> bool {
    name == FINALIZER || helm_marks::FINALIZERS.iter().any(|other| name == other)
}

/// How many resources are above this one.
pub fn depth(resource: &Object) -> usize {
    let recorded = resource.annotation(DEPTH).and_then(|depth| depth.parse().ok());
    recorded.unwrap_or(usize::from(resource.annotation(CHILD).is_some()))
}

/// Whether an object was made for an earlier resource of this parent's name.
pub fn is_of_predecessor(object: &Object, parent: &Object) -> bool {
    owner_uids(object, parent).iter().any(|uid| *uid != parent.uid())
}

pub fn kind_label(kind: &Gvk) -> String {
    let label = kind.qualified();
    if label.len() <= 63 { label } else { dns_name(&label, 63) }
}

/// Whether an owner reference names this parent, under whichever UID.
fn refers_to(owner: &Value, parent: &Object) -> bool {
    let id = parent.id();
    id.is(group_of(owner.field("apiVersion")), owner.field("kind")) && owner["name"] == id.name()
}

/// The UIDs under which an object's owner references name this parent.
pub fn owner_uids<'a>(object: &'a Object, parent: &Object) -> Vec<&'a str> {
    object
        .list("/metadata/ownerReferences")
        .iter()
        .filter(|owner| refers_to(owner, parent))
        .map(|owner| owner.field("uid"))
        .collect()
}

/// Whether a user has given this parent an object that yop has not marked yet.
pub fn is_handed_over(object: &Object, parent: &Object) -> bool {
    object.annotation(PARENT) == Some(parent.qualified()) && object.annotation(CHILD).is_none()
}

/// Whether a user has switched on one of the annotations [`PAUSED`] and [`SKIP_CLEANUP`].
pub fn is_set(parent: &Object, annotation: &str) -> bool {
    parent.annotation(annotation).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Whether an object that should have an owner reference to this parent has none.
pub fn has_lost_owner(mark: &Mark, object: &Object, parent: &Object) -> bool {
    mark.owned && owner_uids(object, parent).is_empty()
}
