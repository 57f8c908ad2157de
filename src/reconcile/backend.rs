//! What a reconcile can ask of a cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::authority::SigningRequest;
use super::release::Deployed;
use super::setup::Setup;
use crate::helm::{Capabilities, Certificate, CertificateRequest, Draw, KeyType, placeholder_for};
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

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Query {
    Scope(Gvk),
    /// This parent's children of a kind.
    Children(Gvk, Freshness),
    /// One object, from the server.
    Object(ObjectRef),
    /// Objects that are read and watched.
    Input(Lookup),
    /// A new value for a generated secret.
    Random {
        name: String,
        length: usize,
    },
    /// A new private key for a generated secret.
    PrivateKey {
        name: String,
        of: KeyType,
    },
    Sign(Box<SigningRequest>),
    /// The pods of a Job, for its result.
    Pods(Box<Lookup>),
    Capabilities,
    /// A new value for the call with this [`Drawn::key`].
    Draw(String, Draw),
    Certificate(String, Box<CertificateRequest>),
    /// The release in the Secrets that this finds.
    Deployed(Box<Lookup>),
}

/// What one reconcile has had drawn for charts, by [`Drawn::key`].
#[derive(Default)]
pub struct Drawn {
    pub values: BTreeMap<String, Result<Vec<u8>, ApiError>>,
    pub certificates: BTreeMap<String, Result<Certificate, ApiError>>,
}

impl Drawn {
    /// The source is part of the key, since a bundle may have one chart twice, with the same names for its calls.
    pub fn key(source: &str, call: &str) -> String {
        format!("{source} {call}")
    }

    pub fn answers(&self, query: &Query) -> bool {
        match query {
            Query::Draw(name, _) => self.values.contains_key(name),
            Query::Certificate(name, _) => self.certificates.contains_key(name),
            _ => false,
        }
    }
}

/// What a stage must know before it can give its result.
#[derive(Debug)]
pub struct Needs(pub Vec<Query>);

impl Needs {
    /// An error unless there is nothing to ask.
    pub fn check(queries: Vec<Query>) -> Result<(), Self> {
        if queries.is_empty() { Ok(()) } else { Err(Self(queries)) }
    }
}

/// A query with its result.
pub enum Answer {
    Scope(Gvk, Result<Scope, ApiError>),
    Children(Gvk, Freshness, Result<Listing, ApiError>),
    Object(ObjectRef, Result<Option<Object>, ApiError>),
    Input(Lookup, Result<Vec<Object>, ApiError>),
    Random(String, Result<String, ApiError>),
    Signed(SigningRequest, Result<Certificate, ApiError>),
    Pods(Lookup, Result<Vec<Object>, ApiError>),
    Capabilities(Result<Arc<Capabilities>, ApiError>),
    Draw(String, Result<Vec<u8>, ApiError>),
    Certificate(String, Result<Certificate, ApiError>),
    Deployed(Lookup, Result<Deployed, ApiError>),
}

impl Query {
    pub async fn ask(self, backend: &impl Backend) -> Answer {
        match self {
            Self::Scope(kind) => Answer::Scope(kind.clone(), backend.scope(&kind).await),
            Self::Children(kind, freshness) => {
                Answer::Children(kind.clone(), freshness, backend.children(&kind, freshness).await)
            }
            Self::Object(target) => Answer::Object(target.clone(), backend.get(&target).await),
            Self::Input(lookup) => Answer::Input(lookup.clone(), backend.input(&lookup).await),
            Self::Random { name, length } => Answer::Random(name, backend.random(length)),
            Self::PrivateKey { name, of } => {
                let key = backend.draw(&Draw::PrivateKey(of)).await;
                Answer::Random(name, key.map(|pem| String::from_utf8_lossy(&pem).into_owned()))
            }
            Self::Sign(request) => Answer::Signed((*request).clone(), backend.sign(&request).await),
            Self::Pods(lookup) => Answer::Pods((*lookup).clone(), backend.glance(&lookup).await),
            Self::Capabilities => Answer::Capabilities(backend.capabilities().await),
            Self::Draw(name, draw) => Answer::Draw(name, backend.draw(&draw).await),
            Self::Certificate(name, request) => Answer::Certificate(name, backend.certificate(&request).await),
            Self::Deployed(lookup) => {
                let found = backend.input(&lookup).await;
                Answer::Deployed(*lookup, found.map(|secrets| Deployed::read(&secrets)))
            }
        }
    }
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
