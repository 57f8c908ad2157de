//! Why a request failed, and what that means for a resource.

use serde_json::Value;

use crate::assess::{Blocker, Reason, Retry};
use crate::object::Object;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub cause: Cause,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Cause {
    /// The object is not as it was last seen: it changed, appeared or went.
    Stale,
    /// The server does not serve the kind.
    NoKind,
    /// RBAC.
    Forbidden,
    /// Admission, a quota, or a namespace that is missing.
    Denied,
    NamespaceTerminating,
    /// The change is to these fields, which cannot change.
    Immutable(Vec<String>),
    Invalid,
    /// A watch must start over from a list.
    Expired,
    /// The network, the server's load, or anything else that may pass.
    Passing,
}

/// How the API server words a refusal to change a field. It has no code for that.
const IMMUTABLE: [&str; 7] = [
    "field is immutable",
    "is immutable after creation",
    "may not change once set",
    "cannot change roleRef",
    "updates to statefulset spec for fields other than",
    "pod updates may not change fields other than",
    " are forbidden.",
];

/// Server-side apply answers 500 to a body that does not fit the kind, though no retry will help.
const MISFIT: [&str; 4] = [
    "failed to create typed patch object",
    "failed to convert new object",
    "illegal base64 data",
    "quantities must match",
];

impl Fault {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }

    /// From an HTTP status code and the `Status` object that came with it.
    pub fn from_status(code: u16, status: &Value) -> Self {
        let (message, causes) = (status.field("message"), status.list("/details/causes"));
        let says = |text: &str, phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let is_immutable = |cause: &Value| says(cause.field("message"), &IMMUTABLE);
        let cause = match code {
            _ if causes.iter().any(|cause| cause["reason"] == "NamespaceTerminating") => Cause::NamespaceTerminating,
            _ if says(message, &["denied the request", "denied request"]) => Cause::Denied,
            404 if status["details"]["kind"] == "namespaces" => Cause::Denied,
            404 if status["details"]["name"].is_null() => Cause::NoKind,
            404 | 409 => Cause::Stale,
            410 => Cause::Expired,
            // The check of owner references learns of a new CRD only after up to 30 s.
            403 if message.contains("cannot find RESTMapping") => Cause::Passing,
            403 if says(message, &[" cannot ", "not currently held"]) => Cause::Forbidden,
            403 => Cause::Denied,
            422 if causes.iter().any(|cause| cause["field"] == "metadata.uid") => Cause::Stale,
            422 if causes.iter().any(is_immutable) => Cause::Immutable(
                causes
                    .iter()
                    .filter(|cause| is_immutable(cause))
                    .map(|cause| cause.field("field").to_owned())
                    .collect(),
            ),
            400 | 405 | 413 | 415 | 422 => Cause::Invalid,
            500 if says(message, &MISFIT) => Cause::Invalid,
            _ => Cause::Passing,
        };
        Self::new(
            cause,
            if message.is_empty() { format!("the API server answered {code}") } else { message.to_owned() },
        )
    }

    /// `attempt` says what was tried, such as `apply Deployment/web`.
    pub fn blocker(&self, attempt: &str) -> Blocker {
        let message = format!("cannot {attempt}: {self}");
        match self.cause {
            Cause::Forbidden => {
                let advice = "; `yopctl generate rbac` prints what the operator needs";
                Blocker::stalled(Reason::Forbidden, message + advice).retry(Retry::Later)
            }
            Cause::NoKind | Cause::Denied | Cause::NamespaceTerminating => {
                Blocker::stalled(Reason::ApplyFailed, message).retry(Retry::Later)
            }
            Cause::Invalid | Cause::Immutable(_) => Blocker::stalled(Reason::ApplyFailed, message).retry(Retry::Rarely),
            Cause::Stale | Cause::Expired | Cause::Passing => {
                Blocker::waiting(Reason::ApplyFailed, message).retry(Retry::Soon)
            }
        }
    }
}
