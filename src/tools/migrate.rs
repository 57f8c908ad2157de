//! For `yopctl migrate`: what still names a version of a kind that is not the stored one, and the patches that mend it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::identity::Gvk;
use crate::model::json::{JsonExt, merge};
use crate::model::object::Object;
use crate::model::schema;
use crate::model::write::Write;

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("its CRD has a conversion webhook, so yop cannot tell which field of one version is which of another")]
    Converts,
    #[error("its stored version is not served\n  help: set `served: true` for it")]
    NotServed,
    #[error(
        "storing its resources at {stored} would drop {fields}, which {other} has\n  help: add that to {stored} first, and list old names under `renamed`"
    )]
    Loses { stored: String, other: String, fields: String },
}

/// The kind at the version that its CRD stores.
pub fn stored_kind(crd: &Object) -> Result<Gvk, Unfit> {
    let versions = crd.list("/spec/versions");
    let stored = versions.iter().find(|one| one["storage"] == true && one["served"] == true).ok_or(Unfit::NotServed)?;
    let stored = stored.field("name");
    if schema::has_conversion(crd) {
        return Err(Unfit::Converts);
    }
    for other in crd.list("/status/storedVersions").iter().map(|one| one.text("")) {
        let fields = schema::dropped_fields(schema::of_version(crd, other), schema::of_version(crd, stored));
        if !fields.is_empty() {
            return Err(Unfit::Loses { stored: stored.into(), other: other.into(), fields: fields.join(", ") });
        }
    }
    Ok(Gvk::new(&format!("{}/{stored}", crd.text("/spec/group")), crd.text("/spec/names/kind")))
}

/// Who has written to a resource at another version than its own, each with that version.
pub fn old_writers(resource: &Object) -> BTreeSet<String> {
    let old =
        resource.list("/metadata/managedFields").iter().filter(|entry| entry["apiVersion"] != resource["apiVersion"]);
    old.map(|entry| format!("{} at {}", entry.field("manager"), Gvk::new(entry.field("apiVersion"), "").version()))
        .collect()
}

/// The patch that stores a resource anew, with all of its `managedFields` at its own version.
pub fn store_anew(resource: &Object) -> Write {
    // The server tells entries apart by their version too, and of two that are the same it would keep only one.
    let is_same = |a: &Value, b: &Value| ["manager", "operation", "subresource"].iter().all(|key| a[key] == b[key]);
    let mut entries: Vec<Value> = Vec::new();
    for entry in resource.list("/metadata/managedFields") {
        let mut entry = entry.clone();
        entry["apiVersion"] = resource["apiVersion"].clone();
        match entries.iter_mut().find(|other| is_same(other, &entry)) {
            Some(other) => merge(other, &entry),
            None => entries.push(entry),
        }
    }
    let mend = |resource: &mut Object| resource["metadata"]["managedFields"] = entries.into();
    let edit = if old_writers(resource).is_empty() { None } else { Write::edit(resource, mend) };
    edit.unwrap_or_else(|| Write::guarded(resource, []))
}

/// The patch that makes an object's owner references name this kind at this version, unless they do.
pub fn mend_owners(object: &Object, kind: &Gvk) -> Option<Write> {
    let is_old = |owner: &Value| Gvk::of(owner).same(kind) && Gvk::of(owner) != *kind;
    object.list("/metadata/ownerReferences").iter().find(|owner| is_old(owner))?;
    Write::edit(object, |object| {
        let owners = object["metadata"]["ownerReferences"].as_array_mut().into_iter().flatten();
        owners.filter(|owner| is_old(owner)).for_each(|owner| owner["apiVersion"] = kind.api_version.as_str().into());
    })
}

/// Whoever changes a field comes to own it. This patch gives an owner reference back to the manager that it had.
pub fn restore_managers(before: &Object, after: &Object) -> Option<Write> {
    let entries = before["metadata"].get("managedFields")?;
    Write::edit(after, |object| object["metadata"]["managedFields"] = entries.clone())
}
