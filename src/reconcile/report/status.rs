//! Puts the resource's status together.

use serde_json::{Value, json};

use super::outputs::Outputs;
use super::{blockers, children, conditions, outputs, redaction};
use crate::model::limits;
use crate::model::redact::Redactor;
use crate::model::wording::shorten;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::plan::{Facts, Plan};

/// The status, and the blockers behind it. All text in both is redacted.
pub fn status(plan: &Plan, redactor: &Redactor) -> (Value, Vec<Blocker>) {
    let Facts { observed, attempts, .. } = plan.facts;
    let parent = observed.parent;
    let mut blockers = blockers::list(plan);
    let Outputs { conditions: mut own_conditions, mut fields } = outputs::evaluate_all(plan, &mut blockers);
    let mut records = children::records(plan);

    for blocker in &mut blockers {
        blocker.message = redactor.message(&blocker.message);
        if let Some(problem) = &mut blocker.problem {
            problem.message = redactor.message(&problem.message);
        }
    }
    for condition in &mut own_conditions {
        condition.message = redactor.message(&condition.message);
    }
    for message in records.iter_mut().filter_map(|record| record.message.as_mut()) {
        *message = shorten(&redactor.redact(message), limits::CHILD_MESSAGE_CHARS);
    }
    redaction::redact_fields(plan, &mut fields);
    // One of the bundle's fields may be why the server refused the status, and that must not leave an old Ready standing.
    if attempts.status_refusal.is_some() {
        fields.clear();
    }

    let wanted = records.iter().filter(|record| !record.leftover).count();
    let conditions = conditions::standard(parent, &blockers, wanted).into_iter().chain(own_conditions);
    let mut status = fields;
    status.insert("observedGeneration".into(), conditions::generation(parent).into());
    status.insert("conditions".into(), conditions.map(|condition| condition.to_json(parent, observed.now)).collect());
    status.insert("children".into(), json!(records));
    (status.into(), blockers)
}
