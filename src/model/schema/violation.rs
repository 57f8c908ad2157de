//! Something wrong at a place in a schema's source, or in a value.

use crate::model::diagnostic::Code;
use crate::model::path::{Segment, dotted};

#[derive(Debug, Clone, PartialEq)]
pub struct Violation {
    pub kind: ViolationKind,
    pub at: Vec<Segment>,
    /// About a value, this continues a sentence that starts with the field's name: "must be at most 9".
    pub message: String,
    pub help: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ViolationKind {
    UnknownField,
    /// The field takes an integer or a string, and has neither.
    NotIntOrString,
    Other,
}

impl Violation {
    pub fn new(at: &[Segment], message: impl ToString) -> Self {
        Self { kind: ViolationKind::Other, at: at.to_vec(), message: message.to_string(), help: None }
    }

    pub fn unknown_field(at: &[Segment]) -> Self {
        Self { kind: ViolationKind::UnknownField, ..Self::new(at, "is not a known field") }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The code for a violation in an object.
    pub fn code(&self) -> Code {
        match self.kind {
            ViolationKind::UnknownField => Code::UnknownField,
            ViolationKind::NotIntOrString | ViolationKind::Other => Code::InvalidField,
        }
    }
}

pub(super) fn below(at: &[Segment], step: Segment) -> Vec<Segment> {
    at.iter().cloned().chain([step]).collect()
}

/// The field, and what is wrong with it.
impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let field = if self.at.is_empty() { "the resource".to_owned() } else { dotted(&self.at) };
        write!(f, "{field} {}", self.message)
    }
}
