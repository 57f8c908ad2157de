//! The filters and functions that yop adds to minijinja's.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::value::{Kwargs, Rest, Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};
use serde_json::Value as Json;

use super::errors::invalid;
use super::values::{Omit, Quoted, data, spend, text};
use crate::model::hash::sha256;
use crate::model::json::merge;
use crate::model::matcher::Matcher;
use crate::model::text_file::TextFile;
use crate::model::wording::did_you_mean;
use crate::model::{limits, names, yaml};

type Result<T> = std::result::Result<T, Error>;

pub fn install(env: &mut Environment<'static>) {
    env.add_global("omit", Value::from_object(Omit));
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
    env.add_filter("combine", combine);
    env.add_filter("dig", dig);
    env.add_filter("required", required);
    env.add_filter("regex_replace", regex_replace);
    env.add_filter("regex_search", regex_search);
    env.add_filter("dns_name", dns_name);
}

/// Python's methods of strings, lists and dicts.
fn method(state: &mut State, value: &Value, name: &str, arguments: &[Value]) -> Result<Value> {
    match (value.as_str(), name, arguments.iter().map(Value::as_str).collect::<Vec<_>>().as_slice()) {
        (Some(text), "removeprefix", [Some(part)]) => return Ok(text.strip_prefix(part).unwrap_or(text).into()),
        (Some(text), "removesuffix", [Some(part)]) => return Ok(text.strip_suffix(part).unwrap_or(text).into()),
        (Some(_), "join", [_]) => return state.apply_filter("join", &[arguments[0].clone(), value.clone()]),
        (Some(text), "format", _) => {
            super::guards::pay_for_format(state, text, arguments)?;
            data(&arguments.to_vec().into())?;
        }
        _ => {}
    }
    minijinja_contrib::pycompat::unknown_method_callback(state, value, name, arguments)
}

/// What to write in place of a filter that Helm or Ansible has, or of a misspelt one.
pub fn instead_of(name: &str) -> Option<String> {
    let alias = match name {
        "b64enc" => "b64encode",
        "b64dec" => "b64decode",
        "sha256sum" | "hash" | "checksum" => "sha256",
        "toJson" | "to_nice_json" => "to_json",
        "to_nice_yaml" => "to_yaml",
        "toString" => "string",
        "squote" => "quote",
        "trunc" | "truncate" => return Some("write text[:63], or for a name use dns_name".into()),
        "trimSuffix" | "trimPrefix" => return Some("write text.removesuffix('-') or text.removeprefix('-')".into()),
        "tpl" => return Some("a value is never run as a template".into()),
        "printf" => "format",
        "mandatory" => "required",
        "merge" | "mergeOverwrite" => "combine",
        "dict2items" => "items",
        _ => {
            let common = "default string quote sha256 b64encode b64decode to_json to_yaml from_json from_yaml combine dig \
                          required regex_replace regex_search dns_name length lower upper join replace";
            return did_you_mean(name, common.split_whitespace());
        }
    };
    Some(format!("here it is called `{alias}`"))
}

fn defined(value: Value) -> Result<Value> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

/// Charges fuel for handling a text, so that a loop over large values runs out of it.
fn charged(state: &State, text: String) -> Result<String> {
    state.consume_fuel(text.len() as u64 / 32)?;
    Ok(text)
}

/// The bytes of a binary file, or else those of the value as text.
fn bytes(state: &State, value: &Value) -> Result<Vec<u8>> {
    let bytes = match value.as_bytes().filter(|_| value.kind() == ValueKind::Bytes) {
        Some(bytes) => bytes.to_vec(),
        None => text(value)?.into_bytes(),
    };
    state.consume_fuel(bytes.len() as u64 / 32).map(|()| bytes)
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

fn combine(state: &State, maps: Rest<Value>) -> Result<Value> {
    let mut merged = Json::Object(Default::default());
    for map in maps.iter().filter(|map| !map.is_none()) {
        match data(map)? {
            map @ Json::Object(_) if !maps.iter().any(Value::is_kwargs) => merge(&mut merged, &map),
            _ => return Err(invalid("combine takes only maps, and always merges deeply")),
        }
    }
    charged(state, merged.to_string())?;
    Ok(Serde(merged).into())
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
fn regex_replace(state: &mut State, value: &Value, pattern: &str, replacement: Option<&str>) -> Result<String> {
    let subject = text(value)?;
    let mut out = String::new();
    let mut copied = 0;
    let mut budget = limits::OUTPUT_BYTES;
    refuse_escapes(replacement.unwrap_or_default())?;
    let matcher = matcher(state, pattern, &subject)?;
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
fn regex_search(state: &mut State, value: &Value, pattern: &str, wanted: Option<Value>) -> Result<Value> {
    let subject = text(value)?;
    let wanted = text(&wanted.unwrap_or(0.into()))?;
    refuse_escapes(&wanted)?;
    let name = wanted.trim_start_matches(r"\g<").trim_matches(['\\', '>']);
    let groups = matcher(state, pattern, &subject)?.regex.captures(&subject);
    Ok(groups.and_then(|groups| group(&groups, name)).into())
}

fn dns_name(state: &State, value: &Value, max: Option<usize>, named: Kwargs) -> Result<String> {
    let max = named.get::<Option<usize>>("max")?.or(max).unwrap_or(63);
    named.assert_all_used()?;
    if !(10..=63).contains(&max) {
        return Err(invalid("dns_name: max must be from 10 to 63"));
    }
    Ok(names::dns_name(&charged(state, text(value)?)?, max))
}
