//! Finds Jinja's tags in source text without running it.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq)]
pub struct Tag {
    /// The tag with its delimiters. It runs to the end of the text if it is never closed.
    pub range: Range<usize>,
    /// `{` for a value, `%` for a statement and `#` for a comment.
    pub sort: u8,
}

impl Tag {
    /// What stands between the delimiters, without whitespace controls.
    pub fn body<'a>(&self, text: &'a str) -> &'a str {
        let inner = text.get(self.range.start + 2..self.range.end.saturating_sub(2)).unwrap_or_default();
        inner.trim_matches(['-', '+']).trim()
    }

    /// The whole lines that the tag takes up, if nothing but indentation shares them.
    pub fn own_lines(&self, text: &str) -> Option<Range<usize>> {
        let start = text[..self.range.start].trim_end_matches([' ', '\t']).len();
        let rest = text[self.range.end..].trim_start_matches([' ', '\t']);
        let alone = (start == 0 || text[..start].ends_with('\n')) && (rest.is_empty() || rest.starts_with('\n'));
        alone.then(|| start..text.len().min(text.len() - rest.len() + 1))
    }
}

pub fn tags(text: &str) -> Vec<Tag> {
    let mut tags = Vec::new();
    let mut at = 0;
    let mut raw = false;
    let bytes = text.as_bytes();
    while let Some(start) = (at..bytes.len()).find(|at| matches!(bytes[*at..], [b'{', b'{' | b'%' | b'#', ..])) {
        let sort = bytes[start + 1];
        if raw && !(sort == b'%' && text[start + 2..].trim_start_matches(['-', '+']).trim_start().starts_with("endraw"))
        {
            at = start + 1;
            continue;
        }
        let tag = Tag { range: start..end_of(bytes, start + 2, sort), sort };
        (at, raw) = (tag.range.end, sort == b'%' && tag.body(text) == "raw");
        tags.push(tag);
    }
    tags
}

fn end_of(bytes: &[u8], mut at: usize, sort: u8) -> usize {
    let closing = [if sort == b'{' { b'}' } else { sort }, b'}'];
    let mut quote = None;
    let mut depth = 0usize;
    while at < bytes.len() {
        match (quote, bytes[at]) {
            (None, _) if depth == 0 && bytes[at..].starts_with(&closing) => return at + 2,
            _ if sort == b'#' => {}
            (Some(_), b'\\') => at += 1,
            (Some(open), byte) => quote = quote.filter(|_| byte != open),
            (None, byte @ (b'"' | b'\'')) => quote = Some(byte),
            (None, b'{') => depth += 1,
            (None, b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

/// Makes a statement or comment that is alone on its line leave no trace, while any other keeps its surroundings.
///
/// Jinja's `trim_blocks` would also swallow the line break after `key: {% if … %}a{% endif %}`. The break moves into
/// the tag, so line numbers stay as they were.
pub fn drop_tag_lines(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for tag in tags(text).iter().filter(|tag| tag.sort != b'{' && tag.range.len() >= 4) {
        let Some(lines) = tag.own_lines(text).filter(|_| text[tag.range.clone()].ends_with('}')) else { continue };
        let Some((open, close)) = text[tag.range.clone()].split_at_checked(tag.range.len() - 2) else { continue };
        if !open.ends_with(['-', '+']) {
            let line_break = if text[lines.clone()].ends_with('\n') { "\n" } else { "" };
            // With the line gone, `{%-` would join the lines around it.
            let rest = open[2..].trim_start_matches('-');
            out.extend([&text[copied..lines.start], &open[..2], rest, line_break, close]);
            copied = lines.end;
        }
    }
    out + &text[copied..]
}

/// The text with string literals blanked, so that words in them are not taken for code.
pub fn without_strings(code: &str) -> String {
    let mut quote = None;
    let mut escaped = false;
    let outside = |c: &char| {
        let was_outside = quote.is_none();
        match (quote, *c) {
            _ if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), c) if c == open => quote = None,
            (None, '"' | '\'') => quote = Some(*c),
            _ => {}
        }
        was_outside || quote.is_none()
    };
    code.chars().filter(outside).collect()
}
