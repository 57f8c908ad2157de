//! Tells drift with nothing remembered: whoever edits or removes a field takes it out of yop's `managedFields`.

use serde_json::{Map, Value};

use super::json::JsonExt;
use super::managed_fields::{field_set, our_entry, step_to};
use super::object::Object;
use super::quantity;

/// Whether yop still owns each field of what it has `applied` to this object.
pub fn owns_all(live: &Object, applied: &Value) -> bool {
    let set = field_set(our_entry(live));
    let mut recorded = applied.as_object().cloned().unwrap_or_default();
    recorded.retain(|key, _| !["apiVersion", "kind", "status"].contains(&key.as_str()));
    if let Some(Value::Object(metadata)) = recorded.get_mut("metadata") {
        metadata.retain(|key, _| !["name", "namespace"].contains(&key.as_str()));
    }
    has_keys(&set, &recorded, live.value())
}

fn has_keys(set: &Value, applied: &Map<String, Value>, live: &Value) -> bool {
    applied.iter().all(|(key, inner)| match set.get(format!("f:{key}")) {
        Some(members) => covers(members, inner, &live[key]),
        None => is_empty(inner),
    })
}

fn covers(set: &Value, applied: &Value, live: &Value) -> bool {
    match (applied, set.as_object().filter(|members| !members.is_empty())) {
        (Value::Object(map), Some(_)) => has_keys(set, map, live),
        (Value::Array(items), Some(members)) => items.iter().all(|item| {
            let stored = |member: &str| step_to(member, live).and_then(|step| step.get(live)).unwrap_or(&Value::Null);
            members.iter().any(|(member, inner)| stands_for(member, item) && covers(inner, item, stored(member)))
        }),
        // A map that is owned as a whole looks like one whose keys have all been taken.
        (Value::Object(_), None) => is_stored_as(applied, live),
        _ => true,
    }
}

/// Whether a member of a set is this item of a list. The server fills in those keys that have defaults.
fn stands_for(member: &str, item: &Value) -> bool {
    match member.split_once(':').and_then(|(_, text)| serde_json::from_str(text).ok()) {
        Some(Value::Object(keys)) => keys.iter().all(|(key, value)| item[key].is_null() || item[key] == *value),
        Some(value) => value == *item,
        None => false,
    }
}

/// The server adds defaults, leaves out what is zero, and writes quantities in its own way.
fn is_stored_as(applied: &Value, live: &Value) -> bool {
    match applied {
        Value::Object(map) => map.iter().all(|(key, inner)| is_stored_as(inner, &live[key])),
        Value::Array(items) => {
            items.len() == live.list("").len() && items.iter().zip(live.list("")).all(|(a, b)| is_stored_as(a, b))
        }
        _ if live.is_null() => applied.is_null() || *applied == false || *applied == 0 || *applied == "",
        _ => applied == live || quantity::nanos(applied).is_some_and(|size| Some(size) == quantity::nanos(live)),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().all(is_empty),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_has_left_the_entry_is_drift() {
        let port = r#"k:{"port":80,"protocol":"TCP"}"#;
        let ports = json!({"ports": [{"port": 80, "name": "web"}]});
        let map = json!({"limits": {"cpu": "0.5"}});
        for (applied, set, live, is_owned) in [
            (json!({"a": 1, "b": {}}), json!({"f:a": {}}), json!({"a": 1}), true),
            (json!({"a": 1, "b": 2}), json!({"f:a": {}}), json!({"a": 1, "b": 3}), false),
            (ports.clone(), json!({"f:ports": {port: {".": {}, "f:port": {}, "f:name": {}}}}), ports.clone(), true),
            (ports.clone(), json!({"f:ports": {port: {".": {}, "f:port": {}}}}), ports.clone(), false),
            (json!({"ports": [{"port": 80}, {"port": 81}]}), json!({"f:ports": {port: {"f:port": {}}}}), ports, false),
            (json!({"set": ["a", "b"]}), json!({"f:set": {r#"v:"a""#: {}}}), json!({"set": ["a"]}), false),
            (map.clone(), json!({"f:limits": {}}), json!({"limits": {"cpu": "500m"}}), true),
            (map, json!({"f:limits": {}}), json!({"limits": {"cpu": "1"}}), false),
        ] {
            let entry = json!({"manager": "yop", "operation": "Apply", "fieldsV1": {"f:spec": set}});
            let live = Object::from(json!({"metadata": {"managedFields": [entry]}, "spec": live}));
            let applied = json!({"kind": "Service", "metadata": {"name": "a"}, "spec": applied});
            assert_eq!(owns_all(&live, &applied), is_owned, "{applied} in {live:?}");
        }
    }
}
