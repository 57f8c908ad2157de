//! Lists what keeps a resource from being ready. Among blockers of the same rank, the first is the one that is shown.

use crate::model::api_error::ApiErrorKind;
use crate::reconcile::blocker::{Blocker, Reason, Retry};
use crate::reconcile::plan::{Plan, PlannedChild};

pub fn list(plan: &Plan) -> Vec<Blocker> {
    let mut blockers = plan.blockers.clone();
    if let Some(error) = &plan.facts.attempts.status_refusal {
        let mut blocker = Blocker::request_failed("write the status", error).retry(Retry::Later);
        blocker.message += match error.kind {
            ApiErrorKind::TooLarge => "; make the bundle's status fields shorter, or split the resource",
            _ => "; apply the CRD that `yopctl generate crds` prints",
        };
        blockers.push(blocker);
    }
    let is_stalled_already = blockers.iter().any(Blocker::is_stalled);
    let mut children: Vec<&PlannedChild> = plan.in_order().collect();
    children.sort_by_key(|child| child.state.is_secondary());
    for child in children {
        // The plan has said what the delete hooks of a chart wait for.
        if child.desired.mark.chart_hook.is_some()
            && plan.facts.observed.parent.is_terminating()
            && !plan.blockers.is_empty()
        {
            continue;
        }
        let Some(mut blocker) = child.blocker() else { continue };
        // What a hook or a failed source has said already need not be counted again for each child.
        if is_stalled_already && (!blocker.is_stalled() || child.desired.mark.hook) {
            continue;
        }
        // Its namesakes elsewhere may be the very objects that must stay.
        let elsewhere = child.desired.id.namespace().filter(|own| plan.facts.observed.parent.home() != Some(own));
        if let Some(namespace) = elsewhere.filter(|_| blocker.reason == Reason::OwnershipConflict) {
            blocker.message = format!("in the namespace {namespace}, {}", blocker.message);
        }
        let held_back = held_back(plan, &child.desired.mark.source);
        if blocker.reason == Reason::Progressing && child.state.holds_back() && !held_back.is_empty() {
            blocker.message += &format!("; it holds back {}", held_back.join(", "));
        }
        blockers.push(blocker);
    }
    for name in plan.facts.observed.secrets.waiting.keys().filter(|_| plan.survey.is_none()) {
        let message = format!("secrets.{name} is rotated again once the Jobs of its last rotation have succeeded");
        blockers.push(Blocker::waiting(Reason::Progressing, message));
    }
    blockers
}

/// The sources that come right after this one, and have not rendered.
fn held_back<'a>(plan: &Plan<'a>, source: &String) -> Vec<&'a str> {
    let later = plan.facts.setup.bundle().sources.iter().filter(|other| other.after.contains(source));
    later.map(|other| other.name.as_str()).filter(|name| !plan.sources.contains_key(name)).collect()
}
