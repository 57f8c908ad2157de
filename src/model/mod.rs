//! The types that everything else is written in: objects, identities, marks, paths, YAML, diagnostics and limits.

pub mod api_error;
pub mod diagnostic;
pub mod kinds;
pub mod limits;
pub mod managed_fields;
pub mod marks;
pub mod matcher;
pub mod object;
pub mod path;
pub mod quantity;
pub mod redact;
pub mod schema;
pub mod selector;
pub mod write;
pub mod yaml;
