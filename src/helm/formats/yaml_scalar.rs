//! Which of YAML's ways of writing a text Helm picks.

use super::yaml_keys::Flavour;
use crate::helm::go::Time;
use crate::model::yaml;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Bare,
    SingleQuotes,
    DoubleQuotes,
    /// `|`.
    Block,
}

pub fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether a character may stand as itself. Emoji may not.
pub fn is_printable(c: char, flavour: Flavour) -> bool {
    match c {
        '\t' => flavour == Flavour::Pretty,
        '\u{feff}' => false,
        _ => matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}'),
    }
}

pub fn style(text: &str, flavour: Flavour) -> Style {
    let mut neighbours = text.chars().zip(text.chars().skip(1));
    let has_breaks = text.contains(is_line_break);
    let needs_escapes = !text.chars().all(|c| is_printable(c, flavour))
        || (has_breaks && neighbours.clone().any(|(a, b)| a == ' ' && is_line_break(b)));
    if text.contains('\n') {
        return if needs_escapes || text.ends_with(' ') { Style::DoubleQuotes } else { Style::Block };
    }
    let has_indented_line = has_breaks && neighbours.any(|(a, b)| is_line_break(a) && b == ' ');
    if needs_escapes || has_indented_line || text.contains('\t') || reads_as_another_type(text) {
        Style::DoubleQuotes
    } else if has_breaks || looks_like_syntax(text) {
        Style::SingleQuotes
    } else {
        Style::Bare
    }
}

fn looks_like_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

fn reads_as_another_type(text: &str) -> bool {
    !yaml::plain(text).is_ok_and(|value| value.is_string()) || is_base_60(text) || is_timestamp(text)
}

/// Such as `1:30`.
fn is_base_60(text: &str) -> bool {
    let is_digits = |part: &str| part.chars().all(|c| c.is_ascii_digit() || c == '_');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    first.starts_with(|c: char| c.is_ascii_digit())
        && is_digits(first)
        && is_digits(fraction)
        && rest.split(':').all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_timestamp(text: &str) -> bool {
    let clocks = ["", " 15:4:5.999999999", "T15:4:5.999999999Z07:00", "t15:4:5.999999999Z07:00"];
    text.as_bytes().get(4) == Some(&b'-')
        && text.starts_with(|c: char| c.is_ascii_digit())
        && clocks.iter().any(|clock| Time::parse(&format!("2006-1-2{clock}"), text).is_some())
}
