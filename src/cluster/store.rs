//! The objects of one watch, indexed by the parent that they concern.
//!
//! It is fed by the watch and also by the answers to yop's own writes, so a reconcile always sees what the last one did.
//! Resource versions decide which of the two is newer.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::packing::{Cached, Packed, Packer};
use crate::model::identity::ObjectKey;
use crate::model::object::Object;
use crate::reconcile::MANY_OBJECTS;

/// `None` if the server's versions are not numbers. The watch then always wins.
pub fn version_of(object: &Object) -> Option<u64> {
    object.resource_version().parse().ok()
}

struct Entry {
    parent: ObjectKey,
    version: Option<u64>,
    /// The list during which it was last stored, and whether that list brought it.
    epoch: u32,
    listed: bool,
    /// yop has deleted it. It stays until the watch says so too, because that event must still wake its parent.
    is_gone: bool,
    object: Packed,
}

#[derive(Default)]
pub struct Store {
    packer: Rc<Packer>,
    entries: HashMap<ObjectKey, Entry>,
    by_parent: BTreeSet<(ObjectKey, ObjectKey)>,
    /// How far the watch has come.
    seen: Option<u64>,
    epoch: u32,
}

impl Store {
    pub(super) fn new(packer: Rc<Packer>) -> Self {
        Self { packer, ..Self::default() }
    }

    /// If the packer has a shelf, some of them may be mere outlines.
    pub fn of(&self, parent: &ObjectKey) -> Vec<Object> {
        self.cached(parent).into_iter().map(Cached::into_object).collect()
    }

    pub(super) fn cached(&self, parent: &ObjectKey) -> Vec<Cached> {
        let keys =
            self.by_parent.range((parent.clone(), ObjectKey::from(""))..).take_while(|(other, _)| other == parent);
        let entries = Vec::from_iter(keys.map(|(_, key)| &self.entries[key]).filter(|entry| !entry.is_gone));
        entries.iter().map(|entry| self.packer.unpack(&entry.object, entries.len() >= MANY_OBJECTS)).collect()
    }

    /// An object, if it is stored at this very version.
    pub(super) fn at_version(&self, key: &ObjectKey, version: &str) -> Option<Cached> {
        let version = version.parse().ok()?;
        let entry = self.entries.get(key).filter(|entry| entry.version == Some(version) && !entry.is_gone)?;
        Some(self.packer.unpack(&entry.object, false))
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn parents(&self) -> Vec<ObjectKey> {
        let mut parents: Vec<ObjectKey> = self.by_parent.iter().map(|(parent, _)| parent.clone()).collect();
        parents.dedup();
        parents
    }

    /// Stores the answer to a write, unless the watch is already past it: the object may since have been deleted.
    pub fn written(&mut self, parent: ObjectKey, object: &Object) {
        let key = object.key();
        let version = version_of(object);
        if version > self.seen && self.entries.get(&key).is_none_or(|entry| entry.version < version) {
            self.replace(key, Some((parent, object)));
        }
    }

    /// Takes note that yop has deleted an object at this version. A newer entry is another object of the same name.
    pub fn deleted(&mut self, key: &ObjectKey, version: &str) {
        if let (Some(entry), Ok(version)) = (self.entries.get_mut(key), version.parse())
            && entry.version <= Some(version)
        {
            entry.is_gone = true;
            // Events up to this version may still be on their way, and must not bring it back.
            entry.version = Some(version);
        }
    }

    /// Takes in a watch event, and returns the parents that it is news to. With no `parent`, the object is removed.
    pub fn changed(&mut self, parent: Option<ObjectKey>, object: &Object) -> Vec<ObjectKey> {
        let key = object.key();
        let version = version_of(object);
        self.seen = version;
        let is_old = |entry: &Entry| {
            version.is_some() && (entry.version > version || (entry.version == version && parent.is_some()))
        };
        if self.entries.get(&key).is_some_and(is_old) {
            Vec::new()
        } else {
            self.replace(key, parent.map(|parent| (parent, object)))
        }
    }

    /// Takes note of an event if it only shows a write that is stored already.
    pub fn take_echo(&mut self, key: &ObjectKey, version: Option<u64>) -> bool {
        let is_echo = version.is_some() && self.entries.get(key).is_some_and(|entry| entry.version == version);
        self.seen = if is_echo { version } else { self.seen };
        is_echo
    }

    pub fn list_started(&mut self) {
        self.epoch += 1;
    }

    /// Takes in an object of a list. It beats all but a newer write that was made while the list ran.
    pub fn listed(&mut self, parent: ObjectKey, object: &Object) -> Vec<ObjectKey> {
        let key = object.key();
        let version = version_of(object);
        let epoch = self.epoch;
        let stands = |entry: &Entry| {
            // After a restore of etcd, the same version may stand for another state.
            let is_same = !entry.is_gone && entry.version == version && self.packer.holds(&entry.object, object);
            version.is_some() && (is_same || (entry.epoch == epoch && entry.version > version))
        };
        let news = if self.entries.get(&key).is_some_and(stands) {
            Vec::new()
        } else {
            self.replace(key.clone(), Some((parent, object)))
        };
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.epoch = epoch;
            entry.listed = true;
        }
        news
    }

    /// Removes what went while no watch was running.
    pub fn list_ended(&mut self, version: &str) -> Vec<ObjectKey> {
        self.seen = version.parse().ok();
        let stays = |entry: &Entry| entry.epoch == self.epoch && (entry.listed || entry.version > self.seen);
        let gone: Vec<ObjectKey> =
            self.entries.iter().filter(|(_, entry)| !stays(entry)).map(|(key, _)| key.clone()).collect();
        gone.into_iter().flat_map(|key| self.replace(key, None)).collect()
    }

    /// Stores an object under its parent, or removes it. Returns the parents that it was and is under.
    fn replace(&mut self, key: ObjectKey, new: Option<(ObjectKey, &Object)>) -> Vec<ObjectKey> {
        let mut parents = Vec::new();
        let old = self.entries.remove(&key);
        if let Some(old) = &old {
            self.by_parent.remove(&(old.parent.clone(), key.clone()));
            parents.push(old.parent.clone());
        }
        if let Some((parent, object)) = new {
            // A parent is stored under itself, and then both keys share one allocation.
            let parent = if parent == key { key.clone() } else { parent };
            let listed = old.is_some_and(|old| old.listed && old.epoch == self.epoch);
            self.by_parent.insert((parent.clone(), key.clone()));
            let (version, epoch) = (version_of(object), self.epoch);
            let object = self.packer.pack(object);
            self.entries.insert(key, Entry { parent: parent.clone(), version, epoch, listed, is_gone: false, object });
            parents.push(parent);
        }
        parents.dedup();
        parents
    }
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    fn object(name: &str, version: u64) -> Object {
        json!({"metadata": {"name": name, "resourceVersion": version.to_string()}}).into()
    }

    #[test]
    fn a_write_is_seen_at_once_and_neither_its_echo_nor_an_older_event_is_news() {
        let mut store = Store::default();
        let parent = ObjectKey::from("p");
        store.written(parent.clone(), &object("a", 5));
        assert!(store.changed(None, &object("a", 4)).is_empty());
        assert!(store.changed(Some(parent.clone()), &object("a", 5)).is_empty());
        assert_eq!(store.of(&parent), [object("a", 5)]);
    }

    #[test]
    fn a_late_answer_does_not_bring_back_what_the_watch_saw_deleted() {
        let mut store = Store::default();
        let parent = ObjectKey::from("p");
        store.changed(None, &object("a", 6));
        store.written(parent.clone(), &object("a", 5));
        assert!(store.of(&parent).is_empty());
    }

    #[test]
    fn a_delete_is_seen_at_once_and_spares_a_successor_and_its_event_is_still_news() {
        let mut store = Store::default();
        let parent = ObjectKey::from("p");
        store.changed(Some(parent.clone()), &object("a", 5));
        store.changed(Some(parent.clone()), &object("b", 7));
        store.deleted(&"a".into(), "5");
        store.deleted(&"b".into(), "4");
        assert_eq!(store.of(&parent), [object("b", 7)]);
        assert_eq!(store.changed(None, &object("a", 8)), [parent]);
    }

    #[test]
    fn a_late_event_does_not_bring_back_what_yop_deleted_but_a_list_does() {
        let mut store = Store::default();
        let parent = ObjectKey::from("p");
        store.changed(Some(parent.clone()), &object("a", 5));
        // The reconcile had read version 6 from the server.
        store.deleted(&"a".into(), "6");
        store.changed(Some(parent.clone()), &object("a", 6));
        assert!(store.of(&parent).is_empty());
        // As after a restore of etcd.
        store.list_started();
        store.listed(parent.clone(), &object("a", 6));
        assert_eq!(store.of(&parent), [object("a", 6)]);
    }

    #[test]
    fn a_new_list_reports_missed_deletions_and_spares_writes_made_meanwhile() {
        let mut store = Store::default();
        let parent = ObjectKey::from("p");
        store.changed(Some("other".into()), &object("gone", 1));
        store.changed(Some(parent.clone()), &object("same", 2));
        store.list_started();
        store.written(parent.clone(), &object("new", 9));
        assert!(store.listed(parent.clone(), &object("same", 2)).is_empty());
        assert_eq!(store.list_ended("8"), [ObjectKey::from("other")]);
        assert_eq!(store.of(&parent), [object("new", 9), object("same", 2)]);
    }
}
