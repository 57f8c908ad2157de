//! A bundle's sources of objects, and their order.

use std::collections::BTreeMap;

use super::charts::ChartSource;
use super::compiler::Compiler;
use super::document::at;
use super::manifest::{Child, Manifest};
use super::object_settings::{self, ObjectPolicy};
use super::policy;
use super::policy::Policy;
use crate::model::diagnostic::Code;
use crate::model::identity::Gvk;

/// Something that gives objects.
pub struct Source {
    pub name: String,
    pub content: Content,
    /// The kinds that a template's text spells out. Those of a chart take longer to find: see [`ChartSource::kinds`].
    pub kinds: Vec<Gvk>,
    pub after: Vec<String>,
    /// The length of the longest chain of `after` that leads to it.
    pub depth: u32,
    /// What each of its objects gets, unless `objects` says otherwise.
    pub policy: Policy,
    pub objects: Vec<ObjectPolicy>,
}

pub enum Content {
    /// Its path inside templates/.
    Template(String),
    Chart(Box<ChartSource>),
}

impl Source {
    /// The one source of a kind that a chart serves by itself. Its objects may be anywhere.
    pub(super) fn sole(chart: ChartSource) -> Self {
        Self {
            name: "chart".to_owned(),
            content: Content::Chart(Box::new(chart)),
            kinds: Vec::new(),
            after: Vec::new(),
            depth: 0,
            policy: Policy { cross_namespace: true, ..Policy::default() },
            objects: Vec::new(),
        }
    }

    /// A template's path inside templates/.
    pub fn template(&self) -> Option<&str> {
        if let Content::Template(file) = &self.content { Some(file) } else { None }
    }

    pub fn chart(&self) -> Option<&ChartSource> {
        if let Content::Chart(chart) = &self.content { Some(chart) } else { None }
    }

    /// Its policy, and that of each entry of `objects`.
    pub fn policies(&self) -> impl Iterator<Item = &Policy> {
        [&self.policy].into_iter().chain(self.objects.iter().map(|entry| &entry.policy))
    }

    pub fn has_result(&self) -> bool {
        self.policies().any(|policy| policy.result.is_some())
    }

    /// Whether it is rendered only while the resource is being deleted.
    pub fn is_hook(&self) -> bool {
        self.policy.hook.is_some()
    }
}

/// The sources, in an order in which each comes later than those in its `after`.
pub fn compile(compiler: &mut Compiler, manifest: &Manifest, contents: Vec<(String, Content)>) -> Vec<Source> {
    for name in manifest.children.keys() {
        compiler.require_source(name, &at!["children", name.as_str()]);
    }
    policy::check_defaults(compiler, &manifest.child_defaults);
    let mut sources = Vec::new();
    for (name, content) in contents {
        let own = manifest.children.get(&name).cloned().flatten().unwrap_or_default();
        let here = at!["children", name.as_str()];
        if own.hook.is_some() && matches!(content, Content::Chart(_)) {
            let help = "give the chart's objects the annotation `helm.sh/hook: pre-delete`, or use a template";
            compiler.report(Code::ConflictingKeys, &at![&here; "hook"], "a whole chart cannot be a hook", help);
        }
        let policy = policy::compile(compiler, &own, &manifest.child_defaults, &here);
        let kinds = match &content {
            Content::Template(file) => compiler.jinja.spelled_kinds(file),
            Content::Chart(_) => Vec::new(),
        };
        let runs = |kind: &Gvk| matches!((kind.group(), kind.kind.as_str()), ("batch", "Job") | ("", "Pod"));
        if own.result.is_some() && !kinds.is_empty() && !kinds.iter().any(runs) {
            let message = "only a Job or a Pod has a result, and this template renders neither";
            compiler.report(Code::ConflictingKeys, &at![&here; "result"], message, "remove it");
        }
        sources.push(Source {
            objects: object_settings::compile(compiler, &own, &policy, &here),
            policy,
            after: after(compiler, &name, &own, &manifest.child_defaults),
            kinds,
            depth: 0,
            name,
            content,
        });
    }
    sort(compiler, sources)
}

fn after(compiler: &mut Compiler, name: &str, own: &Child, defaults: &Child) -> Vec<String> {
    let (names, at) = match (&own.after, &defaults.after) {
        (Some(names), _) => (names, at!["children", name, "after"].to_vec()),
        // A default `after` does not apply to hooks, nor to the templates that it names.
        (None, Some(names)) if own.hook.is_none() && !names.iter().any(|other| other == name) => {
            (names, at!["childDefaults", "after"].to_vec())
        }
        _ => return Vec::new(),
    };
    names.iter().filter(|name| compiler.require_source(name, &at)).cloned().collect()
}

/// Orders sources by depth and then by name.
fn sort(compiler: &mut Compiler, mut pending: Vec<Source>) -> Vec<Source> {
    let hooks: Vec<String> =
        pending.iter().filter(|source| source.is_hook()).map(|source| source.name.clone()).collect();
    for source in &pending {
        if let Some(other) = source.after.iter().find(|other| hooks.contains(other) != source.is_hook()) {
            let message = format!("`{}` cannot come after `{other}`, because only one of them is a hook", source.name);
            compiler.report(
                Code::InvalidOrder,
                &at!["children", source.name.as_str(), "after"],
                message,
                "remove it; a hook sees all children anyway",
            );
        }
    }
    let mut sorted = Vec::new();
    let mut depths = BTreeMap::new();
    for depth in 0.. {
        let wave: Vec<_> =
            pending.extract_if(.., |source| source.after.iter().all(|name| depths.contains_key(name))).collect();
        if wave.is_empty() {
            break;
        }
        depths.extend(wave.iter().map(|source| (source.name.clone(), depth)));
        sorted.extend(wave.into_iter().map(|source| Source { depth, ..source }));
    }
    let mut chain: Vec<&str> = Vec::new();
    let mut next = pending.first();
    while let Some(source) = next {
        if let Some(start) = chain.iter().position(|name| *name == source.name) {
            let message = format!("`after` goes in a circle: {} → {}", chain[start..].join(" → "), source.name);
            compiler.report(
                Code::InvalidOrder,
                &at!["children", source.name.as_str(), "after"],
                message,
                "remove one of these links",
            );
            break;
        }
        chain.push(&source.name);
        next = pending.iter().find(|other| source.after.contains(&other.name));
    }
    sorted
}
