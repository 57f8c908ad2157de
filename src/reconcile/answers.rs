//! What the back end has told one reconcile so far. Only the driver changes it; `observe` reads it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::authority::SigningRequest;
use super::backend::Lookup;
use super::blocker::Blocker;
use super::inventory::Inventory;
use super::ledger::Ledger;
use super::query::{Answer, Drawn};
use super::release::Deployed;
use super::render::ResourceVariables;
use super::rollout::{Pace, Participant};
use super::setup::Setup;
use crate::helm::{Capabilities, Certificate};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::ObjectId;
use crate::model::object::Object;
use crate::model::write::Verb;

pub struct Answers {
    pub parent: Object,
    pub parent_state: ParentState,
    /// The parent's kind is another's, and the parent has gone or has left the selector.
    pub is_former: bool,
    /// The parent's status is one that an earlier reconcile could not store.
    pub is_status_unsaved: bool,
    /// Worked out once, from the parent as the reconcile first saw it.
    pub resource: ResourceVariables,
    pub ledger: Ledger,
    /// `None` if the kind has no `rollout`.
    pub participant: Option<Participant>,
    pub now: Timestamp,
    pub deletion: SeenOfDeletion,
    /// [`Start::looping`](super::Start::looping)
    pub looping: BTreeMap<ObjectId, Timestamp>,
    pub inventory: Inventory,
    pub inputs: BTreeMap<Lookup, Result<Vec<Object>, ApiError>>,
    /// By the name of the generated secret.
    pub random: BTreeMap<String, Result<String, ApiError>>,
    pub signed: BTreeMap<SigningRequest, Result<Certificate, ApiError>>,
    pub pods: BTreeMap<Lookup, Result<Vec<Object>, ApiError>>,
    pub capabilities: Option<Result<Arc<Capabilities>, ApiError>>,
    pub drawn: Drawn,
    pub deployed: BTreeMap<Lookup, Result<Deployed, ApiError>>,
}

/// What the operator has seen of a parent's deletion since it started.
#[derive(Clone, Default, PartialEq)]
pub struct SeenOfDeletion {
    /// It was with `--cascade=orphan`, which may no longer show on the parent.
    pub orphaned: bool,
    /// By the name of the hook.
    pub hooks: BTreeMap<String, SeenOfHook>,
}

#[derive(Clone, PartialEq)]
pub struct SeenOfHook {
    /// Since when the operator has tried to start it. Time in which it was down does not count against a hook.
    pub first_try: Timestamp,
    /// Why the deletion has gone on without it. It then does not run again, even if its Job is removed.
    pub failure: Option<Blocker>,
}

/// Whether the parent is still as this reconcile sees it.
#[derive(Debug, PartialEq)]
pub enum ParentState {
    /// It came from the cache, which may lag.
    Cached,
    /// The server has shown it to be as it is here.
    Confirmed,
    /// It has changed or gone, or the server could not be asked. The reconcile ends.
    Superseded(ApiError),
}

impl Answers {
    pub fn new(setup: Setup, parent: Object, ledger: Ledger, now: Timestamp) -> Self {
        Self {
            resource: ResourceVariables::new(setup, &parent),
            parent,
            parent_state: ParentState::Cached,
            ledger,
            participant: None,
            now,
            deletion: SeenOfDeletion::default(),
            looping: BTreeMap::new(),
            inventory: Inventory::new(setup.served.bundle_name.clone()),
            is_former: false,
            is_status_unsaved: false,
            signed: BTreeMap::new(),
            pods: BTreeMap::new(),
            inputs: BTreeMap::new(),
            random: BTreeMap::new(),
            capabilities: None,
            drawn: Drawn::default(),
            deployed: BTreeMap::new(),
        }
    }

    pub fn record(&mut self, answer: Answer) {
        match answer {
            Answer::Scope(kind, scope) => self.inventory.record_scope(kind, scope),
            Answer::Children(kind, freshness, listing) => {
                self.inventory.record_listing(&kind, freshness, listing, &self.parent)
            }
            Answer::Object(target, found) if target.id() == self.parent.id() => self.record_parent(found),
            Answer::Object(_, Ok(Some(object))) => self.inventory.record_object(object, &self.parent),
            Answer::Object(target, Ok(None)) => self.inventory.record_absence(&target.id()),
            // The write that led to this read stays failed, and a later reconcile tries it again.
            Answer::Object(_, Err(_)) => {}
            Answer::Input(lookup, found) => {
                self.inputs.insert(lookup, found);
            }
            Answer::Random(name, value) => {
                self.random.insert(name, value);
            }
            Answer::Signed(request, certificate) => {
                self.signed.insert(request, certificate);
            }
            Answer::Pods(lookup, found) => {
                self.pods.insert(lookup, found);
            }
            Answer::Capabilities(found) => self.capabilities = Some(found),
            Answer::Draw(name, value) => {
                self.drawn.values.insert(name, value);
            }
            Answer::Certificate(name, certificate) => {
                self.drawn.certificates.insert(name, certificate);
            }
            Answer::Deployed(lookup, found) => {
                self.deployed.insert(lookup, found);
            }
        }
    }

    /// Ends a survey that has found nothing to wait for.
    pub fn take_revision(&mut self) {
        if let Some(participant) = &mut self.participant {
            participant.pace = Pace::Unaffected;
        }
    }

    fn record_parent(&mut self, found: Result<Option<Object>, ApiError>) {
        self.parent_state = match found {
            Ok(Some(parent)) if parent.resource_version() == self.parent.resource_version() => ParentState::Confirmed,
            Ok(_) => ParentState::Superseded(ApiError::new(ApiErrorKind::Stale, "the resource has changed")),
            Err(error) => ParentState::Superseded(error),
        };
    }

    /// `after` is the object as a successful write left it, if it is still there.
    pub fn record_write(&mut self, id: ObjectId, verb: Verb, after: Option<Object>) {
        match after {
            _ if verb.is_question() => {}
            Some(mut parent) if id == self.parent.id() => {
                // The status that this reconcile began with may be newer than the server's.
                parent.replace_status(self.parent.status());
                self.parent = parent;
                self.parent_state = ParentState::Confirmed;
            }
            Some(object) => self.inventory.record_object(object, &self.parent),
            None => self.inventory.record_deletion(id),
        }
    }
}
