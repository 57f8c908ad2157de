//! What the server drops of a value that fits one schema, when it is held to another.

use serde_json::Value;

use crate::model::json::JsonExt;
use crate::model::object::Object;

/// The fields that `wanted` has and that the server would drop under `actual`.
pub fn dropped_fields(wanted: &Value, actual: &Value) -> Vec<String> {
    let mut lost = Vec::new();
    collect(wanted, actual, "", &mut lost);
    lost
}

fn collect(wanted: &Value, actual: &Value, at: &str, lost: &mut Vec<String>) {
    let keeps_all = |schema: &Value| schema["x-kubernetes-preserve-unknown-fields"] == true;
    let is_open = |schema: &Value| keeps_all(schema) || !schema["additionalProperties"].is_null();
    for (key, sign) in [("items", "[]"), ("additionalProperties", ".*")] {
        if wanted[key].is_object() && actual[key].is_object() {
            collect(&wanted[key], &actual[key], &format!("{at}{sign}"), lost);
        }
    }
    // The server keeps these whatever a schema says.
    let is_pruned =
        |(name, _): &(&String, &Value)| !at.is_empty() || !["apiVersion", "kind", "metadata"].contains(&name.as_str());
    for (name, field) in wanted["properties"].as_object().into_iter().flatten().filter(is_pruned) {
        let here = format!("{at}.{name}").trim_start_matches('.').to_owned();
        match actual["properties"].get(name) {
            Some(inner) => collect(field, inner, &here, lost),
            None => lost.extend((!is_open(actual)).then_some(here)),
        }
    }
    let place = if at.is_empty() { "the resource" } else { at };
    lost.extend((is_open(wanted) && !is_open(actual)).then(|| format!("the other fields of {place}")));
}

/// Whether a CRD has a webhook turn one version into another. If not, the server only changes `apiVersion`.
pub fn has_conversion(crd: &Object) -> bool {
    crd.text("/spec/conversion/strategy") == "Webhook"
}
