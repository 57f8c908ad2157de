//! watches.yaml.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::bundle::{Bundle, plural_fault};
use super::charts::ChartSource;
use super::document::{Document, at};
use super::environment::{Environment, Fallback};
use super::files::{FileSystem, tidy_path};
use super::manifest::Kind;
use super::rollout::{Rollout, WrittenStep};
use super::served_kind::{Patch, PatchTarget, ServedKind, namespace_pattern};
use super::{overrides, rollout, unmanaged};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::names::{dns_name, is_api_word, is_dns_label};
use crate::model::path::Segment;
use crate::model::selector::Selector;
use crate::model::wording::{did_you_mean, suggest};
use crate::model::{kinds, quantity};

/// Which bundle or chart serves a kind.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Entry")]
pub struct WatchesEntry {
    /// The API group, such as apps.example.com. That of Namespaces and Secrets is "".
    group: String,
    /// The API version, such as v1. If the kind has several, this is the stored one.
    version: String,
    /// The kind, such as WebApp.
    kind: String,
    /// The bundle's folder, relative to this file.
    bundle: Option<String>,
    /// In place of a bundle: a Helm chart's folder or .tgz, relative to this file. A resource's spec is its values.
    chart: Option<String>,
    /// With a chart: kinds that neither its text nor its defaults show, or whose plural yop cannot guess.
    kinds: Option<Vec<Kind>>,
    /// With a chart: the Helm operator's key. It changes nothing, as `lookup` always sees the cluster.
    dry_run_option: Option<String>,
    /// If false, yop never writes to these resources, and the kind may have several bundles. Default: true, except in the groups "", apps, autoscaling, batch and policy.
    manage_status: Option<bool>,
    /// With `manageStatus: false`: what this bundle's children are marked with. It must never change. Default: the name of the bundle's folder.
    name: Option<String>,
    /// Only resources with these labels are served.
    #[serde(default)]
    selector: Selector,
    /// How often each resource is reconciled though nothing changed, such as 10h. 0s means never.
    reconcile_period: Option<String>,
    /// How many resources of this kind are reconciled at once.
    max_concurrent_reconciles: Option<NonZeroUsize>,
    /// If false, a change to a child wakes nothing.
    watch_dependent_resources: Option<bool>,
    /// The other namespaces that children and inputs may be in. `*` matches any text. Default: any but kube-*, and for a chart any.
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
    /// The steps by which a new release reaches the resources that exist. Those that no step matches come last, one at a time.
    rollout: Option<Vec<WrittenStep>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PatchEntry {
    #[serde(default)]
    target: PatchTarget,
    /// RFC 6902 operations.
    patch: Vec<Value>,
}

pub fn load(
    fs: &dyn FileSystem,
    name: &str,
    environment: Environment,
    problems: &mut Vec<Diagnostic>,
) -> Vec<ServedKind> {
    let missing = || {
        Diagnostic::new(Code::MissingFile, name, "no such file")
            .help("run this in a project's folder, or name the file with --watches-file")
    };
    let document = match Document::read(fs, name).and_then(|document| document.ok_or_else(missing)) {
        Ok(document) => document,
        Err(problem) => {
            problems.push(problem);
            return Vec::new();
        }
    };
    if document.value.list("").is_empty() {
        let example = "write `- {group: apps.example.com, version: v1, kind: WebApp, bundle: bundles/webapp}`";
        problems.push(
            document.problem(Code::InvalidValue, &[], "this file must be a list with at least one kind").help(example),
        );
    }
    let mut served_kinds: Vec<ServedKind> = Vec::new();
    for index in 0..document.value.list("").len() {
        let known = problems.len();
        let Some(entry) = document.typed::<WatchesEntry>(&at![index], problems) else { continue };
        if entry.bundle.is_none() && entry.chart.is_none() {
            // After a key was refused, the missing one is most likely that same key.
            let problem = document.problem(Code::MissingKey, &at![index], "the key `bundle` is missing here");
            problems.extend((problems.len() == known).then(|| problem.help("name a `bundle`, or a Helm `chart`")));
            continue;
        }
        let ignored_keys =
            if entry.bundle.is_none() { take_ignored_keys(&document, index, problems, known) } else { Vec::new() };
        let Some(served) = compile(entry, &document, index, fs, environment, problems) else { continue };
        let served = ServedKind { ignored_keys, ..served };
        if served_kinds.iter().any(|other| other.kind.same(&served.kind) && other.bundle_name == served.bundle_name) {
            let kind = served.kind.qualified();
            let (message, help) = match &served.bundle_name {
                None => (
                    format!("{kind} is listed twice"),
                    "list it once, at its stored version; its other `versions` go in bundle.yaml",
                ),
                Some(name) => (format!("{kind} has two bundles called {name}"), "give this entry a `name` of its own"),
            };
            problems.push(document.problem(Code::Duplicate, &at![index], message).help(help));
        }
        served_kinds.push(served);
    }
    served_kinds
}

/// Takes the unknown keys of a chart's entry out of `problems[start..]`. The Helm operator passes over a key that it
/// does not know, so a project that comes from it may well have one.
fn take_ignored_keys(
    document: &Document,
    index: usize,
    problems: &mut Vec<Diagnostic>,
    start: usize,
) -> Vec<Diagnostic> {
    let keys = document.value[index].as_object().into_iter().flat_map(Map::keys);
    // A typo of `rollout` stays an error, as it would send a release to every resource at once.
    let keys = keys.filter(|key| did_you_mean(key, ["rollout"]).is_none());
    let places = Vec::from_iter(keys.map(|key| document.place(&at![index, key.as_str()]).narrowed_to(key)));
    problems
        .extract_if(start.., |problem| problem.code == Code::UnknownKey && places.contains(&problem.place))
        .collect()
}

/// What is wrong with a group, a version and a kind, each with the name of the one at fault.
pub fn naming_faults(group: &str, version: &str, kind: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rules = [
        (
            group.contains('.') && group.split('.').all(is_dns_label),
            "group",
            "a group is a lower-case domain name with a dot in it, such as apps.example.com",
        ),
        (is_api_word(version), "version", "a version is a lower-case word, such as v1 or v1alpha1"),
        (is_api_word(&kind.to_lowercase()), "kind", "a kind is a word of letters and digits, such as WebApp"),
    ];
    rules.into_iter().filter(|(holds, ..)| !holds).map(|(_, key, why)| (key, why))
}

/// The bundle that an entry names, or one that stands for its chart.
fn load_bundle(
    entry: &WatchesEntry,
    document: &Document,
    index: usize,
    fs: &dyn FileSystem,
    problems: &mut Vec<Diagnostic>,
) -> Option<Bundle> {
    let has_bundle = entry.bundle.is_some();
    for (key, is_set, why, help) in [
        (
            "chart",
            has_bundle && entry.chart.is_some(),
            "a kind has a bundle or a chart",
            "to use both, name the chart under `charts` in bundle.yaml",
        ),
        ("kinds", has_bundle && entry.kinds.is_some(), "`kinds` is for a chart here", "move it to bundle.yaml"),
        ("dryRunOption", has_bundle && entry.dry_run_option.is_some(), "`dryRunOption` is for a chart", "remove it"),
        ("vars", !has_bundle && !entry.vars.is_empty(), "a chart cannot read `vars`", "use `overrideValues`"),
    ] {
        problems.extend(is_set.then(|| document.problem(Code::ConflictingKeys, &at![index, key], why).help(help)));
    }
    if let Some(folder) = &entry.bundle {
        return Bundle::load(fs, tidy_path(folder), document.place(&at![index, "bundle"]), problems);
    }
    let mut kinds = Vec::new();
    let mut plurals = Vec::new();
    for (number, listed) in entry.kinds.iter().flatten().enumerate() {
        let kind = Gvk::new(&listed.api_version, &listed.kind);
        if let Some(plural) = &listed.plural {
            problems.extend(plural_fault(document, &at![index, "kinds", number], plural));
            plurals.push((kind.clone(), plural.clone()));
        }
        kinds.push(kind);
    }
    let named_at = document.place(&at![index, "chart"]);
    let chart = ChartSource::load(fs, tidy_path(entry.chart.as_ref()?), &named_at, problems)?;
    Some(Bundle::of_chart(chart, kinds, plurals))
}

fn compile(
    mut entry: WatchesEntry,
    document: &Document,
    index: usize,
    fs: &dyn FileSystem,
    environment: Environment,
    problems: &mut Vec<Diagnostic>,
) -> Option<ServedKind> {
    let mut report = |code, path: &[Segment], message: &dyn ToString| {
        problems.push(document.problem(code, &[&at![index], path].concat(), message.to_string()));
    };
    let kind = Gvk::new(format!("{}/{}", entry.group, entry.version).trim_start_matches('/'), &entry.kind);
    let is_builtin = kinds::has_builtin_group(&kind);
    // The first release took any group with a dot, such as networking.k8s.io. Such an entry must keep its children.
    let manages_status = entry.manage_status.unwrap_or(!is_builtin || entry.group.contains('.'));
    for (key, why) in naming_faults(&entry.group, &entry.version, &entry.kind) {
        match key {
            "group" if is_builtin && manages_status => {
                report(Code::ConflictingKeys, &at!["manageStatus"], &"Kubernetes keeps the status of this kind itself");
            }
            "group" if is_builtin => {}
            _ => report(Code::InvalidValue, &at![key], &why),
        }
    }
    if !manages_status && entry.chart.is_some() {
        let why = "a chart by itself needs the resource's status; name it under `charts` in a bundle";
        report(Code::ConflictingKeys, &at!["chart"], &why);
    }
    if !manages_status && entry.rollout.is_some() {
        let why = "a `rollout` is counted from the resources' status, and this kind has `manageStatus: false`";
        report(Code::ConflictingKeys, &at!["rollout"], &why);
    }
    if manages_status && entry.name.is_some() {
        report(Code::ConflictingKeys, &at!["name"], &"`name` is for a kind with `manageStatus: false`");
    }
    let folder_name = entry.bundle.as_deref().and_then(|folder| tidy_path(folder).rsplit('/').next());
    let folder_name = dns_name(folder_name.filter(|name| !name.starts_with('.')).unwrap_or("bundle"), 63);
    let bundle_name = (!manages_status).then(|| entry.name.clone().unwrap_or(folder_name));
    if bundle_name.as_deref().is_some_and(|name| !is_dns_label(name)) {
        report(Code::InvalidValue, &at!["name"], &"a name has lower-case letters, digits and -");
    }
    if let Err(error) = entry.selector.check() {
        report(Code::InvalidValue, &at!["selector"], &error);
    }
    let mut reconcile_period = None;
    match entry.reconcile_period.as_deref().map(quantity::duration).transpose() {
        Ok(period) => reconcile_period = period,
        Err(error) => report(Code::InvalidValue, &at!["reconcilePeriod"], &error),
    }
    let vars = entry.vars.iter_mut().map(|(key, value)| ("vars", key, value));
    let override_values = entry.override_values.iter_mut().map(|(key, value)| ("overrideValues", key, value));
    // As in the Helm operator, a variable that is not set is empty in a chart's values.
    let environment = Environment { strict: environment.strict && entry.chart.is_none(), ..environment };
    let mut read = Vec::new();
    for (section, key, value) in vars.chain(override_values) {
        if let Err(error) = environment.expand(value, &mut read) {
            report(Code::EnvironmentVariable, &at![section, key.as_str()], &error);
        }
    }
    let mut allowed_namespaces = None;
    let globs = entry.allowed_namespaces.take().or(entry.chart.as_ref().map(|_| vec!["*".to_owned()]));
    match globs.map(|globs| globs.iter().map(|glob| namespace_pattern(glob)).collect()).transpose() {
        Ok(patterns) => allowed_namespaces = patterns,
        Err(error) => report(Code::InvalidValue, &at!["allowedNamespaces"], &error),
    }
    let bundle = load_bundle(&entry, document, index, fs, problems)?;
    if !manages_status {
        problems.extend(unmanaged::refusals(&bundle, &kind));
    }
    // A chart's `overrideValues` can also read variables with `env`.
    let read = RefCell::new(read);
    let lookup = |name: &str| {
        read.borrow_mut().push((name.to_owned(), None));
        (environment.lookup)(name)
    };
    let environment = Environment { lookup: &lookup, ..environment };
    let mut overrides = json!({});
    for (key, value) in entry.override_values {
        if let Err(error) = overrides::set(&mut overrides, &key, value, &bundle, environment) {
            problems.push(document.problem(Code::InvalidValue, &at![index, "overrideValues", key.as_str()], error));
        }
    }
    bundle.fold(&mut overrides);
    let without_default = if entry.chart.is_some() { Fallback::Empty } else { Fallback::Error };
    let fallback = |default: Option<String>| default.map_or(without_default.clone(), Fallback::Default);
    let variables = read.take().into_iter().map(|(name, default)| (name, fallback(default))).collect();
    let patches = compile_patches(entry.patches, &bundle, document, index, problems);
    let rollout = entry.rollout.map(|steps| {
        problems.extend(rollout::clashes(&bundle));
        let written = &document.value[index];
        let settings =
            json!([kind.api_version, entry.vars, overrides, written["patches"], written["allowedNamespaces"]]);
        Rollout {
            revision: rollout::revision(&bundle, &settings),
            steps: rollout::steps(steps, document, index, problems),
        }
    });
    Some(ServedKind {
        kind,
        bundle_name,
        bundle,
        selector: entry.selector,
        reconcile_period,
        max_concurrent_reconciles: entry.max_concurrent_reconciles,
        watch_dependent_resources: entry.watch_dependent_resources.unwrap_or(true),
        allowed_namespaces,
        vars: entry.vars.into(),
        overrides,
        variables,
        patches,
        rollout,
        crd: None,
        ignored_keys: Vec::new(),
    })
}

fn compile_patches(
    written: Vec<PatchEntry>,
    bundle: &Bundle,
    document: &Document,
    index: usize,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Patch> {
    let mut patches = Vec::new();
    for (number, PatchEntry { target, patch }) in written.into_iter().enumerate() {
        let here = at![index, "patches", number];
        if let Some(name) = target.template.as_deref().filter(|name| bundle.source(name).is_none()) {
            let message = format!("the bundle has no template `{name}`");
            let help = suggest(name, bundle.sources.iter().map(|source| source.name.as_str()));
            problems.push(document.problem(Code::UnknownTemplate, &at![&here; "target"], message).help(help));
        }
        let operations = (0..patch.len()).filter_map(|n| document.typed(&at![&here; "patch", n], problems)).collect();
        patches.push(Patch { target, operations, place: document.place(&here) });
    }
    patches
}
