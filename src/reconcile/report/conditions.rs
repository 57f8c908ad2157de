//! Conditions. This is the one place where Ready is decided: it is true exactly when there is no blocker.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::model::json::JsonExt;
use crate::model::lazy_json::LazyJson;
use crate::model::marks;
use crate::model::object::Object;
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::event::{Event, EventReason};

#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub name: String,
    pub holds: bool,
    pub reason: String,
    pub message: String,
}

/// A bundle's own conditions and status fields.
#[derive(Default)]
pub struct Outputs {
    pub conditions: Vec<Condition>,
    pub fields: Map<String, Value>,
}

impl Condition {
    pub fn new(name: &str, holds: bool, reason: impl ToString, message: impl Into<String>) -> Self {
        Self { name: name.to_owned(), holds, reason: reason.to_string(), message: message.into() }
    }

    pub fn stored(json: &Value) -> Self {
        Self::new(json.field("type"), json["status"] == "True", json.field("reason"), json.field("message"))
    }

    /// The condition as it is stored on `resource`. It keeps its time for as long as it keeps its status.
    pub fn to_json(&self, resource: &Object, now: Timestamp) -> Value {
        let status = if self.holds { "True" } else { "False" };
        let before = resource.condition(&self.name);
        let since = match before["lastTransitionTime"].as_str() {
            Some(time) if before["status"] == status => time.to_owned(),
            _ => format!("{now:.0}"),
        };
        json!({
            "type": self.name, "status": status, "reason": self.reason, "message": self.message,
            "observedGeneration": generation(resource), "lastTransitionTime": since,
        })
    }
}

pub fn generation(resource: &Object) -> i64 {
    resource.generation().unwrap_or(1)
}

pub fn ready_reason(resource: &Object, blockers: &[Blocker]) -> Reason {
    match Blocker::foremost(blockers) {
        None => Reason::Succeeded,
        Some(_) if resource.is_terminating() => Reason::Deleting,
        Some(blocker) => blocker.reason,
    }
}

/// Ready, and then those of Reconciling, Stalled and Paused that are true.
pub fn standard(resource: &Object, blockers: &[Blocker], children: usize) -> Vec<Condition> {
    let foremost = Blocker::foremost(blockers);
    let message = match (foremost, children) {
        (None, 0) => "there are no children".to_owned(),
        (None, 1) => "its child is ready".to_owned(),
        (None, count) => format!("all {count} children are ready"),
        (Some(blocker), _) if blockers.len() == 1 => blocker.message.clone(),
        (Some(blocker), _) => format!("{} (and {} more)", blocker.message, blockers.len() - 1),
    };
    let mut conditions = vec![Condition::new("Ready", foremost.is_none(), ready_reason(resource, blockers), &message)];
    if let Some(blocker) = foremost {
        let name = if blocker.is_stalled() { "Stalled" } else { "Reconciling" };
        conditions.push(Condition::new(name, true, blocker.reason, message));
    }
    if marks::is_set(resource, marks::PAUSED) {
        conditions.push(Condition::new(
            "Paused",
            true,
            "Paused",
            format!("remove the annotation {} to resume", marks::PAUSED),
        ));
    }
    conditions
}

/// The list as the resource has it, if only the order differs. Another writer may sort it, and that is no change.
pub fn in_stored_order(resource: &Object, conditions: Vec<Value>) -> Value {
    let stored = resource.list("/status/conditions");
    let is_same = stored.len() == conditions.len() && conditions.iter().all(|condition| stored.contains(condition));
    if is_same { stored.into() } else { conditions.into() }
}

/// The event for a parent that has no status of yop's, and so no other way to say how it fares. After a restart, when
/// its earlier state is not known, only a fault or a write is news.
pub fn event_if_unmanaged(
    parent: &Object,
    status: &LazyJson,
    blockers: &[Blocker],
    has_written: bool,
) -> Option<Event> {
    let before = parent.condition("Ready");
    let ready = ready_in(status)?;
    let has_changed = if before.is_null() { has_written } else { before["reason"] != ready["reason"] };
    let (reason, is_news) = match Blocker::foremost(blockers) {
        Some(blocker) if blocker.is_fault() => {
            (EventReason::Stalled(blocker.reason), before["message"] != ready["message"])
        }
        _ if parent.is_terminating() => return None,
        Some(_) => (EventReason::Progressing, has_changed),
        None => (EventReason::Ready, has_changed),
    };
    is_news.then(|| reason.event(ready.field("message")))
}

/// The event for a resource that has become ready or has stalled with this `status`.
pub fn event(resource: &Object, status: &LazyJson, blockers: &[Blocker]) -> Option<Event> {
    let (reason, is_news) = match Blocker::foremost(blockers) {
        None => (EventReason::Ready, resource.condition("Ready")["status"] != "True"),
        Some(blocker) if blocker.is_stalled() => {
            let before = resource.condition("Stalled");
            let is_known =
                before["reason"] == blocker.reason.to_string() && before["observedGeneration"] == generation(resource);
            (EventReason::Stalled(blocker.reason), !is_known)
        }
        Some(_) => return None,
    };
    // Stalled has the same message.
    let ready = ready_in(status)?;
    is_news.then(|| reason.event(ready.field("message")))
}

fn ready_in(status: &LazyJson) -> Option<&Value> {
    status.list("/conditions").iter().find(|condition| condition["type"] == "Ready")
}
