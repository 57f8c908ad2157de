//! Reads `managedFields`, the server's record of who set what.
//!
//! When someone edits or removes a field that yop applied, the server takes that field out of yop's entry. Status
//! updates and foreign additions leave the entry alone. So a hash of the entry tells drift without a request.

use std::borrow::Cow;

use serde_json::Value;

use super::hash::digest;
use super::json::{JsonExt, as_text};
use super::object::Object;
use super::path::{Path, Segment};

pub const MANAGER: &str = "yop";

fn entries(object: &Object) -> impl Iterator<Item = (usize, &Value)> {
    let all = object["metadata"]["managedFields"].as_array().into_iter().flatten().enumerate();
    all.filter(|(_, entry)| entry["subresource"].is_null())
}

fn is_ours(entry: &Value) -> bool {
    entry["manager"] == MANAGER && entry["operation"] == "Apply"
}

/// An entry's fields, which [`slim`] may have left as text.
fn field_set(entry: &Value) -> Cow<'_, Value> {
    let set = &entry["fieldsV1"];
    set.as_str().map_or(Cow::Borrowed(set), |text| Cow::Owned(serde_json::from_str(text).unwrap_or_default()))
}

fn our_entry(object: &Object) -> &Value {
    entries(object).map(|(_, entry)| entry).find(|entry| is_ours(entry)).unwrap_or(&Value::Null)
}

/// The fields of a set that yop has not been told to ignore, each as the keys that lead to it.
fn owned<'a>(set: &'a Value, object: &Object, ignore: &[Path]) -> Vec<Vec<&'a str>> {
    let mut leaves = Vec::new();
    if set.is_null() {
        return leaves;
    }
    // Only an ignored path has to be looked for in the object, so without one the object is not decoded.
    let value = if ignore.is_empty() { &Value::Null } else { object.value() };
    let ignored: Vec<Vec<Segment>> = ignore.iter().flat_map(|path| path.locate(value)).collect();
    let ignored: Vec<&[Segment]> = ignored.iter().map(Vec::as_slice).collect();
    collect(set, value, &ignored, &mut Vec::new(), &mut leaves);
    leaves
}

fn collect<'a>(
    set: &'a Value,
    value: &Value,
    ignored: &[&[Segment]],
    here: &mut Vec<&'a str>,
    leaves: &mut Vec<Vec<&'a str>>,
) {
    let Some(members) = set.as_object().filter(|members| !members.is_empty()) else {
        // An atomic list or map is owned whole, and lost whole when an ignored part of it changes.
        return leaves.extend(ignored.is_empty().then(|| here.clone()));
    };
    for (member, inner) in members {
        let step = if ignored.is_empty() { None } else { step_to(member, value) };
        let below: Vec<&[Segment]> =
            ignored.iter().filter(|steps| steps.first() == step.as_ref()).map(|steps| &steps[1..]).collect();
        if !below.iter().any(|steps| steps.is_empty()) {
            here.push(member);
            collect(inner, step.and_then(|step| step.get(value)).unwrap_or(&Value::Null), &below, here, leaves);
            here.pop();
        }
    }
}

/// Where a member of a field set is in the value: `f:` names a key, `k:` an item by its keys, `v:` an item by value.
fn step_to(member: &str, value: &Value) -> Option<Segment> {
    let (sort, text) = member.split_once(':')?;
    if sort == "f" {
        return Some(Segment::key(text));
    }
    let wanted: Value = serde_json::from_str(text).ok()?;
    let fits = |item: &Value| {
        wanted.as_object().map_or(*item == wanted, |keys| keys.iter().all(|(key, value)| item[key] == *value))
    };
    value.as_array()?.iter().position(fits).map(Segment::Index)
}

/// A hash of which fields yop owns. It holds no values, so it is safe in status.
pub fn fingerprint(object: &Object, ignore: &[Path]) -> String {
    if ignore.is_empty() {
        return digest(as_text(&our_entry(object)["fieldsV1"]));
    }
    digest(
        owned(&field_set(our_entry(object)), object, ignore)
            .iter()
            .map(|keys| keys.join("\t") + "\n")
            .collect::<String>(),
    )
}

/// The entries of earlier writers that still co-own a field of yop's, so that it could never be removed.
///
/// Other controllers that apply are left alone: they mean to own what they own.
pub fn stale_co_owners(object: &Object, ignore: &[Path]) -> Vec<usize> {
    let is_earlier =
        |entry: &Value| entry["operation"] == "Update" || ["kubectl", "helm"].contains(&entry.field("manager"));
    let mut earlier = entries(object).filter(|(_, entry)| is_earlier(entry)).peekable();
    let set = field_set(earlier.peek().map_or(&Value::Null, |_| our_entry(object)));
    let ours = owned(&set, object, ignore);
    let holds = |set: &Value, keys: &[&str]| {
        keys.iter()
            .try_fold(set, |set, key| set.get(key))
            .is_some_and(|leaf| leaf.as_object().is_some_and(|set| set.is_empty()))
    };
    let shares = |theirs: &Value| ours.iter().any(|keys| holds(theirs, keys));
    earlier.filter(|(_, entry)| shares(&field_set(entry))).map(|(index, _)| index).collect()
}

/// Who else last wrote to the object, its status aside.
pub fn last_other_writer(object: &Object) -> Option<&str> {
    let others = object
        .list("/metadata/managedFields")
        .iter()
        .filter(|entry| entry["manager"] != MANAGER && entry["subresource"] != "status");
    others.max_by_key(|entry| entry.field("time")).map(|entry| entry.field("manager"))
}

/// Drops the parts of `managedFields` that nothing here reads. Every entry keeps its index.
///
/// A set of fields becomes text. As a tree of small maps it takes more memory than the rest of its object.
pub fn slim(object: &mut Object) {
    let entries = object.edit().pointer_mut("/metadata/managedFields").and_then(Value::as_array_mut);
    for entry in entries.into_iter().flatten().filter_map(Value::as_object_mut) {
        match entry.get("subresource") {
            Some(subresource) if subresource == "status" => entry.retain(|key, _| key == "subresource"),
            _ => entry.retain(|key, _| key != "apiVersion" && key != "fieldsType"),
        }
        entry.entry("fieldsV1").and_modify(|set| *set = as_text(set).into());
    }
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    fn deployment(ours: Value, theirs: Value) -> Object {
        json!({"spec": {"replicas": 2, "containers": [{"name": "side", "image": "s"}, {"name": "web", "image": "w"}]},
            "metadata": {"managedFields": [
                {"manager": "kubelet", "operation": "Update", "subresource": "status", "fieldsV1": ours},
                {"manager": "yop", "operation": "Apply", "fieldsV1": ours},
                {"manager": "kubectl-edit", "operation": "Update", "fieldsV1": theirs}]}})
        .into()
    }

    #[test]
    fn losing_a_field_is_drift_unless_it_is_ignored() {
        let web = r#"k:{"name":"web"}"#;
        let before = deployment(
            json!({"f:spec": {"f:replicas": {}, "f:containers": {web: {".": {}, "f:image": {}}}}}),
            json!({}),
        );
        let after = deployment(json!({"f:spec": {"f:replicas": {}, "f:containers": {web: {".": {}}}}}), json!({}));
        for (ignore, same) in
            [("$.spec.containers[1].image", true), ("$.spec.containers[0].image", false), ("$.spec.replicas", false)]
        {
            let ignore = [Path::parse(ignore).unwrap()];
            assert_eq!(fingerprint(&before, &ignore) == fingerprint(&after, &ignore), same, "{}", ignore[0]);
        }
    }

    #[test]
    fn slimming_changes_no_answer() {
        let ours = json!({"f:spec": {"f:replicas": {}, "f:containers": {}}});
        let whole = deployment(ours.clone(), ours.clone());
        let mut slimmed = deployment(ours.clone(), ours);
        slim(&mut slimmed);
        // Status stores these hashes, so what goes into them is fixed.
        for (ignore, hashed) in [
            (Vec::new(), r#"{"f:spec":{"f:containers":{},"f:replicas":{}}}"#),
            (vec![Path::parse("$.spec.replicas").unwrap()], "f:spec\tf:containers\n"),
        ] {
            assert_eq!([&slimmed, &whole].map(|object| fingerprint(object, &ignore)), [digest(hashed), digest(hashed)]);
            assert_eq!(stale_co_owners(&slimmed, &ignore), [2]);
        }
    }

    #[test]
    fn only_an_entry_that_shares_a_field_is_a_co_owner() {
        let ours = json!({"f:spec": {"f:replicas": {}}});
        assert_eq!(stale_co_owners(&deployment(ours.clone(), ours.clone()), &[]), [2]);
        assert!(stale_co_owners(&deployment(ours, json!({"f:spec": {"f:paused": {}}})), &[]).is_empty());
    }
}
