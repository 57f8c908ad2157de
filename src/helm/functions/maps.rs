//! Functions on maps. `set`, `unset` and the merges change their first argument, for all who share it.

use super::call::Type::{Any, Dict, Many, Str};
use super::call::{Call, Function, Runtime, function};
use crate::helm::fault::{Fault, Result};
use crate::helm::go::{ListType, Map, MapType, Value};
use crate::model::limits;

pub const TABLE: &[Function] = &[
    function("dict", &[Many(&Any)], |call| {
        let entries =
            call.arguments.chunks(2).map(|pair| Ok((call.shown(&pair[0])?, pair.get(1).cloned().unwrap_or("".into()))));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        Ok(call.dict(entries)?.into())
    }),
    function("get", &[Dict, Str], |call| Ok(call.map(0).get(call.text(1)).unwrap_or("".into()))),
    function("hasKey", &[Dict, Str], |call| Ok(call.map(0).get(call.text(1)).is_some().into())),
    function("set", &[Dict, Str, Any], |call| {
        if call.map(0).is_nil() {
            return Err(Fault::new("the map is nil").help("set the value, or write `default dict`"));
        }
        call.runtime.store(call.map(0), call.text(1).clone(), call.any(2).clone())?;
        Ok(call.any(0).clone())
    }),
    function("unset", &[Dict, Str], |call| {
        call.map(0).remove(call.text(1));
        Ok(call.any(0).clone())
    }),
    function("pluck", &[Str, Many(&Dict)], |call| {
        let key = call.text(0);
        call.list(ListType::Any, maps(call.from(1)).filter_map(|map| map.get(key)))
    }),
    // In Helm these two are in a random order.
    function("keys", &[Many(&Dict)], |call| {
        call.list(ListType::Strings, maps(call.arguments).flat_map(Map::entries).map(|(key, _)| key.into()))
    }),
    function("values", &[Dict], |call| {
        call.list(ListType::Any, call.map(0).entries().into_iter().map(|(_, value)| value))
    }),
    function("pick", &[Dict, Many(&Str)], |call| {
        let keys = (1..call.arguments.len()).map(|index| call.text(index));
        let entries: Vec<_> = keys.filter_map(|key| Some((key.clone(), call.map(0).get(key)?))).collect();
        Ok(call.dict(entries)?.into())
    }),
    function("omit", &[Dict, Many(&Str)], |call| {
        let rest = call.dict(call.map(0).entries())?;
        (1..call.arguments.len()).for_each(|index| rest.remove(call.text(index)));
        Ok(rest.into())
    }),
    function("dig", &[Any, Any, Any, Many(&Any)], dig),
    function("merge mustMerge", &[Dict, Many(&Dict)], |call| merged(call, Winner::First)),
    function("mergeOverwrite mustMergeOverwrite", &[Dict, Many(&Dict)], |call| merged(call, Winner::Last)),
];

fn maps(values: &[Value]) -> impl Iterator<Item = &Map> {
    values.iter().filter_map(|value| if let Value::Map(map) = value { Some(map) } else { None })
}

fn dig(call: &mut Call) -> Result<Value> {
    let [keys @ .., default, whole] = call.arguments else { call.table_mismatch() };
    if let Some(other) = keys.iter().find(|key| !matches!(key, Value::Text(_))) {
        return Err(Fault::new(format!("a key must be a string, and is {}", other.type_name())));
    }
    let mut here = whole.clone();
    for index in 0..keys.len() {
        here = match &here {
            Value::Map(map) if map.of == MapType::Any => match map.get(call.text(index)) {
                Some(inner) => inner,
                None => return Ok(default.clone()),
            },
            Value::Map(map) if map.of == MapType::Values => {
                return Err(Fault::new("this does not take `.Values` itself").help("write `.Values.AsMap`"));
            }
            other => return Err(Fault::new(format!("this needs a map, and has {}", other.type_name()))),
        };
    }
    Ok(here)
}

/// Whose value stays if two maps have the same key. Even with `First`, an empty value gives way to a later one.
#[derive(Clone, Copy, PartialEq)]
enum Winner {
    First,
    Last,
}

fn merged(call: &mut Call, winner: Winner) -> Result<Value> {
    let mut target = call.map(0).clone();
    for source in maps(call.from(1)) {
        if target.is_nil() && !source.is_nil() {
            target = Map::default();
        }
        merge(call.runtime, &target, source, winner, 0)?;
    }
    Ok(target.into())
}

/// Inner maps are not copied, so afterwards the target shares them with the source.
fn merge(runtime: &mut Runtime, target: &Map, source: &Map, winner: Winner, depth: usize) -> Result<()> {
    if target.address() == source.address() {
        return Ok(());
    }
    if depth > limits::VALUE_DEPTH {
        return Err(Fault::limit(format!(
            "a map contains itself, or is nested deeper than {} levels",
            limits::VALUE_DEPTH
        )));
    }
    for (key, new) in source.entries() {
        runtime.budget.spend(2)?;
        runtime.budget.read_text(key.len())?;
        let old = target.get(&key).unwrap_or(Value::Nil);
        let replaces = match (&old, &new) {
            (Value::Map(old), Value::Map(new)) => {
                merge(runtime, old, new, winner, depth + 1)?;
                old.len() == 0
            }
            _ => winner == Winner::Last || (old.is_empty() && !new.is_nil()),
        };
        if replaces {
            runtime.store(target, key, new)?;
        }
    }
    Ok(())
}
