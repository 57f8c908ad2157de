//! Which resource is reconciled next. No resource is in two passes at once, and no wake-up is lost.

use std::collections::{BTreeSet, HashMap, VecDeque};

use tokio::time::Instant;

use crate::cluster::Key;

/// Most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// Somebody changed the resource, and is waiting.
    Edit,
    /// A child or an input changed.
    Reaction,
    Backlog,
}

#[derive(Default)]
struct Entry {
    queued: Option<(Lane, Instant)>,
    /// While a pass runs: when it began, and the wake-ups since, each with the version that caused it or 0.
    running: Option<(Instant, Vec<(Lane, u64)>)>,
    timer: Option<Instant>,
}

#[derive(Default)]
pub struct Queue {
    entries: HashMap<Key, Entry>,
    /// A key that has moved up a lane leaves a stale copy behind, which is skipped.
    lanes: [VecDeque<Key>; 3],
    timers: BTreeSet<(Instant, Key)>,
    pub depth: usize,
    pub adds: u64,
}

impl Queue {
    pub fn wake(&mut self, key: &Key, lane: Lane, version: u64) {
        let entry = self.entries.entry(key.clone()).or_default();
        match (&mut entry.running, entry.queued) {
            (Some((_, wakes)), _) => return wakes.push((lane, version)),
            (_, Some((queued, _))) if queued <= lane => return,
            (_, Some((_, since))) => entry.queued = Some((lane, since)),
            (_, None) => {
                entry.queued = Some((lane, Instant::now()));
                (self.depth, self.adds) = (self.depth + 1, self.adds + 1);
            }
        }
        self.lanes[lane as usize].push_back(key.clone());
    }

    /// Wakes a resource at this time, unless it has a pass before then.
    pub fn wake_at(&mut self, key: &Key, at: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.timer.is_none_or(|earlier| at < earlier) {
            entry.timer.replace(at).map(|later| self.timers.remove(&(later, key.clone())));
            self.timers.insert((at, key.clone()));
        }
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.first().map(|(at, _)| *at)
    }

    pub fn fire_timers(&mut self) {
        while self.next_timer().is_some_and(|at| at <= Instant::now()) {
            let Some((_, key)) = self.timers.pop_first() else { return };
            self.entries.entry(key.clone()).or_default().timer = None;
            self.wake(&key, Lane::Backlog, 0);
        }
    }

    /// Starts a pass, and says since when the resource has waited for it.
    pub fn start(&mut self) -> Option<(Key, Instant)> {
        loop {
            let (lane, key) =
                self.lanes.iter_mut().enumerate().find_map(|(lane, keys)| Some((lane, keys.pop_front()?)))?;
            let Some(entry) = self.entries.get_mut(&key) else { continue };
            if let Some((_, since)) = entry.queued.take_if(|(queued, _)| *queued as usize == lane) {
                entry.running = Some((Instant::now(), Vec::new()));
                entry.timer.take().map(|at| self.timers.remove(&(at, key.clone())));
                self.depth -= 1;
                return Some((key, since));
            }
        }
    }

    /// Ends a pass, and returns the lane of the most urgent wake-up that was not an echo of its `own` writes.
    pub fn finish(&mut self, key: &Key, own: &[u64]) -> Option<Lane> {
        let entry = self.entries.get_mut(key)?;
        let (_, wakes) = entry.running.take()?;
        if entry.timer.is_none() {
            self.entries.remove(key);
        }
        wakes.into_iter().filter(|(_, version)| *version == 0 || !own.contains(version)).map(|(lane, _)| lane).min()
    }

    /// When each pass that is running began.
    pub fn running(&self) -> impl Iterator<Item = Instant> {
        self.entries.values().filter_map(|entry| Some(entry.running.as_ref()?.0))
    }
}

#[cfg(test)]
mod tests {

    use std::time::Duration;

    use super::*;

    fn drain(queue: &mut Queue) -> Vec<String> {
        std::iter::from_fn(|| queue.start()).map(|(key, _)| key.to_string()).collect()
    }

    #[test]
    fn an_edit_goes_ahead_of_the_backlog_and_each_resource_runs_once() {
        let mut queue = Queue::default();
        for (key, lane) in
            [("a", Lane::Backlog), ("b", Lane::Backlog), ("c", Lane::Reaction), ("b", Lane::Edit), ("a", Lane::Backlog)]
        {
            queue.wake(&key.into(), lane, 0);
        }
        assert_eq!(drain(&mut queue), ["b", "c", "a"]);
        assert_eq!(queue.depth, 0);
    }

    #[test]
    fn a_change_during_a_pass_asks_for_another_unless_the_pass_made_it() {
        let mut queue = Queue::default();
        let key = Key::from("a");
        for (version, expected) in [(7, None), (8, Some(Lane::Reaction))] {
            queue.wake(&key, Lane::Edit, 0);
            queue.start();
            queue.wake(&key, Lane::Reaction, version);
            assert!(queue.start().is_none());
            assert_eq!(queue.finish(&key, &[7]), expected);
        }
    }

    #[test]
    fn the_earliest_timer_wins_and_a_pass_clears_it() {
        let mut queue = Queue::default();
        let key = Key::from("a");
        let now = Instant::now();
        [60, 0, 30].into_iter().for_each(|seconds| queue.wake_at(&key, now + Duration::from_secs(seconds)));
        queue.fire_timers();
        assert_eq!((drain(&mut queue), queue.next_timer()), (vec!["a".to_owned()], None));
    }
}
