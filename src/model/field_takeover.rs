//! Takes over the fields that another writer has set, as if yop had applied them. An apply then removes those that it
//! does not give. The objects here have their whole `managedFields`.

use serde_json::{Value, json};

use super::json::{JsonExt, merge};
use super::managed_fields::{MANAGER, entries, is_ours, our_entry, step_to};
use super::object::Object;
use super::path::Segment;

/// Takes over from the writers that have set `annotation`. `given` is what they sent.
///
/// They also own the defaults that the server filled in. Those are left to nobody: a default that is removed is worked
/// out anew, and an `imagePullPolicy` that came out otherwise would restart the pods.
pub fn take_over(object: &mut Object, annotation: &str, given: &Value) {
    let has_set_it =
        |entry: &Value| entry.at("/fieldsV1/f:metadata/f:annotations").get(format!("f:{annotation}")).is_some();
    let writers = Vec::from_iter(
        entries(object).filter(|(_, entry)| has_set_it(entry)).map(|(_, entry)| entry["manager"].clone()),
    );
    let version = object["apiVersion"].clone();
    let Some(Value::Array(all)) = object.edit().pointer_mut("/metadata/managedFields") else { return };
    let is_taken =
        |entry: &mut Value| entry["subresource"].is_null() && (is_ours(entry) || writers.contains(&entry["manager"]));
    let mut ours = Value::Null;
    for mut entry in all.extract_if(.., is_taken) {
        if !is_ours(&entry) {
            keep_given(&mut entry["fieldsV1"], given);
        }
        merge(&mut ours, &entry);
    }
    if !ours.is_null() {
        merge(&mut ours, &json!({"manager": MANAGER, "operation": "Apply", "apiVersion": version}));
        all.push(ours);
    }
}

/// Cuts a field set down to the fields that are in `given`.
fn keep_given(set: &mut Value, given: &Value) {
    let Some(members) = set.as_object_mut() else { return };
    members.retain(|member, inner| {
        let Some(value) = part(member, given) else { return false };
        let had_members = inner.as_object().is_some_and(|inner| !inner.is_empty());
        keep_given(inner, value);
        // An item of a list is owned as such. A map is owned only through what is in it.
        if member.starts_with("k:") && had_members {
            inner["."] = json!({});
        }
        !had_members || *inner != json!({})
    });
}

/// What a member of a field set names in a value that was sent. An item may lack a key that has a default.
fn part<'a>(member: &str, given: &'a Value) -> Option<&'a Value> {
    let keys = member.strip_prefix("k:").and_then(|text| serde_json::from_str::<Value>(text).ok());
    let Some(Value::Object(keys)) = keys else {
        return step_to(member, given)?.get(given).filter(|value| !value.is_null());
    };
    given.as_array()?.iter().find(|item| {
        keys.keys().any(|key| !item[key].is_null())
            && keys.iter().all(|(key, value)| item[key].is_null() || item[key] == *value)
    })
}

/// Removes from `applied` what yop owned in `before`, no longer applies, and shares with nobody. The server does that
/// itself, unless it never saw `before`.
pub fn drop_withdrawn(before: &Object, applied: &mut Object) {
    fn drop_in(value: &mut Value, old: &Value, new: &Value, others: &[&Value]) {
        for (member, inner) in old.as_object().into_iter().flatten() {
            let Some(step) = step_to(member, value) else { continue };
            let others = Vec::from_iter(others.iter().filter_map(|set| set.get(member)));
            match (step, &mut *value) {
                (step, value) if new.get(member).is_some() || !others.is_empty() => {
                    step.get_mut(value).into_iter().for_each(|value| drop_in(value, inner, &new[member], &others));
                }
                (Segment::Key(key), Value::Object(map)) => drop(map.remove(&key)),
                (Segment::Index(at), Value::Array(items)) => drop(items.remove(at)),
                _ => {}
            }
        }
    }
    let others =
        Vec::from_iter(entries(before).filter(|(_, entry)| !is_ours(entry)).map(|(_, entry)| &entry["fieldsV1"]));
    let new = our_entry(applied)["fieldsV1"].clone();
    drop_in(applied.edit(), &our_entry(before)["fieldsV1"], &new, &others);
}
