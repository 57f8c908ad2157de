//! Lists a collection and then follows it, through cut, expired and silent connections.
//!
//! This takes the place of kube's `watcher`, so that objects stay as bytes until they are needed and so that every
//! wait has a deadline.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use bstr::ByteSlice;
use bytes::Bytes;
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::decode::parse;
use super::objects::{Cluster, Collection};
use super::runtime::{Task, backoff};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{GroupKind, ObjectKey, ObjectRef};
use crate::model::json::JsonExt;
use crate::model::object::Object;

/// Receives what a [`Watch`] sees.
pub trait Sink {
    fn list_started(&self) {}
    fn listed(&self, object: Object);
    /// Whatever was not listed since [`Self::list_started`] is gone.
    fn list_ended(&self, _version: &str) {}
    fn changed(&self, object: Object, deleted: bool);
    /// Whether it has this version of an object already, so that the event need not be decoded.
    fn take_echo(&self, _key: &ObjectKey, _version: Option<u64>) -> bool {
        false
    }
    /// Whether nothing is lost if the watch ends. It then does so once it is forbidden.
    fn is_spent(&self) -> bool {
        false
    }
    /// The watch has become usable or unusable.
    fn availability_changed(&self) {}
}

#[derive(Default)]
struct WatchHealth {
    synced: bool,
    error: Option<ApiError>,
}

impl WatchHealth {
    /// `None` while the first list is under way. What was seen stays usable through a fault that may pass.
    fn usable(&self) -> Option<Result<(), ApiError>> {
        match &self.error {
            Some(error) if !self.synced || matches!(error.kind, ApiErrorKind::Forbidden | ApiErrorKind::NotServed) => {
                Some(Err(error.clone()))
            }
            _ => self.synced.then_some(Ok(())),
        }
    }
}

/// A running watch. It ends when it is dropped, when its kind stops being served, or by [`Sink::is_spent`].
pub struct Watch<S> {
    pub sink: Rc<S>,
    pub collection: Collection,
    health: watch::Receiver<WatchHealth>,
    last_attempt: Rc<Cell<Instant>>,
    task: Task,
}

impl<S: Sink + 'static> Watch<S> {
    pub fn start(cluster: Rc<Cluster>, collection: Collection, sink: S) -> Self {
        let sink = Rc::new(sink);
        let (report, health) = watch::channel(WatchHealth::default());
        let last_attempt = Rc::new(Cell::new(Instant::now()));
        let follower = Follower {
            cluster,
            collection: collection.clone(),
            sink: sink.clone(),
            report,
            last_attempt: last_attempt.clone(),
        };
        Self { task: Task::spawn(follower.run()), sink, collection, health, last_attempt }
    }

    /// Waits for the first list to end, one way or the other.
    pub async fn ready(&self) -> Result<(), ApiError> {
        let usable = self
            .health
            .clone()
            .wait_for(|health| health.usable().is_some())
            .await
            .ok()
            .and_then(|health| health.usable());
        usable.unwrap_or_else(|| Err(ApiError::new(ApiErrorKind::Transient, "the watch has ended")))
    }

    pub async fn wait_for_end(&self) {
        let mut health = self.health.clone();
        while health.changed().await.is_ok() {}
    }

    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }

    /// What is wrong with the watch, if anything.
    pub fn trouble(&self) -> Option<String> {
        let health = self.health.borrow();
        let why = health
            .error
            .as_ref()
            .map(ApiError::to_string)
            .or_else(|| (!health.synced).then(|| "still listing".to_owned()))?;
        Some(format!("the watch of {}: {why}", self.collection.resource.kind))
    }

    /// Whether one list or watch request has been under way for far longer than its deadlines allow.
    pub fn is_stuck(&self) -> bool {
        !self.has_ended() && self.last_attempt.get().elapsed() > Duration::from_secs(600)
    }
}

/// The running watches of one cache, at most one for each kind and namespace.
pub(super) struct Watches<S>(RefCell<HashMap<WatchKey, Rc<Watch<S>>>>);

type WatchKey = (GroupKind, Option<String>);

fn key_of(collection: &Collection) -> WatchKey {
    (collection.resource.kind.group_kind(), collection.namespace.clone())
}

impl<S> Default for Watches<S> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<S: Sink + 'static> Watches<S> {
    /// The watch of a collection, which is started unless it is running.
    pub fn ensure(&self, cluster: &Rc<Cluster>, collection: Collection, sink: impl FnOnce() -> S) -> Rc<Watch<S>> {
        let mut watches = self.0.borrow_mut();
        let key = key_of(&collection);
        if let Some(running) = watches.get(&key).filter(|watch| !watch.has_ended()) {
            return running.clone();
        }
        let watch = Rc::new(Watch::start(cluster.clone(), collection, sink()));
        watches.insert(key, watch.clone());
        watch
    }

    pub fn stop(&self, collection: &Collection) {
        self.0.borrow_mut().remove(&key_of(collection));
    }

    /// The watch that reports on this object, if there is one.
    pub fn covering(&self, object: &ObjectRef) -> Option<Rc<Watch<S>>> {
        let watches = self.0.borrow();
        let in_namespace = |namespace| watches.get(&(object.kind.group_kind(), namespace));
        in_namespace(None).or_else(|| in_namespace(object.namespace.clone())).cloned()
    }

    pub fn all(&self) -> Vec<Rc<Watch<S>>> {
        self.0.borrow().values().cloned().collect()
    }

    pub fn troubles(&self) -> Vec<String> {
        self.all().iter().filter(|watch| !watch.has_ended()).filter_map(|watch| watch.trouble()).collect()
    }

    pub fn any_is_stuck(&self) -> bool {
        self.all().iter().any(|watch| watch.is_stuck())
    }
}

/// As much of an event as tells whether it is news.
#[derive(Deserialize)]
struct EventHead<'a> {
    r#type: &'a str,
    object: EventObject<'a>,
}

#[derive(Deserialize)]
struct EventObject<'a> {
    #[serde(borrow)]
    metadata: EventMetadata<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct EventMetadata<'a> {
    namespace: Option<&'a str>,
    name: &'a str,
    resource_version: &'a str,
}

struct Follower<S> {
    cluster: Rc<Cluster>,
    collection: Collection,
    sink: Rc<S>,
    report: watch::Sender<WatchHealth>,
    last_attempt: Rc<Cell<Instant>>,
}

impl<S: Sink> Follower<S> {
    async fn run(self) {
        let mut version = None;
        let mut failures = 0;
        let mut is_first = true;
        loop {
            let started = Instant::now();
            self.last_attempt.set(started);
            let result = match &mut version {
                // A list takes far more memory than a watch, and there may be thousands of those.
                None => Box::pin(self.list(std::mem::take(&mut is_first))).await.map(|listed| version = Some(listed)),
                Some(version) => self.follow(version).await,
            };
            let Err(error) = result else { continue };
            // A stream that has broken is never taken up again. The server may have been restored to an earlier state,
            // and to a watch from a version in its future it says nothing at all.
            version = None;
            failures = if started.elapsed() > Duration::from_secs(20) { 1 } else { failures + 1 };
            match error.kind {
                ApiErrorKind::NotServed => {
                    self.cluster.discovery.forget(&self.collection.resource.kind);
                    self.sink.list_started();
                    self.sink.list_ended("");
                    return self.set_health(false, Some(error));
                }
                ApiErrorKind::Forbidden if self.report.borrow().synced && self.sink.is_spent() => {
                    let kind = &self.collection.resource.kind;
                    return tracing::info!("{kind} is no longer watched, as that is forbidden and no child is left");
                }
                ApiErrorKind::Expired => {}
                _ => self.set_health(false, Some(error)),
            }
            sleep(backoff(Duration::from_millis(100), Duration::from_secs(10), failures)).await;
        }
    }

    fn set_health(&self, synced: bool, error: Option<ApiError>) {
        let kind = &self.collection.resource.kind;
        let before = self.report.borrow().usable().map(|usable| usable.is_ok());
        match (&self.report.borrow().error, &error) {
            (None, Some(error)) => tracing::warn!("cannot watch {kind}: {error}"),
            (Some(_), None) => tracing::info!("the watch of {kind} works again"),
            _ => {}
        }
        self.report.send_modify(|health| *health = WatchHealth { synced: synced || health.synced, error });
        if before.is_some() && before != self.report.borrow().usable().map(|usable| usable.is_ok()) {
            self.sink.availability_changed();
        }
    }

    async fn list(&self, is_first: bool) -> Result<String, ApiError> {
        let known = &self.collection.resource;
        self.cluster.connection.pause(&self.collection.request(&[])?).await;
        // The kind's CRD may have been replaced since.
        if !is_first {
            let now = self.cluster.discovery.rediscover(&known.kind).await?;
            if (now.scope, &now.plural) != (known.scope, &known.plural) {
                return Err(ApiError::new(ApiErrorKind::NotServed, "its definition has changed"));
            }
        }
        let _turn = self.cluster.turn_to_list(&known.kind).await;
        self.sink.list_started();
        let take = |object| {
            self.sink.listed(object);
            Ok(())
        };
        // A watch of metadata needs only a version to start from.
        let version = self.cluster.list_each(&self.collection, self.collection.metadata_only, take).await?;
        self.sink.list_ended(&version);
        self.set_health(true, None);
        Ok(version)
    }

    /// One watch request. The server is asked to end it soon, so one that outlasts that has gone silent.
    async fn follow(&self, version: &mut String) -> Result<(), ApiError> {
        let seconds = fastrand::u64(28..38);
        let parameters = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", version),
            ("timeoutSeconds", &seconds.to_string()),
        ];
        let request = self.collection.request(&parameters)?;
        self.cluster.connection.pause(&request).await;
        let started = Instant::now();
        let silent = |_| {
            self.cluster.connection.drop_idle_connections();
            ApiError::new(ApiErrorKind::Transient, "the connection went silent")
        };
        let client = self.cluster.connection.watch_client();
        let opening = Box::pin(self.cluster.connection.open_with(&client, request));
        let mut body = timeout(Duration::from_secs(10), opening).await.map_err(silent)??.into_body();
        self.set_health(false, None);
        let deadline = started + Duration::from_secs(seconds + 5);
        let mut buffer = Vec::new();
        // A backlog that is still arriving at the deadline is not silence.
        let patience = || deadline.saturating_duration_since(Instant::now()).max(Duration::from_secs(5));
        while let Some(frame) = timeout(patience(), body.frame()).await.map_err(silent)? {
            let Ok(data) = frame.map_err(|error| self.cluster.connection.unreachable(&error))?.into_data() else {
                continue;
            };
            for piece in data.lines_with_terminator() {
                buffer.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    self.handle(std::mem::take(&mut buffer).into(), version)?;
                }
            }
        }
        if started.elapsed() < Duration::from_secs(seconds - 2) {
            return Err(ApiError::new(ApiErrorKind::Expired, "the server has ended the watch early"));
        }
        Ok(())
    }

    fn handle(&self, line: Bytes, version: &mut String) -> Result<(), ApiError> {
        if let Ok(EventHead { r#type: "ADDED" | "MODIFIED", object: EventObject { metadata } }) =
            serde_json::from_slice(&line)
            && self
                .sink
                .take_echo(&ObjectKey::new(metadata.namespace, metadata.name), metadata.resource_version.parse().ok())
        {
            metadata.resource_version.clone_into(version);
            return Ok(());
        }
        let event = parse(line)?;
        let Some(object) = event.get("object").cloned().map(Object) else { return Ok(()) };
        let sort = event.value_at(&["type"]);
        if sort == "ERROR" {
            return Err(ApiError::from_status(object["code"].as_u64().map_or(500, |code| code as u16), object.value()));
        }
        object.0.value_at(&["metadata", "resourceVersion"]).text("").clone_into(version);
        if sort != "BOOKMARK" {
            self.sink.changed(object, sort == "DELETED");
        }
        Ok(())
    }
}
