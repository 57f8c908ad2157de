//! Puts the resource's status together.

use serde_json::json;

use super::conditions::Outputs;
use super::helm_operator;
use super::{blockers, children, conditions, foreign, outputs, redaction, rollout, size};
use crate::model::api_error::ApiErrorKind;
use crate::model::json::{JsonExt, encode, list_of};
use crate::model::lazy_json::LazyJson;
use crate::model::limits;
use crate::model::redact::{Redactor, quoted};
use crate::model::wording::shorten;
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::plan::{Facts, Plan};

/// The room for `status.children` once the server has refused a status as too large. Its limit may be lower than usual.
const SCANT_ROOM: usize = 64 << 10;
/// Room for yop's own conditions.
const CONDITION_BYTES: usize = 8 << 10;

/// The status, and the blockers behind it. All text in both is redacted.
pub fn status(plan: &Plan, redactor: &Redactor) -> (LazyJson, Vec<Blocker>) {
    let Facts { setup, observed, attempts, .. } = plan.facts;
    let parent = observed.parent;
    let mut blockers = blockers::list(plan);
    blockers.extend(helm_operator::reconcile_period(plan.facts, parent).err());
    let mut records = children::records(plan);
    for message in records.iter_mut().filter_map(|record| record.message.as_mut()) {
        *message = shorten(&redactor.redact_message(message), limits::CHILD_MESSAGE_CHARS);
    }
    let wanted = records.iter().filter(|record| !record.leftover).count();
    let left_out = size::fit(&mut records, room(plan.facts));
    if left_out > 0 {
        let advice = if records.is_empty() {
            "the spec takes it all, so make that smaller"
        } else {
            "give them shorter names, or split the resource"
        };
        let message = format!("the status has no room to list {left_out} of the children; {advice}");
        blockers.push(Blocker::stalled(Reason::ApplyFailed, message));
    }
    let Outputs { conditions: mut own_conditions, mut fields } = outputs::evaluate_all(plan, &mut blockers);
    for blocker in &mut blockers {
        blocker.message = redactor.message(&blocker.message);
        if let Some(problem) = &mut blocker.problem {
            problem.message = redactor.message(&quoted(&problem.message));
        }
    }
    for condition in &mut own_conditions {
        condition.message = redactor.message(&condition.message);
    }
    redaction::redact_fields(plan, &mut fields);
    // One of the bundle's fields may be why the server refused the status, and that must not leave an old Ready standing.
    if attempts.status_refusal.is_some() {
        fields.clear();
    }
    let standing = rollout::standing(plan, blockers.is_empty());
    let held = standing.as_ref().and_then(|standing| rollout::condition(plan, standing, redactor));
    let conditions = conditions::standard(parent, &blockers, wanted).into_iter().chain(held).chain(own_conditions);
    let conditions = conditions.map(|condition| condition.to_json(parent, observed.now));
    let conditions = conditions.chain(helm_operator::conditions(plan, &blockers, redactor));
    let mut status = foreign::fields(setup.served, parent);
    status.extend(fields);
    status.insert("observedGeneration".into(), conditions::generation(parent).into());
    let conditions = foreign::conditions(setup.served, parent).into_iter().chain(conditions).collect();
    status.insert("conditions".into(), conditions::in_stored_order(parent, conditions));
    // The first record also holds the standing. The others may be thousands, and go straight to text.
    status.insert("children".into(), json!(Vec::from_iter(records.first())));
    if let Some(standing) = standing {
        standing.write(&mut status);
    }
    let children = list_of(status["children"].list("").iter().map(encode).chain(records.iter().skip(1).map(encode)));
    let mut status = LazyJson::from_iter(status.into_iter().map(|(key, value)| (key, value.into())));
    *status.member_mut("children") = LazyJson::from_text(children.into());
    (status, blockers)
}

/// How many bytes `status.children` may take.
fn room(Facts { observed, attempts, .. }: Facts) -> usize {
    let others = ["metadata", "spec"]
        .map(|key| observed.parent.0.get(key).map_or(0, |part| part.bytes().len()))
        .iter()
        .sum::<usize>();
    // A resource that is larger than etcd's default by itself comes from a cluster whose limit has been raised.
    let limit = if others > limits::ETCD_BYTES { usize::MAX } else { limits::RESOURCE_BYTES };
    let room = limit.saturating_sub(others + CONDITION_BYTES);
    let was_too_large = attempts.status_refusal.as_ref().is_some_and(|error| error.kind == ApiErrorKind::TooLarge);
    if was_too_large { room.min(SCANT_ROOM) } else { room }
}
