//! yop turns a folder of YAML templates into a Kubernetes operator. Its interface is the `yopctl` command, and this
//! library offers nothing else that is stable.
//!
//! Each folder imports only from those listed above it. `docs/architecture.md` explains them, and `tests/structure`
//! enforces the order.

#![forbid(unsafe_code)]

// The pure core: no runtime, client, file system or clock.
mod model;

mod jinja;

mod helm;

mod project;

mod reconcile;

mod tools;

// Everything from here on may do I/O.
mod cluster;

mod operator;

mod host;

mod cli;

pub use cli::main;

/// The control plane of `yopctl dev`, for yop's own tests and benchmark. It may change in any release.
#[doc(hidden)]
pub mod testing {
    pub use crate::host::control_plane::{ControlPlane, Options, Process, find_programs};
}
