//! Inputs: fetched when first read, and again when a watch of metadata shows that they have changed.
//!
//! The watch keeps nothing, so memory does not grow with objects that no resource reads.

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::claim::Loading;
use super::objects::{Cluster, Collection};
use super::partition::Partition;
use super::required_kinds::RequiredKinds;
use super::shelf::Shelf;
use super::subscription::{LookupAnswer, Subscription};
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
    required_kinds: RequiredKinds,
    shelf: Shelf,
    /// The kinds that a chart may read but not watch, which is all that Helm needs.
    unwatched: RefCell<BTreeSet<Gvk>>,
}

pub(super) struct Dispatcher {
    /// The one kind, at each version at which it is read.
    versions: RefCell<BTreeSet<Gvk>>,
    namespace: Option<String>,
    waker: Rc<dyn Waker>,
    subscriptions: Subscriptions,
}

impl Dispatcher {
    fn wake_readers(&self, subscription: &Subscription) {
        subscription.readers.iter().for_each(|reader| self.waker.wake(reader, Trigger::Input));
    }

    /// Tells the subscriptions at one version that may find the object.
    fn note_change(&self, kind: &Gvk, object: &Object) {
        let key = object.key();
        let note = |lookup: &Lookup, subscription: &mut Subscription| {
            if subscription.note_change(&key, lookup.finds(object)) {
                self.wake_readers(subscription);
            }
        };
        let mut subscriptions = self.subscriptions.borrow_mut();
        let at = |pick| Lookup { kind: kind.clone(), namespace: object.namespace().map(str::to_owned), pick };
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
                .take_while(|(lookup, _)| lookup.kind == *kind && lookup.namespace.as_deref() == namespace)
                .for_each(|(lookup, subscription)| note(lookup, subscription));
        }
    }
}

impl Sink for Dispatcher {
    fn listed(&self, _: Object) {}

    /// Anything may have changed while no watch was running.
    fn list_ended(&self, _: &str) {
        let mut subscriptions = self.subscriptions.borrow_mut();
        let is_concerned = |lookup: &Lookup| {
            let namespaces = lookup.namespace.as_ref().zip(self.namespace.as_ref());
            self.versions.borrow().iter().any(|kind| kind.same(&lookup.kind))
                && namespaces.is_none_or(|(read, watched)| read == watched)
        };
        for (_, subscription) in subscriptions.iter_mut().filter(|(lookup, _)| is_concerned(lookup)) {
            subscription.forget();
            self.wake_readers(subscription);
        }
    }

    fn changed(&self, mut object: Object, _deleted: bool) {
        object.0.remove(&["metadata", "managedFields"]);
        self.versions.borrow().iter().for_each(|kind| self.note_change(kind, &object));
    }

    fn availability_changed(&self) {
        self.waker.wake_all();
    }
}

fn keyed(object: Object) -> (ObjectKey, Object) {
    (object.key(), object)
}

impl InputCache {
    pub fn new(
        cluster: Rc<Cluster>,
        partition: Partition,
        waker: Rc<dyn Waker>,
        required_kinds: RequiredKinds,
        shelf: Shelf,
    ) -> Self {
        Self {
            cluster,
            partition,
            waker,
            watches: Watches::default(),
            subscriptions: Rc::default(),
            by_reader: RefCell::default(),
            required_kinds,
            shelf,
            unwatched: RefCell::default(),
        }
    }

    /// What a lookup finds. From now on a change to that wakes `reader`.
    pub async fn read(
        &self,
        reader: &ObjectKey,
        lookup: &Lookup,
        loading: &Loading<'_>,
    ) -> Result<Vec<Object>, ApiError> {
        let make_room = |object: &Object| loading.add(object.weight());
        if self.unwatched.borrow().contains(&lookup.kind) {
            return self.cluster.look_up(lookup, make_room).await;
        }
        let resource = self.cluster.discovery.resource(&lookup.kind).await?;
        for collection in self.partition.collections(&resource, "", lookup.namespace.as_deref()) {
            let collection = Collection { metadata_only: true, ..collection };
            let namespace = collection.namespace.clone();
            let sink = || Dispatcher {
                versions: RefCell::default(),
                namespace,
                waker: self.waker.clone(),
                subscriptions: self.subscriptions.clone(),
            };
            let watch = self.watches.ensure(&self.cluster, collection, sink);
            watch.sink.versions.borrow_mut().insert(lookup.kind.clone());
            let ready = watch.ready().await;
            if self.required_kinds.should_give_up(&lookup.kind, &ready) {
                self.watches.stop(&watch.collection);
                let objects = self.cluster.look_up(lookup, make_room).await?;
                if self.unwatched.borrow_mut().insert(lookup.kind.clone()) {
                    tracing::warn!(
                        "{} is read in each reconcile, and a change to one starts none; grant list and watch, and restart the operator",
                        lookup.kind
                    );
                }
                return Ok(objects);
            }
            ready?;
        }
        let asking = {
            let mut subscriptions = self.subscriptions.borrow_mut();
            let subscription = subscriptions.entry(lookup.clone()).or_default();
            if subscription.readers.insert(reader.clone()) {
                self.by_reader.borrow_mut().entry(reader.clone()).or_default().push(lookup.clone());
            }
            subscription.asking.clone()
        };
        let _turn = asking.lock().await;
        // The subscription may end at any `await`, and another may take its place.
        let subscription = || {
            let is_same = |one: &&mut Subscription| Rc::ptr_eq(&one.asking, &asking);
            RefMut::filter_map(self.subscriptions.borrow_mut(), |all| all.get_mut(lookup).filter(is_same)).ok()
        };
        let (known, asked_at) = subscription().map(|one| (one.known(), one.now())).unwrap_or_default();
        let mut found = None;
        if let Some((known, changed)) = known {
            if changed.is_empty() {
                return loading.add(known.weight).map(|()| known.to_vec());
            }
            found = self.update(lookup, &known, &changed, loading).await?;
        }
        let found = match found {
            Some(found) => found,
            None => LookupAnswer::new(self.cluster.look_up(lookup, make_room).await?.into_iter().map(keyed).collect()),
        };
        if let Some(mut subscription) = subscription() {
            subscription.keep(&found, asked_at, &self.shelf);
        }
        Ok(found.to_vec())
    }

    /// Reads the objects that have changed. `None` if the operator may only list them.
    async fn update(
        &self,
        lookup: &Lookup,
        known: &LookupAnswer,
        changed: &[ObjectKey],
        loading: &Loading<'_>,
    ) -> Result<Option<LookupAnswer>, ApiError> {
        let mut objects = BTreeMap::clone(&known.objects);
        let outdated: usize = changed.iter().filter_map(|key| objects.remove(key)).map(|object| object.weight()).sum();
        loading.add(known.weight.saturating_sub(outdated))?;
        for key in changed {
            let by_name = Lookup::of(&ObjectRef::at(&lookup.kind, key));
            let current = match self.cluster.look_up(&by_name, |object| loading.add(object.weight())).await {
                Err(error) if error.kind == ApiErrorKind::Forbidden => return Ok(None),
                result => result?,
            };
            objects.extend(current.into_iter().filter(|object| lookup.finds(object)).map(keyed));
        }
        Ok(Some(LookupAnswer::new(objects)))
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
