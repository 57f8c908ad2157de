//! Why an input, a generated secret, a certificate or what is stored for a chart has no value yet.

use std::fmt;

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::project::Bundle;
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::query::Query;

pub enum Lack {
    Ask(Query),
    Blocked(Blocker),
}

impl Lack {
    /// A read that failed. `attempt` says what was tried.
    pub fn unreadable(attempt: &str, error: &ApiError) -> Self {
        let reason = if error.kind == ApiErrorKind::Forbidden { Reason::Forbidden } else { Reason::WaitingForInput };
        Self::Blocked(Blocker { reason, ..Blocker::request_failed(attempt, error) })
    }
}

impl From<Diagnostic> for Lack {
    fn from(problem: Diagnostic) -> Self {
        Self::Blocked(problem.into())
    }
}

/// A problem with an entry of `inputs`, `secrets` or `certificates` in bundle.yaml.
pub fn entry_problem(bundle: &Bundle, code: Code, section: &str, name: &str, message: impl fmt::Display) -> Diagnostic {
    bundle.document.problem(code, &[section.into(), name.into()], format!("{section}.{name}: {message}"))
}
