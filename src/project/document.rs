//! A YAML document that can say on which line any of its parts stands.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment as SerdeSegment;

use super::files::{self, FileSystem};
use crate::model::diagnostic::{Code, Diagnostic, Place};
use crate::model::path::{Segment, dotted};
use crate::model::schema::Violation;
use crate::model::text_file::TextFile;
use crate::model::wording::suggest;
use crate::model::yaml;
use crate::model::yaml::Node;

/// The steps to a place in a document, from keys and indexes.
macro_rules! at {
    ($base:expr; $($step:expr),+) => { [$base, &at![$($step),+][..]].concat() };
    ($($step:expr),*) => { [$($crate::model::path::Segment::from($step)),*] };
}
pub(super) use at;

pub struct Document {
    pub file: TextFile,
    pub value: Value,
    node: Option<Node>,
}

impl Document {
    /// A file of settings, which holds one document or none.
    pub fn parse(file: TextFile) -> Result<Self, Diagnostic> {
        let mut documents = yaml::documents(&file, &yaml::Literal::Config)?.into_iter();
        let (node, value) = documents.next().unzip();
        match documents.next() {
            Some((second, _)) => {
                let problem = file.place(second.span).problem(Code::InvalidYaml, "a second document starts here");
                Err(problem.help("remove the `---` above it"))
            }
            None => Ok(Self { file, value: value.unwrap_or_default(), node }),
        }
    }

    /// `None` if there is no such file.
    pub fn read(fs: &dyn FileSystem, path: &str) -> Result<Option<Self>, Diagnostic> {
        files::read(fs, path)?.map(Self::parse).transpose()
    }

    pub fn empty(name: &str) -> Self {
        Self { file: TextFile::new(name, ""), value: Value::Null, node: None }
    }

    pub fn place(&self, at: &[Segment]) -> Place {
        self.file.place(self.node.as_ref().map_or(0..0, |node| node.span_of(at)))
    }

    pub fn problem(&self, code: Code, at: &[Segment], message: impl ToString) -> Diagnostic {
        self.place(at).problem(code, message)
    }

    /// A fault in a schema that is written in this document.
    pub fn schema_problem(&self, violation: Violation) -> Diagnostic {
        Diagnostic { help: violation.help, ..self.problem(Code::InvalidSchema, &violation.at, violation.message) }
    }

    /// The entries of the top-level map `section`, in the order in which they are written.
    pub fn in_order<T>(&self, section: &str, entries: impl IntoIterator<Item = (String, T)>) -> Vec<(String, T)> {
        let written = self.node.iter().flat_map(Node::entries).filter(|(key, _)| key.text() == Some(section));
        let keys: Vec<_> = written.flat_map(|(_, map)| map.entries()).filter_map(|(key, _)| key.text()).collect();
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|(name, _)| keys.iter().position(|key| key == name));
        entries
    }

    /// The part at `at` as a `T`. A key that is unknown or of the wrong type is reported and left out, so that one
    /// run finds all of them.
    pub fn typed<T: DeserializeOwned>(&self, at: &[Segment], problems: &mut Vec<Diagnostic>) -> Option<T> {
        let mut value = at.iter().try_fold(&self.value, |value, step| step.get(value))?.clone();
        if let Some(map) = value.as_object_mut() {
            map.retain(|_, value| !value.is_null());
        }
        for attempt in 0..100 {
            let error = match serde_path_to_error::deserialize(&value) {
                Ok(typed) => return Some(typed),
                Err(error) => error,
            };
            let inner: Vec<Segment> = error.path().iter().filter_map(step).collect();
            let place = [at, &inner].concat();
            let cause = error.inner().to_string();
            let is_missing = cause.starts_with("missing field");
            // After a key was left out, a missing one is most likely that same key.
            if !is_missing || attempt == 0 {
                problems.push(self.explain(&place, &cause));
            }
            let last_key = inner.iter().rposition(|step| matches!(step, Segment::Key(_)))?;
            let parent = inner[..last_key].iter().try_fold(&mut value, |value, step| step.get_mut(value))?;
            if let Segment::Key(key) = &inner[last_key] {
                parent.as_object_mut()?.remove(key)?;
            }
        }
        None
    }

    /// Puts serde's message into the words of YAML.
    fn explain(&self, at: &[Segment], cause: &str) -> Diagnostic {
        let quoted: Vec<&str> = cause.split('`').skip(1).step_by(2).collect();
        let name = if at.is_empty() { "the file".to_owned() } else { format!("`{}`", dotted(at)) };
        match &quoted[..] {
            [key @ ("role" | "playbook"), valid @ ..] if valid.contains(&"bundle") => self
                .problem(
                    Code::UnknownKey,
                    at,
                    format!("yop runs no `{key}`; it renders a `bundle` of templates, or a `chart`"),
                )
                .help("the migration guide, docs/migration.md, shows how to turn one into the other"),
            [given, valid @ ..] if cause.starts_with("unknown ") => {
                let (code, what) = if cause.starts_with("unknown field") {
                    (Code::UnknownKey, "key")
                } else {
                    (Code::InvalidValue, "value")
                };
                let problem = self.place(at).narrowed_to(given).problem(code, format!("unknown {what} `{given}`"));
                if *given == "versions" && valid.contains(&"bundle") {
                    problem.help("`versions` belongs in bundle.yaml, and the stored `version` here; a chart's kind lists its versions in its CRD")
                } else {
                    problem.help(suggest(given, valid.iter().copied()))
                }
            }
            [key] if cause.starts_with("missing field") => {
                self.problem(Code::MissingKey, at, format!("the key `{key}` is missing here"))
            }
            _ => {
                let expected = match cause.rsplit_once("expected ").map_or(cause, |(_, expected)| expected) {
                    "a sequence" => "a list",
                    "a boolean" => "true or false",
                    "a string" => "text; put it in quotes",
                    "usize" | "u32" | "a nonzero usize" => "a whole number above 0",
                    "string or map" => "a word",
                    other if other.starts_with("struct ") => "a map",
                    other => other,
                };
                self.problem(Code::InvalidValue, at, format!("{name} must be {expected}"))
            }
        }
    }
}

fn step(segment: &SerdeSegment) -> Option<Segment> {
    match segment {
        SerdeSegment::Seq { index } => Some(Segment::Index(*index)),
        SerdeSegment::Map { key } => Some(Segment::key(key)),
        _ => None,
    }
}
