//! Holds the server's answer to an apply against the rendering, and against what has left it. This makes no request.
//!
//! A server adds defaults and a webhook changes values, so a difference alone is no fault.

use serde_json::Value;

use super::facts::Facts;
use super::merge::merge;
use super::planned::Plan;
use crate::model::json::missing_paths;
use crate::model::managed_fields::{self, MANAGER, Owners};
use crate::model::object::Object;
use crate::model::path::{Segment, dotted};
use crate::model::redact::quoted;
use crate::model::write::Write;
use crate::model::{kinds, marks};
use crate::reconcile::desire::DesiredObject;
use crate::reconcile::event::{Event, EventReason};

/// How many fields a message names.
const NAMED: usize = 5;

/// When an apply removes the last entry of a map or a list in a custom kind, the server leaves a null, or nothing, in
/// place of the empty one. A second apply puts it there.
pub fn needs_second_apply(facts: Facts, desired: &DesiredObject) -> bool {
    fn lacks_empty(rendered: &Value, answer: &Value) -> bool {
        let is_collection = rendered.is_object() || rendered.is_array();
        (is_collection && answer.is_null())
            || Segment::below(rendered)
                .any(|(step, inner)| lacks_empty(inner, step.get(answer).unwrap_or(&Value::Null)))
    }
    let answer = facts.attempts.applied(&desired.id).filter(|_| facts.attempts.applies(&desired.id) == 1);
    answer.is_some_and(|answer| {
        !kinds::is_builtin(&answer.kind()) && lacks_empty(&desired.rendered["spec"], &answer["spec"])
    })
}

/// An apply removes only what `managedFields` say that yop has set. If those were cleared, a changed rendering may leave
/// old fields behind. This gives the patch that notes the doubt on the child before the apply, so that it outlasts a crash.
pub fn note_doubt(desired: &DesiredObject, live: &Object, fingerprint: Option<&str>) -> Option<Write> {
    let never_had_any = || fingerprint == Some(&managed_fields::fingerprint(live, &desired.policy.ignore));
    let is_noted = live.annotation(marks::UNCHECKED).is_some();
    if managed_fields::has_our_entry(live) || is_noted || never_had_any() || unrendered_fields(desired, live).is_empty()
    {
        return None;
    }
    Write::edit(live, |object| {
        object["metadata"]["annotations"][marks::UNCHECKED] = fingerprint.unwrap_or_default().into()
    })
}

/// What an applied child that has such a note says of itself. `None` once the note can go.
pub fn doubt(desired: &DesiredObject, live: &Object) -> Option<String> {
    let owns_the_same = live.annotation(marks::UNCHECKED)? == managed_fields::fingerprint(live, &desired.policy.ignore);
    let fields = unrendered_fields(desired, live);
    if owns_the_same || fields.is_empty() || !managed_fields::has_our_entry(live) {
        return None;
    }
    Some(format!(
        "changed while its managedFields were cleared, so yop cannot tell what is left from an earlier rendering; remove what does not belong, then its annotation {}. Not rendered: {}",
        marks::UNCHECKED,
        list(&fields)
    ))
}

fn unrendered_fields(desired: &DesiredObject, live: &Object) -> Vec<String> {
    let contents = |object: &Object| {
        let mut value = marks::unmarked(object).into_value();
        let metadata = ["labels", "annotations"].map(|key| (key, value["metadata"][key].take()));
        value["metadata"] = metadata.into_iter().filter(|(_, map)| !map.is_null()).collect();
        value.as_object_mut().map(|map| map.remove("status"));
        value
    };
    missing_paths(&contents(live), &contents(&desired.rendered), "")
}

fn list(fields: &[String]) -> String {
    let named = Vec::from_iter(fields.iter().take(NAMED).map(|field| field.trim_start_matches('.'))).join(", ");
    format!("{}{}", quoted(named), if fields.len() > NAMED { ", …" } else { "" })
}

/// An event for each apply of this reconcile that did not do all that the rendering asked for.
pub fn surprises(plan: &Plan) -> Vec<Event> {
    let attempts = plan.facts.attempts;
    let mut events = Vec::new();
    for DesiredObject { id, rendered, policy, .. } in plan.children.values().map(|child| child.desired) {
        let Some(answer) = attempts.applied(id).filter(|_| policy.ignore.is_empty()) else { continue };
        let mut dropped = Vec::new();
        find_dropped(&rendered["spec"], &answer["spec"], &mut vec!["spec".into()], &mut dropped);
        if !dropped.is_empty() {
            let why = "a feature gate may be off, or an admission webhook may remove it";
            events.push(EventReason::NotAsRendered.event(format!("{id} was stored without {}; {why}", list(&dropped))));
        }
        let Some(before) = attempts.before_apply(id) else { continue };
        let owners = Owners::of(before);
        for place in merge(before, rendered, &[]).withdrawn {
            let value_in =
                |object: &Object| place.iter().try_fold(object.value(), |value, step| step.get(value)).cloned();
            if let Some(other) = owners.at(&place).into_iter().find(|owner| *owner != MANAGER)
                && value_in(before) == value_in(answer)
            {
                let field = quoted(dotted(&place));
                let message =
                    format!("{field} is no longer rendered, but stays in {id}, because {other} has set it too");
                events.push(EventReason::NotAsRendered.event(message));
            }
        }
    }
    events
}

/// The rendered fields that the answer lacks. The server leaves out what is zero or empty, so that does not count.
fn find_dropped(rendered: &Value, answer: &Value, here: &mut Vec<Segment>, dropped: &mut Vec<String>) {
    fn is_zero(value: &Value) -> bool {
        match value {
            Value::Object(_) | Value::Array(_) => Segment::below(value).all(|(_, inner)| is_zero(inner)),
            _ => value.is_null() || *value == false || *value == 0 || *value == "",
        }
    }
    if answer.is_null() {
        return dropped.extend((!is_zero(rendered)).then(|| dotted(here)));
    }
    for (step, inner) in Segment::below(rendered) {
        // A webhook may add items, so only a name finds one again.
        let stored = match (&step, inner.get("name")) {
            (Segment::Key(key), _) => Some(&answer[key]),
            (Segment::Index(_), Some(name)) => {
                let mut named = answer.as_array().into_iter().flatten().filter(|item| item["name"] == *name);
                named.next().filter(|_| named.next().is_none())
            }
            (Segment::Index(_), None) => None,
        };
        if let Some(stored) = stored {
            here.push(step);
            find_dropped(inner, stored, here, dropped);
            here.pop();
        }
    }
}
