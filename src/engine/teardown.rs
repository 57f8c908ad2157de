//! The pass over a resource that is being deleted: hooks, then children in reverse order, then the finalizer.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::Value;

use super::pass::{Pass, Survey};
use super::world::Progress;
use super::{Action, Flow, Query, Step, hooks, need, removal};
use crate::assess::{Blocker, Reason};
use crate::object::{Id, Object};
use crate::plan::{self, Mark, Purpose, marks};
use crate::render;

pub(super) fn teardown(pass: &Pass, survey: &mut Survey) -> Flow {
    let parent = &pass.world.parent;
    let waiting = |message: &str| Blocker::waiting(Reason::Deleting, message.to_owned());
    if !parent.has_finalizer(marks::FINALIZER) {
        survey.released = pass.world.outcome(&parent.id(), "patch") == Some(Ok(()));
        survey.blockers = vec![waiting("the resource is being deleted, and waits for finalizers that are not yop's")];
    } else if marks::is_set(parent, marks::SKIP_CLEANUP) || parent.has_finalizer("orphan") {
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
    // If yop was down for an orphan deletion, this is the only trace of it.
    let orphaned =
        world.children().any(|(_, object, mark)| mark.owned && marks::owner_uids(object, &world.parent).is_empty());
    if !orphaned {
        if !spare_newly_kept(pass, survey)? || !hooks::run(pass, survey)? {
            return Continue(());
        }
        let waiting = removal::remove(pass, world.children().collect(), Purpose::Teardown, survey)?;
        if !waiting.is_empty() {
            survey
                .blockers
                .extend(waiting.iter().map(|id| Blocker::waiting(Reason::Deleting, format!("waiting for {id} to go"))));
            return Continue(());
        }
    }
    pass.set_finalizer(survey, false).map_continue(drop)
}

/// Marks as kept the children whose `keep` was switched on too shortly before the deletion for yop to act on it.
fn spare_newly_kept(pass: &Pass, survey: &mut Survey) -> Flow<bool> {
    let world = &pass.world;
    let is_kept = |mark: &Mark| {
        let asked = pass.template(&mark.template).keep.as_ref().zip(pass.base().ok());
        mark.keep || asked.is_some_and(|(keep, base)| render::flag(pass.watch, keep, base) == Ok(Some(true)))
    };
    let kept: Vec<&Id> =
        world.children().filter(|(_, _, mark)| is_kept(mark) && !mark.hook).map(|(id, ..)| id).collect();
    let serves_kept = |object: &Value, mark: &Mark| {
        (mark.is_vault() && !kept.is_empty())
            || (object.is_namespace() && kept.iter().any(|id| id.namespace == object.name()))
    };
    let (mut queries, mut actions) = (Vec::new(), Vec::new());
    for (id, object, mark) in
        world.children().filter(|(id, object, mark)| !mark.keep && (kept.contains(id) || serves_kept(object, mark)))
    {
        let Some(write) =
            plan::edit(object, |object| Mark { keep: true, owned: false, ..mark.clone() }.write(object, &world.parent))
        else {
            continue;
        };
        match world.pursue(Action::new(object.target(), write, object.resource_version())) {
            Progress::Do(action) => actions.push(action),
            Progress::Ask(query) => queries.push(query),
            Progress::Failed(fault) => survey.blockers.push(fault.blocker(&format!("keep {id}"))),
        }
    }
    need(queries)?;
    if actions.is_empty() { Continue(survey.blockers.is_empty()) } else { Break(Step::Act(actions)) }
}
