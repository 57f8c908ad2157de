//! Draws the summary of a kind's resources.

use std::cmp::Reverse;

use anstyle::Style;

use crate::host::colors::{BOLD, DIM, GREEN, Palette, RED, YELLOW};
use crate::model::standing::Holdup;
use crate::model::wording::{counted, shorten, some_of};
use crate::tools::fleet::{Progress, State, StepProgress, Summary, Trouble};

/// How many causes, steps, revisions and names are shown. With these, the whole takes at most 24 lines.
const CAUSES: usize = 5;
const STEPS: usize = 4;
const REVISIONS: usize = 3;
const NAMES: usize = 3;
const MESSAGE_CHARS: usize = 200;
const BAR_CHARS: usize = 30;

pub struct Screen<'a> {
    pub kind: &'a str,
    pub namespace: Option<&'a str>,
    /// With `--watch`, a rollout is shown even once no resource is held.
    pub is_watching: bool,
    pub palette: Palette,
}

fn color(state: State) -> Style {
    match state {
        State::Stalled => RED,
        State::Ready => GREEN,
        State::Progressing | State::Unknown | State::Deleting | State::Paused => YELLOW,
        State::Finished => DIM,
    }
}

impl Screen<'_> {
    pub fn draw(&self, summary: &Summary) -> String {
        let kind = self.palette.paint(BOLD, self.kind);
        let place = self.namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        let mut lines = vec![format!("{kind}{place}: {}", counted(summary.total, "resource"))];
        let state = |(state, count): (&State, &usize)| self.palette.paint(color(*state), &format!("{count} {state}"));
        if summary.total > 0 {
            lines.push(format!("  {}", Vec::from_iter(summary.states.iter().map(state)).join(", ")));
        } else if self.namespace.is_some() {
            lines.push("  name another namespace with -n, or all with -A".to_owned());
        }
        let mut revisions = Vec::from_iter(&summary.revisions);
        revisions.sort_by_key(|(_, count)| Reverse(**count));
        if !revisions.is_empty() {
            let revisions = Vec::from_iter(revisions.iter().map(|(revision, count)| format!("{count} at {revision}")));
            lines.push(format!("  revisions: {}", some_of(&revisions, REVISIONS)));
        }
        let is_news = |progress: &&Progress| self.is_watching || progress.steps.iter().any(|step| step.held > 0);
        lines.extend(summary.rollout.as_ref().filter(is_news).into_iter().flat_map(|progress| self.rollout(progress)));
        lines.extend(self.troubles(&summary.troubles));
        lines.join("\n") + "\n"
    }

    fn rollout(&self, progress: &Progress) -> Vec<String> {
        let sum = |count: fn(&StepProgress) -> usize| progress.steps.iter().map(count).sum::<usize>();
        let (updated, unavailable, held) =
            (sum(|step| step.updated), sum(|step| step.unavailable), sum(|step| step.held));
        let total = updated + unavailable + held;
        let done = updated * BAR_CHARS / total;
        let busy = (unavailable * BAR_CHARS).div_ceil(total).min(BAR_CHARS - done);
        let (verdict, style) = match &progress.halted_by {
            Some(failed) => (format!("has halted, as {} has failed", self.name(failed)), RED),
            None if updated == total => ("is complete".to_owned(), GREEN),
            None if held == 0 => ("has reached every resource".to_owned(), YELLOW),
            None => ("is under way".to_owned(), YELLOW),
        };
        let bar = [(GREEN, "█", done), (style, "▒", busy), (DIM, "░", BAR_CHARS - done - busy)];
        let bar = bar.map(|(style, sign, count)| self.palette.paint(style, &sign.repeat(count))).concat();
        let mut lines = vec![
            String::new(),
            format!("The rollout of {} {}", progress.revision, self.palette.paint(style, &verdict)),
            format!("  {bar}  {updated} of {total} updated, {held} held"),
        ];
        // If not all steps fit, the earliest of those that are over are left out.
        let first_held = progress.steps.iter().position(|step| step.held > 0).unwrap_or(progress.steps.len());
        let first = first_held.saturating_sub(1).min(progress.steps.len().saturating_sub(STEPS));
        for step in progress.steps.iter().skip(first).take(STEPS) {
            let StepProgress { step, updated, unavailable, held, holdup, .. } = step;
            let holdup = holdup.as_ref().filter(|holdup| !matches!(holdup, Holdup::Halted(_)));
            let waits = holdup.map(|holdup| format!("; each waits {}", holdup.describe())).unwrap_or_default();
            lines.push(format!("  step {step}: {updated} updated, {unavailable} unavailable, {held} held{waits}"));
        }
        lines
            .extend(progress.steps.get(first_held).map(|step| format!("  next: {}", self.names(&step.held_resources))));
        lines
    }

    fn troubles(&self, troubles: &[Trouble]) -> Vec<String> {
        let width = troubles.iter().map(|one| one.resources.len().to_string().len()).max().unwrap_or(0);
        let mut lines = Vec::from_iter(troubles.first().map(|_| String::new()));
        for Trouble { state, reason, message, resources } in troubles.iter().take(CAUSES) {
            let reason = self.palette.paint(color(*state), reason);
            lines.push(format!("{:>width$}  {reason}  {}", resources.len(), self.names(resources)));
            lines.push(format!("{:width$}  {}", "", shorten(&message.replace(char::is_control, " "), MESSAGE_CHARS)));
        }
        if let Some(rest) = troubles.get(CAUSES..).filter(|rest| !rest.is_empty()) {
            let resources = counted(rest.iter().map(|one| one.resources.len()).sum(), "resource");
            lines.push(format!("and {resources} with {}; -o json lists all", counted(rest.len(), "other cause")));
        }
        lines
    }

    fn names(&self, keys: &[String]) -> String {
        some_of(&Vec::from_iter(keys.iter().take(NAMES + 1).map(|key| self.name(key).to_owned())), NAMES)
    }

    /// A resource's key, without the namespace that the whole screen is about.
    fn name<'k>(&self, key: &'k str) -> &'k str {
        self.namespace.and_then(|namespace| key.strip_prefix(namespace)?.strip_prefix('/')).unwrap_or(key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tools::fleet::Entry;

    #[test]
    fn thousands_of_resources_with_many_causes_fit_a_screen() {
        let entry = |number: usize| {
            let name = format!("shop-{number}");
            let is_held = number >= 1_500;
            let (reason, message) = match number % 100 {
                0..3 => ("ChildFailed", format!("Deployment/{name} has {} of 3 replicas ready", number % 3)),
                3 => (
                    "WaitingForInput",
                    format!("the input {} does not exist", ["a", "b", "c", "d", "e", "f", "g"][number % 7]),
                ),
                _ => ("Succeeded", String::new()),
            };
            let holds = |yes| if yes { "True" } else { "False" };
            let conditions = json!([
                {"type": "Ready", "status": holds(message.is_empty()), "reason": reason, "message": message, "observedGeneration": 1},
                {"type": "Stalled", "status": holds(reason == "ChildFailed")},
            ]);
            let held = is_held
                .then(|| json!({"target": "new", "holdup": if number < 2_000 { "budget" } else { "earlierSteps" }}));
            let standing =
                json!({"revision": if is_held { "old" } else { "new" }, "step": number / 500 + 1, "held": held});
            let metadata = json!({"namespace": "n", "name": name, "generation": 1 + usize::from(number == 4_999)});
            let status = json!({"conditions": conditions, "children": [{"rollout": standing}]});
            Entry::of(
                &json!({"apiVersion": "t.example.com/v1", "kind": "Shop", "metadata": metadata, "status": status})
                    .into(),
            )
        };
        let entries = Vec::from_iter((0..5_000).map(entry));
        let screen =
            Screen { kind: "Shop", namespace: Some("n"), is_watching: false, palette: Palette { colored: false } };
        let text = screen.draw(&Summary::of(&Vec::from_iter(&entries), &[]));
        assert!(text.lines().count() <= 24, "{text}");
        insta::assert_snapshot!(text);
    }
}
