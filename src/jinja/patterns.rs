//! The filters and tests for regular expressions. They have Ansible's names.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value};

use super::errors::invalid;
use super::guards::{charge, charged};
use super::values::{spend, text};
use crate::model::limits;
use crate::model::matcher::Matcher;

type Result<T> = std::result::Result<T, Error>;

pub fn install(env: &mut Environment<'static>) {
    env.add_filter("regex_replace", regex_replace);
    env.add_filter("regex_search", regex_search);
    env.add_filter("regex_findall", regex_findall);
    env.add_filter("regex_escape", regex_escape);
    for (name, anchor) in [("match", r"\A"), ("search", ""), ("regex", "")] {
        env.add_test(name, move |state: &mut State, value: &Value, pattern: &str, named: Kwargs| {
            let subject = text(value)?;
            let pattern = format!("{anchor}(?:{})", with_flags(pattern, &named)?);
            Ok::<_, Error>(matcher(state, &pattern, &subject)?.regex.is_match(&subject))
        });
    }
}

/// The pattern with the options `ignorecase` and `multiline` written into it.
fn with_flags(pattern: &str, named: &Kwargs) -> Result<String> {
    let mut flags = String::new();
    for (option, flag) in [("ignorecase", "(?i)"), ("multiline", "(?m)")] {
        flags.extend((named.get::<Option<bool>>(option)? == Some(true)).then_some(flag));
    }
    named.assert_all_used().map(|()| flags + pattern)
}

/// Compiling takes far longer than matching, so a rendering does it once for each pattern.
fn matcher(state: &mut State, pattern: &str, subject: &str) -> Result<Arc<Matcher>> {
    refuse_escapes(pattern)?;
    let (matcher, compiling) = match state.get_or_insert_extension_with(BTreeMap::new).entry(pattern.to_owned()) {
        Entry::Occupied(known) => (Arc::clone(known.get()), 0),
        Entry::Vacant(new) => {
            (new.insert(Arc::new(Matcher::new(pattern).map_err(invalid)?)).clone(), limits::FUEL / limits::REGEXES)
        }
    };
    state.consume_fuel(compiling + matcher.search_fuel(subject.len())).map(|()| matcher)
}

/// Jinja reads `'\1'` and `'\b'` as control characters.
fn refuse_escapes(text: &str) -> Result<()> {
    let is_escape = text.contains(|c| ('\u{1}'..='\u{8}').contains(&c));
    if is_escape { Err(invalid(r"a backslash in a string must be doubled, as in '\\1' and '\\b'")) } else { Ok(()) }
}

fn group<'a>(groups: &regex::Captures<'a>, name: &str) -> Option<&'a str> {
    Some(name.parse().map_or_else(|_| groups.name(name), |number| groups.get(number))?.as_str())
}

/// The replacement names groups as Python does: `\1`, `\g<name>`. A `$` is only a dollar sign.
fn regex_replace(
    state: &mut State,
    value: &Value,
    pattern: &str,
    replacement: Option<&str>,
    named: Kwargs,
) -> Result<String> {
    let subject = text(value)?;
    let mut out = String::new();
    let mut copied = 0;
    let mut budget = limits::OUTPUT_BYTES;
    refuse_escapes(replacement.unwrap_or_default())?;
    let matcher = matcher(state, &with_flags(pattern, &named)?, &subject)?;
    for groups in matcher.regex.captures_iter(&subject) {
        let whole = groups.get_match();
        state.consume_fuel(matcher.match_fuel(subject.len() - whole.end()))?;
        out += &subject[copied..whole.start()];
        copied = whole.end();
        let mut rest = replacement.unwrap_or_default();
        spend(&mut budget, 1 + rest.len())?;
        while let Some((before, tail)) = rest.split_once('\\') {
            let digits = tail.len() - tail.trim_start_matches(|c: char| c.is_ascii_digit()).len();
            let named = tail.strip_prefix("g<").and_then(|tail| tail.split_once('>'));
            let (piece, after) = match named.or(Some(tail.split_at(digits)).filter(|_| digits > 0)) {
                Some((name, after)) => (group(&groups, name).unwrap_or_default(), after),
                None => ("\\", tail.strip_prefix('\\').unwrap_or(tail)),
            };
            spend(&mut budget, piece.len())?;
            out.extend([before, piece]);
            rest = after;
        }
        out += rest;
    }
    charged(state, out + &subject[copied..])
}

/// The first match, or the given group of it, or none.
fn regex_search(
    state: &mut State,
    value: &Value,
    pattern: &str,
    wanted: Option<Value>,
    named: Kwargs,
) -> Result<Value> {
    let subject = text(value)?;
    let wanted = text(&wanted.unwrap_or(0.into()))?;
    refuse_escapes(&wanted)?;
    let name = wanted.trim_start_matches(r"\g<").trim_matches(['\\', '>']);
    let groups = matcher(state, &with_flags(pattern, &named)?, &subject)?.regex.captures(&subject);
    Ok(groups.and_then(|groups| group(&groups, name)).into())
}

/// Each match: whole if the pattern has no group, its group if it has one, and else a list of its groups.
fn regex_findall(state: &mut State, value: &Value, pattern: &str, named: Kwargs) -> Result<Vec<Value>> {
    let subject = text(value)?;
    let matcher = matcher(state, &with_flags(pattern, &named)?, &subject)?;
    let mut budget = limits::OUTPUT_BYTES;
    let mut found = Vec::new();
    for groups in matcher.regex.captures_iter(&subject) {
        state.consume_fuel(1 + matcher.match_fuel(subject.len() - groups.get_match().end()))?;
        let wanted = groups.iter().skip(usize::from(groups.len() > 1));
        let texts = Vec::from_iter(wanted.map(|group| group.map_or("", |group| group.as_str())));
        spend(&mut budget, texts.iter().map(|text| 32 + text.len()).sum())?;
        found.push(if let [only] = texts[..] { only.into() } else { texts.into_iter().map(Value::from).collect() });
    }
    charge(state, limits::OUTPUT_BYTES - budget).map(|()| found)
}

fn regex_escape(state: &State, value: &Value, dialect: Option<&str>, named: Kwargs) -> Result<String> {
    let special = match named.get::<Option<&str>>("re_type")?.or(dialect) {
        None | Some("python") => "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c",
        Some("posix_basic") => "].[^$*\\",
        Some(_) => return Err(invalid("regex_escape: re_type must be python or posix_basic")),
    };
    named.assert_all_used()?;
    let escaped = |c: char| special.contains(c).then_some('\\').into_iter().chain([c]);
    charged(state, text(value)?.chars().flat_map(escaped).collect())
}
