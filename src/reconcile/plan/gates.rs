//! The order of children: which sources may render, and which writes must wait for others.

use std::ops::ControlFlow::{Break, Continue};

use super::facts::Facts;
use super::planned::{Flow, Next, Plan, PlannedChild};
use super::state::{ChildState, Wait};
use crate::helm::{Role, install_rank};
use crate::reconcile::desire::DesiredObject;
use crate::reconcile::observe::{Observed, Phase};
use crate::reconcile::setup::Setup;
use crate::reconcile::waves::{OpenSources, SourceProgress, Visibility};

/// The sources that come after nothing, or for a survey all. Hooks are opened by `hooks.rs`.
pub fn first_wave(setup: Setup, observed: &Observed) -> OpenSources {
    let may_render = observed.has_all_variables && matches!(observed.phase, Phase::Active | Phase::Paused);
    let sources = setup.bundle().sources.iter().filter(|source| may_render && !source.is_hook());
    let first = sources.filter(|source| source.after.is_empty() || observed.is_behind());
    first.map(|source| (source.name.clone(), Visibility::Complete)).collect()
}

/// Breaks if there are sources that are not open yet, and whose `after` has come far enough.
pub fn open_next_wave(plan: &Plan) -> Flow {
    let Facts { setup, open, .. } = plan.facts;
    let mut wave = OpenSources::new();
    for source in setup.bundle().sources.iter().filter(|source| !source.is_hook() && !open.contains_key(&source.name)) {
        let least = source.after.iter().map(|earlier| progress(plan, earlier)).min();
        if let Some(visibility) = least.and_then(|least| setup.mode.opens_source(least)) {
            wave.insert(source.name.clone(), visibility);
        }
    }
    if wave.is_empty() { Continue(()) } else { Break(Next::Open(wave)) }
}

/// Before anything is written, breaks to have the sources that still wait tried for a failure that is certain.
pub fn foresee_failures(plan: &Plan) -> Flow {
    let Facts { setup, open, .. } = plan.facts;
    let has_writes = plan.children.values().any(|child| matches!(child.state, ChildState::Pending(_)));
    let waiting = setup.bundle().sources.iter().filter(|source| !source.is_hook() && !open.contains_key(&source.name));
    let wave: OpenSources = waiting.map(|source| (source.name.clone(), Visibility::Foreseen)).collect();
    if has_writes && !wave.is_empty() && setup.mode.foresees_failures() {
        Break(Next::Open(wave))
    } else {
        Continue(())
    }
}

fn progress(plan: &Plan, source: &str) -> SourceProgress {
    let Some(children) = plan.children_of(source) else {
        let has_failed = plan.facts.open.contains_key(source);
        return if has_failed { SourceProgress::NotReady } else { SourceProgress::Unfinished };
    };
    let of_child = |child: &PlannedChild| match &child.state {
        ChildState::Pending(_) | ChildState::Asking(_) => SourceProgress::Unfinished,
        state if state.holds_back() => SourceProgress::NotReady,
        _ if plan.facts.attempts.applied(&child.desired.id).is_some() => SourceProgress::JustApplied,
        _ => SourceProgress::Ready,
    };
    let has_failed_hook = plan.facts.desired.releases.get(source).is_some_and(|release| release.failure.is_some());
    children
        .map(of_child)
        .chain(has_failed_hook.then_some(SourceProgress::NotReady))
        .min()
        .unwrap_or(SourceProgress::Ready)
}

/// Keeps the order that holds without `after`: Namespaces and CRDs first, then secret stores, then the rest.
pub fn hold_for_prerequisites(plan: &mut Plan) {
    let foundations: Vec<&PlannedChild> =
        plan.children.values().filter(|child| child.desired.id.is_foundation()).collect();
    // Until its write has worked, a store may be gone already, or be about to go with an earlier owner.
    let unsaved_store =
        plan.children.values().find(|child| child.desired.mark.is_secret_store() && !child.state.is_applied());
    let mut held = Vec::new();
    for child in plan.children.values() {
        let DesiredObject { id, mark, rendered, .. } = child.desired;
        let crd = foundations.iter().find(|other| other.desired.rendered.defines(&rendered.kind()));
        // A Namespace that turns out to be somebody else's must get nothing put into it.
        let namespace = foundations.iter().find(|other| other.desired.id.contains(id));
        let foundation = crd.into_iter().chain(namespace).copied().find(|other| !other.state.is_ready());
        let store = unsaved_store.filter(|_| !mark.is_secret_store() && !id.is_foundation());
        match (&child.state, foundation.or(store)) {
            (ChildState::Pending(_), Some(first)) => held.push((id, Wait::Prerequisite(first.desired.id.clone()))),
            (ChildState::Unserved(_), _) if crd.is_some() => held.push((id, Wait::KindToBeServed)),
            _ => {}
        }
    }
    for (id, wait) in held {
        plan.children.entry(id).and_modify(|child| child.state = ChildState::Waiting(wait));
    }
}

/// Keeps Helm's order within each chart: `crds/`, the hooks that come first, and then kind after kind.
pub fn hold_in_install_order(plan: &mut Plan) {
    let mut held = Vec::new();
    for (source, release) in &plan.facts.desired.releases {
        let mut children = Vec::from_iter(plan.children_of(source).into_iter().flatten());
        children.sort_by_key(|child| install_rank(child.desired.id.kind()));
        let has_role = |child: &PlannedChild, role| child.desired.role() == Some(&role);
        let definition = children.iter().find(|child| has_role(child, Role::Definition) && !child.state.is_ready());
        // A kind that is not served holds nothing back, as what serves it may come later in the order.
        let first = children.iter().find(|child| {
            has_role(child, Role::Ordinary)
                && !child.state.is_applied()
                && !matches!(child.state, ChildState::Unserved(_))
        });
        for child in children.iter().filter(|child| is_held_to_order(plan, child)) {
            let id = &child.desired.id;
            let is_ordinary = has_role(child, Role::Ordinary);
            let earlier = first.filter(|first| {
                is_ordinary && first.desired.id.kind() != id.kind() && matches!(child.state, ChildState::Pending(_))
            });
            match (
                definition.or(earlier),
                release.awaited_hook.as_ref().filter(|_| is_ordinary && definition.is_none()),
            ) {
                (_, Some(hook)) => held.push((id, Wait::Hook(hook.clone()))),
                (Some(other), None) => held.push((id, Wait::Prerequisite(other.desired.id.clone()))),
                (None, None) => {}
            }
        }
    }
    for (id, wait) in held {
        plan.children.entry(id).and_modify(|child| child.state = ChildState::Waiting(wait));
    }
}

/// What others need first keeps its own order, and the repair of what has not changed waits for nothing.
fn is_held_to_order(plan: &Plan, PlannedChild { desired, state }: &PlannedChild) -> bool {
    let is_repair =
        plan.facts.observed.inventory.child(&desired.id).is_some_and(|live| live.mark.hash == desired.mark.hash);
    let comes_first = desired.policy.is_shared || desired.id.is_namespace() || desired.mark.is_secret_store();
    matches!(state, ChildState::Pending(_) | ChildState::Unserved(_)) && !comes_first && !is_repair
}

/// Puts off every write, for this reason.
pub fn hold_all(plan: &mut Plan, wait: &Wait) {
    for child in plan.children.values_mut().filter(|child| matches!(child.state, ChildState::Pending(_))) {
        child.state = ChildState::Waiting(wait.clone());
    }
}
