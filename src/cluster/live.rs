//! The back end of `yopctl run`: reads come from the cache, and writes go to the server and into the cache.

use std::cell::RefCell;
use std::sync::Arc;

use super::cache::Cache;
use super::chance::{self, random_text};
use super::objects::{Cluster, Collection};
use super::partition::Partition;
use super::store::version_of;
use crate::helm::{Capabilities, Certificate, CertificateRequest, Draw};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::hash::digest;
use crate::model::identity::{Gvk, ObjectId, ObjectKey, ObjectRef, Scope};
use crate::model::marks;
use crate::model::object::Object;
use crate::model::write::{Verb, Write};
use crate::project::ServedKind;
use crate::reconcile::{Backend, Freshness, Ledger, Listing, Lookup, SigningRequest, Start};

/// What a reconcile did, beyond what its report says.
#[derive(Default)]
pub struct Trace {
    /// The resource versions that its writes made.
    pub versions: Vec<u64>,
    pub children_written: Vec<ObjectId>,
    /// There was a status to write, and the kind has no status subresource.
    pub lacks_status: bool,
    lookups: Vec<Lookup>,
}

pub struct LiveBackend<'a> {
    cache: &'a Cache,
    key: ObjectKey,
    parent: ObjectId,
    only_namespace: Option<String>,
    /// The status is not about the spec as it is now.
    is_edited: bool,
    trace: RefCell<Trace>,
}

/// The one namespace that all of a parent's namespaced children are in, if there is one.
pub(super) fn only_namespace(served: &ServedKind, parent: &Object, ledger: &Ledger) -> Option<String> {
    let may_cross = served.bundle.sources.iter().any(|source| source.policies().any(|policy| policy.cross_namespace));
    // With no stored ledger, it is not known where an earlier release has put some.
    let has_crossed =
        !served.manages_status() || ledger.entries().any(|(id, _)| id.namespace.as_deref() != parent.namespace());
    parent.namespace().filter(|_| !may_cross && !has_crossed).map(str::to_owned)
}

/// A parent's children of a kind, from the server.
pub(super) async fn list_children(
    cluster: &Cluster,
    partition: &Partition,
    kind: &Gvk,
    parent: &ObjectId,
    only_namespace: Option<&str>,
) -> Result<Listing, ApiError> {
    let resource = cluster.discovery.resource_at_any_version(kind).await?;
    let labels = format!("{}={}", marks::PARENT_ID, digest(parent.qualified()));
    let collections = match only_namespace {
        Some(_) => vec![Collection::new(resource, only_namespace, labels)],
        None => partition.collections(&resource, &labels, None),
    };
    let mut listing = Listing::default();
    for collection in collections {
        listing.live.extend(cluster.list(&collection).await?);
    }
    Ok(listing)
}

impl<'a> LiveBackend<'a> {
    pub fn new(cache: &'a Cache, served: &ServedKind, Start { parent, ledger, .. }: &Start) -> Self {
        let only_namespace = only_namespace(served, parent, ledger);
        let is_edited =
            !served.manages_status() || parent["status"]["observedGeneration"].as_i64() != parent.generation();
        Self { cache, key: parent.key(), parent: parent.id(), only_namespace, is_edited, trace: RefCell::default() }
    }

    /// Ends the reconcile. The parent stops following the inputs that it did not read.
    pub fn finish(self) -> Trace {
        let trace = self.trace.into_inner();
        self.cache.inputs.keep_only(&self.key, &trace.lookups);
        trace
    }
}

impl Backend for LiveBackend<'_> {
    async fn scope(&self, kind: &Gvk) -> Result<Scope, ApiError> {
        Ok(self.cache.cluster.discovery.resource(kind).await?.scope)
    }

    async fn children(&self, kind: &Gvk, freshness: Freshness) -> Result<Listing, ApiError> {
        let namespace = self.only_namespace.as_deref();
        match freshness {
            Freshness::Cached => self.cache.children(kind, &self.key, namespace).await,
            Freshness::Fresh => {
                list_children(&self.cache.cluster, self.cache.partition(), kind, &self.parent, namespace).await
            }
        }
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Object>, ApiError> {
        self.cache.cluster.get(target).await
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        self.trace.borrow_mut().lookups.push(lookup.clone());
        self.cache.inputs.read(&self.key, lookup).await
    }

    async fn glance(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        self.cache.cluster.look_up(lookup).await
    }

    async fn sign(&self, request: &SigningRequest) -> Result<Certificate, ApiError> {
        chance::sign(request)
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        random_text(length)
    }

    async fn capabilities(&self) -> Result<Arc<Capabilities>, ApiError> {
        self.cache.capabilities.get(self.is_edited).await
    }

    async fn draw(&self, draw: &Draw) -> Result<Vec<u8>, ApiError> {
        chance::draw(draw).await
    }

    async fn certificate(&self, request: &CertificateRequest) -> Result<Certificate, ApiError> {
        chance::certificate(request).await
    }

    async fn write(&self, target: &ObjectRef, write: &Write) -> Result<Option<Object>, ApiError> {
        let cluster = &self.cache.cluster;
        let id = target.id();
        let verb = write.verb();
        // Without the subresource, writing status would move the generation on, for ever.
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
