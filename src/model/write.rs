//! The requests that change an object. Each carries a precondition, so none can act on what yop has not seen.

use std::fmt;

use json_patch::{Patch, PatchOperation};
use serde::Serialize;
use serde_json::{Value, json};

use super::api_error::{ApiError, ApiErrorKind};
use super::json::list_of;
use super::lazy_json::{LazyJson, Parts};
use super::object::Object;

#[derive(Debug, Clone, PartialEq)]
pub enum Write {
    /// Server-side apply that succeeds only if nothing is there.
    Create(Object),
    /// Server-side apply, to the object with the UID in the body.
    Apply(Object),
    Patch(Patch),
    /// Asks whether the object would be valid as a new one, and changes nothing.
    Probe(Object),
    /// Asks whether the server would take this patch, and changes nothing.
    Trial(Patch),
    Delete {
        uid: String,
        resource_version: String,
        propagation: Propagation,
    },
    /// Takes the status of the object with this UID from `stored` to `status`. What they have in common is not sent.
    Status {
        uid: String,
        resource_version: String,
        stored: LazyJson,
        status: LazyJson,
    },
}

/// As the API server spells them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Create,
    Apply,
    Patch,
    Probe,
    Trial,
    Delete,
    Status,
}

impl Verb {
    /// Whether it only asks the server, and changes nothing.
    pub fn is_question(self) -> bool {
        matches!(self, Self::Probe | Self::Trial)
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Write {
    pub fn verb(&self) -> Verb {
        match self {
            Self::Create(_) => Verb::Create,
            Self::Apply(_) => Verb::Apply,
            Self::Patch(_) => Verb::Patch,
            Self::Probe(_) => Verb::Probe,
            Self::Trial(_) => Verb::Trial,
            Self::Delete { .. } => Verb::Delete,
            Self::Status { .. } => Verb::Status,
        }
    }

    /// A patch that is refused with 409 unless the object is still exactly `live`.
    pub fn guarded(live: &Object, operations: impl IntoIterator<Item = PatchOperation>) -> Self {
        let guard = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": live.resource_version()});
        Self::Patch(Patch([operation(guard)].into_iter().chain(operations).collect()))
    }

    /// The patch that makes `change` to `live`, if that changes anything.
    pub fn edit(live: &Object, change: impl FnOnce(&mut Object)) -> Option<Self> {
        let mut edited = live.clone();
        change(&mut edited);
        // Most changes are to the metadata, and the rest may be large.
        let own_part = |one: &Object, other: &Object| {
            let is_shared = |(key, part): &&(String, LazyJson)| other.0.get(key).is_some_and(|it| it.is_clone_of(part));
            let members = one.0.members().iter().filter(|member| !is_shared(member));
            Value::from_iter(members.map(|(key, part)| (key.clone(), part.to_value())))
        };
        let Patch(operations) = json_patch::diff(&own_part(live, &edited), &own_part(&edited, live));
        (!operations.is_empty()).then(|| Self::guarded(live, operations))
    }

    /// The patch that removes these entries of `managedFields`, which are in ascending order.
    pub fn remove_managers(live: &Object, indexes: &[usize]) -> Self {
        let remove = |index| operation(json!({"op": "remove", "path": format!("/metadata/managedFields/{index}")}));
        Self::guarded(live, indexes.iter().rev().map(remove))
    }

    /// The patch that moves these entries of `managedFields` to the object's own API version.
    pub fn move_managers(live: &Object, indexes: &[usize]) -> Self {
        let path = |index| format!("/metadata/managedFields/{index}/apiVersion");
        let replace = |index| operation(json!({"op": "replace", "path": path(index), "value": live["apiVersion"]}));
        Self::guarded(live, indexes.iter().map(replace))
    }
}

/// The patch for [`Write::Status`]. It touches only the keys that change, so that another writer's keys are safe. That
/// writer may share the list of conditions, so a change to that asks for the resource to be still as it was seen.
pub fn status_patch(uid: &str, resource_version: &str, stored: &LazyJson, status: &LazyJson) -> Vec<u8> {
    let operation = |op: &str, path: String, value: Option<&LazyJson>| {
        let head = [("op", op), ("path", &path)].map(|(key, text)| (key.to_owned(), Value::from(text).into()));
        LazyJson::from_iter(head.into_iter().chain(value.map(|value| ("value".to_owned(), value.clone()))))
    };
    let guard =
        |key: &str, text: &str| operation("replace", format!("/metadata/{key}"), Some(&Value::from(text).into()));
    let mut operations = vec![guard("uid", uid)];
    if stored.get("conditions") != status.get("conditions") {
        operations.push(guard("resourceVersion", resource_version));
    }
    let path = |key: &str| format!("/status/{}", key.replace('~', "~0").replace('/', "~1"));
    if let (Parts::Map(old), Parts::Map(new)) = (stored.parts(), status.parts()) {
        let dropped = old.iter().filter(|(key, _)| status.get(key).is_none());
        operations.extend(dropped.map(|(key, _)| operation("remove", path(key), None)));
        let changed = new.iter().filter(|(key, value)| stored.get(key) != Some(value));
        operations.extend(changed.map(|(key, value)| operation("add", path(key), Some(value))));
    } else {
        operations.push(operation("add", "/status".to_owned(), Some(status)));
    }
    list_of(operations.iter().map(LazyJson::bytes))
}

fn operation(written: Value) -> PatchOperation {
    serde_json::from_value(written).expect("the operations in this file are well-formed")
}

/// An object as a patch would leave it, for back ends that have no server to ask.
pub fn patched(mut object: Object, patch: &Patch) -> Result<Object, ApiError> {
    match json_patch::patch(object.edit(), patch) {
        Ok(()) => Ok(object),
        Err(_) => Err(ApiError::new(ApiErrorKind::Stale, "the patch does not fit")),
    }
}
