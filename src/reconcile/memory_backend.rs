//! The back end of offline previews: a cluster in memory, in which nothing happens by itself.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::backend::{Backend, Freshness, Listing, Lookup};
use super::driver::reconcile;
use super::memo::Memo;
use super::mode::Mode;
use super::render::encode_string_data;
use super::report::Report;
use super::setup::Setup;
use super::start::Start;
use crate::helm::Capabilities;
use crate::model::api_error::ApiError;
use crate::model::identity::{Gvk, ObjectId, ObjectRef, Scope};
use crate::model::json::{as_text, map_at, merge};
use crate::model::marks;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::write::{Write, patched};
use crate::project::{Project, ServedKind};

pub const PLACEHOLDER_UID: &str = "00000000-0000-0000-0000-000000000000";

/// What a preview has for a generated secret.
pub fn placeholder(length: usize) -> String {
    "PLACEHOLDER".chars().cycle().take(length).collect()
}

pub struct MemoryBackend<'a> {
    project: &'a Project,
    served: &'a ServedKind,
    /// What charts see.
    pub capabilities: Option<&'a Capabilities>,
    /// By the name of a source: its Jobs succeed as soon as they are made, with this result.
    pub results: Option<&'a Map<String, Value>>,
    is_former: Cell<bool>,
    parent: ObjectId,
    objects: RefCell<BTreeMap<ObjectId, Object>>,
    version: Cell<u64>,
}

impl<'a> MemoryBackend<'a> {
    /// `given` are inputs, and the live state of children. One without a namespace is in the resource's.
    pub fn new(project: &'a Project, served: &'a ServedKind, resource: &Object, given: &[Object]) -> Self {
        let memory = Self {
            project,
            served,
            capabilities: None,
            results: None,
            is_former: Cell::new(false),
            parent: resource.id(),
            objects: RefCell::default(),
            version: Cell::new(0),
        };
        for mut object in given.iter().chain([resource]).cloned() {
            if object.namespace().is_none() && project.scope(&object.kind()) == Scope::Namespaced {
                object.set_namespace(resource.home());
            }
            // A server stores a Secret's `stringData` as `data`.
            if object.is_secret() {
                let _ = encode_string_data(object.edit());
            }
            memory.store(object);
        }
        memory
    }

    pub fn resource(&self) -> Object {
        self.objects.borrow()[&self.parent].clone()
    }

    pub fn reconcile(&self, mode: Mode, now: Timestamp) -> Report {
        let setup = Setup::new(self.project, self.served, mode);
        let start = Start { is_former: self.is_former.get(), ..Start::new(self.served, self.resource(), now) };
        let (outcome, _) = reconcile(setup, start, Memo::default(), self).now_or_never().expect("memory never waits");
        outcome.report
    }

    /// Starts the deletion of the resource.
    pub fn delete_resource(&self, now: Timestamp) {
        let mut resource = self.resource();
        resource["metadata"]["deletionTimestamp"] = format!("{now:.0}").into();
        resource["metadata"]["finalizers"] = json!([marks::FINALIZER]);
        self.is_former.set(!self.served.manages_status());
        self.store(resource);
    }

    fn store(&self, mut object: Object) -> Object {
        self.version.set(self.version.get() + 1);
        let metadata = map_at(object.edit(), &["metadata"]);
        metadata.insert("resourceVersion".into(), self.version.get().to_string().into());
        metadata.entry("uid").or_insert_with(|| PLACEHOLDER_UID.into());
        self.objects.borrow_mut().insert(object.id(), object.clone());
        object
    }

    /// Lets a Job or a Pod succeed, if there is a result for its source.
    fn give_result(&self, run: &mut Object) {
        let Some(result) = Mark::read(run).and_then(|(_, mark)| self.results?.get(&mark.source)) else { return };
        let ended = json!({"phase": "Succeeded", "containerStatuses": [{"state": {"terminated": {"message": as_text(result)}}}]});
        if run.is("", "Pod") {
            run["status"] = ended;
        } else if run.is("batch", "Job") {
            run["status"] = json!({"succeeded": 1, "conditions": [{"type": "Complete", "status": "True"}]});
            let metadata =
                json!({"namespace": run.namespace(), "name": run.name(), "labels": {"job-name": run.name()}});
            self.store(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": ended}).into());
        }
    }

    pub(super) fn find(&self, wanted: impl Fn(&ObjectId, &Object) -> bool) -> Vec<Object> {
        let objects = self.objects.borrow();
        objects.iter().filter(|(id, object)| wanted(id, object)).map(|(_, object)| object.clone()).collect()
    }
}

impl Backend for MemoryBackend<'_> {
    async fn scope(&self, kind: &Gvk) -> Result<Scope, ApiError> {
        let defined = self.objects.borrow().values().find_map(|crd| crd.defined_scope(kind));
        Ok(defined.unwrap_or_else(|| self.project.scope(kind)))
    }

    async fn children(&self, kind: &Gvk, _: Freshness) -> Result<Listing, ApiError> {
        let is_child =
            |object: &Object| Mark::read(object).is_some_and(|(parent, _)| parent == self.parent.qualified());
        Ok(Listing { live: self.find(|id, object| id.is_of(kind) && is_child(object)), ..Listing::default() })
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Object>, ApiError> {
        Ok(self.objects.borrow().get(&target.id()).cloned())
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        Ok(self.find(|id, object| id.is_of(&lookup.kind) && lookup.finds(object)))
    }

    async fn capabilities(&self) -> Result<Arc<Capabilities>, ApiError> {
        Ok(Arc::new(self.capabilities.cloned().unwrap_or_default()))
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        Ok(placeholder(length))
    }

    async fn write(&self, target: &ObjectRef, write: &Write) -> Result<Option<Object>, ApiError> {
        let mut object = self.get(target).await?.unwrap_or_else(|| Value::Null.into());
        match write {
            // A given object of the same name stands for the child's live state, so it is no conflict.
            Write::Create(body) | Write::Apply(body) => {
                merge(object.edit(), body.value());
                self.give_result(&mut object);
            }
            Write::Patch(patch) => object = patched(object, patch)?,
            Write::Status { status, .. } => object["status"] = status.to_value(),
            Write::Probe(_) | Write::Trial(_) => return Ok(None),
            Write::Delete { .. } => {
                self.objects.borrow_mut().remove(&target.id());
                return Ok(None);
            }
        }
        Ok(Some(self.store(object)))
    }
}
