//! Why a request failed. This is the one place that reads the API server's wording; all other code reads the kind.

use serde_json::Value;

use super::json::JsonExt;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub kind: ApiErrorKind,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ApiErrorKind {
    /// The object is not as it was last seen: it changed, appeared or went.
    Stale,
    /// The server does not serve the kind.
    NotServed,
    /// RBAC.
    Forbidden,
    /// Admission, or a quota.
    Denied,
    /// The namespace that the request names does not exist.
    NamespaceMissing,
    NamespaceTerminating,
    /// The change is to these fields, which cannot change.
    Immutable(Vec<String>),
    Invalid,
    /// A watch must start over from a list.
    Expired,
    /// A watch asked for a version that the server has not reached, as after a restore of etcd.
    FutureVersion,
    /// The network, the server's load, or anything else that may pass.
    Transient,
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

impl ApiError {
    pub fn new(kind: ApiErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// From an HTTP status code and the `Status` object that came with it.
    pub fn from_status(code: u16, status: &Value) -> Self {
        let message = status.field("message");
        let causes = status.list("/details/causes");
        let says = |text: &str, phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let is_immutable = |cause: &Value| says(cause.field("message"), &IMMUTABLE);
        let kind = match code {
            _ if causes.iter().any(|cause| cause["reason"] == "NamespaceTerminating") => {
                ApiErrorKind::NamespaceTerminating
            }
            _ if says(message, &["denied the request", "denied request"]) => ApiErrorKind::Denied,
            404 if status["details"]["kind"] == "namespaces" => ApiErrorKind::NamespaceMissing,
            404 if status["details"]["name"].is_null() => ApiErrorKind::NotServed,
            404 | 409 => ApiErrorKind::Stale,
            410 => ApiErrorKind::Expired,
            // The check of owner references learns of a new CRD only after up to 30 s.
            403 if message.contains("cannot find RESTMapping") => ApiErrorKind::Transient,
            403 if says(message, &[" cannot ", "not currently held"]) => ApiErrorKind::Forbidden,
            403 => ApiErrorKind::Denied,
            422 if causes.iter().any(|cause| cause["field"] == "metadata.uid") => ApiErrorKind::Stale,
            422 if causes.iter().any(is_immutable) => ApiErrorKind::Immutable(
                causes
                    .iter()
                    .filter(|cause| is_immutable(cause))
                    .map(|cause| cause.field("field").to_owned())
                    .collect(),
            ),
            400 | 405 | 413 | 415 | 422 => ApiErrorKind::Invalid,
            500 if says(message, &MISFIT) => ApiErrorKind::Invalid,
            _ if message.contains("Too large resource version") => ApiErrorKind::FutureVersion,
            _ => ApiErrorKind::Transient,
        };
        Self::new(kind, if message.is_empty() { format!("the API server answered {code}") } else { message.to_owned() })
    }
}
