//! The result of `report`.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::lazy_json::LazyJson;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::redact::Redactor;
use crate::reconcile::answers::SeenOfHook;
use crate::reconcile::blocker::{Blocker, Retry};
use crate::reconcile::desire::{FromCharts, UnknownRendering};
use crate::reconcile::event::Event;

/// All text in it is redacted, except in `objects` and `charts`.
pub struct Report {
    /// `None` if the reconcile came to no conclusion about the resource.
    pub status: Option<LazyJson>,
    /// The resource as the write of its status left it, if there was such a write and it worked.
    pub stored: Option<Object>,
    /// Why the status is not stored, or why there is none.
    pub status_failure: Option<Blocker>,
    /// There is a status, and its write is to be made again.
    pub is_status_unsaved: bool,
    /// The resource is finished, and `status` is the one that it had.
    pub is_finished: bool,
    pub blockers: Vec<Blocker>,
    pub events: Vec<Event>,
    pub retry: Retry,
    /// When to look again whatever else happens.
    pub wake_after: Option<Duration>,
    pub hooks: BTreeMap<String, SeenOfHook>,
    /// Each wanted child as its source gave it, in the order of the sources.
    pub objects: Vec<(Mark, Object)>,
    pub unknown: Vec<UnknownRendering>,
    pub charts: FromCharts,
    pub redactor: Redactor,
}

impl Report {
    /// A report of nothing but these events.
    pub(super) fn new(redactor: Redactor, events: &[Event]) -> Self {
        Self {
            status: None,
            stored: None,
            status_failure: None,
            is_status_unsaved: false,
            is_finished: false,
            hooks: BTreeMap::new(),
            blockers: Vec::new(),
            events: events.iter().map(|event| event.reason.event(redactor.message(&event.message))).collect(),
            retry: Retry::Never,
            wake_after: None,
            objects: Vec::new(),
            unknown: Vec::new(),
            charts: FromCharts::default(),
            redactor,
        }
    }

    pub fn note_status_write(&mut self, result: Result<Option<Object>, ApiError>) {
        match result {
            Ok(stored) => self.stored = stored,
            Err(error) => {
                self.note_failure("write the status", &error);
                self.is_status_unsaved = true;
                // What was to follow at once waits for the retry.
                self.wake_after.take_if(|wait| wait.is_zero());
            }
        }
    }

    /// Takes note of a failed request for the resource itself. `attempt` says what was tried.
    pub(super) fn note_failure(&mut self, attempt: &str, error: &ApiError) {
        let blocker = Blocker::request_failed(attempt, error);
        match error.kind {
            // That the resource has changed or gone is no trouble, only a reason to start over.
            ApiErrorKind::Stale => self.retry = self.retry.min(blocker.retry),
            _ => self.fail_with(blocker),
        }
    }

    /// Takes note of a failure that no status will show.
    pub(super) fn fail_with(&mut self, blocker: Blocker) {
        self.retry = self.retry.min(blocker.retry);
        self.status_failure = Some(Blocker { message: self.redactor.message(&blocker.message), ..blocker });
    }
}
