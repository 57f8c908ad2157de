//! What Kubernetes' workloads say about their pods.

use std::collections::BTreeSet;

use serde_json::Value;

use super::json::JsonExt;
use super::object::Object;
use super::path::Segment;

/// Where a workload has its pod's spec, as a JSON pointer.
pub fn pod_spec(object: &Object) -> Option<&'static str> {
    let places = ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec", "/spec"];
    places.into_iter().find(|place| object.at(place)["containers"].is_array())
}

/// Whether pods of an earlier template may still be running. `None` for a kind that does not count them.
pub fn has_old_pods(object: &Object) -> Option<bool> {
    let count = |field: &str| object["status"][field].as_i64().unwrap_or(0);
    let (all, updated) = match (object.kind().group(), object.field("kind")) {
        ("apps", "Deployment" | "StatefulSet") => (count("replicas"), count("updatedReplicas")),
        ("apps", "DaemonSet") => (count("currentNumberScheduled"), count("updatedNumberScheduled")),
        ("batch", "CronJob") => return Some(!object.list("/status/active").is_empty()),
        _ => return None,
    };
    let is_unseen = Some(count("observedGeneration")) < object.generation();
    Some(all > 0 && (is_unseen || updated < all))
}

/// Every text in an object's spec that could be the name of another object.
pub fn mentioned_names(object: &Object) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut pending: Vec<&Value> = vec![&object["spec"]];
    while let Some(value) = pending.pop() {
        names.extend(value.as_str());
        let is_labels = |step: &Segment| matches!(step, Segment::Key(key) if key == "labels" || key == "selector");
        pending.extend(Segment::below(value).filter(|(step, _)| !is_labels(step)).map(|(_, inner)| inner));
    }
    names
}
