//! What a controller remembers of one resource from pass to pass. None of it is needed for correctness.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::cluster::backoff;
use crate::model::object::{Object, ObjectId};
use crate::reconcile::assess::Retry;
use crate::reconcile::engine::World;

/// Passes in a row that rewrite the same child before that counts as a fight.
const FIGHT: u32 = 12;

#[derive(Default)]
pub struct History {
    /// The label of `yop_resources`.
    pub state: &'static str,
    failures: u32,
    rewrites: Option<Box<Rewrites>>,
    unsaved: Option<Box<Unsaved>>,
}

struct Rewrites {
    children: Vec<u64>,
    generation: Option<i64>,
    count: u32,
    at: Instant,
}

/// A status that the server did not store as it was sent.
struct Unsaved {
    uid: String,
    sent: Value,
    /// What the server holds in its place.
    stored: Value,
    /// The write failed, so it is to be made again.
    failed: bool,
}

impl History {
    /// The wait before the next try.
    pub fn retry(&mut self, retry: Retry) -> Option<Duration> {
        self.failures = if retry == Retry::Never { 0 } else { self.failures.saturating_add(1) };
        let (base, cap) = match retry {
            Retry::Soon => (100, 15),
            Retry::Later => (1_000, 30),
            Retry::Rarely => (60_000, 900),
            Retry::Never => return None,
        };
        Some(backoff(Duration::from_millis(base), Duration::from_secs(cap), self.failures))
    }

    /// Notes the children that a pass wrote. It is true when that turns out to be a fight, and now and then after.
    pub fn wrote(&mut self, children: &[ObjectId], generation: Option<i64>) -> bool {
        if children.is_empty() {
            return false;
        }
        let children: Vec<u64> =
            children.iter().map(|id| BuildHasherDefault::<DefaultHasher>::default().hash_one(id)).collect();
        let continued = self.rewrites.as_ref().filter(|last| {
            let soon = last.at.elapsed() < last.delay() + Duration::from_secs(5);
            soon && last.generation == generation && children.iter().any(|child| last.children.contains(child))
        });
        let count = continued.map_or(1, |last| last.count + 1);
        self.rewrites = Some(Box::new(Rewrites { children, generation, count, at: Instant::now() }));
        count % 40 == FIGHT
    }

    /// In a fight: the time before which a child's change wakes nothing.
    pub fn held_until(&self) -> Option<Instant> {
        self.rewrites
            .as_ref()
            .filter(|last| last.count >= FIGHT)
            .map(|last| last.at + last.delay())
            .filter(|until| *until > Instant::now())
    }

    /// Lets a pass go on from the status that was last sent, so that a CRD which drops some of it causes no loop.
    pub fn world(&self, mut parent: Value) -> World {
        let unsaved =
            self.unsaved.as_ref().filter(|unsaved| unsaved.uid == parent.uid() && unsaved.stored == parent["status"]);
        if let Some(unsaved) = unsaved {
            parent["status"] = unsaved.sent.clone();
        }
        let mut world = World::new(parent, jiff::Timestamp::now());
        world.status_unsaved = unsaved.is_some_and(|unsaved| unsaved.failed);
        world
    }

    pub fn concluded(&mut self, uid: &str, sent: &Value, stored: &Value, failed: bool) {
        self.unsaved = (sent != stored)
            .then(|| Box::new(Unsaved { uid: uid.to_owned(), sent: sent.clone(), stored: stored.clone(), failed }));
    }
}

impl Rewrites {
    fn delay(&self) -> Duration {
        self.count.checked_sub(FIGHT).map_or(Duration::ZERO, |over| {
            (Duration::from_millis(250) * (1 << over.min(8))).min(Duration::from_secs(20))
        })
    }
}

/// The places in `sent` that `stored` lacks.
pub fn dropped(sent: &Value, stored: &Value, at: &str) -> Vec<String> {
    let mut places: Vec<String> = match (sent, stored) {
        (_, Value::Null) => vec![at.to_owned()],
        (Value::Object(map), _) => {
            map.iter().flat_map(|(key, inner)| dropped(inner, &stored[key], &format!("{at}.{key}"))).collect()
        }
        (Value::Array(items), _) => items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| dropped(item, &stored[index], &format!("{at}[]")))
            .collect(),
        _ => Vec::new(),
    };
    places.sort();
    places.dedup();
    places
}
