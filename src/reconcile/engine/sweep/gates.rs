//! The order that holds without `after`: Namespaces and CRDs, then generated secrets, then the rest.

use crate::model::object::{Object, ObjectId};
use crate::project::defines;
use crate::reconcile::assess::{Blocker, Reason, Retry};
use crate::reconcile::engine::pass::{State, Survey};
use crate::reconcile::engine::vault::Vaults;
use crate::reconcile::plan::is_foundation;

/// Turns each write that must wait for another object into a state that says so.
pub(super) fn hold_back(survey: &mut Survey, vaults: &Vaults) {
    let foundations: Vec<_> = survey.children.values().filter(|child| is_foundation(&child.desired.object)).collect();
    // Until its write has worked, a vault may be gone already, or be about to go with an earlier owner.
    let is_open =
        |id: &&ObjectId| survey.children.get(id).is_some_and(|child| !matches!(child.state, State::Settled(_)));
    let open_vault = vaults.keys().find(is_open);
    let mut held = Vec::new();
    for (id, child) in &survey.children {
        let object = &child.desired.object;
        let crd = foundations.iter().find(|other| defines(&other.desired.object, &object.kind()));
        // A Namespace that turns out to be somebody else's must get nothing put into it.
        let namespace = foundations
            .iter()
            .find(|other| other.desired.object.is_namespace() && other.desired.id.name == id.namespace);
        let unready =
            crd.into_iter().chain(namespace).find(|other| !other.state.is_ready()).map(|other| &other.desired.id);
        let vault = open_vault.filter(|_| !vaults.contains_key(id) && !is_foundation(object));
        let state = match (&child.state, unready.or(vault)) {
            (State::Pending(_), Some(first)) => State::Held(format!("waits for {first}")),
            // Its kind is not served yet, or only just, and no watch would report that.
            (State::Unserved(_), _) if crd.is_some() => State::Blocked(
                Blocker::waiting(Reason::Progressing, format!("{id} waits for its kind to be served"))
                    .retry(Retry::Soon),
            ),
            _ => continue,
        };
        held.push((id.clone(), state));
    }
    for (id, state) in held {
        survey.children.entry(id).and_modify(|child| child.state = state);
    }
}
