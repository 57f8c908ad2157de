//! The plan for a resource that is not being deleted: the finalizer, then the children, then the prune.

use std::ops::ControlFlow::Continue;

use super::delete::Purpose;
use super::facts::Facts;
use super::planned::{Flow, Plan, Progress};
use super::state::{ChildState, Wait};
use super::writes::{add_finalizer, remove_finalizer, request_child_writes, request_parent_edit, request_reads};
use super::{chart_hooks, gates, holds, removal, takeover};
use crate::model::json::take;
use crate::model::{helm_marks, marks};
use crate::reconcile::blocker::Blocker;
use crate::reconcile::desire::needs_finalizer;
use crate::reconcile::observe::Phase;
use crate::reconcile::rollout::{Pace, is_approved};

/// Each `?` ends this plan if there is something to do first. See [`Flow`].
pub fn converge(plan: &mut Plan) -> Flow {
    let observed = plan.facts.observed;
    forget_approval(plan)?;
    if !observed.has_all_variables {
        plan.blockers.extend(observed.resource.problem.clone().map(Blocker::from));
        plan.blockers.extend(observed.missing().cloned());
        return Continue(());
    }
    gates::open_next_wave(plan)?;
    request_reads(plan)?;
    gates::foresee_failures(plan)?;

    let wants_finalizer = wants_finalizer(plan);
    if !plan.failures.is_empty() {
        plan.blockers.extend(plan.failures.iter().map(|(_, blocker)| blocker.clone()));
        gates::hold_all(plan, &Wait::FailedSource);
        return Continue(());
    }
    plan.blockers.extend(plan.facts.desired.releases.values().filter_map(|release| release.failure.clone()));
    if observed.phase == Phase::Paused {
        gates::hold_all(plan, &Wait::Paused);
        return Continue(());
    }
    if takeover::claim(plan)? == Progress::Blocked {
        gates::hold_all(plan, &Wait::Takeover);
        return Continue(());
    }
    if wants_finalizer && add_finalizer(plan)? == Progress::Blocked {
        gates::hold_all(plan, &Wait::Finalizer);
        return Continue(());
    }
    request_child_writes(plan)?;
    chart_hooks::remove_spent(plan)?;

    // Nothing is pruned on a partial result. The second test adds the secret stores that no source renders.
    let all_applied = plan.all_sources_are_applied() && plan.children.values().all(|child| child.state.is_applied());
    if !all_applied || !plan.blockers.is_empty() {
        return Continue(());
    }
    if removal::mark_kept(plan)? == Progress::Done {
        plan.held = holds::find(plan);
        removal::delete_next(plan, Purpose::Prune)?;
        holds::report_loops(plan);
    }
    if !wants_finalizer {
        remove_finalizer(plan)?;
    }
    Continue(())
}

/// An approval is for one release. It goes once the server has the resource on record with that.
fn forget_approval(plan: &mut Plan) -> Flow {
    let observed = plan.facts.observed;
    if observed.participant.is_some_and(|one| one.pace == Pace::Current) && is_approved(observed.parent) {
        request_parent_edit(plan, &format!("remove the annotation {}", marks::ROLLOUT), Vec::new(), |parent| {
            take(&mut parent["metadata"], "/annotations", marks::ROLLOUT);
        })?;
    }
    Continue(())
}

/// Whether owner references alone could not tear this resource down.
fn wants_finalizer(plan: &Plan) -> bool {
    let Facts { setup, observed, .. } = plan.facts;
    // The scope of a kind that is not served is only a guess.
    let mut wanted = plan.children.values().filter(|child| !matches!(child.state, ChildState::Unserved(_)));
    setup.bundle().sources.iter().any(|source| source.is_hook() || !source.after.is_empty())
        || (setup.bundle().sole_chart().is_some() && helm_marks::is_set(observed.parent, helm_marks::UNINSTALL_WAIT))
        || plan
            .facts
            .desired
            .releases
            .values()
            .any(|release| release.record.as_ref().is_some_and(|record| record.has_delete_hooks))
        || wanted.any(|child| needs_finalizer(&child.desired.mark))
        || observed.inventory.children().any(|child| needs_finalizer(child.mark))
}
