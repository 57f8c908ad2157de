//! The parts of a resource's status that others have set, and that yop leaves as they are.

use serde_json::{Map, Value};

use super::helm_operator;
use crate::model::json::JsonExt;
use crate::model::managed_fields;
use crate::model::object::Object;
use crate::project::ServedKind;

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

/// What yop sets in every status.
pub const CORE_FIELDS: [&str; 3] = ["observedGeneration", "conditions", "children"];
pub const CORE_CONDITIONS: [&str; 4] = ["Ready", "Reconciling", "Stalled", "Paused"];

pub fn fields(served: &ServedKind, parent: &Object) -> Map<String, Value> {
    let bundle = &served.bundle;
    let is_ours = |name: &str| {
        CORE_FIELDS.contains(&name)
            || name == HELM_RELEASE
            || (name == "revision" && served.rollout.is_some())
            || bundle.status.iter().any(|field| field.name == name)
            || managed_fields::has_set_status_field(parent, name)
    };
    let status = parent.status();
    status
        .members()
        .iter()
        .filter(|(name, _)| !is_ours(name))
        .map(|(name, part)| (name.clone(), part.to_value()))
        .collect()
}

/// They are to stand before yop's own.
pub fn conditions(served: &ServedKind, parent: &Object) -> Vec<Value> {
    let bundle = &served.bundle;
    let is_ours = |condition: &Value| {
        let name = condition.field("type");
        CORE_CONDITIONS.contains(&name)
            || (name == "Held" && served.rollout.is_some())
            || helm_operator::sets_condition(bundle, name)
            || bundle.conditions.iter().any(|own| own.name == name)
            || managed_fields::has_set_condition(parent, name)
    };
    // Under some CRDs the server records only who last wrote the whole list. If that was yop, its own start at Ready.
    let wrote_whole_list = managed_fields::has_set_status_field(parent, "conditions")
        && !managed_fields::has_set_condition(parent, "Ready");
    let stored = parent.list("/status/conditions").iter().take_while(|one| !wrote_whole_list || one["type"] != "Ready");
    stored.filter(|one| !is_ours(one) && !is_a_predecessors(one)).cloned().collect()
}

fn is_a_predecessors(condition: &Value) -> bool {
    let has = |list: &str, word: &str| list.split(' ').any(|one| one == word || one == "*");
    let reason = condition.field("reason");
    PREDECESSORS
        .iter()
        .any(|(types, reasons)| has(types, condition.field("type")) && (reason.is_empty() || has(reasons, reason)))
}
