//! From a kind to the resource that serves it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Cluster;
use crate::engine::{Cause, Fault};
use crate::object::{Kind, Object};

#[derive(Debug, Clone)]
pub struct Resource {
    pub kind: Kind,
    pub plural: String,
    pub namespaced: bool,
    pub has_status: bool,
}

/// Discovery documents by their path. The lock makes passes that ask at the same time share one request.
#[derive(Default)]
pub(super) struct Discovery(RefCell<HashMap<String, Rc<Mutex<Option<Document>>>>>);

struct Document {
    read_at: Instant,
    content: Result<Rc<Value>, Fault>,
}

/// A document this young is not asked for again, however badly a kind is missed.
const YOUNG: Duration = Duration::from_millis(200);

pub(super) fn api_path(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version == "v1" { "api" } else { "apis" })
}

impl Cluster {
    /// The resource for a kind. One that was missing is looked for again.
    pub async fn resource(&self, kind: &Kind) -> Result<Resource, Fault> {
        match self.find(kind, false).await {
            Err(fault) if fault.cause == Cause::NoKind => self.find(kind, true).await,
            found => found,
        }
    }

    /// The resource for a kind as the server has it now.
    pub async fn rediscover(&self, kind: &Kind) -> Result<Resource, Fault> {
        self.find(kind, true).await
    }

    /// The resource for a kind at this version or else at another. One that was missing costs no request.
    pub(super) async fn resource_at_any_version(&self, kind: &Kind) -> Result<Resource, Fault> {
        let missing = match self.find(kind, false).await {
            Err(fault) if fault.cause == Cause::NoKind && !kind.group().is_empty() => fault,
            found => return found,
        };
        for version in self.document(&api_path(kind.group()), false).await?.list("/versions") {
            match self.find(&Kind::new(version.field("groupVersion"), &kind.kind), false).await {
                Err(fault) if fault.cause == Cause::NoKind => {}
                found => return found,
            }
        }
        Err(missing)
    }

    /// The custom kind that kubectl would take this for: a kind, plural or short name, with or without `.group`.
    pub async fn kind_called(&self, text: &str) -> Result<Kind, Fault> {
        let (name, group) = text.split_once('.').map_or((text, None), |(name, group)| (name, Some(group)));
        let (groups, mut found, mut known) = (self.read("/apis").await?, Vec::new(), Vec::new());
        let versions = groups.list("/groups").iter().filter(|one| group.is_none_or(|group| one["name"] == group));
        let versions = versions.map(|group| group.text("/preferredVersion/groupVersion"));
        for version in versions.filter(|version| !crate::kinds::is_builtin(&Kind::new(version, ""))) {
            // One group that is down must not hide the others.
            let Ok(document) = self.document(&api_path(version), false).await else { continue };
            for resource in document.list("/resources").iter().filter(|resource| !resource.field("name").contains('/'))
            {
                let mut names = ["kind", "name", "singularName"]
                    .iter()
                    .map(|key| &resource[key])
                    .chain(resource.list("/shortNames"));
                found.extend(
                    names
                        .any(|one| one.text("").eq_ignore_ascii_case(name))
                        .then(|| Kind::new(version, resource.field("kind"))),
                );
                known.push(resource.field("kind").to_lowercase());
            }
        }
        let advice = match &found[..] {
            [kind] => return Ok(kind.clone()),
            [] => format!(
                "the cluster has no custom kind `{text}`; {}",
                crate::diagnostic::suggest(name, known.iter().map(String::as_str))
            ),
            several => format!(
                "`{text}` is ambiguous; write one of: {}",
                several.iter().map(Kind::qualified).collect::<Vec<_>>().join(", ")
            ),
        };
        Err(Fault::new(Cause::NoKind, advice))
    }

    /// Makes the next look-up ask the server, after a request has shown that the kind is gone.
    pub(super) fn forget(&self, kind: &Kind) {
        for name in [&kind.api_version, kind.group()] {
            self.discovery.0.borrow_mut().remove(&api_path(name));
        }
    }

    async fn find(&self, kind: &Kind, again: bool) -> Result<Resource, Fault> {
        let document = self.document(&api_path(&kind.api_version), again).await?;
        let resources = document.list("/resources");
        let found =
            resources.iter().find(|resource| resource["kind"] == kind.kind && !resource.field("name").contains('/'));
        let missing = || {
            Fault::new(
                Cause::NoKind,
                format!("the cluster does not serve {kind}; install its CustomResourceDefinition"),
            )
        };
        let (plural, namespaced) =
            found.map(|found| (found.field("name"), found["namespaced"] == true)).ok_or_else(missing)?;
        let has_status =
            resources.iter().any(|resource| resource.field("name").strip_prefix(plural) == Some("/status"));
        Ok(Resource { kind: kind.clone(), plural: plural.to_owned(), namespaced, has_status })
    }

    async fn document(&self, path: &str, again: bool) -> Result<Rc<Value>, Fault> {
        let slot = self.discovery.0.borrow_mut().entry(path.to_owned()).or_default().clone();
        let mut slot = slot.lock().await;
        let usable = |known: &&Document| known.read_at.elapsed() < YOUNG || (known.content.is_ok() && !again);
        if let Some(known) = slot.as_ref().filter(usable) {
            return known.content.clone();
        }
        let content = match self.read(path).await {
            Err(fault) if matches!(fault.cause, Cause::NoKind | Cause::Stale) => Ok(Rc::new(Value::Null)),
            result => result.map(Rc::new),
        };
        slot.insert(Document { read_at: Instant::now(), content }).content.clone()
    }
}
