//! minijinja's errors, and problems in a template's text.

use std::ops::Range;

use minijinja::{Error, ErrorKind};

use crate::model::diagnostic::{Code, Diagnostic, Place};

/// A problem in a template's text, before it is known which file holds that text.
pub struct Flaw {
    pub code: Code,
    /// Bytes of the text as it was written.
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Flaw {
    pub fn at(self, place: Place) -> Diagnostic {
        Diagnostic { code: self.code, place, message: self.message, help: self.help }
    }
}

/// The cause alone. minijinja's own rendering of an error lists the variables' values, which may be secret.
pub fn describe(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::InvalidOperation | ErrorKind::UndefinedError, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}

pub fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}
