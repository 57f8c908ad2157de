//! The files of a role that become those of `templates/`, and their names there.

use std::collections::BTreeMap;

use crate::jinja::is_yaml;
use crate::model::diagnostic::Diagnostic;
use crate::project::{FileSystem, read, unreadable};

#[derive(Clone)]
pub enum Content {
    Jinja(String),
    Verbatim(Vec<u8>),
}

#[derive(Default)]
pub struct RoleFiles {
    /// The name in templates/ for each path in the role.
    names: BTreeMap<String, String>,
    /// What is yet to be rewritten, by its name in templates/.
    pub pending: BTreeMap<String, Content>,
}

/// A helper's name starts with `_`, or one of its folders' does.
fn helper_name(name: &str) -> String {
    match name.rsplit_once('/') {
        Some((folder, file)) => format!("{folder}/_{}", file.trim_start_matches('_')),
        None => format!("_{}", name.trim_start_matches('_')),
    }
}

impl RoleFiles {
    /// All of templates/. A file that gives no object becomes a helper.
    pub fn read(role: &dyn FileSystem) -> Result<Self, Diagnostic> {
        let mut files = Self::default();
        for name in role.list("templates").map_err(|cause| unreadable("templates", cause))?.unwrap_or_default() {
            let path = format!("templates/{name}");
            let Some(file) = read(role, &path)? else { continue };
            let has_key = |key: &str| file.text.lines().any(|line| line.starts_with(key));
            let name = match has_key("apiVersion:") && has_key("kind:") {
                true if is_yaml(&name) => name,
                true => format!("{}.yaml.j2", name.trim_end_matches(".j2")),
                false => helper_name(&name),
            };
            files.add(&path, name, Content::Jinja(file.text.to_string()));
        }
        Ok(files)
    }

    pub fn has_templates(&self) -> bool {
        self.pending.keys().any(|name| !crate::jinja::is_helper(name))
    }

    /// Adds a file under this name, or if that is taken, under one with a number.
    pub fn add(&mut self, path: &str, name: String, content: Content) -> String {
        let stem = |name: &str| name.split(".y").next().unwrap_or_default().to_owned();
        let (start, extensions) = name.split_at(name.find('.').unwrap_or(name.len()));
        let numbered = (2..).map(|number| format!("{start}-{number}{extensions}"));
        let is_free = |name: &String| self.names.values().all(|other| stem(other) != stem(name));
        let name = [name.clone()].into_iter().chain(numbered).take(1_000).find(is_free).unwrap_or(name.clone());
        self.names.insert(path.to_owned(), name.clone());
        self.pending.insert(name.clone(), content);
        name
    }

    /// The names of the templates whose path in templates/ is this, or this with an ending.
    pub fn called(&self, start: &str) -> impl Iterator<Item = &String> {
        let path = format!("templates/{}", start.trim_start_matches("./").trim_start_matches("templates/"));
        let fits =
            move |other: &str| other.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        self.names.iter().filter(move |(other, _)| fits(other)).map(|(_, name)| name)
    }

    /// The name of what a `lookup` finds, in `folder` or else from the role's own. It may be another role's file.
    pub fn find(&mut self, role: &dyn FileSystem, folder: &str, written: &str) -> Result<Option<String>, Diagnostic> {
        let written = written.trim_start_matches("./");
        // What is on the operator's own disk is no part of the role.
        for path in [format!("{folder}/{written}"), written.to_owned()].iter().filter(|_| !written.starts_with('/')) {
            if let Some(name) = self.names.get(path) {
                return Ok(Some(name.clone()));
            }
            let content = match folder {
                "templates" => read(role, path)?.map(|file| Content::Jinja(file.text.to_string())),
                _ => role.read(path).map_err(|cause| unreadable(path, cause))?.map(Content::Verbatim),
            };
            if let Some(content) = content {
                let parts = Vec::from_iter(path.split('/').filter(|part| !["..", "templates"].contains(part)));
                return Ok(Some(self.add(path, format!("_{}", parts.join("/")), content)));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_taken_gets_the_next_number() {
        let mut files = RoleFiles::default();
        let names = ["a.yaml.j2", "a.yml.j2", "a.yaml.j2", "_b", "_b", "_b"].into_iter().enumerate();
        let given = names.map(|(n, name)| files.add(&n.to_string(), name.to_owned(), Content::Jinja(String::new())));
        assert_eq!(Vec::from_iter(given), ["a.yaml.j2", "a-2.yml.j2", "a-3.yaml.j2", "_b", "_b-2", "_b-3"]);
    }
}
