//! A tree of nodes to a JSON value.

use serde_json::{Map, Value};

use super::error::{ScalarError, YamlError};
use super::node::{Node, Shape};
use super::scalar;
use crate::model::json::as_text;

/// Gives scalars their values. `None` drops the key or the list item.
pub trait Scalars {
    fn value(&self, text: &str, plain: bool) -> Result<Option<Value>, ScalarError>;

    /// The items that an item of a list stands for, if it is not just one.
    fn spliced(&self, _text: &str) -> Result<Option<Vec<Value>>, ScalarError> {
        Ok(None)
    }

    fn key(&self, text: &str, plain: bool) -> Result<Option<String>, ScalarError> {
        match self.value(text, plain)? {
            Some(Value::Null | Value::Array(_) | Value::Object(_)) => Err(ScalarError::NotAKey),
            key => Ok(key.as_ref().map(as_text)),
        }
    }
}

/// Scalars that stand for themselves.
pub enum Literal {
    /// Keys too are read as kubectl reads them, so `on` becomes `true`.
    Kubectl,
    /// Keys stay as written, so that a schema can have a field called `on` or `y`.
    Config,
}

impl Scalars for Literal {
    fn value(&self, text: &str, plain: bool) -> Result<Option<Value>, ScalarError> {
        Ok(Some(if plain { scalar::plain(text)? } else { text.into() }))
    }

    fn key(&self, text: &str, plain: bool) -> Result<Option<String>, ScalarError> {
        match self.value(text, plain && matches!(self, Self::Kubectl))? {
            Some(Value::Null) => Err(ScalarError::NotAKey),
            key => Ok(key.as_ref().map(as_text)),
        }
    }
}

pub fn resolve(node: &Node, scalars: &impl Scalars) -> Result<Option<Value>, YamlError> {
    match &node.shape {
        Shape::Scalar { text, plain } => scalars.value(text, *plain).map_err(|cause| node.error(cause)),
        Shape::List(items) => {
            let mut list = Vec::with_capacity(items.len());
            for item in items {
                match item.text().map_or(Ok(None), |text| scalars.spliced(text)).map_err(|cause| item.error(cause))? {
                    Some(several) => list.extend(several),
                    None => list.extend(resolve(item, scalars)?),
                }
            }
            Ok(Some(list.into()))
        }
        Shape::Map(entries) => resolve_map(entries, scalars).map(|map| Some(Value::Object(map))),
    }
}

fn resolve_map(entries: &[(Node, Node)], scalars: &impl Scalars) -> Result<Map<String, Value>, YamlError> {
    let mut map = Map::new();
    let mut merged = Vec::new();
    for (key, value) in entries {
        let Shape::Scalar { text, plain } = &key.shape else {
            return Err(match key.shape {
                Shape::Map(_) => key.error("a value that starts with {{ must be in quotes here"),
                _ => key.error(ScalarError::NotAKey),
            });
        };
        let Some(value) = resolve(value, scalars)? else { continue };
        // Only a `<<` in the source text merges. One that a template value supplies is an ordinary key.
        if *plain && text == "<<" {
            for source in if let Value::Array(sources) = value { sources } else { vec![value] } {
                match source {
                    Value::Object(source) => merged.extend(source),
                    Value::Null => {}
                    _ => return Err(key.error("`<<` takes a map, or a list of maps")),
                }
            }
        } else if let Some(name) = scalars.key(text, *plain).map_err(|cause| key.error(cause))? {
            if map.contains_key(&name) {
                let advice = if name == "apiVersion" { "; put a line with --- between two objects" } else { "" };
                return Err(key.error(format!("the key `{name}` appears twice in one map{advice}")));
            }
            map.insert(name, value);
        }
    }
    for (name, value) in merged {
        map.entry(name).or_insert(value);
    }
    Ok(map)
}
