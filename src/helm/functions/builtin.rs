//! The functions that Go's templates come with, and those that Helm's engine adds.

use super::call::Type::{Any, Many, Str};
use super::call::{Body, Call, Function, function};
use crate::helm::facts::LookupRequest;
use crate::helm::fault::{Fault, Result};
use crate::helm::go::text::{characters, is_printable, percent_escape};
use crate::helm::go::{Format, IntType, Map, Numbers, Output, Value, equal, less, print_to, printf};
use crate::model::diagnostic::Code;

/// Fuel for asking for an object, which may take a request.
const LOOKUP_FUEL: usize = 2_000;

pub const TABLE: &[Function] = &[
    Function { names: "and", takes: &[Any, Many(&Any)], body: Body::And },
    Function { names: "or", takes: &[Any, Many(&Any)], body: Body::Or },
    Function { names: "include", takes: &[Str, Any], body: Body::Include },
    Function { names: "tpl", takes: &[Str, Any], body: Body::Tpl },
    function("not", &[Any], |call| Ok(call.any(0).is_empty().into())),
    function("eq", &[Any, Any, Many(&Any)], equals_any),
    function("ne", &[Any, Any], |call| Ok((!equal(call.any(0), call.any(1))?).into())),
    function("lt", &[Any, Any], |call| Ok(less(call.any(0), call.any(1))?.into())),
    function("le", &[Any, Any], |call| Ok(is_at_most(call)?.into())),
    function("gt", &[Any, Any], |call| Ok((!is_at_most(call)?).into())),
    function("ge", &[Any, Any], |call| Ok((!less(call.any(0), call.any(1))?).into())),
    function("len", &[Any], |call| match call.any(0).len() {
        Some(length) => Ok(Value::int(length as i64)),
        None => Err(Fault::new(format!("{} has no length", call.any(0).type_name()))),
    }),
    function("index", &[Any, Many(&Any)], |call| match call.any(0) {
        Value::Nil => Err(Fault::new("cannot index nil")),
        whole => call.from(1).iter().try_fold(whole.clone(), index),
    }),
    function("call", &[Any, Many(&Any)], |_| Err(Fault::new("no value in a chart is a function"))),
    function("print", &[Many(&Any)], |call| Ok(printed(call, call.arguments, Spacing::BetweenOthers)?.into())),
    function("println", &[Many(&Any)], |call| {
        let mut out = printed(call, call.arguments, Spacing::Always)?;
        out.push("\n")?;
        Ok(out.into())
    }),
    function("printf", &[Str, Many(&Any)], |call| {
        let format = call.text(0);
        let mut price = 0;
        for argument in call.from(1) {
            price = price.max(call.budget().walk(argument)?);
        }
        // `%[1]v` may print one argument again and again.
        let picks = format.iter().filter(|byte| **byte == b'[').count();
        call.budget().spend(price.saturating_mul(picks))?;
        Ok(printf(format, call.from(1))?.into())
    }),
    function("html", &[Many(&Any)], |call| escaped(call, html_escape)),
    function("js", &[Many(&Any)], |call| escaped(call, js_escape)),
    function("urlquery", &[Many(&Any)], |call| {
        escaped(call, |c, bytes| Some(if c == ' ' { "+".to_owned() } else { percent_escape(bytes, "") }))
    }),
    function("fail", &[Str], |call| Err(Fault::with_code(Code::ChartRefused, call.string(0).trim()))),
    function("required", &[Str, Any], |call| match call.any(1) {
        Value::Nil => Err(Fault::with_code(Code::ChartRefused, call.string(0).trim())),
        Value::Text(text) if text.is_empty() => Err(Fault::with_code(Code::ChartRefused, call.string(0).trim())),
        value => Ok(value.clone()),
    }),
    function("lookup", &[Str, Str, Str, Str], lookup),
    // Helm asks no DNS server either, unless it is told to.
    function("getHostByName", &[Str], |_| Ok("".into())),
];

fn equals_any(call: &mut Call) -> Result<Value> {
    for other in call.from(1) {
        if equal(call.any(0), other)? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn is_at_most(call: &Call) -> Result<bool> {
    Ok(less(call.any(0), call.any(1))? || equal(call.any(0), call.any(1))?)
}

fn index(whole: Value, key: &Value) -> Result<Value> {
    let item = match (&whole, key) {
        (Value::Map(map), Value::Text(key)) => return Ok(map.index(key)),
        (Value::List(list), Value::Int(at, _)) => list.items().get(*at as usize).cloned(),
        (Value::Text(bytes) | Value::Bytes(bytes), Value::Int(at, _)) => {
            bytes.get(*at as usize).map(|byte| Value::Int((*byte).into(), IntType::Byte))
        }
        _ => return Err(Fault::new(format!("cannot index {} with {}", whole.type_name(), key.type_name()))),
    };
    item.ok_or_else(|| Fault::new(format!("the index is out of range for a length of {}", whole.len().unwrap_or(0))))
}

#[derive(PartialEq)]
pub enum Spacing {
    Always,
    /// Only between two values of which neither is text.
    BetweenOthers,
}

pub fn printed(call: &mut Call, values: &[Value], spacing: Spacing) -> Result<Output> {
    let is_text = |value: &Value| matches!(value, Value::Text(_));
    let mut out = Output::default();
    for (index, value) in values.iter().enumerate() {
        if index > 0 && (spacing == Spacing::Always || !(is_text(value) || is_text(&values[index - 1]))) {
            out.push(" ")?;
        }
        call.budget().walk(value)?;
        print_to(&mut out, value, Format::PLAIN)?;
    }
    Ok(out)
}

/// `escape` gives `None` for a character that stays as it is.
fn escaped(call: &mut Call, escape: fn(char, &[u8]) -> Option<String>) -> Result<Value> {
    let values = call.arguments.iter().map(|value| if value.is_nil() { "<no value>".into() } else { value.clone() });
    let text = printed(call, &values.collect::<Vec<_>>(), Spacing::BetweenOthers)?;
    call.budget().spend(text.bytes().len() / 2)?;
    let mut out = Output::default();
    for (c, bytes) in characters(text.bytes()) {
        out.push(escape(c, bytes).as_ref().map_or(bytes, String::as_bytes))?;
    }
    Ok(out.into())
}

fn html_escape(c: char, _: &[u8]) -> Option<String> {
    Some(match c {
        '\0' => char::REPLACEMENT_CHARACTER.to_string(),
        '"' | '\'' => format!("&#{};", u32::from(c)),
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        _ => return None,
    })
}

fn js_escape(c: char, _: &[u8]) -> Option<String> {
    match c {
        '\\' | '\'' | '"' => Some(format!("\\{c}")),
        _ if "<>&=".contains(c) || (c != '\x7f' && !is_printable(c)) => Some(format!("\\u{:04X}", u32::from(c))),
        _ => None,
    }
}

fn lookup(call: &mut Call) -> Result<Value> {
    call.budget().spend(LOOKUP_FUEL)?;
    let [api_version, kind, namespace, name] = [0, 1, 2, 3].map(|index| call.string(index));
    let found = call.runtime.facts.lookup(&LookupRequest { api_version, kind, namespace, name }).map_err(Fault::new)?;
    let object = found.map(|object| Map::from_json(&object, Numbers::Integers)).unwrap_or_default().into();
    call.budget().make_value(&object)?;
    Ok(object)
}
