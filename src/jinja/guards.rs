//! Checks that run before expensive work. minijinja charges fuel only afterwards, when all memory may already be used.

use minijinja::value::{Kwargs, Serde, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::errors::invalid;
use super::values::{data, spend, text, too_deep, too_large};
use crate::model::limits;

pub fn install(env: &mut Environment<'static>) {
    env.add_filter("_bounded", |state: &State, value: &Value| weigh(state, value).map(|_| value.clone()));
    env.add_filter("tojson", tojson);
}

/// About how many bytes a value has when it is written out. Looking costs fuel.
fn weigh(state: &State, value: &Value) -> Result<usize, Error> {
    let mut pending = vec![(value.clone(), 0)];
    let mut budget = limits::OUTPUT_BYTES;
    while let Some((value, depth)) = pending.pop() {
        if depth > limits::NESTING {
            return Err(too_deep());
        }
        let is_map = value.kind() == ValueKind::Map;
        let has_parts = is_map || matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable);
        for part in has_parts.then(|| value.try_iter().ok()).flatten().into_iter().flatten() {
            let inner = if is_map { value.get_item(&part)? } else { part };
            spend(&mut budget, 32 + inner.as_str().map_or(0, str::len))?;
            pending.push((inner, depth + 1));
        }
    }
    let bytes = limits::OUTPUT_BYTES - budget + value.as_str().map_or(0, str::len);
    state.consume_fuel(bytes as u64 / 128).map(|()| bytes)
}

/// Pays for `text.format(…)` at its worst, where each field is as long as its width plus all of the arguments.
pub fn pay_for_format(state: &State, text: &str, arguments: &[Value]) -> Result<(), Error> {
    let each = weigh(state, &Value::from(arguments.to_vec()))? as u64;
    let fields = text.split('{').skip(1).map(|rest| rest.split('}').next().unwrap_or_default());
    let widths = |field: &'_ str| {
        let numbers = field.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
        numbers.map(|digits| digits.parse().unwrap_or(u64::MAX)).fold(each, u64::saturating_add)
    };
    let bytes = fields.map(widths).fold(0, u64::saturating_add);
    if bytes > limits::OUTPUT_BYTES as u64 {
        return Err(too_large());
    }
    state.consume_fuel(bytes / 64)
}

fn tojson(state: &State, value: &Value, indent: Option<Value>, named: Kwargs) -> Result<Value, Error> {
    let asked = indent.clone().or(named.peek::<Option<Value>>("indent")?);
    if asked.is_some_and(|asked| asked.is_number() && asked > Value::from(limits::JSON_INDENT)) {
        return Err(invalid(format!("tojson: the indent must be at most {}", limits::JSON_INDENT)));
    }
    let json = minijinja::filters::tojson(&Serde(data(value)?).into(), indent, named)?;
    weigh(state, &json).map(|_| json)
}

/// Charges fuel for handling so many bytes, so that a loop over large values runs out of it.
pub fn charge(state: &State, bytes: usize) -> Result<(), Error> {
    state.consume_fuel(bytes as u64 / 32)
}

/// The text, once it is charged for.
pub fn charged(state: &State, text: String) -> Result<String, Error> {
    charge(state, text.len()).map(|()| text)
}

/// The bytes of a binary file, or else those of the value as text.
pub fn bytes(state: &State, value: &Value) -> Result<Vec<u8>, Error> {
    let bytes = match value.as_bytes().filter(|_| value.kind() == ValueKind::Bytes) {
        Some(bytes) => bytes.to_vec(),
        None => text(value)?.into_bytes(),
    };
    charge(state, bytes.len()).map(|()| bytes)
}
