//! Functions that choose among values, or ask what a value is.

use super::call::Type::{Any, Bool, Many, Str};
use super::call::{Call, Function, function};
use crate::helm::fault::{Fault, Result};
use crate::helm::go::{Value, Version, VersionRange, deep_equal};

pub const TABLE: &[Function] = &[
    function("default", &[Any, Many(&Any)], |call| {
        Ok(call.from(1).first().filter(|given| !given.is_empty()).unwrap_or(call.any(0)).clone())
    }),
    function("empty", &[Any], |call| Ok(call.any(0).is_empty().into())),
    function("coalesce", &[Many(&Any)], |call| {
        Ok(call.arguments.iter().find(|value| !value.is_empty()).cloned().unwrap_or(Value::Nil))
    }),
    function("all", &[Many(&Any)], |call| Ok((!call.arguments.iter().any(Value::is_empty)).into())),
    function("any", &[Many(&Any)], |call| Ok((!call.arguments.iter().all(Value::is_empty)).into())),
    function("ternary", &[Any, Any, Bool], |call| Ok(call.any(call.any(2).is_empty().into()).clone())),
    function("typeOf", &[Any], |call| Ok(call.any(0).type_name().into())),
    function("typeIs", &[Str, Any], |call| Ok((call.text(0) == call.any(1).type_name()).into())),
    function("typeIsLike", &[Str, Any], |call| {
        let name = call.any(1).type_name();
        Ok((call.text(0) == name || call.text(0) == name.trim_start_matches('*')).into())
    }),
    function("kindOf", &[Any], |call| Ok(call.any(0).kind().into())),
    function("kindIs", &[Str, Any], |call| Ok((call.text(0) == call.any(1).kind()).into())),
    function("deepEqual", &[Any, Any], |call| {
        call.walk(0)?;
        Ok(deep_equal(call.any(0), call.any(1)).into())
    }),
    function("deepCopy mustDeepCopy", &[Any], |call| match call.any(0) {
        Value::Nil => Err(Fault::new("cannot copy nil").help("set the value, or give it a `default`")),
        value => call.budget().make_value(value).map(|()| value.deep_copy()),
    }),
    function("semver", &[Str], |call| Ok(version(call, 0)?.into())),
    function("semverCompare", &[Str, Str], |call| {
        let text = call.string(0);
        call.budget().spend(text.len())?;
        let range =
            VersionRange::parse(&text).ok_or_else(|| Fault::new(format!("`{text}` is no range of versions")))?;
        Ok(range.contains(&version(call, 1)?).into())
    }),
];

fn version(call: &mut Call, index: usize) -> Result<Version> {
    let text = call.string(index);
    call.budget().spend(text.len())?;
    Version::parse(&text).ok_or_else(|| Fault::new(format!("`{text}` is not a semantic version")))
}
