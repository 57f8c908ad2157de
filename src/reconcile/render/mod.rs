//! Runs a bundle's templates and expressions.

mod expressions;
mod source;
mod tidy;
mod variables;

pub use expressions::{evaluate, evaluate_flag, evaluate_text};
pub use source::{Rendered, Rendering, foresee_failure, render_source};
pub use tidy::encode_string_data;
pub use variables::{ChildVariables, InputValue, ResourceVariables, Variables, input_variables, without_secret_data};
