//! YAML as Helm writes it.

use super::data::{Data, NOT_FINITE, Unwritten, Written};
pub use super::yaml_keys::Flavour;
use super::yaml_keys::sorted;
use super::yaml_reader::is_forbidden;
use super::yaml_scalar::{Style, is_line_break, is_printable, style};
use crate::helm::go::text::lossy;
use crate::helm::go::{Output, Value, number};

/// `toYaml` breaks a line at the first space past this column.
const WIDTH: usize = 80;
/// A longer key stands on a line of its own, after a `?`.
const KEY_BYTES: usize = 128;

/// The text ends with a line break. The value must have been walked by the budget.
pub fn write(value: &Value, flavour: Flavour) -> Written<Output> {
    let mut writer = Writer { out: Output::default(), column: 0, flavour };
    writer.value(value, After::Nothing, 0)?;
    writer.new_line(0)?;
    Ok(writer.out)
}

/// What stands before a value on its line.
#[derive(Clone, Copy, PartialEq)]
enum After {
    Nothing,
    Key,
    /// `-`, or the `?` or `:` of a long key.
    Mark,
}

struct Writer {
    out: Output,
    /// In characters.
    column: usize,
    flavour: Flavour,
}

impl Writer {
    fn put(&mut self, text: &str) -> Written {
        self.column += text.chars().count();
        Ok(self.out.push(text)?)
    }

    /// A block of text may have ended the line already.
    fn new_line(&mut self, indent: usize) -> Written {
        self.out.push(if self.column > 0 { "\n" } else { "" })?;
        self.column = indent;
        Ok(self.out.repeat(b' ', indent)?)
    }

    /// `outer` is the indentation of the list or the map that the value is in.
    fn value(&mut self, value: &Value, after: After, outer: usize) -> Written {
        let inner = if after == After::Nothing { 0 } else { outer + 2 };
        let word = match Data::from(value) {
            Data::List(list) if !list.items().is_empty() => {
                let indent = if after == After::Key && self.flavour == Flavour::Plain { outer } else { inner };
                return list.items().iter().enumerate().try_for_each(|(index, item)| {
                    self.start_member(index, after, indent)?;
                    self.put("-")?;
                    self.value(item, After::Mark, indent)
                });
            }
            Data::Map(entries) if !entries.is_empty() => {
                let entries =
                    entries.iter().map(|(key, value)| Ok((self.decoded(key)?, value))).collect::<Written<_>>()?;
                return sorted(entries, self.flavour).iter().enumerate().try_for_each(|(index, (key, value))| {
                    self.start_member(index, after, inner)?;
                    self.entry(key, value, inner)
                });
            }
            Data::Text(text) => {
                self.put(if after == After::Nothing { "" } else { " " })?;
                return self.text(&self.decoded(&text)?, Some(outer + 2));
            }
            Data::List(_) => "[]".to_owned(),
            Data::Map(_) => "{}".to_owned(),
            Data::Null => match (value, self.flavour) {
                (Value::List(_), Flavour::Pretty) => "[]",
                (Value::Map(_), Flavour::Pretty) => "{}",
                _ => "null",
            }
            .to_owned(),
            Data::Bool(flag) => flag.to_string(),
            Data::Int(number) => number.to_string(),
            Data::Float(number) => self.float(number)?,
        };
        self.put(if after == After::Nothing { "" } else { " " })?;
        self.put(&word)
    }

    fn start_member(&mut self, index: usize, after: After, indent: usize) -> Written {
        if index == 0 && after == After::Mark { self.put(" ") } else { self.new_line(indent) }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> Written {
        if key.len() <= KEY_BYTES && !key.contains(is_line_break) {
            self.text(key, None)?;
            self.put(":")?;
            return self.value(value, After::Key, indent);
        }
        self.put("? ")?;
        self.text(key, Some(indent + 2))?;
        self.new_line(indent)?;
        self.put(":")?;
        self.value(value, After::Mark, indent)
    }

    fn float(&self, number: f64) -> Written<String> {
        let general = number::general(number, None);
        if self.flavour == Flavour::Pretty {
            return Ok(general.replace("+Inf", ".inf").replace("Inf", ".inf").replace("NaN", ".nan"));
        }
        if !number.is_finite() {
            return Err(NOT_FINITE);
        }
        let whole = number::in_json(number).parse::<i128>().ok();
        let whole = whole.filter(|whole| (i64::MIN.into()..=u64::MAX.into()).contains(whole));
        Ok(whole.map_or(general, |whole| whole.to_string()))
    }

    /// `toYaml` writes JSON and reads that as YAML, which refuses some characters and takes U+0085 for a line's end.
    fn decoded(&self, text: &[u8]) -> Written<String> {
        let text = lossy(text);
        if self.flavour == Flavour::Pretty || text.bytes().all(|byte| byte < 0x7f) {
            return Ok(text);
        }
        if text.contains(|c| c > ' ' && is_forbidden(c)) {
            return Err(Unwritten::Unfit("YAML cannot hold a control character"));
        }
        let mut folded = String::new();
        let mut rest = text.as_str();
        while let Some(at) = rest.find('\u{85}') {
            let after = rest[at..].trim_start_matches([' ', '\u{85}']);
            let breaks = rest[at..rest.len() - after.len()].matches('\u{85}').count();
            folded += rest[..at].trim_end_matches(' ');
            folded += &if breaks == 1 { " ".to_owned() } else { "\n".repeat(breaks - 1) };
            rest = after;
        }
        Ok(folded + rest)
    }

    /// `indent` is that of any further lines. A short key has none.
    fn text(&mut self, text: &str, indent: Option<usize>) -> Written {
        // If a text starts with a byte order mark, Helm escapes every character in it.
        if text.starts_with('\u{feff}') {
            return self.put(&format!("\"{}\"", escaped(text, |_| false)));
        }
        let style = style(text, self.flavour);
        let quote = match style {
            Style::Block => return self.block(text, indent.unwrap_or_default()),
            Style::Bare => "",
            Style::SingleQuotes => "'",
            Style::DoubleQuotes => "\"",
        };
        self.put(quote)?;
        let mut words = text.split(' ');
        self.word(words.next().unwrap_or_default(), style, indent)?;
        let mut at = text.find(' ').unwrap_or_default();
        for word in words {
            let (before, after) = (&text[..at], &text[at + 1..]);
            let may_fold = !before.is_empty() && !before.ends_with(' ') && !after.is_empty();
            match indent.filter(|_| may_fold && self.column > WIDTH && self.flavour == Flavour::Plain) {
                Some(indent) if !word.is_empty() => self.new_line(indent)?,
                Some(indent) if style == Style::DoubleQuotes => {
                    self.new_line(indent)?;
                    self.put("\\")?;
                }
                _ => self.put(" ")?,
            }
            self.word(word, style, indent)?;
            at += 1 + word.len();
        }
        self.put(quote)
    }

    fn word(&mut self, word: &str, style: Style, indent: Option<usize>) -> Written {
        match style {
            Style::SingleQuotes => self.lines(&word.replace('\'', "''"), indent.unwrap_or_default()),
            Style::DoubleQuotes => self.put(&escaped(word, |c| {
                !matches!(c, '\t' | '"' | '\\') && !is_line_break(c) && is_printable(c, self.flavour)
            })),
            _ => self.put(word),
        }
    }

    fn block(&mut self, text: &str, indent: usize) -> Written {
        let ending = match text.strip_suffix(is_line_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_line_break) => "+",
            Some(_) => "",
        };
        let depth = if text.starts_with(|c| c == ' ' || is_line_break(c)) { "2" } else { "" };
        self.put(&format!("|{depth}{ending}"))?;
        self.new_line(0)?;
        self.lines(text, indent)
    }

    /// Indents each line that is not empty.
    fn lines(&mut self, text: &str, indent: usize) -> Written {
        for line in text.split_inclusive(is_line_break) {
            if self.column == 0 && !line.starts_with(is_line_break) {
                self.new_line(indent)?;
            }
            self.put(line)?;
            if line.ends_with(is_line_break) {
                self.column = 0;
            }
        }
        Ok(())
    }
}

fn escaped(text: &str, may_stay: impl Fn(char) -> bool) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &[u8] = b"0abtnvfre\"\\N_LP";
    let mut out = String::new();
    for c in text.chars() {
        match (NAMED.chars().position(|named| named == c), u32::from(c)) {
            _ if may_stay(c) => out.push(c),
            (Some(index), _) => out.extend(['\\', NAMES[index].into()]),
            (None, code @ ..=0xff) => out += &format!("\\x{code:02X}"),
            (None, code @ ..=0xffff) => out += &format!("\\u{code:04X}"),
            (None, code) => out += &format!("\\U{code:08X}"),
        }
    }
    out
}
