//! For `yopctl diff`: how many resources each step of a rollout would reach.

use jiff::SignedDuration;

use crate::model::object::Object;
use crate::model::selector::Selector;
use crate::model::wording::counted;
use crate::project::Rollout;
use crate::reconcile::{Pace, Participant, Turn};

pub struct Reach<'a> {
    rollout: &'a Rollout,
    steps: Vec<Counts>,
    /// Those that would change without waiting for their step.
    at_once: usize,
}

#[derive(Clone, Default)]
struct Counts {
    all: usize,
    changing: usize,
}

impl<'a> Reach<'a> {
    pub fn new(rollout: &'a Rollout) -> Self {
        Self { rollout, steps: vec![Counts::default(); rollout.steps.len()], at_once: 0 }
    }

    pub fn add(&mut self, resource: &Object, would_change: bool) {
        let waits = Participant::new(self.rollout, resource, Some(Turn::Unknown)).pace == Pace::Behind;
        let counts = &mut self.steps[self.rollout.step_of(resource)];
        counts.all += 1;
        counts.changing += usize::from(would_change && waits);
        self.at_once += usize::from(would_change && !waits);
    }

    /// The lines that `diff` prints. There are none if no resource would wait.
    pub fn lines(&self) -> Vec<String> {
        if self.steps.iter().all(|counts| counts.changing == 0) {
            return Vec::new();
        }
        let mut lines = Vec::new();
        if self.at_once > 0 {
            lines.push(format!("at once: {}, such as those that are not Ready", counted(self.at_once, "resource")));
        }
        for (number, (step, Counts { all, changing })) in (1..).zip(self.rollout.steps.iter().zip(&self.steps)) {
            // yop adds this one, for the resources that no step matches.
            if number == self.steps.len() && *all == 0 && step.selector == Selector::default() {
                continue;
            }
            let mut line = format!("step {number}: {changing} of {}", counted(*all, "resource"));
            match step.budget.of(*all) {
                _ if *all == 0 => line += "; its selector matches none",
                _ if *changing == 0 => {}
                0 => line += ", each once a person approves it",
                budget => line += &format!(", {budget} at a time"),
            }
            if let Some(soak) = SignedDuration::try_from(step.soak).ok().filter(|soak| !soak.is_zero() && *all > 0) {
                line += &format!(", then a soak of {soak:#}");
            }
            lines.push(line);
        }
        lines
    }
}
