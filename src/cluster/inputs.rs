//! Inputs: fetched when first read, and again when a watch of metadata shows that they have changed.
//!
//! The watch keeps nothing, so memory does not grow with objects that no resource reads.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use futures::future::try_join_all;

use super::claim::Claim;
use super::foreseen::Foreseen;
use super::objects::{Cluster, Collection};
use super::partition::Partition;
use super::shelf::Shelf;
use super::subscription::{Found, Subscription};
use super::trigger::{Trigger, Waker};
use super::watch::{Sink, Watches};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, ObjectKey, ObjectRef};
use crate::model::object::Object;
use crate::reconcile::{Lookup, Pick};

type Subscriptions = Rc<RefCell<BTreeMap<Lookup, Subscription>>>;

pub(super) struct InputCache {
    cluster: Rc<Cluster>,
    partition: Partition,
    waker: Rc<dyn Waker>,
    pub watches: Watches<Dispatcher>,
    subscriptions: Subscriptions,
    by_reader: RefCell<HashMap<ObjectKey, Vec<Lookup>>>,
    foreseen: Foreseen,
    shelf: Shelf,
    /// The kinds that a chart may read but not watch, which is all that Helm needs.
    unwatched: RefCell<BTreeSet<Gvk>>,
}

pub(super) struct Dispatcher {
    kind: Gvk,
    namespace: Option<String>,
    waker: Rc<dyn Waker>,
    subscriptions: Subscriptions,
}

impl Dispatcher {
    fn wake_readers(&self, subscription: &Subscription) {
        subscription.readers.iter().for_each(|reader| self.waker.wake(reader, Trigger::Input));
    }
}

impl Sink for Dispatcher {
    fn listed(&self, _: Object) {}

    /// Anything may have changed while no watch was running.
    fn list_ended(&self, _: &str) {
        let mut subscriptions = self.subscriptions.borrow_mut();
        let is_concerned = |lookup: &Lookup| {
            let namespaces = lookup.namespace.as_ref().zip(self.namespace.as_ref());
            lookup.kind.same(&self.kind) && namespaces.is_none_or(|(read, watched)| read == watched)
        };
        for (_, subscription) in subscriptions.iter_mut().filter(|(lookup, _)| is_concerned(lookup)) {
            subscription.forget();
            self.wake_readers(subscription);
        }
    }

    fn changed(&self, mut object: Object, _deleted: bool) {
        object.0.remove(&["metadata", "managedFields"]);
        let key = object.key();
        let note = |lookup: &Lookup, subscription: &mut Subscription| {
            if subscription.note_change(&key, lookup.finds(&object)) {
                self.wake_readers(subscription);
            }
        };
        let mut subscriptions = self.subscriptions.borrow_mut();
        let at = |pick| Lookup { kind: self.kind.clone(), namespace: object.namespace().map(str::to_owned), pick };
        let by_name = at(Pick::Name(object.name().to_owned()));
        if let Some(subscription) = subscriptions.get_mut(&by_name) {
            note(&by_name, subscription);
        }
        // A chart may list a kind in all namespaces.
        for namespace in BTreeSet::from([None, object.namespace()]) {
            // Selectors sort after names, and the empty one first.
            let first = Lookup { namespace: namespace.map(str::to_owned), ..at(Pick::Selector(Default::default())) };
            let selectors = subscriptions.range_mut(first..);
            selectors
                .take_while(|(lookup, _)| lookup.kind == self.kind && lookup.namespace.as_deref() == namespace)
                .for_each(|(lookup, subscription)| note(lookup, subscription));
        }
    }

    fn availability_changed(&self) {
        self.waker.wake_all();
    }
}

impl InputCache {
    pub fn new(
        cluster: Rc<Cluster>,
        partition: Partition,
        waker: Rc<dyn Waker>,
        foreseen: Foreseen,
        shelf: Shelf,
    ) -> Self {
        Self {
            cluster,
            partition,
            waker,
            watches: Watches::default(),
            subscriptions: Rc::default(),
            by_reader: RefCell::default(),
            foreseen,
            shelf,
            unwatched: RefCell::default(),
        }
    }

    /// What a lookup finds. From now on a change to that wakes `reader`.
    pub async fn read(&self, reader: &ObjectKey, lookup: &Lookup, claim: &Claim) -> Result<Vec<Object>, ApiError> {
        let admit = |object: &Object| claim.add_loaded(object.weight());
        if self.unwatched.borrow().contains(&lookup.kind) {
            return self.cluster.look_up(lookup, admit).await;
        }
        let resource = self.cluster.discovery.resource(&lookup.kind).await?;
        for collection in self.partition.collections(&resource, "", lookup.namespace.as_deref()) {
            let collection = Collection { metadata_only: true, ..collection };
            let namespace = collection.namespace.clone();
            let sink = || Dispatcher {
                kind: lookup.kind.clone(),
                namespace,
                waker: self.waker.clone(),
                subscriptions: self.subscriptions.clone(),
            };
            let watch = self.watches.ensure(&self.cluster, collection, sink);
            let ready = watch.ready().await;
            if self.foreseen.excuses(&lookup.kind, &ready) {
                self.watches.stop(&watch.collection);
                let objects = self.cluster.look_up(lookup, admit).await?;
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
        if self.with(lookup, |subscription| subscription.readers.insert(reader.clone())) {
            self.by_reader.borrow_mut().entry(reader.clone()).or_default().push(lookup.clone());
        }
        Ok(self.find(lookup, claim).await?.objects.values().cloned().collect())
    }

    fn with<T>(&self, lookup: &Lookup, work: impl FnOnce(&mut Subscription) -> T) -> T {
        work(self.subscriptions.borrow_mut().entry(lookup.clone()).or_default())
    }

    /// Asks the server for as little as it can.
    async fn find(&self, lookup: &Lookup, claim: &Claim) -> Result<Found, ApiError> {
        let asking = self.with(lookup, |subscription| subscription.asking.clone());
        let _turn = asking.lock().await;
        let (known, asked_at) = self.with(lookup, |subscription| (subscription.known(), subscription.now()));
        let admit = |object: &Object| claim.add_loaded(object.weight());
        let updated = match known {
            Some((found, changed)) if changed.is_empty() => return claim.add_loaded(found.weight).map(|()| found),
            Some((found, changed)) => self.update(lookup, &found, changed).await?,
            None => None,
        };
        let found = match updated {
            Some(found) => claim.add_loaded(found.weight).map(|()| found)?,
            None => {
                let objects = self.cluster.look_up(lookup, admit).await?;
                Found::new(objects.into_iter().map(|object| (object.key(), object)).collect())
            }
        };
        self.with(lookup, |subscription| subscription.keep(&found, asked_at, &self.shelf));
        Ok(found)
    }

    /// Reads the objects that have changed. `None` if the operator may only list them.
    async fn update(&self, lookup: &Lookup, found: &Found, changed: Vec<ObjectKey>) -> Result<Option<Found>, ApiError> {
        let read = async |key| self.cluster.look_up(&Lookup::of(&ObjectRef::at(&lookup.kind, key)), |_| Ok(())).await;
        let current = match try_join_all(changed.iter().map(read)).await {
            Err(error) if error.kind == ApiErrorKind::Forbidden => return Ok(None),
            result => result?.concat(),
        };
        let mut objects = BTreeMap::clone(&found.objects);
        changed.iter().for_each(|key| drop(objects.remove(key)));
        objects.extend(current.into_iter().filter(|one| lookup.finds(one)).map(|object| (object.key(), object)));
        Ok(Some(Found::new(objects)))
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
