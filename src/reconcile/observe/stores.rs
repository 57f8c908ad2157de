//! Finds and reads the Secrets that hold generated secrets, certificates and charts' draws.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::lack::Lack;
use crate::model::identity::{Gvk, ObjectId};
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::{Object, secret_text};
use crate::model::record::Record;
use crate::model::redact::Redactor;
use crate::project::{Bundle, Source};
use crate::reconcile::answers::Answers;
use crate::reconcile::authority::Authorities;
use crate::reconcile::backend::{Lookup, Pick};
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::inventory::{Inventory, LiveChild};
use crate::reconcile::query::Query;
use crate::reconcile::release::{Draws, draws_key};
use crate::reconcile::setup::Setup;

/// The name of a Secret that yop makes by itself. Several bundles may make one for a parent of another's kind.
pub fn store_name(setup: Setup, parent: &Object, contents: &str) -> String {
    let maker = setup.served.bundle_name.clone().unwrap_or_else(|| parent.field("kind").to_lowercase());
    format!("{}-{maker}-{contents}", parent.name())
}

/// The parent's own store is in the inventory. Any other Secret of that name is read as an input, and so is watched.
pub fn known_store<'a>(answers: &'a Answers, id: &ObjectId) -> Result<Option<&'a Object>, Lack> {
    if let Some(store) = answers.inventory.object(id) {
        return Ok(Some(store));
    }
    let lookup = Lookup {
        kind: Gvk::secret(),
        namespace: id.namespace().map(str::to_owned),
        pick: Pick::Name(id.name().to_owned()),
    };
    match answers.inputs.get(&lookup) {
        None => Err(Lack::Ask(Query::Input(lookup))),
        Some(Err(error)) => Err(Lack::unreadable(&format!("read {id}"), error)),
        Some(Ok(found)) => Ok(found.first()),
    }
}

/// Whether a child was made with the value of this name in `store`. Another store that is kept is no sign of that, as it
/// may be all that an earlier resource has left.
pub fn was_used(answers: &Answers, name: &str, store: &ObjectId) -> bool {
    let is_other_kept_store = |child: &LiveChild| child.mark.is_secret_store() && child.mark.keep && child.id != store;
    let mut witnesses = answers.inventory.children().filter(|child| !is_other_kept_store(child));
    witnesses.any(|child| child.mark.secrets.iter().any(|used| used == name))
}

/// `None` if the key is absent or empty.
pub fn text_in(store: Option<&Object>, key: &str) -> Result<Option<String>, Lack> {
    let Some(store) = store.filter(|store| !store["data"].field(key).is_empty()) else { return Ok(None) };
    let text = secret_text(store["data"].field(key));
    text.map(Some).ok_or_else(|| stalled(format!("the key {key} of {} is not text; replace it", store.id())))
}

/// The JSON under a key of a store.
pub fn decode<T: DeserializeOwned>(store: Option<&Object>, key: &str) -> Result<Option<T>, Lack> {
    let Some((store, encoded)) = store.and_then(|store| Some((store, store["data"][key].as_str()?))) else {
        return Ok(None);
    };
    let value = BASE64_STANDARD.decode(encoded).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let message = || format!("the key {key} of {} is damaged; restore it, or remove it", store.id());
    value.map(Some).ok_or_else(|| stalled(message()))
}

/// Has the redactor learn all that the parent's own stores hold. That works even while `secrets` cannot be read.
pub fn teach_stored(inventory: &Inventory, redactor: &mut Redactor) {
    for LiveChild { object, mark, .. } in inventory.secret_stores() {
        for key in mark.keys.iter().filter(|key| !key.starts_with(marks::ROTATION_KEY)) {
            object["data"].get(key).into_iter().for_each(|value| redactor.add_encoded(value));
            if key == marks::CERTIFICATES_KEY
                && let Ok(Some(all)) = decode::<Authorities>(Some(object), key)
            {
                all.private_keys().for_each(|key| redactor.add(key));
            } else if key.starts_with(marks::DRAWS_KEY)
                && let Ok(Some(draws)) = decode::<Draws>(Some(object), key)
            {
                draws.teach(redactor);
            }
        }
    }
}

/// When the first certificate in the parent's own stores is due, as those stand. `records` are the children in status.
pub fn stored_renewal(bundle: &Bundle, inventory: &Inventory, records: &[Record]) -> Option<Timestamp> {
    // A chart that is switched off keeps its certificates, and renews none.
    let is_in_use = |source: &&Source| records.iter().any(|record| record.source == source.name && !record.leftover);
    let mut times = Vec::new();
    for store in inventory.secret_stores().map(|child| child.object) {
        if let (Ok(Some(all)), false) =
            (decode::<Authorities>(Some(store), marks::CERTIFICATES_KEY), bundle.certificates.is_empty())
        {
            times.extend(all.next_renewal().and_then(|at| Timestamp::from_second(at).ok()));
        }
        for source in bundle.sources.iter().filter(is_in_use) {
            if let Ok(Some(draws)) = decode::<Draws>(Some(store), &draws_key(&source.name)) {
                times.extend(draws.next_renewal());
            }
        }
    }
    times.into_iter().min()
}

/// The command that puts a value under a key of a store, whether or not that is `live`.
pub fn command_to_supply(parent: &Object, store: &ObjectId, key: &str, value: &str, live: Option<&Object>) -> String {
    let name = store.name();
    let kubectl = format!("kubectl -n {}", store.namespace().unwrap_or_default());
    match live {
        Some(_) => format!(r#"{kubectl} patch secret {name} -p '{{"stringData":{{"{key}":"{value}"}}}}'"#),
        None => format!(
            "{kubectl} create secret generic {name} --from-literal={key}={value} && {kubectl} annotate secret {name} {}={}",
            marks::PARENT,
            parent.id().qualified()
        ),
    }
}

/// For a store that somebody must mend.
pub fn stalled(message: String) -> Lack {
    Lack::Blocked(Blocker::stalled(Reason::WaitingForInput, message))
}
