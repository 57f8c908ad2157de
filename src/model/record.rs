//! An entry of a resource's `status.children`. Clusters store these, so every later release must read them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::identity::{Gvk, ObjectRef};
use super::lazy_json::LazyJson;
use super::object::Object;

/// It holds two things: what yop reports about a child, and the child's entry in the ledger.
///
/// The fields are in the order in which the server gives them back, so that a status can be compared as text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub api_version: String,
    /// The run of an `update: once` child that succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done: Option<String>,
    /// Which fields yop owned after its last apply, hashed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<String>,
    /// The templates that have not rendered because this child is not ready, each with those that it waits for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub holds_back: BTreeMap<String, Vec<String>>,
    pub kind: String,
    /// It is no longer rendered, so it has no part in Ready.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub leftover: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The order of its lists, hashed, if the server did not keep the rendering's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<String>,
    pub ready: bool,
    /// The run in `done` has no usable result, and is made again once somebody deletes it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeatable: bool,
    /// The termination message of the run in `done`, if the child has `result`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// It is no child of this resource, which only needs it to exist.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// On a secret store: the rotation after which every `update: once` child has last succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switched: Option<String>,
    #[serde(rename = "template")]
    pub source: String,
    /// While a workload rolls: the names of the other children that its old pods may use, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses: Option<BTreeSet<String>>,
}

impl Record {
    /// The records in a resource's status. One that is not whole is passed over.
    pub fn all(resource: &Object) -> impl Iterator<Item = Self> {
        let listed =
            resource.0.get("status").and_then(|status| status.get("children")).map_or(&[][..], LazyJson::items);
        let records = listed.iter().filter_map(|record| serde_json::from_slice::<Self>(record.bytes()).ok());
        records.filter(|record| ![&record.api_version, &record.kind, &record.name].iter().any(|text| text.is_empty()))
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            kind: Gvk::new(&self.api_version, &self.kind),
            namespace: self.namespace.clone().filter(|namespace| !namespace.is_empty()),
            name: self.name.clone(),
        }
    }
}
