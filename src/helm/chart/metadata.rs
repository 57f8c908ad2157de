//! Chart.yaml, and the requirements.yaml of older charts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::map_file::{Field, MapFile};
use crate::helm::go::{Version, VersionRange};
use crate::model::diagnostic::Diagnostic;
use crate::model::json::as_text;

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
