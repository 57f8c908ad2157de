//! What keeps a resource from being ready.

use std::fmt;

use serde::Serialize;

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::diagnostic::Diagnostic;
use crate::model::redact::quoted;

/// Ends the message about a request that was forbidden.
pub const RBAC_ADVICE: &str = "; `yopctl generate rbac` prints what the operator needs";

/// The reasons of Ready. Among blockers of equal severity, the one whose reason comes first here is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize)]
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

impl Reason {
    /// Whether it keeps children from being made as rendered, as opposed to describing how they fare once made.
    pub fn prevents_apply(self) -> bool {
        match self {
            Self::RenderFailed
            | Self::Forbidden
            | Self::OwnershipConflict
            | Self::ApplyFailed
            | Self::WaitingForInput => true,
            Self::ChildFailed | Self::Progressing | Self::Deleting | Self::Succeeded => false,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Somebody must act.
    Stalled,
    /// It may pass by itself.
    Waiting,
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

#[derive(Debug, Clone, PartialEq)]
pub struct Blocker {
    pub reason: Reason,
    pub severity: Severity,
    pub retry: Retry,
    pub message: String,
    /// The place in the project's files, if the cause is there.
    pub problem: Option<Box<Diagnostic>>,
}

impl Blocker {
    pub fn waiting(reason: Reason, message: String) -> Self {
        Self { reason, severity: Severity::Waiting, retry: Retry::Never, message, problem: None }
    }

    pub fn stalled(reason: Reason, message: String) -> Self {
        Self { severity: Severity::Stalled, ..Self::waiting(reason, message) }
    }

    /// A problem in a bundle that is a matter of permission.
    pub fn forbidden(problem: Diagnostic) -> Self {
        Self { reason: Reason::Forbidden, ..problem.into() }
    }

    /// A request that failed. `attempt` says what was tried, such as `apply Deployment/web`.
    pub fn request_failed(attempt: &str, error: &ApiError) -> Self {
        let message = format!("cannot {attempt}: {}", quoted(error));
        match error.kind {
            ApiErrorKind::Forbidden => Self::stalled(Reason::Forbidden, message + RBAC_ADVICE).retry(Retry::Later),
            ApiErrorKind::NotServed
            | ApiErrorKind::Denied
            | ApiErrorKind::OverQuota { .. }
            | ApiErrorKind::DroppedVersion(_)
            | ApiErrorKind::NamespaceMissing
            | ApiErrorKind::NamespaceTerminating => Self::stalled(Reason::ApplyFailed, message).retry(Retry::Later),
            ApiErrorKind::Invalid(_) | ApiErrorKind::Malformed | ApiErrorKind::TooLarge => {
                let retry = if error.is_about_an_allocation() { Retry::Later } else { Retry::Rarely };
                Self::stalled(Reason::ApplyFailed, message).retry(retry)
            }
            ApiErrorKind::Stale | ApiErrorKind::Expired | ApiErrorKind::FutureVersion | ApiErrorKind::Transient => {
                Self::waiting(Reason::ApplyFailed, message).retry(Retry::Soon)
            }
        }
    }

    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    pub fn is_stalled(&self) -> bool {
        self.severity == Severity::Stalled
    }

    /// Whether somebody may have to act: it has stalled, or waits for an input that is not there.
    pub fn is_fault(&self) -> bool {
        self.is_stalled() || (self.reason == Reason::WaitingForInput && self.retry != Retry::Soon)
    }

    /// The blocker that speaks for all: by severity, then by reason, and among equals the first.
    pub fn foremost(blockers: &[Self]) -> Option<&Self> {
        blockers.iter().min_by_key(|blocker| (blocker.severity, blocker.reason))
    }
}

impl From<Diagnostic> for Blocker {
    fn from(problem: Diagnostic) -> Self {
        let blocker = Self::stalled(Reason::RenderFailed, problem.for_status());
        Self { problem: Some(Box::new(problem)), ..blocker }
    }
}
