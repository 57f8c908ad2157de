//! Reconciles one resource, and turns the report into events, metrics, logs and the time of the next reconcile.

use std::cell::RefMut;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use tokio::time::Instant;
use tracing::Instrument;

use super::state::{Controller, Health, ResourceState};
use crate::cluster::{Claim, LiveBackend, Memory, Shelved, Trace, Trigger};
use crate::model::api_error::ApiErrorKind;
use crate::model::identity::ObjectKey;
use crate::model::json::{JsonExt, missing_paths};
use crate::model::marks;
use crate::model::object::Object;
use crate::operator::metrics::{METRICS, labels};
use crate::operator::pacing::Pacing;
use crate::operator::queue::Lane;
use crate::reconcile::{Blocker, Event, EventReason, Memo, Mode, Reason, Report, Retry, Setup, Start, reconcile};

/// With `watchDependentResources: false`, how often a resource that is not ready looks at the cache.
const POLL: Duration = Duration::from_secs(2);

/// How often a fault is told again where only events show it. The API server drops an event after an hour.
const REMINDER: Duration = Duration::from_mins(30);

impl Controller {
    /// It is dropped if `claim` is refused, and then starts over.
    pub(super) async fn reconcile_one(&self, key: &ObjectKey, claim: &Claim) {
        let Some((parent, is_former)) = self.find_parent(key, claim).await else { return };
        let started = Instant::now();
        let namespace = parent.namespace().unwrap_or_default();
        let span = tracing::error_span!("reconcile", kind = parent.field("kind"), namespace, name = parent.name());
        let setup = Setup {
            namespaces: &self.options.partition.namespaces,
            room: self.commons.memory.for_one,
            ..Setup::new(&self.stages.project, self.served(), Mode::LIVE)
        };
        let rollout = self.served().rollout.as_ref();
        let turn = rollout.map(|rollout| self.roster.borrow().turn(rollout, &parent));
        let start =
            Start { is_former, turn, ..self.cache.history().start(self.served(), parent.clone(), Timestamp::now()) };
        let (memo, was_slow) = self.state_of(key, &parent).recall();
        let backend = LiveBackend::new(&self.cache, &self.stages, claim, &start, was_slow);
        // A bug that one resource sets off must not stop the others.
        let work = reconcile(setup, start, memo, &backend).instrument(span.clone());
        let (outcome, memo) = AssertUnwindSafe(work).catch_unwind().await.ok().unzip();
        let trace = backend.finish();
        let mut state = self.state_of(key, &parent);
        state.memo = memo.and_then(|memo| self.shelve(memo));
        state.demand = claim.needed();
        state.was_slow = trace.was_slow;
        drop(state);

        let report = outcome.map(|outcome| self.cache.history().finish(self.served(), &parent, outcome));
        if rollout.is_some_and(|rollout| self.roster.borrow_mut().note(rollout, &parent, report.as_ref())) {
            self.roster_changed.notify_one();
        }
        let wait = span.in_scope(|| self.record_report(key, &parent, report.as_ref(), &trace));
        METRICS.reconcile_time.get_or_create(&self.controller_labels).observe(started.elapsed().as_secs_f64());
        METRICS.queue_work.get_or_create(&self.queue_labels).observe(started.elapsed().as_secs_f64());
        self.requeue(key, &trace.versions, wait);
        // The answer to the status write went into the cache. If it brought an edit along, no watch will report that.
        if report.and_then(|report| report.stored).is_some_and(|after| was_edited(&parent, &after)) {
            self.wake(key, Trigger::Parent(None));
        }
    }

    /// The parent, and whether it is a former one. If there is none to reconcile, this ends the resource's turn.
    async fn find_parent(&self, key: &ObjectKey, claim: &Claim) -> Option<(Object, bool)> {
        let mut found = self.cache.whole_parent(key, claim).await;
        let is_former = matches!(found, Ok(None));
        if is_former {
            found = self.cache.former_parent(self.served(), key).await;
        }
        let wait = match found {
            Ok(Some(parent)) => return Some((parent, is_former)),
            Ok(None) => {
                self.cache.forget(key);
                self.resources.borrow_mut().remove(key);
                if self.roster.borrow_mut().forget(key) {
                    self.roster_changed.notify_one();
                }
                None
            }
            Err(error) => {
                if error.kind != ApiErrorKind::Stale {
                    tracing::warn!("cannot read {} {key}: {error}", self.served().kind.kind);
                }
                self.resources.borrow_mut().entry(key.clone()).or_default().pacing.retry(Retry::Soon)
            }
        };
        self.requeue(key, &[], wait);
        None
    }

    fn state_of(&self, key: &ObjectKey, parent: &Object) -> RefMut<'_, ResourceState> {
        let mut state = RefMut::map(self.resources.borrow_mut(), |all| all.entry(key.clone()).or_default());
        if state.uid != parent.uid() {
            *state = ResourceState { uid: parent.uid().to_owned(), ..ResourceState::default() };
        }
        state
    }

    fn shelve(&self, mut memo: Memo) -> Option<Shelved<Memo>> {
        let Memory { bulk, chart_memos, template_memos, .. } = &self.commons.memory;
        let bytes = memo.compact();
        let shelf = match self.served().bundle.charts().next() {
            _ if memo.has_many_objects() => bulk,
            Some(_) => chart_memos,
            None => template_memos,
        };
        shelf.put(memo, bytes)
    }

    fn requeue(&self, key: &ObjectKey, own_versions: &[u64], wait: Option<Duration>) {
        let again = self.queue.borrow_mut().finish(key, own_versions);
        match again {
            Some(Lane::Reaction) => self.react(key, None),
            Some(lane) => self.queue.borrow_mut().wake(key, lane, None),
            None => {}
        }
        if let Some(wait) = wait {
            self.queue.borrow_mut().wake_at(key, Instant::now() + wait);
        }
    }

    /// Returns the wait before the next reconcile. There is no report after a panic.
    fn record_report(
        &self,
        key: &ObjectKey,
        parent: &Object,
        report: Option<&Report>,
        trace: &Trace,
    ) -> Option<Duration> {
        let mut state = self.state_of(key, parent);
        let ResourceState { health, pacing, warned_at, .. } = &mut *state;
        let Some(report) = report else {
            tracing::error!("the reconcile panicked; this is a bug in yop");
            *health = Some(Health::Stalled);
            METRICS.reconcile_errors.get_or_create(&self.controller_labels).inc();
            self.count_reconcile("error");
            return pacing.retry(Retry::Rarely);
        };
        self.publish_events(parent, report, trace, pacing);
        if report.status.is_some() {
            *health = Some(health_of(parent, report));
        }

        let has_failed = self.count_failure(report);

        let retry = pacing.retry(report.retry);
        if retry.is_some() {
            METRICS.queue_retries.get_or_create(&self.queue_labels).inc();
        }
        let poll = (!self.served().watch_dependent_resources && !report.blockers.is_empty()).then_some(POLL);
        let wait = [retry, report.wake_after, poll, self.remind(parent, report, warned_at)].into_iter().flatten().min();
        self.count_reconcile(if has_failed { "error" } else { wait.map_or("success", |_| "requeue_after") });
        wait
    }

    fn count_reconcile(&self, result: &str) {
        let labels = [self.controller_labels.clone(), labels([("result", result)])].concat();
        METRICS.reconciles.get_or_create(&labels).inc();
    }

    /// Tells of a fault again if no status shows it and its event is getting old. Returns the wait until the next time.
    fn remind(&self, parent: &Object, report: &Report, warned_at: &mut Option<Instant>) -> Option<Duration> {
        let fault =
            Blocker::foremost(&report.blockers).filter(|one| one.is_fault() && !self.served().manages_status())?;
        let reason = EventReason::Stalled(fault.reason);
        if report.events.iter().any(|event| event.reason == reason) {
            *warned_at = Some(Instant::now());
        } else if warned_at.is_none_or(|at| at.elapsed() >= REMINDER) {
            self.publish(parent, &reason.event(&fault.message));
            *warned_at = Some(Instant::now());
        }
        warned_at.map(|at| REMINDER.saturating_sub(at.elapsed()))
    }

    fn publish(&self, parent: &Object, event: &Event) {
        self.commons.events.publish(parent, self.served().bundle_name.as_deref(), event);
    }

    fn publish_events(&self, parent: &Object, report: &Report, trace: &Trace, pacing: &mut Pacing) {
        let is_repair = |event: &&Event| event.reason == EventReason::DriftRepaired;
        let repairs = report.events.iter().filter(is_repair).count();
        METRICS.drift_repairs.get_or_create(&labels([("kind", &self.served().kind.kind)])).inc_by(repairs as u64);
        let is_fight_news = pacing.wrote(&trace.children_written, parent.generation(), repairs > 0);
        // In a fight, one event now and then stands for all the repairs.
        let is_in_fight = pacing.held_until().is_some();
        let loss = self.status_loss(report, trace);
        for event in report.events.iter().filter(|event| !(is_in_fight && is_repair(event))) {
            match (&loss, event.reason) {
                (Some(loss), EventReason::Ready) => {
                    let message = format!("{}, but the status cannot say so: {loss}", event.message);
                    self.publish(parent, &EventReason::StatusNotStored.event(message));
                }
                _ => self.publish(parent, event),
            }
        }
        if is_fight_news {
            let repair = report.events.iter().find(is_repair).map_or("a child keeps changing", |event| &event.message);
            let advice = "stop the other writer, or add the field to `ignore`";
            let message = format!("{repair}, again and again, so repairs are slowed; {advice}");
            self.publish(parent, &EventReason::Fight.event(message));
        }
    }

    /// What the CRD does to the status, if that keeps readers from seeing that the resource is ready. Any other field that
    /// it drops is logged once.
    fn status_loss(&self, report: &Report, trace: &Trace) -> Option<String> {
        let served = self.served();
        let crd = format!("the CRD {}.{}", served.plural(), served.kind.group());
        if trace.lacks_status {
            return Some(format!("{crd} has no status subresource; add one, or use `yopctl generate crds`"));
        }
        let (sent, stored) = (report.status.as_ref()?, report.stored.as_ref()?.status());
        if *sent == stored {
            return None;
        }
        let dropped = missing_paths(sent.value(), stored.value(), "status");
        let loss = format!("{crd} drops {}; add that to its schema, or use `yopctl generate crds`", dropped.join(", "));
        if !dropped.is_empty() && !self.warned_of_status.replace(true) {
            tracing::warn!("{loss}");
        }
        let is_needed =
            |path: &String| ["status", "status.observedGeneration", "status.conditions"].contains(&path.as_str());
        dropped.iter().any(is_needed).then_some(loss)
    }

    /// Counts and logs the reconcile's failure, and says whether there was one.
    fn count_failure(&self, report: &Report) -> bool {
        let blocker = Blocker::foremost(&report.blockers)
            .filter(|blocker| blocker.is_stalled() || blocker.reason == Reason::ApplyFailed);
        let Some(failure) = report.status_failure.as_ref().or(blocker) else { return false };
        METRICS.reconcile_errors.get_or_create(&self.controller_labels).inc();
        let kind_and_reason = labels([("kind", &self.served().kind.kind), ("reason", &failure.reason.to_string())]);
        METRICS.errors.get_or_create(&kind_and_reason).inc();
        // A stall is in the log already, as an event.
        if !failure.is_stalled() || report.status_failure.is_some() {
            tracing::warn!("{}", failure.message);
        }
        true
    }
}

fn health_of(parent: &Object, report: &Report) -> Health {
    match Blocker::foremost(&report.blockers) {
        Some(blocker) if blocker.is_stalled() => Health::Stalled,
        _ if parent.is_terminating() => Health::Deleting,
        _ if report.is_finished => Health::Finished,
        _ if marks::is_set(parent, marks::PAUSED) => Health::Paused,
        Some(_) => Health::Progressing,
        None => Health::Ready,
    }
}

fn was_edited(before: &Object, after: &Object) -> bool {
    let differs = |key: &&str| before["metadata"][key] != after["metadata"][key];
    after.resource_version() != before.resource_version()
        && ["generation", "labels", "annotations", "finalizers"].iter().any(differs)
}
