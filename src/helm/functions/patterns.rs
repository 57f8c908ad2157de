//! Functions with regular expressions.

use std::ops::Range;
use std::rc::Rc;

use regex::Captures;

use super::call::Type::{Int, Str};
use super::call::{Call, Function, function};
use crate::helm::fault::Result;
use crate::helm::go::text::lossy;
use crate::helm::go::{List, ListType, Output, Value, compile_pattern};
use crate::model::matcher::Matcher;

/// Fuel for compiling a pattern, beside that for its size.
const COMPILING_FUEL: usize = 2_000;
/// How many compiled patterns one rendering keeps.
const KEPT: usize = 64;

pub const TABLE: &[Function] = &[
    function("regexMatch mustRegexMatch", &[Str, Str], |call| match compiled(call) {
        Ok(matcher) => Ok(matcher.regex.is_match(&call.string(1)).into()),
        Err(fault) if fault.is_limit() || call.is_must() => Err(fault),
        Err(_) => Ok(false.into()),
    }),
    function("regexFind mustRegexFind", &[Str, Str], |call| {
        Ok(compiled(call)?.regex.find(&call.string(1)).map_or("", |found| found.as_str()).into())
    }),
    function("regexFindAll mustRegexFindAll", &[Str, Str, Int], |call| {
        let text = call.string(1);
        let found = matches(call, &text, call.int(2) as usize)?.into_iter().map(|range| text[range].into());
        call.budget().make_text(text.len())?;
        Ok(List::nil_if_empty(ListType::Strings, found.collect()).into())
    }),
    function("regexSplit mustRegexSplit", &[Str, Str, Int], split),
    function("regexReplaceAll mustRegexReplaceAll", &[Str, Str, Str], |call| replaced(call, expand)),
    function("regexReplaceAllLiteral mustRegexReplaceAllLiteral", &[Str, Str, Str], |call| {
        replaced(call, |replacement, _, out| out.push(replacement))
    }),
    function("regexQuoteMeta", &[Str], |call| {
        let escaped = call.text(0).iter().map(|byte| (br"\.+*?()|[]{}^$".contains(byte).then_some(b'\\'), *byte));
        Ok(escaped.flat_map(|(mark, byte)| mark.into_iter().chain([byte])).collect::<Vec<u8>>().into())
    }),
];

/// The pattern in the first argument, with one search through the second paid for.
fn compiled(call: &mut Call) -> Result<Rc<Matcher>> {
    let pattern = call.text(0);
    if !call.runtime.patterns.contains_key(pattern) {
        call.budget().spend(COMPILING_FUEL + pattern.len())?;
        let matcher = compile_pattern(&lossy(pattern)).map(Rc::new);
        call.budget().spend(matcher.as_ref().map_or(0, |matcher| matcher.search_fuel(1_024)) as usize)?;
        if call.runtime.patterns.len() == KEPT {
            call.runtime.patterns.clear();
        }
        call.runtime.patterns.insert(pattern.clone(), matcher);
    }
    let matcher = call.runtime.patterns[pattern].clone()?;
    let fuel = matcher.search_fuel(call.text(1).len());
    call.budget().spend(fuel as usize)?;
    Ok(matcher)
}

fn matches(call: &mut Call, text: &str, most: usize) -> Result<Vec<Range<usize>>> {
    let matcher = compiled(call)?;
    let paid = matcher.regex.find_iter(text).take(most).map(|found| {
        call.budget().make_items(1)?;
        call.budget().spend(matcher.match_fuel(text.len() - found.end()) as usize)?;
        Ok(found.range())
    });
    paid.collect()
}

fn split(call: &mut Call) -> Result<Value> {
    let text = call.string(1);
    let most = call.int(2) as usize;
    let mut gaps = matches(call, &text, most)?;
    if most == 0 {
        return Ok(List::nil(ListType::Strings).into());
    }
    // An empty match at either end of the text does not split it.
    gaps.retain(|gap| gap.end > 0 && gap.start < text.len());
    gaps.truncate(most - 1);
    let starts = [0].into_iter().chain(gaps.iter().map(|gap| gap.end));
    let ends = gaps.iter().map(|gap| gap.start).chain([text.len()]);
    let has_parts = !text.is_empty() || !call.text(0).is_empty();
    call.budget().make_text(text.len())?;
    Ok(List::strings(starts.zip(ends).map(|(start, end)| &text[start..end]).filter(|_| has_parts)).into())
}

fn replaced(call: &mut Call, write: fn(&str, &Captures, &mut Output) -> Result<()>) -> Result<Value> {
    let matcher = compiled(call)?;
    let (text, replacement) = (call.string(1), call.string(2));
    let mut out = Output::default();
    let mut done = 0;
    for groups in matcher.regex.captures_iter(&text) {
        let found = groups.get_match();
        call.budget().spend(2 + replacement.len() / 8 + matcher.match_fuel(text.len() - found.end()) as usize)?;
        out.push(&text[done..found.start()])?;
        write(&replacement, &groups, &mut out)?;
        done = found.end();
    }
    out.push(&text[done..])?;
    Ok(out.into())
}

/// `$1`, `${1}` and `$name` are groups, and `$$` is a `$`. A group that does not exist is empty.
fn expand(mut rest: &str, groups: &Captures, out: &mut Output) -> Result<()> {
    while let Some((before, after)) = rest.split_once('$') {
        out.push(before)?;
        let (inside, closing) = after.strip_prefix('{').map_or((after, ""), |inside| (inside, "}"));
        let (name, tail) =
            inside.split_at(inside.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(inside.len()));
        let Some(tail) = tail.strip_prefix(closing).filter(|_| !name.is_empty()) else {
            out.push("$")?;
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let number = name.parse::<usize>().ok().filter(|number| number.to_string() == name);
        out.push(
            number.map_or_else(|| groups.name(name), |number| groups.get(number)).map_or("", |group| group.as_str()),
        )?;
        rest = tail;
    }
    out.push(rest)
}
