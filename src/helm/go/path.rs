//! Paths with `/`, as text alone, and the patterns that pick files.

use regex::Regex;

use super::pattern::literal;
use crate::model::limits;

/// The shortest path that means the same.
pub fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match (part, parts.last()) {
            ("" | ".", _) => {}
            ("..", None) if is_absolute => {}
            ("..", Some(last)) if *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

pub fn base(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit('/').next() {
        _ if path.is_empty() => ".",
        None | Some("") => "/",
        Some(name) => name,
    }
}

pub fn folder(path: &str) -> String {
    clean(path.rfind('/').map_or("", |slash| &path[..=slash]))
}

/// With its dot.
pub fn extension(path: &str) -> &str {
    path.rfind(['.', '/']).map(|at| &path[at..]).filter(|end| end.starts_with('.')).unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Glob {
    /// In `.helmignore`: `*`, `?`, `[a-z]` and `[^a-z]`.
    Ignore,
    /// In `.Files.Glob`: also `**` anywhere and `{a,b}`, and `[!a-z]` in place of `[^a-z]`.
    Files,
}

impl Glob {
    /// `None` if the pattern is malformed.
    pub fn compile(self, pattern: &str) -> Option<Regex> {
        if pattern.len() > limits::REGEX_CHARS {
            return None;
        }
        let is_extended = self == Self::Files;
        let mut out = String::from("(?s)^(?:");
        let mut open_braces = 0;
        let mut rest = pattern.chars().peekable();
        while let Some(c) = rest.next() {
            match c {
                '*' if is_extended && rest.next_if_eq(&'*').is_some() => out += ".*",
                '*' => out += "[^/]*",
                '?' => out += "[^/]",
                '\\' => out += &literal(rest.next()?),
                '[' => {
                    out += if rest.next_if_eq(if is_extended { &'!' } else { &'^' }).is_some() { "[^" } else { "[" };
                    while rest.next_if_eq(&']').is_none() {
                        match rest.next()? {
                            '-' => out.push('-'),
                            '\\' => out += &literal(rest.next()?),
                            member => out += &literal(member),
                        }
                    }
                    out.push(']');
                }
                '{' if is_extended => {
                    open_braces += 1;
                    out += "(?:";
                }
                ',' if open_braces > 0 => out.push('|'),
                '}' if open_braces > 0 => {
                    open_braces -= 1;
                    out.push(')');
                }
                _ => out += &literal(c),
            }
        }
        Regex::new(&format!("{out}{})$", ")".repeat(open_braces))).ok()
    }
}
