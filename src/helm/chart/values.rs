//! Lays values over the defaults of a chart and its subcharts.
//!
//! Which maps end up shared is as in Helm, since a template that changes one would show the difference.

use super::member::Member;
use crate::helm::fault::{Fault, Result};
use crate::helm::functions::Runtime;
use crate::helm::go::{Map, Numbers, Text, Value};
use crate::model::diagnostic::Code;
use crate::model::limits::VALUE_DEPTH;

const GLOBAL: &str = "global";

/// What a null does to the default under it.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    /// The null and the default are both removed.
    Delete,
    /// The null stays, for a later merge.
    Stay,
}

/// A copy of `given`, with every default that it does not replace. Each subchart's values are under its name.
pub fn with_defaults(member: &Member, given: &Map, nulls: Nulls, runtime: &mut Runtime) -> Result<Map> {
    let values = copy(given, runtime)?;
    add_defaults(member, &values, nulls, runtime)?;
    Ok(values)
}

pub fn copy(map: &Map, runtime: &mut Runtime) -> Result<Map> {
    runtime.budget.make_value(&map.clone().into())?;
    Ok(map.deep_copy())
}

fn add_defaults(member: &Member, values: &Map, nulls: Nulls, runtime: &mut Runtime) -> Result<()> {
    let defaults = match &member.imported_defaults {
        Some(defaults) => defaults.deep_copy(),
        None => Map::from_json(&member.chart.defaults, Numbers::Floats),
    };
    runtime.budget.make_value(&defaults.clone().into())?;
    for (key, default) in defaults.entries() {
        // A null that is meant for a subchart's default must last until that subchart's turn.
        let is_subchart = member.subcharts.iter().any(|subchart| subchart.name.as_bytes() == key);
        let inner_nulls = if is_subchart && !values.index(&key).is_nil() { Nulls::Stay } else { nulls };
        fill_key(values, key, default, inner_nulls, 0, runtime)?;
    }
    for subchart in &member.subcharts {
        let own = match values.get(subchart.name) {
            None => Map::default(),
            Some(Value::Map(own)) => own,
            Some(_) => {
                let message = format!("the value `{}` must be a map, as a subchart has that name", subchart.name);
                return Err(Fault::with_code(Code::ChartRefused, message));
            }
        };
        runtime.store(values, subchart.name.to_owned().into(), own.clone().into())?;
        pass_globals(values, &own, runtime)?;
        add_defaults(subchart, &own, nulls, runtime)?;
    }
    Ok(())
}

/// Gives `values` what it lacks of `defaults`, at any depth.
pub fn fill(values: &Map, defaults: &Map, nulls: Nulls, depth: usize, runtime: &mut Runtime) -> Result<()> {
    if depth > VALUE_DEPTH {
        return Err(Fault::limit(format!("the values are nested deeper than {VALUE_DEPTH} levels")));
    }
    defaults.entries().into_iter().try_for_each(|(key, default)| fill_key(values, key, default, nulls, depth, runtime))
}

fn fill_key(values: &Map, key: Text, default: Value, nulls: Nulls, depth: usize, runtime: &mut Runtime) -> Result<()> {
    runtime.budget.spend(1)?;
    match (values.get(&key), default) {
        (None, default) => runtime.store(values, key, default)?,
        (Some(Value::Nil), _) if nulls == Nulls::Delete => values.remove(&key),
        (Some(Value::Map(inner)), Value::Map(defaults)) => fill(&inner, &defaults, nulls, depth + 1, runtime)?,
        _ => {}
    }
    Ok(())
}

/// The parent's globals win, unless only one of the two has a map there.
fn pass_globals(parent: &Map, subchart: &Map, runtime: &mut Runtime) -> Result<()> {
    let globals_of = |values: &Map| match values.get(GLOBAL) {
        None => Some(Map::default()),
        Some(Value::Map(globals)) => Some(globals),
        Some(_) => None,
    };
    let (Some(outer), Some(inner)) = (globals_of(parent), globals_of(subchart)) else { return Ok(()) };
    for (key, value) in outer.entries() {
        let passed = match (value, inner.get(&key)) {
            (Value::Map(map), own @ (None | Some(Value::Map(_)))) => {
                runtime.budget.make_items(map.len())?;
                let one_level = Map::from_iter(map.entries());
                if let Some(Value::Map(own)) = own {
                    fill(&one_level, &own, Nulls::Stay, 0, runtime)?;
                }
                one_level.into()
            }
            (Value::Map(_), _) | (_, Some(Value::Map(_))) => continue,
            (value, _) => value,
        };
        runtime.store(&inner, key, passed)?;
    }
    runtime.store(subchart, GLOBAL.into(), inner.into())
}
