//! `rotateKey`: whether a generated secret gets a new value.

use std::collections::BTreeMap;

use crate::jinja::Context;
use crate::model::diagnostic::Diagnostic;
use crate::model::hash::digest;
use crate::model::json::encode;
use crate::model::marks::{PREVIOUS_KEY, ROTATION_KEY};
use crate::model::object::{Object, secret_text};
use crate::project::{Bundle, GeneratedSecret};
use crate::reconcile::ledger::Ledger;
use crate::reconcile::render::evaluate_if_defined;

/// What is recorded for a `rotateKey` that has no value yet, so that its first value is a change.
const NO_KEY: &str = "none";

/// Each has the hash of `rotateKey` that the store is to hold.
pub enum Rotation {
    Stays(String),
    Due(String),
    /// It is due, but a Job has yet to switch over to the current value, and needs the one before for that.
    Waits(String),
}

/// `None` if the secret has no `rotateKey`. `store` is given if it has a value for the secret.
pub fn decide(
    bundle: &Bundle,
    secret: &GeneratedSecret,
    context: &Context,
    store: Option<&Object>,
    ledger: &Ledger,
) -> Result<Option<Rotation>, Diagnostic> {
    let Some(expr) = &secret.rotate_key else { return Ok(None) };
    let asked = evaluate_if_defined(bundle, expr, context)?.map(|key| digest(key.to_string()));
    let recorded = store.and_then(|store| {
        let encoded = store["data"][format!("{ROTATION_KEY}{}", secret.key)].as_str()?;
        Some((store, secret_text(encoded)?))
    });
    Ok(Some(match (recorded, asked) {
        (None, asked) => Rotation::Stays(asked.unwrap_or_else(|| NO_KEY.to_owned())),
        (Some((store, recorded)), Some(asked)) if asked != recorded => {
            let switched = ledger.get(&store.id()).and_then(|entry| entry.switched.clone());
            let is_switching =
                bundle.has_switch_over && last_rotation(store).is_some_and(|last| Some(last) != switched);
            if is_switching { Rotation::Waits(recorded) } else { Rotation::Due(asked) }
        }
        (Some((_, recorded)), _) => Rotation::Stays(recorded),
    }))
}

/// Names the state that the last rotation in a store has left, if there was one. It tells nothing of any value.
pub fn last_rotation(store: &Object) -> Option<String> {
    let data = store["data"].as_object()?;
    let rotated = data.keys().filter_map(|key| key.strip_prefix(PREVIOUS_KEY));
    let keys = BTreeMap::from_iter(rotated.map(|key| (key, data.get(&format!("{ROTATION_KEY}{key}")))));
    (!keys.is_empty()).then(|| digest(encode(&keys)))
}
