//! The rules that yop has for other projects' kinds. They are data, in `known_kinds.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::compiler::Compiler;
use super::document::{Document, at};
use super::rules::{Checks, Rule};
use super::{manifest, rules};
use crate::jinja::Templates;
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::Gvk;
use crate::model::text_file::TextFile;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WrittenEntry {
    groups: Vec<String>,
    kinds: Option<Vec<String>>,
    #[serde(default)]
    when: Vec<manifest::Rule>,
    ready: Vec<manifest::Rule>,
    #[serde(default)]
    failed: Vec<manifest::Rule>,
    holds_back: Option<bool>,
}

/// One entry of the table.
pub struct KnownKind {
    groups: Vec<String>,
    /// `None` is every kind of those groups.
    kinds: Option<Vec<String>>,
    /// The entry is only for objects of which all these hold.
    pub when: Vec<Rule>,
    pub checks: Checks,
    /// Whether the sources that come `after` such an object wait for it to be ready.
    pub holds_back: bool,
}

static TABLE: LazyLock<Vec<KnownKind>> =
    LazyLock::new(|| compile().unwrap_or_else(|problem| panic!("the built-in table is faulty:\n{problem}")));

/// The entries for a kind, in the order in which they are tried.
pub fn known_kinds(kind: &Gvk) -> impl Iterator<Item = &'static KnownKind> {
    let is_in = |group: &String| match group.strip_prefix('*') {
        Some(suffix) => kind.group().ends_with(suffix),
        None => kind.group() == group,
    };
    TABLE.iter().filter(move |entry| {
        entry.groups.iter().any(is_in) && entry.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind.kind))
    })
}

fn compile() -> Result<Vec<KnownKind>, Diagnostic> {
    let document = Document::parse(TextFile::new("known_kinds.yaml", include_str!("known_kinds.yaml")))?;
    let mut problems = Vec::new();
    let written: Vec<WrittenEntry> = document.typed(&[], &mut problems).unwrap_or_default();
    let jinja = Templates::compile(Default::default(), &mut problems);
    let mut compiler =
        Compiler { document: &document, jinja, problems: &mut problems, sources: Vec::new(), literal: true };
    let mut table = Vec::new();
    for (index, entry) in written.into_iter().enumerate() {
        let mut compile = |key: &str, list| rules::compile(&mut compiler, list, &at![index, key]);
        table.push(KnownKind {
            when: compile("when", &entry.when),
            checks: Checks { ready: Some(compile("ready", &entry.ready)), failed: compile("failed", &entry.failed) },
            holds_back: entry.holds_back.unwrap_or(true),
            groups: entry.groups,
            kinds: entry.kinds,
        });
    }
    problems.into_iter().next().map_or(Ok(table), Err)
}
