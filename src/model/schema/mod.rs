//! OpenAPI schemas: written in the short syntax, and applied as the API server applies them.

mod defaults;
mod simple;
mod validate;

use super::path::Segment;

pub use defaults::fill_defaults;
pub use simple::{Types, field_schema, object_schema};
pub use validate::{cel_errors, validate};

/// Something wrong at a place in a schema's source, or in a value.
#[derive(Debug, Clone, PartialEq)]
pub struct Violation {
    pub at: Vec<Segment>,
    pub message: String,
    pub help: Option<String>,
}

impl Violation {
    fn new(at: &[Segment], message: impl Into<String>) -> Self {
        Self { at: at.to_vec(), message: message.into(), help: None }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

fn below(at: &[Segment], step: Segment) -> Vec<Segment> {
    at.iter().cloned().chain([step]).collect()
}
