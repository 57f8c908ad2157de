//! The reconcile loop of one kind. It shares nothing with another kind's but the connection.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::rc::{Rc, Weak};
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::Instrument;

use super::history::{History, dropped};
use super::queue::{Lane, Queue};
use super::{Events, Options};
use crate::assess::{Condition, Reason, Retry};
use crate::cluster::{Cache, Change, Cluster, Key, Live, Trace, backoff};
use crate::engine::{self, Notice, Pass, Report};
use crate::load::{Project, Watch};
use crate::metrics::{Labels, METRICS, labels};
use crate::object::Object;

/// With `watchDependentResources: false`, how often a resource that is not ready looks at the cache.
const POLL: Duration = Duration::from_secs(2);
const STATES: [&str; 5] = ["ready", "progressing", "stalled", "paused", "deleting"];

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
        let watch = &project.watches[index];
        let name = format!("{}-controller", watch.kind.kind.to_lowercase());
        let options = Options {
            scope: options.scope.clone(),
            reconcile_period: watch.reconcile_period.unwrap_or(options.reconcile_period),
            max_concurrent_reconciles: watch.max_concurrent_reconciles.unwrap_or(options.max_concurrent_reconciles),
        };
        Rc::new_cyclic(|this: &Weak<Self>| {
            let (one, all) = (this.clone(), this.clone());
            let wake = Box::new(move |key: &Key, change| one.upgrade().iter().for_each(|this| this.wake(key, change)));
            let wake_all = Box::new(move || all.upgrade().iter().for_each(|this| this.wake_all()));
            Self {
                cache: Cache::new(cluster, watch, options.scope.clone(), wake, wake_all),
                absence: RefCell::new(Some(format!("{}: starting", watch.kind))),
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

    fn watch(&self) -> &Watch {
        &self.project.watches[self.index]
    }

    fn wake(&self, key: &Key, change: Change) {
        match change {
            Change::Parent(version) => self.queue.borrow_mut().wake(key, Lane::Edit, version),
            Change::Child(_) if !self.watch().watch_dependent_resources => {}
            Change::Child(version) => self.react(key, version),
            Change::Input => self.react(key, 0),
            Change::Resync => self.queue.borrow_mut().wake(key, Lane::Backlog, 0),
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
        self.cache.parent_keys().iter().for_each(|key| self.wake(key, Change::Resync));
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

    /// Keeps the served kind watched, through its CRD being absent, deleted or made anew.
    async fn follow(&self) {
        let (kind, mut failures) = (&self.watch().kind, 0);
        loop {
            match self.cache.cluster.resource(kind).await {
                Ok(resource) => {
                    tracing::info!("serving {kind} with {}", self.watch().bundle.folder);
                    if !resource.has_status && !self.warned_of_status.replace(true) {
                        tracing::warn!(
                            "the CRD of {kind} has no status subresource, so status is not written; add `subresources: {{status: {{}}}}`, or use `yopctl generate crds`"
                        );
                    }
                    (failures, _) = (0, self.absence.take());
                    let children = futures::future::join_all(
                        self.watch().bundle.kinds.iter().map(|kind| self.cache.watch_children(kind, None)),
                    );
                    let latecomers = async {
                        self.await_latecomers(resource.has_status).await;
                        std::future::pending().await
                    };
                    tokio::select! {
                        _ = async { tokio::join!(children, self.cache.follow_parents(&resource)) } => {}
                        () = latecomers => {}
                    }
                }
                Err(fault) if self.absence.replace(Some(fault.to_string())).as_ref() != Some(&fault.message) => {
                    tracing::warn!("waiting: {fault}")
                }
                Err(_) => {}
            }
            failures += 1;
            sleep(backoff(Duration::from_millis(200), Duration::from_secs(5), failures)).await;
        }
    }

    /// Looks now and then for what no watch can report: the CRD of an optional input, or a status subresource.
    async fn await_latecomers(&self, has_status: bool) {
        let (cluster, watch) = (&self.cache.cluster, self.watch());
        let optional = watch.bundle.inputs.iter().filter(|input| input.optional).map(|input| (&input.kind, false));
        let wait_for = async |(kind, needs_status): (_, bool)| {
            for failures in 0.. {
                if cluster.rediscover(kind).await.is_ok_and(|resource| resource.has_status || !needs_status) {
                    if failures > 0 {
                        self.histories.borrow_mut().clear();
                        self.wake_all();
                    }
                    return;
                }
                sleep(backoff(Duration::from_secs(2), Duration::from_secs(30), failures)).await;
            }
        };
        futures::future::join_all(optional.chain((!has_status).then_some((&watch.kind, true))).map(wait_for)).await;
    }

    async fn resync(&self) {
        while !self.options.reconcile_period.is_zero() {
            sleep(self.options.reconcile_period).await;
            self.wake_all();
        }
        std::future::pending().await
    }

    async fn pass(&self, key: Key) {
        let Some(parent) = self.cache.parent(&key) else {
            self.cache.forget(&key);
            self.histories.borrow_mut().remove(&key);
            return self.requeue(&key, &[], None);
        };
        let started = Instant::now();
        let span = tracing::error_span!(
            "reconcile",
            kind = parent.field("kind"),
            namespace = parent.namespace(),
            name = parent.name()
        );
        let mut world = self.histories.borrow_mut().entry(key.clone()).or_default().world(parent.clone());
        world.orphaned = self.cache.was_orphaned(&key, &parent);
        world.namespaces.clone_from(&self.options.scope.namespaces);
        let backend = Live::new(&self.cache, self.watch(), &parent);
        let pass = engine::run(Pass::new(&self.project, self.watch(), world), &backend).instrument(span.clone());
        // A bug that one resource sets off must not stop the others.
        let report = AssertUnwindSafe(pass).catch_unwind().await.ok();
        let trace = backend.finish();
        let wait = span.in_scope(|| self.digest(&key, &parent, report.as_ref(), &trace));
        METRICS.reconcile_time.get_or_create(&self.labels[0]).observe(started.elapsed().as_secs_f64());
        METRICS.queue_work.get_or_create(&self.labels[1]).observe(started.elapsed().as_secs_f64());
        self.requeue(&key, &trace.versions, wait);
        // The answer to the status write went into the cache, and may have brought an edit along whose event is then no news.
        let intent = |object: &Value| {
            ["generation", "labels", "annotations", "finalizers"].map(|key| object["metadata"][key].clone())
        };
        if trace.parent.as_ref().is_some_and(|after| {
            after.resource_version() != parent.resource_version() && intent(after) != intent(&parent)
        }) {
            self.wake(&key, Change::Parent(0));
        }
    }

    fn requeue(&self, key: &Key, own_versions: &[u64], wait: Option<Duration>) {
        let again = self.queue.borrow_mut().finish(key, own_versions);
        match again {
            Some(Lane::Reaction) => self.react(key, 0),
            Some(lane) => self.queue.borrow_mut().wake(key, lane, 0),
            None => {}
        }
        if let Some(wait) = wait {
            self.queue.borrow_mut().wake_at(key, Instant::now() + wait);
        }
    }

    /// Turns a pass's report into history, logs, events and metrics, and returns the wait before the next pass.
    fn digest(&self, key: &Key, parent: &Value, report: Option<&Report>, trace: &Trace) -> Option<Duration> {
        let mut histories = self.histories.borrow_mut();
        let history = histories.entry(key.clone()).or_default();
        let Some(report) = report else {
            tracing::error!("the pass panicked; this is a bug in yop");
            return history.retry(Retry::Rarely);
        };
        let in_fight = history.wrote(&trace.children_written, parent.generation());
        let fight = in_fight.then(|| {
            let last = report.notices.iter().find(|notice| notice.reason == Notice::DRIFT).map_or("a child keeps changing", |notice| &notice.message);
            Notice::warning("Fight", format!("{last}, again and again, so repairs are slowed; stop the other writer, or add the field to `ignore`"))
        });
        let kind = labels([("kind", &self.watch().kind.kind)]);
        METRICS
            .drift_repairs
            .get_or_create(&kind)
            .inc_by(report.notices.iter().filter(|notice| notice.reason == Notice::DRIFT).count() as u64);
        let is_news = |notice: &&Notice| notice.reason != Notice::DRIFT || history.held_until().is_none();
        report.notices.iter().filter(is_news).chain(&fight).for_each(|notice| self.events.publish(parent, notice));
        if let Some(status) = &report.status {
            let stored = &trace.parent.as_ref().unwrap_or(parent)["status"];
            history.concluded(parent.uid(), status, stored, report.trouble.is_some());
            history.state = state(parent, report);
            self.cache.forget_departed(key, Some(&trace.departed));
            let lost = trace.parent.as_ref().map(|_| dropped(status, stored, "status")).unwrap_or_default();
            if !lost.is_empty() && !self.warned_of_status.replace(true) {
                tracing::warn!(
                    "the CRD drops {}; add that to its schema, or use `yopctl generate crds`",
                    lost.join(", ")
                );
            }
        }
        let failure = report.trouble.as_ref().or(Condition::foremost(&report.blockers)
            .filter(|blocker| blocker.stalled || blocker.reason == Reason::ApplyFailed));
        if let Some(failure) = failure {
            METRICS.reconcile_errors.get_or_create(&self.labels[0]).inc();
            METRICS.errors.get_or_create(&[kind, labels([("reason", &failure.reason.to_string())])].concat()).inc();
            if !failure.stalled || report.trouble.is_some() {
                tracing::warn!("{}", failure.message);
            }
        }
        let poll = (!self.watch().watch_dependent_resources && !report.blockers.is_empty()).then_some(POLL);
        let retry =
            history.retry(report.retry).inspect(|_| _ = METRICS.queue_retries.get_or_create(&self.labels[1]).inc());
        let wait = [retry, report.wake_after, poll].into_iter().flatten().min();
        let result = if failure.is_some() { "error" } else { wait.map_or("success", |_| "requeue_after") };
        METRICS.reconciles.get_or_create(&[self.labels[0].clone(), labels([("result", result)])].concat()).inc();
        wait
    }

    /// What is wrong with the watches, and whether one is stuck for good.
    pub fn health(&self) -> (Vec<String>, bool) {
        let (mut troubles, stuck) = self.cache.health();
        troubles.extend(self.absence.borrow().clone());
        (troubles, stuck)
    }

    /// Sets the metrics that describe the present.
    pub fn measure(&self) {
        let (mut queue, [controller, workqueue], kind) =
            (self.queue.borrow_mut(), &self.labels, &self.watch().kind.kind);
        let ages: Vec<f64> = queue.running().map(|since| since.elapsed().as_secs_f64()).collect();
        METRICS.max_workers.get_or_create(controller).set(self.options.max_concurrent_reconciles.get() as f64);
        METRICS.active_workers.get_or_create(controller).set(ages.len() as f64);
        METRICS.reconcile_errors.get_or_create(controller).inc_by(0);
        METRICS.drift_repairs.get_or_create(&labels([("kind", kind)])).inc_by(0);
        METRICS.queue_retries.get_or_create(workqueue).inc_by(0);
        METRICS.queue_adds.get_or_create(workqueue).inc_by(std::mem::take(&mut queue.adds));
        METRICS.queue_depth.get_or_create(workqueue).set(queue.depth as f64);
        METRICS.queue_unfinished.get_or_create(workqueue).set(ages.iter().fold(0.0, |sum, age| sum + age));
        METRICS.queue_longest.get_or_create(workqueue).set(ages.into_iter().fold(0.0, f64::max));
        for state in STATES {
            let count = self.histories.borrow().values().filter(|history| history.state == state).count();
            METRICS.resources.get_or_create(&labels([("kind", kind), ("state", state)])).set(count as f64);
        }
    }
}

fn state(parent: &Value, report: &Report) -> &'static str {
    match Condition::foremost(&report.blockers) {
        Some(blocker) if blocker.stalled => "stalled",
        _ if parent.is_terminating() => "deleting",
        _ if crate::plan::marks::is_set(parent, crate::plan::marks::PAUSED) => "paused",
        Some(_) => "progressing",
        None => "ready",
    }
}
