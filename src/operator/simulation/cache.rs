//! What the operator has seen of the server, in its own stores and history. Each kind's watch lags by itself.

use std::collections::BTreeMap;

use super::releases::{KINDS, OUTSIDE};
use super::server::Server;
use crate::cluster::Store;
use crate::model::identity::{Gvk, ObjectKey, ObjectRef};
use crate::model::json::JsonExt;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::project::Bundle;
use crate::reconcile::{History, Memo};

#[derive(Default)]
pub struct LaggingCache {
    /// By kind.
    stores: BTreeMap<String, Store>,
    pub history: History,
    pub memos: BTreeMap<ObjectKey, Memo>,
    /// How many of the server's events the first list covered, and each kind's watch since.
    listed: usize,
    seen: BTreeMap<String, usize>,
}

/// The resource that an object is, or is a child of.
fn parent_of(object: &Object) -> Option<ObjectKey> {
    if object["kind"] == "App" {
        return object.label(OUTSIDE).is_none().then(|| object.key());
    }
    let (parent, _) = Mark::read(object)?;
    ObjectKey::in_qualified(parent, &Gvk::new("t.example.com/v1", "App"))
}

impl LaggingCache {
    /// The cache of an operator that has just started with this bundle.
    pub fn listed(server: &Server, bundle: &Bundle) -> Self {
        let mut cache = Self { history: History::new(bundle), ..Self::default() };
        cache.relist(server);
        cache
    }

    /// Lists every kind anew, as after its watch has broken. The events since are lost.
    pub fn relist(&mut self, server: &Server) {
        self.listed = server.events.len();
        self.seen.clear();
        for kind in KINDS {
            let store = self.stores.entry(kind.to_owned()).or_default();
            store.list_started();
            for object in server.objects.values().filter(|object| object["kind"] == kind) {
                if let Some(parent) = parent_of(object) {
                    store.listed(parent, object);
                }
            }
            store.list_ended(&server.version().to_string());
        }
    }

    /// Delivers at most `count` events of a kind.
    pub fn advance(&mut self, server: &Server, kind: &str, count: usize) {
        let from = *self.seen.get(kind).unwrap_or(&self.listed);
        let events = server.events.iter().enumerate().skip(from).filter(|(_, (object, _))| object["kind"] == kind);
        for (at, (object, went)) in events.take(count) {
            self.seen.insert(kind.to_owned(), at + 1);
            let parent = parent_of(object);
            match &parent {
                Some(_) if kind == "App" => self.history.parent_changed(object),
                Some(parent) if *went => self.history.child_deleted(parent, object),
                _ => {}
            }
            self.stores.entry(kind.to_owned()).or_default().changed(parent.filter(|_| !went), object);
        }
    }

    pub fn keep_memo(&mut self, parent: ObjectKey, mut memo: Memo) {
        memo.compact();
        self.memos.insert(parent, memo);
    }

    pub fn written(&mut self, object: &Object) {
        if let Some(parent) = parent_of(object) {
            self.stores.entry(object.field("kind").to_owned()).or_default().written(parent, object);
        }
    }

    pub fn deleted(&mut self, child: &ObjectRef, version: &str) {
        self.stores.entry(child.kind.kind.clone()).or_default().deleted(&child.key(), version);
    }

    /// A resource's objects of a kind. For the kind App, that is the resource itself.
    pub fn of(&self, kind: &str, parent: &ObjectKey) -> Vec<Object> {
        self.stores[kind].of(parent)
    }
}
