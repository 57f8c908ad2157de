//! One value under one verb of Go's `fmt`. A value must have been walked by the budget before it is printed.

use data_encoding::HEXLOWER;

use super::budget::Output;
use super::layout::{MONTHS, WEEKDAYS};
use super::text::{Text, characters, quote};
use super::value::{IntType, Record, Value};
use super::{duration, number};
use crate::helm::fault::Result;

/// The most digits that a float is written with. Those past it would all be zeros.
const FLOAT_DIGITS: usize = 1_100;

/// A verb with its flags, such as `%-8.3f`.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub verb: char,
    pub width: Option<usize>,
    pub precision: Option<usize>,
    pub left: bool,
    pub zeros: bool,
    pub plus: bool,
    pub space: bool,
    pub sharp: bool,
}

impl Format {
    /// `%v`.
    pub const PLAIN: Self = Self {
        verb: 'v',
        width: None,
        precision: None,
        left: false,
        zeros: false,
        plus: false,
        space: false,
        sharp: false,
    };

    /// `%#v`, which prints Go's own syntax.
    fn is_source(self) -> bool {
        self.verb == 'v' && self.sharp
    }
}

/// `toString`.
pub fn to_text(value: &Value) -> Result<Text> {
    if let Value::Text(text) | Value::Bytes(text) = value {
        return Ok(text.clone());
    }
    let mut out = Output::default();
    print_to(&mut out, value, Format::PLAIN)?;
    Ok(out.into_bytes().into())
}

pub fn print_to(out: &mut Output, value: &Value, format: Format) -> Result<()> {
    match value {
        _ if format.verb == 'T' => text(out, value.type_name().as_bytes(), Format { verb: 's', ..format }),
        Value::Missing | Value::Nil if format.verb == 'v' => pad(out, b"<nil>", format),
        Value::Missing | Value::Nil => out.push(format!("%!{}(<nil>)", format.verb)),
        _ => inner(out, value, format),
    }
}

/// The text of a value that has a `String` method.
fn own_text(value: &Value) -> Option<String> {
    match value {
        Value::Int(count, IntType::Duration) => Some(duration::to_string(*count)),
        Value::Int(month, IntType::Month) => Some(MONTHS[*month as usize - 1].to_owned()),
        Value::Int(day, IntType::Weekday) => Some(WEEKDAYS[*day as usize].to_owned()),
        Value::Time(time) => Some(time.to_string()),
        Value::Version(version) => Some(version.to_string()),
        _ => None,
    }
}

/// The verb applies to each item of a list, and to each key and value of a map.
fn inner(out: &mut Output, value: &Value, format: Format) -> Result<()> {
    let takes = |verbs: &str| verbs.contains(format.verb);
    if let Some(own) = own_text(value).filter(|_| takes("vsqxX")) {
        return text(out, own.as_bytes(), format);
    }
    match value {
        Value::Missing | Value::Nil => out.push(if format.is_source() { "interface {}(nil)" } else { "<nil>" }),
        Value::Bool(flag) if takes("vt") => pad(out, flag.to_string().as_bytes(), format),
        Value::Int(number, _) if format == Format::PLAIN => out.push(number.to_string()),
        Value::Int(number, _) if takes("vdboOxXcqU") => integer(out, *number, format),
        Value::Float(number) if takes("veEfFgG") => float(out, *number, format),
        Value::Text(bytes) if takes("vsqxX") => text(out, bytes, format),
        Value::Bytes(bytes) if takes("sqxX") => text(out, bytes, format),
        Value::Bytes(bytes) => {
            let items = bytes.iter().map(|byte| Value::Int((*byte).into(), IntType::Byte));
            sequence(out, value, "[", items, format, |out, item| inner(out, &item, format))
        }
        Value::List(list) => sequence(out, value, "[", list.items(), format, |out, item| inner(out, item, format)),
        Value::Map(map) => sequence(out, value, "map[", map.entries(), format, |out, (key, item)| {
            inner(out, &key.into(), format)?;
            out.push(":")?;
            inner(out, &item, format)
        }),
        Value::Record(fields) => record(out, fields, format),
        _ => {
            out.push(format!("%!{}({}=", format.verb, value.type_name()))?;
            inner(out, value, Format { verb: 'v', sharp: false, ..format })?;
            out.push(")")
        }
    }
}

fn sequence<T>(
    out: &mut Output,
    whole: &Value,
    opening: &str,
    items: impl IntoIterator<Item = T>,
    format: Format,
    write: impl Fn(&mut Output, T) -> Result<()>,
) -> Result<()> {
    let [name, opening, between, closing] =
        if format.is_source() { [whole.type_name(), "{", ", ", "}"] } else { ["", opening, " ", "]"] };
    out.push(name)?;
    out.push(opening)?;
    for (index, item) in items.into_iter().enumerate() {
        out.push(if index > 0 { between } else { "" })?;
        write(out, item)?;
    }
    out.push(closing)
}

fn record(out: &mut Output, record: &Record, format: Format) -> Result<()> {
    out.push(if record.of.is_pointer() { "&" } else { "" })?;
    out.push(if format.is_source() { record.of.name().trim_start_matches('*') } else { "" })?;
    out.push("{")?;
    for (index, field) in record.fields.iter().enumerate() {
        if index > 0 {
            out.push(if format.is_source() { ", " } else { " " })?;
        }
        if format.verb == 'v' && (format.plus || format.sharp) {
            out.push(format!("{}:", field.name))?;
        }
        inner(out, &field.value, format)?;
    }
    out.push("}")
}

fn pad(out: &mut Output, text: &[u8], format: Format) -> Result<()> {
    let missing = format.width.map_or(0, |width| width.saturating_sub(characters(text).count()));
    if !format.left {
        out.repeat(if format.zeros { b'0' } else { b' ' }, missing)?;
    }
    out.push(text)?;
    out.repeat(b' ', if format.left { missing } else { 0 })
}

fn text(out: &mut Output, whole: &[u8], format: Format) -> Result<()> {
    let length = match format.precision {
        Some(count) if "xX".contains(format.verb) => count.min(whole.len()),
        Some(count) => characters(whole).take(count).map(|(_, bytes)| bytes.len()).sum(),
        None => whole.len(),
    };
    let text = &whole[..length];
    let may_stand_raw = |(c, _): (char, _)| c == '\t' || !(c.is_ascii_control() || "`\u{feff}\u{fffd}".contains(c));
    match format.verb {
        'q' if format.sharp && characters(text).all(may_stand_raw) => pad(out, &[b"`", text, b"`"].concat(), format),
        'q' => pad(out, quote(text, '"', format.plus).as_bytes(), format),
        'v' if format.sharp => pad(out, quote(text, '"', false).as_bytes(), format),
        'x' | 'X' => {
            let prefix = if format.sharp { "0x" } else { "" };
            let groups = text.chunks(if format.space { 1 } else { text.len().max(1) });
            let mut digits = Output::default();
            for (index, group) in groups.enumerate() {
                digits.push([if index > 0 { " " } else { "" }, prefix, &HEXLOWER.encode(group)].concat())?;
            }
            let digits = if format.verb == 'X' { digits.bytes().to_ascii_uppercase() } else { digits.into_bytes() };
            pad(out, &digits, format)
        }
        _ => pad(out, text, format),
    }
}

fn sign(is_negative: bool, format: Format) -> &'static str {
    match is_negative {
        true => "-",
        false if format.plus && format.verb != 'v' => "+",
        false if format.space => " ",
        false => "",
    }
}

fn zeros_to(length: usize, digits: &str) -> String {
    "0".repeat(length.saturating_sub(digits.len())) + digits
}

fn integer(out: &mut Output, number: i64, format: Format) -> Result<()> {
    let size = number.unsigned_abs();
    let character =
        u32::try_from(number).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
    let (prefix, digits) = match format.verb {
        'c' => return pad(out, character.as_bytes(), format),
        'q' => return pad(out, quote(character.as_bytes(), '\'', format.plus).as_bytes(), format),
        'U' => return pad(out, format!("U+{number:04X}").as_bytes(), Format { zeros: false, ..format }),
        'b' => ("0b", format!("{size:b}")),
        'o' => (if size == 0 { "" } else { "0" }, format!("{size:o}")),
        'O' => ("0o", format!("{size:o}")),
        'x' => ("0x", format!("{size:x}")),
        'X' => ("0X", format!("{size:X}")),
        _ => ("", size.to_string()),
    };
    let prefix = if format.sharp || format.verb == 'O' { prefix } else { "" };
    let sign = sign(number < 0, format);
    let filled = format.width.filter(|_| format.zeros && !format.left).map(|width| width.saturating_sub(sign.len()));
    let text = match format.precision {
        Some(0) if number == 0 => String::new(),
        precision => [sign, prefix, &zeros_to(precision.or(filled).unwrap_or(0), &digits)].concat(),
    };
    pad(out, text.as_bytes(), Format { zeros: false, ..format })
}

fn float(out: &mut Output, number: f64, format: Format) -> Result<()> {
    let spaced = Format { zeros: false, ..format };
    if !number.is_finite() {
        return pad(out, number::general(number, None).as_bytes(), spaced);
    }
    let precision = format.precision.map(|digits| digits.min(FLOAT_DIGITS));
    let digits = match format.verb {
        'e' | 'E' => number::scientific(number.abs(), precision.or(Some(6))),
        'f' | 'F' => format!("{:.*}", precision.unwrap_or(6), number.abs()),
        _ => number::general(number.abs(), precision),
    };
    let digits = if format.verb.is_ascii_uppercase() { digits.to_ascii_uppercase() } else { digits };
    let sign = sign(number.is_sign_negative(), format);
    let filled =
        format.width.filter(|_| format.zeros && !format.left).map_or(0, |width| width.saturating_sub(sign.len()));
    pad(out, [sign, &zeros_to(filled, &digits)].concat().as_bytes(), spaced)
}
