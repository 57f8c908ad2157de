//! What a reconcile can ask of a cluster.

use std::sync::Arc;

use super::authority::SigningRequest;
use super::setup::Setup;
use crate::helm::{Capabilities, Certificate, CertificateRequest, Draw, placeholder_for};
use crate::model::api_error::ApiError;
use crate::model::identity::{Gvk, ObjectRef, Scope};
use crate::model::object::Object;
use crate::model::selector::Selector;
use crate::model::write::Write;

/// A cluster as one parent sees it: a real one, a dry run, or memory.
pub trait Backend {
    /// Runs the stages. The operator does that on another thread.
    async fn compute<T: Send + 'static>(&self, setup: Setup<'_>, job: impl FnOnce(Setup) -> T + Send + 'static) -> T {
        job(setup)
    }
    /// Takes note that the reconcile needs so many bytes of memory, beside what the back end has given it.
    fn reserve(&self, _bytes: usize) {}

    async fn scope(&self, kind: &Gvk) -> Result<Scope, ApiError>;
    async fn children(&self, kind: &Gvk, freshness: Freshness) -> Result<Listing, ApiError>;
    async fn get(&self, target: &ObjectRef) -> Result<Option<Object>, ApiError>;
    /// Reads objects, and has the parent reconciled again when they change.
    async fn input(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError>;
    /// Like [`Self::input`], but it starts no watch. It is for what is read only once.
    async fn glance(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        self.input(lookup).await
    }
    fn random(&self, length: usize) -> Result<String, ApiError>;
    /// What charts see. Without a cluster, that is what Helm assumes.
    async fn capabilities(&self) -> Result<Arc<Capabilities>, ApiError> {
        Ok(Arc::default())
    }

    /// A random value for a chart. A preview gets a placeholder.
    async fn draw(&self, draw: &Draw) -> Result<Vec<u8>, ApiError> {
        Ok(placeholder_for(draw))
    }

    async fn certificate(&self, request: &CertificateRequest) -> Result<Certificate, ApiError> {
        Ok(Certificate::placeholder(request))
    }

    /// One of the bundle's `certificates`, or an authority for those, with a new key.
    async fn sign(&self, _: &SigningRequest) -> Result<Certificate, ApiError> {
        Ok(Certificate::placeholder(&CertificateRequest::default()))
    }
    /// Returns the object as the write left it, if it is still there.
    async fn write(&self, target: &ObjectRef, write: &Write) -> Result<Option<Object>, ApiError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freshness {
    /// From the cache, which may lag.
    Cached,
    /// From the server.
    Fresh,
}

#[derive(Default)]
pub struct Listing {
    pub live: Vec<Object>,
    /// The last state of children with `update: once` or `recreate` that went since the last reconcile.
    pub departed: Vec<Object>,
    /// The scope of the kind at this very version, if listing has shown it. That saves asking.
    pub scope: Option<Scope>,
}

/// The objects that an input or a chart's `lookup` reads.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lookup {
    pub kind: Gvk,
    /// `None` is the whole cluster.
    pub namespace: Option<String>,
    pub pick: Pick,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pick {
    Name(String),
    Selector(Selector),
}

impl Lookup {
    pub fn of(object: &ObjectRef) -> Self {
        Self { kind: object.kind.clone(), namespace: object.namespace.clone(), pick: Pick::Name(object.name.clone()) }
    }

    /// Whether an object of its kind is one that it finds.
    pub fn finds(&self, object: &Object) -> bool {
        let is_picked = match &self.pick {
            Pick::Name(name) => object.name() == name,
            Pick::Selector(selector) => selector.matches(object),
        };
        is_picked && self.namespace.as_deref().is_none_or(|namespace| object.namespace() == Some(namespace))
    }
}
