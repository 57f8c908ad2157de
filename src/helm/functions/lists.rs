//! Functions on lists. None changes a list.

use super::call::Type::{Any, Int, Many};
use super::call::{Call, Function, function};
use super::numbers::integer;
use crate::helm::fault::{Fault, Result};
use crate::helm::go::{List, ListType, Value, deep_equal};

pub const TABLE: &[Function] = &[
    function("list tuple", &[Many(&Any)], |call| copied(call, call.arguments)),
    function("append push mustAppend mustPush", &[Any, Any], |call| {
        copied(call, items(call.any(0))?.iter().chain(call.from(1)))
    }),
    function("prepend mustPrepend", &[Any, Any], |call| copied(call, call.from(1).iter().chain(items(call.any(0))?))),
    function("first mustFirst", &[Any], |call| Ok(items(call.any(0))?.first().cloned().unwrap_or(Value::Nil))),
    function("last mustLast", &[Any], |call| Ok(items(call.any(0))?.last().cloned().unwrap_or(Value::Nil))),
    function("rest mustRest", &[Any], |call| match items(call.any(0))? {
        [_, rest @ ..] => copied(call, rest),
        [] => Ok(List::nil(ListType::Any).into()),
    }),
    function("initial mustInitial", &[Any], |call| match items(call.any(0))? {
        [initial @ .., _] => copied(call, initial),
        [] => Ok(List::nil(ListType::Any).into()),
    }),
    function("reverse mustReverse", &[Any], |call| copied(call, items(call.any(0))?.iter().rev())),
    function("compact mustCompact", &[Any], |call| kept(call, |_, item, _| Ok(!item.is_empty()))),
    function("uniq mustUniq", &[Any], |call| kept(call, |call, item, before| Ok(!is_among(call, item, before)?))),
    function("without mustWithout", &[Any, Many(&Any)], |call| {
        kept(call, |call, item, _| Ok(!is_among(call, item, call.from(1))?))
    }),
    function("has mustHas", &[Any, Any], |call| {
        Ok((!call.any(1).is_nil() && is_among(call, call.any(0), items(call.any(1))?)?).into())
    }),
    function("concat", &[Many(&Any)], |call| {
        let lists = call.arguments.iter().map(items).collect::<Result<Vec<_>>>()?;
        Ok(List::nil_if_empty(ListType::Any, call.collect(lists.into_iter().flatten().cloned())?).into())
    }),
    function("slice mustSlice", &[Any, Many(&Any)], slice),
    function("chunk mustChunk", &[Int, Any], |call| {
        let size = Some(call.count(0)?).filter(|size| *size > 0).ok_or_else(|| Fault::new("the size must not be 0"))?;
        let chunks = items(call.any(1))?.chunks(size).map(|chunk| copied(call, chunk)).collect::<Result<Vec<_>>>()?;
        call.list(ListType::Lists, chunks)
    }),
];

fn list(value: &Value) -> Result<&List> {
    match value {
        Value::List(list) => Ok(list),
        Value::Nil => Err(Fault::new("this needs a list, and has nil").help("set the value, or write `default list`")),
        _ => Err(Fault::new(format!("this needs a list, and has {}", value.type_name()))),
    }
}

fn items(value: &Value) -> Result<&[Value]> {
    list(value).map(List::items)
}

fn copied<'a>(call: &mut Call, items: impl IntoIterator<Item = &'a Value>) -> Result<Value> {
    call.list(ListType::Any, items.into_iter().cloned())
}

/// The items of the first argument that pass a test, which also gets those that have passed so far.
fn kept(call: &mut Call, passes: fn(&mut Call, &Value, &[Value]) -> Result<bool>) -> Result<Value> {
    let mut kept = Vec::new();
    for item in items(call.any(0))? {
        call.budget().make_items(1)?;
        if passes(call, item, &kept)? {
            kept.push(item.clone());
        }
    }
    Ok(kept.into())
}

fn is_among(call: &mut Call, wanted: &Value, items: &[Value]) -> Result<bool> {
    let price = call.budget().walk(wanted)?;
    call.budget().spend(items.len().saturating_mul(price + 1) / 4)?;
    Ok(items.iter().any(|item| deep_equal(wanted, item)))
}

fn slice(call: &mut Call) -> Result<Value> {
    let list = list(call.any(0))?;
    let length = list.items().len();
    if length == 0 {
        return Ok(Value::Nil);
    }
    let bound = |index, default| call.arguments.get(index).map_or(default, |value| integer(value) as usize);
    let part = list.items().get(bound(1, 0)..bound(2, length));
    let part = part.ok_or_else(|| Fault::new(format!("out of range for a length of {length}")))?;
    call.list(list.of, part.iter().cloned())
}
