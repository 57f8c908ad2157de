//! What a reconcile begins with.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;

use super::answers::{Answers, ParentState, SeenOfDeletion};
use super::ledger::Ledger;
use super::rollout::{Participant, Turn};
use super::setup::Setup;
use crate::model::identity::{ObjectId, ObjectRef};
use crate::model::lazy_json::LazyJson;
use crate::model::object::Object;
use crate::project::ServedKind;

pub struct Start {
    pub parent: Object,
    pub now: Timestamp,
    pub ledger: Ledger,
    pub deletion: SeenOfDeletion,
    /// The children that are not to be pruned before these times, as they are in a loop.
    pub looping: BTreeMap<ObjectId, Timestamp>,
    /// The status that the server holds, if `parent` has one in its place that an earlier reconcile could not store.
    pub stored_status: Option<LazyJson>,
    /// The write of that status failed, so it is to be made again.
    pub is_status_unsaved: bool,
    /// For a parent of another's kind: the status that the last reconcile came to, which is written nowhere.
    pub unwritten_status: LazyJson,
    /// The parent is from [`Self::former_parent`].
    pub is_former: bool,
    /// A preview is never held, and leaves this out.
    pub turn: Option<Turn>,
}

impl Start {
    /// With nothing remembered but what is stored on the parent.
    pub fn new(served: &ServedKind, parent: Object, now: Timestamp) -> Self {
        let ledger = if served.manages_status() { Ledger::in_status_of(&parent) } else { Ledger::default() };
        Self {
            parent,
            now,
            ledger,
            deletion: SeenOfDeletion::default(),
            looping: BTreeMap::new(),
            stored_status: None,
            is_status_unsaved: false,
            unwritten_status: LazyJson::default(),
            is_former: false,
            turn: None,
        }
    }

    /// Stands in for a parent of another's kind that has children but is not in the cache. It shows as being deleted,
    /// so that those are torn down. `found` is what the server has under its name. If that matches the selector, only
    /// the cache lags, and the result is `None`.
    pub fn former_parent(
        served: &ServedKind,
        target: &ObjectRef,
        found: Option<Object>,
        now: Timestamp,
    ) -> Option<Object> {
        if served.manages_status() || found.as_ref().is_some_and(|parent| served.selector.matches(parent)) {
            return None;
        }
        let metadata = json!({"namespace": target.namespace, "name": target.name});
        let gone = || json!({"apiVersion": target.kind.api_version, "kind": target.kind.kind, "metadata": metadata});
        let mut parent = found.unwrap_or_else(|| gone().into());
        parent["metadata"]["deletionTimestamp"] = format!("{now:.0}").into();
        Some(parent)
    }

    pub(super) fn into_answers(self, setup: Setup) -> Answers {
        let served = setup.served;
        let participant = served.rollout.as_ref().map(|rollout| {
            let mut stored = self.parent.clone();
            if let Some(status) = self.stored_status.filter(|_| self.is_status_unsaved) {
                stored.replace_status(status);
            }
            Participant::new(rollout, &stored, self.turn)
        });
        let mut answers = Answers::new(setup, self.parent, self.ledger, self.now);
        answers.participant = participant;
        answers.deletion = self.deletion;
        answers.looping = self.looping;
        answers.is_status_unsaved = self.is_status_unsaved;
        answers.is_former = self.is_former;
        if self.is_former {
            answers.parent_state = ParentState::Confirmed;
        }
        // Templates have the real status in `object`. To the stages, a status is always yop's own.
        if !served.manages_status() {
            answers.parent.replace_status(self.unwritten_status);
        }
        answers
    }
}
