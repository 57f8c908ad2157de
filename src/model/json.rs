//! Helpers for JSON values of any kind.

use serde::Serialize;
use serde_json::{Map, Value};

/// Reads inside JSON. What is missing, or of another type, reads as null or as empty.
pub trait JsonExt {
    /// The value at a path of keys such as `/metadata/name`.
    fn at(&self, pointer: &str) -> &Value;

    /// The text under one key.
    fn field(&self, key: &str) -> &str;

    fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }
}

impl JsonExt for Value {
    fn at(&self, pointer: &str) -> &Value {
        pointer.split('/').skip(1).fold(self, |value, key| &value[key])
    }

    fn field(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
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
    merge_owned(base, over.clone());
}

/// [`merge`] that moves the parts of `over` into `base`, and so makes no copy of a large value.
pub fn merge_owned(base: &mut Value, over: Value) {
    let Value::Object(over) = over else {
        *base = over;
        return;
    };
    let base = map_at(base, &[]);
    for (key, value) in over {
        if value.is_null() {
            base.remove(&key);
        } else {
            merge_owned(base.entry(key).or_insert(Value::Null), value);
        }
    }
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

/// A value as it reads inside a longer text.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default(), str::to_owned)
}

/// Compact JSON. Unlike `to_string`, this does not go through a formatter.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("JSON data always serializes")
}

/// The JSON of a list, from that of its items.
pub fn list_of(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    [b"[", &bstr::join(",", items)[..], b"]"].concat()
}

/// The same JSON text, with these characters written as `\u` escapes. They must occur only inside strings.
pub fn escaped(json: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let mut text = String::with_capacity(json.len());
    for c in json.chars() {
        if is_escaped(c) {
            text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            text.push(c);
        }
    }
    text
}

/// JSON text that is valid YAML too. YAML takes some characters for line breaks, and refuses others.
pub fn escaped_for_yaml(json: &str) -> String {
    escaped(json, |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'))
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

/// The places in `sent` that `stored` lacks. `at` is the name of `sent` itself.
pub fn missing_paths(sent: &Value, stored: &Value, at: &str) -> Vec<String> {
    let mut places: Vec<String> = match (sent, stored) {
        (_, Value::Null) => vec![at.to_owned()],
        (Value::Object(map), _) => {
            map.iter().flat_map(|(key, inner)| missing_paths(inner, &stored[key], &format!("{at}.{key}"))).collect()
        }
        (Value::Array(items), _) => items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| missing_paths(item, &stored[index], &format!("{at}[]")))
            .collect(),
        _ => Vec::new(),
    };
    places.sort();
    places.dedup();
    places
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    /// It has few keys, so that two values often share some.
    pub fn any_json() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            Just(Value::from(0.5)),
            r#"[a{}\[\],"\\<é]{0,4}"#.prop_map(Value::from),
        ];
        scalar.prop_recursive(3, 16, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map("[a-c]", inner, 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn merging_is_a_json_merge_patch(mut base in any_json(), over in any_json()) {
            let mut expected = base.clone();
            json_patch::merge(&mut expected, &over);
            super::merge(&mut base, &over);
            prop_assert_eq!(base, expected);
        }
    }
}
