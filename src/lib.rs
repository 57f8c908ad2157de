//! yop turns a folder of YAML templates into a Kubernetes operator. Its interface is the `yopctl` command, and this
//! library offers nothing else that is stable.
//!
//! A module imports only from those listed above it. `docs/architecture.md` explains them.

// Base types.
mod limits;

mod diagnostic;

mod object;

mod difference;
mod kinds;
mod matcher;
mod path;
mod quantity;
mod redact;
mod selector;

mod yaml;

mod schema;
mod template;

// The pure core: no runtime, client, file system or clock.
mod load;

mod render;

mod plan;

mod assess;

mod engine;

mod generate;

mod cases;
mod changes;

mod check;
mod scaffold;

// The shell.
mod disk;
mod metrics;
mod terminal;
mod web;

mod cluster;

mod operator;

mod image;
mod local;

mod cli;

pub use cli::main;

/// The control plane of `yopctl dev`, for yop's own tests and benchmark. It may change in any release.
#[doc(hidden)]
pub mod testing {
    pub use crate::local::{ControlPlane, Options, Process, find_programs};
}
