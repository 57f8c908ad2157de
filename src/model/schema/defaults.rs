//! Defaulting.

use serde_json::Value;

/// Drops nulls where the schema does not allow them, then fills defaults at every depth.
pub fn fill_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(map) => {
            let inner = |key: &str| schema["properties"].get(key).or(schema.get("additionalProperties"));
            map.retain(|key, value| !value.is_null() || inner(key).is_none_or(|inner| inner["nullable"] == true));
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    map.entry(key).or_insert_with(|| default.clone());
                }
            }
            for (key, value) in map {
                if let Some(inner) = inner(key) {
                    fill_defaults(inner, value);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(&schema["items"], item)),
        _ => {}
    }
}
