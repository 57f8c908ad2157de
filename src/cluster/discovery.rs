//! From a kind to the resource that serves it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::connection::Connection;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, Scope};
use crate::model::json::JsonExt;

#[derive(Debug, Clone)]
pub struct ApiResource {
    pub kind: Gvk,
    pub plural: String,
    pub scope: Scope,
    pub has_status: bool,
}

pub struct Discovery {
    pub(super) connection: Rc<Connection>,
    /// By their path. The lock makes reconciles that ask at the same time share one request.
    documents: RefCell<HashMap<String, Rc<Mutex<Option<DiscoveryDocument>>>>>,
}

struct DiscoveryDocument {
    read_at: Instant,
    content: Result<Rc<Value>, ApiError>,
}

/// A document this recent is not fetched again, even if it lacks the kind that is asked for.
const YOUNG: Duration = Duration::from_millis(200);

pub(super) fn api_path(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version == "v1" { "api" } else { "apis" })
}

impl Discovery {
    pub(super) fn new(connection: Rc<Connection>) -> Self {
        Self { connection, documents: RefCell::default() }
    }

    /// The resource for a kind. One that was missing is looked for again.
    pub async fn resource(&self, kind: &Gvk) -> Result<ApiResource, ApiError> {
        match self.find(kind, false).await {
            Err(error) if error.kind == ApiErrorKind::NotServed => self.find(kind, true).await,
            found => found,
        }
    }

    /// The resource for a kind as the server has it now.
    pub async fn rediscover(&self, kind: &Gvk) -> Result<ApiResource, ApiError> {
        self.find(kind, true).await
    }

    /// The resource for a kind at this version or else at another. One that was missing costs no request.
    pub async fn resource_at_any_version(&self, kind: &Gvk) -> Result<ApiResource, ApiError> {
        let missing = match self.find(kind, false).await {
            Err(error) if error.kind == ApiErrorKind::NotServed && !kind.group().is_empty() => error,
            found => return found,
        };
        for version in self.document(&api_path(kind.group()), false).await?.list("/versions") {
            match self.find(&Gvk::new(version.field("groupVersion"), &kind.kind), false).await {
                Err(error) if error.kind == ApiErrorKind::NotServed => {}
                found => return found,
            }
        }
        Err(missing)
    }

    /// Makes the next look-up ask the server, after a request has shown that the kind is gone.
    pub(super) fn forget(&self, kind: &Gvk) {
        for name in [&kind.api_version, kind.group()] {
            self.documents.borrow_mut().remove(&api_path(name));
        }
    }

    async fn find(&self, kind: &Gvk, again: bool) -> Result<ApiResource, ApiError> {
        let document = self.document(&api_path(&kind.api_version), again).await?;
        let resources = document.list("/resources");
        let found =
            resources.iter().find(|resource| resource["kind"] == kind.kind && !resource.field("name").contains('/'));
        let missing = || {
            ApiError::new(
                ApiErrorKind::NotServed,
                format!("the cluster does not serve {kind}; install its CustomResourceDefinition"),
            )
        };
        let found = found.ok_or_else(missing)?;
        let plural = found.field("name");
        let scope = if found["namespaced"] == true { Scope::Namespaced } else { Scope::Cluster };
        let has_status =
            resources.iter().any(|resource| resource.field("name").strip_prefix(plural) == Some("/status"));
        Ok(ApiResource { kind: kind.clone(), plural: plural.to_owned(), scope, has_status })
    }

    pub(super) async fn document(&self, path: &str, again: bool) -> Result<Rc<Value>, ApiError> {
        let slot = self.documents.borrow_mut().entry(path.to_owned()).or_default().clone();
        let mut slot = slot.lock().await;
        let usable = |known: &&DiscoveryDocument| known.read_at.elapsed() < YOUNG || (known.content.is_ok() && !again);
        if let Some(known) = slot.as_ref().filter(usable) {
            return known.content.clone();
        }
        let content = match self.connection.read(path).await {
            Err(error) if matches!(error.kind, ApiErrorKind::NotServed | ApiErrorKind::Stale) => {
                Ok(Rc::new(Value::Null))
            }
            result => result.map(Rc::new),
        };
        slot.insert(DiscoveryDocument { read_at: Instant::now(), content }).content.clone()
    }
}
