//! Slows down a child that would be made over and over.
//!
//! There are two such loops. A child is made and pruned in turn if its template reads an input that another controller
//! derives from that child, which no rendering can show. And a Job with a short TTL is removed each time that it fails.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::model::identity::ObjectId;
use crate::model::json::JsonExt;
use crate::model::object::Object;

/// So many prunes of one child make a loop, if each comes within `GAP` of the last one, or of the end of a `REST`.
const PRUNES: u32 = 4;
const GAP: SignedDuration = SignedDuration::from_secs(3);
/// How long a child that is in a loop is left alone.
const REST: SignedDuration = SignedDuration::from_mins(1);

/// The wait before a failed Job runs again, if its object does not stay for someone to delete.
pub const REST_AFTER_FAILURE: SignedDuration = SignedDuration::from_mins(5);
/// How far the operator's clock may be behind the cluster's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(10);

/// Until when a Job that is gone is not made again, if it has failed and it was its TTL that removed it.
pub fn rests_until(job: &Object, now: Timestamp) -> Option<Timestamp> {
    let ttl = SignedDuration::from_secs(job["spec"]["ttlSecondsAfterFinished"].as_i64()?);
    let failure = Some(job.condition("Failed")).filter(|condition| condition["status"] == "True")?;
    let failed_at: Timestamp = failure.field("lastTransitionTime").parse().ok()?;
    let has_expired = failed_at.checked_add(ttl).ok()? <= now + CLOCK_SKEW;
    failed_at.checked_add(REST_AFTER_FAILURE).ok().filter(|until| has_expired && now < *until)
}

/// The recent deletes of one resource's children, at one generation of it.
#[derive(Default)]
pub struct Prunes {
    generation: Option<i64>,
    /// How many there were in a row, and from when on there may be another.
    children: BTreeMap<ObjectId, (u32, Timestamp)>,
}

impl Prunes {
    pub fn note(&mut self, deleted: &[ObjectId], generation: Option<i64>, now: Timestamp) {
        self.children.retain(|_, (_, next)| generation == self.generation && now < *next + GAP);
        self.generation = generation;
        for id in deleted {
            let count = self.children.get(id).map_or(1, |(count, _)| count + 1);
            self.children.insert(id.clone(), (count, if count >= PRUNES { now + REST } else { now }));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.children.is_empty()
    }

    /// The children that are in a loop, each with the time until which it is left alone.
    pub fn looping(&self, generation: Option<i64>, now: Timestamp) -> BTreeMap<ObjectId, Timestamp> {
        let resting = self.children.iter().filter(|(_, (_, next))| generation == self.generation && now < *next);
        resting.map(|(id, (_, next))| (id.clone(), *next)).collect()
    }
}
