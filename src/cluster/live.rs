//! The back end of `yopctl run`: reads come from the cache, and writes go to the server and into the cache.

use std::cell::RefCell;

use serde_json::Value;

use super::cache::{Cache, Partition};
use super::connection::Cluster;
use super::objects::Collection;
use super::store::{Key, key_of, version_of};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::marks;
use crate::model::object::{Gvk, Object, ObjectId, ObjectRef, digest};
use crate::model::write::Write;
use crate::project::ServedKind;
use crate::reconcile::assess::Record;
use crate::reconcile::engine::{Action, Backend, Listing, Lookup};

/// What a pass did, beyond what its report says.
#[derive(Default)]
pub struct Trace {
    /// The resource versions that its writes made.
    pub versions: Vec<u64>,
    pub children_written: Vec<ObjectId>,
    /// The parent as the write of its status left it.
    pub parent: Option<Value>,
    pub departed: Vec<String>,
    lookups: Vec<Lookup>,
}

pub struct LiveBackend<'a> {
    cache: &'a Cache,
    key: Key,
    parent: ObjectId,
    home: Option<String>,
    trace: RefCell<Trace>,
}

/// The one namespace that all of a parent's namespaced children are in, if there is one.
pub(super) fn home(served: &ServedKind, parent: &Value) -> Option<String> {
    let may_cross = served.bundle.sources.iter().any(|template| template.cross_namespace);
    let has_crossed = Record::all(parent).any(|record| record.namespace != parent.namespace());
    Some(parent.namespace().to_owned()).filter(|namespace| !namespace.is_empty() && !may_cross && !has_crossed)
}

impl<'a> LiveBackend<'a> {
    pub fn new(cache: &'a Cache, served: &ServedKind, parent: &Value) -> Self {
        Self { cache, key: key_of(parent), parent: parent.id(), home: home(served, parent), trace: RefCell::default() }
    }

    /// Ends the pass. The parent stops following the inputs that the pass did not read.
    pub fn finish(self) -> Trace {
        let trace = self.trace.into_inner();
        self.cache.inputs.keep_only(&self.key, &trace.lookups);
        trace
    }
}

impl Cluster {
    /// A parent's children of a kind, from the server.
    pub(super) async fn children(
        &self,
        kind: &Gvk,
        parent: &ObjectId,
        partition: &Partition,
        home: Option<&str>,
    ) -> Result<Listing, ApiError> {
        let resource = self.resource_at_any_version(kind).await?;
        let mut live = Vec::new();
        let labels = format!("{}={}", marks::PARENT_ID, digest(parent.qualified()));
        for namespace in home.map_or_else(|| partition.lanes(resource.namespaced, None), |home| vec![home.to_owned()]) {
            live.extend(self.list(&Collection::new(resource.clone(), &namespace, &labels)).await?);
        }
        Ok(Listing { live, ..Listing::default() })
    }
}

/// Letters and digits from the operating system's generator, each as likely as any other.
pub fn random_text(length: usize) -> Result<String, ApiError> {
    let mut text = String::new();
    while text.len() < length {
        let mut bytes = [0; 256];
        getrandom::fill(&mut bytes).map_err(|error| ApiError::new(ApiErrorKind::Transient, error.to_string()))?;
        text.extend(bytes.into_iter().filter(u8::is_ascii_alphanumeric).map(char::from).take(length - text.len()));
    }
    Ok(text)
}

impl Backend for LiveBackend<'_> {
    async fn is_namespaced(&self, kind: &Gvk) -> Result<bool, ApiError> {
        Ok(self.cache.cluster.resource(kind).await?.namespaced)
    }

    async fn children(&self, kind: &Gvk, fresh: bool) -> Result<Listing, ApiError> {
        if fresh {
            return self
                .cache
                .cluster
                .children(kind, &self.parent, &self.cache.shared.partition, self.home.as_deref())
                .await;
        }
        let listing = self.cache.children(kind, &self.key, self.home.as_deref()).await?;
        self.trace.borrow_mut().departed.extend(listing.departed.iter().map(|object| object.uid().to_owned()));
        Ok(listing)
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Value>, ApiError> {
        self.cache.cluster.get(target).await
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Value>, ApiError> {
        self.trace.borrow_mut().lookups.push(lookup.clone());
        self.cache.inputs.read(&self.key, lookup).await
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        random_text(length)
    }

    async fn write(&self, Action { target, write, .. }: &Action) -> Result<Option<Value>, ApiError> {
        let cluster = &self.cache.cluster;
        let is_parent = target.id() == self.parent;
        let is_status = matches!(write, Write::Status { .. });
        // Without the subresource, writing status would move the generation on, for ever.
        if is_status && !cluster.resource(&target.kind).await?.has_status {
            return Ok(None);
        }
        let mut result = cluster.write(target, write, false).await;
        tracing::debug!(
            "{} {}: {}",
            write.verb(),
            target.id(),
            result.as_ref().map_or_else(|error| format!("{:?}", error.kind), |_| "done".into())
        );
        let mut trace = self.trace.borrow_mut();
        if let Some(object) =
            result.as_mut().ok().and_then(Option::as_mut).filter(|_| !matches!(write, Write::Delete { .. }))
        {
            trace.versions.push(version_of(object));
            trace.children_written.extend((!is_parent).then(|| target.id()));
            self.cache.written(is_parent, object);
            trace.parent = is_status.then(|| object.take());
        }
        result
    }
}
