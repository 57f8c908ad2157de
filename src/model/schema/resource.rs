//! The schema of a whole resource.

use serde_json::{Value, json};

use super::validate::validate;
use super::violation::Violation;
use crate::model::json::JsonExt;
use crate::model::object::Object;

/// The schema of a resource that has this spec and these rules on the whole, and may have any other field.
pub fn of_resource(spec: Option<&Value>, rules: &[Value]) -> Value {
    let mut root = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    root["properties"] = json!({"spec": spec.unwrap_or(&root)});
    if !rules.is_empty() {
        root["x-kubernetes-validations"] = rules.into();
    }
    root
}

/// The schema of one of a CRD's versions, or null.
pub fn of_version<'a>(crd: &'a Object, version: &str) -> &'a Value {
    let found = crd.list("/spec/versions").iter().find(|one| one["name"] == version);
    found.map_or(&Value::Null, |one| one.at("/schema/openAPIV3Schema"))
}

/// What is wrong with a resource's spec. The rules on the whole resource run once that is valid.
pub fn validate_resource(root: &Value, resource: &Object) -> Vec<Violation> {
    let Some(spec) = root["properties"].get("spec") else { return Vec::new() };
    let found = validate(spec, &resource["spec"], &["spec".into()]);
    let rules = root.list("/x-kubernetes-validations");
    if found.is_empty() && !rules.is_empty() {
        return validate(&of_resource(Some(spec), rules), resource.value(), &[]);
    }
    found
}
