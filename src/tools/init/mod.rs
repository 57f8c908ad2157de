//! The files that `yopctl init` writes.

mod bundle;
mod chart;
mod clean;
mod import;
mod lift;
mod new_project;
mod role;
mod scaffold;
mod values_schema;

pub use scaffold::{Scaffold, WATCHES_HEAD};
