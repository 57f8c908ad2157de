//! What a controller holds, and how its resources get into the queue.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use tokio::sync::{Notify, Semaphore};
use tokio::time::Instant;

use crate::cluster::{Cache, Cluster, Demand, Labels, Memory, Shelved, Stages, Supply, Threads, Trigger, Waker};
use crate::model::identity::ObjectKey;
use crate::operator::events::Events;
use crate::operator::metrics::labels;
use crate::operator::options::OperatorOptions;
use crate::operator::pacing::Pacing;
use crate::operator::queue::{Lane, Queue};
use crate::operator::rollout::Roster;
use crate::project::{Project, ServedKind};
use crate::reconcile::Memo;

/// What the controllers of all kinds share.
pub struct Commons {
    cluster: Rc<Cluster>,
    pub events: Events,
    pub(super) memory: Memory,
    /// By the index of the served kind.
    pub(super) supplies: Vec<Supply>,
    threads: Rc<Threads>,
}

impl Commons {
    pub fn new(cluster: Rc<Cluster>, memory_limit: Option<usize>, kinds: usize) -> Self {
        let memory = Memory::new(memory_limit);
        let threads = Rc::new(Threads::new(memory.slow_steps));
        Self {
            events: Events::new(cluster.clone()),
            supplies: Supply::for_kinds(&memory, kinds),
            cluster,
            memory,
            threads,
        }
    }
}

pub struct Controller {
    pub(super) commons: Rc<Commons>,
    pub(super) stages: Stages,
    pub(super) options: OperatorOptions,
    pub(super) cache: Cache,
    /// A reconcile holds one while it is at work.
    pub(super) workers: Semaphore,
    /// A reconcile of the backlog that starts within a second of an edit also holds one of these. They are fewer.
    pub(super) workers_beside_edits: Semaphore,
    pub(super) queue: RefCell<Queue>,
    pub(super) resources: RefCell<HashMap<ObjectKey, ResourceState>>,
    /// It stays empty unless the kind has a `rollout`.
    pub(super) roster: RefCell<Roster>,
    pub(super) roster_changed: Notify,
    /// The queue or `stopping` has changed.
    pub(super) bell: Notify,
    pub(super) stopping: Cell<bool>,
    /// Why the served kind is not being watched, if it is not.
    pub(super) absence: RefCell<Option<String>>,
    pub(super) warned_of_status: Cell<bool>,
    /// As controller-runtime labels the metrics of a controller, and of its queue.
    pub(super) controller_labels: Labels,
    pub(super) queue_labels: Labels,
}

#[derive(Default)]
pub(super) struct ResourceState {
    /// Another resource may have had the same name.
    pub uid: String,
    /// `None` until a reconcile has come to a conclusion.
    pub health: Option<Health>,
    pub pacing: Pacing,
    /// For a parent with no status: when an event last told of its fault.
    pub warned_at: Option<Instant>,
    /// The last reconcile's memo, the memory that it needed, and whether one of its steps was slow.
    pub memo: Option<Shelved<Memo>>,
    pub demand: Demand,
    pub was_slow: bool,
}

impl ResourceState {
    /// The last memo, and whether that reconcile was slow.
    pub fn recall(&mut self) -> (Memo, bool) {
        (self.memo.take().and_then(Shelved::take).unwrap_or_default(), self.was_slow)
    }
}

/// The label `state` of the metric `yop_resources`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Health {
    Ready,
    Progressing,
    Stalled,
    Paused,
    Finished,
    Deleting,
}

impl Controller {
    /// For the served kind at `index` of the project.
    pub fn new(commons: Rc<Commons>, project: Arc<Project>, index: usize, options: &OperatorOptions) -> Rc<Self> {
        let served = &project.served_kinds[index];
        let bundle = served.bundle_name.as_ref().map(|name| format!("-{name}")).unwrap_or_default();
        let name = format!("{}{bundle}-controller", served.kind.kind.to_lowercase());
        let options = OperatorOptions {
            reconcile_period: served.reconcile_period.unwrap_or(options.reconcile_period),
            max_concurrent_reconciles: served.max_concurrent_reconciles.unwrap_or(options.max_concurrent_reconciles),
            ..options.clone()
        };
        let Commons { cluster, memory, threads, .. } = &*commons;
        let workers = options.max_concurrent_reconciles.get().min(Semaphore::MAX_PERMITS);
        let namespaces = Arc::new(options.partition.namespaces.clone());
        Rc::new_cyclic(|this: &Weak<Self>| Self {
            cache: Cache::new(
                cluster.clone(),
                served,
                options.partition.clone(),
                Rc::new(this.clone()),
                memory.bulk.clone(),
            ),
            absence: RefCell::new(Some(format!("{}: starting", served.kind))),
            controller_labels: labels([("controller", &name)]),
            queue_labels: labels([("controller", &name), ("name", &name)]),
            stages: Stages { threads: threads.clone(), project: project.clone(), index, namespaces },
            commons: commons.clone(),
            workers: Semaphore::new(workers),
            workers_beside_edits: Semaphore::new(workers.div_ceil(4)),
            options,
            queue: RefCell::default(),
            resources: RefCell::default(),
            roster: RefCell::default(),
            roster_changed: Notify::new(),
            bell: Notify::new(),
            stopping: Cell::new(false),
            warned_of_status: Cell::new(false),
        })
    }

    pub(super) fn served(&self) -> &ServedKind {
        &self.stages.project.served_kinds[self.stages.index]
    }

    pub(super) fn wake(&self, key: &ObjectKey, trigger: Trigger) {
        match trigger {
            Trigger::Parent(version) => self.queue.borrow_mut().wake(key, Lane::Edit, version),
            Trigger::Child(_) if !self.served().watch_dependent_resources => {
                // No reconcile will come to free what was noted of a child that went after its parent.
                if self.cache.parent(key).is_none() {
                    self.cache.forget(key);
                }
            }
            Trigger::Child(version) => self.react(key, version),
            Trigger::Input | Trigger::Admitted => self.react(key, None),
            Trigger::Resync => self.queue.borrow_mut().wake(key, Lane::Backlog, None),
        }
        self.bell.notify_one();
    }

    /// A fight is slowed by putting the reaction off, never by dropping it.
    pub(super) fn react(&self, key: &ObjectKey, version: Option<u64>) {
        match self.resources.borrow().get(key).and_then(|resource| resource.pacing.held_until()) {
            Some(until) => self.queue.borrow_mut().wake_at(key, until),
            None => self.queue.borrow_mut().wake(key, Lane::Reaction, version),
        }
    }

    pub(super) fn wake_all(&self) {
        self.cache.parent_keys().iter().for_each(|key| self.wake(key, Trigger::Resync));
    }

    pub fn is_busy(&self) -> bool {
        self.queue.borrow().depth > 0
    }

    /// What is wrong with the watches.
    pub fn troubles(&self) -> Vec<String> {
        self.cache.troubles().into_iter().chain(self.absence.borrow().clone()).collect()
    }

    pub fn is_stuck(&self) -> bool {
        self.cache.is_stuck()
    }
}

/// The controller owns the cache, so the cache may hold it only weakly.
impl Waker for Weak<Controller> {
    fn wake(&self, parent: &ObjectKey, trigger: Trigger) {
        if let Some(controller) = self.upgrade() {
            controller.wake(parent, trigger);
        }
    }

    fn wake_all(&self) {
        if let Some(controller) = self.upgrade() {
            controller.wake_all();
        }
    }
}
