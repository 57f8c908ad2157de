//! Functions on the words of a text: their case, and where lines end.

use bstr::ByteSlice;

use super::call::Type::{Int, Str};
use super::call::{Call, Function, function};
use crate::helm::fault::Result;
use crate::helm::go::text::{is_letter, is_punctuation, lower, upper};
use crate::helm::go::{Output, Value};

pub const TABLE: &[Function] = &[
    function("upper", &[Str], |call| mapped(call, |_, c| upper(c))),
    function("lower", &[Str], |call| mapped(call, |_, c| lower(c))),
    function("title", &[Str], |call| {
        mapped(call, |before, c| {
            let is_gap = before.is_whitespace() || (before.is_ascii() && !before.is_alphanumeric() && before != '_');
            if is_gap { upper(c) } else { c }
        })
    }),
    function("untitle", &[Str], |call| mapped(call, |before, c| if before.is_whitespace() { lower(c) } else { c })),
    function("swapcase", &[Str], |call| mapped(call, |_, c| if c.is_uppercase() { lower(c) } else { upper(c) })),
    function("snakecase", &[Str], |call| Ok(separated(&characters(call)?, '_').into())),
    function("kebabcase", &[Str], |call| Ok(separated(&characters(call)?, '-').into())),
    function("camelcase", &[Str], |call| Ok(camel_case(&characters(call)?).into())),
    // Sprig takes each byte for a character in these two, which garbles all but ASCII.
    function("nospace", &[Str], |call| {
        let characters = call.text(0).iter().map(|byte| char::from(*byte));
        if !characters.clone().any(char::is_whitespace) {
            return Ok(call.any(0).clone());
        }
        Ok(characters.filter(|c| !c.is_whitespace()).collect::<String>().into())
    }),
    function("initials", &[Str], |call| {
        let words = call.text(0).split(|byte| char::from(*byte).is_whitespace());
        Ok(words.filter_map(|word| word.first().copied().map(char::from)).collect::<String>().into())
    }),
    function("abbrev", &[Int, Str], |call| Ok(abbreviated(call.text(1), 0, call.int(0)).into())),
    function("abbrevboth", &[Int, Int, Str], |call| match (call.int(0), call.int(1)) {
        (1.., ..7) => Ok(call.any(2).clone()),
        (start, width) => Ok(abbreviated(call.text(2), start.max(0) as usize, width).into()),
    }),
    function("wrap", &[Int, Str], |call| wrapped(call.text(1), call.int(0), b"\n", LongWords::Keep)),
    function("wrapWith", &[Int, Str, Str], |call| {
        let line_end = if call.text(1).is_empty() { &b"\n"[..] } else { call.text(1) };
        wrapped(call.text(2), call.int(0), line_end, LongWords::Cut)
    }),
];

fn characters(call: &mut Call) -> Result<Vec<char>> {
    let length = call.text(0).len();
    call.budget().spend(length / 4)?;
    Ok(call.string(0).chars().collect())
}

/// `map` also gets the character before, which for the first is a space.
fn mapped(call: &mut Call, map: fn(char, char) -> char) -> Result<Value> {
    let text = call.string(0);
    let before = [' '].into_iter().chain(text.chars());
    Ok(before.zip(text.chars()).map(|(before, c)| map(before, c)).collect::<String>().into())
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Punctuation,
    Capital,
    Small,
    Digit,
    Other,
}

fn class(c: char) -> Class {
    let is_han = matches!(c, '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}');
    match c {
        _ if c == '-' || c == '_' || c.is_whitespace() => Class::Gap,
        _ if c.is_uppercase() => Class::Capital,
        _ if is_letter(c) && !is_han => Class::Small,
        _ if c.is_numeric() => Class::Digit,
        _ if is_punctuation(c) => Class::Punctuation,
        _ => Class::Other,
    }
}

/// In small letters, with a mark between words: `HTTPServer` is `http_server`, `Bld4Floor` is `bld4_floor`, and
/// `http2xx` is `http_2xx`.
fn separated(text: &[char], mark: char) -> String {
    let classes: Vec<Class> = text.iter().copied().map(class).collect();
    let mut out = String::new();
    // A word that starts with a digit goes on over digits and small letters.
    let mut began_with_digit = false;
    for (at, (&c, &class)) in text.iter().zip(&classes).enumerate() {
        let before = at.checked_sub(1).map_or(Class::Gap, |before| classes[before]);
        let follows_gap = matches!(before, Class::Gap | Class::Punctuation);
        let starts_word = match (before, class) {
            (_, Class::Gap | Class::Punctuation) => false,
            _ if follows_gap => true,
            (Class::Capital, Class::Capital) => classes.get(at + 1) == Some(&Class::Small),
            (Class::Digit, Class::Digit) | (Class::Other, Class::Other) => false,
            (_, Class::Digit) => {
                !began_with_digit && classes[at..].iter().find(|next| **next != Class::Digit) == Some(&Class::Small)
            }
            (_, Class::Small) => before == Class::Other,
            _ => true,
        };
        if starts_word {
            began_with_digit = class == Class::Digit;
            out.extend((!follows_gap).then_some(mark));
        }
        out.push(if class == Class::Gap { mark } else { lower(c) });
    }
    out
}

/// Drops one gap character between two words, and starts each word with a capital. If a word starts with several
/// capitals, only the first stays one.
fn camel_case(text: &[char]) -> String {
    let is_gap = |c: &char| class(*c) == Class::Gap;
    let mut out = String::new();
    let mut has_word = false;
    for run in text.chunk_by(|a, b| is_gap(a) == is_gap(b)) {
        if is_gap(&run[0]) {
            out.extend(run);
            continue;
        }
        if std::mem::replace(&mut has_word, true) {
            out.pop();
        }
        let capitals = run.iter().take_while(|c| c.is_uppercase()).count().max(1);
        out.push(upper(run[0]));
        out.extend(run[1..capitals].iter().copied().map(lower));
        out.extend(&run[capitals..]);
    }
    out
}

/// At most `width` bytes from about `start` on, with dots for what is left out.
fn abbreviated(text: &[u8], start: usize, width: i64) -> Vec<u8> {
    let Some(kept) = (4..text.len() as i64).contains(&width).then(|| width as usize - 3) else { return text.to_vec() };
    match start.min(text.len() - kept) {
        ..=4 => [&text[..kept], b"..."].concat(),
        start => [b"...", &abbreviated(&text[start..], 0, kept as i64)[..]].concat(),
    }
}

#[derive(PartialEq)]
enum LongWords {
    Keep,
    Cut,
}

fn wrapped(mut rest: &[u8], width: i64, line_end: &[u8], long_words: LongWords) -> Result<Value> {
    let width = width.max(1) as usize;
    let mut out = Output::default();
    while rest.len() > width {
        if let [b' ', after @ ..] = rest {
            rest = after;
            continue;
        }
        let (line, after) = match rest[..=width].rfind_byte(b' ') {
            None if long_words == LongWords::Cut => rest.split_at(width),
            space => match space.or_else(|| rest.find_byte(b' ')) {
                Some(space) => (&rest[..space], &rest[space + 1..]),
                None => break,
            },
        };
        out.push(line)?;
        out.push(line_end)?;
        rest = after;
    }
    out.push(rest)?;
    Ok(out.into())
}
