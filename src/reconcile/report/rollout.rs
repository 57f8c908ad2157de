//! What status says of a rollout: the resource's standing, and the condition Held.

use super::conditions::Condition;
use crate::model::marks;
use crate::model::redact::Redactor;
use crate::model::standing::Standing;
use crate::reconcile::event::{Event, EventReason};
use crate::reconcile::observe::Phase;
use crate::reconcile::plan::{Course, Facts, Plan, Survey};
use crate::reconcile::rollout::{Pace, is_approved};

/// `None` if the kind has no `rollout`.
pub fn standing(plan: &Plan, is_ready: bool) -> Option<Standing> {
    let Facts { setup, observed, .. } = plan.facts;
    let rollout = setup.served.rollout.as_ref()?;
    let participant = observed.participant?;
    let before = Standing { step: rollout.step_of(observed.parent) + 1, ..participant.before.clone() };
    if observed.parent.is_terminating() {
        return Some(Standing { held: None, ..before });
    }
    // Nothing is written for a paused resource, so no release can be what takes it down.
    let was_down = participant.was_down || (participant.was_ready && observed.phase == Phase::Paused);
    let is_down = match &plan.survey {
        Some(Survey { course: Course::Stays(_), is_down, .. }) => *is_down,
        survey => was_down || survey.as_ref().is_some_and(|survey| survey.is_down),
    };
    let standing = Standing { excused: is_down && !is_ready, ..before };
    let taken = |paced| Standing {
        revision: Some(rollout.revision.clone()),
        since: observed.now.as_second(),
        paced,
        unaffected: participant.pace == Pace::Unaffected,
        held: None,
        ..standing.clone()
    };
    Some(match plan.survey.as_ref().map(|survey| &survey.course) {
        Some(Course::Stays(held)) => Standing { held: Some(held.clone()), ..standing },
        Some(Course::Starts { shortcut }) => taken(shortcut.is_none()),
        None if participant.pace == Pace::Current => Standing { held: None, ..standing },
        None => taken(false),
    })
}

pub fn condition(plan: &Plan, standing: &Standing, redactor: &Redactor) -> Option<Condition> {
    let held = standing.held.as_ref()?;
    let survey = plan.survey.as_ref()?;
    let mut message = format!(
        "the revision {} waits in step {} {}; annotate the resource with {}=now to take it at once",
        held.target,
        standing.step,
        held.holdup.describe(),
        marks::ROLLOUT
    );
    message.extend(drift(survey).map(|drift| format!("; {drift}")));
    message.extend(survey.fault.iter().map(|fault| format!("; that revision would fail here: {}", fault.message)));
    Some(Condition::new("Held", true, held.holdup.reason(), redactor.message(&message)))
}

/// The event for a resource that takes the release out of turn, or that is held and has newly drifted.
pub fn event(plan: &Plan) -> Option<Event> {
    let Facts { setup, observed, .. } = plan.facts;
    let participant = observed.participant.filter(|_| !observed.parent.is_terminating())?;
    let shortcut = match &plan.survey {
        None => participant.shortcut,
        Some(Survey { course: Course::Starts { shortcut }, .. }) => shortcut.as_deref(),
        Some(_) if participant.before.held.as_ref().is_some_and(|held| held.drifted) => None,
        Some(survey) => return Some(EventReason::DriftHeld.event(drift(survey)?)),
    }?;
    let revision = &setup.served.rollout.as_ref()?.revision;
    Some(EventReason::RolloutBypassed.event(format!("it takes the revision {revision} out of turn, as {shortcut}")))
}

fn drift(survey: &Survey) -> Option<String> {
    let (first, others) = survey.drifted.split_first()?;
    let more = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
    Some(format!("{first} has drifted{more}, and is not repaired while the resource is held"))
}

/// Whether there is more to do as soon as the new standing is stored: apply the release, or remove its approval.
pub fn leads_on(plan: &Plan) -> bool {
    let observed = plan.facts.observed;
    let is_taking = observed.participant.is_some_and(|one| one.pace == Pace::Taking);
    match &plan.survey {
        Some(survey) => matches!(survey.course, Course::Starts { .. }),
        None => is_taking && is_approved(observed.parent) && !observed.parent.is_terminating(),
    }
}
