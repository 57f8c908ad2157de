//! The plan for a resource that is finished: record that, and leave its children as they are.

use std::ops::ControlFlow::Continue;

use super::planned::{Flow, Plan, Progress};
use super::writes::{add_finalizer, request_parent_edit};
use crate::model::marks;
use crate::reconcile::event::EventReason;

/// The record must not get ahead of the status, which nothing would write afterwards.
pub fn record_finish(plan: &mut Plan) -> Flow {
    // One that was finished at first sight has no finalizer yet.
    if plan.facts.setup.bundle().sources.iter().any(|source| source.is_hook())
        && add_finalizer(plan)? == Progress::Blocked
    {
        return Continue(());
    }

    let parent = plan.facts.observed.parent;
    if !marks::is_finished(parent) && !plan.facts.observed.is_status_unsaved {
        let event = EventReason::Finished.event("the resource is finished, so nothing more is done for it");
        request_parent_edit(plan, "record that the resource is finished", vec![event], |edited| {
            edited["metadata"]["annotations"][marks::FINISHED] = parent.name().into();
        })?;
    }
    Continue(())
}
