//! The paths of a child that are left to others.

use serde_json::Value;

use crate::model::json::take;
use crate::model::path::{Path, Segment};

/// A rendering without its ignored paths.
pub fn left_out(rendered: &Value, ignore: &[Path]) -> Value {
    without(rendered, ignore.iter().flat_map(|path| path.locate(rendered)).collect())
}

/// A rendering with the live values at its ignored paths. Leaving one out would reset it if yop were its only owner.
///
/// A list item that is new, such as a container, is only now being created, and so gets what is rendered.
pub fn as_live(rendered: &Value, live: &Value, ignore: &[Path]) -> Value {
    let places = ignore.iter().flat_map(|path| path.locate(rendered));
    let mut object = without(rendered, places.filter(|steps| !is_in_new_item(rendered, live, steps)).collect());
    for steps in ignore.iter().flat_map(|path| path.locate(live)) {
        copy(live, &mut object, &steps);
    }
    object
}

fn without(object: &Value, mut places: Vec<Vec<Segment>>) -> Value {
    places.sort();
    places.dedup();
    let mut object = object.clone();
    for (last, outer) in places.iter().rev().filter_map(|steps| steps.split_last()) {
        match (last, outer.iter().try_fold(&mut object, |value, step| step.get_mut(value))) {
            (Segment::Key(key), Some(map)) => {
                take(map, "", key);
            }
            (Segment::Index(at), Some(Value::Array(items))) if *at < items.len() => {
                items.remove(*at);
            }
            _ => {}
        }
    }
    object
}

/// Where an item is in another list: by its name if it has one, as an admission webhook may have put others between.
fn counterpart(item: &Value, at: usize, others: &[Value]) -> Option<usize> {
    match item.get("name") {
        Some(name) => others.iter().position(|other| other["name"] == *name),
        None => Some(at).filter(|at| *at < others.len()),
    }
}

fn is_in_new_item(rendered: &Value, live: &Value, steps: &[Segment]) -> bool {
    match steps {
        [] | [_] => false,
        [Segment::Key(key), rest @ ..] => is_in_new_item(&rendered[key], &live[key], rest),
        [Segment::Index(at), rest @ ..] => counterpart(&rendered[at], *at, live.as_array().map_or(&[], Vec::as_slice))
            .is_none_or(|found| is_in_new_item(&rendered[at], &live[found], rest)),
    }
}

fn copy(from: &Value, to: &mut Value, steps: &[Segment]) {
    let Some((step, rest)) = steps.split_first() else { return *to = from.clone() };
    let Some(inner) = step.get(from) else { return };
    match (step, to) {
        (Segment::Key(key), Value::Object(map)) => {
            let through_maps = rest.iter().all(|step| matches!(step, Segment::Key(_)));
            if through_maps || map.contains_key(key) {
                copy(inner, map.entry(key).or_insert_with(|| Value::Object(Default::default())), rest);
            }
        }
        (Segment::Index(at), Value::Array(items)) => match counterpart(inner, *at, items) {
            Some(found) if !rest.is_empty() || inner.get("name").is_some() => copy(inner, &mut items[found], rest),
            _ if rest.is_empty() => items.insert(items.len().min(*at), inner.clone()),
            _ => {}
        },
        _ => {}
    }
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    #[test]
    fn an_item_keeps_its_live_value_wherever_it_has_moved_and_a_new_one_gets_its_rendering() {
        let item =
            |name: &str, value: &str| json!({"name": name, "image": value, "env": [{"name": "A", "value": value}]});
        let live = json!({"containers": [item("web", "live")]});
        let rendered = json!({"containers": [item("side", "rendered"), item("web", "rendered")]});
        for at in ["*", "0"] {
            let ignore =
                ["image", "env[?@.name=='A']"].map(|end| Path::parse(&format!("$.containers[{at}].{end}")).unwrap());
            assert_eq!(
                as_live(&rendered, &live, &ignore),
                json!({"containers": [item("side", "rendered"), item("web", "live")]})
            );
        }
    }
}
