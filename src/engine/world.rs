//! What one pass has learned and tried so far.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use jiff::Timestamp;
use serde_json::Value;

use super::{Cause, Fault, Listing, Notice};
use crate::assess::Record;
use crate::object::{Id, Kind, Object, Target};
use crate::plan::{Mark, Write};
use crate::selector::Selector;

/// How often one pass makes the same sort of write to the same object.
const TRIES: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Query {
    /// Whether a kind is namespaced.
    Scope(Kind),
    /// This parent's children of a kind: from the cache, or if `fresh` from the server.
    Children { kind: Kind, fresh: bool },
    /// One object, from the server.
    Get(Target),
    /// Objects that are read and watched.
    Input(Lookup),
    /// A new value for a generated secret.
    Random { name: String, length: usize },
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lookup {
    pub kind: Kind,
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
    pub target: Target,
    pub write: Write,
    /// The versions of the rendering and of the live object that led to it. The same basis is never tried twice.
    pub basis: String,
    /// It would do harm if the parent had changed or gone unnoticed.
    pub risky: bool,
    /// What to tell people once it has worked.
    pub notices: Vec<Notice>,
}

impl Action {
    pub fn new(target: Target, write: Write, basis: impl Into<String>) -> Self {
        Self { risky: matches!(write, Write::Delete { .. }), target, write, basis: basis.into(), notices: Vec::new() }
    }
}

/// How far a wanted write has come.
pub enum Progress {
    Do(Action),
    Ask(Query),
    Failed(Fault),
}

pub struct Live {
    pub object: Rc<Value>,
    /// Set if the object is this parent's child.
    pub mark: Option<Mark>,
}

struct Attempt {
    basis: String,
    fault: Option<Fault>,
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
    pub(super) records: BTreeMap<Id, Record>,
    pub(super) scopes: BTreeMap<Kind, Result<bool, Fault>>,
    /// By qualified kind.
    pub(super) listed: BTreeMap<String, Result<(), Fault>>,
    pub(super) relisted: BTreeSet<String>,
    pub(super) live: BTreeMap<Id, Live>,
    /// The last state of children that are gone, where their policy has a use for it.
    pub(super) departed: BTreeMap<Id, Value>,
    pub(super) inputs: BTreeMap<Lookup, Result<Vec<Value>, Fault>>,
    pub(super) random: BTreeMap<String, Result<String, Fault>>,
    /// The server has shown the parent to be as it is here.
    pub(super) confirmed: bool,
    /// The parent has changed or gone, or could not be confirmed. The pass ends.
    pub(super) superseded: Option<Fault>,
    /// The server's answer to each create and apply.
    pub(super) applied: BTreeMap<Id, Rc<Value>>,
    pub(super) notices: Vec<Notice>,
    attempts: BTreeMap<(Id, &'static str), Vec<Attempt>>,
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
    pub(super) fn children(&self) -> impl Iterator<Item = (&Id, &Value, &Mark)> {
        self.live.iter().filter_map(|(id, live)| Some((id, &*live.object, live.mark.as_ref()?)))
    }

    pub(super) fn child(&self, id: &Id) -> Option<(&Value, &Mark)> {
        self.live.get(id).and_then(|live| Some((&*live.object, live.mark.as_ref()?)))
    }

    /// Whether all children of a qualified kind are known.
    pub(super) fn has_listed(&self, kind: &str) -> bool {
        self.listed
            .get(kind)
            .is_some_and(|result| result.as_ref().err().is_none_or(|fault| fault.cause == Cause::NoKind))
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
    pub(super) fn outcome(&self, id: &Id, verb: &'static str) -> Option<Result<(), &Fault>> {
        let last = self.attempts.get(&(id.clone(), verb))?.last()?;
        Some(last.fault.as_ref().map_or(Ok(()), Err))
    }

    /// Why the server found the status invalid, if it did, and whether another one has been tried since.
    pub(super) fn status_refusal(&self) -> Option<(&Fault, bool)> {
        let attempts = self.attempts.get(&(self.parent.id(), "status"))?;
        let fault = attempts.first()?.fault.as_ref().filter(|fault| fault.cause == Cause::Invalid)?;
        Some((fault, attempts.len() > 1))
    }

    /// Whether the server has refused a write because its namespace is being deleted.
    pub(super) fn namespace_is_terminating(&self) -> bool {
        let faults = self.attempts.values().flatten().filter_map(|attempt| attempt.fault.as_ref());
        faults.map(|fault| &fault.cause).any(|cause| *cause == Cause::NamespaceTerminating)
    }

    /// Whether to make a write, given what was tried before. This is what makes every pass end.
    pub(super) fn pursue(&self, action: Action) -> Progress {
        let attempts = self.attempts.get(&(action.target.id(), action.write.verb())).map_or(&[][..], Vec::as_slice);
        let Some(last) = attempts.last() else { return Progress::Do(action) };
        let is_new = last.basis != action.basis && attempts.len() < TRIES;
        match &last.fault {
            Some(fault) if fault.cause == Cause::Stale && !last.reread => Progress::Ask(Query::Get(action.target)),
            Some(fault) if fault.cause != Cause::Stale || !is_new => Progress::Failed(fault.clone()),
            None if !is_new => Progress::Failed(Fault::new(
                Cause::Denied,
                "the write does not stick; an admission webhook may be undoing it",
            )),
            _ => Progress::Do(action),
        }
    }

    fn see(&mut self, object: impl Into<Rc<Value>>) {
        let object = object.into();
        self.live.insert(object.id(), Live { mark: Mark::of(&object, &self.parent), object });
    }

    pub(super) fn learn_scope(&mut self, kind: Kind, scope: Result<bool, Fault>) {
        // A kind that has come to be served since it was last looked for must be listed after all.
        if scope.is_ok()
            && matches!(self.listed.get(&kind.qualified()), Some(Err(fault)) if fault.cause == Cause::NoKind)
        {
            self.listed.remove(&kind.qualified());
        }
        self.scopes.insert(kind, scope);
    }

    pub(super) fn learn_children(&mut self, kind: &Kind, fresh: bool, listing: Result<Listing, Fault>) {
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

    pub(super) fn learn_object(&mut self, target: &Target, found: Result<Option<Value>, Fault>) {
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
                    Some(found.err().unwrap_or_else(|| Fault::new(Cause::Stale, "the resource has changed")));
            }
            Ok(Some(object)) => self.see(object),
            Ok(None) => drop(self.live.remove(&id)),
            // The write that led here stays failed, and is retried in a later pass.
            Err(_) => {}
        }
    }

    /// `result` holds the object as the write left it, if it is still there.
    pub(super) fn learn_write(&mut self, action: Action, result: Result<Option<Value>, Fault>) {
        let (id, fault) = (action.target.id(), result.as_ref().err().cloned());
        self.attempts.entry((id.clone(), action.write.verb())).or_default().push(Attempt {
            basis: action.basis,
            fault,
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
