//! Template values to JSON, and the values that are more than data: `omit`, `null`, the result of `quote`, and unknowns.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use minijinja::value::{Enumerator, Object, ObjectRepr, Serde, ValueKind};
use minijinja::{Error, ErrorKind, Value};
use serde_json::Value as Json;

use super::errors::invalid;
use crate::model::json::as_text;
use crate::model::limits;

/// What `omit` turns into when it is used as text, so that the mistake can be caught on output. No filter that changes
/// case or escapes touches digits. They are drawn anew in each process, so that no value can hold them.
static OMIT_AS_TEXT: LazyLock<String> =
    LazyLock::new(|| [0, 1].map(|half| format!("{:020}", RandomState::new().hash_one(half))).concat());

/// Drops the key or the list item that holds it.
#[derive(Debug)]
pub struct Omit;

impl Object for Omit {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
    fn is_true(self: &Arc<Self>) -> bool {
        false
    }
    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&OMIT_AS_TEXT)
    }
}

/// The global `null`, which reaches the API server as a null. Any other null drops its key.
#[derive(Debug)]
pub struct Null;

/// What stands for [`Null`] in a template's output, until the other nulls are dropped. No value can hold it.
static NULL_IN_OUTPUT: LazyLock<String> = LazyLock::new(|| format!("null{}", OMIT_AS_TEXT.replace('0', "o")));

impl Object for Null {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        false
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("null")
    }
}

/// Makes a real null of each `null` that a template has written.
pub fn settle_nulls(output: &mut Json) {
    match output {
        Json::Array(items) => items.iter_mut().for_each(settle_nulls),
        Json::Object(map) => map.values_mut().for_each(settle_nulls),
        Json::String(text) if *text == *NULL_IN_OUTPUT => *output = Json::Null,
        _ => {}
    }
}

/// Turns output back into a template's value, with [`Null`] for each of its stand-ins.
pub fn from_output(output: &Json) -> Value {
    match output {
        Json::Array(items) => items.iter().map(from_output).collect::<Vec<_>>().into(),
        Json::Object(map) => Value::from_pairs(map.iter().map(|(key, inner)| (key.as_str(), from_output(inner)))),
        Json::String(text) if *text == *NULL_IN_OUTPUT => Value::from_object(Null),
        scalar => Serde(scalar).into(),
    }
}

/// A list whose items take its place in the list around it.
#[derive(Debug)]
pub struct Spliced(pub Value);

pub const NOT_AN_ITEM: &str = "splice must stand alone as an item of a list, as in `- {{ spec.more | splice }}`";

impl Object for Spliced {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

/// A string that shows its quotes only inside a longer text, which is what `quote` comes to in Helm.
#[derive(Debug)]
pub struct Quoted(pub String);

impl Object for Quoted {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Json::from(self.0.as_str()))
    }
}

/// What a preview shows for a field that the cluster has yet to set.
pub const UNKNOWN: &str = "(known after apply)";

/// An object that has not been applied yet. Any part that it lacks is unknown, which is `Partial(Json::Null)`.
#[derive(Debug)]
pub struct Partial(pub Json);

impl Object for Partial {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        match self.0 {
            Json::Array(_) => ObjectRepr::Seq,
            Json::Object(_) => ObjectRepr::Map,
            _ => ObjectRepr::Plain,
        }
    }
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str().map_or_else(|| &self.0[key.as_usize().unwrap_or(usize::MAX)], |key| &self.0[key]) {
            inner @ (Json::Null | Json::Array(_) | Json::Object(_)) => Value::from_object(Partial(inner.clone())),
            scalar => Serde(scalar).into(),
        })
    }
    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.0 {
            Json::Array(items) => Enumerator::Seq(items.len()),
            Json::Object(map) => Enumerator::Values(map.keys().map(Value::from).collect()),
            _ => Enumerator::NonEnumerable,
        }
    }
    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_null() { f.write_str(UNKNOWN) } else { write!(f, "{}", self.0) }
    }
}

pub fn not_text(what: &str) -> String {
    format!("{what} cannot be part of a text; guard it with {{% if … %}}, or give it a value with | default('…', true)")
}

/// `None` for `omit`. `budget` is the number of bytes that may still be produced.
pub fn to_json(value: &Value, budget: &mut usize) -> Result<Option<Json>, Error> {
    convert(value, budget, 0)
}

/// A filter's argument as JSON.
pub fn data(value: &Value) -> Result<Json, Error> {
    let mut data = to_output(value)?;
    settle_nulls(&mut data);
    Ok(data)
}

/// As [`data`], but `null` keeps its stand-in, so that [`from_output`] can hand it back to the template.
pub fn to_output(value: &Value) -> Result<Json, Error> {
    to_json(value, &mut { limits::OUTPUT_BYTES })?
        .ok_or_else(|| invalid("omit cannot be passed to a filter; make default(omit) the last one"))
}

/// A filter's argument as text: a string as it is, anything else as JSON.
pub fn text(value: &Value) -> Result<String, Error> {
    match data(value)? {
        Json::Null => Err(invalid(not_text("none"))),
        Json::String(text) => Ok(text),
        other => Ok(other.to_string()),
    }
}

/// Output as it reads inside a longer text.
pub fn plain_text(output: &Json) -> String {
    let text = as_text(output);
    if !text.contains(&*NULL_IN_OUTPUT) {
        return text;
    }
    let mut output = output.clone();
    settle_nulls(&mut output);
    as_text(&output)
}

pub fn spend(budget: &mut usize, bytes: usize) -> Result<(), Error> {
    *budget = budget.checked_sub(bytes).ok_or_else(too_large)?;
    Ok(())
}

pub fn too_large() -> Error {
    invalid(format!("the output is larger than {} MiB", limits::OUTPUT_BYTES >> 20))
}

pub fn too_deep() -> Error {
    invalid(format!("this value is nested deeper than {} levels", limits::NESTING))
}

fn convert(value: &Value, budget: &mut usize, depth: usize) -> Result<Option<Json>, Error> {
    spend(budget, 32 + value.as_str().map_or(0, str::len))?;
    if depth > limits::NESTING {
        return Err(too_deep());
    }
    if let Some(Quoted(text)) = value.downcast_object_ref() {
        return convert(&text.as_str().into(), budget, depth);
    }
    Ok(Some(match value.kind() {
        ValueKind::Plain if value.downcast_object_ref::<Partial>().is_some() => UNKNOWN.into(),
        _ if value.downcast_object_ref::<Omit>().is_some() => return Ok(None),
        _ if value.downcast_object_ref::<Null>().is_some() => NULL_IN_OUTPUT.as_str().into(),
        _ if value.downcast_object_ref::<Spliced>().is_some() => return Err(invalid(NOT_AN_ITEM)),
        ValueKind::Undefined => {
            return Err(Error::new(ErrorKind::UndefinedError, "a value in this map, list or call is undefined"));
        }
        ValueKind::Bytes => {
            return Err(invalid("this file is not text; pass it through b64encode, or save it as UTF-8"));
        }
        ValueKind::None => Json::Null,
        ValueKind::Bool => value.is_true().into(),
        ValueKind::Number => {
            let number = serde_json::to_value(value).ok().filter(Json::is_number);
            number.ok_or_else(|| invalid("this number is too large for JSON, or is not a number"))?
        }
        ValueKind::String => match value.as_str().unwrap_or_default() {
            text if text.contains(&*OMIT_AS_TEXT) => return Err(invalid(not_text("omit"))),
            text => text.into(),
        },
        ValueKind::Seq | ValueKind::Iterable => {
            let mut items = Vec::new();
            for item in value.try_iter()?.checked() {
                let item = item?;
                let spliced = item.downcast_object_ref::<Spliced>().map(|Spliced(list)| list);
                match convert(spliced.unwrap_or(&item), budget, depth + 1)? {
                    Some(Json::Array(inner)) if spliced.is_some() => items.extend(inner),
                    converted => items.extend(converted),
                }
            }
            items.into()
        }
        ValueKind::Map => {
            let mut map = serde_json::Map::new();
            for key in value.try_iter()? {
                let name = convert(&key, budget, depth + 1)?.as_ref().map(plain_text);
                map.extend(name.zip(convert(&value.get_item(&key)?, budget, depth + 1)?));
            }
            map.into()
        }
        _ => return Err(invalid("this is not data; a function or a macro must be called")),
    }))
}
