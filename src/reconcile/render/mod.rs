//! Runs a bundle's templates, charts and expressions.

mod chart;
mod expressions;
mod lookups;
mod source;
mod tidy;
mod variables;

pub use chart::Asked;
pub use expressions::{evaluate, evaluate_flag, evaluate_text};
pub use lookups::Lookups;
pub use source::{Rendered, Rendering, SourceOutput, foresee_failure, render_source};
pub use tidy::encode_string_data;
pub use variables::{ChildVariables, InputValue, ResourceVariables, Variables, input_variables, without_secret_data};
