//! YAML as Helm reads it: only the first document, and the last of two equal keys wins.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::helm::go::number;
use crate::model::json::as_text;
use crate::model::yaml::{self, Dialect, Node, ScalarError, Shape, YamlError};

/// The text is parsed again after each repair, so their number is bounded.
const MOST_REPAIRS: usize = 50;

/// Whether a character may not stand in YAML at all.
pub fn is_forbidden(c: char) -> bool {
    !matches!(c, '\t' | '\n' | '\r' | ' '..='~' | '\u{85}' | '\u{a0}'..='\u{fffd}' | '\u{10000}'..)
}

/// The tree of the first document, if there is one.
pub fn parse(text: &str) -> Result<Option<Node>, YamlError> {
    // Most texts are plain ASCII, and this way of finding that out looks at many bytes at once.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b'\n' | b' '..=b'~'));
    if !is_plain && let Some(offset) = text.find(is_forbidden) {
        let line = 1 + text[..offset].matches('\n').count();
        return Err(YamlError { line, offset, message: "invalid YAML: this is a control character".to_owned() });
    }
    let mut text = Cow::from(text);
    let mut result = yaml::parse_as(&text, Dialect::Helm);
    for _ in 0..MOST_REPAIRS {
        let Some(repaired) = result.as_ref().err().and_then(|error| repaired(&text, error.offset)) else { break };
        text = repaired.into();
        result = yaml::parse_as(&text, Dialect::Helm);
    }
    Ok(result?.pop())
}

/// The text as YAML 1.2 wants it, if what the parser has refused at `offset` is something that Helm takes.
fn repaired(text: &str, offset: usize) -> Option<String> {
    let (before, rest) = text.split_at_checked(offset)?;
    match rest.as_bytes() {
        // A comment with no space before it, as `{{-` often leaves it.
        [b'#', ..] if !before.ends_with(char::is_whitespace) => Some(format!("{before} {rest}")),
        // A lone dash in brackets, as in `[cat, -]`.
        [b'-', b',' | b']' | b'}', ..] => Some(format!("{before}'-'{}", &rest[1..])),
        _ => None,
    }
}

/// Text with no document is null.
pub fn read(text: &str) -> Result<Value, YamlError> {
    parse(text)?.as_ref().map_or(Ok(Value::Null), resolve)
}

pub fn resolve(node: &Node) -> Result<Value, YamlError> {
    match &node.shape {
        Shape::Scalar { text, plain: true } => yaml::plain(text).map_err(|cause| node.error(cause)),
        Shape::Scalar { text, plain: false } => Ok(text.as_str().into()),
        Shape::List(items) => items.iter().map(resolve).collect(),
        Shape::Map(entries) => {
            let mut map = Map::new();
            for (key, value) in entries {
                if matches!(&key.shape, Shape::Scalar { text, plain: true } if text == "<<") {
                    merge(&mut map, resolve(value)?).ok_or_else(|| key.error("`<<` takes a map, or a list of maps"))?;
                } else {
                    let name = scalar_text(&resolve(key)?).ok_or_else(|| key.error(ScalarError::NotAKey))?;
                    map.insert(name, resolve(value)?);
                }
            }
            Ok(map.into())
        }
    }
}

/// What is merged in replaces the keys before it. Of several maps, the first wins.
fn merge(map: &mut Map<String, Value>, sources: Value) -> Option<()> {
    for source in if let Value::Array(sources) = sources { sources } else { vec![sources] }.into_iter().rev() {
        let Value::Object(source) = source else { return None };
        map.extend(source);
    }
    Some(())
}

/// What a scalar comes to where Helm wants text: in a key, or in a field of Chart.yaml. So `1.10` is `1.1`.
pub fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::Null | Value::Array(_) | Value::Object(_) => None,
        Value::Number(float) if float.is_f64() => {
            let shortest = (float.as_f64()? as f32).to_string();
            Some(number::general(shortest.parse().ok()?, None))
        }
        _ => Some(as_text(value)),
    }
}
