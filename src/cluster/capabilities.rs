//! What the cluster is and serves, as charts see it. It is read once, and again when a CRD or an APIService changes.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use http::{Request, header};
use serde_json::Value;
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, sleep};

use super::connection::unsendable;
use super::decode::decode;
use super::discovery::ApiResource;
use super::objects::{Cluster, Collection};
use super::runtime::backoff;
use super::trigger::Waker;
use super::watch::{Sink, Watch};
use crate::helm::Capabilities;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::Scope;
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::object::Object;

/// One request then gives the kinds of all groups. Kubernetes 1.29 has only the second version.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";
/// Discovery follows a change by a moment, and on a busy server by more. So it is read after each of these waits.
/// Only the second reading counts as proof that an API has gone, since a server that has just started may lack some.
const LAGS: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(3)];
/// Where there is no watch, what was read this recently is not read again.
const YOUNG: Duration = Duration::from_secs(2);

/// Asks the server. For a group that it cannot tell about just now, what was `known` before stands.
pub(super) async fn read(cluster: &Cluster, known: Option<&Capabilities>) -> Result<Capabilities, ApiError> {
    let kube_version = cluster.connection.read("/version").await?.field("gitVersion").to_owned();
    let mut groups = Vec::new();
    for path in ["/api", "/apis"] {
        let request = Request::get(path).header(header::ACCEPT, AGGREGATED).body(Vec::new()).map_err(unsendable)?;
        let Value::Array(items) = decode(cluster.connection.call(request).await?)?["items"].take() else {
            return Err(ApiError::new(ApiErrorKind::Malformed, "the API server has no aggregated discovery"));
        };
        groups.extend(items);
    }
    Ok(from_groups(kube_version, &groups, known))
}

fn from_groups(kube_version: String, groups: &[Value], known: Option<&Capabilities>) -> Capabilities {
    let mut apis = BTreeSet::new();
    let mut undiscovered = Vec::new();
    for group in groups {
        for version in group.list("/versions") {
            let api = format!("{}/{}", group.text("/metadata/name"), version.field("version"));
            let api = api.trim_start_matches('/').to_owned();
            let resources = version.list("/resources").iter();
            let resources = resources.flat_map(|resource| resource.list("/subresources").iter().chain([resource]));
            let names = resources.map(|resource| resource.text("/responseKind/kind")).filter(|kind| !kind.is_empty());
            apis.extend(names.map(|kind| format!("{api}/{kind}")));
            if version["freshness"] == "Stale" {
                match known.filter(|known| known.api_versions.contains(&api) && !known.undiscovered.contains(&api)) {
                    Some(known) => apis
                        .extend(known.api_versions.iter().filter(|old| old.starts_with(&format!("{api}/"))).cloned()),
                    None => undiscovered.push(api.clone()),
                }
            }
            apis.insert(api);
        }
    }
    Capabilities { kube_version, api_versions: apis.into_iter().collect(), undiscovered, is_of_cluster: true }
}

pub struct CapabilityCache {
    cluster: Rc<Cluster>,
    /// The lock makes reconciles that ask at the same time share one reading.
    known: Mutex<Option<(Arc<Capabilities>, Instant)>>,
    is_watched: Cell<bool>,
    waker: Rc<dyn Waker>,
}

/// Rings when an API may have come or gone.
struct Bell(Rc<Notify>);

impl Sink for Bell {
    fn listed(&self, _: Object) {}

    /// A watch also lists after a restart of the API server, which is when its version changes.
    fn list_ended(&self, _: &str) {
        self.0.notify_one();
    }

    fn changed(&self, _: Object, _: bool) {
        self.0.notify_one();
    }
}

impl CapabilityCache {
    pub(super) fn new(cluster: Rc<Cluster>, waker: Rc<dyn Waker>) -> Self {
        Self { cluster, known: Mutex::default(), is_watched: Cell::new(false), waker }
    }

    /// Without a watch, they are read again for a resource that `is_edited`, so that nothing is asked at rest.
    pub(super) async fn get(&self, is_edited: bool) -> Result<Arc<Capabilities>, ApiError> {
        let is_due = |(known, at): &(Arc<Capabilities>, Instant)| {
            !self.is_watched.get() && at.elapsed() > YOUNG && (is_edited || !known.undiscovered.is_empty())
        };
        self.refresh_if(is_due, true).await
    }

    /// Unless it `may_lose` APIs, a reading that lacks any is dropped.
    async fn refresh_if(
        &self,
        is_due: impl Fn(&(Arc<Capabilities>, Instant)) -> bool,
        may_lose: bool,
    ) -> Result<Arc<Capabilities>, ApiError> {
        let mut slot = self.known.lock().await;
        if let Some((known, _)) = slot.as_ref().filter(|known| !is_due(known)) {
            return Ok(known.clone());
        }
        let before = slot.as_ref().map(|(known, _)| known.clone());
        let now = Arc::new(read(&self.cluster, before.as_deref()).await?);
        let has_lost =
            |before: &Capabilities| before.api_versions.iter().any(|api| now.api_versions.binary_search(api).is_err());
        let now = before.clone().filter(|before| *before == now || (!may_lose && has_lost(before))).unwrap_or(now);
        if before.is_some_and(|before| !Arc::ptr_eq(&before, &now)) {
            self.waker.wake_all();
        }
        *slot = Some((now.clone(), Instant::now()));
        Ok(now)
    }

    /// Keeps them up to date for ever. It returns if the operator may not watch what changes them.
    pub async fn follow(&self) {
        let bell = Rc::new(Notify::new());
        let mut watches = Vec::new();
        for kind in kinds::api_extensions() {
            let plural = kinds::plural(&kind.kind);
            let resource = ApiResource { kind, plural, scope: Scope::Cluster, has_status: true };
            let collection = Collection { metadata_only: true, ..Collection::new(resource, None, "") };
            let watch = Watch::start(self.cluster.clone(), collection, Bell(bell.clone()));
            if watch.ready().await.is_err_and(|error| error.kind == ApiErrorKind::Forbidden) {
                tracing::info!(
                    "charts see a new API only once a resource is edited, as the operator may not watch CRDs and APIServices"
                );
                return;
            }
            watches.push(watch);
        }
        self.is_watched.set(true);
        loop {
            bell.notified().await;
            for lag in LAGS {
                sleep(lag).await;
                for failures in 1.. {
                    let Err(error) = self.refresh_if(|_| true, lag == LAGS[1]).await else { break };
                    tracing::debug!("cannot ask what the cluster serves: {error}");
                    sleep(backoff(Duration::from_secs(1), Duration::from_secs(30), failures)).await;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_group_that_cannot_be_asked_never_reads_as_absent() {
        let group = |version: Value| [json!({"metadata": {"name": "a.io"}, "versions": [version]})];
        let fresh = group(json!({"version": "v1", "resources": [{"responseKind": {"kind": "A"}}]}));
        let stale = group(json!({"version": "v1", "freshness": "Stale"}));
        let read = |groups: &[Value], known| from_groups("v1.34.0".into(), groups, known);

        let known = read(&fresh, None);
        assert_eq!(known.api_versions, ["a.io/v1", "a.io/v1/A"]);
        assert_eq!(read(&stale, Some(&known)), known);
        let unknown = read(&stale, None);
        assert_eq!(
            (&unknown.api_versions, &unknown.undiscovered),
            (&vec!["a.io/v1".to_owned()], &vec!["a.io/v1".to_owned()])
        );
        assert_eq!(read(&stale, Some(&unknown)), unknown);
        assert!(read(&[], Some(&known)).api_versions.is_empty());
    }
}
