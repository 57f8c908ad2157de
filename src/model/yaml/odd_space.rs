//! Characters that look like a space and are none to YAML. They come along when text is copied from a web page.

use super::error::YamlError;

fn name(c: char) -> Option<&'static str> {
    match c {
        '\u{a0}' | '\u{202f}' => Some("a no-break space"),
        '\u{200b}' | '\u{2060}' => Some("a zero-width space"),
        '\u{2000}'..='\u{200a}' | '\u{3000}' => Some("a typographic space"),
        _ => None,
    }
}

pub fn is_in(text: &str) -> bool {
    text.chars().any(|c| name(c).is_some())
}

/// An odd space where the text at `start` needs a real one: in its indentation, after a dash, or after a key's colon.
fn at_start(text: &str, start: usize, line: usize) -> Option<YamlError> {
    let rest = text.get(start..)?.trim_start_matches([' ', '-']);
    let after_key =
        rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_./-\"'".contains(c)).strip_prefix(':');
    [Some(rest), after_key].into_iter().flatten().find_map(|tail| {
        let c = tail.chars().next()?;
        let message =
            format!("invalid YAML: this is {} (U+{:04X}); replace it with an ordinary space", name(c)?, u32::from(c));
        Some(YamlError { line, offset: text.len() - tail.len(), message })
    })
}

/// An odd space that explains a syntax error on this line. The parser may notice it only on the next.
pub fn near(text: &str, line: usize) -> Option<YamlError> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let mut nearby = starts.zip(1..=line).skip(line.saturating_sub(3));
    nearby.find_map(|(start, number)| at_start(text, start, number))
}

/// For any other syntax error: words on an odd space that is on its line or just before, and may be the cause.
pub fn hint(text: &str, line: usize) -> String {
    let nearby = text.lines().take(line).skip(line.saturating_sub(2));
    let found = nearby.flat_map(str::chars).find_map(|c| Some((name(c)?, u32::from(c))));
    found.map(|(name, code)| format!("; {name} (U+{code:04X}) is near, and YAML takes it for text")).unwrap_or_default()
}

/// An odd space that has turned what was meant as a key and its value into one text, with no syntax error.
pub fn in_plain_scalar(text: &str, start: usize, line: usize) -> Option<YamlError> {
    let before = text.get(..start)?.trim_end_matches(' ');
    let could_be_key = before.is_empty() || before.ends_with(['\n', '{']);
    let error = at_start(text, start, line).filter(|_| could_be_key)?;
    // Prose may stand on a line of its own too, and start with a capital letter or with such a space.
    let own_line = text[start..].lines().next().unwrap_or_default();
    let is_prose = match own_line.chars().next().and_then(name) {
        Some(_) => !own_line.contains(": ") && !own_line.ends_with(':'),
        None => own_line.starts_with(char::is_uppercase) && own_line.chars().nth(1).is_some_and(char::is_lowercase),
    };
    (!is_prose).then_some(error)
}
