//! The plan for a resource that is being deleted: hooks, then children in reverse order, then the finalizer.

use std::ops::ControlFlow::{Break, Continue};

use super::delete::Purpose;
use super::facts::Facts;
use super::planned::{Flow, Next, Plan};
use super::writes::{need, set_finalizer};
use super::{hooks, removal};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::reconcile::backend::{Freshness, Query};
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::desire::Unwanted;
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::observe::{Deletion, Observed};

pub fn tear_down(plan: &mut Plan, deletion: Deletion) -> Flow {
    match deletion {
        Deletion::WithoutFinalizer => {
            plan.blockers =
                vec![waiting("the resource is being deleted, and waits for finalizers that are not yop's".into())];
        }
        Deletion::LetGo => {
            set_finalizer(plan, false)?;
        }
        Deletion::Paused => {
            plan.blockers.push(waiting(format!(
                "the resource is paused; remove the annotation {} to delete its children",
                marks::PAUSED
            )));
        }
        // Some children may be unknown, and would be left behind.
        Deletion::TearDown if !plan.blockers.is_empty() => {}
        Deletion::TearDown => {
            let flow = dismantle(plan);
            // The cache is good enough for waiting. Before anything is written, the server says what is there.
            if matches!(flow, Break(Next::Act(_))) {
                list_afresh(plan.facts.observed)?;
            }
            flow?;
        }
    }
    Continue(())
}

fn dismantle(plan: &mut Plan) -> Flow {
    let Facts { observed, desired, .. } = plan.facts;
    // Somebody has taken the owner reference off these, so they are to stay.
    let is_freed =
        |unwanted: &&Unwanted| marks::has_lost_owner(unwanted.child.mark, unwanted.child.object, observed.parent);
    let (freed, children): (Vec<_>, Vec<_>) = desired.unwanted.iter().partition(is_freed);
    // If yop was down for an orphan deletion, the only trace of it is that no child has its owner reference left.
    let was_orphaned = !freed.is_empty() && !children.iter().any(|unwanted| unwanted.child.mark.owned);
    if !was_orphaned {
        if !removal::mark_kept(plan, &children)? || !hooks::run(plan)? {
            return Continue(());
        }
        let awaited = removal::delete_next(plan, &children, Purpose::Teardown)?;
        if !awaited.is_empty() {
            plan.blockers.extend(awaited.into_iter().map(wait_for));
            return Continue(());
        }
    }
    set_finalizer(plan, false)?;
    Continue(())
}

fn list_afresh(observed: &Observed) -> Flow {
    let is_only_cached = |kind: &&Gvk| {
        observed.inventory.listing(&kind.group_kind()) == Some(&Ok(()))
            && !observed.inventory.is_fresh(&kind.group_kind())
    };
    need(
        observed
            .kinds
            .iter()
            .filter(is_only_cached)
            .map(|kind| Query::Children(kind.clone(), Freshness::Fresh))
            .collect(),
    )
}

/// A child whose own deletion has stalled stalls its parent's.
fn wait_for(LiveChild { id, object, .. }: LiveChild) -> Blocker {
    let stalled = object.condition("Stalled");
    if object.is_terminating()
        && stalled["status"] == "True"
        && stalled["observedGeneration"].as_i64() == object.generation()
    {
        Blocker::stalled(Reason::ChildFailed, format!("{id} cannot go: {}", stalled.field("message")))
    } else {
        waiting(format!("waiting for {id} to go"))
    }
}

fn waiting(message: String) -> Blocker {
    Blocker::waiting(Reason::Deleting, message)
}
