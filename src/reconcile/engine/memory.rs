//! The back end of previews: a cluster in memory in which nothing happens by itself.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::driver::{Backend, Listing};
use super::pass::Pass;
use super::report::Report;
use super::world::{Action, Lookup, World};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::marks;
use crate::model::marks::Mark;
use crate::model::object::{Gvk, Object, ObjectId, ObjectRef, map_at, merge};
use crate::model::write::Write;
use crate::project::{Project, ServedKind, defines};

pub const PLACEHOLDER_UID: &str = "00000000-0000-0000-0000-000000000000";

/// What a preview has for a generated secret.
pub fn placeholder(length: usize) -> String {
    "PLACEHOLDER".chars().cycle().take(length).collect()
}

/// An object after a JSON patch.
pub fn patched(mut object: Value, operations: &Value) -> Result<Value, ApiError> {
    let patch = serde_json::from_value::<json_patch::Patch>(operations.clone()).ok();
    let done = patch.and_then(|patch| json_patch::patch(&mut object, &patch).ok());
    done.map(|()| object).ok_or_else(|| ApiError::new(ApiErrorKind::Invalid, "the patch does not fit"))
}

pub struct Memory<'a> {
    project: &'a Project,
    served: &'a ServedKind,
    parent: ObjectId,
    objects: RefCell<BTreeMap<ObjectId, Value>>,
    version: Cell<u64>,
}

impl<'a> Memory<'a> {
    /// `given` are inputs, and the live state of children. One without a namespace is in the resource's.
    pub fn new(project: &'a Project, served: &'a ServedKind, resource: &Value, given: &[Value]) -> Self {
        let memory =
            Self { project, served, parent: resource.id(), objects: RefCell::default(), version: Cell::new(0) };
        for mut object in given.iter().chain([resource]).cloned() {
            if object.namespace().is_empty() && project.is_namespaced(&object.kind()) {
                map_at(&mut object, &["metadata"]).insert("namespace".into(), resource.namespace().into());
            }
            memory.store(object);
        }
        memory
    }

    /// One pass. With `preview`, the `after` gates are open.
    pub fn reconcile(&self, now: Timestamp, preview: bool) -> Report {
        let mut world = World::new(self.objects.borrow()[&self.parent].clone(), now);
        world.preview = preview;
        super::run(Pass::new(self.project, self.served, world), self).now_or_never().expect("memory never waits")
    }

    /// Starts the deletion of the resource.
    pub fn delete_resource(&self, now: Timestamp) {
        let mut resource = self.objects.borrow()[&self.parent].clone();
        merge(
            &mut resource,
            &json!({"metadata": {"deletionTimestamp": format!("{now:.0}"), "finalizers": [marks::FINALIZER]}}),
        );
        self.store(resource);
    }

    fn store(&self, mut object: Value) -> Value {
        self.version.set(self.version.get() + 1);
        let metadata = map_at(&mut object, &["metadata"]);
        metadata.insert("resourceVersion".into(), self.version.get().to_string().into());
        metadata.entry("uid").or_insert_with(|| PLACEHOLDER_UID.into());
        self.objects.borrow_mut().insert(object.id(), object.clone());
        object
    }

    fn find(&self, kind: &Gvk, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        self.objects
            .borrow()
            .iter()
            .filter(|(id, object)| id.is_of(kind) && wanted(object))
            .map(|(_, object)| object.clone())
            .collect()
    }
}

impl Backend for Memory<'_> {
    async fn is_namespaced(&self, kind: &Gvk) -> Result<bool, ApiError> {
        let rendered = self
            .objects
            .borrow()
            .values()
            .find(|crd| defines(crd, kind))
            .map(|crd| crd.text("/spec/scope") != "Cluster");
        Ok(rendered.unwrap_or_else(|| self.project.is_namespaced(kind)))
    }

    async fn children(&self, kind: &Gvk, _fresh: bool) -> Result<Listing, ApiError> {
        let is_child = |object: &Value| Mark::read(object).is_some_and(|(parent, _)| parent == self.parent.qualified());
        Ok(Listing { live: self.find(kind, is_child), ..Listing::default() })
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Value>, ApiError> {
        Ok(self.objects.borrow().get(&target.id()).cloned())
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Value>, ApiError> {
        Ok(self.find(&lookup.kind, |object| lookup.finds(object)))
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        Ok(placeholder(length))
    }

    async fn write(&self, action: &Action) -> Result<Option<Value>, ApiError> {
        let mut object = self.get(&action.target).await?.unwrap_or_default();
        match &action.write {
            // A given object of the same name stands for the child's live state, so it is no conflict.
            Write::Create(body) | Write::Apply(body) => merge(&mut object, body),
            Write::Patch(operations) => object = patched(object, operations)?,
            Write::Status { status, .. } => object["status"] = status.clone(),
            Write::Probe(_) => return Ok(None),
            Write::Delete { .. } => return Ok(self.objects.borrow_mut().remove(&action.target.id()).and(None)),
        }
        Ok(Some(self.store(object)))
    }
}
