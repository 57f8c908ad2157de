//! The requests that change an object. Each carries a precondition, so none can act on what yop has not seen.

use serde_json::{Value, json};

use super::object::Object;

#[derive(Debug, Clone, PartialEq)]
pub enum Write {
    /// Server-side apply that succeeds only if nothing is there.
    Create(Value),
    /// Server-side apply, to the object with the UID in the body.
    Apply(Value),
    /// A JSON patch.
    Patch(Value),
    /// Asks whether the object would be valid as a new one, and changes nothing.
    Probe(Value),
    Delete {
        uid: String,
        resource_version: String,
        propagation: Propagation,
    },
    /// Replaces the status of the object with this UID.
    Status {
        uid: String,
        status: Value,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

impl Write {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Create(_) => "create",
            Self::Apply(_) => "apply",
            Self::Patch(_) => "patch",
            Self::Probe(_) => "probe",
            Self::Delete { .. } => "delete",
            Self::Status { .. } => "status",
        }
    }

    /// A patch that is refused with 409 unless the object is still exactly `live`.
    pub fn guarded(live: &Value, operations: impl IntoIterator<Item = Value>) -> Self {
        let guard = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": live.resource_version()});
        Self::Patch([guard].into_iter().chain(operations).collect())
    }
}

/// The patch that makes `change` to `live`, if that changes anything.
pub fn edit(live: &Value, change: impl FnOnce(&mut Value)) -> Option<Write> {
    let mut edited = live.clone();
    change(&mut edited);
    (edited != *live)
        .then(|| Write::guarded(live, json_patch::diff(live, &edited).0.iter().map(|operation| json!(operation))))
}
