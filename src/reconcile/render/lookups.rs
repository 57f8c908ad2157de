//! Answers a chart's `lookup` from what the reconcile has read, and keeps it within what the chart may read.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::helm::LookupRequest;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, ObjectId, Scope};
use crate::model::json::{is_within, take};
use crate::model::marks::{self, Mark};
use crate::model::names::check_name;
use crate::model::object::Object;
use crate::model::selector::Selector;
use crate::project::{ChartSource, Source};
use crate::reconcile::backend::{Lookup, Pick};
use crate::reconcile::blocker::{Blocker, RBAC_ADVICE, Retry};
use crate::reconcile::inventory::Inventory;
use crate::reconcile::placement::place;
use crate::reconcile::query::Query;
use crate::reconcile::setup::Setup;

/// What a call reads, and the objects that are there.
#[derive(Clone, Default, PartialEq)]
pub struct Found {
    /// `None` if no object can be meant, or none is known yet.
    pub lookup: Option<Lookup>,
    pub is_namespaced: bool,
    pub objects: BTreeMap<ObjectId, Object>,
}

/// Why a call fails.
#[derive(Clone, PartialEq)]
pub struct LookupError {
    pub message: String,
    pub retry: Retry,
}

/// What a call means, before anything is read for it.
enum Resolved {
    Reads(Lookup),
    /// No object can have that name there.
    Nothing,
    Fails(LookupError),
    /// This must be asked first.
    Needs(Query),
}

/// What one chart can look up.
pub struct Lookups<'a> {
    pub setup: Setup<'a>,
    pub source: &'a Source,
    pub chart: &'a ChartSource,
    pub parent: &'a Object,
    pub inventory: &'a Inventory,
    pub answers: &'a BTreeMap<Lookup, Result<Vec<Object>, ApiError>>,
    /// What is about to be written for other sources, and the secret stores.
    pub others: Vec<Object>,
}

impl Lookups<'_> {
    /// A call that has no answer yet finds nothing. Most find nothing in the end, so the rendering is likely to stand.
    pub fn found(&self, request: &LookupRequest) -> Result<Found, LookupError> {
        let lookup = match self.resolve(request) {
            Resolved::Reads(lookup) => lookup,
            Resolved::Fails(error) => return Err(error),
            Resolved::Nothing | Resolved::Needs(_) => return Ok(Found::default()),
        };
        let mut objects = BTreeMap::new();
        if !self.is_for_child(&lookup) {
            let answer = self.answers.get(&lookup).cloned().unwrap_or(Ok(Vec::new()));
            let answer = answer.map_err(|error| failed(&lookup.kind, &error))?;
            objects.extend(answer.into_iter().map(|object| (object.id(), object)));
        }
        // What this reconcile has just written is newer than any answer.
        let is_found = |object: &&Object| object.kind() == lookup.kind && lookup.finds(object);
        let children = self.inventory.children().filter(|child| child.id.is_of(&lookup.kind));
        objects.extend(children.map(|child| child.object).filter(is_found).map(|child| (child.id(), child.clone())));
        objects.values_mut().for_each(hide_bookkeeping);
        for other in self.others.iter().filter(is_found) {
            let mut object = as_written(objects.get(&other.id()), other);
            marks::drop_records(&mut object);
            objects.insert(other.id(), object);
        }
        let is_namespaced = self.inventory.scope(&lookup.kind) == Some(&Ok(Scope::Namespaced));
        Ok(Found { lookup: Some(lookup), is_namespaced, objects })
    }

    /// What must be asked before a rendering with this call counts.
    pub fn open_query(&self, request: &LookupRequest) -> Option<Query> {
        match self.resolve(request) {
            Resolved::Needs(query) => Some(query),
            Resolved::Reads(lookup) if self.is_for_child(&lookup) || self.answers.contains_key(&lookup) => None,
            Resolved::Reads(lookup) => Some(Query::Input(lookup)),
            Resolved::Nothing | Resolved::Fails(_) => None,
        }
    }

    /// A child is watched as such, so reading it costs no request.
    fn is_for_child(&self, lookup: &Lookup) -> bool {
        let Pick::Name(name) = &lookup.pick else { return false };
        let child = self.inventory.child(&ObjectId::new(&lookup.kind, lookup.namespace.as_deref(), name));
        child.is_some_and(|child| child.object.kind() == lookup.kind)
    }

    fn resolve(&self, request: &LookupRequest) -> Resolved {
        let refuse = |message| Resolved::Fails(LookupError { message, retry: Retry::Never });
        let kind = Gvk::new(&request.api_version, &request.kind);
        if !self.may_read(&kind) {
            return refuse(format!(
                "the chart may not look up {kind}; if it should, list that under `kinds` in bundle.yaml"
            ));
        }
        let scope = match self.inventory.scope(&kind) {
            None => return Resolved::Needs(Query::Scope(kind)),
            Some(Err(error)) => return Resolved::Fails(failed(&kind, error)),
            Some(Ok(scope)) => *scope,
        };
        let namespace = Some(request.namespace.as_str()).filter(|name| !name.is_empty() && scope == Scope::Namespaced);
        let pick = match request.name.as_str() {
            "" => Pick::Selector(Selector::default()),
            name if check_name(name).is_ok() && (namespace.is_some() || scope == Scope::Cluster) => {
                Pick::Name(name.into())
            }
            _ => return Resolved::Nothing,
        };
        // A list of all namespaces reaches as far as a cluster-scoped object does.
        let reach = if namespace.is_some() { Scope::Namespaced } else { Scope::Cluster };
        let namespace = match place(self.setup, self.parent, namespace, reach, self.source.policy.cross_namespace) {
            Ok(namespace) => namespace,
            Err(error) => return refuse(format!("the {} that it reads {error}", kind.kind)),
        };
        if namespace.is_none() && scope == Scope::Namespaced && !self.setup.served.allows_all_namespaces() {
            return refuse(format!(
                "it reads each {} of every namespace, which `allowedNamespaces` in watches.yaml does not allow",
                kind.kind
            ));
        }
        Resolved::Reads(Lookup { kind, namespace, pick })
    }

    fn may_read(&self, kind: &Gvk) -> bool {
        !self.setup.mode.confines_charts()
            || self.chart.is_sole()
            || self.chart.looked_up_kinds().iter().any(|spelled| spelled.same(kind))
            || self.setup.bundle().lets_chart_make(self.chart, kind)
    }
}

fn failed(kind: &Gvk, error: &ApiError) -> LookupError {
    let advice = if error.kind == ApiErrorKind::Forbidden { RBAC_ADVICE } else { "" };
    let retry = Blocker::request_failed("", error).retry;
    LookupError { message: format!("cannot look up {kind}: {error}{advice}"), retry }
}

/// A chart that copied what changes with each of yop's writes would never settle. And no chart may read what is
/// remembered for another.
fn hide_bookkeeping(object: &mut Object) {
    if Mark::read(object).is_some() {
        *object = marks::unmarked(object);
        for field in ["resourceVersion", "managedFields"] {
            take(object.edit(), "/metadata", field);
        }
    }
    marks::drop_records(object);
}

/// An object as it will be once `rendered` is applied, as far as that can be told. What the server has added stays.
pub fn as_written(live: Option<&Object>, rendered: &Object) -> Object {
    fn lay(live: &mut Value, rendered: &Value) {
        match (live, rendered) {
            (live, _) if is_within(rendered, live) => {}
            (Value::Object(theirs), Value::Object(ours)) => {
                ours.iter().for_each(|(key, value)| lay(theirs.entry(key).or_insert(Value::Null), value));
            }
            (Value::Array(theirs), Value::Array(ours)) if theirs.len() == ours.len() => {
                theirs.iter_mut().zip(ours).for_each(|(item, value)| lay(item, value));
            }
            (live, _) => live.clone_from(rendered),
        }
    }
    let Some(mut object) = live.cloned() else { return rendered.clone() };
    lay(object.edit(), rendered.value());
    object
}

/// What `lookup` returns. Without a cluster a list with no items is none, as in `helm template`.
pub fn as_result(request: &LookupRequest, objects: &BTreeMap<ObjectId, Object>, has_cluster: bool) -> Option<Value> {
    if !request.name.is_empty() {
        return objects.values().next().map(|object| object.value().clone());
    }
    let kind = format!("{}List", request.kind);
    let items = Vec::from_iter(objects.values());
    (has_cluster || !items.is_empty())
        .then(|| json!({"apiVersion": request.api_version, "kind": kind, "metadata": {}, "items": items}))
}
