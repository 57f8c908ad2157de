//! What yop knows about one resource's release of a chart, from one reconcile to the next.

mod deployed;
mod draws;
mod record;

pub use deployed::{Deployed, manifest_digest};
pub use draws::{Draws, StoredCertificate};
pub use record::{HookFailure, ReleaseRecord, Stage, deletion_run};

use crate::model::hash::digest;
use crate::model::identity::ObjectId;
use crate::model::marks;
use crate::model::names::dns_name;
use crate::reconcile::blocker::Blocker;

/// What a resource's secret store holds for one chart.
pub struct Remembered {
    pub store: ObjectId,
    pub record: Option<ReleaseRecord>,
    /// The certificates that were due are renewed in it already.
    pub draws: Draws,
    /// The keys that these were read from, if the chart had another name in its bundle then.
    pub former_keys: Vec<String>,
    /// Set if children were made with draws that are no longer stored. Nothing new may be drawn then.
    pub loss: Option<Blocker>,
    /// A hash of all here that a rendering depends on.
    pub digest: String,
}

/// The key of a chart's [`Draws`] in the store. The marks of its children name it among their secrets.
pub fn draws_key(source: &str) -> String {
    format!("{}{}", marks::DRAWS_KEY, key_suffix(source))
}

/// The key of its [`ReleaseRecord`].
pub fn record_key(source: &str) -> String {
    format!("{}{}", marks::RELEASE_KEY, key_suffix(source))
}

/// The key of the record that belongs with the draws under this key.
pub fn record_key_beside(draws_key: &str) -> String {
    draws_key.replacen(marks::DRAWS_KEY, marks::RELEASE_KEY, 1)
}

fn key_suffix(source: &str) -> String {
    let is_plain = source.len() <= 63 && source.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_plain { source.to_owned() } else { format!("{}.{}", dns_name(source, 40), digest(source)) }
}
