//! Reads the conditions in an object's status.

use serde_json::Value;

use crate::model::json::{JsonExt, as_text};
use crate::model::marks;
use crate::model::object::Object;
use crate::model::path::Segment;
use crate::model::redact::quoted;

/// Every condition in a status: its own, and those of its parts, such as a route's parents.
pub fn all(status: &Value) -> Vec<&Value> {
    let mut found = Vec::new();
    let mut pending = vec![status];
    while let Some(part) = pending.pop() {
        found.extend(part.list("/conditions"));
        pending
            .extend(Segment::below(part).map(|(_, inner)| inner).filter(|inner| inner.is_object() || inner.is_array()));
    }
    found
}

/// Whether a condition is about an earlier generation. A controller that does not track that leaves it out, or writes 0.
pub fn is_stale(condition: &Value, object: &Object) -> bool {
    let observed = as_text(&condition["observedGeneration"]).parse::<i64>();
    observed.is_ok_and(|observed| observed > 0 && Some(observed) < generation_to_reach(object))
}

/// The generation that an object's status must be about. That of a finished resource stays right, whatever is edited.
pub(super) fn generation_to_reach(object: &Object) -> Option<i64> {
    object.generation().filter(|_| !marks::is_finished(object))
}

/// A condition's message, or else its reason.
pub fn cause(condition: &Value) -> String {
    let own_words = [condition.field("message"), condition.field("reason")].into_iter().find(|text| !text.is_empty());
    own_words.map_or_else(|| "no reason given".to_owned(), quoted)
}

/// `Synced is False: ` and its cause.
pub fn describe(condition: &Value) -> String {
    let state = format!("{} is {}", condition.field("type"), as_text(&condition["status"]));
    format!("{}: {}", quoted(state), cause(condition))
}
