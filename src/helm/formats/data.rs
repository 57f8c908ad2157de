//! A value as Go's JSON library sees it, one level at a time.

use data_encoding::BASE64;

use crate::helm::fault::Fault;
use crate::helm::go::{List, Text, Value};

pub enum Data {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Text),
    List(List),
    /// The keys of a map are sorted. The fields of a struct are in their own order.
    Map(Vec<(Text, Value)>),
}

/// Why a value was not written.
pub enum Unwritten {
    /// The format cannot hold it. Most of Helm's functions then give some text, and the chart goes on.
    Unfit(&'static str),
    Fault(Fault),
}

pub const NOT_FINITE: Unwritten = Unwritten::Unfit("JSON cannot hold a number that is not finite");

pub type Written<T = ()> = Result<T, Unwritten>;

impl From<Fault> for Unwritten {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<&Value> for Data {
    fn from(value: &Value) -> Self {
        match value {
            Value::Missing | Value::Nil => Self::Null,
            Value::List(list) if list.is_nil() => Self::Null,
            Value::Map(map) if map.is_nil() => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number, _) => Self::Int(*number),
            Value::Float(number) => Self::Float(*number),
            Value::Text(text) => Self::Text(text.clone()),
            Value::Bytes(bytes) => Self::Text(BASE64.encode(bytes).into()),
            Value::Time(time) => Self::Text(time.in_json().into()),
            Value::Version(version) => Self::Text(version.to_string().into()),
            Value::List(list) => Self::List(list.clone()),
            Value::Map(map) => Self::Map(map.entries()),
            Value::Record(record) => {
                let entries = record.flattened().into_iter().filter_map(|field| {
                    let key = field.tag.strip_suffix(",omitempty");
                    let is_left_out = key.is_some() && field.value.is_empty();
                    (!is_left_out).then(|| (key.unwrap_or(field.tag).into(), field.value.clone()))
                });
                Self::Map(entries.collect())
            }
        }
    }
}
