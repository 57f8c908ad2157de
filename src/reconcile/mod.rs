//! One reconcile of one resource.

pub mod assess;
pub mod engine;
pub mod plan;
pub mod render;
