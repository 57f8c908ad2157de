//! A diagnostic, and the place that it points at.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use super::code::Code;
use crate::model::redact::{quoted, unquoted};
use crate::model::wording::shorten;

/// Characters of a line that `check -o json` gives as its excerpt.
const EXCERPT_CHARS: usize = 160;

/// A whole file, or a part of one line in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    span: Option<Arc<Span>>,
}

#[derive(Debug, PartialEq, Eq)]
struct Span {
    /// The whole file. It is always what the user wrote, and never a rendered value.
    text: Arc<str>,
    bytes: Range<usize>,
}

/// The line that a place is on.
pub struct Excerpt<'a> {
    /// Counted from 1.
    pub number: usize,
    pub text: &'a str,
    /// The bytes of `text` that the place covers.
    pub marked: Range<usize>,
}

impl Place {
    pub fn whole_file(file: impl Into<String>) -> Self {
        Self { file: file.into(), span: None }
    }

    /// These bytes of a file's text, cut off at the end of the line that they start on.
    pub fn new(file: &str, text: &Arc<str>, bytes: Range<usize>) -> Self {
        let start = text.floor_char_boundary(bytes.start.min(text.strip_suffix('\n').unwrap_or(text).len()));
        let end = text.ceil_char_boundary(bytes.end.max(start));
        let first_line = text[start..end].lines().next().unwrap_or_default();
        let span = Span { text: text.clone(), bytes: start..start + first_line.trim_end().len() };
        Self { file: file.to_owned(), span: Some(Arc::new(span)) }
    }

    /// The first occurrence of `part` inside this place, or this place if there is none.
    pub fn narrowed_to(&self, part: &str) -> Self {
        let found = self.span.as_ref().and_then(|span| {
            let start = span.bytes.start + span.text[span.bytes.clone()].find(part)?;
            Some(Self::new(&self.file, &span.text, start..start + part.len()))
        });
        found.unwrap_or_else(|| self.clone())
    }

    pub fn excerpt(&self) -> Option<Excerpt<'_>> {
        let Span { text, bytes } = self.span.as_deref()?;
        let start = text[..bytes.start].rfind('\n').map_or(0, |line_break| line_break + 1);
        Some(Excerpt {
            number: 1 + text[..start].matches('\n').count(),
            text: text[start..].split('\n').next().unwrap_or_default(),
            marked: bytes.start - start..bytes.end - start,
        })
    }

    pub fn line(&self) -> Option<usize> {
        self.excerpt().map(|excerpt| excerpt.number)
    }

    pub fn problem(&self, code: Code, message: impl ToString) -> Diagnostic {
        Diagnostic { code, place: self.clone(), message: message.to_string(), help: None }
    }
}

/// `file:line`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line() {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

/// One problem. Code that must tell problems apart reads `code`, and never `message`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    pub place: Place,
    pub message: String,
    pub help: Option<String>,
}

impl Diagnostic {
    /// A problem with a file as a whole.
    pub fn new(code: Code, file: impl Into<String>, message: impl ToString) -> Self {
        Place::whole_file(file).problem(code, message)
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The problem on one line.
    pub fn brief(&self) -> String {
        unquoted(&self.for_status())
    }

    /// The problem on one line, for a message that is yet to be redacted.
    pub fn for_status(&self) -> String {
        match &self.help {
            Some(help) => format!("{}: {}; {help}", self.place, quoted(&self.message)),
            None => format!("{}: {}", self.place, quoted(&self.message)),
        }
    }

    /// The file, the line and the message. Lists are sorted by this, and problems that share it are shown once.
    pub fn identity(&self) -> (String, Option<usize>, String) {
        (self.place.file.clone(), self.place.line(), self.message.clone())
    }

    /// Sorts problems by file and line, and drops those that are there twice.
    pub fn sort(problems: &mut Vec<Self>) {
        problems.sort_by_cached_key(Self::identity);
        problems.dedup_by_key(|problem| problem.identity());
    }

    /// An entry of `check -o json`. Columns count characters from 1, and a span's end is the column after it.
    pub fn to_json(&self) -> Value {
        let excerpt = self.place.excerpt();
        let span = excerpt.as_ref().map(|Excerpt { number, text, marked }| {
            let position = |byte: usize| json!({"line": number, "column": 1 + text[..byte].chars().count()});
            json!({"start": position(marked.start), "end": position(marked.end)})
        });
        json!({
            "code": self.code,
            "file": self.place.file,
            "line": excerpt.as_ref().map(|excerpt| excerpt.number),
            "span": span,
            "excerpt": excerpt.map(|excerpt| shorten(excerpt.text.trim_end(), EXCERPT_CHARS)),
            "message": self.message,
            "help": self.help,
        })
    }
}

/// For code that goes on after a problem, so that one run finds all of them.
pub trait OrReport<T> {
    /// The value, or `None` once the problem has been added to `problems`.
    fn or_report(self, problems: &mut Vec<Diagnostic>) -> Option<T>;
}

impl<T> OrReport<T> for Result<T, Diagnostic> {
    fn or_report(self, problems: &mut Vec<Diagnostic>) -> Option<T> {
        self.map_err(|problem| problems.push(problem)).ok()
    }
}
