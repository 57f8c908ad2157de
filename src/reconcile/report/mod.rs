//! Stage 4: from a plan that has nothing left to do to the resource's status, its events, and when to look again.

mod blockers;
mod children;
mod conditions;
mod foreign;
mod helm_operator;
mod outputs;
mod redaction;
mod reported;
mod size;
mod status;
#[cfg(test)]
mod tests;

use super::blocker::{Blocker, Retry};
use super::observe::{Deletion, Phase};
use super::plan::{Facts, Plan, surprises};
use crate::model::api_error::ApiErrorKind;
use crate::model::write::Verb;

pub use reported::Report;

pub fn report(plan: &Plan) -> Report {
    let Facts { observed, desired, attempts, .. } = plan.facts;
    let mut report = Report::new(redaction::for_messages(plan), &[&attempts.events[..], &surprises(plan)].concat());
    report.hooks.clone_from(&plan.hooks);
    match &observed.phase {
        Phase::Superseded(error) => {
            let blocker = Blocker::request_failed("read the resource", error);
            report.retry = blocker.retry;
            // A change to the resource is no trouble, only a reason to start over.
            report.status_failure = (error.kind != ApiErrorKind::Stale)
                .then(|| Blocker { message: report.redactor.message(&blocker.message), ..blocker });
            return report;
        }
        // yop has just taken its finalizer off, so the resource is no longer its to write to.
        Phase::Deleting(Deletion::WithoutFinalizer) if attempts.succeeded(&observed.parent.id(), Verb::Patch) => {
            return report;
        }
        _ => {}
    }
    let (status, blockers) = status::status(plan, &report.redactor);
    report.events.extend(conditions::transition(observed.parent, &status, &blockers));
    report.retry = blockers.iter().map(|blocker| blocker.retry).min().unwrap_or(Retry::Never);
    let period = helm_operator::reconcile_period(plan.facts, observed.parent).ok().flatten();
    report.wake_after =
        plan.wake_at.map(|at| at.duration_since(observed.now).unsigned_abs()).into_iter().chain(period).min();
    report.status = Some(status);
    report.blockers = blockers;
    report.objects =
        plan.in_order().map(|child| (child.desired.mark.clone(), child.desired.rendered.clone())).collect();
    report.unknown.clone_from(&desired.unknown);
    report.charts.clone_from(&desired.charts);
    report
}
