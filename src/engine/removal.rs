//! Deletes children in the reverse of their order, for a prune or a teardown.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::Value;

use super::pass::{Pass, Survey};
use super::world::Progress;
use super::{Action, Flow, Notice, Step, need};
use crate::object::{Id, Object};
use crate::plan::{self, Mark, Purpose};

/// Deletes those of `children` that go first, as far as their marks allow. Returns the ones it now waits for.
pub(super) fn remove(
    pass: &Pass,
    children: Vec<(&Id, &Value, &Mark)>,
    purpose: Purpose,
    survey: &mut Survey,
) -> Flow<Vec<Id>> {
    let deletes = children.into_iter().filter_map(|(id, object, mark)| {
        // A hook's pods may hold a volume, so they go before all else.
        Some(((mark.hook, mark.order), id, object, plan::delete(object, &pass.world.parent, purpose)?))
    });
    let mut wave: Vec<_> = deletes.collect();
    let first = wave.iter().map(|(rank, ..)| *rank).max();
    wave.retain(|(rank, ..)| Some(*rank) == first);
    let waiting = wave.iter().map(|(_, id, ..)| (*id).clone()).collect();
    let (mut queries, mut actions) = (Vec::new(), Vec::new());
    for (_, id, object, write) in wave.into_iter().filter(|(_, _, object, _)| !object.is_terminating()) {
        let notice = matches!(purpose, Purpose::Prune)
            .then(|| Notice::normal("Pruned", format!("{id} is no longer rendered, and is deleted")));
        match pass.world.pursue(Action {
            notices: Vec::from_iter(notice),
            ..Action::new(object.target(), write, object.resource_version())
        }) {
            Progress::Do(action) => actions.push(action),
            Progress::Ask(query) => queries.push(query),
            Progress::Failed(fault) => survey.blockers.push(fault.blocker(&format!("delete {id}"))),
        }
    }
    need(queries)?;
    if actions.is_empty() { Continue(waiting) } else { Break(Step::Act(actions)) }
}

/// Marks as kept those of `doomed` whose `keep` was switched on too late for an apply to have marked them.
/// It is true once that is done.
pub(super) fn spare_newly_kept(pass: &Pass, doomed: &[(&Id, &Value, &Mark)], survey: &mut Survey) -> Flow<bool> {
    let world = &pass.world;
    if doomed.is_empty() {
        return Continue(true);
    }
    let kept: Vec<&Id> =
        world.children().filter(|(_, _, mark)| pass.is_kept(mark) && !mark.hook).map(|(id, ..)| id).collect();
    let serves_kept = |object: &Value, mark: &Mark| {
        (mark.is_vault() && !kept.is_empty())
            || (object.is_namespace() && kept.iter().any(|id| id.namespace == object.name()))
    };
    let (mut queries, mut actions) = (Vec::new(), Vec::new());
    let mut spared = doomed.to_vec();
    spared.retain(|(id, object, mark)| !mark.keep && (kept.contains(id) || serves_kept(object, mark)));
    // Data must never be kept without its secrets, so those go first.
    if spared.iter().any(|(_, _, mark)| mark.is_vault()) {
        spared.retain(|(_, _, mark)| mark.is_vault());
    }
    for (id, object, mark) in spared {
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
