//! Fields of a spec that have got another name, and how a value under an old name comes to stand under the new one.

use serde_json::{Value, json};

use crate::model::json::{map_at, take};

/// The keys that lead from a spec to one of its fields.
pub type FieldPath = Vec<String>;

pub struct Rename {
    pub new: FieldPath,
    /// If a resource has several of these, the first wins.
    pub old: Vec<FieldPath>,
}

impl Rename {
    /// The new name, and then the old ones.
    pub fn names(&self) -> impl Iterator<Item = &FieldPath> {
        [&self.new].into_iter().chain(&self.old)
    }
}

pub(super) fn value_at<'a>(value: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(value, |value, key| &value[key])
}

/// The schema of the field at `path`, or null.
pub fn field_at<'a>(schema: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(schema, |schema, key| &schema["properties"][key])
}

/// Moves each value from its old name to its new one, unless that has a value. `schema` knows only the new names, and
/// may be null.
pub fn fold(renames: &[Rename], schema: &Value, spec: &mut Value) {
    let mut moves = Vec::new();
    for rename in renames {
        let values = Vec::from_iter(rename.old.iter().filter_map(|old| remove(spec, schema, old)));
        let is_given = !value_at(spec, &rename.new).is_null();
        moves.extend(values.into_iter().find(|value| !value.is_null() && !is_given).map(|value| (&rename.new, value)));
    }
    for (path, value) in moves {
        let mut place = &mut *spec;
        for (depth, key) in path.iter().enumerate() {
            let default = || field_at(schema, &path[..=depth])["default"].clone();
            place = map_at(place, &[]).entry(key).or_insert_with(default);
        }
        *place = value;
    }
}

/// Takes a value out, along with each group that was there only to hold it.
pub(super) fn remove(value: &mut Value, schema: &Value, path: &[String]) -> Option<Value> {
    let (key, rest) = path.split_first()?;
    if rest.is_empty() {
        return take(value, "", key);
    }
    let inner = &schema["properties"][key];
    let removed = remove(value.get_mut(key)?, inner, rest);
    if inner.is_null() && value[key] == json!({}) {
        take(value, "", key);
    }
    removed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_name_fills_the_new_one_and_the_new_one_wins() {
        let path = |text: &str| FieldPath::from_iter(text.split('.').map(str::to_owned));
        let renames =
            [("replicas", &["count", "size"][..]), ("ingress.host", &["host"]), ("ingress.port", &["web.port"])]
                .map(|(new, old)| Rename { new: path(new), old: old.iter().map(|old| path(old)).collect() });
        let schema = json!({"properties": {"ingress": {"default": {"class": "a", "port": 80}}}});
        for (given, expected) in [
            (json!({}), json!({})),
            (json!({"size": 0}), json!({"replicas": 0})),
            (json!({"size": 2, "replicas": 3}), json!({"replicas": 3})),
            (json!({"size": 2, "replicas": null}), json!({"replicas": 2})),
            (json!({"size": 2, "count": 4}), json!({"replicas": 4})),
            (json!({"host": "h", "ingress": {"class": "b"}}), json!({"ingress": {"class": "b", "host": "h"}})),
            (json!({"host": "h", "web": {"port": 1}}), json!({"ingress": {"class": "a", "host": "h", "port": 1}})),
            (json!({"web": 1}), json!({"web": 1})),
        ] {
            let mut spec = given.clone();
            fold(&renames, &schema, &mut spec);
            assert_eq!(spec, expected, "{given}");
        }
    }
}
