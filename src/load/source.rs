//! Where a project's files come from.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::diagnostic::{Diagnostic, SourceFile};
use crate::object::unlist;
use crate::yaml;

/// Files by their path relative to the folder of watches.yaml. `None` means that nothing is there.
pub trait Source {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String>;

    /// The files at any depth below a folder, relative to it and sorted, without hidden ones.
    fn list(&self, folder: &str) -> Result<Option<Vec<String>>, String>;
}

/// A project in memory: each file's text by its path.
pub type Files = BTreeMap<String, String>;

impl Source for Files {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(self.get(path).map(|text| text.clone().into_bytes()))
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<String>>, String> {
        Ok(Some(
            self.keys().filter_map(|path| Some(path.strip_prefix(folder)?.strip_prefix('/')?.to_owned())).collect(),
        ))
    }
}

/// A text file, with Unix line ends.
pub fn read(source: &dyn Source, path: &str) -> Result<Option<SourceFile>, Diagnostic> {
    let Some(bytes) = source.read(path).map_err(|cause| Diagnostic::new(path, cause))? else { return Ok(None) };
    Ok(Some(SourceFile::new(path, SourceFile::decode(path, &bytes)?.text.replace("\r\n", "\n").replace('\r', "\n"))))
}

/// The Kubernetes objects in a file.
pub fn read_objects(source: &dyn Source, path: &str) -> Result<Vec<Value>, Diagnostic> {
    let file = read(source, path)?.ok_or_else(|| Diagnostic::new(path, "no such file"))?;
    Ok(yaml::documents(&file, &yaml::Literal::Kubectl)?
        .into_iter()
        .flat_map(|(_, document)| unlist(document))
        .collect())
}

/// The paths of the YAML and JSON files below a folder.
pub fn yaml_files(source: &dyn Source, folder: &str, problems: &mut Vec<Diagnostic>) -> Vec<String> {
    let names = source.list(folder).map_err(|cause| problems.push(Diagnostic::new(folder, cause))).ok().flatten();
    let is_yaml = |name: &String| [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
    names.into_iter().flatten().filter(is_yaml).map(|name| format!("{folder}/{name}")).collect()
}
