//! What one pass has learned and tried so far.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use jiff::Timestamp;
use serde_json::Value;

use super::driver::Listing;
use super::report::Event;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::marks::Mark;
use crate::model::object::{Gvk, Object, ObjectId, ObjectRef};
use crate::model::selector::Selector;
use crate::model::write::Write;
use crate::reconcile::assess::Record;

/// How often one pass makes the same sort of write to the same object.
const TRIES: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Query {
    /// Whether a kind is namespaced.
    Scope(Gvk),
    /// This parent's children of a kind: from the cache, or if `fresh` from the server.
    Children { kind: Gvk, fresh: bool },
    /// One object, from the server.
    Get(ObjectRef),
    /// Objects that are read and watched.
    Input(Lookup),
    /// A new value for a generated secret.
    Random { name: String, length: usize },
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lookup {
    pub kind: Gvk,
    pub namespace: String,
    pub pick: Pick,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pick {
    Name(String),
    Selector(Selector),
}

impl Lookup {
    /// Whether an object of its kind is one that it finds.
    pub fn finds(&self, object: &Value) -> bool {
        object.namespace() == self.namespace
            && match &self.pick {
                Pick::Name(name) => object.name() == name,
                Pick::Selector(selector) => selector.matches(object),
            }
    }
}

#[derive(Debug, Clone)]
pub struct Action {
    pub target: ObjectRef,
    pub write: Write,
    /// The versions of the rendering and of the live object that led to it. The same basis is never tried twice.
    pub basis: String,
    /// It would do harm if the parent had changed or gone unnoticed.
    pub risky: bool,
    /// What to tell people once it has worked.
    pub notices: Vec<Event>,
}

impl Action {
    pub fn new(target: ObjectRef, write: Write, basis: impl Into<String>) -> Self {
        Self { risky: matches!(write, Write::Delete { .. }), target, write, basis: basis.into(), notices: Vec::new() }
    }
}

/// How far a wanted write has come.
pub enum Progress {
    Do(Action),
    Ask(Query),
    Failed(ApiError),
}

pub struct Live {
    pub object: Rc<Value>,
    /// Set if the object is this parent's child.
    pub mark: Option<Mark>,
}

struct Attempt {
    basis: String,
    error: Option<ApiError>,
    /// The object was read again after this failed.
    reread: bool,
}

pub struct World {
    pub parent: Value,
    pub now: Timestamp,
    /// Open the `after` gates, as nothing will turn ready.
    pub preview: bool,
    /// The namespaces that the operator is limited to. Empty means all.
    pub namespaces: Vec<String>,
    /// The parent's status is one that an earlier pass could not store.
    pub status_unsaved: bool,
    /// The parent was seen to be deleted with `--cascade=orphan`, which may no longer show on it.
    pub orphaned: bool,
    pub(super) records: BTreeMap<ObjectId, Record>,
    pub(super) scopes: BTreeMap<Gvk, Result<bool, ApiError>>,
    /// By qualified kind.
    pub(super) listed: BTreeMap<String, Result<(), ApiError>>,
    pub(super) relisted: BTreeSet<String>,
    pub(super) live: BTreeMap<ObjectId, Live>,
    /// The last state of children that are gone, where their policy has a use for it.
    pub(super) departed: BTreeMap<ObjectId, Value>,
    pub(super) inputs: BTreeMap<Lookup, Result<Vec<Value>, ApiError>>,
    pub(super) random: BTreeMap<String, Result<String, ApiError>>,
    /// The server has shown the parent to be as it is here.
    pub(super) confirmed: bool,
    /// The parent has changed or gone, or could not be confirmed. The pass ends.
    pub(super) superseded: Option<ApiError>,
    /// The server's answer to each create and apply.
    pub(super) applied: BTreeMap<ObjectId, Rc<Value>>,
    pub(super) notices: Vec<Event>,
    attempts: BTreeMap<(ObjectId, &'static str), Vec<Attempt>>,
}

impl World {
    pub fn new(parent: Value, now: Timestamp) -> Self {
        Self {
            records: Record::all(&parent).map(|record| (record.target().id(), record)).collect(),
            parent,
            now,
            preview: false,
            namespaces: Vec::new(),
            status_unsaved: false,
            orphaned: false,
            scopes: BTreeMap::new(),
            listed: BTreeMap::new(),
            relisted: BTreeSet::new(),
            live: BTreeMap::new(),
            departed: BTreeMap::new(),
            inputs: BTreeMap::new(),
            random: BTreeMap::new(),
            confirmed: false,
            superseded: None,
            applied: BTreeMap::new(),
            notices: Vec::new(),
            attempts: BTreeMap::new(),
        }
    }

    /// The objects that carry this parent's mark.
    pub(super) fn children(&self) -> impl Iterator<Item = (&ObjectId, &Value, &Mark)> {
        self.live.iter().filter_map(|(id, live)| Some((id, &*live.object, live.mark.as_ref()?)))
    }

    pub(super) fn child(&self, id: &ObjectId) -> Option<(&Value, &Mark)> {
        self.live.get(id).and_then(|live| Some((&*live.object, live.mark.as_ref()?)))
    }

    /// Whether all children of a qualified kind are known.
    pub(super) fn has_listed(&self, kind: &str) -> bool {
        self.listed
            .get(kind)
            .is_some_and(|result| result.as_ref().err().is_none_or(|error| error.kind == ApiErrorKind::NotServed))
    }

    pub(super) fn may_use(&self, namespace: &str) -> Result<(), String> {
        let allowed =
            self.namespaces.is_empty() || namespace.is_empty() || self.namespaces.iter().any(|one| one == namespace);
        if allowed {
            Ok(())
        } else {
            Err(format!(
                "is in the namespace {namespace}, which the operator does not watch; add it to WATCH_NAMESPACE"
            ))
        }
    }

    /// How the last write of this sort to an object ended, if there was one.
    pub(super) fn outcome(&self, id: &ObjectId, verb: &'static str) -> Option<Result<(), &ApiError>> {
        let last = self.attempts.get(&(id.clone(), verb))?.last()?;
        Some(last.error.as_ref().map_or(Ok(()), Err))
    }

    /// Why the server found the status invalid, if it did, and whether another one has been tried since.
    pub(super) fn status_refusal(&self) -> Option<(&ApiError, bool)> {
        let attempts = self.attempts.get(&(self.parent.id(), "status"))?;
        let error = attempts.first()?.error.as_ref().filter(|error| error.kind == ApiErrorKind::Invalid)?;
        Some((error, attempts.len() > 1))
    }

    /// Whether the server has refused a write because its namespace is being deleted.
    pub(super) fn namespace_is_terminating(&self) -> bool {
        let faults = self.attempts.values().flatten().filter_map(|attempt| attempt.error.as_ref());
        faults.map(|error| &error.kind).any(|cause| *cause == ApiErrorKind::NamespaceTerminating)
    }

    /// Whether to make a write, given what was tried before. This is what makes every pass end.
    pub(super) fn pursue(&self, action: Action) -> Progress {
        let attempts = self.attempts.get(&(action.target.id(), action.write.verb())).map_or(&[][..], Vec::as_slice);
        let Some(last) = attempts.last() else { return Progress::Do(action) };
        let is_new = last.basis != action.basis && attempts.len() < TRIES;
        match &last.error {
            Some(error) if error.kind == ApiErrorKind::Stale && !last.reread => {
                Progress::Ask(Query::Get(action.target))
            }
            Some(error) if error.kind != ApiErrorKind::Stale || !is_new => Progress::Failed(error.clone()),
            None if !is_new => Progress::Failed(ApiError::new(
                ApiErrorKind::Denied,
                "the write does not stick; an admission webhook may be undoing it",
            )),
            _ => Progress::Do(action),
        }
    }

    fn see(&mut self, object: impl Into<Rc<Value>>) {
        let object = object.into();
        self.live.insert(object.id(), Live { mark: Mark::of(&object, &self.parent), object });
    }

    pub(super) fn learn_scope(&mut self, kind: Gvk, scope: Result<bool, ApiError>) {
        // A kind that has come to be served since it was last looked for must be listed after all.
        if scope.is_ok()
            && matches!(self.listed.get(&kind.qualified()), Some(Err(error)) if error.kind == ApiErrorKind::NotServed)
        {
            self.listed.remove(&kind.qualified());
        }
        self.scopes.insert(kind, scope);
    }

    pub(super) fn learn_children(&mut self, kind: &Gvk, fresh: bool, listing: Result<Listing, ApiError>) {
        if fresh {
            self.relisted.insert(kind.qualified());
        }
        let result = listing.map(|Listing { live, departed, namespaced }| {
            self.scopes.extend(namespaced.map(|namespaced| (kind.clone(), Ok(namespaced))));
            self.live.retain(|id, _| !id.is_of(kind));
            live.into_iter().for_each(|object| self.see(object));
            self.departed.extend(departed.into_iter().map(|object| (object.id(), object)));
        });
        self.listed.insert(kind.qualified(), result);
    }

    pub(super) fn learn_object(&mut self, target: &ObjectRef, found: Result<Option<Value>, ApiError>) {
        let id = target.id();
        for (_, attempts) in self.attempts.range_mut((id.clone(), "")..).take_while(|((other, _), _)| *other == id) {
            attempts.iter_mut().for_each(|attempt| attempt.reread = true);
        }
        match found {
            Ok(Some(parent))
                if id == self.parent.id() && parent.resource_version() == self.parent.resource_version() =>
            {
                self.confirmed = true
            }
            found if id == self.parent.id() => {
                self.superseded =
                    Some(found.err().unwrap_or_else(|| ApiError::new(ApiErrorKind::Stale, "the resource has changed")));
            }
            Ok(Some(object)) => self.see(object),
            Ok(None) => drop(self.live.remove(&id)),
            // The write that led here stays failed, and is retried in a later pass.
            Err(_) => {}
        }
    }

    /// `result` holds the object as the write left it, if it is still there.
    pub(super) fn learn_write(&mut self, action: Action, result: Result<Option<Value>, ApiError>) {
        let id = action.target.id();
        let error = result.as_ref().err().cloned();
        self.attempts.entry((id.clone(), action.write.verb())).or_default().push(Attempt {
            basis: action.basis,
            error,
            reread: false,
        });
        let Ok(object) = result else { return };
        self.notices.extend(action.notices);
        match (action.write, object) {
            (Write::Probe(_) | Write::Status { .. }, _) => {}
            (_, Some(mut parent)) if id == self.parent.id() => {
                parent["status"] = self.parent["status"].take();
                (self.parent, self.confirmed) = (parent, true);
            }
            (write, Some(object)) => {
                let object = Rc::new(object);
                if matches!(write, Write::Create(_) | Write::Apply(_)) {
                    self.applied.insert(id, object.clone());
                }
                self.see(object);
            }
            (_, None) => {
                let gone = self.live.remove(&id);
                self.departed.extend(gone.map(|gone| (id, Rc::unwrap_or_clone(gone.object))));
            }
        }
    }
}
