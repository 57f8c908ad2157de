//! TOML as Helm writes and reads it.

use super::data::{Data, Unwritten, Written};
use crate::helm::fault::Fault;
use crate::helm::go::text::characters;
use crate::helm::go::{List, ListType, Map, Output, Text, Time, Value};

/// The value must have been walked by the budget.
pub fn write(value: &Value) -> Written<Output> {
    let mut writer = Writer { out: Output::default(), path: Vec::new() };
    match (Data::from(value), role(value)) {
        (Data::Map(entries), _) => writer.table(entries)?,
        _ if value.is_nil() => return Err(Fault::new("cannot write nil").into()),
        (Data::Null, _) => {}
        (_, Role::Tables) => return Err(Unwritten::Unfit("toml: top-level values must be Go maps or structs")),
        _ => writer.inline(value)?,
    }
    Ok(writer.out)
}

/// How a value stands in a table.
#[derive(PartialEq)]
enum Role {
    Inline,
    Table,
    /// A list that has only maps.
    Tables,
}

fn role(value: &Value) -> Role {
    let is_table = |value: &Value| matches!(value, Value::Map(_) | Value::Record(_));
    match value {
        Value::List(list) if !list.items().is_empty() && list.items().iter().all(is_table) => Role::Tables,
        _ if is_table(value) => Role::Table,
        _ => Role::Inline,
    }
}

/// The entries that are not nil, with the tables last.
fn in_order(mut entries: Vec<(Text, Value)>) -> Vec<(Text, Value)> {
    entries.retain(|(_, value)| !matches!(Data::from(value), Data::Null));
    entries.sort_by_cached_key(|(_, value)| role(value) != Role::Inline);
    entries
}

struct Writer {
    out: Output,
    /// The keys that lead to the table that is being written.
    path: Vec<Text>,
}

impl Writer {
    fn table(&mut self, entries: Vec<(Text, Value)>) -> Written {
        for (key, value) in in_order(entries) {
            self.path.push(key.clone());
            match (role(&value), &value) {
                (Role::Tables, Value::List(list)) => {
                    list.items().iter().try_for_each(|item| self.section(item, true))?
                }
                (Role::Table, _) => self.section(&value, false)?,
                _ => {
                    self.indent()?;
                    self.entry(&key, &value)?;
                    self.out.push("\n")?;
                }
            }
            self.path.pop();
        }
        Ok(())
    }

    fn section(&mut self, table: &Value, is_in_list: bool) -> Written {
        let Data::Map(entries) = Data::from(table) else { return Ok(()) };
        if (is_in_list || self.path.len() == 1) && !self.out.bytes().is_empty() {
            self.out.push("\n")?;
        }
        self.indent()?;
        self.out.push(if is_in_list { "[[" } else { "[" })?;
        for (index, key) in self.path.clone().iter().enumerate() {
            self.out.push(if index > 0 { "." } else { "" })?;
            self.key(key)?;
        }
        self.out.push(if is_in_list { "]]\n" } else { "]\n" })?;
        self.table(entries)
    }

    fn indent(&mut self) -> Written {
        Ok(self.out.repeat(b' ', 2 * (self.path.len() - 1))?)
    }

    fn entry(&mut self, key: &[u8], value: &Value) -> Written {
        self.key(key)?;
        self.out.push(" = ")?;
        self.inline(value)
    }

    fn key(&mut self, key: &[u8]) -> Written {
        let is_bare = !key.is_empty() && key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
        if is_bare { Ok(self.out.push(key)?) } else { self.text(key) }
    }

    fn inline(&mut self, value: &Value) -> Written {
        match Data::from(value) {
            Data::Null => return Err(Unwritten::Unfit("toml: cannot encode array with nil element")),
            Data::Bool(flag) => self.out.push(flag.to_string())?,
            Data::Int(number) => self.out.push(number.to_string())?,
            Data::Float(number) if number.fract() == 0.0 => self.out.push(format!("{number}.0"))?,
            Data::Float(number) => self.out.push(number.to_string().to_lowercase())?,
            Data::Text(text) if matches!(value, Value::Time(_)) => self.out.push(text)?,
            Data::Text(text) => self.text(&text)?,
            Data::List(list) => {
                self.out.push("[")?;
                for (index, item) in list.items().iter().enumerate() {
                    self.out.push(if index > 0 { ", " } else { "" })?;
                    self.inline(item)?;
                }
                self.out.push("]")?;
            }
            Data::Map(entries) => {
                self.out.push("{")?;
                for (index, (key, value)) in in_order(entries).iter().enumerate() {
                    self.out.push(if index > 0 { ", " } else { "" })?;
                    self.entry(key, value)?;
                }
                self.out.push("}")?;
            }
        }
        Ok(())
    }

    fn text(&mut self, text: &[u8]) -> Written {
        self.out.push("\"")?;
        for (c, bytes) in characters(text) {
            match "\"\\\x08\t\n\x0c\r".find(c) {
                Some(index) => self.out.push([b'\\', b"\"\\btnfr"[index]])?,
                None if c.is_ascii_control() => self.out.push(format!("\\u{:04x}", bytes[0]))?,
                None => self.out.push(bytes)?,
            }
        }
        Ok(self.out.push("\"")?)
    }
}

pub fn read(text: &str) -> Result<Value, String> {
    let table: ::toml::Table = text.parse().map_err(|error: ::toml::de::Error| format!("toml: {}", error.message()))?;
    Ok(converted(::toml::Value::Table(table)))
}

fn converted(value: ::toml::Value) -> Value {
    use ::toml::Value as Toml;
    match value {
        Toml::String(text) => text.into(),
        Toml::Integer(number) => Value::int64(number),
        Toml::Float(number) => number.into(),
        Toml::Boolean(flag) => flag.into(),
        Toml::Datetime(time) => {
            let layouts = ["2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05", "2006-01-02", "15:04:05"];
            layouts.iter().find_map(|layout| Time::parse(layout, &time.to_string())).unwrap_or_else(Time::zero).into()
        }
        Toml::Array(items) => List::new(ListType::Any, items.into_iter().map(converted).collect()).into(),
        Toml::Table(table) => table.into_iter().map(|(key, value)| (key, converted(value))).collect::<Map>().into(),
    }
}
