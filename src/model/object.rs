//! Kubernetes objects as JSON values, and the names that identify them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// A kind at one API version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Kind")]
pub struct Gvk {
    pub api_version: String,
    pub kind: String,
}

impl Gvk {
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.to_owned(), kind: kind.to_owned() }
    }

    pub fn secret() -> Self {
        Self::new("v1", "Secret")
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// Whether this is the same kind, at whichever version.
    pub fn same(&self, other: &Gvk) -> bool {
        self.kind == other.kind && self.group() == other.group()
    }

    /// `Deployment.apps`, or `Service` in the core group.
    pub fn qualified(&self) -> String {
        format!("{}.{}", self.kind, self.group()).trim_end_matches('.').to_owned()
    }
}

impl fmt::Display for Gvk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version)
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// What makes an object the same object: no API version and no UID. A cluster-scoped one has an empty namespace.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl ObjectId {
    pub fn new(kind: &Gvk, namespace: &str, name: &str) -> Self {
        Self { group: kind.group().into(), kind: kind.kind.clone(), namespace: namespace.into(), name: name.into() }
    }

    pub fn is_of(&self, kind: &Gvk) -> bool {
        self.kind == kind.kind && self.group == kind.group()
    }

    /// `WebApp.apps.example.com/team-a/shop`. Marks on children hold this, so its form is fixed.
    pub fn qualified(&self) -> String {
        let kind = format!("{}.{}", self.kind, self.group);
        let parts = [kind.trim_end_matches('.'), &self.namespace, &self.name];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// An object at one API version, which is what a request needs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectRef {
    pub kind: Gvk,
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    pub fn id(&self) -> ObjectId {
        ObjectId::new(&self.kind, &self.namespace, &self.name)
    }
}

/// Reads the fields that every object has. A missing text field reads as empty.
pub trait Object {
    fn value(&self) -> &Value;

    /// The value at a path of keys such as `/metadata/name`, or null.
    fn at(&self, pointer: &str) -> &Value {
        pointer.split('/').skip(1).fold(self.value(), |value, key| &value[key])
    }

    fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }
    fn list(&self, pointer: &str) -> &[Value] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }
    fn field(&self, key: &str) -> &str {
        self.value()[key].as_str().unwrap_or_default()
    }
    fn kind(&self) -> Gvk {
        Gvk::new(self.field("apiVersion"), self.field("kind"))
    }
    fn is(&self, group: &str, kind: &str) -> bool {
        self.field("kind") == kind && group_of(self.field("apiVersion")) == group
    }
    fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }
    fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }
    fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }
    fn id(&self) -> ObjectId {
        let [group, kind, namespace, name] =
            [group_of(self.field("apiVersion")), self.field("kind"), self.namespace(), self.name()].map(String::from);
        ObjectId { group, kind, namespace, name }
    }
    fn target(&self) -> ObjectRef {
        ObjectRef { kind: self.kind(), namespace: self.namespace().into(), name: self.name().into() }
    }
    fn name(&self) -> &str {
        self.value()["metadata"].field("name")
    }
    fn namespace(&self) -> &str {
        self.value()["metadata"].field("namespace")
    }
    fn uid(&self) -> &str {
        self.value()["metadata"].field("uid")
    }
    fn resource_version(&self) -> &str {
        self.value()["metadata"].field("resourceVersion")
    }
    fn generation(&self) -> Option<i64> {
        self.value()["metadata"]["generation"].as_i64()
    }
    fn is_terminating(&self) -> bool {
        !self.value()["metadata"]["deletionTimestamp"].is_null()
    }
    fn label(&self, key: &str) -> Option<&str> {
        self.value()["metadata"]["labels"][key].as_str()
    }
    fn annotation(&self, key: &str) -> Option<&str> {
        self.value()["metadata"]["annotations"][key].as_str()
    }
    fn has_finalizer(&self, name: &str) -> bool {
        self.list("/metadata/finalizers").iter().any(|finalizer| finalizer == name)
    }
    /// The entry of `status.conditions` with this type, or null.
    fn condition(&self, name: &str) -> &Value {
        self.list("/status/conditions").iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
    }
}

impl Object for Value {
    fn value(&self) -> &Value {
        self
    }
}

/// The map at `keys` below `value`. Whatever stands in the way and is not a map is replaced.
pub fn map_at<'a>(value: &'a mut Value, keys: &[&str]) -> &'a mut Map<String, Value> {
    if !value.is_object() {
        *value = Value::Object(Map::new());
    }
    let map = value.as_object_mut().expect("it was just made a map");
    match keys {
        [] => map,
        [key, rest @ ..] => map_at(map.entry(*key).or_insert(Value::Null), rest),
    }
}

/// Removes and returns `key` of the map at `pointer`, if there is one.
pub fn take(value: &mut Value, pointer: &str, key: &str) -> Option<Value> {
    value.pointer_mut(pointer)?.as_object_mut()?.remove(key)
}

/// Lays `over` on `base`: maps merge, a null removes its key, and anything else replaces.
pub fn merge(base: &mut Value, over: &Value) {
    json_patch::merge(base, over);
}

/// Whether `live` holds all that `desired` sets. It may hold defaults too.
pub fn is_within(desired: &Value, live: &Value) -> bool {
    match (desired, live) {
        (Value::Null, _) => true,
        (Value::Object(map), _) => map.iter().all(|(key, value)| is_within(value, &live[key])),
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| is_within(a, b))
        }
        _ => desired == live,
    }
}

pub fn is_list(document: &Value) -> bool {
    document["kind"] == "List" || (document.field("kind").ends_with("List") && document["items"].is_array())
}

/// The objects in a document: its items if it is a `List`, else itself.
pub fn unlist(mut document: Value) -> Vec<Value> {
    let is_list = is_list(&document);
    match document.get_mut("items").filter(|_| is_list).map(Value::take) {
        Some(Value::Array(items)) => items.into_iter().flat_map(unlist).collect(),
        _ if is_list || document.is_null() => Vec::new(),
        _ => vec![document],
    }
}

/// A value as it reads inside a longer text.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default(), str::to_owned)
}

/// Compact JSON. Unlike `to_string`, this does not go through a formatter.
pub fn encode(value: &Value) -> Vec<u8> {
    serde_json::to_vec(value).expect("JSON data always serializes")
}

/// The type of a value, in the words of a message.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.is_f64() => "a number",
        Value::Number(_) => "an integer",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

/// 80 bits of SHA-256. Clusters store these, so the form is fixed.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    sha256(bytes)[..20].to_owned()
}

/// Refuses a name that could not be one segment of a URL. The API server holds each kind to stricter rules.
pub fn check_name(name: &str) -> Result<(), String> {
    let invalid = ["", ".", ".."].contains(&name) || name.contains(['/', '%']) || name.len() > 253;
    if invalid { Err(format!("`{name}` is not a valid name")) } else { Ok(()) }
}

/// A valid DNS label of at most `max` characters (10 or more). One that had to be cut ends in a hash of the whole.
pub fn dns_name(text: &str, max: usize) -> String {
    let label: String =
        text.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' }).collect();
    let label = label.trim_matches('-');
    if !label.is_empty() && label.len() <= max {
        return label.to_owned();
    }
    let head = label[..label.len().min(max - 9)].trim_end_matches('-');
    format!("{head}-{}", &sha256(text)[..8]).trim_start_matches('-').to_owned()
}

#[cfg(test)]
mod tests {

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_are_opened_but_a_kind_that_merely_ends_in_list_is_not() {
        let pod = json!({"kind": "Pod"});
        assert_eq!(unlist(json!({"kind": "List", "items": [pod, null, {"kind": "List"}]})), [pod]);
        let allow = json!({"kind": "AllowList", "spec": {}});
        assert_eq!(unlist(allow.clone()), [allow]);
    }

    #[test]
    fn long_names_that_differ_only_in_the_tail_stay_distinct() {
        let long = "a".repeat(70);
        assert_ne!(dns_name(&format!("{long}1"), 63), dns_name(&format!("{long}2"), 63));
        assert_eq!(dns_name("My_App.v2", 63), "my-app-v2");
    }

    proptest! {
        #[test]
        fn dns_names_are_valid_labels(text in ".{0,90}", max in 10usize..64) {
            let name = dns_name(&text, max);
            prop_assert!((1..=max).contains(&name.len()) && !name.starts_with('-') && !name.ends_with('-'));
            prop_assert!(name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-')));
        }
    }
}
