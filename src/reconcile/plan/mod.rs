//! Stage 3: one decision for each object, and what the reconcile does next.

mod changes;
mod chart_hooks;
mod child;
mod converge;
mod decide;
mod delete;
mod facts;
mod finish;
mod gates;
mod holds;
mod hooks;
mod merge;
mod outcome;
mod planned;
mod refusal;
mod removal;
mod state;
mod survey;
mod takeover;
mod teardown;
#[cfg(test)]
mod tests;
mod writes;

use std::ops::ControlFlow::{Break, Continue};

use super::observe::Phase;
use super::query::Query;

pub use facts::Facts;
pub use gates::first_wave;
pub use holds::used_by_old_pods;
pub use outcome::surprises;
pub use planned::{Course, Next, Plan, PlannedChild, Survey};

pub fn plan(facts: Facts) -> (Plan, Next) {
    let mut plan = child::decide_all(facts);
    let flow = match facts.observed.phase {
        _ if facts.observed.is_behind() => survey::survey(&mut plan),
        Phase::Active | Phase::Paused => converge::converge(&mut plan),
        Phase::Deleting(deletion) => teardown::tear_down(&mut plan, deletion),
        Phase::Finished => finish::record_finish(&mut plan),
        Phase::Superseded(_) => Continue(()),
    };
    let next = match flow {
        Continue(()) => Next::Report,
        // The cache may lag. Before a write that would do harm if the parent has changed or gone, ask the server.
        Break(Next::Act(actions))
            if !facts.observed.is_confirmed && actions.iter().any(|action| action.needs_current_parent) =>
        {
            Next::Need(vec![Query::Object(facts.observed.parent.reference())])
        }
        Break(next) => next,
    };
    (plan, next)
}
