//! Stage 4: from a plan that has nothing left to do to the resource's status, its events, and when to look again.

mod blockers;
mod children;
mod conditions;
mod foreign;
mod held_outputs;
mod helm_operator;
mod outputs;
mod redaction;
mod reported;
mod rollout;
mod size;
mod source_state;
mod status;
#[cfg(test)]
mod tests;

use std::time::Duration;

use super::blocker::Retry;
use super::finished::is_finished;
use super::observe::{Deletion, Phase};
use super::plan::{Facts, Plan, surprises};
use crate::model::lazy_json::LazyJson;
use crate::model::write::Verb;

pub use reported::Report;

pub fn report(plan: &Plan) -> Report {
    let Facts { setup, observed, desired, attempts, .. } = plan.facts;
    let mut report = Report::new(redaction::for_messages(plan), &[&attempts.events[..], &surprises(plan)].concat());
    report.hooks.clone_from(&plan.hooks);
    match &observed.phase {
        Phase::Superseded(error) => {
            report.note_failure("read the resource", error);
            return report;
        }
        Phase::Finished => {
            report.is_finished = true;
            report.status = Some(observed.parent.status());
            if let Some(blocker) = plan.blockers.first() {
                report.fail_with(blocker.clone());
            }
            report.wake_after = observed.is_status_unsaved.then_some(Duration::ZERO);
            return report;
        }
        // yop has just taken its finalizer off, so the resource is no longer its to write to.
        Phase::Deleting(Deletion::WithoutFinalizer) if attempts.succeeded(&observed.parent.id(), Verb::Patch) => {
            return report;
        }
        _ => {}
    }
    let (status, blockers) = status::status(plan, &report.redactor);
    report.events.extend(match setup.served.manages_status() {
        true => conditions::event(observed.parent, &status, &blockers),
        false => conditions::event_if_unmanaged(observed.parent, &status, &blockers, attempts.has_written()),
    });
    report.events.extend(rollout::event(plan));
    // A held resource tries nothing again that only the newest release needs, unless the fault may pass at any moment.
    let of_survey = plan.survey.iter().flat_map(|survey| &survey.fault).filter(|fault| fault.retry == Retry::Soon);
    report.retry = blockers.iter().chain(of_survey).map(|blocker| blocker.retry).min().unwrap_or(Retry::Never);
    let period = helm_operator::reconcile_period(plan.facts, observed.parent).ok().flatten();
    // A time that has passed gives a wait as long as it is overdue, so that what cannot be done now causes no spin.
    report.wake_after =
        plan.wake_at.map(|at| at.duration_since(observed.now).unsigned_abs()).into_iter().chain(period).min();
    if leads_on(plan, &status) || rollout::leads_on(plan) {
        report.wake_after = Some(Duration::ZERO);
    }
    report.status = Some(status);
    report.blockers = blockers;
    report.objects =
        plan.in_order().map(|child| (child.desired.mark.clone(), child.desired.rendered.clone())).collect();
    report.unknown.clone_from(&desired.unknown);
    report.charts.clone_from(&desired.charts);
    report
}

/// Whether another reconcile is due as soon as this status is stored. No watch reports yop's own writes.
fn leads_on(plan: &Plan, status: &LazyJson) -> bool {
    let Facts { setup, observed, .. } = plan.facts;
    let finishes = || {
        let mut after = observed.parent.clone();
        after.replace_status(status.clone());
        !after.is_terminating() && is_finished(setup, &observed.resource.context, &after) == Ok(true)
    };
    let may_rotate = !observed.secrets.waiting.is_empty() && plan.has_switched_over();
    (may_rotate || (!setup.bundle().finished.is_empty() && finishes())) && *status != observed.parent.status()
}
