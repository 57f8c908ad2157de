//! What a kind that a chart serves has of Operator SDK's Helm operator: its conditions, and its period for one resource.

use std::time::Duration;

use serde_json::Value;

use super::conditions::{Condition, generation};
use crate::model::helm_marks::RECONCILE_PERIOD;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::quantity;
use crate::model::redact::{Redactor, quoted};
use crate::project::Bundle;
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::plan::{Facts, Plan};

/// Whether [`conditions`] is in charge of the condition of this name.
pub fn sets_condition(bundle: &Bundle, name: &str) -> bool {
    bundle.sole_chart().is_some() && ["Initialized", "Deployed", "ReleaseFailed"].contains(&name)
}

/// The messages of `blockers` are redacted already.
pub fn conditions(plan: &Plan, blockers: &[Blocker], redactor: &Redactor) -> Vec<Value> {
    let Facts { setup, observed, desired, .. } = plan.facts;
    if setup.bundle().sole_chart().is_none() {
        return Vec::new();
    }
    let parent = observed.parent;
    let stored = |condition: Condition| condition.to_json(parent, observed.now);
    let before = parent.condition("Deployed");
    let was_deployed = before["status"] == "True";
    let release =
        desired.releases.values().next().filter(|release| release.is_complete() && plan.all_sources_are_applied());

    let (deployed, failure) = match release {
        _ if parent.is_terminating() => {
            let waiting =
                Condition::new("Deployed", false, "UninstallSuccessful", "waiting until all children are deleted");
            (Some(stored(waiting)), Some("UninstallError"))
        }
        Some(release) => {
            let reason =
                if was_deployed && is_upgrade(plan, before) { "UpgradeSuccessful" } else { "InstallSuccessful" };
            (
                Some(stored(Condition::new("Deployed", true, reason, redactor.message(&quoted(release.notes.trim()))))),
                None,
            )
        }
        // It stays as it is, and so says which generation is deployed. The Helm operator's names none, and may hold secrets.
        None if was_deployed => {
            let mut earlier = before.clone();
            if before["observedGeneration"].is_null() {
                earlier["message"] = "".into();
            }
            (Some(earlier), Some("UpgradeError"))
        }
        None => (None, Some("InstallError")),
    };
    let cause = Blocker::foremost(blockers).filter(|blocker| blocker.is_stalled());
    let failed =
        failure.zip(cause).map(|(reason, cause)| stored(Condition::new("ReleaseFailed", true, reason, &cause.message)));
    [Some(stored(Condition::new("Initialized", true, "Initialized", ""))), deployed, failed]
        .into_iter()
        .flatten()
        .collect()
}

/// `before` is the condition Deployed, which was true.
fn is_upgrade(plan: &Plan, before: &Value) -> bool {
    let Facts { observed, attempts, .. } = plan.facts;
    let has_changed_a_child = plan.children.values().any(|child| {
        let old = attempts.before_apply(&child.desired.id).and_then(|old| Mark::of(old, observed.parent));
        old.is_some_and(|old| !old.hash.is_empty() && old.hash != child.desired.mark.hash && !old.is_secret_store())
    });
    before["reason"] == "UpgradeSuccessful"
        || before["observedGeneration"].as_i64().is_some_and(|then| then != generation(observed.parent))
        || has_changed_a_child
}

/// How often a resource asks to be reconciled though nothing has changed.
pub fn reconcile_period(Facts { setup, .. }: Facts, parent: &Object) -> Result<Option<Duration>, Blocker> {
    let Some(text) = parent.annotation(RECONCILE_PERIOD).filter(|_| setup.bundle().sole_chart().is_some()) else {
        return Ok(None);
    };
    let invalid =
        |error| Blocker::stalled(Reason::RenderFailed, format!("the annotation {RECONCILE_PERIOD}: {}", quoted(error)));
    // A resource's author must not be able to keep the operator busy.
    let period = quantity::duration(text).map_err(invalid)?;
    Ok((!period.is_zero()).then(|| period.max(Duration::from_secs(1))))
}
