//! A chart's YAML files, such as Chart.yaml and values.yaml, and their fields as Helm reads them.

use serde_json::Value;

use crate::helm::formats::yaml_reader::{self, scalar_text};
use crate::helm::go::text::is_printable;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::path::{Segment, dotted};
use crate::model::text_file::TextFile;
use crate::model::yaml::Node;

type Result<T> = std::result::Result<T, Diagnostic>;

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
pub struct Field<'a> {
    pub file: &'a MapFile,
    pub at: Vec<Segment>,
    pub value: &'a Value,
}

impl<'a> Field<'a> {
    pub fn top(file: &'a MapFile) -> Self {
        Self { file, at: Vec::new(), value: &file.value }
    }

    pub fn below(&self, step: Segment, value: &'a Value) -> Self {
        Self { file: self.file, at: [&self.at[..], &[step]].concat(), value }
    }

    pub fn get(&self, name: &str) -> Self {
        let found = self.value.as_object().into_iter().flatten().rfind(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map_or_else(
            || self.below(name.into(), &Value::Null),
            |(key, value)| self.below(key.as_str().into(), value),
        )
    }

    fn must_be(&self, what: &str) -> Diagnostic {
        self.file.problem(&self.at, format!("`{}` must be {what}", dotted(&self.at)))
    }

    pub fn raw_text(&self) -> Result<String> {
        if self.value.is_null() {
            Ok(String::new())
        } else {
            scalar_text(self.value).ok_or_else(|| self.must_be("text"))
        }
    }

    /// On one line, and without what cannot be printed.
    pub fn text(&self) -> Result<String> {
        let spaced = self.raw_text()?.replace(char::is_whitespace, " ");
        Ok(spaced.chars().filter(|c| is_printable(*c)).collect())
    }

    /// Text of which `holds` is true.
    pub fn text_that(&self, holds: impl Fn(&str) -> bool, what: &str) -> Result<String> {
        Some(self.raw_text()?).filter(|text| holds(text)).ok_or_else(|| self.must_be(what))
    }

    pub fn flag(&self) -> Result<bool> {
        if self.value.is_null() { Ok(false) } else { self.value.as_bool().ok_or_else(|| self.must_be("true or false")) }
    }

    pub fn list<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<Option<Vec<T>>> {
        if self.value.is_null() {
            return Ok(None);
        }
        let items = self.value.as_array().ok_or_else(|| self.must_be("a list"))?.iter().enumerate();
        items.map(|(index, item)| read(&self.below(index.into(), item))).collect::<Result<_>>().map(Some)
    }

    pub fn map(&self) -> Result<&'a serde_json::Map<String, Value>> {
        self.value.as_object().ok_or_else(|| self.must_be("a map"))
    }
}
