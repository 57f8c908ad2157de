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
    /// Admission.
    Denied,
    /// A quota has no room. With `by_one`, one object less of the same sort would make room.
    OverQuota {
        by_one: bool,
    },
    /// The namespace that the request names does not exist.
    NamespaceMissing,
    NamespaceTerminating,
    /// The object would break a rule of its kind, at these fields.
    Invalid(Vec<String>),
    /// The request does not fit the kind at all.
    Malformed,
    /// The object is more than the server stores.
    TooLarge,
    /// The object's `managedFields` name this API version, which its kind no longer has.
    DroppedVersion(String),
    /// A watch must start over from a list.
    Expired,
    /// A request named a version that the server has not reached, as after a restore of etcd.
    FutureVersion,
    /// The network, the server's load, or anything else that may pass.
    Transient,
}

/// Server-side apply answers 500 to a body that does not fit the kind, though no retry will help.
const MISFIT: [&str; 4] = [
    "failed to create typed patch object",
    "failed to convert new object",
    "illegal base64 data",
    "quantities must match",
];
/// etcd's limit and its client's both come as a 500.
const TOO_LARGE: [&str; 2] = ["request is too large", "message larger than max"];

impl ApiError {
    pub fn new(kind: ApiErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// From an HTTP status code and the `Status` object that came with it.
    pub fn from_status(code: u16, status: &Value) -> Self {
        let message = status.field("message");
        let causes = status.list("/details/causes");
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let kind = match code {
            _ if causes.iter().any(|cause| cause["reason"] == "NamespaceTerminating") => {
                ApiErrorKind::NamespaceTerminating
            }
            _ if says(&["denied the request", "denied request"]) => ApiErrorKind::Denied,
            404 if status["details"]["kind"] == "namespaces" => ApiErrorKind::NamespaceMissing,
            404 if status["details"]["name"].is_null() => ApiErrorKind::NotServed,
            404 | 409 => ApiErrorKind::Stale,
            410 => ApiErrorKind::Expired,
            // The check of owner references learns of a new CRD only after up to 30 s.
            403 if says(&["cannot find RESTMapping"]) => ApiErrorKind::Transient,
            403 if says(&[
                "\" cannot ",
                "cannot set blockOwnerDeletion",
                "cannot set an ownerRef",
                "not currently held",
            ]) =>
            {
                ApiErrorKind::Forbidden
            }
            403 if says(&["exceeded quota: "]) => ApiErrorKind::OverQuota { by_one: is_over_by_one(message) },
            403 => ApiErrorKind::Denied,
            // A patch whose path has gone, or whose test fails, is refused with no cause.
            422 if causes.is_empty() || causes.iter().any(|cause| cause["field"] == "metadata.uid") => {
                ApiErrorKind::Stale
            }
            422 => ApiErrorKind::Invalid(causes.iter().map(|cause| cause.field("field").to_owned()).collect()),
            413 => ApiErrorKind::TooLarge,
            400 | 405 | 415 => ApiErrorKind::Malformed,
            500 if let Some(version) = dropped_version(message) => ApiErrorKind::DroppedVersion(version.to_owned()),
            500 if says(&TOO_LARGE) => ApiErrorKind::TooLarge,
            500 if says(&MISFIT) => ApiErrorKind::Malformed,
            _ if says(&["Too large resource version"]) => ApiErrorKind::FutureVersion,
            _ => ApiErrorKind::Transient,
        };
        Self::new(kind, if message.is_empty() { format!("the API server answered {code}") } else { message.to_owned() })
    }

    /// Whether the fault is in the body, so that the same request would fail again.
    pub fn is_about_the_body(&self) -> bool {
        matches!(self.kind, ApiErrorKind::Invalid(_) | ApiErrorKind::Malformed | ApiErrorKind::TooLarge)
    }

    /// Whether a port or an address was refused, which another Service may hold and give back.
    pub fn is_about_an_allocation(&self) -> bool {
        let is_allocated = |field: &String| field.ends_with(".nodePort") || field == "spec.clusterIPs";
        matches!(&self.kind, ApiErrorKind::Invalid(fields) if fields.iter().any(is_allocated))
    }
}

fn dropped_version(message: &str) -> Option<&str> {
    message.split_once("invalid group/version: ")?.1.split_whitespace().next()
}

/// Reads `requested: services=1, used: services=2, limited: services=2`. Only a count of objects can be over by one.
fn is_over_by_one(message: &str) -> bool {
    let part = |name: &str| message.split_once(name)?.1.split(", ").next();
    let is_count = |item: &str| {
        let is_amount =
            ["requests.", "limits.", "cpu", "memory", "storage", "hugepages"].iter().any(|word| item.contains(word));
        item.ends_with("=1") && !is_amount
    };
    part("requested: ").is_some_and(|requested| requested.split(',').all(is_count))
        && part("used: ") == part("limited: ")
}
