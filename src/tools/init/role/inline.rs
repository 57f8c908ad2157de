//! Values that a task spells out, as the text of a template.

use serde_json::Value;

use crate::jinja::{TagKind, tags};
use crate::model::json::as_text;
use crate::model::yaml;

/// Ansible evaluates each string in a value by itself. In a template, the same tags must stand outside YAML's quoting.
pub fn as_template(value: &Value) -> String {
    fn hide(value: &Value, hidden: &mut Vec<String>) -> Value {
        let mut in_text = |text: &str| {
            tags(text).iter().rev().fold(text.to_owned(), |mut text, tag| {
                hidden.push(text[tag.range.clone()].replace('\n', " "));
                text.replace_range(tag.range.clone(), &format!("Tag{}_", hidden.len() - 1));
                text
            })
        };
        match value {
            Value::String(text) => in_text(text).into(),
            Value::Array(items) => items.iter().map(|item| hide(item, hidden)).collect(),
            Value::Object(map) => map
                .iter()
                .map(|(key, inner)| (as_text(&hide(&key.as_str().into(), hidden)), hide(inner, hidden)))
                .collect(),
            other => other.clone(),
        }
    }
    let mut hidden = Vec::new();
    let text = yaml::to_string(&hide(value, &mut hidden));
    hidden.iter().enumerate().fold(text, |text, (number, tag)| text.replace(&format!("Tag{number}_"), tag))
}

/// A value with `{{ }}` in its strings as one expression of Jinja.
pub fn as_expression(value: &Value) -> String {
    match value {
        Value::String(text) => {
            let mut parts = Vec::new();
            let mut copied = 0;
            for tag in tags(text).iter().filter(|tag| tag.kind == TagKind::Value) {
                parts.extend(
                    (copied < tag.range.start).then(|| Value::from(&text[copied..tag.range.start]).to_string()),
                );
                parts.push(format!("({})", tag.body(text)));
                copied = tag.range.end;
            }
            parts.extend((copied < text.len() || copied == 0).then(|| Value::from(&text[copied..]).to_string()));
            parts.join(" ~ ")
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(as_expression)).join(", ")),
        Value::Object(map) => {
            let entries =
                map.iter().map(|(key, inner)| format!("{}: {}", Value::from(key.as_str()), as_expression(inner)));
            format!("{{ {} }}", Vec::from_iter(entries).join(", "))
        }
        Value::Null => "none".to_owned(),
        other => other.to_string(),
    }
}
