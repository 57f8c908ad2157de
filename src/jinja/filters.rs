//! The filters and functions that yop adds to minijinja's.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::value::{Kwargs, Rest, Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};
use serde_json::Value as Json;

use super::errors::invalid;
use super::guards::{bytes, charged, pay_for_format};
use super::habits;
use super::values::{Null, Omit, Quoted, Spliced, data, text};
use crate::model::hash::sha256;
use crate::model::text_file::TextFile;
use crate::model::{names, quantity, yaml};

type Result<T> = std::result::Result<T, Error>;

pub fn install(env: &mut Environment<'static>) {
    env.add_global("omit", Value::from_object(Omit));
    env.add_global("null", Value::from_object(Null));
    env.add_function("fail", |message: &Value| Err::<Value, _>(invalid(text(message)?)));
    env.set_unknown_method_callback(method);

    let mut on_text = |name: &'static str, filter: fn(&str) -> Result<Value>| {
        env.add_filter(name, move |state: &State, value: &Value| filter(&charged(state, text(value)?)?));
    };
    on_text("string", |text| Ok(text.into()));
    on_text("quote", |text| Ok(Value::from_object(Quoted(text.to_owned()))));

    on_text("b64decode", b64decode);
    on_text("from_json", from_json);
    on_text("from_yaml", from_yaml);
    env.add_filter("sha256", |state: &State, value: &Value| bytes(state, value).map(sha256));
    env.add_filter("b64encode", |state: &State, value: &Value| {
        bytes(state, value).map(|bytes| BASE64_STANDARD.encode(bytes))
    });
    env.add_filter("bool", to_bool);
    // minijinja's own report an undefined value as one of the wrong type.
    env.add_filter("abs", |value: Value| filters::abs(defined(value)?));
    env.add_filter("round", |value: Value, digits: Option<i32>, method: Option<&str>, named: Kwargs| {
        filters::round(defined(value)?, digits, method, named)
    });
    env.add_filter("_or_empty", |value: Value| {
        if value.is_undefined() { Value::from_object(BTreeMap::<String, Value>::new()) } else { value }
    });
    env.add_filter("to_json", |state: &State, value: &Value| charged(state, data(value)?.to_string()));
    env.add_filter("to_yaml", to_yaml);
    env.add_filter("splice", splice);
    env.add_filter("quantity", quantity);
    env.add_filter("dig", dig);
    env.add_filter("required", required);
    env.add_filter("dns_name", dns_name);
}

/// Python's methods of strings, lists and dicts.
fn method(state: &mut State, value: &Value, name: &str, arguments: &[Value]) -> Result<Value> {
    match (value.as_str(), name, arguments.iter().map(Value::as_str).collect::<Vec<_>>().as_slice()) {
        (Some(text), "removeprefix", [Some(part)]) => return Ok(text.strip_prefix(part).unwrap_or(text).into()),
        (Some(text), "removesuffix", [Some(part)]) => return Ok(text.strip_suffix(part).unwrap_or(text).into()),
        (Some(_), "join", [_]) => return state.apply_filter("join", &[arguments[0].clone(), value.clone()]),
        (Some(text), "format", _) => {
            pay_for_format(state, text, arguments)?;
            data(&arguments.to_vec().into())?;
        }
        _ => {}
    }
    minijinja_contrib::pycompat::unknown_method_callback(state, value, name, arguments).map_err(|error| {
        let advice = habits::instead_of_method(name).filter(|_| error.kind() == ErrorKind::UnknownMethod);
        advice.map_or(error, |advice| invalid(format!("`.{name}()` is CEL's way; {advice}")))
    })
}

fn defined(value: Value) -> Result<Value> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

/// In Jinja, any text but the empty one is true. Here the words for "no" are not.
fn to_bool(value: &Value) -> bool {
    let quoted = value.downcast_object_ref::<Quoted>().map(|Quoted(text)| text.as_str());
    let says_no = |text: &str| ["false", "no", "off", "0"].iter().any(|word| text.trim().eq_ignore_ascii_case(word));
    value.is_true() && !quoted.or(value.as_str()).is_some_and(says_no)
}

fn b64decode(text: &str) -> Result<Value> {
    let bytes = BASE64_STANDARD.decode(text.trim()).map_err(|_| invalid("b64decode: this is not base64"))?;
    String::from_utf8(bytes)
        .map(Value::from)
        .map_err(|_| invalid("b64decode: the result is not text; pass it on encoded"))
}

fn from_json(text: &str) -> Result<Value> {
    let parsed: Json = serde_json::from_str(text).map_err(|error| invalid(format!("from_json: {error}")))?;
    Ok(Serde(parsed).into())
}

fn from_yaml(text: &str) -> Result<Value> {
    let documents = yaml::documents(&TextFile::new("from_yaml", text), &yaml::Literal::Kubectl);
    match &documents.map_err(|problem| invalid(problem.brief()))?[..] {
        [] => Ok(().into()),
        [(_, document)] => Ok(Serde(document).into()),
        _ => Err(invalid("from_yaml: the text holds several documents")),
    }
}

fn to_yaml(state: &State, value: &Value) -> Result<String> {
    let text = charged(state, yaml::to_string(&data(value)?))?;
    // The template's own line supplies the last break, unless it belongs to a block scalar's content.
    Ok(if text.ends_with("\n\n") { text } else { text.trim_end_matches('\n').to_owned() })
}

/// Follows keys and indexes, and gives undefined as soon as one is missing.
fn dig(value: &Value, keys: Rest<Value>) -> Value {
    let found = keys.iter().try_fold(value.clone(), |value, key| {
        matches!(value.kind(), ValueKind::Map | ValueKind::Seq).then(|| value.get_item(key).ok())?
    });
    found.filter(|value| !value.is_none()).unwrap_or_default()
}

fn required(value: &Value, message: Option<&str>) -> Result<Value> {
    let missing = value.is_undefined() || value.is_none() || value.as_str() == Some("");
    if missing { Err(invalid(message.unwrap_or("a required value is missing"))) } else { Ok(value.clone()) }
}

/// `none` counts as an empty list, so that `from_yaml` of an empty text can be spliced.
fn splice(value: Value) -> Result<Value> {
    match defined(value)? {
        nothing if nothing.is_none() => Ok(Value::from_object(Spliced(Vec::<Value>::new().into()))),
        list if matches!(list.kind(), ValueKind::Seq | ValueKind::Iterable) => Ok(Value::from_object(Spliced(list))),
        _ => Err(invalid("splice takes a list")),
    }
}

/// A quantity such as `500m` or `2Gi` as a number.
fn quantity(value: &Value) -> Result<Value> {
    const BILLION: i128 = 1_000_000_000;
    let nanos = quantity::nanos(&data(value)?).ok_or_else(|| invalid("quantity: write one such as 500m or 2Gi"))?;
    Ok(match i64::try_from(nanos / BILLION) {
        Ok(whole) if nanos % BILLION == 0 => whole.into(),
        _ => (nanos as f64 / 1e9).into(),
    })
}

fn dns_name(state: &State, value: &Value, max: Option<usize>, named: Kwargs) -> Result<String> {
    let max = named.get::<Option<usize>>("max")?.or(max).unwrap_or(63);
    named.assert_all_used()?;
    if !(10..=63).contains(&max) {
        return Err(invalid("dns_name: max must be from 10 to 63"));
    }
    Ok(names::dns_name(&charged(state, text(value)?)?, max))
}
