//! What one reconcile knows of a rollout before anything is rendered.
//!
//! A resource that is [`Pace::Behind`] gets a *survey* in place of the usual plan: every source renders, and nothing is
//! written to a child. See `plan/survey.rs`. Whose turn it is gets decided for the whole kind, in `src/operator/rollout`.

use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::model::standing::{Holdup, Standing};
use crate::project::Rollout;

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
    Behind,
}

/// A resource's part in the rollout of its kind.
pub struct Participant {
    pub pace: Pace,
    pub turn: Turn,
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
        let has_nothing_to_lose = resource.list("/status/children").is_empty() || (was_down && is_first_sight);
        let is_edited = ready["observedGeneration"].as_i64() != resource.generation();
        let pace = match is_current {
            true => Pace::Current,
            false if has_nothing_to_lose || is_edited || is_approved(resource) || turn.is_none() => Pace::Taking,
            false => Pace::Behind,
        };
        Self { pace, turn: turn.unwrap_or(Turn::Now), before, was_ready, was_down }
    }
}

/// Whether a person has asked for the newest release at once.
pub fn is_approved(resource: &Object) -> bool {
    resource.annotation(marks::ROLLOUT).is_some_and(|value| value.eq_ignore_ascii_case("now"))
}
