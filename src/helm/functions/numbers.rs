//! Arithmetic. Most functions take a value of any type, and count it as 0 if it cannot be read as a number.

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use bstr::ByteSlice;

use super::call::Type::{Any, Float, Int, Many, Str};
use super::call::{Call, Function, function};
use crate::helm::fault::{Fault, Result};
use crate::helm::go::{IntType, ListType, Value, number};

pub const TABLE: &[Function] = &[
    function("int", &[Any], |call| Ok(Value::int(integer(call.any(0))))),
    function("int64", &[Any], |call| Ok(Value::int64(integer(call.any(0))))),
    function("float64", &[Any], |call| Ok(float(call.any(0)).into())),
    function("atoi", &[Str], |call| {
        let number: i128 = call.string(0).parse().unwrap_or(0);
        Ok(Value::int(number.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }),
    function("toDecimal", &[Any], |call| {
        Ok(Value::int64(i64::from_str_radix(&call.shown(call.any(0))?.to_str_lossy(), 8).unwrap_or(0)))
    }),
    function("add1", &[Any], |call| Ok(Value::int64(integer(call.any(0)).wrapping_add(1)))),
    function("add", &[Many(&Any)], |call| fold_integers(call, i64::wrapping_add)),
    function("sub", &[Any, Any], |call| fold_integers(call, i64::wrapping_sub)),
    function("mul", &[Any, Many(&Any)], |call| fold_integers(call, i64::wrapping_mul)),
    function("div", &[Any, Any], |call| divide(call, i64::wrapping_div)),
    function("mod", &[Any, Any], |call| divide(call, i64::wrapping_rem)),
    function("max biggest", &[Any, Many(&Any)], |call| fold_integers(call, i64::max)),
    function("min", &[Any, Many(&Any)], |call| fold_integers(call, i64::min)),
    function("maxf", &[Any, Many(&Any)], |call| fold_floats(call, f64::max)),
    function("minf", &[Any, Many(&Any)], |call| fold_floats(call, f64::min)),
    function("add1f", &[Any], |call| fold_decimals(call, &[call.any(0).clone(), Value::int(1)], |a, b| Some(a + b))),
    function("addf", &[Many(&Any)], |call| fold_decimals(call, call.arguments, |a, b| Some(a + b))),
    function("subf", &[Any, Many(&Any)], |call| fold_decimals(call, call.arguments, |a, b| Some(a - b))),
    function("mulf", &[Any, Many(&Any)], |call| fold_decimals(call, call.arguments, |a, b| Some(a * b))),
    function("divf", &[Any, Many(&Any)], |call| {
        fold_decimals(call, call.arguments, |a, b| {
            (!b.is_zero()).then(|| (a / b).with_scale_round(16, RoundingMode::HalfUp))
        })
    }),
    function("floor", &[Any], |call| Ok(float(call.any(0)).floor().into())),
    function("ceil", &[Any], |call| Ok(float(call.any(0)).ceil().into())),
    function("round", &[Any, Int, Many(&Float)], |call| {
        let scale = 10f64.powf(call.int(1) as f64);
        let scaled = float(call.any(0)) * scale;
        let goes_up = scaled.fract() >= call.from(2).first().map_or(0.5, float);
        Ok((if goes_up { scaled.ceil() } else { scaled.floor() } / scale).into())
    }),
    function("until", &[Int], |call| {
        call.list(ListType::Ints, steps(0, call.int(0), call.int(0).signum()).map(Value::int))
    }),
    function("untilStep", &[Int, Int, Int], |call| {
        call.list(ListType::Ints, steps(call.int(0), call.int(1), call.int(2)).map(Value::int))
    }),
    function("seq", &[Many(&Int)], sequence),
];

pub fn integer(value: &Value) -> i64 {
    match value {
        Value::Int(number, of) if *of != IntType::Duration => *number,
        Value::Float(number) => number::truncate(*number),
        Value::Bool(flag) => (*flag).into(),
        Value::Text(text) => {
            let text = text.to_str().unwrap_or_default();
            let whole = text.trim_end_matches('0').strip_suffix('.').filter(|_| text.ends_with('0'));
            number::parse_int(whole.unwrap_or(text)).unwrap_or(0)
        }
        _ => 0,
    }
}

fn float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Text(text) => text.to_str().ok().and_then(number::parse_float).unwrap_or(0.0),
        _ => integer(value) as f64,
    }
}

fn fold_integers(call: &Call, operation: fn(i64, i64) -> i64) -> Result<Value> {
    Ok(Value::int64(call.arguments.iter().map(integer).reduce(operation).unwrap_or(0)))
}

fn divide(call: &Call, operation: fn(i64, i64) -> i64) -> Result<Value> {
    if integer(call.any(1)) == 0 { Err(Fault::new("division by zero")) } else { fold_integers(call, operation) }
}

fn fold_floats(call: &Call, operation: fn(f64, f64) -> f64) -> Result<Value> {
    let numbers = call.arguments.iter().map(float);
    let result = numbers.reduce(|a, b| if a.is_nan() || b.is_nan() { f64::NAN } else { operation(a, b) });
    Ok(result.unwrap_or(0.0).into())
}

/// In decimal, so that 0.1 and 0.2 make 0.3. `operation` gives `None` for a division by zero.
fn fold_decimals(
    call: &mut Call,
    values: &[Value],
    operation: fn(BigDecimal, BigDecimal) -> Option<BigDecimal>,
) -> Result<Value> {
    let decimal = |value: &Value| {
        format!("{:e}", float(value)).parse::<BigDecimal>().map_err(|_| Fault::new("a number is not finite"))
    };
    let mut result = values.first().map_or(Ok(BigDecimal::zero()), decimal)?;
    for value in values.iter().skip(1) {
        let size = result.digits() + result.fractional_digit_count().unsigned_abs();
        call.budget().spend(200 + (size * size / 64) as usize)?;
        result = operation(result, decimal(value)?).ok_or_else(|| Fault::new("division by zero"))?;
    }
    Ok(result.to_scientific_notation().parse().unwrap_or(f64::NAN).into())
}

/// `end` is left out. There are none if the step leads away from it.
fn steps(start: i64, end: i64, step: i64) -> impl Iterator<Item = i64> {
    let numbers = std::iter::successors(Some(start), move |number| number.checked_add(step));
    numbers.take_while(move |number| (step > 0 && *number < end) || (step < 0 && *number > end))
}

/// As the program `seq`, on one line.
fn sequence(call: &mut Call) -> Result<Value> {
    let (start, step, end) = match call.arguments.iter().map(integer).collect::<Vec<_>>()[..] {
        [end] => (1, None, end),
        [start, end] => (start, None, end),
        [start, step, end] => (start, Some(step), end),
        _ => return Ok("".into()),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(start, end.wrapping_add(direction), step.unwrap_or(direction));
    Ok(call.collect(numbers.map(|number| number.to_string()))?.join(" ").into())
}
