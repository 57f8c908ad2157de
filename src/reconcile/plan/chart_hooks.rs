//! What the plan does for the hooks of charts: it removes those that are spent, and runs those of a deletion.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use super::delete::{Purpose, delete};
use super::facts::Facts;
use super::hooks::probe_namespace;
use super::planned::{Flow, Next, Plan, Progress};
use super::state::Hold;
use super::writes::{request_child_writes, request_parent_edit, request_reads, request_writes};
use crate::helm::HookEvent;
use crate::model::identity::ObjectId;
use crate::model::json::map_at;
use crate::model::marks::{self, Mark, Order};
use crate::reconcile::attempts::Action;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::desire::Unwanted;
use crate::reconcile::event::{Event, EventReason};
use crate::reconcile::observe::hooks_done;
use crate::reconcile::release::deletion_run;
use crate::reconcile::waves::{OpenSources, Visibility};

/// Deletes the hooks whose delete policy asks for that, once the store says how they ended.
pub fn remove_spent(plan: &mut Plan) -> Flow {
    if plan.children.values().any(|child| child.desired.mark.is_secret_store() && !child.state.is_applied()) {
        return Continue(());
    }
    let Facts { observed, desired, .. } = plan.facts;
    let spent =
        desired.unwanted.iter().filter(|one| one.child.mark.chart_hook.is_some() && !one.child.object.is_terminating());
    let action = |Unwanted { child, retention, .. }: &Unwanted| {
        Some(Action::on(child.object, delete(child.object, observed.parent, *retention, Purpose::Prune)?))
    };
    request_writes(plan, spent.filter_map(action).collect(), |id| format!("delete {id}"))
}

/// Runs the hooks of this event if they are due. They are done once they are over and that is recorded on the parent.
pub fn run_for_deletion(plan: &mut Plan, event: HookEvent) -> Flow<Progress> {
    let Facts { observed, attempts, .. } = plan.facts;
    if observed.chart_hooks_due != Some(event) {
        return Continue(Progress::Done);
    }
    let name = event.name();
    let events: Vec<Event> = if attempts.namespace_is_terminating() {
        vec![
            EventReason::HookSkipped
                .event(format!("the {name} hooks cannot run, because the namespace is being deleted")),
        ]
    } else if advance(plan)? == Progress::Done {
        Vec::from_iter(
            (!plan.children.is_empty()).then(|| EventReason::HookSucceeded.event(format!("the {name} hooks have run"))),
        )
    } else {
        if plan.blockers.iter().any(Blocker::is_stalled) {
            probe_namespace(plan.facts)?;
        }
        return Continue(Progress::Blocked);
    };
    request_parent_edit(plan, "record that the hooks are over", events, |parent| {
        let annotations = map_at(parent.edit(), &["metadata", "annotations"]);
        annotations.insert(marks::CHART_HOOKS_DONE.into(), hooks_done(event, observed.parent).into());
    })
}

fn advance(plan: &mut Plan) -> Flow<Progress> {
    let Facts { setup, observed, open, .. } = plan.facts;
    let closed = observed.charts.with_delete_hooks().filter(|source| !open.contains_key(*source));
    let wave = OpenSources::from_iter(closed.map(|source| (source.clone(), Visibility::Complete)));
    if !wave.is_empty() {
        return Break(Next::Open(wave));
    }
    request_reads(plan)?;
    request_child_writes(plan)?;
    let of_children = plan.children.values().filter_map(|child| child.blocker());
    let blockers = Vec::from_iter(plan.failures.iter().map(|(_, blocker)| blocker.clone()).chain(of_children));
    // A hook may also wait for ever, as when a foreground deletion has taken its ServiceAccount.
    let shown = blockers.iter().find(|blocker| blocker.is_stalled()).or(blockers.first());
    plan.blockers.extend(shown.cloned().map(with_way_out));
    Continue(if blockers.is_empty() && setup.mode.goes_on_after_hooks() { Progress::Done } else { Progress::Blocked })
}

pub fn with_way_out(mut blocker: Blocker) -> Blocker {
    blocker.message += &format!(
        "; to let the resource go without its hooks and its teardown, annotate it with {}=true",
        marks::SKIP_CLEANUP
    );
    blocker
}

/// The children that stay while post-delete hooks are due: the secret stores, what those are in, and the hooks' own.
pub fn needed_after_deletion<'a>(plan: &Plan<'a>) -> BTreeMap<&'a ObjectId, Hold> {
    let Facts { observed, desired, .. } = plan.facts;
    let run = Some(deletion_run(HookEvent::PostDelete, observed.parent));
    let children = desired.unwanted.iter().map(|one| one.child).filter(|_| observed.chart_hooks_due.is_some());
    // A hook that is changed in place, such as a volume, has no run.
    let is_hooks_own = |mark: &Mark| mark.chart_hook.is_some() && (mark.run.is_none() || mark.run == run);
    let needed = children.filter(|child| child.mark.order <= Order::SecretStore || is_hooks_own(child.mark));
    needed.map(|child| (child.id, Hold::UntilHooksEnd)).collect()
}
