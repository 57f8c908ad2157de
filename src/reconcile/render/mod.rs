//! Runs a bundle's templates, charts and expressions.

mod chart;
mod chart_facts;
mod expressions;
mod inputs;
mod lets;
mod lookups;
mod rendered;
mod source;
mod spec;
mod tidy;
mod upcoming;
mod variables;

pub use chart::{Asked, ChartWorld, RenderedRelease, is_switched_on, ownership};
pub use expressions::{evaluate, evaluate_flag, evaluate_text};
pub use inputs::{InputValue, without_secret_data};
pub use lookups::Lookups;
pub use rendered::{Rendered, Rendering};
pub use source::{SourceOutput, foresee_failure, render_source};
pub use tidy::encode_string_data;
pub use variables::{ChildVariables, ResourceVariables, Variables};
