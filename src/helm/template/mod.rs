//! Go's template language: text to tokens, tokens to a tree, and a machine that runs the tree.

mod lexer;
mod machine;
mod parser;
mod tree;

pub use machine::Machine;
pub use parser::{parse, parse_with};
pub use tree::Parsed;
