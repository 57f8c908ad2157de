//! From each wanted object to its state. It gathers the situation for `decide`, and checks the write against earlier tries.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::decide::{Decision, Situation, decide, decide_if_immutable};
use super::facts::Facts;
use super::planned::{Plan, PlannedChild};
use super::refusal::Diagnosis;
use super::state::ChildState;
use super::{outcome, refusal};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::{ObjectId, ObjectRef};
use crate::model::json::take;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::path::dotted;
use crate::model::redact::quoted;
use crate::model::write::{Verb, Write};
use crate::model::{managed_fields, marks};
use crate::reconcile::attempts::{Action, Advice, Basis};
use crate::reconcile::backend::Lookup;
use crate::reconcile::blocker::{Blocker, Reason, Retry};
use crate::reconcile::desire::DesiredObject;
use crate::reconcile::event::{Event, EventReason};
use crate::reconcile::judge::Verdict;
use crate::reconcile::loops::rests_until;
use crate::reconcile::observe::NoResult;
use crate::reconcile::query::Query;

/// A plan with a state for each wanted object, and nothing else decided yet.
pub fn decide_all(facts: Facts) -> Plan {
    let desired = facts.desired;
    let mut plan = Plan {
        facts,
        children: BTreeMap::new(),
        sources: desired.rendered.iter().map(|(source, ids)| (*source, ids)).collect(),
        failures: desired.failures.clone(),
        blockers: facts.observed.unlisted.clone(),
        held: BTreeMap::new(),
        hooks: facts.observed.hooks.clone(),
        wake_at: desired.releases.values().filter_map(|release| release.wake_at).chain(facts.observed.renew_at).min(),
        survey: None,
    };
    // A run under a name that is no longer rendered must end before its source starts another.
    let still_running = desired.unwanted.iter().filter(|unwanted| unwanted.is_running);
    let busy_sources: BTreeSet<&String> = still_running.map(|unwanted| &unwanted.child.mark.source).collect();
    let mut unjudged = BTreeMap::new();
    for (id, object) in &desired.objects {
        // A hook that never ends must not keep a deletion from running its own.
        let is_delete_hook = object.mark.chart_hook.is_some() && facts.observed.parent.is_terminating();
        match state(facts, object, busy_sources.contains(&object.mark.source) && !is_delete_hook) {
            Ok(state) => {
                let state = with_result(facts, object, state);
                if let Some((_, until)) = resting_run(facts, object) {
                    plan.wake_by(until);
                }
                plan.children.insert(id, PlannedChild { desired: object, state });
            }
            Err(problem) => {
                unjudged.entry(&*object.mark.source).or_insert(problem);
            }
        }
    }
    for (source, problem) in unjudged {
        plan.drop_source(source);
        plan.failures.push((source, problem.into()));
    }
    plan
}

/// An error is a rule whose operand cannot be worked out.
fn state(facts: Facts, desired: &DesiredObject, has_earlier_run: bool) -> Result<ChildState, Diagnostic> {
    let Facts { setup, observed, attempts, .. } = facts;
    let DesiredObject { id, policy, .. } = desired;
    if policy.is_shared && desired.scope_error.is_none() {
        return shared(facts, desired);
    }
    if let Some(error) = desired.scope_error.as_ref().or(listing_error(facts, desired)) {
        return Ok(failed("apply", id, error));
    }
    if attempts.applied(id).is_some_and(|answer| !marks::has_labels(answer, observed.parent)) {
        return Ok(unwatchable(id));
    }
    let maker = maker_of_other(facts, desired);
    if let Some(unread) = maker.clone().or(unproven_run(facts, desired)).filter(|one| !attempts.was_read(&one.id())) {
        return Ok(ChildState::Asking(Query::Object(unread)));
    }
    if let Some((why, _)) = resting_run(facts, desired) {
        return Ok(ChildState::Applied(Verdict::Failed(format!("{why}; it runs again after five minutes"))));
    }
    let runs_once = desired.mark.run.is_some();
    let done = if runs_once { facts.succeeded_run(id) } else { None };
    let has_succeeded = runs_once && done == desired.mark.run;
    // A Job that is being removed after its success is as good as gone.
    let live = observed.inventory.object(id).filter(|live| !(has_succeeded && live.is_terminating()));
    let child = observed.inventory.child(id);
    let is_running = || child.is_some_and(|child| facts.judge().is_running(child.object, policy));
    let was_deleted_by_yop = live.is_none() && attempts.succeeded(id, Verb::Delete);
    let fingerprint = facts.fingerprint(id, policy);
    let fingerprint = fingerprint.filter(|_| !was_deleted_by_yop && !outcome::needs_second_apply(facts, desired));
    let order = facts.order(id);
    let situation = Situation {
        parent: observed.parent,
        desired,
        live,
        mark: child.map(|child| child.mark),
        departed: observed.inventory.departed(id),
        fingerprint: fingerprint.as_deref(),
        done: done.as_deref(),
        running: runs_once && (has_earlier_run || is_running()),
        order: order.as_deref(),
        maker_is_gone: maker.is_some_and(|maker| observed.inventory.is_known_absent(&maker.id())),
    };
    let decision = decide(&situation);
    if let (Decision::Write(Write::Apply(body)) | Decision::Repair(Write::Apply(body)), Some(live)) = (&decision, live)
        && let Some(diagnosis) = refusal::diagnose(facts, desired, live, body)
    {
        return Ok(after_refusal(facts, &situation, live, diagnosis, matches!(decision, Decision::Repair(_))));
    }
    Ok(match (decision, live) {
        (Decision::Settled, Some(_)) if id.is_crd() && setup.mode.trusts_rendered_crds() => {
            ChildState::Applied(Verdict::Ready)
        }
        (Decision::Settled, Some(live)) => settled(facts, desired, live)?,
        (decision, _) => carry_out(facts, desired, live, decision),
    })
}

/// A run with `result` is ready only once that has been read.
fn with_result(facts: Facts, desired: &DesiredObject, state: ChildState) -> ChildState {
    let id = &desired.id;
    let Some(run) = desired.mark.run.clone().filter(|_| state.is_ready() && desired.policy.result_of(id).is_some())
    else {
        return state;
    };
    let live = facts.observed.inventory.object(id);
    match facts.observed.results.get(&(id.clone(), run.clone())) {
        Some(Ok(_)) => state,
        None => ChildState::Applied(Verdict::Waiting("has yet to give its result".to_owned())),
        Some(Err(NoResult::Unread(error))) => failed("read the result of", id, error),
        Some(Err(why)) => {
            let can_be_deleted = live.is_some_and(|job| !job.has_ttl());
            let again = if can_be_deleted { "delete it" } else { "change its rendering or its `onceKey`" };
            ChildState::Applied(Verdict::Failed(format!(
                "has succeeded, but {why}; {again} to run it again, or annotate the resource with {}{run}=RESULT",
                marks::RESULT
            )))
        }
    }
}

/// Why the wanted run has failed, and until when it is not made again, if its TTL has removed it.
fn resting_run(facts: Facts, desired: &DesiredObject) -> Option<(String, Timestamp)> {
    let (job, mark) = facts.departed_run(&desired.id)?;
    let is_wanted =
        mark.run == desired.mark.run && !mark.hook && facts.observed.inventory.object(&desired.id).is_none();
    let until = rests_until(job, facts.observed.now).filter(|_| is_wanted)?;
    Some((facts.failure_of_removed_run(&desired.id)?, until))
}

/// The state of an object that only has to exist.
fn shared(facts: Facts, desired: &DesiredObject) -> Result<ChildState, Diagnostic> {
    let observed = facts.observed;
    // It was a child before it came to be shared, and would go with the resource.
    if let Some(child) = observed.inventory.child(&desired.id)
        && let Some(write) = Write::edit(child.object, |object| marks::release(object, observed.parent))
    {
        return Ok(attempt(facts, desired, Some(child.object), write, None));
    }
    let target = desired.rendered.reference();
    let live = match observed.lookups.get(&Lookup::of(&target)) {
        None => return Ok(ChildState::Asking(Query::Input(Lookup::of(&target)))),
        Some(Err(error)) => return Ok(failed("read", &desired.id, error)),
        Some(Ok(_)) => observed.shared_object(&target),
    };
    Ok(match live {
        None => attempt(facts, desired, None, Write::Create(desired.rendered.clone()), None),
        Some(_) if facts.setup.mode.trusts_rendered_crds() => ChildState::Applied(Verdict::Ready),
        Some(live) if desired.lacks_values(live) => {
            let (id, keys) = (&desired.id, desired.mark.keys.join(", "));
            let message = format!("{id} is shared, so yop cannot put {keys} into it; set that yourself");
            ChildState::Blocked(Blocker::stalled(Reason::WaitingForInput, message))
        }
        Some(live) => ChildState::Applied(facts.judge().child(live, &desired.policy)?),
    })
}

/// The state of a live child that needs no apply.
fn settled(facts: Facts, desired: &DesiredObject, live: &Object) -> Result<ChildState, Diagnostic> {
    if let Some(doubt) = outcome::doubt(desired, live) {
        return Ok(ChildState::Applied(Verdict::Failed(doubt)));
    }
    if live.annotation(marks::UNCHECKED).is_some()
        && let Some(write) =
            Write::edit(live, |object| drop(take(object.edit(), "/metadata/annotations", marks::UNCHECKED)))
    {
        return Ok(attempt(facts, desired, Some(live), write, None));
    }
    Ok(ChildState::Applied(match facts.judge().child(live, &desired.policy)? {
        Verdict::Failed(why) if desired.mark.run.is_some() => {
            Verdict::Failed(format!("{why}; delete it to run it again"))
        }
        verdict => verdict,
    }))
}

fn carry_out(facts: Facts, desired: &DesiredObject, live: Option<&Object>, decision: Decision) -> ChildState {
    let id = &desired.id;
    match decision {
        Decision::Settled | Decision::Spent => ChildState::Applied(Verdict::Ready),
        Decision::Wait(wait) => ChildState::Waiting(wait),
        Decision::Conflict(conflict) => ChildState::Conflict(conflict),
        Decision::Immutable(why) => immutable(format!("{id}: its run cannot be changed; {why}")),
        // A patch of yop's own moves fields out of its apply entry too, and that is no drift.
        Decision::Repair(write)
            if facts.attempts.last(id, Verb::Patch).is_none()
                && !live.is_some_and(managed_fields::is_being_migrated) =>
        {
            attempt(facts, desired, live, write, Some(drift(desired, live)))
        }
        Decision::Write(write) | Decision::Repair(write) => {
            let replaced = || EventReason::Replaced.event(format!("{id} is deleted to be made anew"));
            let event = (write.verb() == Verb::Delete).then(replaced);
            attempt(facts, desired, live, write, event)
        }
    }
}

/// `is_repair`: the refused apply was to undo somebody's change.
fn after_refusal(
    facts: Facts,
    situation: &Situation,
    live: &Object,
    diagnosis: Diagnosis,
    is_repair: bool,
) -> ChildState {
    let desired = situation.desired;
    let id = &desired.id;
    match diagnosis {
        Diagnosis::Ask(question) => {
            ChildState::Pending(Box::new(Action::new(desired.rendered.reference(), question, Basis::default())))
        }
        Diagnosis::Mend(write, removed) => {
            let event = match &removed[..] {
                [] => is_repair.then(|| drift(desired, Some(live))),
                _ => Some(EventReason::DriftRepaired.event(format!(
                    "{id} could not be as rendered with {}, so that is removed",
                    removed.join(", and ")
                ))),
            };
            let mut state = attempt(facts, desired, Some(live), write, event);
            if let ChildState::Pending(action) = &mut state {
                action.clears_refusal = true;
            }
            state
        }
        Diagnosis::Immutable { what, remark } => match decide_if_immutable(situation, live) {
            Decision::Immutable(why) => immutable(format!("{id}: {what} cannot be changed; {why}{remark}")),
            decision => carry_out(facts, desired, Some(live), decision),
        },
        Diagnosis::Stands(attempt, error) => failed(attempt, id, &error),
    }
}

fn immutable(message: String) -> ChildState {
    ChildState::Blocked(Blocker::stalled(Reason::ApplyFailed, message).retry(Retry::Rarely))
}

/// No watch reports on such a child, so the retry is all that would notice its deletion.
fn unwatchable(id: &ObjectId) -> ChildState {
    let message = format!(
        "{id} was stored without yop's labels, so yop cannot watch it; make the admission webhook or policy that removes them spare {}*",
        marks::PREFIX
    );
    ChildState::Blocked(Blocker::stalled(Reason::ApplyFailed, message).retry(Retry::Later))
}

/// The other resource whose child is in the way, if that child could be adopted once the resource is gone.
fn maker_of_other(facts: Facts, desired: &DesiredObject) -> Option<ObjectRef> {
    let inventory = facts.observed.inventory;
    let live =
        inventory.object(&desired.id).filter(|_| desired.policy.adopt && inventory.child(&desired.id).is_none())?;
    let (maker, _) = Mark::read(live)?;
    facts.setup.project.served_kinds.iter().find_map(|served| ObjectRef::in_qualified(maker, &served.kind))
}

/// A run that only the cache ties to this parent. It may be a predecessor's, and gone already.
fn unproven_run(facts: Facts, desired: &DesiredObject) -> Option<ObjectRef> {
    let child = facts.observed.inventory.child(&desired.id).filter(|child| child.mark.run.is_some())?;
    (!facts.is_own(child.id, child.object, child.mark)).then(|| desired.rendered.reference())
}

/// Why the children of this object's kind are not known, so that none of them may be written.
fn listing_error<'a>(facts: Facts<'a>, desired: &DesiredObject) -> Option<&'a ApiError> {
    let error = facts.observed.inventory.listing(&desired.id.group_kind())?.as_ref().err()?;
    let is_excused = error.kind == ApiErrorKind::NotServed && facts.setup.mode.trusts_rendered_crds();
    (!is_excused).then_some(error)
}

fn drift(desired: &DesiredObject, live: Option<&Object>) -> Event {
    let id = &desired.id;
    let Some(live) = live else {
        return EventReason::DriftRepaired.event(format!("{id} was deleted, and is made anew"));
    };
    let last_writer = || (managed_fields::last_other_writer(live).unwrap_or("someone"), String::new());
    let (writer, field) = match managed_fields::taken_over(&desired.rendered, live) {
        Some((writer, place)) => (writer, format!(" at {}", quoted(dotted(&place)))),
        None => last_writer(),
    };
    EventReason::DriftRepaired.event(format!("{id} was changed by {writer}{field}, and is put back"))
}

fn attempt(
    facts: Facts,
    desired: &DesiredObject,
    live: Option<&Object>,
    write: Write,
    event: Option<Event>,
) -> ChildState {
    let verb = write.verb();
    let basis =
        Basis { version: live.map(|live| live.resource_version().to_owned()), mark: Some(desired.mark.clone()) };
    let mut action = Action::new(desired.rendered.reference(), write, basis);
    action.events.extend(event);
    // A child that vanished or lost its owner may be the garbage collector at work on a parent that is going.
    action.needs_current_parent |= match live {
        None => facts.observed.ledger.get(&desired.id).is_some(),
        Some(live) => marks::has_lost_owner(&desired.mark, live, facts.observed.parent),
    };
    match facts.attempts.advise(action) {
        Advice::Try(action) => ChildState::Pending(action),
        Advice::Reread(query) => ChildState::Asking(query),
        Advice::GiveUp(error) => {
            let mut state = failed(&verb.to_string(), &desired.id, &error);
            if let (ChildState::Blocked(blocker), Some(old)) = (&mut state, refusal::old_self(facts, desired, &error)) {
                let old = old.id();
                blocker.message += &format!(
                    "; {old} may be in its way, and is pruned only once all is applied, so delete it if it can go"
                );
            }
            state
        }
    }
}

fn failed(attempt: &str, id: &ObjectId, error: &ApiError) -> ChildState {
    let blocker = Blocker::request_failed(&format!("{attempt} {id}"), error);
    if error.kind == ApiErrorKind::NotServed { ChildState::Unserved(blocker) } else { ChildState::Blocked(blocker) }
}
