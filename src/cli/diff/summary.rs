//! What `yopctl diff` has found, and how it prints that.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::cli::outcome::{CommandError, CommandResult, print};
use crate::host::colors::{BOLD, GREEN, Palette, RED, YELLOW};
use crate::host::terminal::say;
use crate::model::identity::ObjectId;
use crate::model::object::Object;
use crate::model::wording::{counted, some_of};
use crate::project::ServedKind;
use crate::tools::diff::{Change, ChangeKind};
use crate::tools::fleet::likeness;
use crate::tools::schema_effects::{CrdChange, Effect};

/// How many objects are named under a change that many share.
const NAMED: usize = 5;

#[derive(Default)]
pub struct Summary {
    /// Changes that are alike, in the order in which they were first seen.
    groups: Vec<(Change, Vec<ObjectId>)>,
    by_likeness: HashMap<String, usize>,
    /// What the project's CRDs would do, each with the resources that it would be done to.
    effects: BTreeMap<Effect, Vec<ObjectId>>,
    /// For each kind that has a `rollout`: what its steps would reach.
    pub rollouts: Vec<(String, Vec<String>)>,
    /// Errors that are alike, each with the other resources that have it.
    errors: Vec<(String, Vec<ObjectId>)>,
    errors_by_likeness: HashMap<String, usize>,
    failing: usize,
    pub compared: usize,
    changing: usize,
}

impl Summary {
    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn has_changes(&self) -> bool {
        !self.groups.is_empty() || !self.effects.is_empty()
    }

    /// Records what a new CRD would do to the resources, and edits each into what the server would then return.
    pub fn add_effects(&mut self, served: &ServedKind, change: &CrdChange, resources: &mut [Object]) {
        let kind = served.kind.qualified();
        for version in change.stranded_versions() {
            let message = format!(
                "the server would refuse the CRD of {kind}, as resources may still be stored at {version}\n  help: run `yopctl migrate {kind}` before you drop that version"
            );
            self.errors.push((message, Vec::new()));
        }
        for resource in resources {
            for effect in change.apply(resource) {
                self.effects.entry(effect).or_default().push(resource.id());
            }
        }
    }

    pub fn add(&mut self, parent: &ObjectId, changes: Vec<Change>, errors: Vec<String>) {
        self.compared += 1;
        self.changing += usize::from(!changes.is_empty());
        self.failing += usize::from(!errors.is_empty());
        for error in errors {
            let at = *self.errors_by_likeness.entry(likeness(&error, parent)).or_insert(self.errors.len());
            match self.errors.get_mut(at) {
                Some((_, others)) => others.push(parent.clone()),
                None => self.errors.push((format!("{}: {error}", place(parent)), Vec::new())),
            }
        }
        for change in changes {
            let at = *self.by_likeness.entry(change.likeness(parent)).or_insert(self.groups.len());
            match self.groups.get_mut(at) {
                Some((_, others)) => others.push(change.child),
                None => self.groups.push((change, Vec::new())),
            }
        }
    }
}

pub fn place(id: &ObjectId) -> String {
    match id.namespace() {
        Some(namespace) => format!("{id} in {namespace}"),
        None => id.to_string(),
    }
}

fn some_places(ids: &[ObjectId]) -> String {
    some_of(&Vec::from_iter(ids.iter().take(NAMED + 1).map(place)), NAMED)
}

fn and_more(others: &[ObjectId]) -> String {
    match others.len() {
        0 => String::new(),
        count => format!("\n  and {count} more, alike but for names: {}", some_places(others)),
    }
}

pub fn show(summary: &Summary) -> CommandResult {
    let palette = Palette::of(&std::io::stdout());
    let mut counts: BTreeMap<ChangeKind, usize> = BTreeMap::new();
    for (Change { kind, child, diff }, others) in &summary.groups {
        *counts.entry(*kind).or_default() += 1 + others.len();
        let color = match kind {
            ChangeKind::Create => GREEN,
            ChangeKind::Update => YELLOW,
            ChangeKind::Recreate | ChangeKind::Prune => RED,
        };
        let text = format!(
            "{} {}{}\n",
            palette.paint(color, &kind.word()),
            palette.paint(BOLD, &place(child)),
            and_more(others)
        );
        print(&format!("{text}{}\n", palette.diff(diff)))?;
    }
    for (effect, resources) in &summary.effects {
        let count = counted(resources.len(), "resource");
        let (word, what) = match effect {
            Effect::Refused(why) => ("refuse", format!("{count} under the new CRD: {why}")),
            Effect::Dropped(field) => {
                ("drop", format!("{field} from {count}, as the new CRD does not have that field"))
            }
        };
        print(&format!(
            "{} {}\n  {}\n\n",
            palette.paint(RED, word),
            palette.paint(BOLD, &what),
            some_places(resources)
        ))?;
    }
    for (kind, lines) in summary.rollouts.iter().filter(|(_, lines)| !lines.is_empty()) {
        print(&format!(
            "{} {}\n  {}\n\n",
            palette.paint(YELLOW, "roll out to"),
            palette.paint(BOLD, kind),
            lines.join("\n  ")
        ))?;
    }
    let messages = summary.errors.iter().map(|(error, others)| format!("{error}{}", and_more(others))).collect();
    CommandError { messages, ..CommandError::reported() }.print();
    let counts = ChangeKind::ALL.map(|kind| format!("{} to {}", counts.get(&kind).unwrap_or(&0), kind.word()));
    say!("{} of {} would change: {}.", summary.changing, counted(summary.compared, "resource"), counts.join(", "));
    if summary.failing > 0 {
        say!("{} would fail.", counted(summary.failing, "resource"));
    }
    if !summary.effects.is_empty() {
        let touched = BTreeSet::from_iter(summary.effects.values().flatten());
        say!("The new CRD would refuse or cut {}.", counted(touched.len(), "resource"));
    }
    Ok(())
}
