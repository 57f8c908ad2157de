//! A resource's status: its shape, and the one place where Ready is decided.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::diagnostic::Diagnostic;
use crate::model::object::{Gvk, Object, ObjectRef};

/// The reasons of Ready. When several apply, the first of them is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    RenderFailed,
    Forbidden,
    OwnershipConflict,
    ApplyFailed,
    ChildFailed,
    WaitingForInput,
    Progressing,
    Deleting,
    Succeeded,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}

/// When to look again if no watch reports a change, soonest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Retry {
    /// The fault may pass at any moment.
    Soon,
    /// Somebody must mend something that yop does not watch, such as a permission.
    Later,
    /// The same request would very likely get the same answer.
    Rarely,
    Never,
}

/// Something that keeps a resource from being ready.
#[derive(Debug, Clone, PartialEq)]
pub struct Blocker {
    pub reason: Reason,
    pub message: String,
    /// It will not pass without somebody's help.
    pub stalled: bool,
    pub retry: Retry,
    /// The place in the project's files, if the cause is there.
    pub problem: Option<Box<Diagnostic>>,
}

impl Blocker {
    pub fn waiting(reason: Reason, message: String) -> Self {
        Self { reason, message, stalled: false, retry: Retry::Never, problem: None }
    }

    pub fn stalled(reason: Reason, message: String) -> Self {
        Self { stalled: true, ..Self::waiting(reason, message) }
    }

    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }
}

impl From<Diagnostic> for Blocker {
    fn from(problem: Diagnostic) -> Self {
        Self { problem: Some(Box::new(problem.clone())), ..Self::stalled(Reason::RenderFailed, problem.brief()) }
    }
}

/// An entry of `status.children`. Clusters store these, so every later release must read them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub template: String,
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    pub ready: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// It is no longer rendered, so it has no part in Ready.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub leftover: bool,
    /// Which fields yop owned after its last apply, hashed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<String>,
    /// The run of an `update: once` child that succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done: Option<String>,
}

impl Record {
    pub fn new(template: &str, target: ObjectRef) -> Self {
        let ObjectRef { kind: Gvk { api_version, kind }, namespace, name } = target;
        Self { template: template.to_owned(), api_version, kind, namespace, name, ..Self::default() }
    }

    /// The records in a resource's status. One that is not whole is passed over.
    pub fn all(resource: &Value) -> impl Iterator<Item = Self> {
        let records = resource.list("/status/children").iter().filter_map(|record| Self::deserialize(record).ok());
        records.filter(|record| ![&record.api_version, &record.kind, &record.name].iter().any(|text| text.is_empty()))
    }

    /// Whether the child has existed, and was not merely wanted.
    pub fn existed(&self) -> bool {
        self.ready || self.leftover || self.fields.is_some()
    }

    pub fn target(&self) -> ObjectRef {
        ObjectRef {
            kind: Gvk::new(&self.api_version, &self.kind),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub name: String,
    pub holds: bool,
    pub reason: String,
    pub message: String,
}

impl Condition {
    pub fn new(name: &str, holds: bool, reason: impl ToString, message: impl Into<String>) -> Self {
        Self { name: name.to_owned(), holds, reason: reason.to_string(), message: message.into() }
    }

    /// The blocker that speaks for all: a stalled one before any other, and then by reason.
    pub fn foremost(blockers: &[Blocker]) -> Option<&Blocker> {
        blockers.iter().min_by_key(|blocker| (!blocker.stalled, blocker.reason))
    }

    /// Ready, and then Reconciling or Stalled if one of them is true.
    pub fn summary(resource: &Value, blockers: &[Blocker], children: usize) -> Vec<Self> {
        let Some(blocker) = Self::foremost(blockers) else {
            let message = match children {
                0 => "there are no children".to_owned(),
                1 => "its child is ready".to_owned(),
                count => format!("all {count} children are ready"),
            };
            return vec![Self::new("Ready", true, Reason::Succeeded, message)];
        };
        let more = if blockers.len() > 1 { format!(" (and {} more)", blockers.len() - 1) } else { String::new() };
        let message = format!("{}{more}", blocker.message);
        vec![
            Self::new(
                "Ready",
                false,
                if resource.is_terminating() { Reason::Deleting } else { blocker.reason },
                &message,
            ),
            Self::new(if blocker.stalled { "Stalled" } else { "Reconciling" }, true, blocker.reason, message),
        ]
    }
}

pub struct Status {
    pub conditions: Vec<Condition>,
    pub children: Vec<Record>,
    pub fields: Map<String, Value>,
}

impl Status {
    /// The status to store on `resource`. A condition keeps its time for as long as it keeps its status.
    pub fn into_json(self, resource: &Value, now: Timestamp) -> Value {
        let generation = resource.generation().unwrap_or(1);
        let conditions = self.conditions.into_iter().map(|Condition { name, holds, reason, message }| {
let status = if holds { "True" } else { "False" };
let before = resource.condition(&name);
            let since = before["lastTransitionTime"].as_str().filter(|_| before["status"] == status);
            let since = since.map_or_else(|| format!("{now:.0}"), str::to_owned);
            json!({"type": name, "status": status, "reason": reason, "message": message, "observedGeneration": generation, "lastTransitionTime": since})
        });
        let mut status = self.fields;
        status.insert("observedGeneration".into(), generation.into());
        status.insert("conditions".into(), conditions.collect());
        status.insert("children".into(), json!(self.children));
        status.into()
    }
}

impl ApiError {
    /// `attempt` says what was tried, such as `apply Deployment/web`.
    pub fn blocker(&self, attempt: &str) -> Blocker {
        let message = format!("cannot {attempt}: {self}");
        match self.kind {
            ApiErrorKind::Forbidden => {
                let advice = "; `yopctl generate rbac` prints what the operator needs";
                Blocker::stalled(Reason::Forbidden, message + advice).retry(Retry::Later)
            }
            ApiErrorKind::NotServed | ApiErrorKind::Denied | ApiErrorKind::NamespaceTerminating => {
                Blocker::stalled(Reason::ApplyFailed, message).retry(Retry::Later)
            }
            ApiErrorKind::Invalid | ApiErrorKind::Immutable(_) => {
                Blocker::stalled(Reason::ApplyFailed, message).retry(Retry::Rarely)
            }
            ApiErrorKind::Stale | ApiErrorKind::Expired | ApiErrorKind::Transient => {
                Blocker::waiting(Reason::ApplyFailed, message).retry(Retry::Soon)
            }
        }
    }
}
