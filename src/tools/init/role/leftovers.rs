//! What is left to a person: the lines of templates that still need Ansible, and the tasks.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::machinery::Token;
use serde_json::Value;

use super::scopes::free_variables;
use crate::jinja::tags;
use crate::model::diagnostic::Diagnostic;
use crate::model::wording::counted;
use crate::project::{ByteFiles, VARIABLES};

/// Entries of each list that are printed.
const PRINTED: usize = 8;

pub const OWNERS_ADVICE: &str = "yop sets the owner; a child that must outlive the resource needs `keep: true`";

pub struct Report {
    pub summary: String,
    pub first_entries: String,
    /// PORTING.md.
    pub page: String,
}

/// `problems` are those that loading the bundle has shown.
pub fn report(
    files: &ByteFiles,
    folder: &str,
    lets: &[(String, Value)],
    problems: &[Diagnostic],
    tasks: &[String],
) -> Report {
    let mut lines: BTreeMap<(&str, usize), BTreeSet<String>> = BTreeMap::new();
    let mut total = 0;
    let templates = files.iter().filter(|(path, _)| path.starts_with(&format!("{folder}/templates/")));
    for (path, bytes) in templates.filter(|(path, _)| !path.contains("/templates/_files/")) {
        let text = String::from_utf8_lossy(bytes);
        total += text.lines().count();
        for (offset, what) in needs_of_ansible(&text, lets) {
            lines.entry((path, 1 + text[..offset].matches('\n').count())).or_default().insert(what);
        }
    }
    for problem in problems {
        lines
            .entry((&problem.place.file, problem.place.line().unwrap_or(1)))
            .or_default()
            .insert(problem.message.clone());
    }
    let entry = |((path, line), what): (&(&str, usize), &BTreeSet<String>)| {
        format!(
            "{}:{line}: {}",
            path.trim_start_matches(&format!("{folder}/")),
            Vec::from_iter(what.iter().cloned()).join("; ")
        )
    };
    let lines = Vec::from_iter(lines.iter().map(entry));
    let share = 100.0 * lines.len() as f64 / total.max(1) as f64;
    let summary = format!(
        "left to port are {} of {} in templates ({share:.1}%), and {}",
        lines.len(),
        counted(total, "line"),
        counted(tasks.len(), "task")
    );
    let list = |entries: &[String]| String::from_iter(entries.iter().map(|entry| format!("- [ ] {entry}\n")));
    let page = format!(
        "# What is left to port\n\n`yopctl check` finds what these lists miss. Delete this file when you are done.\n\n## Lines\n\n{}\n## Tasks\n\nThese places are in the role.\n\n{}",
        list(&lines),
        list(tasks)
    );
    let first = [&lines[..], tasks].into_iter().flat_map(|entries| {
        entries
            .iter()
            .take(PRINTED)
            .map(|entry| format!("  {entry}"))
            .chain((entries.len() > PRINTED).then(|| "  …".to_owned()))
    });
    Report { summary, first_entries: Vec::from_iter(first).join("\n"), page }
}

/// Each place where a template has something that only Ansible could give it.
fn needs_of_ansible(text: &str, lets: &[(String, Value)]) -> Vec<(usize, String)> {
    let is_known = |name: &str| VARIABLES.contains(&name) || lets.iter().any(|(known, _)| known == name);
    let unknown = free_variables(text).into_iter().filter(|(name, _)| !is_known(name));
    let mut found =
        Vec::from_iter(unknown.map(|(name, span)| (span.start, format!("`{name}` gets its value from a task"))));
    found.extend(text.match_indices("ownerReferences").map(|(offset, _)| (offset, OWNERS_ADVICE.to_owned())));
    for tag in tags(text) {
        for (call, span) in tag.tokens.windows(3).zip(&tag.spans) {
            let advice = match call {
                [Token::Ident("lookup" | "query" | "q"), Token::ParenOpen, Token::Str(plugin)] => {
                    match plugin.rsplit('.').next() {
                        Some("password" | "random_string") => "use `secrets`",
                        Some("k8s") => "use `inputs`",
                        _ => "yop has none",
                    }
                }
                _ => continue,
            };
            found.push((span.start, format!("a `lookup` is left; {advice}")));
        }
    }
    found
}
