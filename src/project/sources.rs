//! `children` and `childDefaults`: each template's policy, and the order of templates.

use std::collections::BTreeMap;
use std::time::Duration;

use super::bundle::Compiler;
use super::document::at;
use super::manifest::{Child, Manifest};
use super::rules::Checks;
use super::{OnFailure, Update, rules};
use crate::jinja::Expr;
use crate::model::object::Gvk;
use crate::model::path::{Path, Segment};
use crate::model::quantity;

/// A template with its settings. The default is that of a template with none.
#[derive(Debug, Clone, Default)]
pub struct Source {
    pub name: String,
    /// Its path inside templates/.
    pub file: String,
    /// The kinds that its text spells out.
    pub kinds: Vec<Gvk>,
    pub after: Vec<String>,
    /// The length of the longest chain of `after` that leads to it.
    pub depth: u32,
    pub checks: Checks,
    pub update: Update,
    pub once_key: Option<Expr>,
    pub ignore: Vec<Path>,
    /// `None` leaves it to the child's kind, as for `keep`.
    pub prune: Option<bool>,
    pub keep: Option<Expr>,
    pub adopt: bool,
    pub cross_namespace: bool,
    pub hook: Option<Hook>,
}

#[derive(Debug, Clone, Copy)]
pub struct Hook {
    pub timeout: Duration,
    pub on_failure: OnFailure,
}

pub fn compile(compiler: &mut Compiler, manifest: &Manifest) -> Vec<Source> {
    for name in manifest.children.keys() {
        compiler.has_template(name, &at!["children", name.as_str()]);
    }
    if manifest.child_defaults.hook.is_some() {
        compiler.report(
            &at!["childDefaults", "hook"],
            "`hook` cannot be a default",
            "set it on the hook's own entry in `children`",
        );
    }
    refuse_contradictions(compiler, &manifest.child_defaults, &at!["childDefaults"]);
    let templates = compiler.templates.clone().into_iter().map(|(name, file)| {
        let own = manifest.children.get(&name).cloned().flatten().unwrap_or_default();
        template(compiler, name, file, &own, &manifest.child_defaults)
    });
    let templates = templates.collect();
    sort(compiler, templates)
}

fn template(compiler: &mut Compiler, name: String, file: String, own: &Child, defaults: &Child) -> Source {
    let here = at!["children", name.as_str()];
    refuse_contradictions(compiler, own, &here);
    // A setting, and the place where it is written.
    macro_rules! setting {
        ($field:ident, $key:literal) => {
            (own.$field.as_ref().map(|value| (value, at![&here; $key])))
                .or(defaults.$field.as_ref().map(|value| (value, at!["childDefaults", $key].to_vec())))
        };
    }
    let update = if own.hook.is_some() { Update::Once } else { own.update.or(defaults.update).unwrap_or_default() };
    for (key, is_set, applies, needs) in [
        ("onceKey", own.once_key.is_some(), update == Update::Once, "update: once"),
        ("timeout", own.timeout.is_some(), own.hook.is_some(), "hook: delete"),
        ("onFailure", own.on_failure.is_some(), own.hook.is_some(), "hook: delete"),
    ] {
        if is_set && !applies {
            compiler.report(
                &at![&here; key],
                format!("`{key}` does nothing here"),
                format!("add `{needs}`, or remove it"),
            );
        }
    }
    let mut after = Vec::new();
    // A default `after` does not apply to hooks, nor to the templates that it names.
    let inherited = own.after.is_none();
    if let Some((names, at)) =
        setting!(after, "after").filter(|(names, _)| !inherited || !(own.hook.is_some() || names.contains(&name)))
    {
        after.extend(names.iter().filter(|name| compiler.has_template(name, &at)).cloned());
    }
    let ignore = setting!(ignore, "ignore").map(|(paths, at)| {
        paths
            .iter()
            .enumerate()
            .filter_map(|(index, path)| ignored_path(compiler, path, &at![&at[..]; index]))
            .collect()
    });
    let timeout = setting!(timeout, "timeout").and_then(|(text, at)| compiler.checked(quantity::duration(text), &at));
    let on_failure = own.on_failure.or(defaults.on_failure).unwrap_or_default();
    Source {
        kinds: compiler.jinja.spelled_kinds(&file),
        checks: Checks {
            ready: setting!(ready, "ready").map(|(list, at)| rules::compile(compiler, list, &at)),
            failed: setting!(failed, "failed")
                .map(|(list, at)| rules::compile(compiler, list, &at))
                .unwrap_or_default(),
        },
        once_key: setting!(once_key, "onceKey").map(|(key, at)| compiler.expr(key, &at)),
        keep: setting!(keep, "keep").map(|(keep, at)| compiler.flag(keep, &at)),
        ignore: ignore.filter(|_| matches!(update, Update::Apply | Update::Recreate)).unwrap_or_default(),
        prune: own.prune.or(defaults.prune),
        adopt: own.adopt.or(defaults.adopt).unwrap_or(false) && own.hook.is_none(),
        cross_namespace: own.cross_namespace.or(defaults.cross_namespace).unwrap_or(false),
        hook: own.hook.map(|_| Hook { timeout: timeout.unwrap_or(Duration::from_secs(600)), on_failure }),
        depth: 0,
        after,
        update,
        name,
        file,
    }
}

fn ignored_path(compiler: &mut Compiler, text: &str, at: &[Segment]) -> Option<Path> {
    let path = compiler.path(text, at)?;
    let identity = serde_json::json!({"apiVersion": "", "kind": "", "metadata": {"name": "", "namespace": "", "annotations": {}, "labels": {}}});
    if !path.select(&identity).is_empty() {
        compiler.report(
            at,
            format!("`{text}` covers the child's name, kind or marks"),
            "name single fields, labels or annotations",
        );
    }
    if text.trim_start_matches(|c: char| !c.is_alphabetic()).starts_with("stringData") {
        compiler.report(
            at,
            "no Secret is stored with `stringData`",
            "write `data` here; the template may stay as it is",
        );
    }
    Some(path)
}

fn refuse_contradictions(compiler: &mut Compiler, child: &Child, at: &[Segment]) {
    let kept = child.keep.as_ref().is_some_and(|keep| keep == true);
    let is_hook = child.hook.is_some();
    let recreates = child.update == Some(Update::Recreate);
    let never_updated = matches!(child.update, Some(Update::CreateOnly | Update::Once));
    for (key, contradicts, why) in [
        ("keep", kept && recreates, "a kept child is never deleted, so `update: recreate` could not work"),
        (
            "keep",
            kept && child.update == Some(Update::Once),
            "a kept child is never deleted, so `update: once` could not run it again",
        ),
        ("prune", child.prune == Some(false) && recreates, "a child with `prune: false` is never recreated"),
        ("prune", child.prune == Some(true) && kept, "a kept child is never pruned"),
        (
            "ignore",
            child.ignore.is_some() && (never_updated || is_hook),
            "this child is never updated, so there is nothing to ignore",
        ),
        ("update", child.update.is_some() && is_hook, "a hook runs once and is never updated"),
        ("onceKey", child.once_key.is_some() && is_hook, "a hook runs once for each deletion"),
        ("prune", child.prune.is_some() && is_hook, "yop always removes a hook's objects"),
        ("adopt", child.adopt == Some(true) && is_hook, "a hook must make its own objects"),
    ] {
        if contradicts {
            compiler.report(&at![at; key], why, "remove one of the two keys");
        }
    }
}

/// Orders templates by depth and then by name.
fn sort(compiler: &mut Compiler, mut pending: Vec<Source>) -> Vec<Source> {
    let hooks: Vec<String> =
        pending.iter().filter(|template| template.hook.is_some()).map(|template| template.name.clone()).collect();
    for template in &pending {
        if let Some(other) = template.after.iter().find(|other| hooks.contains(other) != template.hook.is_some()) {
            let message =
                format!("`{}` cannot come after `{other}`, because only one of them is a hook", template.name);
            compiler.report(
                &at!["children", template.name.as_str(), "after"],
                message,
                "remove it; a hook sees all children anyway",
            );
        }
    }
    let mut sorted = Vec::new();
    let mut depths = BTreeMap::new();
    for depth in 0.. {
        let wave: Vec<_> =
            pending.extract_if(.., |template| template.after.iter().all(|name| depths.contains_key(name))).collect();
        if wave.is_empty() {
            break;
        }
        depths.extend(wave.iter().map(|template| (template.name.clone(), depth)));
        sorted.extend(wave.into_iter().map(|template| Source { depth, ..template }));
    }
    let mut chain: Vec<&str> = Vec::new();
    let mut next = pending.first();
    while let Some(template) = next {
        if let Some(start) = chain.iter().position(|name| *name == template.name) {
            let message = format!("`after` goes in a circle: {} → {}", chain[start..].join(" → "), template.name);
            compiler.report(&at!["children", template.name.as_str(), "after"], message, "remove one of these links");
            break;
        }
        chain.push(&template.name);
        next = pending.iter().find(|other| template.after.contains(&other.name));
    }
    sorted
}
