//! Says whether a live object is ready. Not being ready is a value here, and never an error.

mod builtin;
mod child;
mod conditions;
mod evidence;
mod rules;
#[cfg(test)]
mod tests;
mod verdict;

pub use rules::Judge;
pub use verdict::Verdict;
