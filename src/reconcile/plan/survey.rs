//! The plan for a resource that has yet to take the newest release. It never writes to a child.
//!
//! No old bundle is kept. So the children are judged as status lists them, and the new rendering serves only to tell
//! whether there is anything to wait for.

use std::ops::ControlFlow::{Break, Continue};

use jiff::Timestamp;

use super::changes::{self, fault};
use super::facts::Facts;
use super::planned::{Course, Flow, Next, Plan, Survey};
use super::state::ChildState;
use super::writes::request_reads;
use crate::model::identity::ObjectId;
use crate::model::json::JsonExt;
use crate::model::managed_fields;
use crate::model::object::Object;
use crate::model::record::Record;
use crate::model::standing::{Baseline, Held, Holdup};
use crate::project::{Policy, Rollout, Update};
use crate::reconcile::blocker::{Blocker, Reason, Severity};
use crate::reconcile::judge::Verdict;
use crate::reconcile::observe::{Observed, Phase, stored_renewal};
use crate::reconcile::rollout::{Turn, fails_at};

pub fn survey(plan: &mut Plan) -> Flow {
    let Facts { setup, observed, .. } = plan.facts;
    let Some((rollout, participant)) = setup.served.rollout.as_ref().zip(observed.participant) else {
        return Continue(());
    };
    request_reads(plan)?;
    let mut records = Vec::from_iter(Record::all(observed.parent));
    if !changes::has_any(plan, &records) {
        return Break(Next::TakeRevision);
    }
    let earlier = participant.before.held.as_ref().filter(|held| held.target == rollout.revision);
    let earlier_baseline = earlier.and_then(|held| held.baseline.as_ref());
    let baseline = changes::baseline(plan);
    let fault = fault(plan).cloned();
    let renew_at = stored_renewal(setup.bundle(), observed.inventory, &records);
    let has_turn = participant.turn == Turn::Now && observed.phase != Phase::Paused;

    let shortcut = if let Some(lost) = records.iter().find(|record| is_deleted(plan.facts, record)) {
        Some(format!("{} was deleted", lost.reference().id()))
    } else if renew_at.is_some_and(|at| at <= observed.now) {
        Some("a certificate is due".to_owned())
    } else if earlier_baseline.zip(baseline.as_ref()).is_some_and(|(earlier, now)| has_changed_input(earlier, now)) {
        Some("an input has changed".to_owned())
    } else {
        (has_turn && participant.was_down).then(|| "it has failed".to_owned())
    };

    // From here on, the plan is about the children as they are.
    plan.children.clear();
    plan.sources.clear();
    plan.blockers.clear();
    let Judged { drifted, worst } = judge_all(plan, &mut records);
    // An input that has been there under this release is not one that only the release needs.
    plan.blockers.extend(observed.inputs.missing.iter().filter(|_| earlier_baseline.is_some()).cloned());

    // Only a change under one and the same set of rules shows that it is the resource that has failed.
    let was_ready = earlier.is_some_and(|held| held.was_ready);
    let fails_at =
        worst.filter(|_| was_ready).map(|worst| fails_at(unready_since(observed), worst == Severity::Stalled));
    let is_down = participant.was_down || fails_at.is_some_and(|at| at <= observed.now);
    plan.wake_at = renew_at.into_iter().chain(fails_at.filter(|_| !is_down)).min();

    let course = match shortcut.as_deref().or(has_turn.then_some("its turn has come")) {
        Some(cause) => {
            let message = format!("it takes the revision {}, as {cause}", rollout.revision);
            plan.blockers.insert(0, Blocker::waiting(Reason::Progressing, message));
            Course::Starts { shortcut }
        }
        None => Course::Stays(Held {
            target: rollout.revision.clone(),
            holdup: holdup(plan.facts, rollout, &participant.turn, earlier),
            baseline: next_baseline(earlier_baseline, baseline),
            drifted: !drifted.is_empty(),
            was_ready: was_ready || plan.blockers.is_empty(),
        }),
    };
    plan.survey = Some(Survey { course, records, drifted, fault, is_down });
    Continue(())
}

fn has_changed_input(earlier: &Baseline, now: &Baseline) -> bool {
    now.inputs != earlier.inputs && now.rendering != earlier.rendering && now.metadata == earlier.metadata
}

/// Inputs that change to no effect leave it as it is, or each such change would cause a write.
fn next_baseline(earlier: Option<&Baseline>, now: Option<Baseline>) -> Option<Baseline> {
    match (earlier, now) {
        (Some(earlier), Some(now)) if earlier.rendering != now.rendering || earlier.metadata != now.metadata => {
            Some(now)
        }
        (earlier, now) => earlier.cloned().or(now),
    }
}

/// For a resource that is not Ready now, which its status may not say yet.
fn unready_since(observed: &Observed) -> Timestamp {
    let ready = observed.parent.condition("Ready");
    let changed = ready.field("lastTransitionTime").parse().ok();
    changed.filter(|_| ready["status"] != "True").unwrap_or(observed.now)
}

fn holdup(facts: Facts, rollout: &Rollout, turn: &Turn, earlier: Option<&Held>) -> Holdup {
    let step = rollout.step_of(facts.observed.parent);
    match (turn, earlier) {
        _ if facts.observed.phase == Phase::Paused => Holdup::Paused,
        (Turn::Waits(holdup), _) => holdup.clone(),
        // What it said before stands, so that a restart causes no write.
        (_, Some(earlier)) if earlier.holdup != Holdup::Paused => earlier.holdup.clone(),
        _ if step > 0 => Holdup::EarlierSteps,
        _ if rollout.steps[step].budget.needs_approval() => Holdup::Approval,
        _ => Holdup::Budget,
    }
}

/// Whether the child of this record has a state that can change. A run that has succeeded stays so, even once it is gone.
fn is_in_service(record: &Record) -> bool {
    !record.leftover && record.done.is_none()
}

fn is_deleted(facts: Facts, record: &Record) -> bool {
    let observed = facts.observed;
    let id = record.reference().id();
    let is_gone = match record.shared {
        true => facts.desired.objects.contains_key(&id) && observed.shared_object(&record.reference()).is_none(),
        false => {
            observed.inventory.is_fully_listed(&id.group_kind())
                && observed.inventory.child(&id).is_none_or(|child| child.object.is_terminating())
        }
    };
    is_gone && is_in_service(record)
}

#[derive(Default)]
struct Judged {
    drifted: Vec<ObjectId>,
    /// Of the children that are not ready. It leaves out those that cannot be judged.
    worst: Option<Severity>,
}

/// Brings what each record reports up to date, and leaves its part in the ledger as it is.
fn judge_all(plan: &mut Plan, records: &mut [Record]) -> Judged {
    let facts = plan.facts;
    let inventory = facts.observed.inventory;
    let mut judged = Judged::default();
    for record in records.iter_mut().filter(|record| is_in_service(record)) {
        let id = record.reference().id();
        let live = facts.observed.shared_object(&record.reference());
        let policy = match inventory.child(&id) {
            Some(child) => facts.policy(&id, child.mark),
            None => facts.recorded_policy(&id, &record.source),
        };
        let state = match (live, inventory.listing(&id.group_kind())) {
            (Some(live), _) => {
                let verdict = facts.judge().child(live, &policy);
                let severity = match &verdict {
                    Ok(Verdict::Failed(_)) => Some(Severity::Stalled),
                    Ok(verdict) if !verdict.is_ready() => Some(Severity::Waiting),
                    _ => None,
                };
                judged.worst = judged.worst.into_iter().chain(severity).min();
                ChildState::Applied(verdict.unwrap_or_else(|problem| Verdict::Waiting(problem.for_status())))
            }
            // The newest release no longer reads it.
            (None, _) if record.shared && !is_deleted(facts, record) => continue,
            (None, Some(Err(error))) => ChildState::Blocked(Blocker::request_failed(&format!("read {id}"), error)),
            (None, _) => ChildState::Applied(Verdict::Waiting("is gone".to_owned())),
        };
        record.ready = state.is_ready();
        record.message = state.message();
        plan.blockers.extend(state.blocker(&id));
        if let Some(live) = live.filter(|live| has_drifted(record, live, &policy)) {
            let writer = managed_fields::last_other_writer(live).unwrap_or("someone");
            let drift = format!("was changed by {writer}, and is not put back while the resource is held");
            record.message = record.message.take().filter(|_| !record.ready).or(Some(drift));
            judged.drifted.push(id);
        }
    }
    judged
}

fn has_drifted(record: &Record, live: &Object, policy: &Policy) -> bool {
    // The release that it waits for may be the first to ignore anything.
    let fits = |fields: &String| {
        [&policy.ignore[..], &[]].iter().any(|ignore| *fields == managed_fields::fingerprint(live, ignore))
    };
    matches!(policy.update, Update::Apply | Update::Recreate)
        && !record.fields.as_ref().is_none_or(fits)
        && !managed_fields::is_being_migrated(live)
}
