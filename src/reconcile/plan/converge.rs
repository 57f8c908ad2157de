//! The plan for a resource that is not being deleted: the finalizer, then the children, then the prune.

use std::ops::ControlFlow::Continue;

use super::delete::Purpose;
use super::facts::Facts;
use super::planned::{Flow, Plan};
use super::state::{ChildState, Wait};
use super::writes::{reread_children, set_finalizer, write_children};
use super::{gates, removal};
use crate::reconcile::blocker::Blocker;
use crate::reconcile::desire::{Unwanted, needs_finalizer};
use crate::reconcile::observe::Phase;

pub fn converge(plan: &mut Plan) -> Flow {
    let observed = plan.facts.observed;
    if !observed.is_complete {
        plan.blockers.extend(observed.resource.problem.clone().map(Blocker::from));
        plan.blockers.extend(observed.missing().cloned());
        return Continue(());
    }
    gates::open_next_wave(plan)?;
    reread_children(plan)?;

    let wants_finalizer = wants_finalizer(plan);
    if !plan.failures.is_empty() {
        plan.blockers.extend(plan.failures.iter().map(|(_, blocker)| blocker.clone()));
        gates::hold_all(plan, &Wait::FailedSource);
        return Continue(());
    }
    if observed.phase == Phase::Paused {
        gates::hold_all(plan, &Wait::Paused);
        return Continue(());
    }
    if wants_finalizer && !set_finalizer(plan, true)? {
        gates::hold_all(plan, &Wait::Finalizer);
        return Continue(());
    }
    write_children(plan)?;

    // Nothing is pruned on a partial result.
    let all_applied = plan.all_sources_are_applied() && plan.children.values().all(|child| child.state.is_applied());
    if all_applied && plan.blockers.is_empty() {
        prune(plan)?;
        set_finalizer(plan, wants_finalizer)?;
    }
    Continue(())
}

fn prune(plan: &mut Plan) -> Flow {
    let facts = plan.facts;
    // A run that has started is left to end.
    let unwanted: Vec<&Unwanted> =
        facts.desired.unwanted.iter().filter(|unwanted| !facts.is_running(unwanted.child)).collect();
    if removal::mark_kept(plan, &unwanted)? {
        removal::delete_next(plan, &unwanted, Purpose::Prune)?;
    }
    Continue(())
}

/// Whether owner references alone could not tear this resource down.
fn wants_finalizer(plan: &Plan) -> bool {
    let Facts { setup, observed, .. } = plan.facts;
    // The scope of a kind that is not served is only a guess.
    let mut wanted = plan.children.values().filter(|child| !matches!(child.state, ChildState::Unserved(_)));
    setup.bundle().sources.iter().any(|source| source.is_hook() || !source.after.is_empty())
        || wanted.any(|child| needs_finalizer(&child.desired.mark))
        || observed.inventory.children().any(|child| needs_finalizer(child.mark))
}
