//! The files that `yopctl init` writes.

mod clean;
mod import;
mod lift;

use super::generate;
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::Gvk;
use crate::model::object::Object;
use crate::model::yaml;
use crate::project::{Environment, MemoryFiles, Project};

pub const WATCHES_HEAD: &str =
    "# yaml-language-server: $schema=schemas/watches.json\n# Which bundle serves which kind.\n";

const STARTER: [(&str, &str); 5] = [
    ("bundle.yaml", include_str!("starter/bundle.yaml")),
    ("templates/deployment.yaml", include_str!("starter/deployment.yaml")),
    ("templates/service.yaml", include_str!("starter/service.yaml")),
    ("examples/hello.yaml", include_str!("starter/example.yaml")),
    ("tests/basics.yaml", include_str!("starter/test.yaml")),
];

#[derive(Debug, thiserror::Error)]
pub enum InitError {
    #[error("the manifests hold nothing to make a template of\n  help: leave out --from to start from a sample")]
    NothingToImport,
    #[error("these manifests make no valid bundle: {}", .0.brief())]
    InvalidBundle(Diagnostic),
}

pub struct Scaffold {
    /// The kind's entry in watches.yaml.
    pub entry: String,
    /// The bundle's folder.
    pub bundle: String,
    /// The bundle and its CRD, by their paths in the project.
    pub files: MemoryFiles,
    /// Files that the project may have already.
    pub shared: MemoryFiles,
    pub notes: Vec<String>,
}

impl Scaffold {
    /// A bundle for `kind`, made from `manifests` if there are any.
    pub fn new(kind: &Gvk, manifests: Option<Vec<Object>>) -> Result<Self, InitError> {
        let bundle = format!("bundles/{}", kind.kind.to_lowercase());
        let entry = serde_json::json!([kind.group(), kind.version(), kind.kind]);
        let [group, version, name] = [0, 1, 2].map(|at| yaml::to_string(&entry[at]));
        let mut entry = format!("- group: {group}  version: {version}  kind: {name}  bundle: {bundle}\n");
        let schemas = generate::schema_files().into_iter().map(|file| (format!("schemas/{}", file.name), file.text));
        let mut shared: MemoryFiles = schemas.collect();
        let mut notes = Vec::new();
        let fill = |text: &str| text.replace("API_VERSION", &kind.api_version).replace("KIND", name.trim_end());
        let inner = match manifests {
            Some(manifests) => import::bundle(kind, manifests, &mut entry, &mut shared, &mut notes)
                .ok_or(InitError::NothingToImport)?,
            None => STARTER.iter().map(|(name, text)| (name.to_string(), fill(text))).collect(),
        };
        let mut files: MemoryFiles = inner.into_iter().map(|(name, text)| (format!("{bundle}/{name}"), text)).collect();
        let mut alone = files.clone();
        alone.insert("watches.yaml".into(), entry.clone());
        let project = Project::load(&alone, "watches.yaml", Environment { lookup: &|_| None, strict: true })
            .map_err(|mut problems| InitError::InvalidBundle(problems.remove(0)))?;
        files.extend(generate::crd_files(&project).into_iter().map(|file| (format!("crds/{}", file.name), file.text)));
        Ok(Self { entry, bundle, files, shared, notes })
    }
}
