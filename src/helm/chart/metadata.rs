//! Chart.yaml, and the requirements.yaml of older charts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::helm::formats::yaml_reader::{self, scalar_text};
use crate::helm::go::text::is_printable;
use crate::helm::go::{Version, VersionRange};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::as_text;
use crate::model::path::{Segment, dotted};
use crate::model::text_file::TextFile;
use crate::model::yaml::Node;

type Result<T> = std::result::Result<T, Diagnostic>;

/// A list or a map that is `None` is nil in a template, and not merely empty.
pub struct Metadata {
    pub name: String,
    pub home: String,
    pub sources: Option<Vec<String>>,
    pub version: String,
    pub description: String,
    pub keywords: Option<Vec<String>>,
    pub maintainers: Option<Vec<Maintainer>>,
    pub icon: String,
    pub api_version: String,
    pub condition: String,
    pub tags: String,
    pub app_version: String,
    pub deprecated: bool,
    pub annotations: Option<BTreeMap<String, String>>,
    pub kube_version: String,
    pub dependencies: Option<Vec<Dependency>>,
    pub chart_type: String,
}

pub struct Maintainer {
    pub name: String,
    pub email: String,
    pub url: String,
}

pub struct Dependency {
    pub name: String,
    /// A range of versions.
    pub version: String,
    pub repository: String,
    pub condition: String,
    pub tags: Option<Vec<String>>,
    pub imports: Vec<Import>,
    pub alias: String,
}

/// An entry of `import-values`: the path of a map in the subchart's values, and where it goes. `.` is the top.
pub struct Import {
    pub child: String,
    pub parent: String,
}

impl Dependency {
    /// The name under which the subchart runs.
    pub fn used_name(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    pub fn is_met_by(&self, chart: &Metadata) -> bool {
        chart.name == self.name && VersionRange::holds(&self.version, &chart.version)
    }
}

/// A YAML file of a chart that must be a map.
pub struct MapFile {
    pub file: TextFile,
    pub value: Value,
    node: Option<Node>,
}

impl MapFile {
    pub fn parse(file: TextFile) -> Result<Self> {
        let node = yaml_reader::parse(&file.text).map_err(|error| error.in_file(&file))?;
        let value = node.as_ref().map(yaml_reader::resolve).transpose().map_err(|error| error.in_file(&file))?;
        let parsed = Self { file, value: value.unwrap_or_default(), node };
        if parsed.value.is_object() || parsed.value.is_null() {
            return Ok(parsed);
        }
        Err(parsed.problem(&[], "this file must be a map of keys and values"))
    }

    pub fn problem(&self, at: &[Segment], message: impl ToString) -> Diagnostic {
        let span = self.node.as_ref().map_or(0..0, |node| node.span_of(at));
        self.file.place(span).problem(Code::InvalidChart, message)
    }
}

/// A value in such a file, which reads as Helm reads it: keys in any case, and a number or a boolean for text.
struct Field<'a> {
    file: &'a MapFile,
    at: Vec<Segment>,
    value: &'a Value,
}

impl<'a> Field<'a> {
    fn top(file: &'a MapFile) -> Self {
        Self { file, at: Vec::new(), value: &file.value }
    }

    fn below(&self, step: Segment, value: &'a Value) -> Self {
        Self { file: self.file, at: [&self.at[..], &[step]].concat(), value }
    }

    fn get(&self, name: &str) -> Self {
        let found = self.value.as_object().into_iter().flatten().rfind(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map_or_else(
            || self.below(name.into(), &Value::Null),
            |(key, value)| self.below(key.as_str().into(), value),
        )
    }

    fn must_be(&self, what: &str) -> Diagnostic {
        self.file.problem(&self.at, format!("`{}` must be {what}", dotted(&self.at)))
    }

    fn raw_text(&self) -> Result<String> {
        if self.value.is_null() {
            Ok(String::new())
        } else {
            scalar_text(self.value).ok_or_else(|| self.must_be("text"))
        }
    }

    /// On one line, and without what cannot be printed.
    fn text(&self) -> Result<String> {
        let spaced = self.raw_text()?.replace(char::is_whitespace, " ");
        Ok(spaced.chars().filter(|c| is_printable(*c)).collect())
    }

    /// Text of which `holds` is true.
    fn text_that(&self, holds: impl Fn(&str) -> bool, what: &str) -> Result<String> {
        Some(self.raw_text()?).filter(|text| holds(text)).ok_or_else(|| self.must_be(what))
    }

    fn flag(&self) -> Result<bool> {
        if self.value.is_null() { Ok(false) } else { self.value.as_bool().ok_or_else(|| self.must_be("true or false")) }
    }

    fn list<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<Option<Vec<T>>> {
        if self.value.is_null() {
            return Ok(None);
        }
        let items = self.value.as_array().ok_or_else(|| self.must_be("a list"))?.iter().enumerate();
        items.map(|(index, item)| read(&self.below(index.into(), item))).collect::<Result<_>>().map(Some)
    }

    fn map(&self) -> Result<&'a serde_json::Map<String, Value>> {
        self.value.as_object().ok_or_else(|| self.must_be("a map"))
    }
}

impl Metadata {
    /// A key of requirements.yaml wins over that of Chart.yaml.
    pub fn read(chart: &MapFile, requirements: Option<&MapFile>) -> Result<Self> {
        let key = |name: &str| {
            let required = requirements.map(|file| Field::top(file).get(name)).filter(|field| !field.value.is_null());
            required.unwrap_or_else(|| Field::top(chart).get(name))
        };
        key("name").text_that(|name| !name.is_empty() && !name.contains('/'), "given, and hold no /")?;
        let is_type = |text: &str| ["", "application", "library"].contains(&text);
        let annotations = Some(key("annotations")).filter(|field| !field.value.is_null());
        Ok(Self {
            name: key("name").text()?,
            home: key("home").text()?,
            sources: key("sources").list(Field::text)?,
            version: key("version").text_that(|text| Version::parse(text).is_some(), "a version, such as 1.2.3")?,
            description: key("description").text()?,
            keywords: key("keywords").list(Field::text)?,
            maintainers: key("maintainers").list(maintainer)?,
            icon: key("icon").text()?,
            api_version: Some(key("apiVersion").raw_text()?).filter(|text| !text.is_empty()).unwrap_or("v1".into()),
            condition: key("condition").text()?,
            tags: key("tags").text()?,
            app_version: key("appVersion").text()?,
            deprecated: key("deprecated").flag()?,
            annotations: annotations.as_ref().map(texts_by_key).transpose()?,
            kube_version: key("kubeVersion").text()?,
            dependencies: dependencies(&key("dependencies"))?,
            chart_type: key("type").text_that(is_type, "application or library")?,
        })
    }

    pub fn is_library(&self) -> bool {
        self.chart_type == "library"
    }
}

fn texts_by_key(field: &Field) -> Result<BTreeMap<String, String>> {
    let entry = |(key, value): (&String, _)| Ok((key.clone(), field.below(key.as_str().into(), value).raw_text()?));
    field.map()?.iter().map(entry).collect()
}

fn maintainer(field: &Field) -> Result<Maintainer> {
    field.map()?;
    Ok(Maintainer { name: field.get("name").text()?, email: field.get("email").text()?, url: field.get("url").text()? })
}

fn dependencies(field: &Field) -> Result<Option<Vec<Dependency>>> {
    let all = field.list(dependency)?;
    let mut names = BTreeSet::new();
    match all.iter().flatten().position(|one| !names.insert(one.used_name())) {
        Some(index) => {
            let problem = field.file.problem(&[field.at[0].clone(), index.into()], "another dependency has this name");
            Err(problem.help("give one of them an `alias`"))
        }
        None => Ok(all),
    }
}

fn dependency(field: &Field) -> Result<Dependency> {
    field.map()?;
    field.get("enabled").flag()?;
    let is_alias = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let imports = field.get("import-values").list(|entry| Ok(import(entry.value)))?;
    Ok(Dependency {
        name: field.get("name").text()?,
        version: field.get("version").text()?,
        repository: field.get("repository").text()?,
        condition: field.get("condition").text()?,
        tags: field.get("tags").list(Field::text)?,
        imports: imports.into_iter().flatten().flatten().collect(),
        alias: field.get("alias").text_that(is_alias, "of letters, digits, _ and -")?,
    })
}

fn import(entry: &Value) -> Option<Import> {
    match entry {
        Value::String(name) => Some(Import { child: format!("exports.{name}"), parent: ".".to_owned() }),
        Value::Object(_) => Some(Import { child: as_text(&entry["child"]), parent: as_text(&entry["parent"]) }),
        _ => None,
    }
}
