//! OpenAPI schemas: written in the short syntax, and applied as the API server applies them.

mod acceptance;
mod cel_check;
mod cel_types;
mod defaults;
pub mod go_pattern;
mod immutable;
mod simple;
mod validate;
mod violation;

pub use acceptance::refusals;
pub use defaults::fill_defaults;
pub use immutable::forbid_removal;
pub use simple::{Types, field_schema, object_schema};
pub use validate::{cel_errors, validate, validate_default};
pub use violation::{Violation, ViolationKind};
