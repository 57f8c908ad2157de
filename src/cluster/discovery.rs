//! From a kind to the resource that serves it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::connection::Connection;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, Scope};
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::wording::suggest;

#[derive(Debug, Clone)]
pub struct ApiResource {
    pub kind: Gvk,
    pub plural: String,
    pub scope: Scope,
    pub has_status: bool,
}

/// What a search through all API groups has found.
pub struct Found<T> {
    pub all: Vec<T>,
    /// The group versions that gave no answer.
    pub unreachable: Vec<String>,
}

pub struct Discovery {
    connection: Rc<Connection>,
    /// By their path. The lock makes reconciles that ask at the same time share one request.
    documents: RefCell<HashMap<String, Rc<Mutex<Option<DiscoveryDocument>>>>>,
}

struct DiscoveryDocument {
    read_at: Instant,
    content: Result<Rc<Value>, ApiError>,
}

/// A document this young is not asked for again, however badly a kind is missed.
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

    /// Each resource that the cluster serves, as discovery describes it. It is at the most preferred version that has it.
    async fn everything(&self, is_wanted: impl Fn(&Gvk) -> bool) -> Result<Found<(Gvk, Value)>, ApiError> {
        let groups = self.connection.read("/apis").await?;
        let versions = groups.list("/groups").iter().flat_map(|group| group.list("/versions"));
        let versions = ["v1"].into_iter().chain(versions.map(|version| version.field("groupVersion")));
        let mut all: Vec<(Gvk, Value)> = Vec::new();
        let mut unreachable = Vec::new();
        for version in versions.filter(|version| is_wanted(&Gvk::new(version, ""))) {
            // One group that is down must not hide the others.
            let Ok(document) = self.document(&api_path(version), false).await else {
                unreachable.push(version.to_owned());
                continue;
            };
            for resource in document.list("/resources").iter().filter(|resource| !resource.field("name").contains('/'))
            {
                let kind = Gvk::new(version, resource.field("kind"));
                if !all.iter().any(|(known, _)| known.same(&kind)) {
                    all.push((kind, resource.clone()));
                }
            }
        }
        Ok(Found { all, unreachable })
    }

    /// The kinds that a child could have.
    pub async fn storable_kinds(&self) -> Result<Found<Gvk>, ApiError> {
        let may = |resource: &Value, verb: &str| resource.list("/verbs").iter().any(|one| one == verb);
        let Found { all, unreachable } = self.everything(|_| true).await?;
        let is_storable =
            |(kind, resource): &(Gvk, Value)| may(resource, "list") && may(resource, "patch") && kind.kind != "Event";
        Ok(Found { all: all.into_iter().filter(is_storable).map(|(kind, _)| kind).collect(), unreachable })
    }

    /// The kind that kubectl would take this for: a kind, plural or short name, with or without `.group`. A custom
    /// kind comes before one of Kubernetes' own.
    pub async fn kind_called(&self, text: &str) -> Result<Gvk, ApiError> {
        let (name, group) = text.split_once('.').map_or((text, None), |(name, group)| (name, Some(group)));
        let mut known = BTreeSet::new();
        for is_builtin in [false, true] {
            let is_wanted =
                |kind: &Gvk| kinds::is_builtin(kind) == is_builtin && group.is_none_or(|group| kind.group() == group);
            let mut found = Vec::new();
            for (kind, resource) in self.everything(is_wanted).await?.all {
                let names = ["kind", "name", "singularName"].iter().map(|key| &resource[key]);
                let is_it =
                    names.chain(resource.list("/shortNames")).any(|one| one.text("").eq_ignore_ascii_case(name));
                known.extend((!is_builtin).then(|| kind.kind.to_lowercase()));
                found.extend(is_it.then_some(kind));
            }
            if found.len() > 1 {
                let several = Vec::from_iter(found.iter().map(Gvk::qualified)).join(", ");
                return Err(ApiError::new(
                    ApiErrorKind::NotServed,
                    format!("`{text}` is ambiguous; write one of: {several}"),
                ));
            } else if let Some(kind) = found.pop() {
                return Ok(kind);
            }
        }
        let advice = suggest(name, known.iter().map(String::as_str));
        Err(ApiError::new(ApiErrorKind::NotServed, format!("the cluster has no kind `{text}`; {advice}")))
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

    async fn document(&self, path: &str, again: bool) -> Result<Rc<Value>, ApiError> {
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
