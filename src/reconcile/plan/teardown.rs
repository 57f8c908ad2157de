//! The plan for a resource that is being deleted: hooks, then children in reverse order, then the finalizer.

use std::ops::ControlFlow::{Break, Continue};

use super::delete::Purpose;
use super::planned::{Flow, Next, Plan, Progress};
use super::writes::{need, remove_finalizer};
use super::{chart_hooks, hooks, removal, takeover};
use crate::helm::HookEvent;
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::redact::quoted;
use crate::reconcile::backend::Freshness;
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::desire::{Retention, Unwanted};
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::observe::{Deletion, Observed};
use crate::reconcile::query::Query;

pub fn tear_down(plan: &mut Plan, deletion: Deletion) -> Flow {
    match deletion {
        Deletion::WithoutFinalizer => {
            plan.blockers =
                vec![waiting("the resource is being deleted, and waits for finalizers that are not yop's".into())];
        }
        Deletion::LetGo => remove_finalizer(plan)?,
        Deletion::Paused => {
            plan.blockers.push(waiting(format!(
                "the resource is paused; remove the annotation {} to delete its children",
                marks::PAUSED
            )));
        }
        // Some children may be unknown, and would be left behind.
        Deletion::TearDown if !plan.facts.observed.unlisted.is_empty() => {}
        Deletion::TearDown => {
            let flow = dismantle(plan);
            // The cache is good enough for waiting. Before anything is written, the server says what is there.
            // With no finalizer to lift, a child that the cache has yet to see can still be deleted later.
            if matches!(flow, Break(Next::Act(_))) && plan.facts.setup.served.manages_status() {
                list_afresh(plan.facts.observed)?;
            }
            flow?;
        }
    }
    Continue(())
}

fn dismantle(plan: &mut Plan) -> Flow {
    if was_orphaned(&plan.facts.desired.unwanted) {
        return remove_finalizer(plan);
    }
    // Without these facts it is not known which hooks are due, or what Helm has left.
    if let Some(blocker) = plan.facts.observed.charts.missing.first() {
        plan.blockers.push(chart_hooks::with_way_out(blocker.clone()));
        return Continue(());
    }
    if takeover::claim(plan)? == Progress::Blocked
        || removal::mark_kept(plan)? == Progress::Blocked
        || hooks::run(plan)? == Progress::Blocked
        || hooks::wait_for_dropped(plan) == Progress::Blocked
        || chart_hooks::run_for_deletion(plan, HookEvent::PreDelete)? == Progress::Blocked
    {
        return Continue(());
    }
    plan.held = chart_hooks::needed_after_deletion(plan);
    let awaited = removal::delete_next(plan, Purpose::Teardown)?;
    if awaited.is_empty() && chart_hooks::run_for_deletion(plan, HookEvent::PostDelete)? == Progress::Done {
        return remove_finalizer(plan);
    }
    plan.blockers.extend(awaited.into_iter().map(wait_for));
    Continue(())
}

/// If yop was down for a deletion with `--cascade=orphan`, its only trace is that every owned child has been released.
fn was_orphaned(children: &[Unwanted]) -> bool {
    let mut owned = children.iter().filter(|unwanted| unwanted.child.mark.owned).peekable();
    owned.peek().is_some() && owned.all(|unwanted| unwanted.retention == Retention::Released)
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
        Blocker::stalled(Reason::ChildFailed, format!("{id} cannot go: {}", quoted(stalled.field("message"))))
    } else {
        waiting(format!("waiting for {id} to go"))
    }
}

fn waiting(message: String) -> Blocker {
    Blocker::waiting(Reason::Deleting, message)
}
