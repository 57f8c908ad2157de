//! `to_nice_json` and `to_nice_yaml`. They lay a value out as Ansible does, so that a file which a role wrote with them
//! stays the same, and its checksum with it.

use std::sync::LazyLock;

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value};
use regex::Regex;
use serde::Serialize;
use serde_json::Value as Json;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::jinja::errors::invalid;
use crate::jinja::guards::charged;
use crate::jinja::values::data;
use crate::model::json::escaped;
use crate::model::path::Segment;
use crate::model::{limits, yaml};

/// What YAML 1.1 reads as a date, or as a number in base 60.
static DATE_OR_TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ][0-9]+:[0-9]+:.*)?|[1-9][0-9]*(:[0-5]?[0-9])+)$")
        .expect("it is valid")
});

pub fn install(env: &mut Environment<'static>) {
    env.add_filter("to_nice_json", |state: &State, value: &Value, indent: Option<usize>, named: Kwargs| {
        charged(state, nice_json(&data(value)?, spaces(indent, &named)?).map_err(invalid)?)
    });
    env.add_filter("to_nice_yaml", |state: &State, value: &Value, indent: Option<usize>, named: Kwargs| {
        let mut text = String::new();
        write_yaml(&data(value)?, 0, spaces(indent, &named)?.max(2), &mut text);
        charged(state, text)
    });
}

/// Keys are always sorted and no line is folded, so the options for those are taken and change nothing.
fn spaces(indent: Option<usize>, named: &Kwargs) -> Result<usize, Error> {
    let indent = named.get::<Option<usize>>("indent")?.or(indent).unwrap_or(4);
    for option in ["sort_keys", "width"] {
        named.get::<Option<Value>>(option)?;
    }
    named.assert_all_used()?;
    let most = limits::JSON_INDENT as usize;
    if indent > most { Err(invalid(format!("the indent must be at most {most}"))) } else { Ok(indent) }
}

/// Every character outside ASCII is escaped.
fn nice_json(value: &Json, indent: usize) -> serde_json::Result<String> {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(&vec![b' '; indent])))?;
    Ok(escaped(&String::from_utf8_lossy(&bytes), |c| c > '~'))
}

/// Goes on from the end of `out`, which is at `column`. A list in a map is not indented.
fn write_yaml(value: &Json, column: usize, step: usize, out: &mut String) {
    let margin = |index: usize| " ".repeat(if index == 0 { 0 } else { column });
    match value {
        Json::Object(map) if !map.is_empty() => {
            for (index, (key, inner)) in map.iter().enumerate() {
                *out += &format!("{}{}:", margin(index), scalar(key));
                let inner_column = if inner.is_array() { column } else { column + step };
                let is_block = has_parts(inner);
                *out += &if is_block { format!("\n{}", " ".repeat(inner_column)) } else { " ".to_owned() };
                write_yaml(inner, inner_column, step, out);
            }
        }
        Json::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                *out += &format!("{}-{}", margin(index), " ".repeat(if has_parts(item) { step - 1 } else { 1 }));
                write_yaml(item, column + step, step, out);
            }
        }
        Json::String(text) => *out += &(scalar(text) + "\n"),
        other => *out += &format!("{other}\n"),
    }
}

fn has_parts(value: &Json) -> bool {
    Segment::below(value).next().is_some()
}

/// Plain if it would be read back as the same text, else in single quotes, and with a line break in double quotes.
fn scalar(text: &str) -> String {
    let is_unprintable = |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    if text.contains(is_unprintable) {
        return escaped(&Json::from(text).to_string(), is_unprintable);
    }
    let is_other_type = !yaml::plain(text).is_ok_and(|value| value.is_string()) || DATE_OR_TIME.is_match(text);
    let padded = format!("{text} ");
    let has_syntax = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|start| padded.starts_with(start))
        || ["<<", "="].contains(&text)
        || padded.contains(": ")
        || text.contains(" #")
        || text.ends_with(' ');
    if is_other_type || has_syntax { format!("'{}'", text.replace('\'', "''")) } else { text.to_owned() }
}
