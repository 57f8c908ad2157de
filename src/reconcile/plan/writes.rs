//! Turns wanted writes into the next step. Each function breaks while there is something to ask or to write.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::Value;

use super::gates;
use super::planned::{Flow, Next, Plan, PlannedChild};
use super::state::ChildState;
use crate::model::identity::ObjectId;
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::model::write::Write;
use crate::reconcile::attempts::{Action, Advice};
use crate::reconcile::backend::Query;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::event::Event;

pub fn need(queries: Vec<Query>) -> Flow {
    if queries.is_empty() { Continue(()) } else { Break(Next::Need(queries)) }
}

fn act(actions: Vec<Action>) -> Flow {
    if actions.is_empty() { Continue(()) } else { Break(Next::Act(actions)) }
}

/// Reads the children again that a write has found changed.
pub fn reread_children(plan: &Plan) -> Flow {
    let query = |child: &PlannedChild| match &child.state {
        ChildState::Asking(query) => Some(query.clone()),
        _ => None,
    };
    need(plan.children.values().filter_map(query).collect())
}

/// Makes the children's writes that need not wait for another.
pub fn write_children(plan: &mut Plan) -> Flow {
    gates::hold_for_prerequisites(plan);
    let action = |child: &PlannedChild| match &child.state {
        ChildState::Pending(action) => Some(Action::clone(action)),
        _ => None,
    };
    act(plan.children.values().filter_map(action).collect())
}

/// Makes other writes. Those that have failed become blockers, and `attempt` says of each what was tried.
pub fn write_all(plan: &mut Plan, wanted: Vec<Action>, attempt: impl Fn(&ObjectId) -> String) -> Flow {
    let mut queries = Vec::new();
    let mut actions = Vec::new();
    for action in wanted {
        let id = action.target.id();
        match plan.facts.attempts.advise(action) {
            Advice::Try(action) => actions.push(*action),
            Advice::Reread(query) => queries.push(query),
            Advice::GiveUp(error) => plan.blockers.push(Blocker::request_failed(&attempt(&id), &error)),
        }
    }
    need(queries)?;
    act(actions)
}

/// Changes the parent's metadata. It continues with true once that is done, and with false if it has failed.
pub fn edit_parent(plan: &mut Plan, attempt: &str, events: Vec<Event>, change: impl FnOnce(&mut Object)) -> Flow<bool> {
    let parent = plan.facts.observed.parent;
    let Some(write) = Write::edit(parent, change) else { return Continue(true) };
    write_all(plan, vec![Action { events, ..Action::on(parent, write) }], |_| attempt.to_owned())?;
    Continue(false)
}

/// Adds or removes yop's finalizer, as [`edit_parent`] does.
pub fn set_finalizer(plan: &mut Plan, wanted: bool) -> Flow<bool> {
    let parent = plan.facts.observed.parent;
    if parent.has_finalizer(marks::FINALIZER) == wanted {
        return Continue(true);
    }
    let others = parent.list("/metadata/finalizers").iter().filter(|name| *name != marks::FINALIZER);
    let finalizers: Value = others.cloned().chain(wanted.then(|| marks::FINALIZER.into())).collect();
    let attempt = format!("{} the finalizer {}", if wanted { "add" } else { "remove" }, marks::FINALIZER);
    edit_parent(plan, &attempt, Vec::new(), |parent| parent["metadata"]["finalizers"] = finalizers)
}
