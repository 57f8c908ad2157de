//! The types that everything else is written in: objects, identities, marks, paths, YAML, diagnostics and limits.

pub mod api_error;
pub mod diagnostic;
pub mod field_takeover;
pub mod hash;
pub mod helm_marks;
pub mod identity;
pub mod json;
pub mod kinds;
pub mod limits;
pub mod list_order;
pub mod managed_fields;
pub mod marks;
pub mod matcher;
pub mod names;
pub mod object;
pub mod path;
pub mod quantity;
pub mod record;
pub mod redact;
pub mod schema;
pub mod selector;
pub mod text_file;
pub mod wording;
pub mod workload;
pub mod write;
pub mod yaml;
