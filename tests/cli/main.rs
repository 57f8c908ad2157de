//! The commands that need no cluster, run as a user runs them.

#[path = "../support/mod.rs"]
mod support;

mod image;
mod render;
