//! What one reconcile knows of a rollout before anything is rendered.
//!
//! A resource that is [`Pace::Behind`] gets a *survey* in place of the usual plan: every source renders, and nothing is
//! written to a child. See `plan/survey.rs`. Whose turn it is gets decided for the whole kind, in `src/operator/rollout`.

use jiff::{SignedDuration, Timestamp};

use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::model::standing::{Holdup, Standing};
use crate::project::Rollout;

/// How long a resource may be not Ready before it counts as failed. Some workloads never say that they have failed.
const PATIENCE: SignedDuration = SignedDuration::from_mins(10);

/// What the rollout has to say to one resource.
#[derive(Debug, Clone, PartialEq)]
pub enum Turn {
    /// The operator has yet to look at every resource.
    Unknown,
    Waits(Holdup),
    Now,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pace {
    /// The server has it on record with the newest revision.
    Current,
    /// It takes that revision in this reconcile.
    Taking,
    /// The same, after a survey has found that the revision changes nothing for it.
    Unaffected,
    Behind,
}

/// A resource's part in the rollout of its kind.
pub struct Participant {
    pub pace: Pace,
    pub turn: Turn,
    /// Why it takes the revision without a survey. A new resource does so too, and needs no reason.
    pub shortcut: Option<&'static str>,
    /// As the server has it.
    pub before: Standing,
    pub was_ready: bool,
    /// It was not Ready, and the newest release cannot be the cause.
    pub was_down: bool,
}

impl Participant {
    /// `resource` must have the status that the server holds. What a reconcile could not store must not let a release in.
    pub fn new(rollout: &Rollout, resource: &Object, turn: Option<Turn>) -> Self {
        let before = Standing::of(resource).unwrap_or_default();
        let ready = resource.condition("Ready");
        let was_ready = ready["status"] == "True";
        let is_current = before.revision.as_ref() == Some(&rollout.revision);
        // A held resource is judged by the rules of a release that it does not have, and those may be at fault.
        let was_down = !was_ready && (before.excused || (!is_current && before.held.is_none()));
        let is_first_sight = before.held.as_ref().is_none_or(|held| held.target != rollout.revision);
        // A hand-written CRD may drop either.
        let observed = ready["observedGeneration"].as_i64().or(resource.at("/status/observedGeneration").as_i64());
        let is_edited = observed.is_some() && observed != resource.generation();
        let is_new = resource.list("/status/children").is_empty();
        let shortcuts = [
            (is_approved(resource), "a person has approved it"),
            (is_edited, "its spec was edited"),
            (was_down && is_first_sight, "it was not Ready"),
        ];
        let shortcut = shortcuts.into_iter().find(|(holds, _)| *holds && !is_current && !is_new).map(|(_, why)| why);
        let pace = match is_current {
            true => Pace::Current,
            false if is_new || shortcut.is_some() || turn.is_none() => Pace::Taking,
            false => Pace::Behind,
        };
        Self { pace, turn: turn.unwrap_or(Turn::Now), shortcut, before, was_ready, was_down }
    }
}

/// Whether a person has asked for the newest release at once.
pub fn is_approved(resource: &Object) -> bool {
    resource.annotation(marks::ROLLOUT).is_some_and(|value| value.eq_ignore_ascii_case("now"))
}

/// The time from which a resource counts as failed, if it has not been Ready `since` then. One that `needs_help` has
/// failed already.
pub fn fails_at(since: Timestamp, needs_help: bool) -> Timestamp {
    if needs_help { Timestamp::MIN } else { since.checked_add(PATIENCE).unwrap_or(since) }
}
