//! Functions on text. Lengths and positions count bytes.

use bstr::ByteSlice;

use super::builtin::{Spacing, printed};
use super::call::Type::{Any, Int, Many, Str};
use super::call::{Call, Function, function};
use crate::helm::fault::{Fault, Result};
use crate::helm::go::text::{characters, quote, trim_space};
use crate::helm::go::{Format, ListType, MapType, Output, Text, Value, check_size, path, print_to};

pub const TABLE: &[Function] = &[
    function("hello", &[], |_| Ok("Hello!".into())),
    function("toString", &[Any], |call| Ok(call.shown(call.any(0))?.into())),
    function("contains", &[Str, Str], |call| Ok(call.text(1).contains_str(call.text(0)).into())),
    function("hasPrefix", &[Str, Str], |call| Ok(call.text(1).starts_with(call.text(0)).into())),
    function("hasSuffix", &[Str, Str], |call| Ok(call.text(1).ends_with(call.text(0)).into())),
    function("trim", &[Str], |call| Ok(part(call.text(0), Some(trim_space(call.text(0)))))),
    function("trimPrefix", &[Str, Str], |call| Ok(part(call.text(1), call.text(1).strip_prefix(&call.text(0)[..])))),
    function("trimSuffix", &[Str, Str], |call| Ok(part(call.text(1), call.text(1).strip_suffix(&call.text(0)[..])))),
    function("trimAll trimall", &[Str, Str], |call| {
        let unwanted: std::collections::BTreeSet<char> = call.text(0).chars().collect();
        Ok(part(call.text(1), Some(call.text(1).trim_with(|c| unwanted.contains(&c)))))
    }),
    function("trunc", &[Int, Str], |call| {
        let text = call.text(1);
        let length = text.len().min(call.int(0).unsigned_abs() as usize);
        Ok(if call.int(0) < 0 { text.slice(text.len() - length..) } else { text.slice(..length) }.into())
    }),
    function("substr", &[Int, Int, Str], substring),
    function("repeat", &[Int, Str], |call| {
        check_size(call.count(0)?.saturating_mul(call.text(1).len()))?;
        Ok(call.text(1).repeat(call.count(0)?).into())
    }),
    function("replace", &[Str, Str, Str], replace),
    function("indent", &[Int, Str], |call| indented(call, "")),
    function("nindent", &[Int, Str], |call| indented(call, "\n")),
    function("plural", &[Str, Str, Int], |call| Ok(call.any((call.int(2) != 1).into()).clone())),
    function("cat", &[Many(&Any)], |call| Ok(printed(call, &without_nil(call.arguments), Spacing::Always)?.into())),
    function("quote", &[Many(&Any)], |call| {
        each_spaced(call, |call, value, out| out.push(quote(&call.shown(value)?, '"', false)))
    }),
    function("squote", &[Many(&Any)], |call| {
        each_spaced(call, |call, value, out| {
            call.budget().walk(value)?;
            out.push("'")?;
            print_to(out, value, Format::PLAIN)?;
            out.push("'")
        })
    }),
    function("join", &[Str, Any], |call| {
        let parts = strings(call, call.any(1))?;
        joined(parts.iter().map(|part| &part[..]), call.text(0))
    }),
    function("toStrings", &[Any], |call| {
        let parts = strings(call, call.any(0))?;
        call.list(ListType::Strings, parts.into_iter().map(Value::Text))
    }),
    function("sortAlpha", &[Any], |call| {
        let mut parts = if call.any(0).is_nil() { vec!["<nil>".into()] } else { strings(call, call.any(0))? };
        parts.sort();
        call.list(ListType::Strings, parts.into_iter().map(Value::Text))
    }),
    function("splitList", &[Str, Str], |call| call.list(ListType::Strings, split(call.text(1), call.text(0), -1))),
    function("split", &[Str, Str], |call| numbered(call, call.text(1), -1)),
    function("splitn", &[Str, Int, Str], |call| numbered(call, call.text(2), call.int(1))),
    function("base osBase", &[Str], |call| Ok(path::base(&call.string(0)).into())),
    function("dir osDir", &[Str], |call| Ok(path::folder(&call.string(0)).into())),
    function("clean osClean", &[Str], |call| Ok(path::clean(&call.string(0)).into())),
    function("ext osExt", &[Str], |call| Ok(path::extension(&call.string(0)).into())),
    function("isAbs osIsAbs", &[Str], |call| Ok(call.text(0).starts_with(b"/").into())),
];

/// A part of a text, which shares its memory. With no part, it is the whole.
fn part(whole: &Text, part: Option<&[u8]>) -> Value {
    whole.slice_ref(part.unwrap_or(whole)).into()
}

fn without_nil(values: &[Value]) -> Vec<Value> {
    values.iter().filter(|value| !value.is_nil()).cloned().collect()
}

fn each_spaced(call: &mut Call, write: fn(&mut Call, &Value, &mut Output) -> Result<()>) -> Result<Value> {
    let mut out = Output::default();
    for (index, value) in without_nil(call.arguments).iter().enumerate() {
        out.push(if index > 0 { " " } else { "" })?;
        write(call, value, &mut out)?;
    }
    Ok(out.into())
}

fn joined<'a>(parts: impl Iterator<Item = &'a [u8]>, between: &[u8]) -> Result<Value> {
    let mut out = Output::default();
    for (index, part) in parts.enumerate() {
        out.push(if index > 0 { between } else { &[] })?;
        out.push(part)?;
    }
    Ok(out.into())
}

fn substring(call: &mut Call) -> Result<Value> {
    let text = call.text(2);
    let (start, end) = match (call.int(0), call.int(1)) {
        (..0, end) => (0, end as usize),
        (start, end) => (start as usize, text.len().min(end as usize)),
    };
    let found =
        text.get(start..end).ok_or_else(|| Fault::new(format!("out of range for a length of {}", text.len())))?;
    Ok(part(text, Some(found)))
}

fn replace(call: &mut Call) -> Result<Value> {
    let [old, new, text] = [0, 1, 2].map(|index| call.text(index));
    if old.is_empty() {
        let edge = [&[][..]];
        return joined(edge.into_iter().chain(characters(text).map(|(_, bytes)| bytes)).chain(edge), new);
    }
    call.budget().spend(text.find_iter(old).count() / 4)?;
    joined(text.split_str(old), new)
}

fn indented(call: &mut Call, start: &str) -> Result<Value> {
    let spaces = call.count(0)?;
    let mut out = Output::default();
    for (index, line) in call.text(1).split_str("\n").enumerate() {
        out.push(if index > 0 { "\n" } else { start })?;
        out.repeat(b' ', spaces)?;
        out.push(line)?;
    }
    Ok(out.into())
}

/// The items of a list that are not nil, or any other value alone, as text.
fn strings(call: &mut Call, value: &Value) -> Result<Vec<Text>> {
    let items = if let Value::List(list) = value { list.items() } else { std::slice::from_ref(value) };
    call.budget().spend(items.len())?;
    items.iter().filter(|item| !item.is_nil()).map(|item| call.shown(item)).collect()
}

/// At most `most` parts, unless that is negative. With no separator, each character is one.
fn split<'a>(text: &'a Text, separator: &'a Text, most: i64) -> Box<dyn Iterator<Item = Value> + 'a> {
    let most = most as usize;
    if !separator.is_empty() {
        return Box::new(text.splitn_str(most, separator).map(|found| part(text, Some(found))));
    }
    let parts = characters(text).zip(1..=most).scan(0, move |start, ((_, bytes), number)| {
        let end = if number == most { text.len() } else { *start + bytes.len() };
        Some(text.slice(std::mem::replace(start, end)..end).into())
    });
    Box::new(parts)
}

/// The parts under the keys `_0`, `_1` and so on.
fn numbered(call: &mut Call, text: &Text, most: i64) -> Result<Value> {
    let parts = split(text, call.text(0), most).enumerate().map(|(index, part)| (format!("_{index}").into(), part));
    Ok(call.dict(parts)?.typed(MapType::Strings).into())
}
