//! Puts generated values into the Secrets that store them, and adds those Secrets that no source renders.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::draft;
use super::draft::{Draft, StoreContents};
use super::retention::Retention;
use crate::model::identity::ObjectId;
use crate::model::json::{map_at, merge};
use crate::model::marks;
use crate::reconcile::observe::{Observed, SecretStore};
use crate::reconcile::setup::Setup;

/// The source in the mark of a store that no source renders. No template's name starts with `_`.
const OWN_SOURCE: &str = "_secrets";

pub fn add<'a>(
    setup: Setup<'a>,
    observed: &'a Observed,
    rendered: &BTreeMap<&str, Vec<ObjectId>>,
    drafts: &mut BTreeMap<ObjectId, Draft<'a>>,
) {
    for (id, store) in &observed.secrets.stores {
        let Some(mut draft) = drafts.remove(id).or_else(|| unrendered(setup, observed, rendered, id, store)) else {
            continue;
        };
        // The values win over a source's own, so that what is stored never changes.
        let values = store.data.iter().map(|(key, value)| (key.clone(), value.as_str().into()));
        map_at(draft.object.edit(), &["data"]).extend(values);
        draft.hash = draft::hash(&draft.object, draft.policy);
        let is_unowned = setup.bundle().sources.iter().any(|source| source.policy.is_unowned && !source.is_hook());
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
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": id.namespace, "name": id.name}});
    let Some(live) = of_waiting_source else {
        return Some(Draft::new(secret.into(), OWN_SOURCE, &bundle.default_policy));
    };
    // A new value must be stored before the source can render again. The rest stays as that source last gave it.
    let last = marks::unmarked(live.object);
    let metadata = json!({"labels": last["metadata"]["labels"], "annotations": last["metadata"]["annotations"]});
    merge(&mut secret, &json!({"type": last["type"], "data": last["data"], "metadata": metadata}));
    let draft = Draft::new(secret.into(), &live.mark.source, bundle.policy(&live.mark.source));
    Some(Draft { keep: Some(Retention::of(live.mark) == Retention::Kept), ..draft })
}
