//! watches.yaml.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::bundle::Bundle;
use super::document::{Document, at};
use super::environment::Environment;
use super::files::FileSystem;
use super::manifest::Scope;
use super::{files, overrides};
use crate::model::diagnostic::{Diagnostic, suggest};
use crate::model::object::{Gvk, Object, dns_name, merge};
use crate::model::path::Segment;
use crate::model::selector::Selector;
use crate::model::{kinds, quantity};

/// Which bundle serves a kind.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Entry")]
pub struct WatchesEntry {
    /// The API group, such as apps.example.com.
    group: String,
    /// The API version, such as v1.
    version: String,
    /// The kind, such as WebApp.
    kind: String,
    /// The bundle's folder, relative to this file.
    bundle: String,
    /// Only resources with these labels are served.
    #[serde(default)]
    selector: Selector,
    /// How often each resource is reconciled though nothing changed, such as 10h. 0s means never.
    reconcile_period: Option<String>,
    /// How many resources of this kind are reconciled at once.
    max_concurrent_reconciles: Option<NonZeroUsize>,
    /// If false, a change to a child wakes nothing.
    watch_dependent_resources: Option<bool>,
    /// The other namespaces that children and inputs may be in. `*` matches any text. Default: any but kube-*.
    allowed_namespaces: Option<Vec<String>>,
    /// `vars` in templates. $VAR, ${VAR} and ${VAR:-default} are read from the environment.
    #[serde(default)]
    vars: Map<String, Value>,
    /// Values that win over every resource's spec, by dotted key. The environment is read as for `vars`.
    #[serde(default)]
    override_values: BTreeMap<String, Value>,
    /// This site's own changes to rendered children.
    #[serde(default)]
    patches: Vec<PatchEntry>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PatchEntry {
    #[serde(default)]
    target: PatchTarget,
    /// RFC 6902 operations.
    patch: Vec<Value>,
}

/// Which children are patched. Every key that is given must match.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Target")]
pub struct PatchTarget {
    pub kind: Option<String>,
    pub name: Option<String>,
    pub template: Option<String>,
}

pub struct Patch {
    pub target: PatchTarget,
    pub operations: Vec<json_patch::PatchOperation>,
    /// An empty diagnostic at the patch's line.
    pub place: Diagnostic,
}

/// A served kind with its bundle.
pub struct ServedKind {
    pub kind: Gvk,
    pub bundle: Bundle,
    pub selector: Selector,
    pub reconcile_period: Option<Duration>,
    pub max_concurrent_reconciles: Option<NonZeroUsize>,
    pub watch_dependent_resources: bool,
    allowed_namespaces: Option<Vec<String>>,
    pub vars: Value,
    /// `overrideValues` as a map to lay over a spec.
    pub overrides: Value,
    pub patches: Vec<Patch>,
    /// The kind's definition in `crds/`, with the name of its file.
    pub crd: Option<(String, Value)>,
}

impl ServedKind {
    fn crd_text(&self, pointer: &str) -> Option<&str> {
        self.crd.as_ref().map(|(_, crd)| crd.text(pointer))
    }

    pub fn is_namespaced(&self) -> bool {
        self.bundle.scope.map_or(self.crd_text("/spec/scope") != Some("Cluster"), |scope| scope == Scope::Namespaced)
    }

    pub fn plural(&self) -> String {
        let named = self.bundle.names.plural.as_deref().or(self.crd_text("/spec/names/plural"));
        named.map_or_else(|| kinds::plural(&self.kind.kind), str::to_owned)
    }

    /// The schema of this version in `crds/`.
    pub fn crd_version(&self) -> Option<&Value> {
        self.crd.as_ref()?.1.list("/spec/versions").iter().find(|version| version["name"] == self.kind.version())
    }

    /// The schema that a resource's spec is held to offline: the bundle's, else the one in `crds/`.
    pub fn spec_schema(&self) -> Option<&Value> {
        self.bundle.spec.as_ref().or_else(|| self.crd_version()?.pointer("/schema/openAPIV3Schema/properties/spec"))
    }

    /// Whether a child or an input may be in this namespace when its parent is not.
    pub fn allows_namespace(&self, namespace: &str) -> bool {
        match &self.allowed_namespaces {
            Some(patterns) => patterns.iter().any(|pattern| glob(pattern, namespace)),
            None => !namespace.starts_with("kube-"),
        }
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let inner = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

pub fn load(
    fs: &dyn FileSystem,
    name: &str,
    environment: Environment,
    problems: &mut Vec<Diagnostic>,
) -> Vec<ServedKind> {
    let missing = || {
        Diagnostic::new(name, "no such file")
            .help("run this in a project's folder, or name the file with --watches-file")
    };
    let document = match files::read(fs, name).and_then(|file| Document::parse(file.ok_or_else(missing)?)) {
        Ok(document) => document,
        Err(problem) => {
            problems.push(problem);
            return Vec::new();
        }
    };
    if document.value.list("").is_empty() {
        let example = "write `- {group: apps.example.com, version: v1, kind: WebApp, bundle: bundles/webapp}`";
        problems.push(document.problem(&[], "this file must be a list with at least one kind").help(example));
    }
    let mut watches: Vec<ServedKind> = Vec::new();
    for index in 0..document.value.list("").len() {
        let Some(entry) = document.typed::<WatchesEntry>(&at![index], problems) else { continue };
        let Some(served) = compile(entry, &document, index, fs, environment, problems) else { continue };
        if watches.iter().any(|other| other.kind.same(&served.kind)) {
            let message = format!("{} is listed twice", served.kind.qualified());
            problems.push(document.problem(&at![index], message).help("serve one version of a kind, with one bundle"));
        }
        watches.push(served);
    }
    watches
}

/// What is wrong with a group, a version and a kind, each with the name of the one at fault.
pub fn naming_faults(group: &str, version: &str, kind: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_label = |text: &str| dns_name(text, 63) == text;
    let is_word = |text: &str| is_label(text) && text.starts_with(char::is_alphabetic);
    let rules = [
        (
            group.contains('.') && group.split('.').all(is_label),
            "group",
            "a group is a lower-case domain name with a dot in it, such as apps.example.com",
        ),
        (is_word(version), "version", "a version is a lower-case word, such as v1 or v1alpha1"),
        (is_word(&kind.to_lowercase()), "kind", "a kind is a word of letters and digits, such as WebApp"),
    ];
    rules.into_iter().filter(|(holds, ..)| !holds).map(|(_, key, why)| (key, why))
}

fn compile(
    mut entry: WatchesEntry,
    document: &Document,
    index: usize,
    fs: &dyn FileSystem,
    environment: Environment,
    problems: &mut Vec<Diagnostic>,
) -> Option<ServedKind> {
    let mut report =
        |steps: &[Segment], message: String| problems.push(document.problem(&[&at![index], steps].concat(), message));
    naming_faults(&entry.group, &entry.version, &entry.kind).for_each(|(key, why)| report(&at![key], why.into()));
    if let Err(message) = entry.selector.check() {
        report(&at!["selector"], message);
    }
    let period = entry.reconcile_period.as_deref().map(quantity::duration).transpose();
    let reconcile_period = period.map_err(|message| report(&at!["reconcilePeriod"], message)).ok().flatten();
    let vars = entry.vars.iter_mut().map(|(key, value)| ("vars", key, value));
    for (section, key, value) in
        vars.chain(entry.override_values.iter_mut().map(|(key, value)| ("overrideValues", key, value)))
    {
        if let Err(message) = environment.expand(value) {
            report(&at![section, key.as_str()], message);
        }
    }
    let folder = entry.bundle.trim_start_matches("./").trim_end_matches('/');
    let place = document.problem(&at![index, "bundle"], "");
    let bundle = Bundle::load(fs, if folder.is_empty() { "." } else { folder }, place, problems)?;
    let mut overrides = json!({});
    for (key, value) in entry.override_values {
        match overrides::nested(&key, value, &bundle) {
            Ok(nested) => merge(&mut overrides, &nested),
            Err(message) => problems.push(document.problem(&at![index, "overrideValues", key.as_str()], message)),
        }
    }
    let mut patches = Vec::new();
    for (number, PatchEntry { target, patch }) in entry.patches.into_iter().enumerate() {
        let here = at![index, "patches", number];
        if let Some(name) = target.template.as_deref().filter(|name| bundle.source(name).is_none()) {
            let help = suggest(name, bundle.sources.iter().map(|template| template.name.as_str()));
            problems.push(
                document.problem(&at![&here; "target"], format!("the bundle has no template `{name}`")).help(help),
            );
        }
        let operations = (0..patch.len()).filter_map(|n| document.typed(&at![&here; "patch", n], problems)).collect();
        patches.push(Patch { target, operations, place: document.problem(&here, "") });
    }
    Some(ServedKind {
        kind: Gvk::new(&format!("{}/{}", entry.group, entry.version), &entry.kind),
        bundle,
        selector: entry.selector,
        reconcile_period,
        max_concurrent_reconciles: entry.max_concurrent_reconciles,
        watch_dependent_resources: entry.watch_dependent_resources.unwrap_or(true),
        allowed_namespaces: entry.allowed_namespaces,
        vars: entry.vars.into(),
        overrides,
        patches,
        crd: None,
    })
}
