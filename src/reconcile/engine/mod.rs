//! One pass over one resource, as a pure function from what is known to what comes next.
//!
//! [`step`] looks at a [`Pass`] and asks for facts, or names writes, or concludes. The driver carries that out against
//! a back end, records the results in the pass's [`World`], and calls it again. Failures become status.

mod converge;
mod driver;

mod hooks;
mod inputs;
mod memory;
mod pass;
mod preview;
mod removal;
mod report;
mod secrecy;
#[cfg(test)]
mod simulation;
mod status;
mod sweep;
mod teardown;
mod vault;
mod world;

use std::ops::ControlFlow::{self, Break, Continue};

use crate::model::object::Object;

pub use driver::{Backend, Listing, run};

pub use inputs::MISSING_INPUT;
pub use memory::{PLACEHOLDER_UID, patched, placeholder};
pub use pass::Pass;
use pass::Survey;
pub use preview::{Preview, Rendered};
pub use report::{Event, Report};
pub use world::{Action, Lookup, Pick, Query, World};

pub enum Step {
    Need(Vec<Query>),
    /// These writes do not depend on each other.
    Act(Vec<Action>),
    Done(Box<Report>),
}

/// Breaks when the driver has something to do before thinking can go on.
type Flow<T = ()> = ControlFlow<Step, T>;

pub fn step(pass: &Pass) -> Step {
    if let Some(report) = report::early(pass) {
        return Step::Done(Box::new(report));
    }
    let mut survey = Survey::default();
    let flow = match pass.take_inventory(&mut survey) {
        Break(step) => Break(step),
        Continue(()) if pass.world.parent.is_terminating() => teardown::teardown(pass, &mut survey),
        Continue(()) => converge::converge(pass, &mut survey),
    };
    match flow {
        Continue(()) => report::conclude(pass, survey),
        // The cache may lag. Before a write that would do harm if the parent has changed or gone, ask the server.
        Break(Step::Act(actions)) if !pass.world.confirmed && actions.iter().any(|action| action.risky) => {
            Step::Need(vec![Query::Get(pass.world.parent.target())])
        }
        Break(step) => step,
    }
}

fn need(mut queries: Vec<Query>) -> Flow {
    queries.sort();
    queries.dedup();
    if queries.is_empty() { Continue(()) } else { Break(Step::Need(queries)) }
}
