//! Where a project's files come from.

use std::collections::BTreeMap;
use std::io;

use serde_json::Value;

use crate::model::diagnostic::{Code, Diagnostic, OrReport};
use crate::model::object::unlist;
use crate::model::text_file::TextFile;
use crate::model::yaml;

/// Files by their path relative to the folder of watches.yaml. `None` means that nothing is there.
pub trait FileSystem {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>>;

    /// The files at any depth below a folder, relative to it and sorted, without hidden ones.
    fn list(&self, folder: &str) -> io::Result<Option<Vec<String>>>;

    /// What is directly in a folder, hidden or not, by name.
    fn entries(&self, folder: &str) -> io::Result<Option<Entries>>;
}

pub type Entries = BTreeMap<String, EntryType>;

/// A link counts as what it leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum EntryType {
    File,
    Folder,
    /// Such as a pipe, or a broken link.
    Other,
}

/// A project in memory: each file's text by its path.
pub type MemoryFiles = BTreeMap<String, String>;

/// The same, where not every file is text.
pub type ByteFiles = BTreeMap<String, Vec<u8>>;

impl<T: AsRef<[u8]>> FileSystem for BTreeMap<String, T> {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.get(path).map(|text| text.as_ref().to_vec()))
    }

    fn list(&self, folder: &str) -> io::Result<Option<Vec<String>>> {
        Ok(Some(
            self.keys().filter_map(|path| Some(path.strip_prefix(folder)?.strip_prefix('/')?.to_owned())).collect(),
        ))
    }

    fn entries(&self, folder: &str) -> io::Result<Option<Entries>> {
        let below = self.list(folder)?.unwrap_or_default();
        let entries = Entries::from_iter(below.into_iter().map(|path| match path.split_once('/') {
            Some((name, _)) => (name.to_owned(), EntryType::Folder),
            None => (path, EntryType::File),
        }));
        Ok(Some(entries).filter(|entries| !entries.is_empty()))
    }
}

pub fn unreadable(path: &str, cause: io::Error) -> Diagnostic {
    Diagnostic::new(Code::UnreadableFile, path, format!("cannot read this: {cause}"))
}

/// The path of `name` in a folder, which may be `.`.
pub fn inside(folder: &str, name: &str) -> String {
    format!("{folder}/{name}").trim_start_matches("./").to_owned()
}

/// A path as a user has written it, without a leading `./` or a trailing `/`.
pub fn tidy_path(written: &str) -> &str {
    Some(written.trim_start_matches("./").trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or(".")
}

/// A text file, with Unix line ends.
pub fn read(fs: &dyn FileSystem, path: &str) -> Result<Option<TextFile>, Diagnostic> {
    let Some(bytes) = fs.read(path).map_err(|cause| unreadable(path, cause))? else { return Ok(None) };
    Ok(Some(TextFile::decode(path, &bytes)?.with_unix_line_ends()))
}

/// The files below a folder. A folder that does not exist has none.
pub fn list_files(fs: &dyn FileSystem, folder: &str, problems: &mut Vec<Diagnostic>) -> Vec<String> {
    let names = fs.list(folder).map_err(|cause| unreadable(folder, cause));
    names.or_report(problems).flatten().unwrap_or_default()
}

/// The Kubernetes objects in a file.
pub fn read_objects(fs: &dyn FileSystem, path: &str) -> Result<Vec<Value>, Diagnostic> {
    let file = read(fs, path)?.ok_or_else(|| Diagnostic::new(Code::MissingFile, path, "no such file"))?;
    Ok(yaml::documents(&file, &yaml::Literal::Kubectl)?
        .into_iter()
        .flat_map(|(_, document)| unlist(document))
        .collect())
}

/// The paths of the YAML and JSON files below a folder.
pub fn yaml_files(fs: &dyn FileSystem, folder: &str, problems: &mut Vec<Diagnostic>) -> Vec<String> {
    let names = list_files(fs, folder, problems);
    let is_yaml = |name: &String| [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
    names.into_iter().filter(is_yaml).map(|name| format!("{folder}/{name}")).collect()
}
