//! Says whether a live object is ready. Not being ready is a value here, and never an error.

mod builtin;
mod rules;
mod verdict;

pub use rules::Judge;
pub use verdict::Verdict;
