//! Unified diffs of text.

use similar::TextDiff;

/// The hunks that turn one text into the other, with no header. It is empty if they are equal.
pub fn unified(before: &str, after: &str) -> String {
    TextDiff::from_lines(before, after).unified_diff().missing_newline_hint(false).to_string()
}
