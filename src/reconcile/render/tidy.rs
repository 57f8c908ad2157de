//! Checks one rendered object, and puts it in the form in which it is applied.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::model::object::{Gvk, Object, check_name, map_at, take, type_name};

/// What is wrong, and the way out.
type Refusal = (String, String);

/// Annotations under yop.dev/ that are a user's to set, also on a child that is itself a yop resource.
const USER_ANNOTATIONS: [&str; 2] = ["yop.dev/paused", "yop.dev/skip-cleanup"];

pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub fn tidy(object: &mut Value, kinds: &[Gvk]) -> Result<(), Refusal> {
    if !object.is_object() {
        let help = "a macro or a {% set %} block gives plain text; use render() or {% include %} for objects";
        return Err((format!("a document is {}, not an object", type_name(object)), help.into()));
    }
    for field in ["apiVersion", "kind", "metadata.name"] {
        if object.text(&format!("/{}", field.replace('.', "/"))).is_empty() {
            return Err((format!("an object has no {field}"), "every object needs one, as text".into()));
        }
    }
    let kind = object.kind();
    let id = object.id();
    if !kinds.contains(&kind) {
        let entry = format!("{{apiVersion: {}, kind: {}}}", kind.api_version, kind.kind);
        return Err((
            format!("no template spells out the kind {kind}"),
            format!("add {entry} to `kinds` in bundle.yaml"),
        ));
    }
    check_name(&id.name).map_err(|message| (message, "try the dns_name filter".to_owned()))?;
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields"] {
        take(object, "/metadata", field);
    }
    check_metadata(object).map_err(|(message, help)| (format!("{id}: {message}"), help))?;
    if object.is_secret() {
        encode_string_data(object)
            .map_err(|key| (format!("{id}: {key} must be a string"), "put it in quotes".to_owned()))?;
    }
    Ok(())
}

fn check_metadata(object: &Value) -> Result<(), Refusal> {
    let metadata = &object["metadata"];
    let reserved = |what: &str| Err((format!("{what} is yop's own to set"), "remove it from the template".to_owned()));
    if metadata.get("namespace").is_some_and(|namespace| !namespace.is_string()) {
        return Err(("metadata.namespace must be a string".into(), "put it in quotes".into()));
    }
    if !object.list("/metadata/ownerReferences").is_empty() {
        return reserved("metadata.ownerReferences");
    }
    if let Some(name) = object.list("/metadata/finalizers").iter().find(|name| name.text("").starts_with("yop.dev/")) {
        return reserved(&format!("the finalizer {name}"));
    }
    for section in ["labels", "annotations"] {
        let Some(map) = metadata.get(section) else { continue };
        let map = map
            .as_object()
            .ok_or_else(|| (format!("metadata.{section} must be a map"), "give it keys and values".to_owned()))?;
        for (key, value) in map {
            if key.starts_with("yop.dev/") && !USER_ANNOTATIONS.contains(&key.as_str()) {
                return reserved(&format!("`{key}`"));
            }
            if !value.is_string() {
                return Err((format!("metadata.{section}.{key} must be a string"), "put it in quotes".into()));
            }
        }
    }
    Ok(())
}

/// The server does not track who owns a key of `stringData`, so one that left the template would stay for ever.
fn encode_string_data(secret: &mut Value) -> Result<(), String> {
    let Some(plain) = take(secret, "", "stringData") else { return Ok(()) };
    for (key, value) in plain.as_object().ok_or("each value of stringData")? {
        let text = value.as_str().ok_or_else(|| format!("stringData.{key}"))?;
        map_at(secret, &["data"]).insert(key.clone(), BASE64_STANDARD.encode(text).into());
    }
    Ok(())
}
