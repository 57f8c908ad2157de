//! Regular expressions that know what a search may cost, as a resource may supply the pattern, the text or both.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use super::limits;

#[derive(Debug, Clone)]
pub struct Matcher {
    pub regex: Regex,
    /// The steps that one byte of text may take: the pattern's length with its repetitions written out.
    width: u64,
    reads_ahead: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum RegexError {
    #[error("a regular expression may have at most {} characters", limits::REGEX_CHARS)]
    TooLong,
    #[error("a regular expression may have at most {} groups; use (?:…)", limits::REGEX_GROUPS)]
    TooManyGroups,
    #[error("not a valid regular expression: {0}")]
    Syntax(String),
}

impl Matcher {
    pub fn new(pattern: &str) -> Result<Self, RegexError> {
        // The library's message draws the pattern over several lines, and gives the cause on the last.
        let invalid = |error: &dyn ToString| {
            let text = error.to_string();
            RegexError::Syntax(text.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned())
        };
        if pattern.chars().count() > limits::REGEX_CHARS {
            return Err(RegexError::TooLong);
        }
        let tree = regex_syntax::parse(pattern).map_err(|error| invalid(&error))?;
        if tree.properties().explicit_captures_len() > limits::REGEX_GROUPS {
            return Err(RegexError::TooManyGroups);
        }
        let regex = RegexBuilder::new(pattern).size_limit(limits::REGEX_BYTES).build();
        Ok(Self {
            regex: regex.map_err(|error| invalid(&error))?,
            width: width(&tree),
            reads_ahead: reads_ahead(&tree),
        })
    }

    /// The fuel for going through a text once.
    pub fn search_fuel(&self, bytes: usize) -> u64 {
        self.width.max(8).saturating_mul(bytes as u64) / 64
    }

    /// The fuel for one of many matches, with this much text after it, which the next search goes through again.
    pub fn match_fuel(&self, bytes_left: usize) -> u64 {
        if self.reads_ahead { self.width.saturating_mul(bytes_left as u64) / 1024 } else { 0 }
    }
}

fn width(tree: &Hir) -> u64 {
    let inner = tree.kind().subs().iter().map(width).fold(0, u64::saturating_add);
    match tree.kind() {
        HirKind::Literal(text) => text.0.len() as u64,
        HirKind::Repetition(times) => inner.saturating_mul(times.max.unwrap_or(times.min).max(1).into()),
        _ => inner.max(1),
    }
}

/// Whether a search may read on without bound after a match, in the hope of a better one: `a.*z|a` does, and `a+` does not.
fn reads_ahead(tree: &Hir) -> bool {
    let is_unbounded = |part: &Hir| part.properties().maximum_len().is_none();
    match (tree.kind(), tree.kind().subs()) {
        (HirKind::Concat(_), [before @ .., last]) => before.iter().any(is_unbounded) || reads_ahead(last),
        (HirKind::Repetition(_), parts) => parts.iter().any(is_unbounded),
        (_, parts) => parts.iter().any(reads_ahead),
    }
}
