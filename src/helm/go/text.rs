//! Go's strings, which are bytes that need not be UTF-8, and its ideas of letters and quoting.

use std::fmt::Write;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex_syntax::hir::{Class, ClassUnicode, HirKind};

pub type Text = bytes::Bytes;

/// Each character with its bytes. A byte that is not UTF-8 reads as U+FFFD by itself.
pub fn characters(text: &[u8]) -> impl Iterator<Item = (char, &[u8])> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (decoded, length) = bstr::decode_utf8(rest);
        let (bytes, after) = rest.split_at_checked(if decoded.is_some() { length } else { 1 })?;
        rest = after;
        Some((decoded.unwrap_or(char::REPLACEMENT_CHARACTER), bytes))
    })
}

pub fn lossy(text: &[u8]) -> String {
    text.to_str().map_or_else(|_| characters(text).map(|(c, _)| c).collect(), str::to_owned)
}

fn class(pattern: &str) -> ClassUnicode {
    match regex_syntax::parse(pattern).map(|tree| tree.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => class,
        _ => unreachable!("{pattern} is a class of characters"),
    }
}

fn is_in(class: &ClassUnicode, c: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
}

pub fn is_printable(c: char) -> bool {
    static PRINTABLE: LazyLock<ClassUnicode> = LazyLock::new(|| class(r"[\pL\pM\pN\pP\pS]"));
    if c.is_ascii() { !c.is_ascii_control() } else { is_in(&PRINTABLE, c) }
}

pub fn is_letter(c: char) -> bool {
    static LETTERS: LazyLock<ClassUnicode> = LazyLock::new(|| class(r"\pL"));
    if c.is_ascii() { c.is_ascii_alphabetic() } else { is_in(&LETTERS, c) }
}

pub fn is_punctuation(c: char) -> bool {
    static PUNCTUATION: LazyLock<ClassUnicode> = LazyLock::new(|| class(r"\pP"));
    is_in(&PUNCTUATION, c)
}

/// Go changes case one character for one, so ß stays as it is.
pub fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

pub fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// The text as a Go literal, with `mark` as its quote.
pub fn quote(text: &[u8], mark: char, ascii_only: bool) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push(mark);
    for (c, bytes) in characters(text) {
        let _ = match "\x07\x08\t\n\x0b\x0c\r".find(c) {
            Some(index) => write!(out, "\\{}", &"abtnvfr"[index..=index]),
            None if c == mark || c == '\\' => write!(out, "\\{c}"),
            None if bytes.len() == 1 && !(b' '..=b'~').contains(&bytes[0]) => write!(out, "\\x{:02x}", bytes[0]),
            None if c.is_ascii() || (!ascii_only && is_printable(c)) => out.write_char(c),
            None if c < '\u{10000}' => write!(out, "\\u{:04x}", u32::from(c)),
            None => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out.push(mark);
    out
}

/// The bytes that the inside of a literal stands for. `mark` is its kind of quote.
pub fn unescape(mut rest: &[u8], mark: u8) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(rest.len());
    while let Some(at) = rest.find_byte(b'\\') {
        out.extend_from_slice(&rest[..at]);
        let (&letter, after) = rest[at + 1..].split_first()?;
        let code = |digits: Option<&[u8]>, radix| {
            digits?.iter().try_fold(0, |code: u32, digit| Some(code * radix + char::from(*digit).to_digit(radix)?))
        };
        let length = match letter {
            b'x' | b'0'..=b'7' => 2,
            b'u' => 4,
            b'U' => 8,
            _ => 0,
        };
        match letter {
            b'x' => out.push(u8::try_from(code(after.get(..2), 16)?).ok()?),
            b'0'..=b'7' => out.push(u8::try_from(code(rest.get(at + 1..at + 4), 8)?).ok()?),
            b'u' | b'U' => out.extend(char::from_u32(code(after.get(..length), 16)?)?.to_string().bytes()),
            _ if letter == mark => out.push(mark),
            _ => out.push(b"\x07\x08\t\n\x0b\x0c\r\\"[b"abtnvfr\\".find_byte(letter)?]),
        }
        rest = &after[length..];
    }
    out.extend_from_slice(rest);
    Some(out)
}

/// The text without white space at its ends.
pub fn trim_space(text: &[u8]) -> &[u8] {
    text.trim_with(char::is_whitespace)
}

/// `%XX` for each byte but letters, digits, `-_.~` and those in `kept`.
pub fn percent_escape(text: &[u8], kept: &str) -> String {
    let mut out = String::new();
    for &byte in text {
        if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || kept.as_bytes().contains(&byte) {
            out.push(byte.into());
        } else {
            out += percent_encoding::percent_encode_byte(byte);
        }
    }
    out
}
