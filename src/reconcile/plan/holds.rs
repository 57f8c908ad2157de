//! Children that may be pruned, but not yet.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::Facts;
use super::planned::Plan;
use super::state::Hold;
use crate::model::identity::{CONFIGURATION, Gvk, ObjectId};
use crate::model::object::Object;
use crate::model::{kinds, workload};
use crate::project::{Policy, Prune, Source, Update};
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::desire::{Retention, Unwanted};
use crate::reconcile::inventory::LiveChild;

pub fn find<'a>(plan: &Plan<'a>) -> BTreeMap<&'a ObjectId, Hold> {
    let facts = plan.facts;
    let mut held = BTreeMap::new();
    if facts.desired.unwanted.is_empty() || !facts.setup.mode.waits_to_prune() {
        return held;
    }
    let is_ready = plan.children.values().all(|child| child.state.is_ready());
    let users = users(plan);
    for Unwanted { child, .. } in &facts.desired.unwanted {
        let uses_it = |(user, names): &&(&ObjectId, Option<BTreeSet<String>>)| {
            user.namespace() == child.id.namespace()
                && names.as_ref().is_none_or(|names| names.contains(child.id.name()))
        };
        if let Some(until) = facts.observed.looping.get(child.id) {
            held.insert(child.id, Hold::Looping(*until));
        } else if !is_ready && waits_for_ready(facts, *child) {
            held.insert(child.id, Hold::UntilReady);
        } else if child.id.is_configuration()
            && let Some((user, _)) = users.iter().find(uses_it)
        {
            held.insert(child.id, Hold::InUse((*user).clone()));
        }
    }
    held
}

/// A loop stalls the resource. It may also have been an input that changed quickly, so the prune is tried again later.
pub fn report_loops(plan: &mut Plan) {
    let loops = Vec::from_iter(plan.held.iter().filter_map(|(id, hold)| match hold {
        Hold::Looping(until) => Some((*id, *until)),
        _ => None,
    }));
    for (id, until) in loops {
        let message = format!(
            "{id} is made and pruned in a loop; do not let its template depend on an input that follows from it"
        );
        plan.blockers.push(Blocker::stalled(Reason::RenderFailed, message));
        plan.wake_by(until);
    }
}

/// `prune: when-ready` may have come in the very release that stopped rendering the child, or that renamed its template.
fn waits_for_ready(facts: Facts, child: LiveChild) -> bool {
    let bundle = facts.setup.bundle();
    let asks = |source: &Source| source.policies().any(|policy| policy.prune == Some(Prune::WhenReady));
    let may_be_successor = |source: &Source| source.kinds.iter().any(|kind| child.id.is_of(kind));
    child.mark.until_ready
        || match bundle.source(&child.mark.source) {
            Some(_) => facts.policy(child.id, child.mark).prune == Some(Prune::WhenReady),
            None => bundle.sources.iter().any(|source| asks(source) && may_be_successor(source)),
        }
}

/// The children whose pods may use what is no longer rendered, each with those names. `None` means any.
fn users<'a>(plan: &Plan<'a>) -> Vec<(&'a ObjectId, Option<BTreeSet<String>>)> {
    let facts = plan.facts;
    let mut users = Vec::new();
    for child in facts.observed.inventory.children() {
        let Some(planned) = plan.children.get(child.id) else { continue };
        let policy = &facts.policy(child.id, child.mark);
        if is_rolling(facts, child.object, policy) {
            users.push((child.id, used_by_old_pods(facts, child)));
        } else if has_pods(facts, child) {
            let mut names = configuration_of(facts, child.object);
            // With `create-only` or `ignore`, the live spec may name what the rendering no longer does.
            if !child.id.is("batch", "Job") {
                names = &names - &configuration_of(facts, &planned.desired.rendered);
            }
            users.push((child.id, Some(names)));
        }
    }
    // A workload that is to be pruned itself goes first.
    for Unwanted { child, retention, .. } in &facts.desired.unwanted {
        let is_to_go = matches!(retention, Retention::Prunable | Retention::UntilItEnds);
        if (is_to_go || has_pods(facts, *child)) && !child.object.is_terminating() {
            users.push((child.id, Some(configuration_of(facts, child.object))));
        }
    }
    users
}

/// Whether a child is a workload that has not come to an end.
fn has_pods(facts: Facts, child: LiveChild) -> bool {
    let ends = child.id.is("batch", "Job") || child.mark.run.is_some();
    workload::pod_spec(child.object).is_some()
        && (!ends || facts.judge().is_running(child.object, &facts.policy(child.id, child.mark)))
}

/// Another operator's kind does not count its old pods. It may have some from a change until it is ready.
fn is_rolling(facts: Facts, object: &Object, policy: &Policy) -> bool {
    // A StatefulSet that is made anew takes over the pods of the old one, and has yet to count them.
    let is_uncounted = object.is("apps", "StatefulSet") && object["status"]["observedGeneration"].is_null();
    if is_uncounted && policy.update == Update::Recreate {
        return true;
    }
    workload::has_old_pods(object).unwrap_or_else(|| {
        !kinds::is_builtin(&object.kind())
            && object.generation() > Some(1)
            && !facts.judge().child(object, policy).is_ok_and(|verdict| verdict.is_ready())
    })
}

/// For a child that is rolling: what its templates have named since it last was not. `None` if that is not known, as
/// after a crash between the apply and the write of the ledger.
pub fn used_by_old_pods(facts: Facts, child: LiveChild) -> Option<BTreeSet<String>> {
    let policy = &facts.policy(child.id, child.mark);
    let before = facts.attempts.before_apply(child.id);
    let mut names = match facts.observed.ledger.get(child.id).and_then(|entry| entry.uses.clone()) {
        Some(names) => names,
        None if !is_rolling(facts, before?, policy) => BTreeSet::new(),
        None => return None,
    };
    names.extend(before.into_iter().chain([child.object]).flat_map(|object| configuration_of(facts, object)));
    is_rolling(facts, child.object, policy).then_some(names)
}

/// The ConfigMaps, Secrets and ServiceAccounts among the children that an object names.
fn configuration_of(facts: Facts, object: &Object) -> BTreeSet<String> {
    let kinds = CONFIGURATION.map(|kind| Gvk::new("v1", kind));
    let is_child = |name: &&str| {
        kinds
            .iter()
            .any(|kind| facts.observed.inventory.child(&ObjectId::new(kind, object.namespace(), name)).is_some())
    };
    workload::mentioned_names(object).into_iter().filter(is_child).map(str::to_owned).collect()
}
