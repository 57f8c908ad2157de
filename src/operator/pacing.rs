//! How soon a resource is reconciled again: backing off after failures, and slowing down in a fight.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::backoff;
use crate::model::identity::ObjectId;
use crate::reconcile::Retry;

/// Reconciles in a row that rewrite the same child before that counts as a fight.
const FIGHT: u32 = 12;

#[derive(Default)]
pub struct Pacing {
    failures: u32,
    rewrites: Option<Box<Rewrites>>,
}

struct Rewrites {
    children: Vec<u64>,
    generation: Option<i64>,
    count: u32,
    at: Instant,
    /// They undid another writer's changes, and did not follow a change of the rendering.
    are_repairs: bool,
}

impl Pacing {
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

    /// Notes the children that a reconcile wrote. It is true when that turns out to be a fight, and now and then after.
    ///
    /// Only repairs make a fight. A rendering that changes without a pause may be feeding on its own writes, so that is
    /// slowed too, but only a little.
    pub fn wrote(&mut self, children: &[ObjectId], generation: Option<i64>, are_repairs: bool) -> bool {
        if children.is_empty() {
            return false;
        }
        let children: Vec<u64> =
            children.iter().map(|id| BuildHasherDefault::<DefaultHasher>::default().hash_one(id)).collect();
        let continued = self.rewrites.as_ref().filter(|last| {
            let gap = Duration::from_millis(if are_repairs { 5_000 } else { 250 });
            let soon = last.at.elapsed() < last.delay() + gap;
            soon && last.are_repairs == are_repairs
                && last.generation == generation
                && children.iter().any(|child| last.children.contains(child))
        });
        let count = continued.map_or(1, |last| last.count + 1);
        self.rewrites = Some(Box::new(Rewrites { children, generation, count, at: Instant::now(), are_repairs }));
        are_repairs && count % 40 == FIGHT
    }

    /// In a fight: the time before which a child's change wakes nothing.
    pub fn held_until(&self) -> Option<Instant> {
        self.rewrites
            .as_ref()
            .filter(|last| last.count >= FIGHT)
            .map(|last| last.at + last.delay())
            .filter(|until| *until > Instant::now())
    }
}

impl Rewrites {
    fn delay(&self) -> Duration {
        self.count.checked_sub(FIGHT).map_or(Duration::ZERO, |over| {
            (Duration::from_millis(250) * (1 << over.min(8))).min(Duration::from_secs(if self.are_repairs {
                20
            } else {
                1
            }))
        })
    }
}
