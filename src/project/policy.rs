//! The policy of a child: how it is judged, updated and removed. It comes from `children` and `childDefaults`.

use std::time::Duration;

use super::compiler::Compiler;
use super::document::at;
use super::manifest::{Child, Prune, ResultFormat};
use super::rules::Checks;
use super::{OnFailure, Update, rules};
use crate::jinja::Expr;
use crate::model::diagnostic::Code;
use crate::model::identity::ObjectId;
use crate::model::path::{Path, Segment};
use crate::model::quantity;

/// `Policy::default()` is the policy of a child with no settings.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub checks: Checks,
    pub update: Update,
    pub once_key: Option<Expr>,
    pub result: Option<ResultFormat>,
    pub ignore: Vec<Path>,
    /// With `None`, the child's kind decides. The same holds for `keep`.
    pub prune: Option<Prune>,
    /// `ownerReference: false`.
    pub is_unowned: bool,
    pub keep: Option<Expr>,
    pub adopt: bool,
    pub cross_namespace: bool,
    pub hook: Option<Hook>,
    /// It is created if it is absent, and is then judged, but never owned, changed or deleted.
    pub is_shared: bool,
}

impl Policy {
    /// Of the objects that have this policy, only Jobs and Pods have a result.
    pub fn result_of(&self, id: &ObjectId) -> Option<ResultFormat> {
        self.result.filter(|_| self.update == Update::Once && id.is_job_or_pod())
    }

    /// What is left of it for an object that is shared.
    pub fn shared(&self) -> Self {
        Self { checks: self.checks.clone(), cross_namespace: self.cross_namespace, is_shared: true, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Hook {
    pub timeout: Duration,
    pub on_failure: OnFailure,
}

const HOOK_TIMEOUT: Duration = Duration::from_mins(10);

pub(super) fn check_defaults(compiler: &mut Compiler, defaults: &Child) {
    if defaults.hook.is_some() {
        let help = "set it on the hook's own entry in `children`";
        compiler.report(Code::ConflictingKeys, &at!["childDefaults", "hook"], "`hook` cannot be a default", help);
    }
    if !defaults.objects.is_empty() {
        let help = "set it on an entry of `children`";
        compiler.report(Code::ConflictingKeys, &at!["childDefaults", "objects"], "`objects` cannot be a default", help);
    }
    if defaults.result.is_some() {
        let help = "set it on the Job's own entry in `children`";
        compiler.report(Code::ConflictingKeys, &at!["childDefaults", "result"], "`result` cannot be a default", help);
    }
    refuse_contradictions(compiler, defaults, &at!["childDefaults"]);
}

/// `own` is written at `here`, and wins over `defaults`.
pub(super) fn compile(compiler: &mut Compiler, own: &Child, defaults: &Child, here: &[Segment]) -> Policy {
    refuse_contradictions(compiler, own, here);
    // A setting, and the place where it is written.
    macro_rules! setting {
        ($field:ident, $key:literal) => {
            (own.$field.as_ref().map(|value| (value, at![here; $key])))
                .or(defaults.$field.as_ref().map(|value| (value, at!["childDefaults", $key].to_vec())))
        };
    }
    let update = if own.hook.is_some() { Update::Once } else { own.update.or(defaults.update).unwrap_or_default() };
    for (key, is_set, applies, needs) in [
        ("onceKey", own.once_key.is_some(), update == Update::Once, "update: once"),
        ("result", own.result.is_some(), update == Update::Once, "update: once"),
        ("timeout", own.timeout.is_some(), own.hook.is_some(), "hook: delete"),
        ("onFailure", own.on_failure.is_some(), own.hook.is_some(), "hook: delete"),
    ] {
        if is_set && !applies {
            compiler.report(
                Code::ConflictingKeys,
                &at![here; key],
                format!("`{key}` does nothing here"),
                format!("add `{needs}`, or remove it"),
            );
        }
    }
    let mut ignore = Vec::new();
    if let Some((paths, at)) = setting!(ignore, "ignore") {
        for (index, path) in paths.iter().enumerate() {
            ignore.extend(ignored_path(compiler, path, &at![&at[..]; index]));
        }
    }
    let timeout = setting!(timeout, "timeout").and_then(|(text, at)| compiler.checked(quantity::duration(text), &at));
    let on_failure = own.on_failure.or(defaults.on_failure).unwrap_or_default();
    let policy = Policy {
        checks: Checks {
            ready: setting!(ready, "ready").map(|(list, at)| rules::compile(compiler, list, &at)),
            failed: setting!(failed, "failed")
                .map(|(list, at)| rules::compile(compiler, list, &at))
                .unwrap_or_default(),
        },
        once_key: setting!(once_key, "onceKey").map(|(key, at)| compiler.expr(key, &at)),
        keep: setting!(keep, "keep").map(|(keep, at)| compiler.flag(keep, &at)),
        ignore: if matches!(update, Update::Apply | Update::Recreate) { ignore } else { Vec::new() },
        prune: own.prune.or(defaults.prune),
        is_unowned: own.owner_reference.or(defaults.owner_reference) == Some(false),
        adopt: own.adopt.or(defaults.adopt).unwrap_or(false) && own.hook.is_none(),
        cross_namespace: own.cross_namespace.or(defaults.cross_namespace).unwrap_or(false),
        hook: own.hook.map(|_| Hook { timeout: timeout.unwrap_or(HOOK_TIMEOUT), on_failure }),
        result: own.result,
        is_shared: false,
        update,
    };
    // `shared` in `childDefaults` does not apply to a source that says how it is updated or removed.
    let is_shared = own.shared.or(defaults.shared.filter(|_| ownership_keys(own).next().is_none()));
    if is_shared == Some(true) { policy.shared() } else { policy }
}

/// The keys that are set, of those that make sense only for an object that the resource owns.
fn ownership_keys(child: &Child) -> impl Iterator<Item = &'static str> {
    let keys = [
        ("update", child.update.is_some()),
        ("onceKey", child.once_key.is_some()),
        ("result", child.result.is_some()),
        ("ignore", child.ignore.is_some()),
        ("prune", child.prune.is_some()),
        ("ownerReference", child.owner_reference.is_some()),
        ("keep", child.keep.is_some()),
        ("adopt", child.adopt.is_some()),
        ("hook", child.hook.is_some()),
    ];
    keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key)
}

fn ignored_path(compiler: &mut Compiler, text: &str, at: &[Segment]) -> Option<Path> {
    let path = compiler.path(text, at)?;
    let identity = serde_json::json!({"apiVersion": "", "kind": "", "metadata": {"name": "", "namespace": "", "annotations": {}, "labels": {}}});
    if !path.select(&identity).is_empty() {
        compiler.report(
            Code::InvalidValue,
            at,
            format!("`{text}` covers the child's name, kind or marks"),
            "name single fields, labels or annotations",
        );
    }
    if text.trim_start_matches(|c: char| !c.is_alphabetic()).starts_with("stringData") {
        compiler.report(
            Code::InvalidValue,
            at,
            "no Secret is stored with `stringData`",
            "write `data` here; the template may stay as it is",
        );
    }
    Some(path)
}

fn refuse_contradictions(compiler: &mut Compiler, child: &Child, at: &[Segment]) {
    let kept = child.keep.as_ref().is_some_and(|keep| keep == true);
    for key in ownership_keys(child).filter(|_| child.shared == Some(true)) {
        let why = "a shared object is never owned, changed or deleted";
        compiler.report(Code::ConflictingKeys, &at![at; key], why, "remove one of the two keys");
    }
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
        ("prune", child.prune == Some(Prune::Never) && recreates, "a child with `prune: false` is never recreated"),
        ("prune", child.prune.is_some_and(|prune| prune != Prune::Never) && kept, "a kept child is never pruned"),
        (
            "ignore",
            child.ignore.is_some() && (never_updated || is_hook),
            "this child is never updated, so there is nothing to ignore",
        ),
        ("update", child.update.is_some() && is_hook, "a hook runs once and is never updated"),
        ("onceKey", child.once_key.is_some() && is_hook, "a hook runs once for each deletion"),
        ("result", child.result.is_some() && is_hook, "nothing is left to read the result of a hook"),
        ("prune", child.prune.is_some() && is_hook, "yop always removes a hook's objects"),
        (
            "ownerReference",
            child.owner_reference.is_some() && is_hook,
            "a hook's objects never have an owner reference",
        ),
        ("ownerReference", child.owner_reference == Some(true) && kept, "a kept child never has an owner reference"),
        ("adopt", child.adopt == Some(true) && is_hook, "a hook must make its own objects"),
    ] {
        if contradicts {
            compiler.report(Code::ConflictingKeys, &at![at; key], why, "remove one of the two keys");
        }
    }
}
