//! What the operator remembers between reconciles. The simulation runs this same code.
//!
//! It lives in memory, so everything must stay safe when a restart loses it.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;
use jiff::Timestamp;

use super::answers::SeenOfDeletion;
use super::driver::Outcome;
use super::ledger::Ledger;
use super::loops::{Prunes, rests_until};
use super::report::Report;
use super::start::Start;
use crate::model::identity::{Gvk, ObjectKey};
use crate::model::lazy_json::LazyJson;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::project::{Bundle, ServedKind, Update};

/// The history of every resource of one served kind.
#[derive(Default)]
pub struct History {
    /// The sources with `update: recreate`.
    recreated: Vec<String>,
    /// The last state of children that went, until a reconcile has taken account of it.
    /// A failed Job stays until it may run again.
    departed: HashMap<ObjectKey, Vec<Object>>,
    /// Each with the UID of the parent that it is about.
    deletions: HashMap<ObjectKey, (String, SeenOfDeletion)>,
    unsaved: HashMap<ObjectKey, UnsavedStatus>,
    /// For a kind that others own: the status that each parent would have, as JSON, with the parent's UID.
    unwritten: HashMap<ObjectKey, (String, Bytes)>,
    prunes: HashMap<ObjectKey, Prunes>,
}

/// A status that the server did not store as it was sent.
struct UnsavedStatus {
    uid: String,
    sent: LazyJson,
    /// What the server holds in its place.
    stored: LazyJson,
    /// The write failed, so it is to be made again. Otherwise the CRD dropped a part, and would do so again.
    failed: bool,
}

/// A map that takes each key from `theirs` if `is_theirs` says so, and otherwise from `ours`.
fn mixed(ours: &LazyJson, theirs: &LazyJson, is_theirs: impl Fn(&str) -> bool) -> LazyJson {
    let keys = BTreeSet::from_iter(ours.members().iter().chain(theirs.members()).map(|(key, _)| key));
    let member = |key: &String| Some((key.clone(), if is_theirs(key) { theirs } else { ours }.get(key)?.clone()));
    keys.into_iter().filter_map(member).collect()
}

/// Whether a key is the same in both, where null is as good as none.
fn agree_on(key: &str, one: &LazyJson, other: &LazyJson) -> bool {
    one.get(key).cloned().unwrap_or_default() == other.get(key).cloned().unwrap_or_default()
}

impl History {
    pub fn new(bundle: &Bundle) -> Self {
        let recreated =
            bundle.sources.iter().filter(|source| source.policies().any(|policy| policy.update == Update::Recreate));
        Self { recreated: recreated.map(|source| source.name.clone()).collect(), ..Self::default() }
    }

    /// Takes note of a state of a parent that a watch reported.
    pub fn parent_changed(&mut self, parent: &Object) {
        if parent.is_terminating() && parent.has_finalizer("orphan") {
            self.deletion_of(parent).orphaned = true;
        }
    }

    fn deletion_of(&mut self, parent: &Object) -> &mut SeenOfDeletion {
        let (uid, seen) = self.deletions.entry(parent.key()).or_default();
        if uid != parent.uid() {
            parent.uid().clone_into(uid);
            *seen = SeenOfDeletion::default();
        }
        seen
    }

    /// Takes note of a child that a watch reported as deleted. A Job with a short TTL can finish and go before any
    /// reconcile has seen it, and a child that is recreated hands its ignored fields on.
    pub fn child_deleted(&mut self, parent: &ObjectKey, child: &Object) {
        if Mark::read(child).is_some_and(|(_, mark)| mark.run.is_some() || self.recreated.contains(&mark.source)) {
            let departed = self.departed.entry(parent.clone()).or_default();
            departed.retain(|earlier| earlier.id() != child.id());
            departed.push(child.compact());
        }
    }

    /// A back end must read this in the same moment as the live children, or a child could be in neither list.
    pub fn departed(&self, parent: &ObjectKey, kind: &Gvk) -> Vec<Object> {
        let departed = self.departed.get(parent).into_iter().flatten();
        departed.filter(|child| child.kind().same(kind)).cloned().collect()
    }

    /// A reconcile goes on from the status that was last sent, so that a CRD which drops some of it causes no loop.
    pub fn start(&self, served: &ServedKind, mut parent: Object, now: Timestamp) -> Start {
        let key = parent.key();
        let unsaved = self.unsaved.get(&key).filter(|unsaved| unsaved.uid == parent.uid());
        let stored_status = unsaved.map(|unsaved| {
            let current = parent.status();
            parent.replace_status(mixed(&unsaved.sent, &current, |key| !agree_on(key, &unsaved.stored, &current)))
        });
        // A parent that is gone has no UID.
        let deletion = self.deletions.get(&key).filter(|(uid, _)| uid == parent.uid() || parent.uid().is_empty());
        let unwritten = self.unwritten.get(&key).filter(|(uid, _)| uid == parent.uid());
        let mut start = Start {
            deletion: deletion.map(|(_, seen)| seen.clone()).unwrap_or_default(),
            looping: self.prunes.get(&key).map(|prunes| prunes.looping(parent.generation(), now)).unwrap_or_default(),
            stored_status,
            is_status_unsaved: unsaved.is_some_and(|unsaved| unsaved.failed),
            ..Start::new(served, parent, now)
        };
        if let Some((_, json)) = unwritten {
            start.unwritten_status = LazyJson::from_text(json.clone());
            start.ledger = Ledger::in_status_of(&Object(LazyJson::from_iter([(
                "status".to_owned(),
                start.unwritten_status.clone(),
            )])));
        }
        start
    }

    /// `parent` is the object that was given to [`Self::start`].
    pub fn finish(&mut self, served: &ServedKind, parent: &Object, outcome: Outcome) -> Report {
        let Outcome { report, departed_uids: accounted_for, deleted, now } = outcome;
        let key = parent.key();
        let mut prunes = self.prunes.remove(&key).unwrap_or_default();
        prunes.note(&deleted, parent.generation(), now);
        if !prunes.is_empty() {
            self.prunes.insert(key.clone(), prunes);
        }
        if !report.hooks.is_empty() {
            self.deletion_of(parent).hooks.clone_from(&report.hooks);
        }
        let Some(sent) = &report.status else { return report };
        if served.manages_status() {
            self.note_what_is_stored(parent, sent, &report);
        } else {
            self.unwritten.insert(key.clone(), (parent.uid().to_owned(), sent.bytes().clone()));
        }
        let mut departed = self.departed.remove(&key).unwrap_or_default();
        departed
            .retain(|child| !accounted_for.iter().any(|uid| uid == child.uid()) || rests_until(child, now).is_some());
        if !departed.is_empty() {
            self.departed.insert(key, departed);
        }
        report
    }

    fn note_what_is_stored(&mut self, parent: &Object, sent: &LazyJson, report: &Report) {
        let stored = report.stored.as_ref().unwrap_or(parent).status();
        // The write left out the keys that did not change, and another writer may have changed those meanwhile.
        let sent = mixed(sent, &stored, |key| agree_on(key, sent, &parent.status()));
        if sent == stored || (sent.members().is_empty() && stored.value().is_null()) {
            self.unsaved.remove(&parent.key());
        } else {
            let unsaved = UnsavedStatus {
                uid: parent.uid().to_owned(),
                sent: sent.compact(),
                stored: stored.compact(),
                failed: report.is_status_unsaved,
            };
            self.unsaved.insert(parent.key(), unsaved);
        }
    }

    /// Forgets a parent that is gone.
    pub fn forget(&mut self, parent: &ObjectKey) {
        self.departed.remove(parent);
        self.deletions.remove(parent);
        self.unsaved.remove(parent);
        self.unwritten.remove(parent);
        self.prunes.remove(parent);
    }

    /// Makes every status be written again, after the CRD has changed so that it may now be stored.
    pub fn forget_unsaved_statuses(&mut self) {
        self.unsaved.clear();
    }
}
