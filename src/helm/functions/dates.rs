//! Functions on times and durations.

use jiff::{SignedDuration, Timestamp};

use super::call::Type::{Any, Moment, Str};
use super::call::{Call, Function, function};
use crate::helm::fault::{Fault, Result};
use crate::helm::go::duration::{self, HOUR, MINUTE, SECOND};
use crate::helm::go::text::lossy;
use crate::helm::go::{IntType, Time, Value};

const DAY_LAYOUT: &str = "2006-01-02";
/// Fuel for reading the rules of a time zone.
const ZONE_FUEL: usize = 500;

pub const TABLE: &[Function] = &[
    function("now", &[], |call| Ok(Time::utc(call.runtime.facts.now()).into())),
    function("date", &[Str, Any], |call| {
        let time = Time::utc(instant(call, 1)?);
        formatted(call, &time, &call.string(0))
    }),
    function("htmlDate", &[Any], |call| {
        let time = Time::utc(instant(call, 0)?);
        formatted(call, &time, DAY_LAYOUT)
    }),
    function("dateInZone date_in_zone", &[Str, Any, Str], |call| in_zone(call, &call.string(0), 1)),
    function("htmlDateInZone", &[Any, Str], |call| in_zone(call, DAY_LAYOUT, 0)),
    function("unixEpoch", &[Moment], |call| Ok(call.time(0).unix().to_string().into())),
    function("dateModify date_modify mustDateModify must_date_modify", &[Str, Moment], |call| {
        match duration::parse(&call.string(0)) {
            Some(nanoseconds) => later(call.time(1), nanoseconds),
            None if call.is_must() => Err(Fault::new("this is no duration, such as 1h30m")),
            None => Ok(call.any(1).clone()),
        }
    }),
    function("toDate mustToDate", &[Str, Str], |call| {
        let layout = call.string(0);
        call.budget().spend(layout.len())?;
        match Time::parse(&layout, &call.string(1)) {
            None if call.is_must() => Err(Fault::new("the text does not fit the layout")),
            time => Ok(time.unwrap_or_else(Time::zero).into()),
        }
    }),
    function("ago", &[Any], |call| {
        let nanoseconds = between(instant(call, 0)?, call.runtime.facts.now());
        let rounded = nanoseconds.checked_add(nanoseconds.signum() * SECOND / 2).map(|raised| raised / SECOND * SECOND);
        Ok(duration::to_string(rounded.unwrap_or(nanoseconds)).into())
    }),
    function("duration", &[Any], |call| {
        let seconds = match call.any(0) {
            Value::Text(text) => lossy(text).parse().unwrap_or(0),
            Value::Int(seconds, IntType::Int64) => *seconds,
            _ => 0,
        };
        Ok(duration::to_string(seconds.wrapping_mul(SECOND)).into())
    }),
    function("durationRound", &[Any], largest_unit),
];

/// A time, or seconds since 1970. Anything else, a float too, means now.
fn instant(call: &mut Call, index: usize) -> Result<Timestamp> {
    match call.any(index) {
        Value::Time(time) => Ok(time.instant),
        Value::Int(seconds, IntType::Int | IntType::Int64) => {
            Timestamp::from_second(*seconds).map_err(|_| out_of_range())
        }
        _ => Ok(call.runtime.facts.now()),
    }
}

pub fn out_of_range() -> Fault {
    Fault::limit("a time must be within 9,999 years of the year 0")
}

pub fn formatted(call: &mut Call, time: &Time, layout: &str) -> Result<Value> {
    call.budget().spend(layout.len())?;
    Ok(time.format(layout).into())
}

/// The time is at `index`, and the zone follows it.
fn in_zone(call: &mut Call, layout: &str, index: usize) -> Result<Value> {
    call.budget().spend(ZONE_FUEL)?;
    let time = Time::in_zone(instant(call, index)?, &call.string(index + 1));
    formatted(call, &time, layout)
}

pub fn later(time: &Time, nanoseconds: i64) -> Result<Value> {
    let instant = time.instant.checked_add(SignedDuration::from_nanos(nanoseconds)).map_err(|_| out_of_range())?;
    Ok(time.moved_to(instant).into())
}

/// In nanoseconds, as far as those reach.
pub fn between(start: Timestamp, end: Timestamp) -> i64 {
    (end.as_nanosecond() - start.as_nanosecond()).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

fn largest_unit(call: &mut Call) -> Result<Value> {
    let nanoseconds = match call.any(0) {
        Value::Text(text) => duration::parse(&lossy(text)).unwrap_or(0),
        Value::Int(nanoseconds, IntType::Int64) => *nanoseconds,
        Value::Time(time) => between(time.instant, call.runtime.facts.now()),
        _ => 0,
    };
    let size = nanoseconds.saturating_abs();
    let units =
        [(365 * 24 * HOUR, "y"), (30 * 24 * HOUR, "mo"), (24 * HOUR, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let unit = units.into_iter().find(|(length, _)| size > *length);
    Ok(unit.map_or("0s".to_owned(), |(length, name)| format!("{}{name}", size / length)).into())
}
