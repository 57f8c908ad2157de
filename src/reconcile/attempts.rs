//! The writes that one reconcile has tried, and whether to try one again. This is what makes every reconcile end.

use std::collections::{BTreeMap, BTreeSet};

use json_patch::Patch;

use super::event::Event;
use super::query::Query;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{ObjectId, ObjectRef};
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::write::{Verb, Write};

/// How often at most one reconcile makes the same sort of write to the same object.
const TRIES: usize = 4;

/// A write that the plan wants.
#[derive(Debug, Clone)]
pub struct Action {
    pub target: ObjectRef,
    pub write: Write,
    pub basis: Basis,
    /// It would do harm if the parent had changed or gone unnoticed, so the parent is read from the server first.
    pub needs_current_parent: bool,
    /// It removes what made the server refuse an apply, so that the apply is worth another try.
    pub clears_refusal: bool,
    /// What to tell people once it has worked.
    pub events: Vec<Event>,
}

/// What led to a write. The same write is never tried twice in a row on the same basis.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Basis {
    /// The resource version of the live object, if there was one.
    pub version: Option<String>,
    /// The mark that the object was to get, which stands for its rendering.
    pub mark: Option<Mark>,
}

impl Action {
    pub fn new(target: ObjectRef, write: Write, basis: Basis) -> Self {
        let needs_current_parent = write.verb() == Verb::Delete;
        Self { target, write, basis, needs_current_parent, clears_refusal: false, events: Vec::new() }
    }

    /// A write that rests on nothing but the live object.
    pub fn on(live: &Object, write: Write) -> Self {
        Self::new(live.reference(), write, Basis { version: Some(live.resource_version().to_owned()), mark: None })
    }
}

/// What to do about a write that is wanted.
pub enum Advice {
    Try(Box<Action>),
    /// The object has changed. Read it again, and decide anew.
    Reread(Query),
    GiveUp(ApiError),
}

struct Attempt {
    verb: Verb,
    basis: Basis,
    result: Result<(), ApiError>,
    /// The object has been read again since.
    reread: bool,
}

#[derive(Default)]
pub struct Attempts {
    made: BTreeMap<ObjectId, Vec<Attempt>>,
    /// The server's answer to the last create or apply of each object.
    applied: BTreeMap<ObjectId, Object>,
    /// Each object as it was before its first apply.
    before: BTreeMap<ObjectId, Object>,
    /// What the server said to each patch that was tried out.
    trials: Vec<(ObjectId, Patch, Result<(), ApiError>)>,
    /// The objects that were read from the server.
    read: BTreeSet<ObjectId>,
    /// The events of the writes that worked.
    pub events: Vec<Event>,
    /// Why the server found the parent's status invalid, if it did.
    pub status_refusal: Option<ApiError>,
}

impl Attempts {
    pub fn advise(&self, action: Action) -> Advice {
        let earlier = self.of(&action.target.id(), action.write.verb());
        let Some(last) = earlier.last() else { return Advice::Try(Box::new(action)) };
        let is_worth_a_try = last.basis != action.basis && earlier.len() < TRIES;
        match &last.result {
            Err(error) if error.kind != ApiErrorKind::Stale => Advice::GiveUp(error.clone()),
            Err(_) if !last.reread => Advice::Reread(Query::Object(action.target)),
            _ if is_worth_a_try => Advice::Try(Box::new(action)),
            Err(error) => Advice::GiveUp(error.clone()),
            Ok(()) => Advice::GiveUp(ApiError::new(
                ApiErrorKind::Denied,
                "the write does not stick; an admission webhook may be undoing it",
            )),
        }
    }

    fn of(&self, id: &ObjectId, verb: Verb) -> Vec<&Attempt> {
        self.made.get(id).into_iter().flatten().filter(|attempt| attempt.verb == verb).collect()
    }

    /// How the last write of this sort to an object ended, if there was one.
    pub fn last(&self, id: &ObjectId, verb: Verb) -> Option<&Result<(), ApiError>> {
        self.of(id, verb).pop().map(|attempt| &attempt.result)
    }

    pub fn succeeded(&self, id: &ObjectId, verb: Verb) -> bool {
        self.last(id, verb) == Some(&Ok(()))
    }

    pub fn applied(&self, id: &ObjectId) -> Option<&Object> {
        self.applied.get(id)
    }

    pub fn has_written(&self) -> bool {
        self.made.values().flatten().any(|attempt| attempt.result.is_ok() && !attempt.verb.is_question())
    }

    pub fn deleted(&self) -> Vec<ObjectId> {
        self.made.keys().filter(|id| self.succeeded(id, Verb::Delete)).cloned().collect()
    }

    pub fn before_apply(&self, id: &ObjectId) -> Option<&Object> {
        self.before.get(id)
    }

    /// How many applies to an object have worked.
    pub fn applies(&self, id: &ObjectId) -> usize {
        self.of(id, Verb::Apply).iter().filter(|attempt| attempt.result.is_ok()).count()
    }

    pub fn trial(&self, id: &ObjectId, patch: &Patch) -> Option<&Result<(), ApiError>> {
        self.trials.iter().find(|(tried, operations, _)| tried == id && operations == patch).map(|(.., result)| result)
    }

    /// Whether the server has been asked for this object, whatever came of that.
    pub fn was_read(&self, id: &ObjectId) -> bool {
        self.read.contains(id)
    }

    /// Whether the server has refused a write because its namespace is being deleted.
    pub fn namespace_is_terminating(&self) -> bool {
        let mut errors = self.made.values().flatten().filter_map(|attempt| attempt.result.as_ref().err());
        errors.any(|error| error.kind == ApiErrorKind::NamespaceTerminating)
    }

    /// `before` is the object as the reconcile knew it until this write.
    pub fn record(&mut self, action: Action, before: Option<Object>, result: Result<Option<Object>, ApiError>) {
        let id = action.target.id();
        let verb = action.write.verb();
        if let Write::Trial(patch) = action.write {
            return self.trials.push((id, patch, result.map(|_| ())));
        }
        if result.is_ok() {
            self.events.extend(action.events);
        }
        if action.clears_refusal && result.is_ok() {
            for attempt in self.made.get_mut(&id).into_iter().flatten().filter(|attempt| attempt.verb == Verb::Apply) {
                attempt.result = Err(ApiError::new(ApiErrorKind::Stale, "the object has been mended since"));
                attempt.reread = true;
            }
        }
        // The name was taken when an earlier create failed, and now it is free.
        if verb == Verb::Delete && result.is_ok() {
            self.made
                .entry(id.clone())
                .or_default()
                .retain(|attempt| attempt.verb != Verb::Create || attempt.result.is_ok());
        }
        if let (Verb::Apply, Some(before)) = (verb, before) {
            self.before.entry(id.clone()).or_insert(before);
        }
        if let (Verb::Create | Verb::Apply, Ok(Some(object))) = (verb, &result) {
            self.applied.insert(id.clone(), object.clone());
        }
        let attempt = Attempt { verb, basis: action.basis, result: result.map(|_| ()), reread: false };
        self.made.entry(id).or_default().push(attempt);
    }

    /// Takes note that the object has been read from the server.
    pub fn note_reread(&mut self, id: &ObjectId) {
        self.read.insert(id.clone());
        for attempt in self.made.get_mut(id).into_iter().flatten() {
            attempt.reread = true;
        }
    }
}
