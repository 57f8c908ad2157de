//! What `init` adds to a project for one kind.

use crate::model::diagnostic::Diagnostic;
use crate::model::identity::Gvk;
use crate::model::yaml;
use crate::project::{ByteFiles, Environment, MemoryFiles, Project};
use crate::tools::generate;

pub const WATCHES_HEAD: &str =
    "# yaml-language-server: $schema=schemas/watches.json\n# Which bundle serves which kind.\n";

#[derive(Debug, thiserror::Error)]
pub enum InitError {
    #[error("the manifests hold nothing to make a template of\n  help: leave out --from to start from a sample")]
    NothingToImport,
    #[error("these manifests make no valid bundle: {}", .0.brief())]
    InvalidBundle(Diagnostic),
    #[error("this chart does not load: {}", .0.brief())]
    InvalidChart(Diagnostic),
    #[error("cannot port this role: {}", .0.brief())]
    InvalidRole(Diagnostic),
}

pub struct Scaffold {
    /// The kind's entry in watches.yaml.
    pub entry: String,
    /// The path of the bundle or the chart.
    pub folder: String,
    /// The path of a resource to try.
    pub example: String,
    /// The bundle or the chart, and the CRD, by their paths in the project.
    pub files: ByteFiles,
    /// Files that the project may have already.
    pub shared: MemoryFiles,
    pub notes: Vec<String>,
}

/// An entry of watches.yaml. `key` is `bundle` or `chart`.
pub fn entry_for(kind: &Gvk, key: &str, path: &str) -> String {
    let [group, version, kind, path] =
        [kind.group(), kind.version(), &kind.kind, path].map(|text| yaml::to_string(&text));
    format!("- group: {group}  version: {version}  kind: {kind}  {key}: {path}")
}

pub fn schema_files() -> MemoryFiles {
    generate::schema_files().into_iter().map(|file| (format!("schemas/{}", file.name), file.text)).collect()
}

/// The project that has only these files and this entry.
pub fn load_alone(files: &ByteFiles, entry: &str) -> Result<Project, Diagnostic> {
    let mut alone = files.clone();
    alone.insert("watches.yaml".into(), entry.into());
    Project::load(&alone, "watches.yaml", Environment { lookup: &|_| None, strict: true })
        .map_err(|mut problems| problems.remove(0))
}
