//! Whose turn it is, and what the others wait for.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::member::{Member, State};
use crate::model::identity::ObjectKey;
use crate::model::standing::Holdup;
use crate::project::RolloutStep;

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    /// The first step that has a held resource. With none, the rollout is over.
    pub step: Option<usize>,
    /// The resources whose turn has just come.
    pub admitted: Vec<ObjectKey>,
    /// A resource whose failure keeps the rollout from going on.
    pub halted_by: Option<ObjectKey>,
    /// What the held resources of each step wait for.
    pub holdups: Vec<Holdup>,
    /// When time alone changes this decision.
    pub wake_at: Option<Timestamp>,
}

type Entry<'a> = (&'a ObjectKey, &'a Member);

pub fn decide(steps: &[RolloutStep], members: &BTreeMap<ObjectKey, Member>, now: Timestamp) -> Decision {
    let in_its_turn = |step: &RolloutStep| if step.budget.needs_approval() { Holdup::Approval } else { Holdup::Budget };
    let mut holdups = Vec::from_iter(steps.iter().map(in_its_turn));
    let Some(step) = members.values().filter(|member| member.is_held()).map(|member| member.step).min() else {
        return Decision { holdups, ..Decision::default() };
    };
    let taking_part = || members.iter().filter(|(_, member)| member.state != State::Exempt);
    let earlier = || taking_part().filter(|(_, member)| member.step < step);
    let own = || taking_part().filter(|(_, member)| member.step == step);
    let has_failed = |(_, member): &Entry| member.fails_at().is_some_and(|at| at <= now);
    let is_charged = |(_, member): &Entry| member.is_charged();

    // `None` while one of them is not Ready.
    let soaked_at = earlier().try_fold(Timestamp::MIN, |latest, (_, member)| match member.state {
        State::Ready { since } => Some(latest.max(soak_end(since, &steps[member.step]))),
        _ => None,
    });
    let has_started = soaked_at.is_some_and(|at| at <= now);
    let budget = steps[step].budget.of(own().count());
    let failures = Vec::from_iter(own().filter(is_charged).filter(has_failed));
    let has_spent_budget = failures.len() >= budget;
    let halted_by = earlier().find(has_failed).or(failures.first().copied().filter(|_| has_spent_budget));
    let halted_by = halted_by.map(|(key, _)| key.clone());

    // One that has gone down while it was held has nothing to lose, unless the release is known to do harm.
    let is_harmful = taking_part().filter(is_charged).any(|entry| has_failed(&entry));
    let is_waiting = |member: &Member, is_excused| member.state == State::Held { is_excused } && !member.is_admitted;
    let free = taking_part()
        .filter(|(_, member)| is_waiting(member, true) && !is_harmful && !steps[member.step].budget.needs_approval());
    let room = if has_started { budget.saturating_sub(own().filter(is_charged).count()) } else { 0 };
    let next = own().filter(|(_, member)| is_waiting(member, false) || (is_harmful && is_waiting(member, true)));
    let admitted = free.chain(next.take(room)).map(|(key, _)| key.clone()).collect();

    for (index, holdup) in holdups.iter_mut().enumerate().skip(step) {
        if let Some(failed) = &halted_by {
            *holdup = Holdup::Halted(failed.to_string());
        } else if index > step || !has_started {
            *holdup = Holdup::EarlierSteps;
        }
    }
    let deadlines = taking_part().filter_map(|(_, member)| member.fails_at()).chain(soaked_at);
    Decision { step: Some(step), admitted, halted_by, holdups, wake_at: deadlines.filter(|at| *at > now).min() }
}

fn soak_end(since: Timestamp, step: &RolloutStep) -> Timestamp {
    if step.soak.is_zero() { Timestamp::MIN } else { since.checked_add(step.soak).unwrap_or(Timestamp::MAX) }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::project::Budget;

    /// `fleet` has the steps, divided by `|`. Each is its budget and then a word for each resource. A resource's key is
    /// its place among all, from 0. The time is 1000, and every step soaks for 100 seconds.
    fn outcome(fleet: &str) -> String {
        let at = |second| Timestamp::from_second(second).unwrap();
        let not_ready = |is_excused, second| State::NotReady { is_excused, fails_at: at(second) };
        let mut steps = Vec::new();
        let mut members = BTreeMap::new();
        for (step, text) in fleet.split('|').enumerate() {
            let mut words = text.split_whitespace();
            let budget = Budget::try_from(serde_json::Value::from(words.next())).unwrap();
            steps.push(RolloutStep { budget, soak: Duration::from_secs(100), ..RolloutStep::default() });
            for word in words {
                let state = match word {
                    "held" | "admitted" => State::Held { is_excused: false },
                    "down" => State::Held { is_excused: true },
                    "soaked" => State::Ready { since: at(900) },
                    "ready" => State::Ready { since: at(950) },
                    "rolling" => not_ready(false, 1500),
                    "failed" => not_ready(false, 1000),
                    "mending" => not_ready(true, 1500),
                    "broken" => not_ready(true, 0),
                    "exempt" => State::Exempt,
                    other => panic!("{other}"),
                };
                let member =
                    Member { step, state, is_paced: false, knows_of_halt: false, is_admitted: word == "admitted" };
                members.insert(ObjectKey::from(&*members.len().to_string()), member);
            }
        }
        let Decision { step, admitted, holdups, wake_at, .. } = decide(&steps, &members, at(1000));
        let Some(step) = step else { return "over".to_owned() };
        let admitted = admitted.iter().map(|key| format!("admit {key}"));
        let holdups = holdups[step..].iter().map(|holdup| format!("{holdup:?}").replace('"', ""));
        let wake = wake_at.map(|at| format!("wake {}", at.as_second()));
        Vec::from_iter(admitted.chain(holdups).chain(wake)).join(", ")
    }

    #[test]
    fn each_fleet_has_its_decision() {
        for (fleet, expected) in [
            ("1 ready rolling failed exempt", "over"),
            // The budget.
            ("2 held held held", "admit 0, admit 1, Budget"),
            ("2 admitted held held", "admit 1, Budget"),
            ("2 rolling admitted held", "Budget, wake 1500"),
            ("2 ready rolling held held", "admit 2, Budget, wake 1500"),
            ("1 rolling rolling held", "Budget, wake 1500"),
            ("50% ready held held held held", "admit 1, admit 2, Budget"),
            ("50% exempt exempt held held", "admit 2, Budget"),
            ("1% held held", "admit 0, Budget"),
            // A failure keeps its share.
            ("2 failed held held", "admit 1, Budget"),
            ("2 failed rolling held", "Budget, wake 1500"),
            ("2 failed failed held | 1 held", "Halted(0), Halted(0)"),
            // The steps.
            ("1 held | 1 held", "admit 0, Budget, EarlierSteps"),
            ("1 admitted | 1 held", "Budget, EarlierSteps"),
            ("1 rolling | 1 held", "EarlierSteps, wake 1500"),
            ("1 soaked ready | 1 held", "EarlierSteps, wake 1050"),
            ("1 soaked exempt | 1 held | 1 held", "admit 2, Budget, EarlierSteps"),
            ("1 | 1 held", "admit 0, Budget"),
            ("1 ready | 1 | 1 held", "EarlierSteps, wake 1050"),
            ("5 soaked failed | 1 ready held", "Halted(1)"),
            ("1 held | 1 failed held", "admit 0, Budget, EarlierSteps"),
            // The manual gate.
            ("0 held held", "Approval"),
            ("1 ready | 0 held", "EarlierSteps, wake 1050"),
            ("0 soaked held | 1 held", "Approval, EarlierSteps"),
            ("0 failed held", "Halted(0)"),
            ("0 down", "Approval"),
            // Those that were not Ready anyway.
            ("1 mending broken held held", "admit 2, Budget, wake 1500"),
            ("1 broken | 1 held", "Halted(0)"),
            ("1 rolling held | 1 down", "admit 2, Budget, EarlierSteps, wake 1500"),
            ("1 down held", "admit 0, admit 1, Budget"),
            ("1 failed down | 1 down", "Halted(0), Halted(0)"),
            ("2 failed down down", "admit 1, Budget"),
        ] {
            assert_eq!(outcome(fleet), expected, "{fleet}");
        }
    }
}
