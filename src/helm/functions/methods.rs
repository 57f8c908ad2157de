//! The methods of `.Files`, `.Values` and `.Capabilities`, and of versions and times.

use std::cmp::Ordering;

use bstr::ByteSlice;
use data_encoding::BASE64;
use jiff::Span;

use super::call::Type::{Duration, Int, Moment, Semver, Str};
use super::call::{Call, Function, function};
use super::dates::{between, formatted, later, out_of_range};
use super::serializers::to_yaml;
use crate::helm::fault::{Fault, Result};
use crate::helm::go::duration::{HOUR, MINUTE, SECOND};
use crate::helm::go::path::{self, Glob};
use crate::helm::go::text::lossy;
use crate::helm::go::{IntType, ListType, Map, MapType, RecordType, Text, Time, Value, Version};

/// Fuel for compiling a pattern of files.
const GLOB_FUEL: usize = 2_000;

/// The types in these tables leave the receiver out.
pub fn method(receiver: &Value, name: &[u8]) -> Option<&'static Function> {
    let table = match receiver {
        _ if !name.first()?.is_ascii_uppercase() => return None,
        Value::Map(map) if map.of == MapType::Values => VALUES,
        Value::Map(map) if map.of == MapType::Files => FILES,
        Value::List(list) if list.of == ListType::ApiVersions => API_VERSIONS,
        Value::Record(record) if record.of == RecordType::KubeVersion => KUBE_VERSION,
        Value::Record(record) if record.of == RecordType::Capabilities => CAPABILITIES,
        Value::Version(_) => VERSION,
        Value::Time(_) => TIME,
        Value::Int(_, IntType::Duration) => DURATION,
        Value::Int(_, IntType::Month | IntType::Weekday) => &[STRING],
        _ => return None,
    };
    table.iter().find(|method| method.names.as_bytes() == name)
}

const STRING: Function = function("String", &[], |call| Ok(call.shown(call.any(0))?.into()));

const VALUES: &[Function] = &[
    function("AsMap", &[], |call| {
        Ok(if call.map(0).len() == 0 { Map::default() } else { call.map(0).clone().typed(MapType::Any) }.into())
    }),
    function("YAML", &[], |call| {
        let text = to_yaml(call, call.any(0))?;
        Ok([&call.shown(&text)?[..], b"\n"].concat().into())
    }),
    function("Table", &[Str], |call| {
        let table = call.map(0).table(call.string(1).split('.'));
        Ok(table.ok_or_else(|| Fault::new("there is no map at this path"))?.typed(MapType::Values).into())
    }),
    function("PathValue", &[Str], |call| {
        call.map(0).leaf(&call.string(1)).ok_or_else(|| Fault::new("there is no value at this path, or it is a map"))
    }),
];

const FILES: &[Function] = &[
    function("Get", &[Str], |call| Ok(file(call).unwrap_or_default().into())),
    function("GetBytes", &[Str], |call| Ok(Value::Bytes(file(call).unwrap_or_default()))),
    function("Lines", &[Str], |call| match file(call) {
        Some(text) if text.is_empty() => Err(Fault::new("the file is empty")),
        Some(text) => {
            call.budget().read_text(text.len())?;
            let lines = text.strip_suffix(b"\n").unwrap_or(&text).split_str("\n");
            call.list(ListType::Strings, lines.map(|line| text.slice_ref(line).into()))
        }
        None => call.list(ListType::Strings, []),
    }),
    function("Glob", &[Str], |call| {
        let (pattern, mut files) = (call.string(1), call.map(0).entries());
        call.budget().spend(GLOB_FUEL + files.len() * (1 + pattern.len() / 8))?;
        // A pattern that is malformed matches all.
        if let Some(glob) = Glob::Files.compile(&pattern) {
            files.retain(|(name, _)| glob.is_match(&lossy(name)));
        }
        Ok(call.dict(files)?.typed(MapType::Files).into())
    }),
    function("AsConfig", &[], |call| by_base_name(call, |bytes| bytes)),
    function("AsSecrets", &[], |call| by_base_name(call, |bytes| BASE64.encode(&bytes).into())),
];

fn file(call: &Call) -> Option<Text> {
    if let Value::Bytes(bytes) = call.map(0).get(call.text(1))? { Some(bytes) } else { None }
}

fn by_base_name(call: &mut Call, encode: fn(Text) -> Text) -> Result<Value> {
    call.walk(0)?;
    let entries = call.map(0).entries().into_iter().filter_map(|(name, content)| {
        let Value::Bytes(bytes) = content else { return None };
        Some((path::base(&lossy(&name)).to_owned().into(), encode(bytes).into()))
    });
    let files = call.dict(entries)?;
    to_yaml(call, &files.into())
}

const API_VERSIONS: &[Function] = &[function("Has", &[Str], |call| {
    let Value::List(list) = call.any(0) else { call.table_mismatch() };
    call.budget().spend(list.items().len() / 16)?;
    if let Some((api, _)) = call.string(1).rsplit_once('/')
        && call.runtime.undiscovered.iter().any(|other| other == api)
    {
        let fault = Fault::new(format!("the cluster has {api}, but cannot tell its kinds just now"));
        return Err(fault.help("mend or delete its APIService"));
    }
    Ok(list.items().iter().any(|item| matches!(item, Value::Text(text) if text == call.text(1))).into())
})];

const CAPABILITIES: &[Function] = &[function("Copy", &[], |call| Ok(call.any(0).clone()))];

const KUBE_VERSION: &[Function] = &[function("String", &[], kube_version), function("GitVersion", &[], kube_version)];

fn kube_version(call: &mut Call) -> Result<Value> {
    let Value::Record(record) = call.any(0) else { call.table_mismatch() };
    Ok(record.field(b"Version").cloned().unwrap_or(Value::Nil))
}

const VERSION: &[Function] = &[
    STRING,
    function("Major", &[], |call| Ok(Value::Int(version(call, 0).numbers[0] as i64, IntType::Uint64))),
    function("Minor", &[], |call| Ok(Value::Int(version(call, 0).numbers[1] as i64, IntType::Uint64))),
    function("Patch", &[], |call| Ok(Value::Int(version(call, 0).numbers[2] as i64, IntType::Uint64))),
    function("Prerelease", &[], |call| Ok(version(call, 0).prerelease.as_str().into())),
    function("Metadata", &[], |call| Ok(version(call, 0).metadata.as_str().into())),
    function("Original", &[], |call| Ok(version(call, 0).original.as_str().into())),
    function("IncMajor", &[], |call| Ok(version(call, 0).next(0).into())),
    function("IncMinor", &[], |call| Ok(version(call, 0).next(1).into())),
    function("IncPatch", &[], |call| Ok(version(call, 0).next(2).into())),
    function("Compare", &[Semver], |call| Ok(Value::int(order(call)? as i64))),
    function("Equal", &[Semver], |call| Ok(order(call)?.is_eq().into())),
    function("LessThan", &[Semver], |call| Ok(order(call)?.is_lt().into())),
    function("LessThanEqual", &[Semver], |call| Ok(order(call)?.is_le().into())),
    function("GreaterThan", &[Semver], |call| Ok(order(call)?.is_gt().into())),
    function("GreaterThanEqual", &[Semver], |call| Ok(order(call)?.is_ge().into())),
];

fn version<'a>(call: &Call<'a, '_>, index: usize) -> &'a Version {
    let Value::Version(version) = call.any(index) else { call.table_mismatch() };
    version
}

fn order(call: &mut Call) -> Result<Ordering> {
    let (ours, theirs) = (version(call, 0), version(call, 1));
    call.budget().spend(ours.prerelease.len() / 4)?;
    Ok(ours.compare(theirs))
}

const TIME: &[Function] = &[
    STRING,
    function("Format", &[Str], |call| formatted(call, call.time(0), &call.string(1))),
    function("UTC", &[], |call| Ok(Time::utc(call.time(0).instant).into())),
    function("Local", &[], |call| Ok(Time::utc(call.time(0).instant).into())),
    function("Unix", &[], |call| Ok(Value::int64(call.time(0).unix()))),
    function("UnixMilli", &[], |call| Ok(Value::int64(call.time(0).instant.as_millisecond()))),
    function("UnixMicro", &[], |call| Ok(Value::int64(call.time(0).instant.as_microsecond()))),
    function("UnixNano", &[], |call| Ok(Value::int64(call.time(0).instant.as_nanosecond() as i64))),
    function("Year", &[], |call| Ok(Value::int(call.time(0).civil().year().into()))),
    function("Month", &[], |call| Ok(Value::Int(call.time(0).civil().month().into(), IntType::Month))),
    function("Day", &[], |call| Ok(Value::int(call.time(0).civil().day().into()))),
    function("YearDay", &[], |call| Ok(Value::int(call.time(0).civil().day_of_year().into()))),
    function("Weekday", &[], |call| {
        Ok(Value::Int(call.time(0).civil().weekday().to_sunday_zero_offset().into(), IntType::Weekday))
    }),
    function("Hour", &[], |call| Ok(Value::int(call.time(0).civil().hour().into()))),
    function("Minute", &[], |call| Ok(Value::int(call.time(0).civil().minute().into()))),
    function("Second", &[], |call| Ok(Value::int(call.time(0).civil().second().into()))),
    function("Nanosecond", &[], |call| Ok(Value::int(call.time(0).civil().subsec_nanosecond().into()))),
    function("IsZero", &[], |call| Ok((call.time(0).instant == Time::zero().instant).into())),
    function("Before", &[Moment], |call| Ok((call.time(0).instant < call.time(1).instant).into())),
    function("After", &[Moment], |call| Ok((call.time(0).instant > call.time(1).instant).into())),
    function("Equal", &[Moment], |call| Ok((call.time(0).instant == call.time(1).instant).into())),
    function("Add", &[Duration], |call| later(call.time(0), call.int(1))),
    function("Sub", &[Moment], |call| {
        Ok(Value::Int(between(call.time(1).instant, call.time(0).instant), IntType::Duration))
    }),
    function("AddDate", &[Int, Int, Int], |call| {
        let moved = add_date(call.time(0), [1, 2, 3].map(|index| call.int(index)));
        Ok(moved.map_err(|_| out_of_range())?.into())
    }),
];

/// A day past the end of a month runs on into the next.
fn add_date(time: &Time, [years, months, days]: [i64; 3]) -> std::result::Result<Time, jiff::Error> {
    let date = time.civil().date();
    let month =
        date.first_of_month().checked_add(Span::new().try_months(years.saturating_mul(12).saturating_add(months))?)?;
    let day = month.checked_add(Span::new().try_days(days.saturating_add(i64::from(date.day()) - 1))?)?;
    Ok(time.moved_to(time.instant.checked_add(day.duration_since(date))?))
}

const DURATION: &[Function] = &[
    STRING,
    function("Hours", &[], |call| Ok((call.int(0) as f64 / HOUR as f64).into())),
    function("Minutes", &[], |call| Ok((call.int(0) as f64 / MINUTE as f64).into())),
    function("Seconds", &[], |call| Ok((call.int(0) as f64 / SECOND as f64).into())),
    function("Milliseconds", &[], |call| Ok(Value::int64(call.int(0) / 1_000_000))),
];
