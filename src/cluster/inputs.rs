//! Inputs: fetched when first read, and dropped when a watch of metadata shows that they changed.
//!
//! The watch keeps nothing, so memory does not grow with objects that no resource reads.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use bytes::Bytes;

use super::foreseen::Foreseen;
use super::objects::{Cluster, Collection};
use super::partition::Partition;
use super::trigger::{Trigger, Waker};
use super::watch::{Sink, Watches};
use crate::model::api_error::ApiError;
use crate::model::identity::{Gvk, ObjectKey};
use crate::model::object::Object;
use crate::reconcile::{Lookup, Pick};

#[derive(Default)]
struct Subscription {
    readers: BTreeSet<ObjectKey>,
    /// What the lookup last found: each object's name and JSON.
    found: Option<Vec<(String, Bytes)>>,
    /// Counts changes, so that an answer that was overtaken by one is not kept.
    changes: Rc<Cell<u64>>,
}

type Subscriptions = Rc<RefCell<BTreeMap<Lookup, Subscription>>>;

pub(super) struct InputCache {
    cluster: Rc<Cluster>,
    partition: Partition,
    waker: Rc<dyn Waker>,
    pub watches: Watches<Dispatcher>,
    subscriptions: Subscriptions,
    by_reader: RefCell<HashMap<ObjectKey, Vec<Lookup>>>,
    foreseen: Foreseen,
    /// The kinds that a chart may read but not watch, which is all that Helm needs.
    unwatched: RefCell<BTreeSet<Gvk>>,
}

pub(super) struct Dispatcher {
    kind: Gvk,
    waker: Rc<dyn Waker>,
    subscriptions: Subscriptions,
}

impl Dispatcher {
    fn invalidate(&self, subscription: &mut Subscription) {
        subscription.found = None;
        subscription.changes.set(subscription.changes.get() + 1);
        subscription.readers.iter().for_each(|reader| self.waker.wake(reader, Trigger::Input));
    }
}

impl Sink for Dispatcher {
    fn listed(&self, _: Object) {}

    /// Anything may have changed while no watch was running.
    fn list_ended(&self, _: &str) {
        let mut subscriptions = self.subscriptions.borrow_mut();
        let fetched = subscriptions
            .iter_mut()
            .filter(|(lookup, subscription)| lookup.kind.same(&self.kind) && subscription.found.is_some());
        fetched.for_each(|(_, subscription)| self.invalidate(subscription));
    }

    fn changed(&self, object: Object, _deleted: bool) {
        let mut subscriptions = self.subscriptions.borrow_mut();
        let at = |pick| Lookup { kind: self.kind.clone(), namespace: object.namespace().map(str::to_owned), pick };
        if let Some(subscription) = subscriptions.get_mut(&at(Pick::Name(object.name().to_owned()))) {
            self.invalidate(subscription);
        }
        // A chart may list a kind in all namespaces.
        for namespace in BTreeSet::from([None, object.namespace()]) {
            // Selectors sort after names, and the empty one first.
            let first = Lookup { namespace: namespace.map(str::to_owned), ..at(Pick::Selector(Default::default())) };
            let selectors = subscriptions.range_mut(first..);
            for (lookup, subscription) in
                selectors.take_while(|(lookup, _)| lookup.kind == self.kind && lookup.namespace.as_deref() == namespace)
            {
                let was_found =
                    subscription.found.as_ref().is_none_or(|found| found.iter().any(|(name, _)| name == object.name()));
                if was_found || lookup.finds(&object) {
                    self.invalidate(subscription);
                }
            }
        }
    }

    fn availability_changed(&self) {
        self.waker.wake_all();
    }
}

impl InputCache {
    pub fn new(cluster: Rc<Cluster>, partition: Partition, waker: Rc<dyn Waker>, foreseen: Foreseen) -> Self {
        Self {
            cluster,
            partition,
            waker,
            watches: Watches::default(),
            subscriptions: Rc::default(),
            by_reader: RefCell::default(),
            foreseen,
            unwatched: RefCell::default(),
        }
    }

    /// What a lookup finds. From now on a change to that wakes `reader`.
    pub async fn read(&self, reader: &ObjectKey, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        if self.unwatched.borrow().contains(&lookup.kind) {
            return self.cluster.look_up(lookup).await;
        }
        let resource = self.cluster.discovery.resource(&lookup.kind).await?;
        for collection in self.partition.collections(&resource, "", lookup.namespace.as_deref()) {
            let collection = Collection { metadata_only: true, ..collection };
            let sink = || Dispatcher {
                kind: lookup.kind.clone(),
                waker: self.waker.clone(),
                subscriptions: self.subscriptions.clone(),
            };
            let watch = self.watches.ensure(&self.cluster, collection, sink);
            let ready = watch.ready().await;
            if self.foreseen.excuses(&lookup.kind, &ready) {
                self.watches.stop(&watch.collection);
                let objects = self.cluster.look_up(lookup).await?;
                if self.unwatched.borrow_mut().insert(lookup.kind.clone()) {
                    tracing::warn!(
                        "{} is read in each reconcile, and a change to one starts none; grant list and watch",
                        lookup.kind
                    );
                }
                return Ok(objects);
            }
            ready?;
        }
        let changes = {
            let mut subscriptions = self.subscriptions.borrow_mut();
            let subscription = subscriptions.entry(lookup.clone()).or_default();
            if subscription.readers.insert(reader.clone()) {
                self.by_reader.borrow_mut().entry(reader.clone()).or_default().push(lookup.clone());
            }
            if let Some(found) = &subscription.found {
                return Ok(found.iter().map(|(_, json)| Object::from_json(json.clone())).collect());
            }
            subscription.changes.clone()
        };
        let before = changes.get();
        let objects = self.cluster.look_up(lookup).await?;
        if let Some(subscription) = self.subscriptions.borrow_mut().get_mut(lookup).filter(|_| changes.get() == before)
        {
            subscription.found =
                Some(objects.iter().map(|object| (object.name().to_owned(), object.json().clone())).collect());
        }
        Ok(objects)
    }

    /// Ends a reader's subscriptions to all but `used`.
    pub fn keep_only(&self, reader: &ObjectKey, used: &[Lookup]) {
        let mut by_reader = self.by_reader.borrow_mut();
        let mut subscriptions = self.subscriptions.borrow_mut();
        let (kept, ended): (Vec<_>, Vec<_>) =
            by_reader.remove(reader).into_iter().flatten().partition(|lookup| used.contains(lookup));
        by_reader.extend((!kept.is_empty()).then(|| (reader.clone(), kept)));
        for lookup in ended {
            if subscriptions
                .get_mut(&lookup)
                .is_some_and(|subscription| subscription.readers.remove(reader) && subscription.readers.is_empty())
            {
                subscriptions.remove(&lookup);
            }
        }
    }
}
