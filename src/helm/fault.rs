//! Why a chart's template failed, and through which calls it got there.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::model::diagnostic::{Code, Diagnostic, Place};

/// How many callers a message names. A recursion may have a thousand.
const CALLERS_SHOWN: usize = 8;

pub type Result<T> = std::result::Result<T, Fault>;

/// A text that is parsed as a template.
#[derive(Debug)]
pub struct Source {
    /// Its path in the project. Text that was given to `tpl` has none, and no message quotes it: it is a value.
    pub path: Option<String>,
    pub text: Bytes,
}

impl Source {
    pub fn place(&self, span: Range<usize>) -> Option<Place> {
        Some(Place::new(self.path.as_ref()?, &String::from_utf8_lossy(&self.text).into(), span))
    }

    fn line(&self, offset: usize) -> usize {
        1 + self.text.iter().take(offset).filter(|byte| **byte == b'\n').count()
    }
}

#[derive(Debug, Clone)]
pub struct Fault(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    code: Code,
    message: String,
    help: Option<String>,
    /// Where it happened, and then each call that led there.
    trail: Vec<(Arc<Source>, Range<usize>)>,
    /// The trail has a place in the template that the fault is now passing through.
    is_placed: bool,
}

impl Fault {
    pub fn new(message: impl ToString) -> Self {
        Self::with_code(Code::TemplateFailed, message)
    }

    pub fn syntax(message: impl ToString) -> Self {
        Self::with_code(Code::TemplateSyntax, message)
    }

    pub fn limit(message: impl ToString) -> Self {
        Self::with_code(Code::LimitExceeded, message)
    }

    pub fn with_code(code: Code, message: impl ToString) -> Self {
        Self(Box::new(Details { code, message: message.to_string(), help: None, trail: Vec::new(), is_placed: false }))
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub fn is_limit(&self) -> bool {
        self.0.code == Code::LimitExceeded
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Names the function that failed. The words of `fail` and `required` are the chart's own, and stay as they are.
    pub fn in_function(mut self, name: &str) -> Self {
        if self.0.trail.is_empty() && self.0.code != Code::ChartRefused {
            self.0.message = format!("{name}: {}", self.0.message);
        }
        self
    }

    /// Adds a place to the trail, unless an inner part of the same template has already added one.
    pub fn at(mut self, source: &Arc<Source>, span: &Range<usize>) -> Self {
        if !self.0.is_placed {
            self.0.trail.push((source.clone(), span.clone()));
            self.0.is_placed = true;
        }
        self
    }

    /// Gives it a place if it has none at all.
    pub fn or_at_start_of(self, source: &Arc<Source>) -> Self {
        if self.0.trail.is_empty() { self.at(source, &(0..0)) } else { self }
    }

    /// Notes that the fault has passed on to the calling template, so that [`Self::at`] adds the place of the call.
    pub fn leave_template(mut self) -> Self {
        self.0.is_placed = false;
        self
    }

    /// `fallback` is named if the fault has no place in a file.
    pub fn into_diagnostic(self, fallback: &str) -> Diagnostic {
        let Details { code, mut message, help, trail, .. } = *self.0;
        let first_file = trail.iter().position(|(source, _)| source.path.is_some()).unwrap_or(trail.len());
        if let Some((text, span)) = trail.first().filter(|_| first_file > 0) {
            message = format!("in line {} of the text that `tpl` was given: {message}", text.line(span.start));
        }
        let callers = trail.get(first_file + 1..).unwrap_or_default();
        if !callers.is_empty() {
            message += &format!(" (called from {})", chain(callers));
        }
        let place = trail.get(first_file).and_then(|(source, span)| source.place(span.clone()));
        Diagnostic { code, place: place.unwrap_or_else(|| Place::whole_file(fallback)), message, help }
    }
}

fn chain(callers: &[(Arc<Source>, Range<usize>)]) -> String {
    let name = |(source, span): &(Arc<Source>, Range<usize>)| match &source.path {
        Some(path) => format!("{path}:{}", source.line(span.start)),
        None => "the text of a `tpl`".to_owned(),
    };
    let mut names: Vec<String> = callers.iter().take(CALLERS_SHOWN).map(name).collect();
    if let [skipped @ .., outermost] = &callers[names.len()..] {
        names.extend((!skipped.is_empty()).then(|| format!("{} more", skipped.len())));
        names.push(name(outermost));
    }
    names.join(", from ")
}
