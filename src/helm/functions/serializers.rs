//! `toYaml`, `fromJson` and their like. Most of them hide an error in their result.

use super::call::Type::{Any, Str};
use super::call::{Call, Function, function};
use crate::helm::fault::{Fault, Result};
use crate::helm::formats::json::Style;
use crate::helm::formats::yaml::Flavour;
use crate::helm::formats::{Unwritten, Written, json, toml, yaml, yaml_reader};
use crate::helm::go::{List, ListType, Map, MapType, Numbers, Output, Value};
use crate::model::limits;

pub const TABLE: &[Function] = &[
    function("toJson mustToJson", &[Any], |call| {
        written(call, call.any(0), |value| json::write(value, Style::Compact))
    }),
    function("toPrettyJson mustToPrettyJson", &[Any], |call| {
        written(call, call.any(0), |value| json::write(value, Style::Pretty))
    }),
    function("toRawJson mustToRawJson", &[Any], |call| {
        written(call, call.any(0), |value| json::write(value, Style::Raw))
    }),
    function("toYaml", &[Any], |call| to_yaml(call, call.any(0))),
    function("toYamlPretty", &[Any], |call| {
        written(call, call.any(0), |value| yaml::write(value, Flavour::Pretty).map(without_line_end))
    }),
    function("toToml", &[Any], |call| {
        call.walk(0)?;
        match toml::write(call.any(0)) {
            Ok(text) => Ok(text.into()),
            Err(Unwritten::Unfit(why)) => Ok(why.into()),
            Err(Unwritten::Fault(fault)) => Err(fault),
        }
    }),
    function("fromJson", &[Str], |call| read_map(call, Syntax::Json)),
    function("fromJsonArray", &[Str], |call| read_list(call, Syntax::Json)),
    function("mustFromJson", &[Str], |call| read(call, Syntax::Json)?.map_err(Fault::new)),
    function("fromYaml", &[Str], |call| read_map(call, Syntax::Yaml)),
    function("fromYamlArray", &[Str], |call| read_list(call, Syntax::Yaml)),
    function("fromToml", &[Str], |call| read_map(call, Syntax::Toml)),
];

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Json,
    Yaml,
    Toml,
}

/// A value, or the message that Helm has for a text that it cannot read.
type Read = std::result::Result<Value, String>;

pub fn to_yaml(call: &mut Call, value: &Value) -> Result<Value> {
    written(call, value, |value| yaml::write(value, Flavour::Plain).map(without_line_end))
}

fn without_line_end(text: Output) -> Vec<u8> {
    let mut text = text.into_bytes();
    text.pop_if(|last| *last == b'\n');
    text
}

fn written<T: Into<Value>>(call: &mut Call, value: &Value, write: fn(&Value) -> Written<T>) -> Result<Value> {
    let result =
        if call.budget().is_cyclic(value)? { Err(Unwritten::Unfit("a map contains itself")) } else { write(value) };
    match result {
        Ok(text) => Ok(text.into()),
        Err(Unwritten::Unfit(why)) if call.is_must() || call.name == "toRawJson" => Err(Fault::new(why)),
        Err(Unwritten::Unfit(_)) => Ok("".into()),
        Err(Unwritten::Fault(fault)) => Err(fault),
    }
}

/// The outer error is an exceeded limit, which always fails the rendering. The inner one may become the result.
fn read(call: &mut Call, syntax: Syntax) -> Result<Read> {
    let text = call.string(0);
    if text.len() > limits::CHART_FILE_BYTES {
        return Err(Fault::limit(format!("the text is larger than {} MiB", limits::CHART_FILE_BYTES >> 20)));
    }
    // An alias may stand for much more than its own text.
    let aliases = if syntax == Syntax::Yaml && text.contains('&') { text.matches('*').count() } else { 0 };
    call.budget().spend(text.len() / 8 + (aliases * aliases * 16).min(limits::ALIAS_BYTES / 64))?;
    let result = match syntax {
        Syntax::Json => read_json(&text),
        Syntax::Yaml => read_yaml(&text),
        Syntax::Toml => toml::read(&text),
    };
    if let Ok(value) = &result {
        call.budget().walk(value)?;
    }
    Ok(result)
}

fn read_json(text: &str) -> Read {
    let json = serde_json::from_str(text).map_err(|error| match text.trim_start().chars().next() {
        _ if error.is_eof() => "unexpected end of JSON input".to_owned(),
        Some(first) if !"{[\"-0123456789tfn".contains(first) => {
            format!("invalid character {first:?} looking for beginning of value")
        }
        _ => error.to_string(),
    })?;
    Ok(Value::from_json(&json, Numbers::Floats))
}

fn read_yaml(text: &str) -> Read {
    let json = yaml_reader::read(text);
    let json =
        json.map_err(|error| format!("error converting YAML to JSON: yaml: line {}: {}", error.line, error.message))?;
    Ok(Value::from_json(&json, Numbers::Floats))
}

fn wrong_type(value: &Value, wanted: &str, syntax: Syntax) -> String {
    let found = match value {
        Value::Map(_) => "object",
        Value::List(_) => "array",
        Value::Float(_) => "number",
        _ => value.kind(),
    };
    let start = if syntax == Syntax::Yaml { "error unmarshaling JSON: while decoding JSON: " } else { "" };
    format!("{start}json: cannot unmarshal {found} into Go value of type {wanted}")
}

/// A text that is no map gives a map with the error under the key `Error`.
fn read_map(call: &mut Call, syntax: Syntax) -> Result<Value> {
    let error = match read(call, syntax)? {
        Ok(map @ Value::Map(_)) => return Ok(map),
        Ok(Value::Nil) if syntax == Syntax::Yaml => return Ok(Map::default().into()),
        Ok(Value::Nil) => return Ok(Map::nil(MapType::Any).into()),
        Ok(other) => wrong_type(&other, "map[string]interface {}", syntax),
        Err(error) => error,
    };
    Ok(Map::from_iter([("Error", error.into())]).into())
}

/// A text that is no list gives a list with the error as its only item.
fn read_list(call: &mut Call, syntax: Syntax) -> Result<Value> {
    let error = match read(call, syntax)? {
        Ok(list @ Value::List(_)) => return Ok(list),
        Ok(Value::Nil) if syntax == Syntax::Yaml => return Ok(Vec::<Value>::new().into()),
        Ok(Value::Nil) => return Ok(List::nil(ListType::Any).into()),
        Ok(other) => wrong_type(&other, "[]interface {}", syntax),
        Err(error) => error,
    };
    Ok(vec![Value::from(error)].into())
}
