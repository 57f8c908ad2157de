//! Removes unwanted children, for a prune or a teardown: first those that are kept get their marks, and then the rest
//! go in the reverse of their order.

use std::ops::ControlFlow::Continue;

use super::delete::{Purpose, delete};
use super::planned::{Flow, Plan, Progress};
use super::writes::request_writes;
use crate::model::kinds;
use crate::model::redact::quoted;
use crate::model::write::Write;
use crate::project::Source;
use crate::reconcile::attempts::Action;
use crate::reconcile::desire::{Doubt, Unwanted};
use crate::reconcile::event::EventReason;
use crate::reconcile::inventory::LiveChild;

/// Marks the children that are kept and do not say so yet. Without that, their owner reference would take them along.
pub fn mark_kept(plan: &mut Plan) -> Flow<Progress> {
    let children = &plan.facts.desired.unwanted;
    let parent = plan.facts.observed.parent;
    // A read that may work in a moment is worth waiting for, since a child that is marked as kept stays for good.
    for unwanted in children {
        if let Some(Doubt::Unread(blocker)) = &unwanted.doubt {
            plan.blockers.push(blocker.clone());
            return Continue(Progress::Blocked);
        }
    }
    let mut unmarked: Vec<&Unwanted> = children.iter().filter(|unwanted| unwanted.new_mark.is_some()).collect();
    // Data must never be kept without its secrets, so those go first.
    if unmarked.iter().any(|unwanted| unwanted.child.mark.is_secret_store()) {
        unmarked.retain(|unwanted| unwanted.child.mark.is_secret_store());
    }
    let mut actions = Vec::new();
    for Unwanted { child, new_mark, doubt, .. } in unmarked {
        let Some(write) =
            new_mark.as_ref().and_then(|mark| Write::edit(child.object, |object| mark.write(object, parent)))
        else {
            continue;
        };
        let mut action = Action::on(child.object, write);
        if let Some(Doubt::Failed(problem)) = doubt {
            let message = format!(
                "{} is kept, because its `keep` cannot be evaluated: {}: {}",
                child.id,
                problem.place,
                quoted(&problem.message)
            );
            action.events.push(EventReason::Kept.event(message));
        }
        actions.push(action);
    }
    request_writes(plan, actions, |id| format!("keep {id}"))?;
    Continue(if plan.blockers.is_empty() { Progress::Done } else { Progress::Blocked })
}

/// Deletes those children that go first, of all that may go. It continues with the ones that it now waits for.
pub fn delete_next<'a>(plan: &mut Plan<'a>, purpose: Purpose) -> Flow<Vec<LiveChild<'a>>> {
    let parent = plan.facts.observed.parent;
    let mut deletes: Vec<(LiveChild, Write)> = Vec::new();
    for Unwanted { child, retention, .. } in &plan.facts.desired.unwanted {
        if plan.held.contains_key(child.id) {
            continue;
        }
        deletes.extend(delete(child.object, parent, *retention, purpose).map(|write| (*child, write)));
    }
    let bundle = plan.facts.setup.bundle();
    // A chart often brings the controller that must clear the finalizers of its custom resources.
    let is_custom_of_chart = |child: &LiveChild| {
        !kinds::is_builtin(&child.object.kind()) && bundle.source(&child.mark.source).and_then(Source::chart).is_some()
    };
    // A hook's pods may hold a volume, so hooks go before all else.
    let rank = |child: &LiveChild| (child.mark.hook, child.mark.order, is_custom_of_chart(child));
    let first = deletes.iter().map(|(child, _)| rank(child)).max();
    deletes.retain(|(child, _)| Some(rank(child)) == first);
    let awaited = deletes.iter().map(|(child, _)| *child).collect();
    let mut actions = Vec::new();
    for (child, write) in deletes.into_iter().filter(|(child, _)| !child.object.is_terminating()) {
        let mut action = Action::on(child.object, write);
        if matches!(purpose, Purpose::Prune) {
            action
                .events
                .push(EventReason::Pruned.event(format!("{} is no longer rendered, and is deleted", child.id)));
        } else if !plan.facts.setup.served.manages_status() && !plan.facts.observed.is_gone() {
            let message = format!("{} is deleted, as its parent no longer matches the selector", child.id);
            action.events.push(EventReason::Pruned.event(message));
        }
        actions.push(action);
    }
    request_writes(plan, actions, |id| format!("delete {id}"))?;
    Continue(awaited)
}
