//! The test `version`.

use std::cmp::Ordering;

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value};

use crate::jinja::errors::invalid;
use crate::jinja::guards::charged;
use crate::jinja::values::text;

pub fn install(env: &mut Environment<'static>) {
    env.add_test("version", version);
    env.add_test("version_compare", version);
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    /// The count of its digits and then the digits, without leading zeros. So numbers of any size compare correctly.
    Number(usize, String),
    Word(String),
}

/// Versions compare by these fields in this order, so a prerelease comes before its release.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    numbers: Vec<Part>,
    is_release: bool,
    prerelease: Vec<Part>,
}

fn version(state: &State, value: &Value, other: &Value, operator: Option<&str>, named: Kwargs) -> Result<bool, Error> {
    let operator = named.get::<Option<&str>>("operator")?.or(operator).unwrap_or("eq");
    let is_strict = named.get::<Option<bool>>("strict")? == Some(true);
    let read = match named.get::<Option<&str>>("version_type")?.unwrap_or(if is_strict { "strict" } else { "loose" }) {
        "loose" => loose,
        "strict" => strict,
        "semver" | "semantic" => semantic,
        _ => return Err(invalid("version: version_type must be loose, strict or semver")),
    };
    named.assert_all_used()?;
    let read = |value: &Value| {
        let text = charged(state, text(value)?)?;
        // Kubernetes writes a v before its version.
        let bare =
            text.strip_prefix('v').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(&text);
        read(bare)
            .filter(|_| !bare.is_empty())
            .ok_or_else(|| invalid(format!("version: `{text}` is not such a version")))
    };
    let holds = match operator {
        "==" | "=" | "eq" => Ordering::is_eq,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        _ => return Err(invalid("version: the operator must be one of ==, !=, <, <=, > and >=")),
    };
    Ok(holds(read(value)?.cmp(&read(other)?)))
}

fn part(text: &str) -> Part {
    let digits = text.trim_start_matches('0');
    let is_number = !text.is_empty() && text.chars().all(|c| c.is_ascii_digit());
    if is_number { Part::Number(digits.len(), digits.to_owned()) } else { Part::Word(text.to_owned()) }
}

/// Each run of digits, of lower-case letters, or of anything else but dots is a part.
fn runs(text: &str) -> Vec<Part> {
    let sort = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
    let runs = text.split('.').flat_map(|piece| piece.as_bytes().chunk_by(|a, b| sort(a) == sort(b)));
    runs.map(|run| part(&String::from_utf8_lossy(run))).collect()
}

fn loose(text: &str) -> Option<Version> {
    Some(Version { numbers: runs(text), is_release: true, prerelease: Vec::new() })
}

/// Such as 1.2, 1.2.3 or 1.2b1.
fn strict(text: &str) -> Option<Version> {
    let (release, early) = text.split_at(text.find(['a', 'b']).unwrap_or(text.len()));
    let early = runs(early);
    let numbers = three_numbers(release).or_else(|| three_numbers(&format!("{release}.0")))?;
    let is_valid = matches!(early[..], [] | [Part::Word(_), Part::Number(..)]);
    is_valid.then_some(Version { numbers, is_release: early.is_empty(), prerelease: early })
}

fn semantic(text: &str) -> Option<Version> {
    let text = text.split('+').next()?;
    let (release, early) = text.split_once('-').map_or((text, None), |(release, early)| (release, Some(early)));
    Some(Version {
        numbers: three_numbers(release)?,
        is_release: early.is_none(),
        prerelease: early.into_iter().flat_map(|all| all.split('.')).map(part).collect(),
    })
}

fn three_numbers(text: &str) -> Option<Vec<Part>> {
    let parts = Vec::from_iter(text.split('.').map(part));
    matches!(parts[..], [Part::Number(..), Part::Number(..), Part::Number(..)]).then_some(parts)
}
