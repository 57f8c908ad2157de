//! What can be wrong with YAML text.

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::text_file::TextFile;

/// A problem in YAML text. `offset` counts bytes and `line` counts from 1.
#[derive(Debug, Clone, PartialEq)]
pub struct YamlError {
    pub line: usize,
    pub offset: usize,
    pub message: String,
}

impl YamlError {
    pub fn in_file(self, file: &TextFile) -> Diagnostic {
        file.word_at(self.offset).problem(Code::InvalidYaml, self.message)
    }
}

/// Why a scalar has no value.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ScalarError {
    #[error("`{0}` is a number that JSON cannot hold; quote it if it is text")]
    NotFinite(String),
    #[error("a key must be text, not null, a list or a map")]
    NotAKey,
    /// A template's value cannot go where the template put it.
    #[error("{0}")]
    Unfilled(String),
}
