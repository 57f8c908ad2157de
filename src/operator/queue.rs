//! Which resource is reconciled next. No resource is in two reconciles at once, and no wake-up is lost.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::model::identity::ObjectKey;

/// After an edit, more are expected for this long.
const EDITING: Duration = Duration::from_secs(1);

/// Most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// Somebody changed the resource, and is waiting.
    Edit,
    /// A child or an input changed.
    Reaction,
    /// A list, a resync, or a timer such as a retry.
    Backlog,
}

#[derive(Default)]
struct Entry {
    queued: Option<(Lane, Instant)>,
    running: Option<Running>,
    timer: Option<Instant>,
}

/// A reconcile that is under way.
struct Running {
    since: Instant,
    /// The wake-ups since it began, each with the resource version that caused it.
    wakes: Vec<(Lane, Option<u64>)>,
    /// While it is set aside: what tells it of an edit.
    aside: Option<Rc<Notify>>,
}

pub struct Started {
    pub key: ObjectKey,
    pub lane: Lane,
    /// Since when the resource has waited.
    pub since: Instant,
}

#[derive(Default)]
pub struct Queue {
    entries: HashMap<ObjectKey, Entry>,
    /// A key that has moved up a lane leaves a stale copy behind, which is skipped.
    lanes: [VecDeque<ObjectKey>; 3],
    timers: BTreeSet<(Instant, ObjectKey)>,
    last_edit: Option<Instant>,
    pub depth: usize,
    pub adds: u64,
}

impl Queue {
    pub fn wake(&mut self, key: &ObjectKey, lane: Lane, version: Option<u64>) {
        let entry = self.entries.entry(key.clone()).or_default();
        match (&mut entry.running, entry.queued) {
            (Some(running), _) => {
                running.aside.iter().filter(|_| lane == Lane::Edit).for_each(|edited| edited.notify_one());
                return running.wakes.push((lane, version));
            }
            (_, Some((queued, _))) if queued <= lane => return,
            (_, Some((_, since))) => entry.queued = Some((lane, since)),
            (_, None) => {
                entry.queued = Some((lane, Instant::now()));
                self.depth += 1;
                self.adds += 1;
            }
        }
        self.lanes[lane as usize].push_back(key.clone());
    }

    /// Wakes a resource at this time, unless it has a reconcile before then.
    pub fn wake_at(&mut self, key: &ObjectKey, at: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.timer.is_none_or(|earlier| at < earlier) {
            if let Some(later) = entry.timer.replace(at) {
                self.timers.remove(&(later, key.clone()));
            }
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
            self.wake(&key, Lane::Backlog, None);
        }
    }

    /// If an edit has just been taken up: when the time ends in which more are expected.
    pub fn calm_at(&self) -> Option<Instant> {
        self.last_edit.map(|at| at + EDITING).filter(|at| *at > Instant::now())
    }

    pub fn start(&mut self, with_backlog: bool) -> Option<Started> {
        let lanes = Lane::Backlog as usize + usize::from(with_backlog);
        loop {
            let (lane, key) =
                self.lanes[..lanes].iter_mut().enumerate().find_map(|(lane, keys)| Some((lane, keys.pop_front()?)))?;
            let Some(entry) = self.entries.get_mut(&key) else { continue };
            if let Some((lane, since)) = entry.queued.take_if(|(queued, _)| *queued as usize == lane) {
                entry.running = Some(Running { since: Instant::now(), wakes: Vec::new(), aside: None });
                if let Some(at) = entry.timer.take() {
                    self.timers.remove(&(at, key.clone()));
                }
                self.depth -= 1;
                if lane == Lane::Edit {
                    self.last_edit = Some(Instant::now());
                }
                return Some(Started { key, lane, since });
            }
        }
    }

    /// Sets a reconcile aside while it waits for memory or keys, and counts it as queued. The result is notified once
    /// somebody has edited the resource.
    pub fn set_aside(&mut self, key: &ObjectKey) -> Rc<Notify> {
        let edited = Rc::new(Notify::new());
        if let Some(running) = self.running_mut(key) {
            if running.wakes.iter().any(|(lane, _)| *lane == Lane::Edit) {
                edited.notify_one();
            }
            running.aside = Some(edited.clone());
            self.depth += 1;
        }
        edited
    }

    /// Takes up a reconcile that was set aside.
    pub fn resume(&mut self, key: &ObjectKey) {
        if let Some(running) = self.running_mut(key) {
            (running.aside, running.since) = (None, Instant::now());
            self.depth -= 1;
        }
    }

    fn running_mut(&mut self, key: &ObjectKey) -> Option<&mut Running> {
        self.entries.get_mut(key)?.running.as_mut()
    }

    /// Ends a reconcile, and returns the lane of the most urgent wake-up that was not an echo of its `own` writes.
    pub fn finish(&mut self, key: &ObjectKey, own: &[u64]) -> Option<Lane> {
        let entry = self.entries.get_mut(key)?;
        let Running { wakes, .. } = entry.running.take()?;
        if entry.timer.is_none() {
            self.entries.remove(key);
        }
        wakes
            .into_iter()
            .filter(|(_, version)| version.is_none_or(|version| !own.contains(&version)))
            .map(|(lane, _)| lane)
            .min()
    }

    /// When each reconcile that is at work began.
    pub fn running(&self) -> impl Iterator<Item = Instant> {
        let running = self.entries.values().filter_map(|entry| entry.running.as_ref());
        running.filter(|one| one.aside.is_none()).map(|one| one.since)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn drain(queue: &mut Queue) -> Vec<String> {
        std::iter::from_fn(|| queue.start(true)).map(|started| started.key.to_string()).collect()
    }

    #[test]
    fn an_edit_goes_ahead_of_the_backlog_and_each_resource_runs_once() {
        let mut queue = Queue::default();
        for (key, lane) in
            [("a", Lane::Backlog), ("b", Lane::Backlog), ("c", Lane::Reaction), ("b", Lane::Edit), ("a", Lane::Backlog)]
        {
            queue.wake(&key.into(), lane, None);
        }
        assert_eq!(drain(&mut queue), ["b", "c", "a"]);
        assert_eq!(queue.depth, 0);
    }

    #[test]
    fn the_backlog_can_be_held_back_after_an_edit() {
        let mut queue = Queue::default();
        queue.wake(&"a".into(), Lane::Backlog, None);
        queue.wake(&"b".into(), Lane::Reaction, None);
        assert!(queue.start(false).is_some() && queue.last_edit.is_none());
        queue.wake(&"c".into(), Lane::Edit, None);
        assert!(queue.start(false).is_some() && queue.last_edit.is_some());
        assert!(queue.start(false).is_none());
        assert_eq!(drain(&mut queue), ["a"]);
    }

    #[test]
    fn a_change_during_a_pass_asks_for_another_unless_the_pass_made_it() {
        let mut queue = Queue::default();
        let key = ObjectKey::from("a");
        for (version, expected) in [(7, None), (8, Some(Lane::Reaction))] {
            queue.wake(&key, Lane::Edit, None);
            queue.start(true);
            queue.wake(&key, Lane::Reaction, Some(version));
            assert!(queue.start(true).is_none());
            assert_eq!(queue.finish(&key, &[7]), expected);
        }
    }

    #[test]
    fn a_reconcile_that_is_set_aside_counts_as_queued_and_hears_of_an_edit() {
        let mut queue = Queue::default();
        let key = ObjectKey::from("a");
        queue.wake(&key, Lane::Backlog, None);
        queue.start(true);
        let edited = queue.set_aside(&key);
        assert_eq!((queue.depth, queue.running().count()), (1, 0));
        for (lane, is_heard) in [(Lane::Reaction, false), (Lane::Edit, true)] {
            queue.wake(&key, lane, None);
            assert_eq!(edited.notified().now_or_never().is_some(), is_heard);
        }
        queue.resume(&key);
        assert_eq!((queue.depth, queue.running().count()), (0, 1));
        assert!(queue.set_aside(&key).notified().now_or_never().is_some());
    }

    #[test]
    fn the_earliest_timer_wins_and_a_pass_clears_it() {
        let mut queue = Queue::default();
        let key = ObjectKey::from("a");
        let now = Instant::now();
        [60, 0, 30].into_iter().for_each(|seconds| queue.wake_at(&key, now + Duration::from_secs(seconds)));
        queue.fire_timers();
        assert_eq!((drain(&mut queue), queue.next_timer()), (vec!["a".to_owned()], None));
    }
}
