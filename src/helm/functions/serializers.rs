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
    function("fromJson", &[Str], |call| Ok(as_map(read(call, read_json)?, ""))),
    function("fromJsonArray", &[Str], |call| Ok(as_list(read(call, read_json)?, ""))),
    function("mustFromJson", &[Str], |call| read(call, read_json)?.map_err(Fault::new)),
    function("fromYaml", &[Str], |call| Ok(as_map(read(call, read_yaml)?, VIA_JSON))),
    function("fromYamlArray", &[Str], |call| Ok(as_list(read(call, read_yaml)?, VIA_JSON))),
    function("fromToml", &[Str], |call| Ok(as_map(read(call, toml::read)?, ""))),
];

/// How Helm starts its message if YAML holds a value of the wrong type.
const VIA_JSON: &str = "error unmarshaling JSON: while decoding JSON: ";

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

/// The outer error is a limit, which no chart may pass over.
fn read(call: &mut Call, read: fn(&str) -> Read) -> Result<Read> {
    let text = call.string(0);
    if text.len() > limits::CHART_FILE_BYTES {
        return Err(Fault::limit(format!("the text is larger than {} MiB", limits::CHART_FILE_BYTES >> 20)));
    }
    // An alias may stand for much more than its own text.
    let aliases = if call.name.contains("Yaml") && text.contains('&') { text.matches('*').count() } else { 0 };
    call.budget().spend(text.len() / 8 + (aliases * aliases * 16).min(limits::ALIAS_BYTES / 64))?;
    let result = read(&text);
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

fn wrong_type(value: &Value, wanted: &str, start: &str) -> String {
    let found = match value {
        Value::Map(_) => "object",
        Value::List(_) => "array",
        Value::Float(_) => "number",
        _ => value.kind(),
    };
    format!("{start}json: cannot unmarshal {found} into Go value of type {wanted}")
}

/// An error is under the key `Error`.
fn as_map(result: Read, start: &str) -> Value {
    let error = match result {
        Ok(map @ Value::Map(_)) => return map,
        Ok(Value::Nil) if start == VIA_JSON => return Map::default().into(),
        Ok(Value::Nil) => return Map::nil(MapType::Any).into(),
        Ok(other) => wrong_type(&other, "map[string]interface {}", start),
        Err(error) => error,
    };
    Map::from_iter([("Error", error.into())]).into()
}

/// An error is the one item.
fn as_list(result: Read, start: &str) -> Value {
    let error = match result {
        Ok(list @ Value::List(_)) => return list,
        Ok(Value::Nil) if start == VIA_JSON => return Vec::<Value>::new().into(),
        Ok(Value::Nil) => return List::nil(ListType::Any).into(),
        Ok(other) => wrong_type(&other, "[]interface {}", start),
        Err(error) => error,
    };
    vec![Value::from(error)].into()
}
