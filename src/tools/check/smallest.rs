//! The smallest valid resource: only the required fields are set.

use serde_json::{Value, json};

use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::model::schema::Violation;
use crate::project::ServedKind;

#[derive(Debug, thiserror::Error)]
pub enum NoSmallest {
    #[error("its bundle has no `spec`, so nothing says which fields are required")]
    NoSchema,
    #[error("with only the required fields, {0}")]
    Refused(Violation),
}

/// Its spec as a user would write it, and the whole resource with its defaults filled in.
///
/// Values come from `example` where it has them, as a pattern or a rule may refuse one that is made up.
pub fn resource(served: &ServedKind, example: Option<&Object>) -> Result<(Value, Object), NoSmallest> {
    let example = example.cloned().unwrap_or_else(|| Value::Null.into());
    let spec = match served.spec_schema().filter(|schema| schema["properties"].is_object()) {
        Some(schema) => value(schema, &example["spec"]),
        None if served.bundle.values != json!({}) || served.bundle.sole_chart().is_some() => json!({}),
        None => return Err(NoSmallest::NoSchema),
    };
    let name = Some(example.name()).filter(|name| !name.is_empty()).unwrap_or("smallest");
    let metadata = json!({"name": name, "namespace": example.namespace().unwrap_or_default()});
    let resource = Object::from(
        json!({"apiVersion": served.kind.api_version, "kind": served.kind.kind, "metadata": metadata, "spec": spec}),
    );
    match served.admit(resource, "default") {
        Ok(admitted) => Ok((spec, admitted)),
        Err(mut found) => Err(NoSmallest::Refused(found.remove(0))),
    }
}

fn value(schema: &Value, example: &Value) -> Value {
    let least = |keyword: &str| schema[keyword].as_u64().unwrap_or(0).min(1000) as usize;
    match schema.field("type") {
        "object" if schema["properties"].is_object() => {
            let required = schema.list("/required").iter().filter_map(Value::as_str);
            let required = required.filter(|name| schema["properties"][name].get("default").is_none());
            Value::Object(
                required.map(|name| (name.to_owned(), value(&schema["properties"][name], &example[name]))).collect(),
            )
        }
        "array" => (0..least("minItems")).map(|at| value(&schema["items"], &example[at])).collect(),
        _ if !example.is_null() => example.clone(),
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        "object" => json!({}),
        "string" => "x".repeat(least("minLength").max(1)).into(),
        "boolean" => false.into(),
        _ => schema.get("minimum").cloned().unwrap_or(1.into()),
    }
}
