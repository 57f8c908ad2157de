//! The release that Helm or the Helm operator has left behind.

use serde_json::json;

use crate::helm::{ChartObject, Role, StoredRelease};
use crate::model::hash::digest;
use crate::model::identity::ObjectId;
use crate::model::json::encode;
use crate::model::object::Object;

#[derive(Default)]
pub struct Deployed {
    /// The Secret of each revision, without its data.
    pub secrets: Vec<Object>,
    /// The revision that is deployed, and then those that came after it and failed or never ended. If none is
    /// deployed, it has them all.
    pub revisions: Vec<StoredRelease>,
    /// A Secret among those that cannot be read.
    pub damaged: Option<ObjectId>,
}

impl Deployed {
    pub fn read(found: &[Object]) -> Self {
        let mut deployed = Self::default();
        for secret in found.iter().filter(|secret| secret["type"] == StoredRelease::SECRET_TYPE) {
            deployed.secrets.push(json!({"apiVersion": "v1", "kind": "Secret", "metadata": secret["metadata"]}).into());
            if !matches!(secret.label("status"), Some("superseded" | "uninstalled")) {
                match StoredRelease::read(secret) {
                    Some(revision) => deployed.revisions.push(revision),
                    None => deployed.damaged = Some(secret.id()),
                }
            }
        }
        deployed.revisions.sort_by_key(|one| one.revision);
        let first = deployed.revisions.iter().rposition(|one| one.is_deployed).unwrap_or(0);
        deployed.revisions.drain(..first);
        deployed
    }

    /// The revision that is in force.
    pub fn current(&self) -> Option<&StoredRelease> {
        self.revisions.first().filter(|one| one.is_deployed)
    }
}

/// A hash of the ordinary objects as a chart gave them, which is what a stored release holds.
pub fn manifest_digest(objects: &[ChartObject]) -> String {
    let mut ordinary = Vec::from_iter(objects.iter().filter(|one| one.role == Role::Ordinary).map(|one| &one.object));
    ordinary.sort_by_cached_key(|object| object.id());
    digest(encode(&ordinary))
}
