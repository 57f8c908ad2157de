//! The resources of one kind as their last reconciles left them, and the last decision about them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::decide::{Decision, decide};
use super::member::{Member, State};
use crate::model::identity::ObjectKey;
use crate::model::object::Object;
use crate::model::standing::Holdup;
use crate::model::wording::counted;
use crate::project::Rollout;
use crate::reconcile::{Event, EventReason, Report, Turn};

#[derive(Default)]
pub struct Roster {
    members: BTreeMap<ObjectKey, Member>,
    /// `None` until every resource has been looked at.
    decision: Option<Decision>,
}

/// What a new decision calls for.
#[derive(Default)]
pub struct Orders {
    pub admitted: Vec<ObjectKey>,
    /// The held resources that now wait for something else.
    pub outdated: Vec<ObjectKey>,
    pub events: Vec<(ObjectKey, Event)>,
    pub wake_at: Option<Timestamp>,
}

/// The resources of one step, for metrics.
#[derive(Default, Clone)]
pub struct Tally {
    pub held: usize,
    pub unavailable: usize,
    pub updated: usize,
}

impl Roster {
    pub fn has(&self, key: &ObjectKey) -> bool {
        self.members.contains_key(key)
    }

    pub fn turn(&self, rollout: &Rollout, resource: &Object) -> Turn {
        match &self.decision {
            _ if self.members.get(&resource.key()).is_some_and(|member| member.is_admitted) => Turn::Now,
            Some(decision) => Turn::Waits(decision.holdups[rollout.step_of(resource)].clone()),
            None => Turn::Unknown,
        }
    }

    /// Takes note of a reconcile, and says whether it bears on the decision. There is no report after a panic.
    pub fn note(&mut self, rollout: &Rollout, parent: &Object, report: Option<&Report>) -> bool {
        let key = parent.key();
        let status = report.and_then(|report| report.status.as_ref());
        if status.is_none() && self.has(&key) {
            return false;
        }
        let mut resource = parent.clone();
        if let Some(status) = status {
            resource.replace_status(status.clone());
        }
        let mut member = Member::of(rollout, &resource);
        if report.is_some_and(|report| report.is_finished) {
            member.state = State::Exempt;
        }
        // Its turn may have come while the reconcile ran. One whose status was not stored must be let in again.
        let is_unsaved = report.is_some_and(|report| report.is_status_unsaved);
        let was_admitted = self.members.get(&key).is_some_and(|old| old.is_admitted && old.step == member.step);
        member.is_admitted = was_admitted && (member.is_held() || is_unsaved);
        self.members.insert(key, member.clone()) != Some(member)
    }

    pub fn forget(&mut self, key: &ObjectKey) -> bool {
        self.members.remove(key).is_some()
    }

    /// Decides anew. The first call must wait until the roster [`has`](Self::has) every resource.
    pub fn advance(&mut self, rollout: &Rollout, now: Timestamp) -> Orders {
        let decision = decide(&rollout.steps, &self.members, now);
        let events =
            Vec::from_iter(self.start_event(rollout, &decision).into_iter().chain(self.halt_event(rollout, &decision)));
        let holdup_before = |step: usize| self.decision.as_ref().map(|old| &old.holdups[step]);
        let is_outdated =
            |member: &Member| member.is_held() && holdup_before(member.step) != Some(&decision.holdups[member.step]);
        let outdated =
            self.members.iter().filter(|(_, member)| is_outdated(member)).map(|(key, _)| key.clone()).collect();
        for key in &decision.admitted {
            self.members.entry(key.clone()).and_modify(|member| member.is_admitted = true);
        }
        let orders = Orders { admitted: decision.admitted.clone(), outdated, events, wake_at: decision.wake_at };
        self.decision = Some(decision);
        orders
    }

    /// It goes to the first resource of a step that gets its turn.
    fn start_event(&self, rollout: &Rollout, decision: &Decision) -> Option<(ObjectKey, Event)> {
        let step = decision.step?;
        let first =
            decision.admitted.iter().find(|key| self.members[*key].state == State::Held { is_excused: false })?;
        let own = || self.members.values().filter(|member| member.step == step && member.state != State::Exempt);
        if own().any(|member| member.is_paced || (member.is_admitted && member.is_charged())) {
            return None;
        }
        let message = format!(
            "step {} starts: the revision {} goes to {}, {} at a time",
            step + 1,
            rollout.revision,
            counted(own().filter(|member| member.is_held()).count(), "resource"),
            rollout.steps[step].budget.of(own().count())
        );
        Some((first.clone(), EventReason::RolloutStepStarted.event(message)))
    }

    fn halt_event(&self, rollout: &Rollout, decision: &Decision) -> Option<(ObjectKey, Event)> {
        let was_halted = match &self.decision {
            Some(_) => self.is_halted(),
            None => self.members.values().any(|member| member.knows_of_halt),
        };
        let failed = decision.halted_by.as_ref().filter(|_| !was_halted)?;
        let message = format!(
            "the rollout of the revision {} has halted with {} held, as {failed} has failed; mend it, or go back to the earlier release",
            rollout.revision,
            counted(self.members.values().filter(|member| member.is_held()).count(), "resource"),
        );
        Some((failed.clone(), EventReason::RolloutHalted.event(message)))
    }

    pub fn is_halted(&self) -> bool {
        self.decision.iter().flat_map(|decision| &decision.holdups).any(|holdup| matches!(holdup, Holdup::Halted(_)))
    }

    /// The index of the step that the rollout has come to, unless it is over.
    pub fn step(&self) -> Option<usize> {
        self.decision.as_ref()?.step
    }

    /// One for each step.
    pub fn tallies(&self, rollout: &Rollout) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); rollout.steps.len()];
        for member in self.members.values() {
            let tally = &mut tallies[member.step];
            match member.state {
                State::Exempt => {}
                _ if member.is_charged() => tally.unavailable += 1,
                State::Held { .. } => tally.held += 1,
                State::Ready { .. } | State::NotReady { .. } => tally.updated += 1,
            }
        }
        tallies
    }
}
