//! Puts generated values into the Secrets that store them, and adds those Secrets that no source renders.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::draft;
use super::draft::{Draft, StoreContents};
use super::drafts::Drafts;
use super::retention::Retention;
use crate::model::identity::ObjectId;
use crate::model::json::{encode, map_at, merge};
use crate::model::marks;
use crate::project::{Policy, Source};
use crate::reconcile::observe::{Observed, SecretStore};
use crate::reconcile::release::{Remembered, draws_key, record_key};
use crate::reconcile::setup::Setup;

/// The source in the mark of a store that no source renders. No template's name starts with `_`.
const OWN_SOURCE: &str = "_secrets";

/// The stores as they were observed, with what the charts that have rendered want remembered.
pub fn wanted(observed: &Observed, all: &Drafts) -> BTreeMap<ObjectId, SecretStore> {
    let mut stores = observed.secrets.stores.clone();
    for (source, release) in &all.releases {
        let Remembered { store: id, former_keys, .. } = &observed.charts.remembered[*source];
        let key = draws_key(source);
        let has_key = stores.get(id).is_some_and(|store| store.data.contains_key(&key));
        let draws =
            release.draws.as_ref().filter(|draws| has_key || !draws.is_empty()).map(|draws| (key, encode(draws)));
        let record = release.record.as_ref().map(|record| (record_key(source), encode(record)));
        for (key, json) in draws.into_iter().chain(record) {
            let live = || SecretStore::of(observed.inventory.object(id), observed.parent, observed.inventory);
            let store = stores.entry(id.clone()).or_insert_with(live);
            let encoded = BASE64_STANDARD.encode(json);
            store.has_unsaved_value |= store.data.get(&key) != Some(&encoded);
            store.data.insert(key, encoded);
            if !release.is_switched_off() {
                store.data.retain(|key, _| !former_keys.contains(key));
            }
        }
    }
    stores
}

pub fn add<'a>(
    setup: Setup<'a>,
    observed: &'a Observed,
    stores: &BTreeMap<ObjectId, SecretStore>,
    all: &mut Drafts<'a>,
) {
    let Drafts { drafts, rendered, releases, .. } = all;
    let has_delete_hooks = |(source, remembered): (&String, &Remembered)| {
        let record = releases.get(source.as_str()).map_or(&remembered.record, |release| &release.record);
        record.as_ref().is_some_and(|record| record.has_delete_hooks)
    };
    let mut policies = setup.bundle().sources.iter().filter(|source| !source.is_hook()).flat_map(Source::policies);
    // Without a finalizer, a child in another namespace outlasts the garbage collector too.
    let outlasts_parent =
        |policy: &Policy| policy.is_unowned || (policy.cross_namespace && !setup.served.manages_status());
    let is_unowned = policies.any(outlasts_parent) || observed.charts.remembered.iter().any(has_delete_hooks);
    for (id, store) in stores {
        let Some(mut draft) = drafts.remove(id).or_else(|| unrendered(setup, observed, rendered, id, store)) else {
            continue;
        };
        // The values win over a source's own, so that what is stored never changes.
        let values = store.data.iter().map(|(key, value)| (key.clone(), value.as_str().into()));
        map_at(draft.object.edit(), &["data"]).extend(values);
        draft.hash = draft::hash(&draft.object, &draft.policy);
        draft.store =
            Some(StoreContents { keys: store.data.keys().cloned().collect(), dependents: BTreeSet::new(), is_unowned });
        drafts.insert(id.clone(), draft);
    }
}

/// The draft for a store that no source has rendered. `None` if it is to be left as it is.
fn unrendered<'a>(
    setup: Setup<'a>,
    observed: &'a Observed,
    rendered: &BTreeMap<&str, Vec<ObjectId>>,
    id: &ObjectId,
    store: &SecretStore,
) -> Option<Draft<'a>> {
    let bundle = setup.bundle();
    let is_waiting = |source: &str| bundle.source(source).is_some() && !rendered.contains_key(source);
    let of_waiting_source = observed.inventory.child(id).filter(|live| is_waiting(&live.mark.source));
    if (store.is_foreign || of_waiting_source.is_some()) && !store.has_unsaved_value {
        return None;
    }
    let mut secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": id.namespace(), "name": id.name()}});
    let Some(live) = of_waiting_source else {
        return Some(Draft::new(secret.into(), OWN_SOURCE, Cow::Borrowed(&bundle.default_policy)));
    };
    // A new value must be stored before the source can render again. The rest stays as that source last gave it.
    let last = marks::unmarked(live.object);
    let metadata = json!({"labels": last["metadata"]["labels"], "annotations": last["metadata"]["annotations"]});
    merge(&mut secret, &json!({"type": last["type"], "data": last["data"], "metadata": metadata}));
    let draft = Draft::new(secret.into(), &live.mark.source, observed.policies(setup).of_child(id, live.mark));
    Some(Draft { keep: Some(Retention::of(live.mark) == Retention::Kept), ..draft })
}
