//! Asks the driver for reads and writes. Nothing here makes a request: each function breaks while one is outstanding.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::Value;

use super::facts::Facts;
use super::gates;
use super::planned::{Flow, Next, Plan, PlannedChild, Progress};
use super::state::ChildState;
use crate::model::identity::ObjectId;
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::model::write::{Verb, Write};
use crate::reconcile::attempts::{Action, Advice};
use crate::reconcile::blocker::Blocker;
use crate::reconcile::event::Event;
use crate::reconcile::query::Query;

pub fn need(queries: Vec<Query>) -> Flow {
    if queries.is_empty() { Continue(()) } else { Break(Next::Need(queries)) }
}

fn act(actions: Vec<Action>) -> Flow {
    if actions.is_empty() { Continue(()) } else { Break(Next::Act(actions)) }
}

/// Asks for the reads that decisions wait for, such as that of a child which a write has found changed.
pub fn request_reads(plan: &Plan) -> Flow {
    let query = |child: &PlannedChild| match &child.state {
        ChildState::Asking(query) => Some(query.clone()),
        _ => None,
    };
    need(plan.children.values().filter_map(query).collect())
}

/// Asks for the children's writes that need not wait for another.
pub fn request_child_writes(plan: &mut Plan) -> Flow {
    gates::hold_for_prerequisites(plan);
    gates::hold_in_install_order(plan);
    confirm_stores(plan)?;
    let action = |child: &PlannedChild| match &child.state {
        ChildState::Pending(action) => Some(Action::clone(action)),
        _ => None,
    };
    act(plan.children.values().filter_map(action).collect())
}

/// The cache may still show a store that went together with the children. None is made anew from its values.
fn confirm_stores(plan: &Plan) -> Flow {
    let Facts { attempts, observed, .. } = plan.facts;
    let is_to_be_made = |child: &PlannedChild| matches!(&child.state, ChildState::Pending(action) if action.write.verb() == Verb::Create);
    if !plan.children.values().any(is_to_be_made) {
        return Continue(());
    }
    let stores = observed.inventory.secret_stores();
    let cached = stores.filter(|store| !attempts.was_read(store.id) && attempts.applied(store.id).is_none());
    need(cached.map(|store| Query::Object(store.object.reference())).collect())
}

/// Asks for other writes. Those that have failed become blockers, and `attempt` says of each what was tried.
pub fn request_writes(plan: &mut Plan, wanted: Vec<Action>, attempt: impl Fn(&ObjectId) -> String) -> Flow {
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

/// Asks for a change to the parent's metadata. A parent of another's kind is never written to.
pub fn request_parent_edit(
    plan: &mut Plan,
    attempt: &str,
    events: Vec<Event>,
    change: impl FnOnce(&mut Object),
) -> Flow<Progress> {
    let parent = plan.facts.observed.parent;
    let write = Write::edit(parent, change).filter(|_| plan.facts.setup.served.manages_status());
    let Some(write) = write else { return Continue(Progress::Done) };
    request_writes(plan, vec![Action { events, ..Action::on(parent, write) }], |_| attempt.to_owned())?;
    Continue(Progress::Blocked)
}

pub fn add_finalizer(plan: &mut Plan) -> Flow<Progress> {
    set_finalizer(plan, true)
}

pub fn remove_finalizer(plan: &mut Plan) -> Flow {
    set_finalizer(plan, false)?;
    Continue(())
}

fn set_finalizer(plan: &mut Plan, wanted: bool) -> Flow<Progress> {
    let parent = plan.facts.observed.parent;
    let own = plan.facts.setup.finalizer();
    let (present, others): (Vec<&Value>, Vec<&Value>) =
        parent.list("/metadata/finalizers").iter().partition(|name| marks::is_our_finalizer(name));
    // None can be added to a resource that is being deleted, and any of them holds it.
    let is_as_wanted = if wanted { present == [own] || parent.is_terminating() } else { present.is_empty() };
    if is_as_wanted {
        return Continue(Progress::Done);
    }
    let finalizers: Value = others.into_iter().cloned().chain(wanted.then(|| own.into())).collect();
    let attempt = format!("{} the finalizer {own}", if wanted { "add" } else { "remove" });
    request_parent_edit(plan, &attempt, Vec::new(), |parent| parent["metadata"]["finalizers"] = finalizers)
}
