//! Runs a bundle's templates, charts and expressions.

mod chart;
mod chart_facts;
mod expressions;
mod lookups;
mod rendered;
mod source;
mod tidy;
mod upcoming;
mod variables;

pub use chart::{Asked, ChartWorld, RenderedRelease, is_switched_on, ownership};
pub use expressions::{evaluate, evaluate_flag, evaluate_text};
pub use lookups::Lookups;
pub use rendered::{Rendered, Rendering};
pub use source::{SourceOutput, foresee_failure, render_source};
pub use tidy::encode_string_data;
pub use variables::{ChildVariables, InputValue, ResourceVariables, Variables, input_variables, without_secret_data};
