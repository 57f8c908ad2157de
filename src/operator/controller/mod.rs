//! The reconcile loop of one kind. It shares nothing with another kind's but the connection.

mod gauges;
mod pass;
mod served;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::Options;
use super::events::Events;
use super::history::History;
use super::metrics::{Labels, METRICS, labels};
use super::queue::{Lane, Queue};
use crate::cluster::{Cache, Cluster, Key, Trigger};
use crate::project::{Project, ServedKind};

pub struct Controller {
    project: Rc<Project>,
    index: usize,
    options: Options,
    cache: Cache,
    events: Rc<Events>,
    queue: RefCell<Queue>,
    histories: RefCell<HashMap<Key, History>>,
    /// The queue or `stopping` has changed.
    bell: Notify,
    stopping: Cell<bool>,
    /// Why the served kind is not being watched, if it is not.
    absence: RefCell<Option<String>>,
    warned_of_status: Cell<bool>,
    /// controller-runtime's label sets, for the controller and for its queue.
    labels: [Labels; 2],
}

impl Controller {
    pub fn new(
        cluster: Rc<Cluster>,
        project: Rc<Project>,
        index: usize,
        options: &Options,
        events: Rc<Events>,
    ) -> Rc<Self> {
        let served = &project.served_kinds[index];
        let name = format!("{}-controller", served.kind.kind.to_lowercase());
        let options = Options {
            partition: options.partition.clone(),
            reconcile_period: served.reconcile_period.unwrap_or(options.reconcile_period),
            max_concurrent_reconciles: served.max_concurrent_reconciles.unwrap_or(options.max_concurrent_reconciles),
        };
        Rc::new_cyclic(|this: &Weak<Self>| {
            let one = this.clone();
            let all = this.clone();
            let wake = Box::new(move |key: &Key, change| one.upgrade().iter().for_each(|this| this.wake(key, change)));
            let wake_all = Box::new(move || all.upgrade().iter().for_each(|this| this.wake_all()));
            Self {
                cache: Cache::new(cluster, served, options.partition.clone(), wake, wake_all),
                absence: RefCell::new(Some(format!("{}: starting", served.kind))),
                labels: [labels([("controller", &name)]), labels([("controller", &name), ("name", &name)])],
                project: project.clone(),
                index,
                options,
                events,
                queue: RefCell::default(),
                histories: RefCell::default(),
                bell: Notify::new(),
                stopping: Cell::new(false),
                warned_of_status: Cell::new(false),
            }
        })
    }

    fn served(&self) -> &ServedKind {
        &self.project.served_kinds[self.index]
    }

    fn wake(&self, key: &Key, change: Trigger) {
        match change {
            Trigger::Parent(version) => self.queue.borrow_mut().wake(key, Lane::Edit, version),
            Trigger::Child(_) if !self.served().watch_dependent_resources => {}
            Trigger::Child(version) => self.react(key, version),
            Trigger::Input => self.react(key, 0),
            Trigger::Resync => self.queue.borrow_mut().wake(key, Lane::Backlog, 0),
        }
        self.bell.notify_one();
    }

    /// A fight is slowed by putting the reaction off, never by dropping it.
    fn react(&self, key: &Key, version: u64) {
        match self.histories.borrow().get(key).and_then(History::held_until) {
            Some(until) => self.queue.borrow_mut().wake_at(key, until),
            None => self.queue.borrow_mut().wake(key, Lane::Reaction, version),
        }
    }

    fn wake_all(&self) {
        self.cache.parent_keys().iter().for_each(|key| self.wake(key, Trigger::Resync));
    }

    /// Starts no more passes. [`Self::run`] returns when those under way have ended.
    pub fn stop(&self) {
        self.stopping.set(true);
        self.bell.notify_one();
    }

    pub fn is_busy(&self) -> bool {
        self.queue.borrow().depth > 0
    }

    pub async fn run(self: &Rc<Self>) {
        tokio::select! {
            () = self.work() => {}
            () = self.follow() => {}
            () = self.resync() => {}
        }
    }

    async fn work(&self) {
        let mut passes = FuturesUnordered::new();
        while !(self.stopping.get() && passes.is_empty()) {
            self.queue.borrow_mut().fire_timers();
            while passes.len() < self.options.max_concurrent_reconciles.get() && !self.stopping.get() {
                let Some((key, since)) = self.queue.borrow_mut().start() else { break };
                METRICS.queue_wait.get_or_create(&self.labels[1]).observe(since.elapsed().as_secs_f64());
                passes.push(self.pass(key));
            }
            let timer = self.queue.borrow().next_timer();
            tokio::select! {
                Some(()) = passes.next() => {}
                () = self.bell.notified() => {}
                () = sleep_until(timer.unwrap_or_else(Instant::now)), if timer.is_some() => {}
            }
            // A run of passes that never wait must not keep the watches, the probes and the lease from their turn.
            tokio::task::yield_now().await;
        }
    }

    async fn resync(&self) {
        while !self.options.reconcile_period.is_zero() {
            sleep(self.options.reconcile_period).await;
            self.wake_all();
        }
        std::future::pending().await
    }

    /// What is wrong with the watches, and whether one is stuck for good.
    pub fn health(&self) -> (Vec<String>, bool) {
        let (mut troubles, stuck) = self.cache.health();
        troubles.extend(self.absence.borrow().clone());
        (troubles, stuck)
    }
}
