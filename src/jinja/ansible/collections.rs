//! Filters for lists and maps, and those that choose a value.

use std::collections::HashSet;

use minijinja::value::{Kwargs, Rest, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value};
use serde_json::{Map, Value as Json, json};

use crate::jinja::errors::invalid;
use crate::jinja::guards::charge;
use crate::jinja::values::{from_output, plain_text, to_output};
use crate::model::json::{encode, merge};

type Result<T> = std::result::Result<T, Error>;

pub fn install(env: &mut Environment<'static>) {
    env.add_filter("ternary", ternary);
    env.add_filter("mandatory", mandatory);
    env.add_filter("dict2items", dict2items);
    env.add_filter("items2dict", items2dict);
    env.add_filter("flatten", flatten);
    env.add_filter("combine", combine);
    env.add_filter("union", |state: &State, first: &Value, second: &Value| {
        Ok::<_, Error>(unique([list(state, "union", first)?, list(state, "union", second)?].concat()))
    });
    for (name, is_shared) in [("intersect", true), ("difference", false)] {
        env.add_filter(name, move |state: &State, first: &Value, second: &Value| {
            let second = HashSet::<Json>::from_iter(list(state, name, second)?);
            let mut first = list(state, name, first)?;
            first.retain(|item| second.contains(item) == is_shared);
            Ok::<_, Error>(unique(first))
        });
    }
}

/// An argument as JSON, paid for by its size.
fn paid(state: &State, value: &Value) -> Result<Json> {
    let data = to_output(value)?;
    charge(state, encode(&data).len()).map(|()| data)
}

fn list(state: &State, filter: &str, value: &Value) -> Result<Vec<Json>> {
    let Json::Array(items) = paid(state, value)? else { return Err(invalid(format!("{filter} takes a list"))) };
    Ok(items)
}

/// The items keep their order, where Ansible's would change from run to run.
fn unique(mut items: Vec<Json>) -> Value {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    from_output(&items.into())
}

fn ternary(test: &Value, choices: Rest<Value>) -> Result<Value> {
    match &choices[..] {
        _ if test.is_undefined() => Err(ErrorKind::UndefinedError.into()),
        [_, _, if_none] if test.is_none() && !if_none.is_none() => Ok(if_none.clone()),
        [yes, no] | [yes, no, _] => Ok(if test.is_true() { yes.clone() } else { no.clone() }),
        _ => Err(invalid("ternary takes a value for true, one for false, and perhaps one for none")),
    }
}

fn mandatory(value: &Value, message: Option<&str>, named: Kwargs) -> Result<Value> {
    let message = named.get::<Option<&str>>("msg")?.or(message).unwrap_or("a mandatory value is not defined");
    named.assert_all_used()?;
    if value.is_undefined() { Err(invalid(message)) } else { Ok(value.clone()) }
}

/// The names of an item's two keys.
fn key_names(key: Option<String>, value: Option<String>, named: &Kwargs) -> Result<(String, String)> {
    let key = named.get::<Option<String>>("key_name")?.or(key).unwrap_or("key".into());
    let value = named.get::<Option<String>>("value_name")?.or(value).unwrap_or("value".into());
    named.assert_all_used().map(|()| (key, value))
}

fn dict2items(state: &State, map: &Value, key: Option<String>, value: Option<String>, named: Kwargs) -> Result<Value> {
    let (key_name, value_name) = key_names(key, value, &named)?;
    let Json::Object(map) = paid(state, map)? else { return Err(invalid("dict2items takes a map")) };
    charge(state, map.len() * (key_name.len() + value_name.len()))?;
    Ok(from_output(&map.into_iter().map(|(key, value)| json!({&key_name: key, &value_name: value})).collect()))
}

fn items2dict(
    state: &State,
    items: &Value,
    key: Option<String>,
    value: Option<String>,
    named: Kwargs,
) -> Result<Value> {
    let (key_name, value_name) = key_names(key, value, &named)?;
    let entry = |item: Json| Some((plain_text(item.get(&key_name)?), item.get(&value_name)?.clone()));
    let map = list(state, "items2dict", items)?.into_iter().map(entry).collect::<Option<Json>>();
    Ok(from_output(
        &map.ok_or_else(|| invalid(format!("items2dict: each item needs `{key_name}` and `{value_name}`")))?,
    ))
}

fn flatten(
    state: &State,
    items: &Value,
    levels: Option<i64>,
    skip_nulls: Option<bool>,
    named: Kwargs,
) -> Result<Value> {
    let levels = named.get::<Option<i64>>("levels")?.or(levels).unwrap_or(i64::MAX);
    let skip_nulls = named.get::<Option<bool>>("skip_nulls")?.or(skip_nulls).unwrap_or(true);
    named.assert_all_used()?;
    Ok(from_output(&flattened(list(state, "flatten", items)?, levels, skip_nulls).into()))
}

fn flattened(items: Vec<Json>, levels: i64, skip_nulls: bool) -> Vec<Json> {
    let mut flat = Vec::new();
    for item in items {
        match item {
            _ if skip_nulls && (item.is_null() || item == "None" || item == "null") => {}
            Json::Array(inner) if levels > 0 => flat.extend(flattened(inner, levels - 1, skip_nulls)),
            _ => flat.push(item),
        }
    }
    flat
}

/// With no option, this is yop's own merge, which is deep and in which none removes a key. With one, it is Ansible's.
fn combine(state: &State, arguments: Rest<ValueOrKwargs>) -> Result<Value> {
    let arguments = arguments.into_values();
    let (maps, named): (&[Value], Kwargs) = minijinja::value::from_args(&arguments)?;
    let recursive: Option<bool> = named.get("recursive")?;
    let lists: Option<&str> = named.get("list_merge")?;
    named.assert_all_used()?;
    let options = Merging { is_deep: recursive == Some(true), lists: ListMerge::named(lists.unwrap_or("replace"))? };
    let mut merged = Json::Object(Map::new());
    for map in flattened(maps.iter().map(|map| paid(state, map)).collect::<Result<_>>()?, 1, true) {
        match (&mut merged, map) {
            (Json::Object(base), Json::Object(map)) if recursive.is_some() || lists.is_some() => options.lay(base, map),
            (base, map @ Json::Object(_)) => merge(base, &map),
            _ => return Err(invalid("combine takes only maps")),
        }
    }
    Ok(from_output(&merged))
}

struct Merging {
    is_deep: bool,
    lists: ListMerge,
}

enum ListMerge {
    Replace,
    Keep,
    Join { new_come_first: bool, drops_repeated: bool },
}

impl ListMerge {
    fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "replace" => Self::Replace,
            "keep" => Self::Keep,
            "append" | "prepend" | "append_rp" | "prepend_rp" => {
                Self::Join { new_come_first: name.starts_with("prepend"), drops_repeated: name.ends_with("_rp") }
            }
            _ => return Err(invalid("list_merge must be replace, keep, append, prepend, append_rp or prepend_rp")),
        })
    }
}

impl Merging {
    fn lay(&self, base: &mut Map<String, Json>, over: Map<String, Json>) {
        // Ansible does not join a map's lists with those of an equal map.
        if *base == over {
            return;
        }
        for (key, new) in over {
            match (base.entry(key).or_insert(Json::Null), new, &self.lists) {
                (Json::Object(old), Json::Object(new), _) if self.is_deep => self.lay(old, new),
                (Json::Array(_), Json::Array(_), ListMerge::Keep) => {}
                (Json::Array(old), Json::Array(new), ListMerge::Join { new_come_first, drops_repeated }) => {
                    let repeated = HashSet::<&Json>::from_iter(new.iter().filter(|_| *drops_repeated));
                    old.retain(|item| !repeated.contains(item));
                    let at = if *new_come_first { 0 } else { old.len() };
                    old.splice(at..at, new);
                }
                (old, new, _) => *old = new,
            }
        }
    }
}
