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

pub use chart::{Asked, ChartWorld, RenderedRelease, ownership, release_namespace};
pub use expressions::{evaluate, evaluate_flag, evaluate_if_defined, evaluate_text, is_switched_on};
pub use inputs::{InputValue, without_secret_data};
pub use lookups::Lookups;
pub use rendered::{Rendered, Rendering};
pub use source::{SourceOutput, foresee_failure, render_source};
pub use tidy::encode_string_data;
pub use variables::{ChildVariables, ResourceVariables, Variables};
