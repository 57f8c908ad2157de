//! Reads `managedFields`, the server's record of who set what.
//!
//! When someone edits or removes a field that yop applied, the server takes that field out of yop's entry. Status
//! updates and foreign additions leave the entry alone. So a hash of the entry tells drift without a request.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::hash::digest;
use super::json::{JsonExt, as_text, is_within};
use super::lazy_json::LazyJson;
use super::object::Object;
use super::path::{Path, Segment};

pub const MANAGER: &str = "yop";
/// That of `yopctl migrate`.
pub const MIGRATOR: &str = "yopctl-migrate";

pub(super) fn entries(object: &Object) -> impl Iterator<Item = (usize, &Value)> {
    let all = object["metadata"]["managedFields"].as_array().into_iter().flatten().enumerate();
    all.filter(|(_, entry)| entry["subresource"].is_null())
}

pub(super) fn is_ours(entry: &Value) -> bool {
    entry["manager"] == MANAGER && entry["operation"] == "Apply"
}

/// An entry's fields, which [`slim`] may have left as text.
pub(super) fn field_set(entry: &Value) -> Cow<'_, Value> {
    let set = &entry["fieldsV1"];
    set.as_str().map_or(Cow::Borrowed(set), |text| Cow::Owned(serde_json::from_str(text).unwrap_or_default()))
}

pub(super) fn our_entry(object: &Object) -> &Value {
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
pub(super) fn step_to(member: &str, value: &Value) -> Option<Segment> {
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
        struct OfAllFields(String);
        return object.0.derived(|| OfAllFields(digest(as_text(&our_entry(object)["fieldsV1"])))).0.clone();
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

/// Whether the server has a record of an apply of yop's to this object.
pub fn has_our_entry(object: &Object) -> bool {
    !our_entry(object).is_null()
}

/// The entries that were written at this API version, which is not the object's own.
pub fn entries_at(object: &Object, api_version: &str) -> Vec<usize> {
    let all = object.list("/metadata/managedFields").iter().enumerate();
    all.filter(|(_, entry)| entry["apiVersion"] == api_version).map(|(index, _)| index).collect()
}

/// Who has set which parts of one object.
pub struct Owners<'a> {
    object: &'a Value,
    sets: Vec<(&'a str, Cow<'a, Value>)>,
}

impl<'a> Owners<'a> {
    pub fn of(object: &'a Object) -> Self {
        let sets = entries(object).map(|(_, entry)| (entry.field("manager"), field_set(entry)));
        Self { object: object.value(), sets: sets.collect() }
    }

    /// What a set holds at a place: the fields below it, or none if it owns the place as a whole.
    fn below<'s>(&self, mut set: &'s Value, place: &[Segment]) -> Option<&'s Value> {
        let mut value = self.object;
        for step in place {
            let members = set.as_object()?;
            if members.is_empty() {
                break;
            }
            set = members.iter().find(|(member, _)| step_to(member, value).as_ref() == Some(step))?.1;
            value = step.get(value)?;
        }
        Some(set)
    }

    /// The managers that have set a place, or something in it.
    pub fn at(&self, place: &[Segment]) -> Vec<&'a str> {
        self.sets.iter().filter(|(_, set)| self.below(set, place).is_some()).map(|(manager, _)| *manager).collect()
    }

    /// Whether the items of a list are owned one by one, so that an apply merges it.
    pub fn is_merged(&self, list: &[Segment]) -> bool {
        self.sets.iter().any(|(_, set)| self.below(set, list).is_some_and(|items| *items != json!({})))
    }
}

/// A rendered field that has another value now, and who gave it that.
pub fn taken_over<'a>(rendered: &Object, live: &'a Object) -> Option<(&'a str, Vec<Segment>)> {
    let owners = Owners::of(live);
    let mut pending = vec![(rendered.value(), live.value(), Vec::new())];
    while let Some((ours, theirs, place)) = pending.pop() {
        let managers = owners.at(&place);
        let is_whole = !(ours.is_object() || (ours.is_array() && owners.is_merged(&place)));
        if is_whole
            && !is_within(ours, theirs)
            && !managers.contains(&MANAGER)
            && let Some(manager) = managers.first()
        {
            return Some((manager, place));
        }
        for (step, inner) in Segment::below(ours).filter(|_| !is_whole) {
            let named =
                |name: &Value| theirs.list("").iter().position(|item| item["name"] == *name).map(Segment::Index);
            let step = inner.get("name").filter(|_| ours.is_array()).and_then(named).unwrap_or(step);
            if let Some(other) = step.get(theirs).filter(|other| *other != inner) {
                pending.push((inner, other, [&place[..], &[step]].concat()));
            }
        }
    }
    None
}

/// Who else last wrote to the object, its status aside.
pub fn last_other_writer(object: &Object) -> Option<&str> {
    let others = object
        .list("/metadata/managedFields")
        .iter()
        .filter(|entry| entry["manager"] != MANAGER && entry["subresource"] != "status");
    others.max_by_key(|entry| entry.field("time")).map(|entry| entry.field("manager"))
}

/// Whether `yopctl migrate` has changed an owner reference, and has yet to give that field back to its manager.
pub fn is_being_migrated(object: &Object) -> bool {
    last_other_writer(object) == Some(MIGRATOR)
}

/// Drops the parts of a child's `managedFields` that nothing here reads. Every entry keeps its index.
///
/// A set of fields becomes text. As a tree of small maps it takes more memory than the rest of its object.
pub fn slim(object: &mut Object) {
    let slimmed = |entry: &LazyJson| {
        let is_status = entry.value_at(&["subresource"]) == "status";
        let kept = entry.members().iter().filter(|(key, part)| match key.as_str() {
            "apiVersion" => *part.value() != object["apiVersion"],
            "fieldsType" => false,
            _ => !is_status || key == "subresource",
        });
        let value = |(key, part): &(String, LazyJson)| match key == "fieldsV1" && part.bytes().starts_with(b"{") {
            true => (key.clone(), Value::from(String::from_utf8_lossy(&part.sorted_text()))),
            false => (key.clone(), part.to_value()),
        };
        Value::from_iter(kept.map(value))
    };
    let entries = Vec::from_iter(lazy_entries(object).iter().map(slimmed));
    replace_entries(object, entries);
}

fn lazy_entries(object: &Object) -> &[LazyJson] {
    let entries = object.0.get("metadata").and_then(|metadata| metadata.get("managedFields"));
    entries.map_or(&[], LazyJson::items)
}

/// The old entries are never decoded.
fn replace_entries(object: &mut Object, entries: Vec<Value>) {
    object.0.remove(&["metadata", "managedFields"]);
    if !entries.is_empty() {
        object["metadata"]["managedFields"] = entries.into();
    }
}

/// Drops all of a parent's `managedFields` but the names that [`has_set_status_field`] and [`has_set_condition`] read.
pub fn slim_parent(parent: &mut Object) {
    let is_our_status =
        |entry: &&LazyJson| entry.value_at(&["manager"]) == MANAGER && entry.value_at(&["subresource"]) == "status";
    let set = lazy_entries(parent).iter().find(is_our_status).map(|entry| entry.value_at(&["fieldsV1", "f:status"]));
    let mut set = set.and_then(Value::as_object).cloned().unwrap_or_default();
    set.retain(|member, _| ![".", "f:observedGeneration", "f:children"].contains(&member.as_str()));
    for (member, inner) in &mut set {
        let mut conditions = inner.as_object().filter(|_| member == "f:conditions").cloned().unwrap_or_default();
        conditions.retain(|member, _| member.starts_with("k:"));
        conditions.values_mut().for_each(|fields| *fields = json!({}));
        *inner = conditions.into();
    }
    let entry = json!({"manager": MANAGER, "subresource": "status", "fieldsV1": {"f:status": set}});
    replace_entries(parent, Vec::from_iter((!set.is_empty()).then_some(entry)));
}

fn status_set(parent: &Object) -> &Value {
    let mut entries = parent.list("/metadata/managedFields").iter();
    let ours = entries.find(|entry| entry["manager"] == MANAGER && entry["subresource"] == "status");
    ours.map_or(&Value::Null, |entry| &entry["fieldsV1"]["f:status"])
}

fn condition_member(name: &str) -> String {
    format!("k:{}", json!({"type": name}))
}

/// Whether it was yop that wrote this field of a parent's status, in whichever release of the bundle.
pub fn has_set_status_field(parent: &Object, name: &str) -> bool {
    !status_set(parent)[format!("f:{name}")].is_null()
}

/// The same for a condition. The server records that only if the CRD keys the list by `type`.
pub fn has_set_condition(parent: &Object, name: &str) -> bool {
    !status_set(parent)["f:conditions"][condition_member(name)].is_null()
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
