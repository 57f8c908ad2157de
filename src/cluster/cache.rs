//! All that is watched for one served kind: its resources, their children and their inputs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::connection::Cluster;
use super::discovery::ApiResource;
use super::inputs::Inputs;
use super::objects::Collection;
use super::store::{Key, Store, key_of, version_of};
use super::watch::{Sink, Watch};
use crate::model::api_error::ApiError;
use crate::model::marks::Mark;
use crate::model::object::{Gvk, Object, digest, take};
use crate::model::selector::Selector;
use crate::model::{managed_fields, marks};
use crate::project::{ServedKind, Update};
use crate::reconcile::engine::Listing;

/// The part of a cluster that one operator serves.
#[derive(Clone, Default)]
pub struct Partition {
    /// Empty means all.
    pub namespaces: Vec<String>,
    pub shard: Option<Shard>,
}

#[derive(Debug, Clone, Copy)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Partition {
    /// Which resource falls to which shard must never change: shards of two releases run side by side in an upgrade.
    fn serves(&self, identity: &str) -> bool {
        self.shard.is_none_or(|shard| {
            u64::from_str_radix(&digest(identity)[..15], 16).is_ok_and(|hash| hash % shard.count == shard.index)
        })
    }

    /// The namespaces to watch a resource in, where the empty one stands for all. `only` narrows them down to one.
    pub fn lanes(&self, namespaced: bool, only: Option<&str>) -> Vec<String> {
        match self.namespaces.is_empty() || !namespaced {
            true => vec![String::new()],
            false => {
                self.namespaces.iter().filter(|namespace| only.is_none_or(|only| only == *namespace)).cloned().collect()
            }
        }
    }
}

/// Why a parent is woken. A version lets a pass know the echo of its own write.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trigger {
    Parent(u64),
    Child(u64),
    Input,
    /// It was found by a list, or a watch has failed or recovered.
    Resync,
}

type Wake = Box<dyn Fn(&Key, Trigger)>;

/// What the watches of one cache share.
pub(super) struct Shared {
    kind: Gvk,
    selector: Selector,
    pub partition: Partition,
    pub wake: Wake,
    pub wake_all: Box<dyn Fn()>,
    /// The templates with `update: recreate`.
    recreated: Vec<String>,
    /// The last state of their children, and of those with `update: once`, until a pass has seen it.
    departed: RefCell<HashMap<Key, Vec<Value>>>,
    /// The UID of each parent that was seen with the finalizer `orphan`, which Kubernetes soon takes off again.
    orphaned: RefCell<HashMap<Key, String>>,
}

pub struct Tracked {
    shared: Rc<Shared>,
    holds_parents: bool,
    store: RefCell<Store>,
}

impl Tracked {
    /// The parent that an object is, or is a child of, if it belongs here. The object loses what nothing reads.
    fn admit(&self, object: &mut Value) -> Option<Key> {
        let Shared { kind, selector, partition, .. } = &*self.shared;
        if self.holds_parents {
            take(object, "/metadata", "managedFields");
            return (selector.matches(object)
                && (partition.shard.is_none() || partition.serves(&object.id().qualified())))
            .then(|| key_of(object));
        }
        managed_fields::slim(object);
        let (identity, _) =
            Mark::read(object).filter(|_| object.label(marks::PARENT_KIND) == Some(&marks::kind_label(kind)))?;
        let place =
            identity.strip_prefix(&kind.qualified())?.strip_prefix('/').filter(|_| partition.serves(identity))?;
        Some(if place.contains('/') { place.into() } else { format!("/{place}").into() })
    }

    fn wake(&self, parents: Vec<Key>, change: Trigger) {
        parents.iter().for_each(|parent| (self.shared.wake)(parent, change));
    }
}

impl Sink for Tracked {
    fn list_started(&self) {
        self.store.borrow_mut().list_started();
    }

    fn listed(&self, mut object: Value) {
        let Some(parent) = self.admit(&mut object) else { return };
        let news = self.store.borrow_mut().listed(parent, &object);
        self.wake(news, Trigger::Resync);
    }

    fn list_ended(&self, version: &str) {
        let news = self.store.borrow_mut().list_ended(version);
        self.wake(news, Trigger::Resync);
    }

    fn take_echo(&self, key: &str, version: u64) -> bool {
        self.store.borrow_mut().take_echo(key, version)
    }

    fn changed(&self, mut object: Value, deleted: bool) {
        let parent = self.admit(&mut object);
        let version = version_of(&object);
        let news = self.store.borrow_mut().changed(parent.clone().filter(|_| !deleted), &object);
        if let Some(parent) =
            parent.clone().filter(|_| self.holds_parents && object.is_terminating() && object.has_finalizer("orphan"))
        {
            self.shared.orphaned.borrow_mut().insert(parent, object.uid().to_owned());
        }
        // A Job with a short TTL can finish and go before any pass has looked at it.
        let is_missed = |(_, mark): (_, Mark)| mark.run.is_some() || self.shared.recreated.contains(&mark.template);
        if let Some(parent) =
            parent.filter(|_| deleted && !self.holds_parents && Mark::read(&object).is_some_and(is_missed))
        {
            self.shared.departed.borrow_mut().entry(parent).or_default().push(object);
        }
        let version = if deleted { 0 } else { version };
        self.wake(news, if self.holds_parents { Trigger::Parent(version) } else { Trigger::Child(version) });
    }

    fn availability_changed(&self) {
        (self.shared.wake_all)();
    }
}

/// Feeds by qualified kind and namespace.
pub(super) type Watches<S> = RefCell<HashMap<(String, String), Rc<Watch<S>>>>;

pub(super) fn watch<S: Sink + 'static>(
    watches: &Watches<S>,
    cluster: &Rc<Cluster>,
    collection: Collection,
    sink: impl FnOnce() -> S,
) -> Rc<Watch<S>> {
    let mut watches = watches.borrow_mut();
    let key = (collection.resource.kind.qualified(), collection.namespace.clone());
    if let Some(running) = watches.get(&key).filter(|watch| !watch.has_ended()) {
        return running.clone();
    }
    watches.entry(key).insert_entry(Rc::new(Watch::start(cluster.clone(), collection, sink()))).get().clone()
}

pub struct Cache {
    pub cluster: Rc<Cluster>,
    pub(super) shared: Rc<Shared>,
    parents: Watches<Tracked>,
    children: Watches<Tracked>,
    pub(super) inputs: Inputs,
}

impl Cache {
    pub fn new(
        cluster: Rc<Cluster>,
        served: &ServedKind,
        partition: Partition,
        wake: Wake,
        wake_all: Box<dyn Fn()>,
    ) -> Self {
        let recreated = served.bundle.sources.iter().filter(|template| template.update == Update::Recreate);
        let shared = Rc::new(Shared {
            kind: served.kind.clone(),
            selector: served.selector.clone(),
            partition,
            wake,
            wake_all,
            recreated: recreated.map(|template| template.name.clone()).collect(),
            departed: RefCell::default(),
            orphaned: RefCell::default(),
        });
        Self {
            inputs: Inputs::new(cluster.clone(), shared.clone()),
            cluster,
            shared,
            parents: Watches::default(),
            children: Watches::default(),
        }
    }

    fn watches(&self, holds_parents: bool, resource: &ApiResource, only: Option<&str>) -> Vec<Rc<Watch<Tracked>>> {
        let (watches, labels) = match holds_parents {
            true => (&self.parents, self.shared.selector.to_string()),
            false => (&self.children, format!("{}={}", marks::PARENT_KIND, marks::kind_label(&self.shared.kind))),
        };
        let sink = || Tracked { shared: self.shared.clone(), holds_parents, store: RefCell::default() };
        let lanes = self.shared.partition.lanes(resource.namespaced, only).into_iter();
        lanes
            .map(|namespace| {
                watch(watches, &self.cluster, Collection::new(resource.clone(), &namespace, &labels), sink)
            })
            .collect()
    }

    /// Watches the served kind, and returns when it is no longer served.
    pub async fn follow_parents(&self, resource: &ApiResource) {
        let watches = self.watches(true, resource, None);
        futures::future::select_all(watches.iter().map(|watch| Box::pin(watch.ended()))).await;
    }

    /// The watches of a child kind, which are started if need be.
    pub async fn watch_children(&self, kind: &Gvk, only: Option<&str>) -> Result<Vec<Rc<Watch<Tracked>>>, ApiError> {
        Ok(self.watches(false, &self.cluster.resource_at_any_version(kind).await?, only))
    }

    pub fn parent(&self, key: &Key) -> Option<Value> {
        self.parents.borrow().values().find_map(|watch| watch.sink.store.borrow().of(key).pop())
    }

    pub fn parent_keys(&self) -> Vec<Key> {
        self.parents.borrow().values().flat_map(|watch| watch.sink.store.borrow().parents()).collect()
    }

    pub(super) async fn children(&self, kind: &Gvk, parent: &Key, only: Option<&str>) -> Result<Listing, ApiError> {
        let watches = self.watch_children(kind, only).await?;
        for watch in &watches {
            watch.ready().await?;
        }
        let departed = self.shared.departed.borrow();
        let departed = departed.get(parent).into_iter().flatten().filter(|object| object.kind().same(kind));
        Ok(Listing {
            live: watches.iter().flat_map(|watch| watch.sink.store.borrow().of(parent)).collect(),
            departed: departed.cloned().collect(),
            namespaced: watches
                .first()
                .map(|watch| &watch.collection.resource)
                .filter(|resource| resource.kind == *kind)
                .map(|resource| resource.namespaced),
        })
    }

    /// Drops the departed children that a pass has recorded: those with these UIDs, or all.
    pub fn forget_departed(&self, parent: &Key, uids: Option<&[String]>) {
        let mut departed = self.shared.departed.borrow_mut();
        let mut left = departed.remove(parent).unwrap_or_default();
        left.retain(|object| uids.is_some_and(|uids| !uids.iter().any(|uid| uid == object.uid())));
        departed.extend((!left.is_empty()).then(|| (parent.clone(), left)));
    }

    pub fn was_orphaned(&self, key: &Key, parent: &Value) -> bool {
        self.shared.orphaned.borrow().get(key).is_some_and(|uid| uid == parent.uid())
    }

    /// Forgets a parent that is gone.
    pub fn forget(&self, parent: &Key) {
        self.shared.orphaned.borrow_mut().remove(parent);
        self.forget_departed(parent, None);
        self.inputs.keep_only(parent, &[]);
    }

    /// Stores the answer to a write, which loses what nothing reads.
    pub(super) fn written(&self, is_parent: bool, object: &mut Value) {
        let watches = if is_parent { self.parents.borrow() } else { self.children.borrow() };
        let kind = object.kind().qualified();
        let watch =
            watches.get(&(kind.clone(), String::new())).or_else(|| watches.get(&(kind, object.namespace().to_owned())));
        if let Some((watch, parent)) = watch.and_then(|watch| Some((watch, watch.sink.admit(object)?))) {
            watch.sink.store.borrow_mut().written(parent, object);
        }
    }

    /// What is wrong with the watches, and whether one of them is stuck for good.
    pub fn health(&self) -> (Vec<String>, bool) {
        let parents = self.parents.borrow();
        let children = self.children.borrow();
        let inputs = self.inputs.watches.borrow();
        let tracked = parents
            .values()
            .chain(children.values())
            .filter(|watch| !watch.has_ended())
            .map(|watch| (watch.trouble(), watch.is_stuck()));
        let all: Vec<_> = tracked
            .chain(inputs.values().filter(|watch| !watch.has_ended()).map(|watch| (watch.trouble(), watch.is_stuck())))
            .collect();
        (all.iter().filter_map(|(trouble, _)| trouble.clone()).collect(), all.iter().any(|(_, stuck)| *stuck))
    }
}
