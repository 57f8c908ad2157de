//! What tells one run of an `update: once` child from the next, also while a rotation waits.

use crate::model::diagnostic::Diagnostic;
use crate::model::hash::digest;
use crate::model::identity::ObjectId;
use crate::project::{Policy, Source, Update};
use crate::reconcile::observe::Observed;
use crate::reconcile::render::evaluate;
use crate::reconcile::setup::Setup;

/// [`Draft::once_key`](super::Draft::once_key) for the object `id`, whose rendering has this `hash`.
pub fn once_key(
    setup: Setup,
    observed: &Observed,
    source: &Source,
    policy: &Policy,
    id: &ObjectId,
    hash: &String,
) -> Result<Option<String>, Diagnostic> {
    let bundle = setup.bundle();
    // Each `rotateKey` whose rotation waits, with the hash that is still in force.
    let waiting = || {
        bundle
            .secrets
            .iter()
            .filter_map(|secret| secret.rotate_key.as_ref().zip(observed.secrets.waiting.get(&secret.name)))
    };
    let key = match &policy.once_key {
        None => None,
        // An `onceKey` that has the same text as such a `rotateKey` waits along with it.
        Some(expr) => match waiting().find(|(rotate_key, _)| bundle.jinja.are_alike(rotate_key, expr)) {
            Some((_, in_force)) => Some(in_force.clone()),
            None => evaluate(bundle, expr, &observed.variables.context)?.map(|value| digest(value.to_string())),
        },
    };
    // A run that such a rotation would start now lacks its value. It gets another name, so the real one is still to come.
    let run = key.as_ref().unwrap_or(hash);
    let is_early = policy.update == Update::Once
        && waiting().any(|(rotate_key, _)| bundle.run_may_follow(source, policy, rotate_key))
        && !has_started(observed, id, run);
    Ok(if is_early { Some(digest(format!("{run} before a rotation"))) } else { key })
}

fn has_started(observed: &Observed, id: &ObjectId, run: &String) -> bool {
    let live = observed.inventory.child(id).and_then(|live| live.mark.run.as_ref());
    let done = observed.ledger.get(id).and_then(|entry| entry.done.as_ref());
    [live, done].contains(&Some(run))
}
