//! Runs the engine over one resource, and acts on its report.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use serde_json::Value;
use tokio::time::Instant;
use tracing::Instrument;

use super::{Controller, gauges};
use crate::cluster::{Key, LiveBackend, Trace, Trigger};
use crate::model::object::Object;
use crate::operator::history::dropped;
use crate::operator::metrics::{METRICS, labels};
use crate::operator::queue::Lane;
use crate::reconcile::assess::{Condition, Reason, Retry};
use crate::reconcile::engine;
use crate::reconcile::engine::{Event, Pass, Report};

/// With `watchDependentResources: false`, how often a resource that is not ready looks at the cache.
const POLL: Duration = Duration::from_secs(2);

impl Controller {
    pub(super) async fn pass(&self, key: Key) {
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
        world.namespaces.clone_from(&self.options.partition.namespaces);
        let backend = LiveBackend::new(&self.cache, self.served(), &parent);
        let pass = engine::run(Pass::new(&self.project, self.served(), world), &backend).instrument(span.clone());
        // A bug that one resource sets off must not stop the others.
        let report = AssertUnwindSafe(pass).catch_unwind().await.ok();
        let trace = backend.finish();
        let wait = span.in_scope(|| self.absorb(&key, &parent, report.as_ref(), &trace));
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
            self.wake(&key, Trigger::Parent(0));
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
    fn absorb(&self, key: &Key, parent: &Value, report: Option<&Report>, trace: &Trace) -> Option<Duration> {
        let mut histories = self.histories.borrow_mut();
        let history = histories.entry(key.clone()).or_default();
        let Some(report) = report else {
            tracing::error!("the pass panicked; this is a bug in yop");
            return history.retry(Retry::Rarely);
        };
        let in_fight = history.wrote(&trace.children_written, parent.generation());
        let fight = in_fight.then(|| {
            let last = report.notices.iter().find(|notice| notice.reason == Event::DRIFT).map_or("a child keeps changing", |notice| &notice.message);
            Event::warning("Fight", format!("{last}, again and again, so repairs are slowed; stop the other writer, or add the field to `ignore`"))
        });
        let kind = labels([("kind", &self.served().kind.kind)]);
        METRICS
            .drift_repairs
            .get_or_create(&kind)
            .inc_by(report.notices.iter().filter(|notice| notice.reason == Event::DRIFT).count() as u64);
        let is_news = |notice: &&Event| notice.reason != Event::DRIFT || history.held_until().is_none();
        report.notices.iter().filter(is_news).chain(&fight).for_each(|notice| self.events.publish(parent, notice));
        if let Some(status) = &report.status {
            let stored = &trace.parent.as_ref().unwrap_or(parent)["status"];
            history.concluded(parent.uid(), status, stored, report.trouble.is_some());
            history.state = gauges::state(parent, report);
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
        let poll = (!self.served().watch_dependent_resources && !report.blockers.is_empty()).then_some(POLL);
        let retry =
            history.retry(report.retry).inspect(|_| _ = METRICS.queue_retries.get_or_create(&self.labels[1]).inc());
        let wait = [retry, report.wake_after, poll].into_iter().flatten().min();
        let result = if failure.is_some() { "error" } else { wait.map_or("success", |_| "requeue_after") };
        METRICS.reconciles.get_or_create(&[self.labels[0].clone(), labels([("result", result)])].concat()).inc();
        wait
    }
}
