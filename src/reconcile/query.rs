//! What a stage can ask for, and how a back end is made to answer it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::authority::SigningRequest;
use super::backend::{Backend, Freshness, Listing, Lookup};
use super::release::Deployed;
use crate::helm::{Capabilities, Certificate, CertificateRequest, Draw, KeyType};
use crate::model::api_error::ApiError;
use crate::model::identity::{Gvk, ObjectRef, Scope};
use crate::model::object::Object;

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
