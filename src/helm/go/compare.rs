//! The three ways in which values are compared.

use std::rc::Rc;

use super::value::{Entries, Value};
use crate::helm::fault::{Fault, Result};

/// `eq`. Integers of any types compare, and so does nil with anything.
pub fn equal(a: &Value, b: &Value) -> Result<bool> {
    let is_nil = |value: &Value| match value {
        Value::List(list) => list.is_nil(),
        Value::Map(map) => map.is_nil(),
        _ => value.is_nil(),
    };
    match (a, b) {
        (Value::Int(a, _), Value::Int(b, _)) => Ok(a == b),
        _ if a.is_nil() || b.is_nil() => Ok(is_nil(a) && is_nil(b)),
        _ if a.kind() != b.kind() => Err(incomparable(a, b)),
        _ if is_nil(a) || is_nil(b) => Ok(is_nil(a) && is_nil(b)),
        (Value::Bytes(_) | Value::List(_) | Value::Map(_), _) => Err(incomparable(a, b).help("use deepEqual")),
        (Value::Version(a), Value::Version(b)) => Ok(Rc::ptr_eq(a, b)),
        _ => Ok(deep_equal(a, b)),
    }
}

/// `lt`.
pub fn less(a: &Value, b: &Value) -> Result<bool> {
    match (a, b) {
        (Value::Int(a, _), Value::Int(b, _)) => Ok(a < b),
        (Value::Float(a), Value::Float(b)) => Ok(a < b),
        (Value::Text(a), Value::Text(b)) => Ok(a < b),
        _ => Err(incomparable(a, b)),
    }
}

fn incomparable(a: &Value, b: &Value) -> Fault {
    let fault = Fault::new(format!("cannot compare {} with {}", a.type_name(), b.type_name()));
    match (a, b) {
        (Value::Int(..), Value::Float(_)) | (Value::Float(_), Value::Int(..)) => fault.help(
            "a number is a float64 in values.yaml and an int64 in a resource; put both sides through `int` or `float64`",
        ),
        _ => fault,
    }
}

/// `deepEqual`, which `has`, `uniq` and `without` use too. Values of different types are never equal. The budget must
/// have walked at least one of the two.
pub fn deep_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Int(a, a_type), Value::Int(b, b_type)) => a == b && a_type == b_type,
        (Value::Float(a), Value::Float(b)) => a == b,
        (Value::Text(a), Value::Text(b)) | (Value::Bytes(a), Value::Bytes(b)) => a == b,
        (Value::List(a), Value::List(b)) => {
            (a.of, a.is_nil(), a.items().len()) == (b.of, b.is_nil(), b.items().len())
                && a.items().iter().zip(b.items()).all(|(a, b)| deep_equal(a, b))
        }
        (Value::Map(a), Value::Map(b)) => {
            let are_same = |a: &Entries, b: &Entries| a.iter().zip(b).all(|(a, b)| a.0 == b.0 && deep_equal(a.1, b.1));
            (a.of, a.is_nil(), a.len()) == (b.of, b.is_nil(), b.len()) && a.read(|a| b.read(|b| are_same(a, b)))
        }
        (Value::Record(a), Value::Record(b)) => {
            a.of == b.of && a.fields.iter().zip(&b.fields).all(|(a, b)| deep_equal(&a.value, &b.value))
        }
        (Value::Time(a), Value::Time(b)) => a == b,
        (Value::Version(a), Value::Version(b)) => a == b,
        _ => a.is_nil() && b.is_nil(),
    }
}
