//! A Kubernetes object. Clones share one copy, and JSON is decoded only as far as something reads it.

use std::fmt;
use std::ops::{Index, IndexMut};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use super::identity::{Gvk, ObjectId, ObjectKey, ObjectRef, Scope, group_of};
use super::json::{JsonExt, map_at, take};
use super::lazy_json::LazyJson;

#[derive(Clone)]
pub struct Object(pub LazyJson);

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self(value.into())
    }
}

impl Object {
    /// `json` must have come from [`Self::json`].
    pub fn from_json(json: Bytes) -> Self {
        Self(LazyJson::from_text(json))
    }

    /// For an object that yop has rendered, compact JSON with sorted keys. Marks hold hashes of that, so its form is
    /// fixed. An object from the server keeps the server's order.
    pub fn json(&self) -> &Bytes {
        self.0.bytes()
    }

    /// About how many bytes it takes once all of it is decoded.
    pub fn weight(&self) -> usize {
        self.0.weight()
    }

    /// The same object with nothing decoded, which is the smallest form to keep for long.
    pub fn compact(&self) -> Self {
        Self::from_json(self.json().clone())
    }

    /// The whole object, decoded. Indexing it by a key decodes less.
    pub fn value(&self) -> &Value {
        self.0.value()
    }

    pub fn into_value(self) -> Value {
        self.0.into_value()
    }

    /// The object to change. Its clones stay as they are. Indexing it by a key decodes less.
    pub fn edit(&mut self) -> &mut Value {
        self.0.edit()
    }

    pub fn kind(&self) -> Gvk {
        Gvk::of(self)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.identity().is(group, kind)
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// If this is the CustomResourceDefinition of a kind, at whichever version: the scope that it gives the kind.
    pub fn defined_scope(&self, kind: &Gvk) -> Option<Scope> {
        let is_it =
            self.is_crd() && self.text("/spec/group") == kind.group() && self.text("/spec/names/kind") == kind.kind;
        is_it.then(|| if self.text("/spec/scope") == "Cluster" { Scope::Cluster } else { Scope::Namespaced })
    }

    pub fn defines(&self, kind: &Gvk) -> bool {
        self.defined_scope(kind).is_some()
    }

    /// For a CRD.
    pub fn served_versions(&self) -> impl Iterator<Item = &str> {
        self.list("/spec/versions").iter().filter(|one| one["served"] != false).map(|one| one.field("name"))
    }

    pub fn id(&self) -> ObjectId {
        self.identity().clone()
    }

    fn identity(&self) -> &ObjectId {
        let make = || {
            ObjectId::of(
                group_of(self.field("apiVersion")),
                self.field("kind"),
                self["metadata"]["namespace"].as_str(),
                self.text("/metadata/name"),
            )
        };
        self.0.derived(make)
    }

    /// [`ObjectId::qualified`]
    pub fn qualified(&self) -> &str {
        struct Qualified(String);
        &self.0.derived(|| Qualified(self.identity().qualified())).0
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef { kind: self.kind(), namespace: self.namespace().map(str::to_owned), name: self.name().into() }
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(self.namespace(), self.name())
    }

    pub fn name(&self) -> &str {
        self.identity().name()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.identity().namespace()
    }

    /// Where its children go unless they say otherwise: its namespace, or for a Namespace itself.
    pub fn home(&self) -> Option<&str> {
        if self.is_namespace() { Some(self.name()) } else { self.namespace() }
    }

    pub fn set_namespace(&mut self, namespace: Option<&str>) {
        let metadata = map_at(&mut self["metadata"], &[]);
        match namespace {
            Some(namespace) => metadata.insert("namespace".into(), namespace.into()),
            None => metadata.remove("namespace"),
        };
    }

    pub fn uid(&self) -> &str {
        self["metadata"].field("uid")
    }

    pub fn resource_version(&self) -> &str {
        self["metadata"].field("resourceVersion")
    }

    pub fn generation(&self) -> Option<i64> {
        self["metadata"]["generation"].as_i64()
    }

    pub fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    /// Whether it is a Job that Kubernetes removes some time after its end.
    pub fn has_ttl(&self) -> bool {
        self["spec"]["ttlSecondsAfterFinished"].is_number()
    }

    /// The object as it was before its deletion began. What a Job did stays true while its TTL removes it.
    pub fn as_if_staying(&self) -> Self {
        let mut object = self.clone();
        if object.is_terminating() {
            take(&mut object["metadata"], "", "deletionTimestamp");
        }
        object
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.list("/metadata/finalizers").iter().any(|finalizer| finalizer == name)
    }

    /// Null if it has none.
    pub fn status(&self) -> LazyJson {
        self.0.get("status").cloned().unwrap_or_default()
    }

    /// Returns the status that it had.
    pub fn replace_status(&mut self, status: LazyJson) -> LazyJson {
        std::mem::replace(self.0.member_mut("status"), status)
    }

    /// The entry of `status.conditions` with this type, or null.
    pub fn condition(&self, name: &str) -> &Value {
        self.list("/status/conditions").iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
    }
}

/// A top-level key such as `spec`, or null.
impl Index<&str> for Object {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.0.value_at(&[key])
    }
}

impl IndexMut<&str> for Object {
    fn index_mut(&mut self, key: &str) -> &mut Value {
        self.0.edit_member(key)
    }
}

impl JsonExt for Object {
    fn at(&self, pointer: &str) -> &Value {
        match pointer.split('/').nth(1) {
            Some(key) if !self.0.is_decoded() => {
                self.0.get(key).map_or(&Value::Null, |section| section.at(&pointer[1 + key.len()..]))
            }
            _ => self.value().at(pointer),
        }
    }

    fn field(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_clone_of(&other.0) || self.value() == other.value()
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}

impl Serialize for Object {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(serializer)
    }
}

pub fn is_list(document: &Value) -> bool {
    document["kind"] == "List" || (document.field("kind").ends_with("List") && document["items"].is_array())
}

/// The text that a value in a Secret's `data` stands for. `None` if it is not base64, or not UTF-8.
pub fn secret_text(encoded: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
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

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    #[test]
    fn lists_are_opened_but_a_kind_that_merely_ends_in_list_is_not() {
        let pod = json!({"kind": "Pod"});
        assert_eq!(unlist(json!({"kind": "List", "items": [pod, null, {"kind": "List"}]})), [pod]);
        let allow = json!({"kind": "AllowList", "spec": {}});
        assert_eq!(unlist(allow.clone()), [allow]);
    }
}
