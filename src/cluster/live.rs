//! The back end of `yopctl run`: reads come from the cache, and writes go to the server and into the cache.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::cache::Cache;
use super::children::{list_children, only_namespace};
use super::claim::{Claim, Loading};
use super::random::{self, random_text};
use super::store::version_of;
use super::threads::Threads;
use crate::helm::{Capabilities, Certificate, CertificateRequest, Draw};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, Namespaces, ObjectId, ObjectKey, ObjectRef, Scope};
use crate::model::json::JsonExt;
use crate::model::managed_fields;
use crate::model::object::Object;
use crate::model::write::{Verb, Write};
use crate::project::Project;
use crate::reconcile::{Backend, Freshness, Listing, Lookup, Setup, SigningRequest, Start};

/// What a reconcile did, beyond what its report says.
#[derive(Default)]
pub struct Trace {
    /// The resource versions that its writes made.
    pub versions: Vec<u64>,
    pub children_written: Vec<ObjectId>,
    /// There was a status to write, and the kind has no status subresource.
    pub lacks_status: bool,
    /// One of its steps was slow.
    pub was_slow: bool,
    lookups: Vec<Lookup>,
}

/// Where the stages of one served kind run, and what another thread needs for their [`Setup`].
pub struct Stages {
    pub threads: Rc<Threads>,
    pub project: Arc<Project>,
    /// Of the served kind in the project.
    pub index: usize,
    pub namespaces: Arc<Namespaces>,
}

pub struct LiveBackend<'a> {
    cache: &'a Cache,
    stages: &'a Stages,
    claim: &'a Claim,
    /// Its next step is likely to be slow.
    is_slow: Cell<bool>,
    key: ObjectKey,
    parent: ObjectId,
    only_namespace: Option<String>,
    /// The status is not about the spec as it is now.
    is_edited: bool,
    trace: RefCell<Trace>,
}

impl<'a> LiveBackend<'a> {
    /// `was_slow` is from the [`Trace`] of the resource's last reconcile.
    pub fn new(cache: &'a Cache, stages: &'a Stages, claim: &'a Claim, start: &Start, was_slow: bool) -> Self {
        let Start { parent, ledger, .. } = start;
        let served = &stages.project.served_kinds[stages.index];
        if parent.is_terminating() {
            claim.note_deletion();
        }
        let only_namespace = only_namespace(served, parent, ledger);
        let is_edited =
            !served.manages_status() || parent.at("/status/observedGeneration").as_i64() != parent.generation();
        Self {
            cache,
            stages,
            claim,
            is_slow: was_slow.into(),
            key: parent.key(),
            parent: parent.id(),
            only_namespace,
            is_edited,
            trace: RefCell::default(),
        }
    }

    /// Ends the reconcile. The parent stops following the inputs that it did not read.
    pub fn finish(self) -> Trace {
        let trace = self.trace.into_inner();
        self.cache.inputs.keep_only(&self.key, &trace.lookups);
        trace
    }

    async fn wait_to_make_keys(&self) {
        self.claim.add_keys();
        self.claim.stop_if_refused().await;
    }
}

impl Backend for LiveBackend<'_> {
    async fn compute<T: Send + 'static>(&self, setup: Setup<'_>, job: impl FnOnce(Setup) -> T + Send + 'static) -> T {
        self.claim.stop_if_refused().await;
        let Stages { threads, project, index, namespaces } = self.stages;
        let (project, index, namespaces) = (project.clone(), *index, namespaces.clone());
        let Setup { mode, room, .. } = setup;
        let job = move || {
            job(Setup { project: &project, served: &project.served_kinds[index], namespaces: &namespaces, mode, room })
        };
        let (result, was_slow) = threads.run(self.is_slow.get(), job).await;
        self.is_slow.set(self.is_slow.get() || was_slow);
        self.trace.borrow_mut().was_slow |= was_slow;
        result
    }

    fn reserve(&self, bytes: usize) {
        self.claim.set_for_stages(bytes);
    }

    async fn scope(&self, kind: &Gvk) -> Result<Scope, ApiError> {
        let resource = self.cache.cluster.discovery.resource(kind).await;
        if resource.as_ref().is_err_and(|error| error.kind == ApiErrorKind::NotServed) {
            self.cache.missed_kinds.borrow_mut().insert(kind.clone());
        }
        Ok(resource?.scope)
    }

    async fn children(&self, kind: &Gvk, freshness: Freshness) -> Result<Listing, ApiError> {
        let namespace = self.only_namespace.as_deref();
        match freshness {
            Freshness::Cached => self.cache.children(kind, &self.key, namespace, self.claim).await,
            Freshness::Fresh => {
                let check = |child: &mut Object| {
                    managed_fields::slim(child);
                    self.claim.add_loaded(child.weight())
                };
                list_children(&self.cache.cluster, self.cache.partition(), kind, &self.parent, namespace, check).await
            }
        }
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Object>, ApiError> {
        let mut found = self.cache.cluster.get(target).await?;
        match &mut found {
            Some(parent) if target.id() == self.parent => managed_fields::slim_parent(parent),
            Some(other) => self.claim.add_loaded(other.weight())?,
            None => {}
        }
        Ok(found)
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        self.trace.borrow_mut().lookups.push(lookup.clone());
        let loading = Loading::new(self.claim);
        let found = self.cache.inputs.read(&self.key, lookup, &loading).await;
        loading.end(found)
    }

    async fn glance(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        self.cache.cluster.look_up(lookup, |object| self.claim.add_loaded(object.weight())).await
    }

    async fn sign(&self, request: &SigningRequest) -> Result<Certificate, ApiError> {
        random::sign(request)
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        random_text(length)
    }

    async fn capabilities(&self) -> Result<Arc<Capabilities>, ApiError> {
        self.cache.capabilities.get(self.is_edited).await
    }

    async fn draw(&self, draw: &Draw) -> Result<Vec<u8>, ApiError> {
        if random::is_slow(draw) {
            self.wait_to_make_keys().await;
        }
        random::draw(draw).await
    }

    async fn certificate(&self, request: &CertificateRequest) -> Result<Certificate, ApiError> {
        self.wait_to_make_keys().await;
        random::certificate(request).await
    }

    async fn write(&self, target: &ObjectRef, write: &Write) -> Result<Option<Object>, ApiError> {
        self.claim.stop_if_refused().await;
        self.claim.note_write();
        let cluster = &self.cache.cluster;
        let id = target.id();
        let verb = write.verb();
        // Without the subresource, a status could only be written in a way that raises the generation each time.
        if verb == Verb::Status && !cluster.discovery.resource(&target.kind).await?.has_status {
            self.trace.borrow_mut().lacks_status = true;
            return Ok(None);
        }
        let result = cluster.write(target, write, false).await;
        if result.as_ref().is_err_and(|error| error.kind == ApiErrorKind::NotServed) {
            cluster.discovery.forget(&target.kind);
        }
        let mut after = result.inspect_err(|_| tracing::debug!("{verb} {id}: refused"))?;
        tracing::debug!("{verb} {id}: done");
        if let Some(object) = &mut after {
            let is_parent = id == self.parent;
            self.cache.written(target, is_parent, object);
            let mut trace = self.trace.borrow_mut();
            trace.versions.extend(version_of(object));
            if !is_parent && verb != Verb::Delete {
                trace.children_written.push(id);
            }
        } else if let Write::Delete { resource_version, .. } = write {
            self.cache.deleted(target, resource_version);
        }
        Ok(after)
    }
}
