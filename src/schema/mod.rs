//! OpenAPI schemas: written in the short syntax, and applied as the API server applies them.

mod defaults;
mod simple;
mod validate;

pub use defaults::fill_defaults;
pub use simple::{Types, field_schema, object_schema};
pub use validate::{cel_errors, validate};

use crate::path::Step;

/// Something wrong at a place in a schema's source, or in a value.
#[derive(Debug, Clone, PartialEq)]
pub struct Violation {
    pub at: Vec<Step>,
    pub message: String,
    pub help: Option<String>,
}

impl Violation {
    fn new(at: &[Step], message: impl Into<String>) -> Self {
        Self { at: at.to_vec(), message: message.into(), help: None }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

fn below(at: &[Step], step: Step) -> Vec<Step> {
    at.iter().cloned().chain([step]).collect()
}
