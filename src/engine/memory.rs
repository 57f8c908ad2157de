//! The back end of previews: a cluster in memory in which nothing happens by itself.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Action, Backend, Cause, Fault, Listing, Lookup, Pass, Report, World};
use crate::load::{Project, Watch, defines};
use crate::object::{Id, Kind, Object, Target, map_at, merge};
use crate::plan::{Mark, Write, marks};

pub const PLACEHOLDER_UID: &str = "00000000-0000-0000-0000-000000000000";

/// What a preview has for a generated secret.
pub fn placeholder(length: usize) -> String {
    "PLACEHOLDER".chars().cycle().take(length).collect()
}

/// An object after a JSON patch.
pub fn patched(mut object: Value, operations: &Value) -> Result<Value, Fault> {
    let patch = serde_json::from_value::<json_patch::Patch>(operations.clone()).ok();
    let done = patch.and_then(|patch| json_patch::patch(&mut object, &patch).ok());
    done.map(|()| object).ok_or_else(|| Fault::new(Cause::Invalid, "the patch does not fit"))
}

pub struct Memory<'a> {
    project: &'a Project,
    watch: &'a Watch,
    parent: Id,
    objects: RefCell<BTreeMap<Id, Value>>,
    version: Cell<u64>,
}

impl<'a> Memory<'a> {
    /// `given` are inputs, and the live state of children. One without a namespace is in the resource's.
    pub fn new(project: &'a Project, watch: &'a Watch, resource: &Value, given: &[Value]) -> Self {
        let memory = Self { project, watch, parent: resource.id(), objects: RefCell::default(), version: Cell::new(0) };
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
        super::run(Pass::new(self.project, self.watch, world), self).now_or_never().expect("memory never waits")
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

    fn find(&self, kind: &Kind, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        self.objects
            .borrow()
            .iter()
            .filter(|(id, object)| id.is_of(kind) && wanted(object))
            .map(|(_, object)| object.clone())
            .collect()
    }
}

impl Backend for Memory<'_> {
    async fn is_namespaced(&self, kind: &Kind) -> Result<bool, Fault> {
        let rendered = self
            .objects
            .borrow()
            .values()
            .find(|crd| defines(crd, kind))
            .map(|crd| crd.text("/spec/scope") != "Cluster");
        Ok(rendered.unwrap_or_else(|| self.project.is_namespaced(kind)))
    }

    async fn children(&self, kind: &Kind, _fresh: bool) -> Result<Listing, Fault> {
        let is_child = |object: &Value| Mark::read(object).is_some_and(|(parent, _)| parent == self.parent.qualified());
        Ok(Listing { live: self.find(kind, is_child), ..Listing::default() })
    }

    async fn get(&self, target: &Target) -> Result<Option<Value>, Fault> {
        Ok(self.objects.borrow().get(&target.id()).cloned())
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Value>, Fault> {
        Ok(self.find(&lookup.kind, |object| lookup.finds(object)))
    }

    fn random(&self, length: usize) -> Result<String, Fault> {
        Ok(placeholder(length))
    }

    async fn write(&self, action: &Action) -> Result<Option<Value>, Fault> {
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
