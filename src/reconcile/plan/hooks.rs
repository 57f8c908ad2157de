//! Delete hooks: when each may start, when it is over, and what its failure does to the deletion.

use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::facts::Facts;
use super::planned::{Flow, Next, Plan, PlannedChild, Progress};
use super::state::ChildState;
use super::writes::{request_child_writes, request_parent_edit, request_reads};
use crate::model::identity::{ObjectId, Scope};
use crate::model::json::{JsonExt, map_at};
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::redact::quoted;
use crate::model::write::{Verb, Write};
use crate::model::{kinds, marks};
use crate::project::{Hook, OnFailure, Source};
use crate::reconcile::answers::SeenOfHook;
use crate::reconcile::attempts::{Action, Basis};
use crate::reconcile::blocker::{Blocker, Reason, Retry};
use crate::reconcile::event::{Event, EventReason};
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::observe::Observed;
use crate::reconcile::waves::OpenSources;

enum HookState {
    Succeeded {
        has_run: bool,
    },
    /// With why it waits, unless the states of its objects say that.
    Running(Option<Blocker>),
    Failed(Blocker),
}

/// Runs the hooks. They are done once they are over and that is recorded on the parent.
pub fn run(plan: &mut Plan) -> Flow<Progress> {
    let Facts { observed, attempts, .. } = plan.facts;
    if !observed.hooks_are_due {
        return Continue(Progress::Done);
    }
    let events = if attempts.namespace_is_terminating() {
        vec![EventReason::HookSkipped.event("the delete hooks cannot run, because the namespace is being deleted")]
    } else if let Some(events) = advance(plan)? {
        events
    } else {
        if plan.blockers.iter().any(Blocker::is_stalled) {
            probe_namespace(plan.facts)?;
        }
        return Continue(Progress::Blocked);
    };
    // Without this record, a hook could run again against half of the children.
    request_parent_edit(plan, "record that the hooks are over", events, |parent| {
        let annotations = map_at(parent.edit(), &["metadata", "annotations"]);
        annotations.insert(marks::HOOKS_DONE.into(), observed.parent.uid().into());
    })
}

/// Takes each hook as far as it can go. Once none holds the deletion, it continues with the events that say how they ended.
fn advance(plan: &mut Plan) -> Flow<Option<Vec<Event>>> {
    let Facts { setup, observed, open, .. } = plan.facts;
    let loss = loss(plan.facts);
    let hooks: Vec<(&Source, Hook)> =
        setup.bundle().sources.iter().filter_map(|source| Some((source, source.policy.hook?))).collect();
    let mut over: Vec<&String> = Vec::new();
    let mut events = Vec::new();
    let mut wave = OpenSources::new();
    for (Source { name, after, .. }, hook) in &hooks {
        if !open.contains_key(name) {
            let visibility = setup.mode.opens_hook(after.iter().all(|earlier| over.contains(&earlier)));
            wave.extend(visibility.map(|visibility| (name.clone(), visibility)));
            continue;
        }
        let deadline = start_of(plan, name).checked_add(hook.timeout).unwrap_or(Timestamp::MAX);
        match (state(plan, name, hook.on_failure, observed.now >= deadline), hook.on_failure) {
            (HookState::Succeeded { has_run }, _) => {
                events.extend(has_run.then(|| EventReason::HookSucceeded.event(format!("the hook {name} has run"))));
                over.push(name);
            }
            (HookState::Running(blocker), _) => {
                plan.blockers.extend(blocker);
                plan.wake_by(deadline);
            }
            (HookState::Failed(blocker), OnFailure::Continue) => {
                events.push(EventReason::HookFailed.event(format!("{}; the deletion goes on", blocker.message)));
                seen(plan, name).failure = Some(blocker);
                plan.drop_source(name);
                over.push(name);
            }
            (HookState::Failed(mut blocker), OnFailure::Block) => {
                blocker.message.extend(loss.iter().map(|loss| format!("; {loss}")));
                blocker.message +=
                    &format!("; to delete the resource without it, annotate it with {}=true", marks::SKIP_CLEANUP);
                plan.blockers.push(blocker);
            }
        }
    }
    if !wave.is_empty() {
        return Break(Next::Open(wave));
    }
    request_reads(plan)?;
    request_child_writes(plan)?;
    events.extend(loss.map(|loss| EventReason::HookLostChildren.event(loss)));
    Continue((over.len() == hooks.len() && setup.mode.goes_on_after_hooks()).then_some(events))
}

/// Says which children the hooks have had to do without, if any.
fn loss(facts: Facts) -> Option<String> {
    let lost = facts.lost_to_hooks();
    let more = if lost.len() > 1 { format!(" and {} more", lost.len() - 1) } else { String::new() };
    let advice = "foreground deletion does that, unless a template has `ownerReference: false`";
    Some(format!("{}{more} went before the delete hooks were over; {advice}", lost.first()?))
}

fn seen<'a>(plan: &'a mut Plan, hook: &str) -> &'a mut SeenOfHook {
    plan.hooks.entry(hook.to_owned()).or_insert(SeenOfHook { first_try: plan.facts.observed.now, failure: None })
}

/// When a hook's time began: with its newest object, or while not all of them could be made, with the first try.
fn start_of(plan: &mut Plan, hook: &str) -> Timestamp {
    let facts = plan.facts;
    let first_try = seen(plan, hook).first_try;
    let is_whole = plan.children_of(hook).is_none_or(|mut children| children.all(|child| child.state.is_applied()));
    let made = started(facts, hook)
        .filter_map(|child| child.object.text("/metadata/creationTimestamp").parse::<Timestamp>().ok());
    // The server cuts a time down to the second.
    let newest = made.max().and_then(|time| time.checked_add(Duration::from_secs(1)).ok());
    newest.filter(|_| is_whole).unwrap_or(first_try)
}

/// The live objects that a hook has made for this deletion.
fn started<'a>(facts: Facts<'a>, hook: &'a str) -> impl Iterator<Item = LiveChild<'a>> {
    let run = Some(Mark::hook_run(facts.observed.parent));
    facts.observed.inventory.children().filter(move |child| child.mark.source == hook && child.mark.run == run)
}

fn state(plan: &Plan, hook: &str, on_failure: OnFailure, is_late: bool) -> HookState {
    let facts = plan.facts;
    let goes_on = on_failure == OnFailure::Continue;
    if let Some(blocker) = earlier_failure(plan, hook).filter(|_| goes_on) {
        return HookState::Failed(blocker);
    }
    let failure = plan.failures.iter().find(|(source, _)| *source == hook).map(|(_, blocker)| blocker);
    let wanted: Vec<&PlannedChild> = plan.children.values().filter(|child| child.desired.mark.source == hook).collect();
    let mut blockers: Vec<Blocker> = wanted.iter().filter_map(|child| child.blocker()).collect();
    // What has started is seen to its end, even if the template no longer gives it.
    let unrendered: Vec<LiveChild> =
        started(facts, hook).filter(|child| !plan.children.contains_key(child.id)).collect();
    for LiveChild { id, object, mark } in &unrendered {
        if facts.succeeded_run(id) != mark.run {
            let verdict = facts.judge().child(object, &facts.policy(id, mark));
            blockers.extend(
                verdict.map_or_else(|problem| Some(problem.into()), |verdict| ChildState::Applied(verdict).blocker(id)),
            );
        }
    }
    let has_started = has_started(facts, hook);
    if let Some(failure) = failure.filter(|_| !has_started) {
        blockers = vec![with_likely_cause(failure, facts.observed)];
    }
    let has_run = has_started || !wanted.is_empty() || !unrendered.is_empty();
    // A write is tried before the time is called up.
    let is_late =
        is_late && !wanted.iter().any(|child| matches!(child.state, ChildState::Pending(_) | ChildState::Asking(_)));
    // Some refusals may pass, such as a full quota. Where a failure is final, that is waited for until the time is up.
    let may_pass = |blocker: &Blocker| goes_on && matches!(blocker.retry, Retry::Soon | Retry::Later);
    match Blocker::foremost(&blockers).cloned() {
        None => HookState::Succeeded { has_run },
        Some(blocker) if blocker.is_stalled() && !may_pass(&blocker) => {
            HookState::Failed(Blocker { message: format!("the hook {hook}: {}", blocker.message), ..blocker })
        }
        Some(blocker) if is_late => {
            let message = format!("the hook {hook} has passed its timeout: {}", blocker.message);
            HookState::Failed(Blocker::stalled(Reason::ChildFailed, message).retry(blocker.retry))
        }
        Some(blocker) => HookState::Running(wanted.iter().all(|child| child.state.is_ready()).then_some(blocker)),
    }
}

/// A failure that the hook's live objects may no longer show, as after a Job's TTL.
fn earlier_failure(plan: &Plan, hook: &str) -> Option<Blocker> {
    let of_removed_run = |child: &PlannedChild| {
        let id = &child.desired.id;
        let why = plan.facts.failure_of_removed_run(id)?;
        Some(Blocker::stalled(Reason::ChildFailed, format!("the hook {hook}: {id} {why}")))
    };
    plan.hooks.get(hook)?.failure.clone().or_else(|| plan.children_of(hook)?.find_map(of_removed_run))
}

/// Waits for the hooks that have started, and whose template a new release has dropped.
pub fn wait_for_dropped(plan: &mut Plan) -> Progress {
    let Facts { setup, desired, .. } = plan.facts;
    let mut running = desired.unwanted.iter().filter(|one| one.is_running).map(|one| one.child);
    let Some(LiveChild { id, .. }) =
        running.find(|child| child.mark.hook && setup.bundle().source(&child.mark.source).is_none())
    else {
        return Progress::Done;
    };
    let message = format!("{id} is a hook of an earlier release, and is still running; to go on without it, delete it");
    plan.blockers.push(Blocker::waiting(Reason::Deleting, message));
    Progress::Blocked
}

/// Whether a hook's Job or Pod was made, with all of its other objects. Its template then need not render any more.
fn has_started(facts: Facts, hook: &str) -> bool {
    let run = Some(Mark::hook_run(facts.observed.parent));
    let live: Vec<&ObjectId> = started(facts, hook).map(|child| child.id).collect();
    let recorded: Vec<&ObjectId> =
        facts.observed.ledger.entries().filter(|(_, entry)| entry.source == hook).map(|(id, _)| id).collect();
    recorded.iter().all(|id| live.contains(id) || facts.succeeded_run(id) == run)
        && live.iter().chain(&recorded).any(|id| id.is("batch", "Job") || id.is("", "Pod"))
}

/// A template that fails while an input or a secret is missing most likely fails because of that.
fn with_likely_cause(failure: &Blocker, observed: &Observed) -> Blocker {
    let mut blocker = failure.clone();
    let is_the_cause_itself = observed.missing().any(|missing| missing == failure);
    if let (Some(problem), Some(missing), false) = (&failure.problem, observed.missing().next(), is_the_cause_itself) {
        blocker.message = format!("{}: {}, and {}", problem.place, quoted(&problem.message), missing.message);
    }
    blocker
}

/// Finds out whether the namespace is being deleted, with no right to read namespaces: a dry run is refused then.
pub fn probe_namespace(Facts { setup, observed, attempts, .. }: Facts) -> Flow {
    let namespaced = setup.bundle().kinds.iter().filter(|kind| setup.project.scope(kind) == Scope::Namespaced);
    let kind = namespaced.max_by_key(|kind| kinds::is_builtin(kind));
    let (Some(kind), Some(namespace)) = (kind, observed.parent.namespace()) else { return Continue(()) };
    let metadata = json!({"namespace": namespace, "name": "yop-probe"});
    let probe = Object::from(json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata}));
    match attempts.last(&probe.id(), Verb::Probe) {
        None => Break(Next::Act(vec![Action::new(probe.reference(), Write::Probe(probe), Basis::default())])),
        Some(_) => Continue(()),
    }
}
