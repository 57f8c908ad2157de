//! `rollout` in watches.yaml: the steps by which a release reaches the resources that exist.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::bundle::Bundle;
use super::document::{Document, at};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::hash::digest;
use crate::model::json::{as_text, encode};
use crate::model::object::Object;
use crate::model::quantity;
use crate::model::selector::Selector;

/// One step of a rollout.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Step")]
pub(super) struct WrittenStep {
    /// The resources of this step, by their labels. Default: all that no earlier step has.
    #[serde(default)]
    selector: Selector,
    /// How many of them a release may have unready at once: a count, or a share such as 10%. 0 waits for a person. Default: 1.
    max_unavailable: Option<Budget>,
    /// How long all of them must be Ready before the next step starts, such as 5m.
    soak: Option<String>,
}

pub struct Rollout {
    /// A digest of everything in the project that bears on what is rendered. The steps are no part of it.
    pub revision: String,
    /// The last one matches every resource.
    pub steps: Vec<RolloutStep>,
}

#[derive(Default)]
pub struct RolloutStep {
    pub selector: Selector,
    pub budget: Budget,
    pub soak: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Budget {
    Count(usize),
    Percent(usize),
}

impl Rollout {
    /// The index of a resource's step.
    pub fn step_of(&self, resource: &Object) -> usize {
        self.steps.iter().take_while(|step| !step.selector.matches(resource)).count()
    }
}

impl Budget {
    /// What it comes to in a step of this many resources. A share is rounded down, but not to 0.
    pub fn of(self, resources: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => (resources * percent / 100).max(percent.min(1)),
        }
    }

    pub fn needs_approval(self) -> bool {
        self.of(1) == 0
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::Count(1)
    }
}

impl TryFrom<Value> for Budget {
    type Error = &'static str;

    fn try_from(written: Value) -> Result<Self, Self::Error> {
        let text = as_text(&written);
        let budget = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|percent| *percent <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        budget.ok_or("expected a count such as 2, or a share from 0% to 100%")
    }
}

impl JsonSchema for Budget {
    fn schema_name() -> Cow<'static, str> {
        "Budget".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+%?$"})
    }
}

/// The steps of the entry at `index`, with one more for the resources that none of them matches.
pub(super) fn steps(
    written: Vec<WrittenStep>,
    document: &Document,
    index: usize,
    problems: &mut Vec<Diagnostic>,
) -> Vec<RolloutStep> {
    let takes_all = |step: &RolloutStep| step.selector == Selector::default();
    let mut steps = Vec::new();
    for (number, WrittenStep { selector, max_unavailable, soak }) in written.into_iter().enumerate() {
        let here = at![index, "rollout", number];
        if steps.last().is_some_and(takes_all) {
            let message = "no resource is in this step, as the one before it has no `selector` and so takes them all";
            let help = "give the earlier step a `selector`; a resource belongs to the first step that it matches";
            problems.push(document.problem(Code::ConflictingKeys, &here, message).help(help));
        }
        if let Err(error) = selector.check() {
            problems.push(document.problem(Code::InvalidValue, &at![&here; "selector"], error));
        }
        let soak = soak.as_deref().map_or(Ok(Duration::ZERO), quantity::duration).unwrap_or_else(|error| {
            problems.push(document.problem(Code::InvalidValue, &at![&here; "soak"], error));
            Duration::ZERO
        });
        steps.push(RolloutStep { selector, budget: max_unavailable.unwrap_or_default(), soak });
    }
    if !steps.last().is_some_and(takes_all) {
        steps.push(RolloutStep::default());
    }
    steps
}

/// The parts of the bundle's status that have a name which a rollout needs.
pub(super) fn clashes(bundle: &Bundle) -> Vec<Diagnostic> {
    let fields =
        bundle.status.iter().filter(|field| field.name == "revision").map(|one| (&one.place, "status.revision"));
    let conditions =
        bundle.conditions.iter().filter(|one| one.name == "Held").map(|one| (&one.place, "the condition Held"));
    let mut problems = Vec::new();
    for (place, what) in fields.chain(conditions) {
        let message = format!("yop sets {what} itself, as this kind has a `rollout`");
        problems.push(place.problem(Code::ConflictingKeys, message).help("choose another name"));
    }
    problems
}

/// A hash of all that bears on what is rendered. `settings` are the parts of the entry in watches.yaml that do.
///
/// A later yop may change what goes into it: a resource with another revision gets a survey, which finds out whether
/// anything would really change.
pub(super) fn revision(bundle: &Bundle, settings: &Value) -> String {
    let charts = Vec::from_iter(bundle.charts().map(|source| source.chart.digest()));
    let parts = json!([settings, bundle.document.value, bundle.spec, bundle.values, bundle.jinja.digest(), charts]);
    digest(encode(&parts))[..12].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::tests::load;

    #[test]
    fn a_share_is_rounded_down_but_only_zero_waits_for_a_person() {
        for (written, resources, expected) in
            [("10%", 59, 5), ("10%", 3, 1), ("0%", 50, 0), ("100%", 7, 7), ("3", 1, 3), ("0", 9, 0)]
        {
            assert_eq!(Budget::try_from(Value::from(written)).unwrap().of(resources), expected, "{written}");
        }
        for wrong in [json!("101%"), json!(-1), json!(0.5), json!("half")] {
            assert!(Budget::try_from(wrong.clone()).is_err(), "{wrong}");
        }
    }

    #[test]
    fn the_revision_follows_what_renders_and_nothing_else() {
        let revision = |keys: &str, file: (&str, &str)| {
            let watches = format!("- {{group: t.example.com, version: v1, kind: App, bundle: b, {keys}}}");
            let files =
                [("b/templates/a.yaml", "# one\n"), ("b/bundle.yaml", "let: {}"), ("watches.yaml", &watches), file];
            load(&files).unwrap().served_kinds.remove(0).rollout.unwrap().revision
        };
        let note = ("b/README.md", "");
        let first = revision("rollout: []", note);
        for (keys, file, is_same) in [
            ("rollout: [{maxUnavailable: 5}], reconcilePeriod: 1h", note, true),
            ("rollout: []", ("b/templates/a.yaml", "\u{feff}# one\r\n"), true),
            ("rollout: []", ("b/bundle.yaml", "let: {}  # nothing"), true),
            ("rollout: []", ("b/templates/a.yaml", "# two\n"), false),
            ("rollout: []", ("b/templates/_helper.txt", ""), false),
            ("rollout: []", ("b/values.yaml", "a: 1"), false),
            ("rollout: []", ("b/bundle.yaml", "let: {a: 1}"), false),
            ("rollout: [], vars: {a: 1}", note, false),
            ("rollout: [], overrideValues: {a: 1}", note, false),
            ("rollout: [], allowedNamespaces: [a]", note, false),
            ("rollout: [], patches: [{patch: [{op: remove, path: /a}]}]", note, false),
        ] {
            assert_eq!(revision(keys, file) == first, is_same, "{keys} {file:?}");
        }
    }
}
