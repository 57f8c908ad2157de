//! What one lookup has found, who reads it, and which of that has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tokio::sync::Mutex;

use super::shelf::{Shelf, Shelved};
use crate::model::identity::ObjectKey;
use crate::model::object::Object;

/// Objects that have changed are read one by one. For more than this, one list is cheaper.
const MOST_CHANGES: usize = 32;
/// A result of up to this size is kept off the shelf, and so is never dropped.
const ALWAYS_KEPT_BYTES: usize = 4 << 10;

/// It is cheap to clone.
#[derive(Clone)]
pub struct LookupAnswer {
    pub objects: Rc<BTreeMap<ObjectKey, Object>>,
    /// The memory that a reader must claim for them.
    pub weight: usize,
}

impl LookupAnswer {
    pub fn new(objects: BTreeMap<ObjectKey, Object>) -> Self {
        Self { weight: objects.values().map(Object::weight).sum(), objects: Rc::new(objects) }
    }

    pub fn to_vec(&self) -> Vec<Object> {
        self.objects.values().cloned().collect()
    }

    fn compact(&self) -> Self {
        Self { objects: Rc::new(self.objects.iter().map(compacted).collect()), weight: self.weight }
    }
}

fn compacted((key, object): (&ObjectKey, &Object)) -> (ObjectKey, Object) {
    (key.clone(), object.compact())
}

enum Kept {
    Small(Box<[(ObjectKey, Object)]>),
    /// Its readers share what they decode.
    Shared(Shelved<LookupAnswer>),
    /// It has one reader, or would not fit on the shelf once it is decoded.
    Compact(Shelved<LookupAnswer>),
}

#[derive(Default)]
pub struct Subscription {
    pub readers: BTreeSet<ObjectKey>,
    /// One reader asks the server, and the others wait for its answer.
    pub asking: Rc<Mutex<()>>,
    kept: Option<Kept>,
    /// The keys of the objects that were found. `None` if that is not known.
    keys: Option<Box<[ObjectKey]>>,
    /// The objects that may differ from what was found, each with the tick of its last change.
    changed: BTreeMap<ObjectKey, Tick>,
    forgotten_at: Tick,
    now: Tick,
}

/// A count of changes. One that comes while the server is being asked may not be in the answer.
type Tick = u64;

impl Subscription {
    pub fn now(&self) -> Tick {
        self.now
    }

    /// Takes note of a change to an object of its kind, and returns whether that may matter. `is_found` says that the
    /// lookup finds the object as it is now.
    pub fn note_change(&mut self, key: &ObjectKey, is_found: bool) -> bool {
        let was_found = self.keys.as_ref().is_none_or(|keys| keys.binary_search(key).is_ok());
        if !is_found && !was_found && !self.changed.contains_key(key) {
            return false;
        }
        self.now += 1;
        self.changed.insert(key.clone(), self.now);
        if self.changed.len() > MOST_CHANGES {
            self.forget();
        }
        true
    }

    /// Anything may have changed.
    pub fn forget(&mut self) {
        self.now += 1;
        self.forgotten_at = self.now;
        self.kept = None;
        self.keys = None;
        self.changed.clear();
    }

    /// What was found, and the objects that must be read again. `None` if all must be.
    pub fn known(&self) -> Option<(LookupAnswer, Vec<ObjectKey>)> {
        let found = match self.kept.as_ref()? {
            Kept::Small(objects) => LookupAnswer::new(objects.iter().map(|(key, one)| compacted((key, one))).collect()),
            // The shelf has made room for these already.
            Kept::Shared(shelved) => LookupAnswer { weight: 0, ..shelved.get()? },
            Kept::Compact(shelved) => shelved.get()?.compact(),
        };
        Some((found, self.changed.keys().cloned().collect()))
    }

    /// Keeps the answer to a question that was put at `asked_at`.
    pub fn keep(&mut self, found: &LookupAnswer, asked_at: Tick, shelf: &Shelf) {
        if self.forgotten_at > asked_at {
            return;
        }
        self.changed.retain(|_, changed_at| *changed_at > asked_at);
        self.keys = Some(found.objects.keys().cloned().collect());
        self.kept = None;
        let bytes = found.objects.values().map(|object| object.json().len()).sum();
        self.kept = if bytes <= ALWAYS_KEPT_BYTES {
            Some(Kept::Small(found.objects.iter().map(compacted).collect()))
        } else if self.readers.len() > 1 && found.weight <= shelf.capacity() {
            shelf.put(found.clone(), found.weight).map(Kept::Shared)
        } else {
            shelf.put(found.compact(), bytes).map(Kept::Compact)
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(names: &[&str]) -> LookupAnswer {
        LookupAnswer::new(
            names.iter().map(|name| ((*name).into(), json!({"metadata": {"name": name}}).into())).collect(),
        )
    }

    fn to_read(subscription: &Subscription) -> Option<String> {
        subscription.known().map(|(_, changed)| changed.iter().map(ObjectKey::to_string).collect())
    }

    #[test]
    fn only_what_was_found_or_is_found_now_is_read_again() {
        let mut subscription = Subscription::default();
        subscription.keep(&found(&["a", "b"]), 0, &Shelf::new(0));
        let changes = [("a", false), ("c", true), ("d", false)];
        assert_eq!(changes.map(|(key, is_found)| subscription.note_change(&key.into(), is_found)), [true, true, false]);
        assert_eq!(to_read(&subscription).unwrap(), "ac");
    }

    #[test]
    fn a_change_that_overtakes_an_answer_is_not_lost() {
        let (mut subscription, shelf) = (Subscription::default(), Shelf::new(0));
        subscription.keep(&found(&["a"]), 0, &shelf);
        subscription.note_change(&"a".into(), true);
        subscription.note_change(&"b".into(), true);
        let asked_at = subscription.now();
        // It leaves the selector again while it is being read.
        assert!(subscription.note_change(&"b".into(), false));
        subscription.keep(&found(&["a", "b"]), asked_at, &shelf);
        assert_eq!(to_read(&subscription).unwrap(), "b");

        let asked_at = subscription.now();
        (0..=MOST_CHANGES).for_each(|n| _ = subscription.note_change(&n.to_string().as_str().into(), true));
        subscription.keep(&found(&["a"]), asked_at, &shelf);
        assert_eq!(to_read(&subscription), None);
    }
}
