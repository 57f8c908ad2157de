//! JSON as Go writes it.

use super::data::{Data, NOT_FINITE, Written};
use crate::helm::go::text::characters;
use crate::helm::go::{Output, Value, number};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// With `<`, `>` and `&` escaped.
    Compact,
    /// The same, with a line for each entry.
    Pretty,
    Raw,
}

/// The value must have been walked by the budget.
pub fn write(value: &Value, style: Style) -> Written<Output> {
    let mut writer = Writer { out: Output::default(), style };
    writer.value(value, 0)?;
    Ok(writer.out)
}

struct Writer {
    out: Output,
    style: Style,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Written {
        match Data::from(value) {
            Data::Null => self.out.push("null")?,
            Data::Bool(flag) => self.out.push(flag.to_string())?,
            Data::Int(number) => self.out.push(number.to_string())?,
            Data::Float(number) if number.is_finite() => self.out.push(number::in_json(number))?,
            Data::Float(_) => return Err(NOT_FINITE),
            Data::Text(text) => self.text(&text)?,
            Data::List(list) => self.members(["[", "]"], list.items().iter().map(|item| (None, item)), depth)?,
            Data::Map(entries) => {
                self.members(["{", "}"], entries.iter().map(|(key, value)| (Some(&key[..]), value)), depth)?;
            }
        }
        Ok(())
    }

    fn members<'a>(
        &mut self,
        [opening, closing]: [&str; 2],
        members: impl Iterator<Item = (Option<&'a [u8]>, &'a Value)>,
        depth: usize,
    ) -> Written {
        self.out.push(opening)?;
        let mut is_empty = true;
        for (key, value) in members {
            self.out.push(if is_empty { "" } else { "," })?;
            is_empty = false;
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.text(key)?;
                self.out.push(if self.style == Style::Pretty { ": " } else { ":" })?;
            }
            self.value(value, depth + 1)?;
        }
        if !is_empty {
            self.new_line(depth)?;
        }
        Ok(self.out.push(closing)?)
    }

    fn new_line(&mut self, depth: usize) -> Written {
        if self.style == Style::Pretty {
            self.out.push("\n")?;
            self.out.repeat(b' ', 2 * depth)?;
        }
        Ok(())
    }

    fn text(&mut self, text: &[u8]) -> Written {
        self.out.push("\"")?;
        if text.iter().all(|byte| (b' '..=b'~').contains(byte) && !matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&')) {
            self.out.push(text)?;
        } else {
            characters(text).try_for_each(|(c, bytes)| self.character(c, bytes))?;
        }
        Ok(self.out.push("\"")?)
    }

    fn character(&mut self, c: char, bytes: &[u8]) -> Written {
        let is_coded = match c {
            '<' | '>' | '&' => self.style != Style::Raw,
            char::REPLACEMENT_CHARACTER => bytes.len() == 1,
            _ => matches!(c, ..' ' | '\u{2028}' | '\u{2029}'),
        };
        Ok(match c {
            '"' | '\\' => self.out.push([b'\\', bytes[0]]),
            '\x08' => self.out.push(r"\b"),
            '\x0c' => self.out.push(r"\f"),
            '\n' => self.out.push(r"\n"),
            '\r' => self.out.push(r"\r"),
            '\t' => self.out.push(r"\t"),
            _ if is_coded => self.out.push(format!(r"\u{:04x}", u32::from(c))),
            _ => self.out.push(bytes),
        }?)
    }
}
