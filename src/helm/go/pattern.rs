//! Go's regular expressions, rewritten for yop's library. In Go, `\d`, `\s`, `\w` and `\b` know only ASCII, a `{` that
//! starts no count is itself, and so are `[`, `&` and `~` in a class.

use crate::helm::fault::{Fault, Result};
use crate::model::matcher::{Matcher, RegexError};
use crate::model::schema::go_pattern;

pub fn compile_pattern(pattern: &str) -> Result<Matcher> {
    let invalid = |why: &str| Fault::new(format!("not a valid regular expression: {why}"));
    let rewritten = rewrite(pattern).ok_or_else(|| invalid("it has an escape that Go does not know, or an open ["))?;
    let matcher = Matcher::new(&rewritten).map_err(|error| match error {
        RegexError::Syntax(_) => Fault::new(error),
        RegexError::TooLong | RegexError::TooManyGroups => Fault::limit(error),
    })?;
    go_pattern::fault(&rewritten).map_or(Ok(matcher), |why| Err(invalid(&why)))
}

/// A pattern that matches only this character.
pub fn literal(c: char) -> String {
    regex::escape(c.encode_utf8(&mut [0; 4]))
}

fn take(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

fn rewrite(mut rest: &str) -> Option<String> {
    let mut out = String::new();
    while let Some(c) = take(&mut rest) {
        match c {
            '\\' => out += &escape(&mut rest)?,
            '[' => out += &class(&mut rest)?,
            '{' if !starts_count(rest) => out += r"\{",
            _ => out.push(c),
        }
    }
    Some(out)
}

/// Whether what follows a `{` is such as `2}`, `2,}` or `2,3}`.
fn starts_count(rest: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let after = rest.trim_start_matches(is_digit);
    after.len() < rest.len() && after.strip_prefix(',').unwrap_or(after).trim_start_matches(is_digit).starts_with('}')
}

/// What follows a backslash.
fn escape(rest: &mut &str) -> Option<String> {
    let is_octal = |c: char| c.is_digit(8);
    let c = take(rest)?;
    Some(match c {
        'd' => "[0-9]".to_owned(),
        'D' => "[^0-9]".to_owned(),
        's' => r"[\t\n\f\r ]".to_owned(),
        'S' => r"[^\t\n\f\r ]".to_owned(),
        'w' => "[[:word:]]".to_owned(),
        'W' => "[[:^word:]]".to_owned(),
        'b' | 'B' => format!(r"(?-u:\{c})"),
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            *rest = after;
            regex::escape(quoted)
        }
        'p' | 'P' | 'x' if rest.starts_with('{') => {
            let (inside, after) = rest.split_once('}')?;
            *rest = after;
            format!(r"\{c}{inside}}}")
        }
        '0'..='7' if c == '0' || rest.starts_with(is_octal) => {
            let (digits, after) = rest.split_at(rest.chars().take(2).take_while(|c| is_octal(*c)).count());
            *rest = after;
            format!(r"\x{{{:x}}}", u32::from_str_radix(&format!("{c}{digits}"), 8).ok()?)
        }
        _ if "AzafnrtvpPx".contains(c) => format!(r"\{c}"),
        _ if c.is_ascii() && !c.is_ascii_alphanumeric() => literal(c),
        _ => return None,
    })
}

/// What follows a `[`, up to its `]`.
fn class(rest: &mut &str) -> Option<String> {
    let mut out = String::from("[");
    if let Some(after) = rest.strip_prefix('^') {
        out.push('^');
        *rest = after;
    }
    let mut is_first = true;
    // The last member is one character, so a `-` after it makes a range.
    let mut may_start_range = false;
    let mut ends_range = false;
    loop {
        let c = take(rest)?;
        let member = match c {
            ']' if !is_first => return Some(out + "]"),
            '-' if may_start_range && !rest.starts_with(']') => {
                out.push('-');
                may_start_range = false;
                ends_range = true;
                continue;
            }
            '[' if rest.starts_with(':') && rest.contains(":]") => {
                let (name, after) = rest.split_once(":]")?;
                *rest = after;
                format!("[{name}:]")
            }
            '\\' if rest.starts_with(['b', 'B', 'Q']) => return None,
            '\\' => escape(rest)?,
            _ => literal(c),
        };
        may_start_range = !ends_range && !["[", r"\p", r"\P"].iter().any(|set| member.starts_with(set));
        ends_range = false;
        is_first = false;
        out += &member;
    }
}
