//! YAML as Helm reads it: only the first document, and the last of two equal keys wins.

use serde_json::{Map, Value};

use crate::helm::go::number;
use crate::model::json::as_text;
use crate::model::yaml::{self, Dialect, Node, ScalarError, Shape, YamlError};

/// Whether a character may not stand in YAML at all.
pub fn is_forbidden(c: char) -> bool {
    !matches!(c, '\t' | '\n' | '\r' | ' '..='~' | '\u{85}' | '\u{a0}'..='\u{fffd}' | '\u{10000}'..)
}

/// The tree of the first document, if there is one.
pub fn parse(text: &str) -> Result<Option<Node>, YamlError> {
    if let Some(offset) = text.find(is_forbidden) {
        let line = 1 + text[..offset].matches('\n').count();
        return Err(YamlError { line, offset, message: "invalid YAML: this is a control character".to_owned() });
    }
    Ok(yaml::parse_as(text, Dialect::Helm)?.pop())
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
