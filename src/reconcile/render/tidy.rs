//! Checks one rendered object, and puts it in the form in which it is applied.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::model::diagnostic::Code;
use crate::model::identity::Gvk;
use crate::model::json::{JsonExt, map_at, take, type_name};
use crate::model::marks;
use crate::model::names::check_name;
use crate::model::object::Object;

/// Annotations under yop.dev/ that are a user's to set, also on a child that is itself a yop resource.
const USER_ANNOTATIONS: [&str; 2] = [marks::PAUSED, marks::SKIP_CLEANUP];

/// What is wrong with an object, and the way out.
pub struct Refusal {
    pub code: Code,
    pub message: String,
    pub help: String,
}

fn refuse(message: impl ToString, help: &str) -> Refusal {
    Refusal { code: Code::InvalidObject, message: message.to_string(), help: help.to_owned() }
}

/// The way out for an object whose kind the bundle is not known to make.
pub fn help_to_declare(kind: &Gvk) -> String {
    format!("add {{apiVersion: {}, kind: {}}} to `kinds` in bundle.yaml", kind.api_version, kind.kind)
}

/// For an object of a template, which must be of one of these `kinds`.
pub fn tidy(object: &mut Object, kinds: &[Gvk]) -> Result<(), Refusal> {
    check_head(object)?;
    let kind = object.kind();
    if !kinds.contains(&kind) {
        return Err(Refusal {
            code: Code::UndeclaredKind,
            message: format!("no template spells out the kind {kind}"),
            help: help_to_declare(&kind),
        });
    }
    prepare(object)
}

pub fn tidy_from_chart(object: &mut Object) -> Result<(), Refusal> {
    check_head(object)?;
    prepare(object)
}

/// An object of `crds/` is as its file has it. It is not changed here, so that all resources share one copy of it.
pub fn check_definition(object: &Object) -> Result<(), Refusal> {
    check_head(object)?;
    check_name(object.name()).map_err(|error| refuse(error, "change it in the chart"))
}

fn check_head(object: &Object) -> Result<(), Refusal> {
    if !object.value().is_object() {
        let help = "a macro or a {% set %} block gives plain text; use render() or {% include %} for objects";
        return Err(refuse(format!("a document is {}, not an object", type_name(object.value())), help));
    }
    for (field, pointer) in [("apiVersion", "/apiVersion"), ("kind", "/kind"), ("metadata.name", "/metadata/name")] {
        if object.text(pointer).is_empty() {
            return Err(refuse(format!("an object has no {field}"), "every object needs one, as text"));
        }
    }
    Ok(())
}

fn prepare(object: &mut Object) -> Result<(), Refusal> {
    check_name(object.name()).map_err(|error| refuse(error, "try the dns_name filter"))?;
    let id = object.id();
    let value = object.edit();
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields"] {
        take(value, "/metadata", field);
    }
    let mut result = check_metadata(&value["metadata"]);
    if result.is_ok() && id.is("", "Secret") {
        result = encode_string_data(value);
    }
    result.map_err(|refusal| Refusal { message: format!("{id}: {}", refusal.message), ..refusal })
}

fn not_a_string(field: &str) -> Refusal {
    refuse(format!("{field} must be a string"), "put it in quotes")
}

fn check_metadata(metadata: &Value) -> Result<(), Refusal> {
    let reserved = |what: &str| Err(refuse(format!("{what} is yop's own to set"), "remove it from the template"));
    if metadata.get("namespace").is_some_and(|namespace| !namespace.is_string()) {
        return Err(not_a_string("metadata.namespace"));
    }
    if !metadata.list("/ownerReferences").is_empty() {
        return reserved("metadata.ownerReferences");
    }
    if let Some(name) = metadata.list("/finalizers").iter().find(|name| name.text("").starts_with(marks::PREFIX)) {
        return reserved(&format!("the finalizer {name}"));
    }
    for section in ["labels", "annotations"] {
        let Some(map) = metadata.get(section) else { continue };
        let Some(map) = map.as_object() else {
            return Err(refuse(format!("metadata.{section} must be a map"), "give it keys and values"));
        };
        for (key, value) in map {
            if key.starts_with(marks::PREFIX) && !USER_ANNOTATIONS.contains(&key.as_str()) {
                return reserved(&format!("`{key}`"));
            }
            if !value.is_string() {
                return Err(not_a_string(&format!("metadata.{section}.{key}")));
            }
        }
    }
    Ok(())
}

/// The server does not track who owns a key of `stringData`, so one that left the template would stay for ever.
pub fn encode_string_data(secret: &mut Value) -> Result<(), Refusal> {
    let Some(plain) = take(secret, "", "stringData") else { return Ok(()) };
    for (key, value) in plain.as_object().ok_or_else(|| not_a_string("each value of stringData"))? {
        let text = value.as_str().ok_or_else(|| not_a_string(&format!("stringData.{key}")))?;
        map_at(secret, &["data"]).insert(key.clone(), BASE64_STANDARD.encode(text).into());
    }
    Ok(())
}
