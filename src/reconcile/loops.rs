//! Notices a child that is made and pruned over and over. That happens when an input follows from the child by way of
//! another controller, which no rendering can show.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::model::identity::ObjectId;

/// So many prunes of one child make a loop, if each comes within `GAP` of when it could.
const PRUNES: u32 = 4;
const GAP: SignedDuration = SignedDuration::from_secs(3);
/// How long a child that is in a loop is left alone.
const REST: SignedDuration = SignedDuration::from_mins(1);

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
