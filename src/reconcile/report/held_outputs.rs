//! The bundle's own conditions and status fields, for a resource that does not have the newest release.
//!
//! That release must neither stall the resource nor speak for it. So an output stays as it is stored, also if the
//! release drops it, unless it follows the live objects and can be worked out.

use serde_json::{Map, Value};

use super::conditions::{Condition, Outputs};
use super::{foreign, helm_operator};
use crate::model::json::JsonExt;
use crate::reconcile::blocker::Reason;
use crate::reconcile::plan::{Plan, Survey};

/// `new` is what the newest release makes of the live objects. `has_problems` says that some of that has failed.
pub fn merge(plan: &Plan, survey: &Survey, mut new: Outputs, has_problems: bool) -> Outputs {
    let bundle = plan.facts.setup.bundle();
    let parent = plan.facts.observed.parent;
    // The release may have renamed the source.
    let is_known = |source: &String| survey.records.iter().any(|record| record.source == *source);

    let stored = parent["status"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !foreign::CORE_FIELDS.contains(&name.as_str()));
    let mut fields = Map::from_iter(stored.map(|(name, value)| (name.clone(), value.clone())));
    for field in &bundle.status {
        if !(field.reads.other_objects || field.reads.verdict) || !field.reads.sources.iter().all(is_known) {
            continue;
        }
        match new.fields.remove(&field.name) {
            Some(value) => drop(fields.insert(field.name.clone(), value)),
            None if has_problems => {}
            None => drop(fields.remove(&field.name)),
        }
    }

    let others = foreign::conditions(plan.facts.setup.served, parent);
    let is_bundles = |stored: &&Value| {
        let name = stored.field("type");
        let is_helms = helm_operator::sets_condition(bundle, name);
        !foreign::CORE_CONDITIONS.contains(&name) && name != "Held" && !is_helms && !others.contains(stored)
    };
    let follow = |stored: &Value| {
        let stored = Condition::stored(stored);
        let can_be_judged = bundle.conditions.iter().any(|one| one.name == stored.name && is_known(&one.child));
        match new.conditions.iter().find(|one| one.name == stored.name && can_be_judged) {
            Some(judged) if judged.reason != Reason::RenderFailed.to_string() => judged.clone(),
            _ if !stored.holds || plan.blockers.is_empty() => stored,
            _ => Condition::new(
                &stored.name,
                false,
                Reason::Progressing,
                "it cannot be judged while the resource is held",
            ),
        }
    };
    Outputs { fields, conditions: parent.list("/status/conditions").iter().filter(is_bundles).map(follow).collect() }
}
