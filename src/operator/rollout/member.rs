//! What a rollout needs to know of one resource.

use jiff::Timestamp;

use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::model::standing::{Holdup, Standing};
use crate::project::Rollout;
use crate::reconcile::{Reason, fails_at};

#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    /// The index of its step.
    pub step: usize,
    pub state: State,
    /// It has the newest revision, and took it in its turn.
    pub is_paced: bool,
    /// Its status says that the rollout has halted.
    pub knows_of_halt: bool,
    /// Its turn has come, and the server has no record of that yet.
    pub is_admitted: bool,
}

/// `is_excused` is [`Standing::excused`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State {
    Held {
        is_excused: bool,
    },
    Ready {
        since: Timestamp,
    },
    NotReady {
        is_excused: bool,
        fails_at: Timestamp,
    },
    /// It is paused, finished or being deleted, so nothing waits for it.
    Exempt,
}

impl Member {
    pub fn of(rollout: &Rollout, resource: &Object) -> Self {
        let standing = Standing::of(resource).unwrap_or_default();
        let is_current = standing.revision.as_ref() == Some(&rollout.revision);
        Self {
            step: rollout.step_of(resource),
            state: state(resource, &standing, is_current),
            is_paced: is_current && standing.paced,
            knows_of_halt: matches!(standing.held.map(|held| held.holdup), Some(Holdup::Halted(_))),
            is_admitted: false,
        }
    }

    pub fn is_held(&self) -> bool {
        matches!(self.state, State::Held { .. })
    }

    /// Whether it takes up a share of its step's budget.
    pub fn is_charged(&self) -> bool {
        match self.state {
            State::Held { is_excused } => self.is_admitted && !is_excused,
            State::NotReady { is_excused, .. } => !is_excused,
            State::Ready { .. } | State::Exempt => false,
        }
    }

    pub fn fails_at(&self) -> Option<Timestamp> {
        match self.state {
            State::NotReady { fails_at, .. } => Some(fails_at),
            _ => None,
        }
    }
}

fn state(resource: &Object, standing: &Standing, is_current: bool) -> State {
    let ready = resource.condition("Ready");
    let is_ready = ready["status"] == "True";
    let is_excused = standing.excused;
    // To pause a resource that a release has broken must not let that release go on to the next.
    let keeps_its_share = is_current && !is_ready && !is_excused && !standing.unaffected;
    let is_paused = marks::is_set(resource, marks::PAUSED) && !keeps_its_share;
    if resource.is_terminating() || is_paused {
        return State::Exempt;
    } else if !is_current {
        return State::Held { is_excused };
    }
    let changed = ready.field("lastTransitionTime").parse().map_or(0, Timestamp::as_second);
    // Both times are rounded down.
    let since = Timestamp::from_second(changed.max(standing.since).saturating_add(1)).unwrap_or_default();
    let needs_help =
        resource.condition("Stalled")["status"] == "True" || ready["reason"] == Reason::WaitingForInput.to_string();
    match is_ready {
        true => State::Ready { since },
        // A resource that was broken before has its time anew with the release.
        false => State::NotReady { is_excused, fails_at: fails_at(since, needs_help) },
    }
}
