//! Answers a chart's `lookup` from what the reconcile has read.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::helm::LookupRequest;
use crate::model::api_error::ApiError;
use crate::model::identity::{Gvk, Scope};
use crate::model::names::check_name;
use crate::model::object::Object;
use crate::model::selector::Selector;
use crate::project::Source;
use crate::reconcile::backend::{Lookup, Pick, Query};
use crate::reconcile::inventory::Inventory;
use crate::reconcile::placement::place;
use crate::reconcile::setup::Setup;

/// The objects that a call found, or why it fails.
pub type Found = Result<Vec<Object>, String>;

/// What one source can look up.
#[derive(Clone, Copy)]
pub struct Lookups<'a> {
    pub setup: Setup<'a>,
    pub source: &'a Source,
    pub parent: &'a Object,
    pub inventory: &'a Inventory,
    pub answers: &'a BTreeMap<Lookup, Result<Vec<Object>, ApiError>>,
}

impl Lookups<'_> {
    /// A call that has no answer yet finds nothing. Most find nothing in the end, so the rendering is likely to stand.
    pub fn found(&self, request: &LookupRequest) -> Found {
        self.answer(request).unwrap_or(Ok(Vec::new()))
    }

    /// What must be asked before a rendering with this call counts.
    pub fn open_query(&self, request: &LookupRequest) -> Option<Query> {
        self.answer(request).err()
    }

    fn answer(&self, request: &LookupRequest) -> Result<Found, Query> {
        let kind = Gvk::new(&request.api_version, &request.kind);
        let scope = match self.inventory.scope(&kind) {
            None => return Err(Query::Scope(kind)),
            Some(Err(error)) => return Ok(Err(format!("cannot look up {kind}: {error}"))),
            Some(Ok(scope)) => *scope,
        };
        let namespace = Some(request.namespace.as_str()).filter(|name| !name.is_empty() && scope == Scope::Namespaced);
        let pick = match request.name.as_str() {
            "" => Pick::Selector(Selector::default()),
            name if check_name(name).is_ok() && (namespace.is_some() || scope == Scope::Cluster) => {
                Pick::Name(name.into())
            }
            _ => return Ok(Ok(Vec::new())),
        };
        // A list of all namespaces reaches as far as a cluster-scoped object does.
        let reach = if namespace.is_some() { Scope::Namespaced } else { Scope::Cluster };
        let lookup = match place(self.setup, self.parent, namespace, reach, self.source.policy.cross_namespace) {
            Ok(namespace) => Lookup { kind, namespace, pick },
            Err(error) => return Ok(Err(format!("the {} that it reads {error}", kind.kind))),
        };
        match self.answers.get(&lookup) {
            None => Err(Query::Input(lookup)),
            Some(found) => Ok(found.clone().map_err(|error| format!("cannot look up {}: {error}", lookup.kind))),
        }
    }
}

/// What `lookup` returns. A list with no items is none, as in `helm template`.
pub fn as_result(request: &LookupRequest, objects: &[Object]) -> Option<Value> {
    let first = objects.first()?;
    if !request.name.is_empty() {
        return Some(first.value().clone());
    }
    let kind = format!("{}List", request.kind);
    Some(json!({"apiVersion": request.api_version, "kind": kind, "metadata": {}, "items": objects}))
}
