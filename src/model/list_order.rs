//! The order of the named items in lists. `managedFields` do not record it, but it matters: a variable in `env` can
//! refer only to those before it.

use serde_json::Value;

use super::hash::digest;
use super::json::encode;
use super::kinds;
use super::object::Object;

/// The lists that count in a custom kind, whose controller is free to sort the others.
const IN_POD_SPECS: [&str; 2] = ["env", "initContainers"];

/// A hash of the order in which `live` has the rendering's items. `None` if that is the rendering's own order.
pub fn hash(rendered: &Object, live: &Object) -> Option<String> {
    // A live object is nearly always compared with the same rendering again.
    struct AgainstFirst([u8; 16], Option<String>);
    let AgainstFirst(first, hash) = live.0.derived(|| AgainstFirst(*rendered.0.digest(), work_out(rendered, live)));
    if first == rendered.0.digest() { hash.clone() } else { work_out(rendered, live) }
}

fn work_out(rendered: &Object, live: &Object) -> Option<String> {
    let mut reordered = Vec::new();
    // A PodTemplate has no spec of its own.
    for key in ["spec", "template"] {
        compare(&rendered[key], &live[key], "", kinds::is_builtin(&rendered.kind()), &mut reordered);
    }
    (!reordered.is_empty()).then(|| digest(encode(&reordered)))
}

fn compare<'a>(rendered: &'a Value, live: &'a Value, key: &str, all_count: bool, reordered: &mut Vec<Vec<&'a str>>) {
    let names = |items: &'a [Value]| Vec::from_iter(items.iter().filter_map(|item| item["name"].as_str()));
    match (rendered, live) {
        (Value::Object(map), _) => {
            map.iter().for_each(|(key, inner)| compare(inner, &live[key], key, all_count, reordered));
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            let mut wanted = names(ours);
            let mut found = names(theirs);
            found.retain(|name| wanted.contains(name));
            wanted.retain(|name| found.contains(name));
            if found != wanted && (all_count || IN_POD_SPECS.contains(&key)) {
                reordered.push(found);
            }
            for item in ours.iter().filter(|item| item["name"].is_string()) {
                if let Some(other) = theirs.iter().find(|other| other["name"] == item["name"]) {
                    compare(item, other, "", all_count, reordered);
                }
            }
        }
        _ => {}
    }
}
