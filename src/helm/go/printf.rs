//! The format of `printf`. As in Go, a mistake in it is no error: it shows in the result, as `%!d(MISSING)` does.

use bstr::ByteSlice;

use super::budget::Output;
use super::print::{Format, print_to};
use super::text::characters;
use super::value::Value;
use crate::helm::fault::Result;

/// Go takes no width or precision above this.
const LARGEST_WIDTH: usize = 1_000_000;

struct Formatter<'a> {
    out: Output,
    rest: &'a [u8],
    arguments: &'a [Value],
    next: usize,
    /// A verb has picked an argument by its number, so any that are left over are no mistake.
    has_picked: bool,
    has_bad_index: bool,
}

/// The arguments must have been walked by the budget.
pub fn printf(format: &[u8], arguments: &[Value]) -> Result<Output> {
    let mut formatter =
        Formatter { out: Output::default(), rest: format, arguments, next: 0, has_picked: false, has_bad_index: false };
    while let Some(at) = formatter.rest.find_byte(b'%') {
        formatter.out.push(&formatter.rest[..at])?;
        formatter.rest = &formatter.rest[at + 1..];
        formatter.verb()?;
    }
    let Formatter { mut out, rest, next, has_picked, .. } = formatter;
    out.push(rest)?;
    if has_picked || next >= arguments.len() {
        return Ok(out);
    }
    for (index, extra) in arguments[next..].iter().enumerate() {
        out.push(if index == 0 { "%!(EXTRA " } else { ", " })?;
        if !extra.is_nil() {
            out.push(format!("{}=", extra.type_name()))?;
        }
        print_to(&mut out, extra, Format::PLAIN)?;
    }
    out.push(")")?;
    Ok(out)
}

impl Formatter<'_> {
    /// What follows a `%`.
    fn verb(&mut self) -> Result<()> {
        self.has_bad_index = false;
        let flags = &self.rest[..self.rest.find_not_byteset("-0+ #").unwrap_or(self.rest.len())];
        self.rest = &self.rest[flags.len()..];
        let [left, zeros, plus, space, sharp] = b"-0+ #".map(|flag| flags.contains(&flag));
        let mut format = Format { left, zeros, plus, space, sharp, ..Format::PLAIN };
        self.pick();
        let width = self.amount("%!(BADWIDTH)")?;
        format.width = width.map(|width| width.unsigned_abs() as usize);
        format.left |= width.is_some_and(i64::is_negative);
        if let [b'.', after @ ..] = self.rest
            && !after.is_empty()
        {
            self.rest = after;
            self.pick();
            let is_argument = self.rest.starts_with(b"*");
            let precision = self.amount("%!(BADPREC)")?.or((!is_argument).then_some(0));
            format.precision = precision.and_then(|digits| digits.try_into().ok());
        }
        self.pick();
        let Some((verb, bytes)) = characters(self.rest).next() else { return self.out.push("%!(NOVERB)") };
        self.rest = &self.rest[bytes.len()..];
        match self.arguments.get(self.next) {
            _ if verb == '%' => self.out.push("%"),
            _ if self.has_bad_index => self.out.push(format!("%!{verb}(BADINDEX)")),
            None => self.out.push(format!("%!{verb}(MISSING)")),
            Some(argument) => {
                self.next += 1;
                print_to(&mut self.out, argument, Format { verb, ..format })
            }
        }
    }

    /// `[2]` goes on with the second argument.
    fn pick(&mut self) {
        let [b'[', inside @ ..] = self.rest else { return };
        self.has_picked = true;
        let end = inside.iter().take(32).position(|byte| *byte == b']');
        let number = end.and_then(|end| inside[..end].to_str().ok()?.parse::<usize>().ok());
        self.rest = &inside[end.map_or(0, |end| end + 1)..];
        match number.filter(|number| (1..=self.arguments.len()).contains(number)) {
            Some(number) => self.next = number - 1,
            None => self.has_bad_index = true,
        }
    }

    /// A width or a precision: digits, or `*` for the next argument.
    fn amount(&mut self, complaint: &str) -> Result<Option<i64>> {
        if let [b'*', after @ ..] = self.rest {
            self.rest = after;
            let argument = self.arguments.get(self.next);
            self.next += usize::from(argument.is_some());
            return match argument {
                Some(Value::Int(amount, _)) if amount.unsigned_abs() <= LARGEST_WIDTH as u64 => Ok(Some(*amount)),
                _ => self.out.push(complaint).map(|()| None),
            };
        }
        let (digits, after) = self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let amount = digits.to_str_lossy().parse::<i64>().ok().filter(|amount| amount / 10 <= LARGEST_WIDTH as i64);
        self.rest = if digits.is_empty() || amount.is_some() { after } else { &[] };
        Ok(amount)
    }
}
