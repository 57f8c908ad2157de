//! The changes that yop makes to a template's text before minijinja compiles it. No line changes its number.

use std::collections::BTreeSet;
use std::ops::Range;

use minijinja::machinery::Token;

use super::tags::{Tag, TagKind};

/// Replaces some bytes of the text as it was written.
struct Edit {
    old: Range<usize>,
    new: &'static str,
}

impl Edit {
    fn insert(at: usize, new: &'static str) -> Self {
        Self { old: at..at, new }
    }

    fn delete(old: Range<usize>) -> Self {
        Self { old, new: "" }
    }
}

/// Leads from a place in the compiled text back to what the author wrote.
pub struct SourceMap(Vec<Edit>);

impl SourceMap {
    pub fn original(&self, offset: usize) -> usize {
        let mut in_original = 0;
        let mut in_rewritten = 0;
        for edit in &self.0 {
            let edit_start = in_rewritten + edit.old.start - in_original;
            if offset < edit_start {
                break;
            } else if offset < edit_start + edit.new.len() {
                return edit.old.start;
            }
            in_original = edit.old.end;
            in_rewritten = edit_start + edit.new.len();
        }
        in_original + offset - in_rewritten
    }
}

pub fn rewrite(text: &str, tags: &[Tag]) -> (String, SourceMap) {
    let mut edits = Vec::new();
    for tag in tags {
        edits.extend(filter_joined_operands(tag));
        edits.extend(bound_assignment(tag));
        edits.extend(guard_chains(tag));
        edits.extend(compare_with_none(tag));
        edits.extend(drop_own_line(tag, text));
    }
    // The sort is stable, so what is inserted at one place stays in the order above.
    edits.sort_by_key(|edit| edit.old.start);
    let mut rewritten = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in &edits {
        rewritten += &text[copied..edit.old.start];
        rewritten += edit.new;
        copied = edit.old.end;
    }
    (rewritten + &text[copied..], SourceMap(edits))
}

/// Passes both sides of each `~` through the filter `_piece`, which writes a value as `{{ }}` does. An operator cannot
/// be replaced, but a filter binds tighter than any operator.
fn filter_joined_operands(tag: &Tag) -> Vec<Edit> {
    let mut last_tokens = BTreeSet::new();
    for tilde in (1..tag.tokens.len()).filter(|at| matches!(tag.tokens[*at], Token::Tilde)) {
        last_tokens.insert(tilde - 1);
        last_tokens.extend(operand_length(&tag.tokens[tilde + 1..]).map(|length| tilde + length));
    }
    last_tokens.into_iter().map(|at| Edit::insert(tag.spans[at].end, "|_piece")).collect()
}

/// The tokens of the value at the start, with its fields, calls and filters. `None` if it goes on to a test or a product.
fn operand_length(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let mut is_whole = false;
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose if depth > 0 => {
                depth -= 1;
                is_whole = true;
            }
            _ if depth > 0 => {}
            Token::Dot | Token::Pipe => is_whole = false,
            Token::Str(_) | Token::String(_) => is_whole = true,
            Token::Ident(_) | Token::Int(_) if !is_whole => is_whole = true,
            Token::Ident("is") | Token::Mul => return None,
            _ => return is_whole.then_some(at),
        }
    }
    is_whole.then_some(tokens.len())
}

/// Lets `default` and `is defined` cover a whole chain of fields, and not only its last one: in `a.b.c | default(1)`,
/// `a.b` passes through the filter `_or_empty`. The variable itself must still exist, so that a slip in its name shows.
fn guard_chains(tag: &Tag) -> Vec<Edit> {
    use Token::{Dot, Ident, Pipe};
    let tokens = &tag.tokens[..];
    let mut edits = Vec::new();
    for start in 0..tokens.len() {
        let is_member = start > 0 && matches!(tokens[start - 1], Dot | Pipe | Ident("is"));
        let is_keyword = matches!(tokens[start], Ident("in" | "if" | "else" | "elif" | "and" | "or" | "not"));
        if is_member || is_keyword || !matches!(tokens[start], Ident(_)) {
            continue;
        }
        let mut ends = Vec::new();
        let mut next = start + 1;
        while let Some(length) = step_length(&tokens[next..]) {
            next += length;
            ends.push(next - 1);
        }
        let is_guarded = matches!(
            &tokens[next..],
            [Pipe, Ident("default" | "d" | "required" | "mandatory"), ..]
                | [Ident("is"), Ident("defined" | "undefined"), ..]
                | [Ident("is"), Ident("not"), Ident("defined" | "undefined"), ..]
        );
        for end in ends.iter().rev().skip(1).filter(|_| is_guarded) {
            edits.extend([Edit::insert(tag.spans[start].start, "("), Edit::insert(tag.spans[*end].end, "|_or_empty)")]);
        }
    }
    edits
}

/// Turns `x == null` into `x == none`. `null` is a special value for output, which no value that is read equals.
fn compare_with_none(tag: &Tag) -> Vec<Edit> {
    use Token::{Dot, Eq, Ident, Ne};
    let is_compared = |at: &usize| {
        matches!(
            (&tag.tokens[..*at], &tag.tokens[*at..]),
            ([.., Eq | Ne], [Ident("null"), ..]) | (_, [Ident("null"), Eq | Ne, ..])
        ) && !matches!(tag.tokens[..*at], [.., Dot])
    };
    (0..tag.tokens.len()).filter(is_compared).map(|at| Edit { old: tag.spans[at].clone(), new: "none" }).collect()
}

/// The tokens of the `.field` or the `[index]` at the start.
fn step_length(tokens: &[Token]) -> Option<usize> {
    match tokens {
        [Token::Dot, Token::Ident(_) | Token::Int(_), ..] => Some(2),
        [Token::BracketOpen, ..] => {
            let mut depth = 0;
            let end = tokens.iter().position(|token| {
                depth +=
                    i32::from(matches!(token, Token::BracketOpen)) - i32::from(matches!(token, Token::BracketClose));
                depth == 0
            })?;
            // A slice is no step, as slicing a missing value is an error even with `_or_empty`.
            (!tokens[..end].iter().any(|token| matches!(token, Token::Colon))).then_some(end + 1)
        }
        _ => None,
    }
}

/// Passes each value that is stored in a namespace through the filter `_bounded`, which checks its size.
///
/// A namespace is how a loop hands a value on from round to round. Values share their parts, so forty rounds of
/// `[a, a]` cost nothing until something prints or compares the result.
fn bound_assignment(tag: &Tag) -> Vec<Edit> {
    use Token::{Assign, Dot, Ident, Plus};
    let [Ident("set"), Ident(namespace), Dot, Ident(field), Assign, value @ ..] = &tag.tokens[..] else {
        return Vec::new();
    };
    // Adding to a list cannot double it, and checking its size every time would be quadratic.
    let only_adds = match value {
        [Ident(first), Dot, Ident(second), Plus, added @ ..] if (first, second) == (namespace, field) => {
            !added.windows(2).any(|pair| matches!(pair, [Ident(name), Dot] if name == namespace))
        }
        _ => false,
    };
    if tag.kind != TagKind::Statement || value.is_empty() || only_adds {
        return Vec::new();
    }
    let spans = &tag.spans[tag.spans.len() - value.len()..];
    vec![Edit::insert(spans[0].start, "("), Edit::insert(spans[spans.len() - 1].end, ") | _bounded")]
}

/// Makes a statement or a comment that is alone on its line leave no trace, while any other keeps its surroundings.
///
/// Jinja's `trim_blocks` would also swallow the line break after `key: {% if … %}a{% endif %}`. Here the break moves
/// into the tag, so line numbers stay as they were.
fn drop_own_line(tag: &Tag, text: &str) -> Vec<Edit> {
    let closing = match tag.kind {
        TagKind::Value => return Vec::new(),
        TagKind::Statement => "%}",
        TagKind::Comment => "#}",
    };
    let Range { start, end } = tag.range;
    let inner = text[start + 2..end].strip_suffix(closing).filter(|inner| !inner.ends_with(['-', '+']));
    let (Some(inner), Some(lines)) = (inner, tag.own_lines(text)) else { return Vec::new() };
    // With the line gone, `{%-` would join the lines around it.
    let dashes = inner.len() - inner.trim_start_matches('-').len();
    let line_break = if text[lines.clone()].ends_with('\n') { "\n" } else { "" };
    vec![
        Edit::delete(lines.start..start),
        Edit::delete(start + 2..start + 2 + dashes),
        Edit::insert(end - closing.len(), line_break),
        Edit::delete(end..lines.end),
    ]
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::jinja::tags::tags;

    #[test]
    fn each_rewrite_changes_only_its_own_part() {
        for (written, compiled) in [
            ("{{ a ~ b.c }} ~ {{ '~' }}", "{{ a|_piece ~ b.c|_piece }} ~ {{ '~' }}"),
            ("x{% set ns.a = b ~ c %}", "x{% set ns.a = (b|_piece ~ c|_piece) | _bounded %}"),
            ("x{% set ns.a = ns.a + [b.ns] %}", "x{% set ns.a = ns.a + [b.ns] %}"),
            ("x{% set ns.a = ns.a + ns.a %}", "x{% set ns.a = (ns.a + ns.a) | _bounded %}"),
            (
                "{{ a != null or null == b or c.null == d or null }}",
                "{{ a != none or none == b or c.null == d or null }}",
            ),
            ("a\n  {%- if b %} \nc", "a\n{% if b \n%}c"),
            ("a\n  {# {{ b ~ c }} #}\nd", "a\n{# {{ b ~ c }} \n#}d"),
            ("{% raw %}\n{% if a ~ b %}\n{% endraw %}\n", "{% raw \n%}{% if a ~ b %}\n{% endraw \n%}"),
            ("a: {% if b %}c{% endif %}\n", "a: {% if b %}c{% endif %}\n"),
        ] {
            let (rewritten, _) = rewrite(written, &tags(written));
            assert_eq!(rewritten, compiled);
        }
    }

    #[test]
    fn the_source_map_leads_back_to_what_was_written() {
        let written = "  {% set ns.a = first ~ second %}\n  {#- note #}\nk: {{ third ~ fourth }}";
        let (rewritten, map) = rewrite(written, &tags(written));
        for word in ["first", "second", "k:", "third", "fourth"] {
            let start = rewritten.find(word).unwrap();
            assert_eq!(&written[map.original(start)..map.original(start + word.len())], word);
        }
    }
}
