//! What `check` has found so far.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::model::diagnostic::Diagnostic;

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Diagnostic>,
    /// What could not be checked.
    pub notes: Vec<String>,
    /// How many resources were rendered.
    pub rendered: usize,
    /// The identity of each problem before `add` named a rendering in its message. One mistake can show in a template's
    /// text and in every rendering, and is reported once.
    seen: BTreeSet<(String, Option<usize>, String)>,
}

impl Findings {
    /// Adds the problems that are new. `rendering` names the resource that showed them.
    pub(super) fn add(&mut self, problems: impl IntoIterator<Item = Diagnostic>, rendering: Option<&str>) {
        for mut problem in problems {
            if self.seen.insert(problem.identity()) {
                problem.message.extend(rendering.map(|what| format!(" (rendering {what})")));
                self.problems.push(problem);
            }
        }
    }

    /// The output of `check -o json`.
    pub fn to_json(&self) -> Value {
        let problems: Vec<Value> = self.problems.iter().map(Diagnostic::to_json).collect();
        json!({"problems": problems, "notes": self.notes, "rendered": self.rendered})
    }
}
