//! The pass over a resource that is being deleted: hooks, then children in reverse order, then the finalizer.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::Value;

use super::pass::{Pass, Survey};
use super::world::Query;
use super::{Flow, Step, hooks, need, removal};
use crate::model::marks;
use crate::model::object::{Object, ObjectId};
use crate::reconcile::assess::{Blocker, Reason};
use crate::reconcile::plan::Purpose;

pub(super) fn teardown(pass: &Pass, survey: &mut Survey) -> Flow {
    let parent = &pass.world.parent;
    let waiting = |message: &str| Blocker::waiting(Reason::Deleting, message.to_owned());
    if !parent.has_finalizer(marks::FINALIZER) {
        survey.released = pass.world.outcome(&parent.id(), "patch") == Some(Ok(()));
        survey.blockers = vec![waiting("the resource is being deleted, and waits for finalizers that are not yop's")];
    } else if marks::is_set(parent, marks::SKIP_CLEANUP) || parent.has_finalizer("orphan") || pass.world.orphaned {
        pass.set_finalizer(survey, false)?;
    } else if marks::is_set(parent, marks::PAUSED) {
        survey.blockers.push(waiting(&format!(
            "the resource is paused; remove the annotation {} to delete its children",
            marks::PAUSED
        )));
    } else if survey.blockers.is_empty() {
        let flow = dismantle(pass, survey);
        // The cache is good enough for waiting. Before anything is written, the server says what is there.
        if matches!(flow, Break(Step::Act(_))) {
            let kinds = pass.child_kinds().into_iter().filter(|kind| !pass.world.relisted.contains(&kind.qualified()));
            let listable = kinds.filter(|kind| pass.world.listed[&kind.qualified()].is_ok());
            need(listable.map(|kind| Query::Children { kind, fresh: true }).collect())?;
        }
        flow?;
    }
    Continue(())
}

fn dismantle(pass: &Pass, survey: &mut Survey) -> Flow {
    let world = &pass.world;
    let (freed, doomed): (Vec<_>, Vec<_>) = world
        .children()
        .partition(|(_, object, mark)| mark.owned && marks::owner_uids(object, &world.parent).is_empty());
    // If yop was down for an orphan deletion, the only trace of it is that no child has its owner reference left.
    if freed.is_empty() || doomed.iter().any(|(_, _, mark)| mark.owned) {
        if !removal::spare_newly_kept(pass, &doomed, survey)? || !hooks::run(pass, survey)? {
            return Continue(());
        }
        let waiting = removal::remove(pass, doomed, Purpose::Teardown, survey)?;
        if !waiting.is_empty() {
            survey.blockers.extend(waiting.iter().map(|id| wait_for(id, &world.live[id].object)));
            return Continue(());
        }
    }
    pass.set_finalizer(survey, false).map_continue(drop)
}

/// A child whose own deletion has stalled stalls its parent's.
fn wait_for(id: &ObjectId, child: &Value) -> Blocker {
    let stalled = child.condition("Stalled");
    if child.is_terminating()
        && stalled["status"] == "True"
        && stalled["observedGeneration"].as_i64() == child.generation()
    {
        Blocker::stalled(Reason::ChildFailed, format!("{id} cannot go: {}", stalled.field("message")))
    } else {
        Blocker::waiting(Reason::Deleting, format!("waiting for {id} to go"))
    }
}
