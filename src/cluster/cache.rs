//! All that is watched for one served kind: its resources, their children and their inputs.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use super::capabilities::CapabilityCache;
use super::claim::Claim;
use super::discovery::ApiResource;
use super::inputs::InputCache;
use super::objects::Cluster;
use super::packing::{Cached, Packer};
use super::partition::Partition;
use super::required_kinds::RequiredKinds;
use super::shelf::Shelf;
use super::store::{Store, version_of};
use super::trigger::{Trigger, Waker};
use super::watch::{Sink, Watch, Watches};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{GroupKind, Gvk, ObjectKey, ObjectRef};
use crate::model::json::JsonExt;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::selector::Selector;
use crate::model::{managed_fields, marks};
use crate::project::ServedKind;
use crate::reconcile::{History, Listing, Start};

/// The waits for a watch that has yet to report what the server has already shown.
const CATCHING_UP: [Duration; 3] = [Duration::from_millis(20), Duration::from_millis(200), Duration::from_secs(2)];

pub struct Cache {
    pub cluster: Rc<Cluster>,
    shared: Rc<Shared>,
    parents: Watches<Tracker>,
    children: Watches<Tracker>,
    pub(super) inputs: InputCache,
    pub capabilities: CapabilityCache,
    /// The kinds that a reconcile has asked for and the cluster did not serve. No watch reports their arrival.
    pub missed_kinds: RefCell<BTreeSet<Gvk>>,
    required_kinds: RequiredKinds,
    shelf: Shelf,
    /// The watches of one kind in several namespaces share one.
    packers: RefCell<HashMap<GroupKind, Rc<Packer>>>,
}

/// What the watches of parents and children share.
struct Shared {
    kind: Gvk,
    bundle_name: Option<String>,
    selector: Selector,
    partition: Partition,
    waker: Rc<dyn Waker>,
    history: RefCell<History>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Parents,
    Children,
}

/// Keeps the objects of one watch, and wakes the parents that they concern.
pub struct Tracker {
    shared: Rc<Shared>,
    role: Role,
    /// The generated RBAC may come to leave its kind out.
    is_optional: bool,
    store: RefCell<Store>,
}

impl Tracker {
    /// The parent that an object is, or is a child of, if it belongs here. The object loses what nothing reads.
    fn admit(&self, object: &mut Object) -> Option<ObjectKey> {
        let Shared { kind, bundle_name, selector, partition, .. } = &*self.shared;
        if self.role == Role::Parents {
            managed_fields::slim_parent(object);
            let is_in_shard = partition.shard.is_none() || partition.shard_has(&object.id().qualified());
            let is_in_reach = object.home().is_none_or(|home| partition.namespaces.contains(home));
            return (is_in_shard && is_in_reach && selector.matches(object)).then(|| object.key());
        }
        managed_fields::slim(object);
        let (parent, _) = Mark::read(object).filter(|(_, mark)| mark.bundle == *bundle_name)?;
        let has_label = object.label(marks::PARENT_KIND) == Some(&marks::kind_label(kind));
        ObjectKey::in_qualified(parent, kind).filter(|_| has_label && partition.shard_has(parent))
    }

    fn wake(&self, parents: Vec<ObjectKey>, trigger: Trigger) {
        parents.iter().for_each(|parent| self.shared.waker.wake(parent, trigger));
    }
}

impl Sink for Tracker {
    fn list_started(&self) {
        self.store.borrow_mut().list_started();
    }

    fn listed(&self, mut object: Object) {
        let Some(parent) = self.admit(&mut object) else { return };
        let news = self.store.borrow_mut().listed(parent, &object);
        self.wake(news, Trigger::Resync);
    }

    fn list_ended(&self, version: &str) {
        let news = self.store.borrow_mut().list_ended(version);
        self.wake(news, Trigger::Resync);
    }

    fn take_echo(&self, key: &ObjectKey, version: Option<u64>) -> bool {
        self.store.borrow_mut().take_echo(key, version)
    }

    fn changed(&self, mut object: Object, deleted: bool) {
        let parent = self.admit(&mut object);
        match (self.role, &parent) {
            (Role::Parents, Some(_)) => self.shared.history.borrow_mut().parent_changed(&object),
            (Role::Children, Some(parent)) if deleted => {
                self.shared.history.borrow_mut().child_deleted(parent, &object)
            }
            _ => {}
        }
        let news = self.store.borrow_mut().changed(parent.filter(|_| !deleted), &object);
        // A deletion is never taken for an echo.
        let version = version_of(&object).filter(|_| !deleted);
        self.wake(news, if self.role == Role::Parents { Trigger::Parent(version) } else { Trigger::Child(version) });
    }

    fn is_spent(&self) -> bool {
        self.is_optional && self.store.borrow().is_empty()
    }

    fn availability_changed(&self) {
        self.shared.waker.wake_all();
    }
}

impl Cache {
    pub fn new(
        cluster: Rc<Cluster>,
        served: &ServedKind,
        partition: Partition,
        waker: Rc<dyn Waker>,
        shelf: Shelf,
    ) -> Self {
        let required_kinds = RequiredKinds::of(&served.bundle);
        let inputs =
            InputCache::new(cluster.clone(), partition.clone(), waker.clone(), required_kinds.clone(), shelf.clone());
        let capabilities = CapabilityCache::new(cluster.clone(), waker.clone());
        let history = RefCell::new(History::new(&served.bundle));
        let shared = Shared {
            kind: served.kind.clone(),
            bundle_name: served.bundle_name.clone(),
            selector: served.selector.clone(),
            partition,
            waker,
            history,
        };
        Self {
            cluster,
            shared: Rc::new(shared),
            parents: Watches::default(),
            children: Watches::default(),
            inputs,
            capabilities,
            missed_kinds: RefCell::default(),
            required_kinds,
            shelf,
            packers: RefCell::default(),
        }
    }

    pub fn partition(&self) -> &Partition {
        &self.shared.partition
    }

    /// The watches add to it, so it must not stay borrowed across an `await`.
    pub fn history(&self) -> std::cell::RefMut<'_, History> {
        self.shared.history.borrow_mut()
    }

    fn watches(&self, role: Role, resource: &ApiResource, only: Option<&str>) -> Vec<Rc<Watch<Tracker>>> {
        let (watches, labels) = match role {
            Role::Parents => (&self.parents, self.shared.selector.to_string()),
            Role::Children => {
                (&self.children, format!("{}={}", marks::PARENT_KIND, marks::kind_label(&self.shared.kind)))
            }
        };
        let sink = || {
            let mut packers = self.packers.borrow_mut();
            let packer = packers.entry(resource.kind.group_kind());
            let store = Store::new(packer.or_insert_with(|| Rc::new(Packer::new(self.shelf.clone()))).clone());
            let is_optional = role == Role::Children && !self.required_kinds.contains(&resource.kind);
            Tracker { shared: self.shared.clone(), role, is_optional, store: RefCell::new(store) }
        };
        let collections = self.partition().collections(resource, &labels, only);
        collections.into_iter().map(|collection| watches.ensure(&self.cluster, collection, sink)).collect()
    }

    /// Watches the served kind, and returns when it is no longer served.
    pub async fn follow_parents(&self, resource: &ApiResource) {
        let watches = self.watches(Role::Parents, resource, None);
        futures::future::select_all(watches.iter().map(|watch| Box::pin(watch.wait_for_end()))).await;
    }

    /// The watches of a child kind, which are started if need be. With `only`, that one namespace is enough.
    pub async fn watch_children(&self, kind: &Gvk, only: Option<&str>) -> Result<Vec<Rc<Watch<Tracker>>>, ApiError> {
        Ok(self.watches(Role::Children, &self.cluster.discovery.resource_at_any_version(kind).await?, only))
    }

    /// Of a bulky parent, this may give no more than the small parts of its metadata and its status.
    pub fn parent(&self, key: &ObjectKey) -> Option<Object> {
        self.cached_parent(key).map(|(_, cached)| cached.into_object())
    }

    /// All of a parent. It is an error if only the server has that, and no longer has it.
    pub async fn whole_parent(&self, key: &ObjectKey, claim: &Claim) -> Result<Option<Object>, ApiError> {
        let Some((watch, cached)) = self.cached_parent(key) else { return Ok(None) };
        if let Cached::Outline(_, weight) = cached {
            claim.set_for_stages(weight);
            claim.stop_if_refused().await;
        }
        self.whole(&watch.sink, key, cached).await.map(Some)
    }

    fn cached_parent(&self, key: &ObjectKey) -> Option<(Rc<Watch<Tracker>>, Cached)> {
        let watch = self.parents.covering(&ObjectRef::at(&self.shared.kind, key))?;
        let cached = watch.sink.store.borrow().cached(key).pop()?;
        Some((watch, cached))
    }

    /// Reads an object from the server if the cache has only its outline. The error is `Stale` if the watch has yet to
    /// report that the object has gone, is going, or is no longer this parent's.
    async fn whole(&self, tracker: &Tracker, parent: &ObjectKey, cached: Cached) -> Result<Object, ApiError> {
        let Cached::Outline(outline, _) = cached else { return Ok(cached.into_object()) };
        // The watch must be the first to show a deletion, as it alone is sure to see the finalizer `orphan`.
        let is_as_watched =
            |object: &Object| object.uid() == outline.uid() && object.is_terminating() == outline.is_terminating();
        let stale = || {
            ApiError::new(ApiErrorKind::Stale, format!("{} has changed, and its watch has yet to say so", outline.id()))
        };
        let mut found = self.cluster.get(&outline.reference()).await?;
        found
            .take_if(|object| tracker.admit(object).as_ref() == Some(parent) && is_as_watched(object))
            .ok_or_else(stale)
    }

    /// For a kind that others own: a parent that is not in the cache and has left children to delete, as
    /// [`Start::former_parent`] gives it. Only the server can prove that it has gone or has left the selector.
    pub async fn former_parent(&self, served: &ServedKind, key: &ObjectKey) -> Result<Option<Object>, ApiError> {
        let target = ObjectRef::at(&served.kind, key);
        let home = if target.id().is_namespace() { Some(&target.name) } else { target.namespace.as_ref() };
        if served.manages_status() || home.is_some_and(|home| !self.partition().namespaces.contains(home)) {
            return Ok(None);
        }
        for watch in self.parents.all() {
            watch.ready().await?;
        }
        let is_kept = |child: &Object| Mark::read(child).is_some_and(|(_, mark)| mark.keep);
        let has_any = |watch: &Rc<Watch<Tracker>>| !watch.sink.store.borrow().of(key).iter().all(is_kept);
        if self.parent(key).is_some() || !self.children.all().iter().any(has_any) {
            return Ok(None);
        }
        Ok(Start::former_parent(served, &target, self.cluster.get(&target).await?, jiff::Timestamp::now()))
    }

    /// Whether [`Self::parent_keys`] lacks none that was there when the watches began.
    pub fn has_listed_parents(&self) -> bool {
        let watches = self.parents.all();
        !watches.is_empty() && watches.iter().all(|watch| watch.trouble().is_none())
    }

    pub fn parent_keys(&self) -> Vec<ObjectKey> {
        self.parents.all().iter().flat_map(|watch| watch.sink.store.borrow().parents()).collect()
    }

    pub(super) async fn children(
        &self,
        kind: &Gvk,
        parent: &ObjectKey,
        only: Option<&str>,
        claim: &Claim,
    ) -> Result<Listing, ApiError> {
        let watches = self.watch_children(kind, only).await?;
        for watch in &watches {
            let ready = watch.ready().await;
            if self.required_kinds.should_give_up(kind, &ready) {
                self.children.stop(&watch.collection);
            }
            ready?;
        }
        let resource = watches.first().map(|watch| &watch.collection.resource);
        let scope = resource.filter(|resource| resource.kind == *kind).map(|resource| resource.scope);
        // The most that has been claimed for them.
        let mut claimed = 0;
        let mut waits = CATCHING_UP.into_iter();
        loop {
            let departed = self.history().departed(parent, kind);
            let mut cached = Vec::new();
            for watch in &watches {
                cached.extend(watch.sink.store.borrow().cached(parent).into_iter().map(|one| (&*watch.sink, one)));
            }
            let weight = cached.iter().map(|(_, one)| one.weight()).sum::<usize>().max(claimed);
            claim.add_loaded(weight - std::mem::replace(&mut claimed, weight))?;
            match (self.all_whole(parent, cached).await, waits.next()) {
                (Err(error), Some(wait)) if error.kind == ApiErrorKind::Stale => tokio::time::sleep(wait).await,
                (live, _) => return Ok(Listing { live: live?, departed, scope }),
            }
        }
    }

    async fn all_whole(&self, parent: &ObjectKey, cached: Vec<(&Tracker, Cached)>) -> Result<Vec<Object>, ApiError> {
        let mut objects = Vec::with_capacity(cached.len());
        for (tracker, one) in cached {
            objects.push(self.whole(tracker, parent, one).await?);
        }
        Ok(objects)
    }

    /// Forgets a parent that is gone.
    pub fn forget(&self, parent: &ObjectKey) {
        self.history().forget(parent);
        self.inputs.keep_only(parent, &[]);
    }

    /// Stores the answer to a write, which loses what nothing reads.
    pub(super) fn written(&self, target: &ObjectRef, is_parent: bool, object: &mut Object) {
        let watches = if is_parent { &self.parents } else { &self.children };
        let Some(watch) = watches.covering(target) else { return };
        // The watch is often quicker than the answer, and then the work is done.
        let version = object.0.value_at(&["metadata", "resourceVersion"]).text("");
        let known = watch.sink.store.borrow().at_version(&target.key(), version);
        if let Some(Cached::Whole(known)) = known
            && known.kind() == target.kind
        {
            *object = known;
        } else if let Some(parent) = watch.sink.admit(object) {
            // The watch has ended since the reconcile looked. The next one starts it again.
            if !is_parent && watch.has_ended() {
                self.shared.waker.wake(&parent, Trigger::Resync);
            }
            watch.sink.store.borrow_mut().written(parent, object);
        }
    }

    /// Takes note that a child is gone, which yop has deleted at this version.
    pub(super) fn deleted(&self, child: &ObjectRef, version: &str) {
        if let Some(watch) = self.children.covering(child) {
            watch.sink.store.borrow_mut().deleted(&child.key(), version);
        }
    }

    /// What is wrong with the watches.
    pub fn troubles(&self) -> Vec<String> {
        [self.parents.troubles(), self.children.troubles(), self.inputs.watches.troubles()].concat()
    }

    /// Whether one of the watches is stuck for good.
    pub fn is_stuck(&self) -> bool {
        self.parents.any_is_stuck() || self.children.any_is_stuck() || self.inputs.watches.any_is_stuck()
    }
}
