//! The server runs the rule of `immutable=true` only while a field is in both the old and the new value. So a field could
//! be changed by removing it first, and its holder needs a rule against that.

use serde_json::{Value, json};

use super::cel_types::cel_name;
use crate::model::json::JsonExt;

pub const RULE: &str = "self == oldSelf";

/// Adds a rule wherever an immutable field, or a group that holds one, may be absent.
pub fn forbid_removal(schema: &mut Value) {
    let mut rules = schema.list("/x-kubernetes-validations").to_vec();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if cel_name(name).is_none() || schema.list("/required").contains(&name.as_str().into()) {
            continue;
        }
        for path in immutable_paths(field, vec![name.clone()]) {
            // A default takes the place of what is removed, so the field's own rule still runs.
            let default = path[1..].iter().fold(&field["default"], |value, key| &value[key]);
            if default.is_null() {
                let names = Vec::from_iter(path.iter().filter_map(|name| cel_name(name)));
                let has = |side: &str| {
                    Vec::from_iter((1..=path.len()).map(|length| format!("has({side}.{})", names[..length].join("."))))
                };
                let rule = format!("!({}) || ({})", has("oldSelf").join(" && "), has("self").join(" && "));
                rules.push(
                    json!({"rule": rule, "message": format!("{} cannot be removed once it is set", path.join("."))}),
                );
            }
        }
    }
    if !rules.is_empty() {
        schema["x-kubernetes-validations"] = rules.into();
    }
    for (key, inner) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), inner) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(forbid_removal),
            ("items" | "additionalProperties", inner) => forbid_removal(inner),
            _ => {}
        }
    }
}

pub(super) fn is_immutable(field: &Value) -> bool {
    field.list("/x-kubernetes-validations").iter().any(|rule| rule["rule"] == RULE)
}

/// The paths to the immutable fields at or below `field`, not counting those in lists and maps.
pub(super) fn immutable_paths(field: &Value, here: Vec<String>) -> Vec<Vec<String>> {
    if is_immutable(field) {
        return vec![here];
    }
    let inner = field["properties"].as_object().into_iter().flatten();
    let named = inner.filter(|(name, _)| cel_name(name).is_some());
    named.flat_map(|(name, inner)| immutable_paths(inner, [&here[..], std::slice::from_ref(name)].concat())).collect()
}
