//! The parts of a resource's status that others have set, and that yop leaves as they are.

use serde_json::{Map, Value};

use crate::model::json::JsonExt;
use crate::model::managed_fields;
use crate::model::object::Object;
use crate::project::Bundle;

/// The conditions of the operators that yop takes over from: their types, and the reasons that those operators give.
/// Other controllers use some of the same types.
const PREDECESSORS: [(&str, &str); 3] = [
    // Operator SDK's Helm operator.
    (
        "Initialized Deployed ReleaseFailed Irreconcilable",
        "InstallSuccessful UpgradeSuccessful UninstallSuccessful InstallError UpgradeError ReconcileError UninstallError",
    ),
    // Its Ansible operator.
    ("Running Successful Failure", "Running Successful Failed UnknownFailed"),
    // kro.
    ("InstanceSynced InstanceManaged GraphResolved ResourcesReady", "*"),
];
/// The Helm operator keeps a release's whole manifest here, with its Secrets.
const HELM_RELEASE: &str = "deployedRelease";

pub fn fields(bundle: &Bundle, parent: &Object) -> Map<String, Value> {
    let is_ours = |name: &str| {
        ["observedGeneration", "conditions", "children", HELM_RELEASE].contains(&name)
            || bundle.status.iter().any(|field| field.name == name)
            || managed_fields::has_set_status_field(parent, name)
    };
    let all = parent["status"].as_object().into_iter().flatten();
    all.filter(|(name, _)| !is_ours(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub fn conditions(bundle: &Bundle, parent: &Object) -> Vec<Value> {
    let is_ours = |condition: &Value| {
        let name = condition.field("type");
        ["Ready", "Reconciling", "Stalled", "Paused"].contains(&name)
            || bundle.conditions.iter().any(|own| own.name == name)
            || managed_fields::has_set_condition(parent, name)
            || looks_like_ours(condition, parent)
    };
    parent.list("/status/conditions").iter().filter(|one| !is_ours(one) && !is_a_predecessors(one)).cloned().collect()
}

/// Under some CRDs the server does not record who set which condition. One that an earlier release of the bundle had
/// then shows by its form: one of yop's reasons, and the generation that yop's Ready has.
fn looks_like_ours(condition: &Value, parent: &Object) -> bool {
    !managed_fields::has_set_condition(parent, "Ready")
        && parent["status"]["children"].is_array()
        && ["Succeeded", "Progressing", "ChildFailed", "RenderFailed"].contains(&condition.field("reason"))
        && condition["observedGeneration"].is_number()
        && condition["observedGeneration"] == parent.condition("Ready")["observedGeneration"]
}

fn is_a_predecessors(condition: &Value) -> bool {
    let has = |list: &str, word: &str| list.split(' ').any(|one| one == word || one == "*");
    let reason = condition.field("reason");
    PREDECESSORS
        .iter()
        .any(|(types, reasons)| has(types, condition.field("type")) && (reason.is_empty() || has(reasons, reason)))
}
