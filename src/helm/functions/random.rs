//! Random values. The chart gets them from its facts, so that it can get the same ones again.

use data_encoding::BASE64;

use super::call::Type::{Int, Str};
use super::call::{Call, Function, function};
use crate::helm::facts::{Alphabet, Draw};
use crate::helm::fault::{Fault, Result};
use crate::helm::go::text::lossy;
use crate::helm::go::{Value, check_size};

/// Fuel for one draw, which is to be stored.
const DRAW_FUEL: usize = 500;

pub const TABLE: &[Function] = &[
    function("randAlpha", &[Int], |call| characters(call, Alphabet::Letters)),
    function("randNumeric", &[Int], |call| characters(call, Alphabet::Digits)),
    function("randAlphaNum", &[Int], |call| characters(call, Alphabet::LettersAndDigits)),
    function("randAscii", &[Int], |call| characters(call, Alphabet::PrintableAscii)),
    function("randBytes", &[Int], |call| {
        check_size(call.count(0)?)?;
        Ok(BASE64.encode(&draw(call, &Draw::Bytes(call.count(0)?))?).into())
    }),
    function("randInt", &[Int, Int], |call| {
        let span = call.int(1).checked_sub(call.int(0)).filter(|span| *span > 0);
        let span = span.ok_or_else(|| Fault::new("the second number must be larger than the first"))?;
        let drawn = lossy(&draw(call, &Draw::Below(span as u64))?).parse::<i64>().map_err(Fault::new)?;
        Ok(Value::int(call.int(0).saturating_add(drawn)))
    }),
    function("uuidv4", &[], |call| Ok(draw(call, &Draw::Uuid)?.into())),
    function("shuffle", &[Str], |call| Ok(draw(call, &Draw::Shuffle(call.string(0)))?.into())),
];

pub fn draw(call: &mut Call, draw: &Draw) -> Result<Vec<u8>> {
    call.budget().spend(DRAW_FUEL)?;
    let site = call.site()?;
    call.runtime.facts.draw(&site, draw).map_err(Fault::new)
}

fn characters(call: &mut Call, alphabet: Alphabet) -> Result<Value> {
    let count = call.count(0).unwrap_or(0);
    check_size(count)?;
    Ok(draw(call, &Draw::Characters(alphabet, count))?.into())
}
