//! OpenAPI schemas: written in the short syntax, and applied as the API server applies them.

mod acceptance;
mod cel_check;
mod cel_types;
mod defaults;
pub mod go_pattern;
mod immutable;
mod old_names;
mod pruning;
mod renames;
mod resource;
mod simple;
mod validate;
mod violation;

pub use acceptance::refusals;
pub use cel_types::cel_name;
pub use defaults::fill_defaults;
pub use immutable::forbid_removal;
pub use old_names::allow_old_names;
pub use pruning::{dropped_fields, has_conversion};
pub use renames::{FieldPath, Rename, field_at, fold};
pub use resource::{of_resource, of_version, validate_resource};
pub use simple::{Types, field_schema, object_schema};
pub use validate::{cel_errors, validate, validate_default};
pub use violation::{Violation, ViolationKind};
