//! What must hold of every status that yop writes. Each resource that a test reads passes through this.

use serde_json::Value;

use super::{items, text};

const REASONS: [&str; 9] = [
    "Succeeded",
    "Progressing",
    "WaitingForInput",
    "RenderFailed",
    "ApplyFailed",
    "ChildFailed",
    "OwnershipConflict",
    "Forbidden",
    "Deleting",
];

pub fn condition<'a>(resource: &'a Value, name: &str) -> &'a Value {
    items(&resource["status"]["conditions"]).iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}

#[track_caller]
pub fn check(resource: &Value) {
    let (status, conditions) = (&resource["status"], items(&resource["status"]["conditions"]));
    let require = |holds: bool, rule: &str| assert!(holds, "status breaks the rule that {rule}:\n{resource:#}");
    // The Helm operator writes such a status.
    if conditions.is_empty() || !status["deployedRelease"].is_null() {
        return;
    }
    let [ready, reconciling, stalled] = ["Ready", "Reconciling", "Stalled"].map(|name| condition(resource, name));
    let is_ready = ready["status"] == "True";
    require(REASONS.contains(&text(&ready["reason"])), "Ready is there, with a documented reason");
    require(is_ready == (ready["reason"] == "Succeeded"), "Ready is true exactly when its reason is Succeeded");
    require(!text(&ready["message"]).is_empty(), "Ready has a message");
    let active = [reconciling, stalled].iter().filter(|condition| !condition.is_null()).count();
    require(active == usize::from(!is_ready), "exactly one of Ready, Reconciling and Stalled is true");
    // It says which generation is deployed, which may be an earlier one.
    for one in conditions.iter().filter(|one| one["type"] != "Deployed" || is_ready) {
        let only_while_true = ["Reconciling", "Stalled", "Paused", "Held"].contains(&text(&one["type"]));
        require(
            one["status"] == "True" || (one["status"] == "False" && !only_while_true),
            "each condition has a valid status",
        );
        require(conditions.iter().filter(|other| other["type"] == one["type"]).count() == 1, "no type appears twice");
        require(text(&one["lastTransitionTime"]).parse::<jiff::Timestamp>().is_ok(), "each condition has a time");
        require(
            !text(&one["reason"]).is_empty() && text(&one["message"]).chars().count() <= 1100,
            "each condition has a reason, and a short message",
        );
        require(
            one["observedGeneration"].as_i64() <= resource["metadata"]["generation"].as_i64(),
            "no generation is from the future",
        );
        require(
            status["observedGeneration"].is_null() || one["observedGeneration"] == status["observedGeneration"],
            "all parts are about one generation",
        );
    }
    for child in items(&status["children"]) {
        require(
            !is_ready || child["ready"] == true || child["leftover"] == true,
            "a ready resource has only ready children",
        );
        require(child["ready"] == true || !text(&child["message"]).is_empty(), "a child that is not ready says why");
    }
}
