//! `import`: the helpers and the types that a bundle takes from other folders.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::bundle_files::{Folder, read_settings, read_templates};
use super::document::{Document, at};
use super::files::{FileSystem, inside};
use super::manifest::Manifest;
use crate::helm::clean_path;
use crate::jinja::is_helper;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::schema::{self, Types};

/// What has come from other folders.
#[derive(Default)]
pub struct Imports {
    pub helpers: Folder,
    pub types: Map<String, Value>,
    /// The folder that gave each helper and each type.
    origins: BTreeMap<String, String>,
    visited: BTreeSet<String>,
}

impl Imports {
    /// All that the bundle in `folder` imports, also by way of other imports.
    pub fn read(
        fs: &dyn FileSystem,
        folder: &str,
        document: &Document,
        manifest: &Manifest,
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut imports = Self { visited: [resolve(folder, ".")].into(), ..Self::default() };
        imports.follow(fs, folder, document, manifest, problems);
        imports
    }

    fn follow(
        &mut self,
        fs: &dyn FileSystem,
        folder: &str,
        document: &Document,
        manifest: &Manifest,
        problems: &mut Vec<Diagnostic>,
    ) {
        for (index, written) in manifest.import.iter().enumerate() {
            let other = resolve(folder, written);
            if !self.visited.insert(other.clone()) {
                continue;
            }
            let place = document.place(&at!["import", index]);
            let settings = read_settings(fs, &inside(&other, "bundle"), problems);
            let theirs: Manifest =
                settings.value.as_object().and_then(|_| settings.typed(&[], problems)).unwrap_or_default();
            let templates = inside(&other, "templates");
            let has_templates = fs.entries(&templates).is_ok_and(|entries| entries.is_some());
            let helpers = read_templates(fs, if has_templates { &templates } else { &other }, is_helper, problems);
            let names = Vec::from_iter(helpers.files.keys().chain(helpers.binaries.keys()).chain(theirs.types.keys()));
            if names.is_empty() && theirs.import.is_empty() {
                let problem = place.problem(Code::MissingFile, format!("{other} has no helper and no `types`"));
                problems.push(problem.help("name a folder with files such as _labels.yaml, relative to this file"));
            }
            for name in names {
                if let Some(first) = self.origins.insert(name.clone(), other.clone()) {
                    let problem = place.problem(Code::Duplicate, format!("both {first} and {other} have `{name}`"));
                    problems.push(problem.help("rename one of them"));
                }
            }
            self.helpers.files.extend(helpers.files);
            self.helpers.binaries.extend(helpers.binaries);
            self.types.extend(theirs.types.clone());
            self.follow(fs, &other, &settings, &theirs, problems);
            problems.extend(self.faults_in_types(&settings, &theirs));
        }
    }

    /// The faults in the `types` of an imported bundle.yaml. They are checked here so that they point at that file.
    fn faults_in_types(&self, document: &Document, manifest: &Manifest) -> Vec<Diagnostic> {
        let types = Types::new(&self.types);
        let check = |name: &String| schema::field_schema(name, &types, &at!["types", name.as_str()]).err();
        let violations = manifest.types.keys().filter_map(check).flatten();
        violations.map(|violation| document.schema_problem(violation)).collect()
    }
}

/// The shortest way to write the path that leads from a folder, so that two ways to one folder read alike.
fn resolve(folder: &str, path: &str) -> String {
    if path.starts_with('/') { clean_path(path) } else { clean_path(&format!("{folder}/{path}")) }
}
