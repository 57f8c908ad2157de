//! Deletes children in the reverse of their order, for a prune or a teardown.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::Value;

use super::pass::{Pass, Survey};
use super::report::Event;
use super::world::{Action, Progress};
use super::{Flow, Step, need, vault};
use crate::model::marks::Mark;
use crate::model::object::{Object, ObjectId};
use crate::model::write::edit;
use crate::reconcile::plan;
use crate::reconcile::plan::Purpose;

/// Deletes those of `children` that go first, as far as their marks allow. Returns the ones it now waits for.
pub(super) fn remove(
    pass: &Pass,
    children: Vec<(&ObjectId, &Value, &Mark)>,
    purpose: Purpose,
    survey: &mut Survey,
) -> Flow<Vec<ObjectId>> {
    let deletes = children.into_iter().filter_map(|(id, object, mark)| {
        // A hook's pods may hold a volume, so they go before all else.
        Some(((mark.hook, mark.order), id, object, plan::delete(object, &pass.world.parent, purpose)?))
    });
    let mut wave: Vec<_> = deletes.collect();
    let first = wave.iter().map(|(rank, ..)| *rank).max();
    wave.retain(|(rank, ..)| Some(*rank) == first);
    let waiting = wave.iter().map(|(_, id, ..)| (*id).clone()).collect();
    let deletes =
        wave.into_iter().filter(|(_, _, object, _)| !object.is_terminating()).map(|(_, id, object, write)| {
            let notice = matches!(purpose, Purpose::Prune)
                .then(|| Event::normal("Pruned", format!("{id} is no longer rendered, and is deleted")));
            Action { notices: Vec::from_iter(notice), ..Action::new(object.target(), write, object.resource_version()) }
        });
    pursue_all(pass, deletes, "delete", survey).map_continue(|()| waiting)
}

/// Marks as kept those of `doomed` whose `keep` was switched on too late for an apply to have marked them.
/// It is true once that is done.
pub(super) fn spare_newly_kept<'a>(
    pass: &Pass,
    doomed: &[(&ObjectId, &'a Value, &Mark)],
    survey: &mut Survey,
) -> Flow<bool> {
    let world = &pass.world;
    if doomed.is_empty() {
        return Continue(true);
    }
    let kept: Vec<&ObjectId> =
        world.children().filter(|(_, _, mark)| pass.is_kept(mark) && !mark.hook).map(|(id, ..)| id).collect();
    let dependents = vault::dependents(pass);
    let spare = |&(id, object, mark): &(&ObjectId, &'a Value, &Mark)| {
        let is_needed = mark.is_vault() && !dependents.is_empty();
        let shelters = object.is_namespace() && kept.iter().any(|kept| kept.namespace == id.name);
        let mut spared = Mark { keep: true, owned: false, ..mark.clone() };
        spared.dependents.extend(dependents.iter().filter(|_| is_needed).cloned());
        ((is_needed || shelters || kept.contains(&id)) && spared != *mark).then_some((object, spared))
    };
    let mut spared: Vec<_> = doomed.iter().filter_map(spare).collect();
    // Data must never be kept without its secrets, so those go first.
    if spared.iter().any(|(_, mark)| mark.is_vault()) {
        spared.retain(|(_, mark)| mark.is_vault());
    }
    let remarks = spared.into_iter().filter_map(|(object, mark)| {
        let write = edit(object, |object| mark.write(object, &world.parent))?;
        Some(Action::new(object.target(), write, object.resource_version()))
    });
    pursue_all(pass, remarks, "keep", survey).map_continue(|()| survey.blockers.is_empty())
}

/// Continues once none of the writes is left to try. Those that failed are added to the survey, as attempts to `verb`.
fn pursue_all(pass: &Pass, wanted: impl Iterator<Item = Action>, verb: &str, survey: &mut Survey) -> Flow {
    let mut queries = Vec::new();
    let mut actions = Vec::new();
    for action in wanted {
        let id = action.target.id();
        match pass.world.pursue(action) {
            Progress::Do(action) => actions.push(action),
            Progress::Ask(query) => queries.push(query),
            Progress::Failed(error) => survey.blockers.push(error.blocker(&format!("{verb} {id}"))),
        }
    }
    need(queries)?;
    if actions.is_empty() { Continue(()) } else { Break(Step::Act(actions)) }
}
