//! The charts of a project: `chart` in watches.yaml, and `charts` in bundle.yaml.

use std::collections::BTreeSet;
use std::io;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::compiler::Compiler;
use super::document::at;
use super::files::{self, EntryType, FileSystem, inside, tidy_path, unreadable};
use super::manifest::Manifest;
use crate::helm::{Allowance, Capabilities, Chart, ChartFiles, IgnoreRules, Offline, Release, Situation};
use crate::jinja::Expr;
use crate::model::diagnostic::{Code, Diagnostic, OrReport, Place};
use crate::model::identity::{Gvk, Scope};

/// A chart, and how a resource comes to its release.
pub struct ChartSource {
    pub chart: Chart,
    /// The release's values. With `None`, they are the resource's spec.
    pub values: Option<Expr>,
    /// The release's name. With `None`, it is the resource's name.
    pub release: Option<Expr>,
    /// The release's namespace, which only a cluster-scoped kind gives.
    pub namespace: Option<Expr>,
    pub when: Option<Expr>,
    /// The kinds that it renders for the bundle's examples. That takes a preview, so `tools::load` sets it.
    pub example_kinds: OnceLock<BTreeSet<Gvk>>,
    own_kinds: OnceLock<BTreeSet<Gvk>>,
    looked_up_kinds: OnceLock<BTreeSet<Gvk>>,
}

impl ChartSource {
    /// The chart at `path`, whose values are the spec. `named_at` is where a file names it.
    pub fn load(fs: &dyn FileSystem, path: &str, named_at: &Place, problems: &mut Vec<Diagnostic>) -> Option<Self> {
        let chart = load_chart(fs, path, named_at).or_report(problems)?;
        problems.extend(chart.faults());
        Some(Self {
            chart,
            values: None,
            release: None,
            namespace: None,
            when: None,
            example_kinds: OnceLock::new(),
            own_kinds: OnceLock::new(),
            looked_up_kinds: OnceLock::new(),
        })
    }

    /// Whether it serves a kind by itself, as in the Helm operator.
    pub fn is_sole(&self) -> bool {
        self.values.is_none()
    }

    /// The kinds that its calls of `lookup` spell.
    pub fn looked_up_kinds(&self) -> &BTreeSet<Gvk> {
        self.looked_up_kinds.get_or_init(|| self.chart.spelled_lookups())
    }

    /// The kinds that its text spells, and those that it renders with its defaults and for the examples.
    pub fn kinds(&self) -> impl Iterator<Item = &Gvk> {
        self.own_kinds().iter().chain(self.example_kinds.get().into_iter().flatten())
    }

    fn own_kinds(&self) -> &BTreeSet<Gvk> {
        self.own_kinds.get_or_init(|| {
            let release = Release { name: "release", namespace: "default" };
            let situation = Situation { release, capabilities: &Capabilities::default() };
            let rendered = self.chart.render(&json!({}), situation, &mut Offline).unwrap_or_default();
            let kinds = rendered.objects.iter().map(|one| one.object.kind());
            let kinds = kinds.filter(|kind| !kind.api_version.is_empty() && !kind.kind.is_empty());
            kinds.chain(self.chart.spelled_kinds()).collect()
        })
    }
}

/// The entries of `charts` that load, by name.
pub(super) fn compile(
    compiler: &mut Compiler,
    manifest: &Manifest,
    fs: &dyn FileSystem,
    folder: &str,
) -> Vec<(String, ChartSource)> {
    let mut charts = Vec::new();
    for (name, written) in &manifest.charts {
        let here = at!["charts", name.as_str()];
        let values = written.values.clone().unwrap_or_else(|| json!({}));
        let expr = compiler.expr(&values, &at![&here; "values"]);
        if !values.is_object() && !matches!(expr, Expr::Template(_)) {
            let help = "write a map, or an expression such as \"{{ spec.cache }}\"";
            compiler.report(Code::InvalidValue, &at![&here; "values"], "a chart's values must be a map", help);
        }
        let release = written.release.as_deref().map(|text| compiler.expr(&Value::from(text), &at![&here; "release"]));
        let namespace = written.namespace.as_deref().map(|text| compiler.expr(&text.into(), &at![&here; "namespace"]));
        if namespace.is_some() && manifest.scope != Some(Scope::Cluster) {
            let why = "a release stays in its resource's namespace";
            compiler.report(
                Code::ConflictingKeys,
                &at![&here; "namespace"],
                why,
                "remove this, or set `scope: Cluster`",
            );
        }
        let when = written.when.as_ref().map(|when| compiler.flag(when, &at![&here; "when"]));
        let path =
            if written.path.starts_with('/') { written.path.clone() } else { inside(folder, tidy_path(&written.path)) };
        let named_at = compiler.document.place(&at![&here; "path"]);
        let loaded = ChartSource::load(fs, &path, &named_at, compiler.problems);
        charts.extend(
            loaded.map(|chart| (name.clone(), ChartSource { values: Some(expr), release, namespace, when, ..chart })),
        );
    }
    charts
}

/// The chart in a folder or an archive.
pub fn load_chart(fs: &dyn FileSystem, path: &str, named_at: &Place) -> Result<Chart, Diagnostic> {
    let read = |path: &str| fs.read(path).map_err(|cause| unreadable(path, cause));
    let mut allowance = Allowance::default();
    let files = if fs.entries(path).map_err(|cause| unreadable(path, cause))?.is_some() {
        read_folder(fs, path, &mut allowance)?
    } else if let Some(archive) = read(path)? {
        ChartFiles::unpack(path, &archive, &mut allowance)?
    } else {
        let problem = named_at.problem(Code::MissingFile, format!("there is no chart at {path}"));
        return Err(problem.help("name a chart's folder or its .tgz; yop fetches nothing, so `helm pull` it first"));
    };
    Chart::load(files, allowance, &read)
}

/// All that `.helmignore` does not leave out.
fn read_folder(fs: &dyn FileSystem, top: &str, allowance: &mut Allowance) -> Result<ChartFiles, Diagnostic> {
    let rules = IgnoreRules::parse(files::read(fs, &inside(top, ".helmignore"))?.as_ref())?;
    let mut chart = ChartFiles::new(top);
    let mut folders = vec![".".to_owned()];
    while let Some(folder) = folders.pop() {
        let folder_path = if folder == "." { top.to_owned() } else { inside(top, &folder) };
        let entries = fs.entries(&folder_path).map_err(|cause| unreadable(&folder_path, cause))?;
        for (name, found) in entries.unwrap_or_default() {
            let name = inside(&folder, &name);
            let path = inside(top, &name);
            match found {
                _ if rules.leave_out(&name, found == EntryType::Folder) => {}
                EntryType::Folder => {
                    allowance.take(top, name.len())?;
                    folders.push(name);
                }
                EntryType::File => {
                    let bytes = fs.read(&path).and_then(|bytes| bytes.ok_or(io::ErrorKind::NotFound.into()));
                    chart.add(name, bytes.map_err(|cause| unreadable(&path, cause))?, allowance)?;
                }
                EntryType::Other => {
                    let problem = Diagnostic::new(Code::UnreadableFile, path, "this is neither a file nor a folder");
                    return Err(problem.help("mend the link, remove it, or name it in .helmignore"));
                }
            }
        }
    }
    Ok(chart)
}
