//! Custom kinds whose readiness yop cannot tell, as neither the bundle nor yop has rules for them.

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::Gvk;
use crate::model::kinds;
use crate::project::{Bundle, Project, Source, known_kinds};

/// A note for each such kind in the bundle.
pub fn notes(project: &Project, bundle: &Bundle) -> Vec<String> {
    let note = |source: &Source, kind: &Gvk| {
        format!(
            "{}: yop has no rules for a {}, so one whose status says nothing counts as ready once it exists; give `{}` `ready` rules, or `ready: []`",
            bundle.folder, kind.kind, source.name
        )
    };
    bundle
        .sources
        .iter()
        .flat_map(|source| kinds_without_rules(project, source).map(|kind| note(source, kind)))
        .collect()
}

/// A problem if `source` renders such a kind and another source comes `after` it, since that one would not wait.
pub fn awaited_without_rules(project: &Project, bundle: &Bundle, source: &Source) -> Option<Diagnostic> {
    let waiting = bundle.sources.iter().find(|other| other.after.contains(&source.name))?;
    let kind = kinds_without_rules(project, source).next()?;
    let message = format!(
        "`{}` comes after `{}`, but with no rules a {} counts as ready before its controller has seen it",
        waiting.name, source.name, kind.kind
    );
    let help = format!("give `{}` `ready` rules, or `ready: []` if it only needs to exist", source.name);
    let at = ["children".into(), waiting.name.as_str().into(), "after".into()];
    Some(bundle.document.problem(Code::NoReadinessRules, &at, message).help(help))
}

fn kinds_without_rules<'a>(project: &'a Project, source: &'a Source) -> impl Iterator<Item = &'a Gvk> {
    let is_unknown = |kind: &&Gvk| {
        !kinds::is_builtin(kind) && project.managed_kind(kind).is_none() && known_kinds(kind).next().is_none()
    };
    source.kinds.iter().filter(|_| source.policy.checks.ready.is_none()).filter(is_unknown)
}
