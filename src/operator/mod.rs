//! The long-running operator: a controller for each kind, under leader election, with events, probes and metrics.

mod controller;
mod endpoints;
mod events;
mod leader;
mod lifecycle;
mod metrics;
mod options;
mod pacing;
mod protection;
mod queue;
mod rollout;
#[cfg(test)]
mod simulation;

pub use endpoints::{Endpoints, serve_endpoints};
pub use leader::Election;
pub use lifecycle::Operator;
pub use options::OperatorOptions;
pub use protection::Protection;
