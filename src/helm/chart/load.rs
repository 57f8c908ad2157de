//! From a chart's files to a chart that can be rendered any number of times.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::Value;

use super::files::{Allowance, ChartFiles};
use super::map_file::MapFile;
use super::metadata::Metadata;
use super::output::{self, ChartObject, Origin};
use super::schema::{ReadFile, Schema};
use crate::helm::fault::{self, Source};
use crate::helm::go::path;
use crate::helm::template::{Parsed, parse};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::hash::digest;
use crate::model::json::encode;
use crate::model::limits;
use crate::model::text_file::TextFile;

/// A loaded chart. An error in a template, a schema or a CRD does not fail the load: it is stored, and counts only when
/// its chart is switched on.
pub struct Chart {
    /// The path of its folder or archive in the project.
    pub path: String,
    pub(super) manifest: MapFile,
    pub(super) metadata: Metadata,
    /// values.yaml.
    pub(super) defaults: Value,
    pub(super) defaults_as_json: OnceLock<String>,
    pub(super) schema: Option<Result<Schema, Diagnostic>>,
    pub(super) templates: Vec<TemplateFile>,
    /// What `.Files` has.
    pub(super) files: ChartFiles,
    pub(super) subcharts: Vec<Chart>,
    crds: OnceLock<Result<Vec<ChartObject>, Diagnostic>>,
    digest: OnceLock<String>,
}

pub(super) struct TemplateFile {
    /// Its path in the chart.
    pub name: String,
    pub source: Arc<Source>,
    parsed: OnceLock<fault::Result<Parsed>>,
}

impl TemplateFile {
    pub fn parsed(&self) -> fault::Result<&Parsed> {
        self.parsed.get_or_init(|| parse(&self.source)).as_ref().map_err(Clone::clone)
    }

    /// A helper only defines templates, and has no output.
    pub fn is_helper(&self) -> bool {
        path::base(&self.name).starts_with('_')
    }
}

struct Loader<'a> {
    allowance: Allowance,
    read: ReadFile<'a>,
}

impl Chart {
    /// Loads a chart that is to be installed. `allowance` has counted its files, and `read` finds what its schema refers to.
    pub fn load(files: ChartFiles, allowance: Allowance, read: ReadFile) -> Result<Self, Diagnostic> {
        let chart = Loader { allowance, read }.chart(files, 0)?;
        if chart.metadata.is_library() {
            let problem = chart.manifest.problem(&["type".into()], "a library chart cannot be installed");
            return Err(problem.help("name the chart that depends on it"));
        }
        chart.check_dependencies()?;
        Ok(chart)
    }

    /// What fails whatever the values are.
    pub fn faults(&self) -> Vec<Diagnostic> {
        let of_templates = self.templates.iter().filter_map(|file| file.parsed().err());
        let of_schema = self.schema.iter().filter_map(|schema| schema.as_ref().err().cloned());
        of_templates.map(|fault| fault.into_diagnostic(&self.path)).chain(of_schema).collect()
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn version(&self) -> &str {
        &self.metadata.version
    }

    /// A hash of all that a rendering can depend on. Clusters store it, so what goes into it is fixed.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| {
            let templates = self.templates.iter().map(|file| (&file.name, &file.source.text));
            let files =
                BTreeMap::from_iter(templates.chain(&self.files.files).map(|(name, text)| (name, digest(text))));
            let subcharts = Vec::from_iter(self.subcharts.iter().map(Self::digest));
            digest(encode(&(&self.manifest.value, &self.defaults, files, subcharts)))
        })
    }

    pub fn description(&self) -> &str {
        &self.metadata.description
    }

    pub fn defaults(&self) -> &Value {
        &self.defaults
    }

    /// values.schema.json.
    pub fn schema(&self) -> Option<&Value> {
        Some(self.schema.as_ref()?.as_ref().ok()?.document())
    }

    /// This chart and its subcharts at any depth, whether they are switched on or not.
    pub(super) fn family(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.subcharts.iter().flat_map(Self::family)).collect()
    }

    /// The objects in its own `crds/`.
    pub(super) fn crds(&self) -> Result<&[ChartObject], Diagnostic> {
        let read = || {
            let mut objects = Vec::new();
            for (name, bytes) in &self.files.files {
                let extension = path::extension(name).to_lowercase();
                if name.starts_with("crds/") && [".yaml", ".yml", ".json"].contains(&extension.as_str()) {
                    let source = Source { path: Some(self.files.path_of(name)), text: bytes.clone() };
                    objects.extend(output::crd_objects(&Origin(Arc::new(source)))?);
                }
            }
            Ok(objects)
        };
        self.crds.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    /// As in Helm, only the names of the outermost chart's dependencies are looked for.
    fn check_dependencies(&self) -> Result<(), Diagnostic> {
        let names = self.metadata.dependencies.iter().flatten().map(|dependency| dependency.name.as_str());
        let missing = Vec::from_iter(names.filter(|name| !self.subcharts.iter().any(|chart| chart.name() == *name)));
        if missing.is_empty() {
            return Ok(());
        }
        let message = format!("the chart's charts/ folder lacks what it depends on: {}", missing.join(", "));
        let help = format!("yop fetches nothing; run `helm dependency build {}`", self.path);
        Err(self.manifest.problem(&["dependencies".into()], message).help(help))
    }
}

impl Loader<'_> {
    fn chart(&mut self, mut files: ChartFiles, depth: usize) -> Result<Chart, Diagnostic> {
        if depth > limits::SUBCHART_DEPTH {
            let message = format!("subcharts are nested more than {} deep", limits::SUBCHART_DEPTH);
            return Err(Diagnostic::new(Code::LimitExceeded, files.path, message));
        }
        let manifest = map_file(&files, "Chart.yaml")?.ok_or_else(|| {
            Diagnostic::new(Code::InvalidChart, &files.path, "this is no chart, as it has no Chart.yaml")
        })?;
        let metadata = Metadata::read(&manifest, map_file(&files, "requirements.yaml")?.as_ref())?;
        let defaults = map_file(&files, "values.yaml")?.map(|file| file.value).unwrap_or_default();
        for lock in ["Chart.lock", "requirements.lock"] {
            map_file(&files, lock)?;
        }
        let schema = files.files.remove("values.schema.json");
        let schema = schema.map(|bytes| Schema::compile(files.path_of("values.schema.json"), &bytes, self.read));
        let is_old = metadata.api_version == "v1";
        files.files.retain(|name, _| match name.as_str() {
            "Chart.yaml" | "Chart.lock" | "values.yaml" => false,
            "requirements.yaml" | "requirements.lock" => is_old,
            _ => true,
        });
        let mut templates = Vec::new();
        for (name, text) in take_files(&mut files, |name| name.starts_with("templates/")) {
            let source = Arc::new(Source { path: Some(files.path_of(&name)), text });
            templates.push(TemplateFile { name, source, parsed: OnceLock::new() });
        }
        templates.retain(|file| file.is_helper() || !metadata.is_library());
        let subcharts = self.subcharts(&mut files, depth)?;
        let path = files.path.clone();
        Ok(Chart {
            path,
            manifest,
            metadata,
            defaults,
            schema,
            templates,
            files,
            subcharts,
            defaults_as_json: OnceLock::new(),
            crds: OnceLock::new(),
            digest: OnceLock::new(),
        })
    }

    /// Loads the subcharts in `charts/`, and takes their files out of `files`.
    fn subcharts(&mut self, files: &mut ChartFiles, depth: usize) -> Result<Vec<Chart>, Diagnostic> {
        let mut found: BTreeMap<String, ChartFiles> = BTreeMap::new();
        for (name, bytes) in take_files(files, |name| name.starts_with("charts/") && !name.ends_with(".prov")) {
            let below = &name["charts/".len()..];
            let (top, inner) = below.split_once('/').unwrap_or((below, ""));
            let path = files.path_of(&format!("charts/{top}"));
            if top.starts_with(['_', '.']) {
                continue;
            } else if inner.is_empty() && top.ends_with(".tgz") {
                found.insert(top.to_owned(), ChartFiles::unpack(&path, &bytes, &mut self.allowance)?);
            } else {
                found.entry(top.to_owned()).or_insert_with(|| ChartFiles::new(&path)).files.insert(inner.into(), bytes);
            }
        }
        found.into_values().map(|files| self.chart(files, depth + 1)).collect()
    }
}

fn map_file(files: &ChartFiles, name: &str) -> Result<Option<MapFile>, Diagnostic> {
    files.files.get(name).map(|bytes| MapFile::parse(TextFile::decode(&files.path_of(name), bytes)?)).transpose()
}

fn take_files(files: &mut ChartFiles, is_wanted: fn(&str) -> bool) -> Vec<(String, Bytes)> {
    files.files.extract_if(.., |name, _| is_wanted(name)).collect()
}
