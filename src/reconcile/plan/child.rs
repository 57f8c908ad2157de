//! From each wanted object to its state. It gathers the situation for `decide`, and checks the write against earlier tries.

use std::collections::{BTreeMap, BTreeSet};

use super::decide::{Decision, Situation, decide};
use super::facts::Facts;
use super::planned::{Plan, PlannedChild};
use super::state::ChildState;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::ObjectId;
use crate::model::json::is_within;
use crate::model::object::Object;
use crate::model::write::{Verb, Write};
use crate::model::{managed_fields, marks};
use crate::reconcile::attempts::{Action, Advice, Attempts, Basis};
use crate::reconcile::blocker::{Blocker, Reason, Retry};
use crate::reconcile::desire::DesiredObject;
use crate::reconcile::event::{Event, EventReason};
use crate::reconcile::judge::Verdict;

/// The parts of a StatefulSet's spec that cannot change. The server's refusal does not say which of them did.
const FIXED_IN_STATEFUL_SET: [&str; 4] = ["selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"];

/// A plan with a state for each wanted object, and nothing else decided yet.
pub fn decide_all(facts: Facts) -> Plan {
    let desired = facts.desired;
    let mut plan = Plan {
        facts,
        children: BTreeMap::new(),
        sources: desired.rendered.iter().map(|(source, ids)| (*source, ids)).collect(),
        failures: desired.failures.clone(),
        blockers: facts.observed.unlisted.clone(),
        wake_at: None,
    };
    // A run under a name that is no longer rendered must end before its source starts another.
    let still_running = desired.unwanted.iter().filter(|unwanted| unwanted.is_running);
    let busy_sources: BTreeSet<&String> = still_running.map(|unwanted| &unwanted.child.mark.source).collect();
    let mut unjudged = BTreeMap::new();
    for (id, object) in &desired.objects {
        match state(facts, object, busy_sources.contains(&object.mark.source)) {
            Ok(state) => {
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
    if let Some(error) = desired.scope_error.as_ref().or(listing_error(facts, desired)) {
        return Ok(failed("apply", id, error));
    }
    let runs_once = desired.mark.run.is_some();
    let done = if runs_once { facts.succeeded_run(id) } else { None };
    let has_succeeded = runs_once && done == desired.mark.run;
    // A Job that is being removed after its success is as good as gone.
    let live = observed.inventory.object(id).filter(|live| !(has_succeeded && live.is_terminating()));
    let child = observed.inventory.child(id);
    let is_running = || child.is_some_and(|child| facts.judge().is_running(child.object, policy));
    let was_deleted_by_yop = live.is_none() && attempts.succeeded(id, Verb::Delete);
    let fingerprint = facts.fingerprint(id, policy).filter(|_| !was_deleted_by_yop);
    let refused_fields = refused_fields(attempts, id);
    let decision = decide(&Situation {
        parent: observed.parent,
        desired,
        live,
        mark: child.map(|child| child.mark),
        departed: observed.inventory.departed(id),
        fingerprint: fingerprint.as_deref(),
        done: done.as_deref(),
        running: runs_once && (has_earlier_run || is_running()),
        refused: refused_fields.is_some(),
        valid_as_new: attempts.succeeded(id, Verb::Probe),
    });
    Ok(match (decision, live) {
        (Decision::Settled, Some(_)) if id.is_crd() && setup.mode.trusts_rendered_crds() => {
            ChildState::Applied(Verdict::Ready)
        }
        (Decision::Settled, Some(live)) => ChildState::Applied(match facts.judge().child(live, policy)? {
            Verdict::Failed(why) if runs_once => Verdict::Failed(format!("{why}; delete it to run it again")),
            verdict => verdict,
        }),
        (Decision::Settled | Decision::Spent, _) => ChildState::Applied(Verdict::Ready),
        (Decision::Wait(wait), _) => ChildState::Waiting(wait),
        (Decision::Conflict(conflict), _) => ChildState::Conflict(conflict),
        (Decision::Immutable(why), _) => {
            let what = refused_fields
                .map_or_else(|| "its run".to_owned(), |fields| changed_fields(fields, &desired.rendered, live));
            let message = format!("{id}: {what} cannot be changed; {why}");
            ChildState::Blocked(Blocker::stalled(Reason::ApplyFailed, message).retry(Retry::Rarely))
        }
        // A patch of yop's own moves fields out of its apply entry too, and that is no drift.
        (Decision::Repair(write), _) if attempts.last(id, Verb::Patch).is_none() => {
            attempt(facts, desired, live, write, Some(drift(id, live)))
        }
        (Decision::Write(write) | Decision::Repair(write), _) => {
            let replaced = || EventReason::Replaced.event(format!("{id} is deleted to be made anew"));
            let event = (write.verb() == Verb::Delete).then(replaced);
            attempt(facts, desired, live, write, event)
        }
    })
}

/// Why the children of this object's kind are not known, so that none of them may be written.
fn listing_error<'a>(facts: Facts<'a>, desired: &DesiredObject) -> Option<&'a ApiError> {
    let error = facts.observed.inventory.listing(&desired.id.group_kind())?.as_ref().err()?;
    let is_excused = error.kind == ApiErrorKind::NotServed && facts.setup.mode.trusts_rendered_crds();
    (!is_excused).then_some(error)
}

/// The immutable fields over which the server refused an apply, unless the object has been made anew since.
fn refused_fields<'a>(attempts: &'a Attempts, id: &ObjectId) -> Option<&'a [String]> {
    match attempts.last(id, Verb::Apply) {
        Some(Err(ApiError { kind: ApiErrorKind::Immutable(fields), .. })) if !attempts.succeeded(id, Verb::Create) => {
            Some(fields)
        }
        _ => None,
    }
}

fn drift(id: &ObjectId, live: Option<&Object>) -> Event {
    EventReason::DriftRepaired.event(match live {
        Some(live) => format!(
            "{id} was changed by {}, and is put back",
            managed_fields::last_other_writer(live).unwrap_or("someone")
        ),
        None => format!("{id} was deleted, and is made anew"),
    })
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
        Advice::GiveUp(error) if verb == Verb::Probe => failed("recreate", &desired.id, &error),
        Advice::GiveUp(error) => failed(&verb.to_string(), &desired.id, &error),
    }
}

fn failed(attempt: &str, id: &ObjectId, error: &ApiError) -> ChildState {
    let blocker = Blocker::request_failed(&format!("{attempt} {id}"), error);
    if error.kind == ApiErrorKind::NotServed { ChildState::Unserved(blocker) } else { ChildState::Blocked(blocker) }
}

/// The immutable fields that a rendering would change, as precisely as they can be named.
fn changed_fields(refused: &[String], rendered: &Object, live: Option<&Object>) -> String {
    let mut precise = Vec::new();
    if let Some(live) = live.filter(|live| live.is("apps", "StatefulSet")) {
        let changed = FIXED_IN_STATEFUL_SET.iter().filter(|key| !is_within(&rendered["spec"][key], &live["spec"][key]));
        precise.extend(changed.map(|key| format!("spec.{key}")));
    }
    if precise.is_empty() { refused.join(", ") } else { precise.join(", ") }
}
