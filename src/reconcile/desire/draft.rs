//! A wanted object before it has its mark. The files of `desire` fill it in one after another.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::ignored;
use crate::helm::{Hook, Role};
use crate::model::api_error::ApiError;
use crate::model::hash::digest;
use crate::model::helm_marks::Ownership;
use crate::model::identity::{GroupKind, ObjectId};
use crate::model::json::encode;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::project::{Policy, Update};

#[derive(Clone)]
pub struct Draft<'a> {
    pub id: ObjectId,
    /// It is in its namespace, and has no marks.
    pub object: Object,
    /// [`hash`] of `object`.
    pub hash: String,
    pub source: &'a str,
    /// The length of the longest chain of `after` that leads to its source.
    pub depth: u32,
    /// For an object of a served kind: how many resources are above it.
    pub nesting: Option<usize>,
    pub policy: Cow<'a, Policy>,
    pub chart: Option<ChartPart>,
    /// For a chart's hook that is to run: which run that is.
    pub hook_run: Option<String>,
    /// What `keep` came to. `None` leaves it to the object's kind.
    pub keep: Option<bool>,
    /// A hash of what `onceKey` came to.
    pub once_key: Option<String>,
    /// Set if it is a Secret that holds generated values.
    pub store: Option<StoreContents>,
    /// Why the server could not tell the scope of its kind. It is then taken to be namespaced.
    pub scope_error: Option<ApiError>,
}

/// What an object is to its chart.
#[derive(Clone)]
pub struct ChartPart {
    pub role: Role,
    pub ownership: Arc<Ownership>,
    /// The chart has random values in the store, which this object may hold.
    pub may_hold_draws: bool,
}

#[derive(Clone)]
pub struct StoreContents {
    /// [`Mark::keys`](crate::model::marks::Mark::keys)
    pub keys: Vec<String>,
    /// [`Mark::dependents`](crate::model::marks::Mark::dependents)
    pub dependents: BTreeSet<GroupKind>,
    /// A child with `ownerReference: false`, or a chart's delete hook, must not lose its secrets to the garbage collector.
    pub is_unowned: bool,
}

impl<'a> Draft<'a> {
    /// Whether its place and its policy allow an owner reference to the parent.
    pub fn may_be_owned(&self, parent: &Object) -> bool {
        let is_unowned = self.policy.is_unowned || self.store.as_ref().is_some_and(|store| store.is_unowned);
        !is_unowned && (parent.namespace().is_none() || parent.namespace() == self.id.namespace())
    }

    /// An object that comes after nothing, and whose settings have no expression.
    pub fn new(object: Object, source: &'a str, policy: Cow<'a, Policy>) -> Self {
        Self {
            id: object.id(),
            hash: hash(&object, &policy),
            object,
            source,
            depth: 0,
            nesting: None,
            policy,
            chart: None,
            hook_run: None,
            keep: None,
            once_key: None,
            store: None,
            scope_error: None,
        }
    }

    /// Which run it is, if it has `update: once`.
    pub fn run(&self, parent: &Object) -> Option<String> {
        match &self.once_key {
            _ if self.policy.update != Update::Once => None,
            _ if self.policy.hook.is_some() => Some(Mark::hook_run(parent)),
            _ if self.chart_hook().is_some() => self.hook_run.clone(),
            key => Some(key.clone().unwrap_or_else(|| self.hash.clone())),
        }
    }

    /// Its settings, if it is a chart's hook.
    pub fn chart_hook(&self) -> Option<&Hook> {
        self.chart.as_ref()?.role.hook()
    }
}

/// A hash of a rendering without its ignored paths. Marks hold it, so what goes into it is fixed.
pub fn hash(object: &Object, policy: &Policy) -> String {
    if policy.ignore.is_empty() {
        digest(object.json())
    } else {
        digest(encode(&ignored::left_out(object.value(), &policy.ignore)))
    }
}
