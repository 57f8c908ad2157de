//! Charts and expressions of our own, rendered by both real Helm and yop.

#[path = "../support/mod.rs"]
mod support;

mod expressions;
mod random;
mod texts;
mod whole;
