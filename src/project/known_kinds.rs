//! The rules that yop has for well-known kinds. They are data, in the two YAML files beside this one.

use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;

use super::compiler::Compiler;
use super::document::{Document, at};
use super::rules::{Checks, Rule};
use super::{manifest, rules};
use crate::jinja::Templates;
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::Gvk;
use crate::model::kinds;
use crate::model::text_file::TextFile;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WrittenEntry {
    groups: Vec<String>,
    /// `None` is every kind of those groups.
    kinds: Option<Vec<String>>,
    #[serde(default)]
    when: Vec<manifest::Rule>,
    ready: Vec<manifest::Rule>,
    #[serde(default)]
    failed: Vec<manifest::Rule>,
    holds_back: Option<bool>,
    /// Compiling all entries would take longer than rendering a chart, and a project needs few of them.
    #[serde(skip)]
    compiled: OnceLock<KnownKind>,
}

/// The rules of one entry of the table.
pub struct KnownKind {
    /// The entry is only for objects of which all these hold.
    pub when: Vec<Rule>,
    pub checks: Checks,
    /// Whether the sources that come `after` such an object wait for it to be ready.
    pub holds_back: bool,
}

struct Table {
    document: Document,
    entries: Vec<WrittenEntry>,
}

static BUILTIN: LazyLock<Table> =
    LazyLock::new(|| Table::read("known_builtin_kinds.yaml", include_str!("known_builtin_kinds.yaml")));
static OTHERS: LazyLock<Table> = LazyLock::new(|| Table::read("known_kinds.yaml", include_str!("known_kinds.yaml")));

/// The entries for a kind, in the order in which they are tried.
pub fn known_kinds(kind: &Gvk) -> impl Iterator<Item = &'static KnownKind> {
    let table: &Table = if kinds::is_builtin(kind) { &BUILTIN } else { &OTHERS };
    let entries = table.entries.iter().enumerate().filter(|(_, entry)| entry.is_for(kind));
    entries.map(|(index, entry)| entry.compiled.get_or_init(|| without_problems(|found| table.compile(index, found))))
}

impl WrittenEntry {
    fn is_for(&self, kind: &Gvk) -> bool {
        let is_in = |group: &String| match group.strip_prefix('*') {
            Some(suffix) => kind.group().ends_with(suffix),
            None => kind.group() == group,
        };
        self.groups.iter().any(is_in) && self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind.kind))
    }
}

impl Table {
    fn read(name: &str, text: &str) -> Self {
        let document = Document::parse(TextFile::new(name, text)).expect("the built-in table is YAML");
        let entries = without_problems(|problems| document.typed(&[], problems).unwrap_or_default());
        Self { document, entries }
    }

    fn compile(&self, index: usize, problems: &mut Vec<Diagnostic>) -> KnownKind {
        let entry = &self.entries[index];
        let jinja = Templates::compile(Default::default(), problems);
        let mut compiler = Compiler { document: &self.document, jinja, problems, sources: Vec::new(), literal: true };
        let mut compile = |key: &str, list| rules::compile(&mut compiler, list, &at![index, key]);
        KnownKind {
            when: compile("when", &entry.when),
            checks: Checks { ready: Some(compile("ready", &entry.ready)), failed: compile("failed", &entry.failed) },
            holds_back: entry.holds_back.unwrap_or(true),
        }
    }
}

fn without_problems<T>(load: impl FnOnce(&mut Vec<Diagnostic>) -> T) -> T {
    let mut problems = Vec::new();
    let loaded = load(&mut problems);
    assert!(problems.is_empty(), "the built-in table is faulty:\n{}", problems[0]);
    loaded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_compiles_and_is_in_the_table_where_it_is_looked_for() {
        for (table, is_builtin) in [(&BUILTIN, true), (&OTHERS, false)] {
            assert!(!table.entries.is_empty());
            for (index, entry) in table.entries.iter().enumerate() {
                without_problems(|problems| table.compile(index, problems));
                for group in &entry.groups {
                    assert_eq!(kinds::is_builtin(&Gvk::new(&format!("{group}/v1"), "Any")), is_builtin, "{group}");
                }
            }
        }
    }
}
