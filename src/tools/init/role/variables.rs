//! A role's variables: which become fields of `spec`, which entries of `let`, and which only a task could set.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::machinery::Token;
use serde_json::Value;

use super::scopes::free_variables;
use super::tasks::Tasks;
use crate::jinja::tags;
use crate::model::diagnostic::Diagnostic;
use crate::model::json::JsonExt;
use crate::model::names::snake_case;
use crate::model::path::Segment;
use crate::model::yaml;
use crate::project::{FileSystem, read, yaml_files};

/// The names that Ansible itself gives a meaning, and that no resource has.
const ANSIBLE_WORDS: [&str; 7] =
    ["item", "role_path", "playbook_dir", "hostvars", "vars", "inventory_hostname", "groups"];

pub struct Variables {
    /// Those with a plain value, in order, each with the lines that define it.
    plain: Vec<(String, String)>,
    /// Those that are made from others, and only from what a bundle has.
    pub derived: BTreeMap<String, Value>,
    /// Those that have no value without a task.
    unportable: BTreeSet<String>,
    /// The fields that the CRD declares. It is empty if that takes any.
    fields: Vec<String>,
}

impl Variables {
    pub fn read(role: &dyn FileSystem, schema: Option<&Value>, tasks: &Tasks) -> Result<Self, Diagnostic> {
        let fields =
            schema.and_then(|schema| schema["properties"].as_object()).into_iter().flat_map(|map| map.keys().cloned());
        let mut all =
            Self { plain: Vec::new(), derived: BTreeMap::new(), unportable: BTreeSet::new(), fields: fields.collect() };
        // Later files win.
        let mut roles = dependencies(role)?;
        roles.push(String::new());
        for folder in
            ["defaults", "vars"].iter().flat_map(|folder| roles.iter().map(move |role| format!("{role}{folder}")))
        {
            let paths = yaml_files(role, &folder, &mut Vec::new());
            for path in paths.iter().filter(|path| path[folder.len()..].starts_with("/main")) {
                all.read_file(role, path)?;
            }
        }
        for (name, value) in &tasks.facts {
            match value {
                _ if all.derived.contains_key(name) || all.plain.iter().any(|(known, _)| known == name) => {}
                Some(value) => drop(all.derived.insert(name.clone(), value.clone())),
                None => drop(all.unportable.insert(name.clone())),
            }
        }
        all.drop_unportable();
        Ok(all)
    }

    fn read_file(&mut self, role: &dyn FileSystem, path: &str) -> Result<(), Diagnostic> {
        let Some(file) = read(role, path)? else { return Ok(()) };
        let invalid = |error: yaml::YamlError| error.in_file(&file);
        let lines = Vec::from_iter(file.text.lines());
        // The comments above a key belong to it.
        let start =
            |line: usize| line - 1 - lines[..line - 1].iter().rev().take_while(|line| line.starts_with('#')).count();
        for document in yaml::parse(&file.text).map_err(invalid)? {
            for (index, (key, node)) in document.entries().iter().enumerate() {
                let name = key.text().unwrap_or_default().to_owned();
                let value = yaml::resolve(node, &yaml::Literal::Config).map_err(invalid)?.unwrap_or_default();
                self.plain.retain(|(earlier, _)| *earlier != name);
                self.derived.remove(&name);
                if texts(&value).iter().any(|text| !tags(text).is_empty()) {
                    self.derived.insert(name, value);
                    continue;
                }
                let field = self.field(&name);
                let end = document.entries().get(index + 1).map_or(lines.len(), |(next, _)| start(next.line));
                let own_lines = lines.get(start(key.line)..end).unwrap_or_default().iter();
                let renamed = own_lines.map(|line| {
                    line.strip_prefix(&format!("{name}:"))
                        .map_or(format!("{line}\n"), |rest| format!("{field}:{rest}\n"))
                });
                let text = String::from_iter(renamed);
                // Its lines may not stand alone, as with an alias.
                let entry = Value::from_iter([(field, value)]);
                let reads_alike = yaml::parse(&text).is_ok_and(|nodes| {
                    matches!(&nodes[..], [one] if yaml::resolve(one, &yaml::Literal::Config).is_ok_and(|read| read.as_ref() == Some(&entry)))
                });
                let is_apart = reads_alike && !text.starts_with(['{', ' ']) && !text.contains("\n...");
                self.plain.push((name, if is_apart { text } else { yaml::to_string(&entry) }));
            }
        }
        Ok(())
    }

    /// Moves the derived variables that need a task or a live lookup to `unportable`. As entries of `let` they would
    /// fail, and so stall every resource.
    fn drop_unportable(&mut self) {
        let mut portable = BTreeSet::new();
        loop {
            let is_portable = |name: &String| portable.contains(name) || self.is_field(name) || is_meta(name);
            let ready = self.derived.iter().filter(|(name, value)| {
                let is_ready = |text: &&str| {
                    !has_live_lookup(text) && free_variables(text).iter().all(|(name, _)| is_portable(name))
                };
                !portable.contains(*name) && texts(value).iter().all(is_ready)
            });
            let ready = Vec::from_iter(ready.map(|(name, _)| name.clone()));
            if ready.is_empty() {
                break;
            }
            portable.extend(ready);
        }
        self.unportable.extend(self.derived.extract_if(.., |name, _| !portable.contains(name)).map(|(name, _)| name));
    }

    pub fn is_let(&self, name: &str) -> bool {
        self.derived.contains_key(name)
    }

    /// Whether a variable comes from the resource, or from a plain default.
    pub fn is_field(&self, name: &str) -> bool {
        let is_ansibles = name.starts_with("ansible_") || ANSIBLE_WORDS.contains(&name) || is_meta(name);
        let has_default = self.plain.iter().any(|(known, _)| known == name);
        // A name with a leading `_` is no field: the Ansible operator gives the whole resource as _GROUP_KIND.
        has_default || !(is_ansibles || name.starts_with('_') || self.is_let(name) || self.unportable.contains(name))
    }

    /// Whether a resource may set a variable, which then wins over the role's value.
    pub fn may_be_given(&self, name: &str) -> bool {
        !name.starts_with('_') && (self.fields.is_empty() || self.fields.contains(&self.field(name)))
    }

    /// The field of the spec that the operator hands over under this name.
    pub fn field(&self, name: &str) -> String {
        let exact = self.fields.iter().find(|field| *field == name);
        exact.or(self.fields.iter().find(|field| snake_case(field) == name)).map_or(name, String::as_str).to_owned()
    }

    pub fn values_yaml(&self) -> String {
        String::from_iter(self.plain.iter().map(|(_, text)| text.as_str()))
    }
}

/// The name and the namespace of the resource. Early operators called it `meta`.
pub fn is_meta(name: &str) -> bool {
    ["ansible_operator_meta", "meta"].contains(&name)
}

/// Whether it looks up anything but a template, a file or the environment, such as a password.
fn has_live_lookup(text: &str) -> bool {
    tags(text).iter().flat_map(|tag| tag.tokens.windows(3)).any(|call| match call {
        [Token::Ident("lookup" | "query" | "q"), Token::ParenOpen, plugin] => {
            !matches!(plugin, Token::Str(name) if ["env", "file", "template"].contains(&name.trim_start_matches("ansible.builtin.")))
        }
        _ => false,
    })
}

/// The folders of the roles that this one depends on, whose defaults it sees.
fn dependencies(role: &dyn FileSystem) -> Result<Vec<String>, Diagnostic> {
    let Some(file) = read(role, "meta/main.yml")? else { return Ok(Vec::new()) };
    let (_, meta) = yaml::documents(&file, &yaml::Literal::Config)?.pop().unzip();
    let name =
        |entry: &Value| Some(format!("../{}/", entry.as_str().or(entry["role"].as_str()).or(entry["name"].as_str())?));
    Ok(meta.unwrap_or_default().list("/dependencies").iter().filter_map(name).collect())
}

fn texts(value: &Value) -> Vec<&str> {
    value.as_str().into_iter().chain(Segment::below(value).flat_map(|(_, inner)| texts(inner))).collect()
}
