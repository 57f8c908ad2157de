//! One of the Helm operator's `overrideValues`: a template, whose output is set as by Helm's `--set-string`.

use std::iter::Peekable;
use std::str::Chars;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::helm::facts::{Certificate, CertificateRequest, Draw, Facts, LookupRequest};
use crate::helm::fault::{self, Source};
use crate::helm::functions::{ENV, Runtime};
use crate::helm::go::text::lossy;
use crate::helm::go::{self, Text};
use crate::helm::template::{Machine, parse_with};
use crate::model::json::map_at;

/// These are Helm's own limits.
const MOST_STEPS: usize = 30;
const HIGHEST_INDEX: usize = 65_536;

#[derive(Debug, thiserror::Error)]
pub enum SettingError {
    #[error("{0}")]
    Template(String),
    #[error("a comma starts another key, which has no value here; write \\, for a comma")]
    NoValue,
    #[error("the list is not closed with }}")]
    OpenList,
    #[error("a key is at most {MOST_STEPS} names with dots between them, each of which may have an index such as [0]")]
    BadKey,
}

/// Puts the text that `template` comes to into `values`, under a key such as `image.tag` or `hosts[0].name`.
pub fn set_string(values: &mut Value, key: &str, template: &str, variables: Variables) -> Result<(), SettingError> {
    let mut facts = Environment { variables, has_read_time: false };
    let output = run(template, &mut facts).map_err(|fault| SettingError::Template(fault.message().to_owned()))?;
    if facts.has_read_time {
        return Err(SettingError::Template(CANNOT_LAST.to_owned()));
    }
    let line = format!("{key}={}", lossy(&output));
    let mut rest = line.chars().peekable();
    while rest.peek().is_some() {
        let slot = slot(values, &mut rest)?;
        *slot = value(&mut rest)?;
    }
    Ok(())
}

fn run(template: &str, facts: &mut Environment) -> fault::Result<Vec<u8>> {
    let parsed = parse_with(&Arc::new(Source { path: None, text: template.to_owned().into() }), Some(&ENV))?;
    let mut machine = Machine::new(Runtime::new(facts));
    machine.define(&Text::new(), &parsed.main);
    parsed.defined.iter().for_each(|(name, template)| machine.define(name, template));
    machine.render(b"", go::Value::Missing)
}

/// Reads an environment variable.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// All that a setting can learn. It is worked out anew at each start, so a random value or the time would not last.
struct Environment<'a> {
    variables: Variables<'a>,
    has_read_time: bool,
}

const CANNOT_LAST: &str = "this would change each time the operator starts; move it into the chart, where it is kept";

impl Facts for Environment<'_> {
    fn now(&mut self) -> Timestamp {
        self.has_read_time = true;
        Timestamp::UNIX_EPOCH
    }

    fn variable(&self, name: &str) -> Option<String> {
        (self.variables)(name)
    }

    fn lookup(&mut self, _: &LookupRequest) -> Result<Option<Value>, String> {
        Ok(None)
    }

    fn draw(&mut self, _: &str, _: &Draw) -> Result<Vec<u8>, String> {
        Err(CANNOT_LAST.to_owned())
    }

    fn certificate(&mut self, _: &str, _: &CertificateRequest) -> Result<Certificate, String> {
        Err(CANNOT_LAST.to_owned())
    }
}

/// Reads a key with its `=`, and makes room for its value.
fn slot<'v>(mut place: &'v mut Value, rest: &mut Peekable<Chars>) -> Result<&'v mut Value, SettingError> {
    let mut sign = '.';
    for _ in 0..MOST_STEPS {
        let next = if sign == '.' {
            let (name, next) = until(rest, &['=', '[', '.', ',']);
            place = map_at(place, &[]).entry(name).or_insert(Value::Null);
            next
        } else {
            let index = until(rest, &[']']).0.parse().ok().filter(|index| *index <= HIGHEST_INDEX);
            let index: usize = index.ok_or(SettingError::BadKey)?;
            let mut items = if let Value::Array(items) = place.take() { items } else { Vec::new() };
            items.resize(items.len().max(index + 1), Value::Null);
            *place = items.into();
            place = &mut place[index];
            rest.next()
        };
        sign = match next {
            Some('=') => return Ok(place),
            Some(sign @ ('.' | '[')) => sign,
            Some(',') | None => return Err(SettingError::NoValue),
            Some(_) => break,
        };
    }
    Err(SettingError::BadKey)
}

/// Reads text, or a list such as `{a,b}`, with the comma after it.
fn value(rest: &mut Peekable<Chars>) -> Result<Value, SettingError> {
    if rest.next_if_eq(&'{').is_none() {
        return Ok(until(rest, &[',']).0.into());
    }
    let mut items = Vec::new();
    loop {
        let (item, sign) = until(rest, &[',', '}']);
        items.push(item);
        if sign.ok_or(SettingError::OpenList)? == '}' {
            rest.next_if_eq(&',');
            return Ok(items.into());
        }
    }
}

/// The text up to one of these signs, and the sign. A backslash makes the next character plain text.
fn until(rest: &mut Peekable<Chars>, signs: &[char]) -> (String, Option<char>) {
    let mut text = String::new();
    while let Some(c) = rest.next() {
        match c {
            '\\' => text.extend(rest.next()),
            _ if signs.contains(&c) => return (text, Some(c)),
            _ => text.push(c),
        }
    }
    (text, None)
}
