//! What the operator has seen of the server. Each kind's watch lags by itself, and own writes are seen at once.

use std::collections::BTreeMap;

use serde_json::Value;

use super::server::Server;
use crate::model::object::{Object, ObjectId};

#[derive(Default)]
pub struct Cache {
    pub objects: BTreeMap<ObjectId, Value>,
    /// Children that went, until a status has recorded them.
    pub departed: Vec<Value>,
    /// How many of the server's events the first list covered, and each kind's watch since.
    listed: usize,
    seen: BTreeMap<String, usize>,
}

fn version(object: &Value) -> u64 {
    object.resource_version().parse().unwrap()
}

impl Cache {
    /// The cache of an operator that has just started.
    pub fn listed(server: &Server) -> Self {
        Self { objects: server.objects.clone(), listed: server.events.len(), ..Self::default() }
    }

    /// Delivers at most `count` events of a kind.
    pub fn advance(&mut self, server: &Server, kind: &str, count: usize) {
        let from = *self.seen.get(kind).unwrap_or(&self.listed);
        let events = server.events.iter().enumerate().skip(from).filter(|(_, (object, _))| object["kind"] == kind);
        for (at, (object, went)) in events.take(count) {
            self.seen.insert(kind.to_owned(), at + 1);
            if self.objects.get(&object.id()).is_none_or(|known| version(known) <= version(object)) {
                self.objects.remove(&object.id());
                self.objects.extend((!went).then(|| (object.id(), object.clone())));
            }
            self.departed.extend((*went && kind != "App").then(|| object.clone()));
        }
    }

    pub fn written(&mut self, object: &Value) {
        self.objects.insert(object.id(), object.clone());
    }
}
