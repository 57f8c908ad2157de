//! Problems in a user's files. Each has a code, a place, a message, and if possible the way out.

mod code;
mod draw;
mod problem;

pub use code::Code;
pub use problem::{Diagnostic, OrReport, Place};
