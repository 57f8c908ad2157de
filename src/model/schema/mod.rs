//! OpenAPI schemas: written in the short syntax, and applied as the API server applies them.

mod defaults;
mod simple;
mod validate;
mod violation;

pub use defaults::fill_defaults;
pub use simple::{Types, field_schema, object_schema};
pub use validate::{cel_errors, validate};
pub use violation::{Violation, ViolationKind};
