//! Whether an object may be deleted. No other file decides that.
//!
//! An object is kept if its mark says so, if its `keep` comes to true, or if its `keep` cannot be evaluated. So is a
//! Namespace with a kept child in it, and a secret store while anything outlives the parent.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use super::drafts::{DesiredRelease, Drafts};
use super::keep::{Doubt, Keeps};
use crate::model::identity::{GroupKind, ObjectId};
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::marks::AfterRun;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::project::Prune;
use crate::project::Source;
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::observe::Observed;
use crate::reconcile::observe::SecretStore;
use crate::reconcile::setup::Setup;

/// The core kinds that are not pruned unless their policy asks for it, because deleting them loses data.
const HOLD_DATA: [&str; 3] = ["PersistentVolumeClaim", "PersistentVolume", "Namespace"];

pub(super) fn holds_data(id: &ObjectId) -> bool {
    HOLD_DATA.iter().any(|kind| id.is("", kind))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Retention {
    /// It is deleted when it is no longer rendered, and may be deleted to be made anew.
    Prunable,
    /// It is a run that has started. It is left to end before it is pruned, but a teardown does not wait.
    UntilItEnds,
    /// It would be rendered again if it went, because an input reads it. So it stays until its parent is deleted.
    FeedsBack,
    /// It stays until its parent is deleted.
    UntilTeardown,
    /// yop never deletes it.
    Kept,
    /// Its parent is being deleted, and somebody has taken its owner reference off so that it stays.
    Released,
}

impl Retention {
    /// What a mark says by itself.
    pub(super) fn of(mark: &Mark) -> Self {
        if mark.keep {
            Self::Kept
        } else if mark.until_teardown && !mark.hook {
            Self::UntilTeardown
        } else {
            Self::Prunable
        }
    }
}

/// A live child that no open source has rendered.
pub struct Unwanted<'a> {
    pub child: LiveChild<'a>,
    pub retention: Retention,
    /// It is a run of `update: once` that has not ended.
    pub is_running: bool,
    /// The mark that it must get before anything is deleted, if it is kept and its own mark does not say so.
    pub new_mark: Option<Mark>,
    /// Set if it is kept only because its `keep` could not be evaluated.
    pub doubt: Option<Doubt>,
}

/// Sets `keep` on the drafts that kept objects depend on, and returns the retention of each live child that has no draft.
pub fn settle<'a>(
    setup: Setup,
    observed: &'a Observed,
    keeps: &Keeps,
    all: &mut Drafts,
    stores: &BTreeMap<ObjectId, SecretStore>,
    feeding_back: &BTreeSet<ObjectId>,
) -> Vec<Unwanted<'a>> {
    let inventory = observed.inventory;
    let Drafts { drafts, rendered, releases, .. } = all;
    let all_sources_rendered =
        setup.bundle().sources.iter().all(|source| source.is_hook() || rendered.contains_key(&*source.name));
    let kept = inventory.children().filter(|child| is_kept(keeps, *child).unwrap_or(true));
    let kept_namespaces: BTreeSet<&str> = kept.flat_map(|child| child.id.namespace()).collect();
    let holds_kept_child = |id: &ObjectId| id.is_namespace() && kept_namespaces.contains(id.name());
    for draft in drafts.values_mut().filter(|draft| holds_kept_child(&draft.id)) {
        draft.keep = Some(true);
    }

    let has_store = !stores.is_empty() || inventory.secret_stores().next().is_some();
    let dependents = if has_store { dependents(setup, observed, keeps, drafts) } else { BTreeSet::new() };
    for (id, store) in stores {
        if let Some(Draft { store: Some(contents), keep, .. }) = drafts.get_mut(id)
            && has_secrets(&contents.keys)
        {
            contents.dependents.clone_from(&dependents);
            // A source that has not rendered may be why the store's mark names a kind, so nothing leaves it yet.
            if !all_sources_rendered && let Some(live) = inventory.child(id) {
                contents.dependents.extend(live.mark.dependents.iter().cloned());
            }
            if store.is_asked_to_stay || !contents.dependents.is_empty() {
                *keep = Some(true);
            }
        }
    }

    let mut unwanted = Vec::new();
    for child in inventory.children().filter(|child| !drafts.contains_key(child.id)) {
        let is_kept = is_kept(keeps, child);
        let is_needed_store = child.mark.is_secret_store() && has_secrets(&child.mark.keys) && !dependents.is_empty();
        let mut mark = child.mark.clone();
        if is_needed_store || holds_kept_child(child.id) || !matches!(is_kept, Ok(false)) {
            mark.keep = true;
            mark.owned = false;
        }
        if is_needed_store {
            mark.dependents.extend(dependents.iter().cloned());
        }
        let mut one = Unwanted::new(setup, observed, child, mark, is_kept.err());
        if one.retention == Retention::Prunable && feeding_back.contains(child.id) {
            one.retention = Retention::FeedsBack;
        }
        if let Some(after) = child.mark.chart_hook.filter(|_| one.retention == Retention::Prunable) {
            one.retention = of_chart_hook(child, after, releases.get(&*child.mark.source));
        }
        unwanted.push(one);
    }
    unwanted
}

/// Whether a store has more than the records of charts' releases. No data needs those.
fn has_secrets(keys: &[String]) -> bool {
    keys.is_empty() || keys.iter().any(|key| !key.starts_with(marks::RELEASE_KEY))
}

/// For a hook that has ended. `release` is `None` unless its chart has rendered.
fn of_chart_hook(child: LiveChild, after: AfterRun, release: Option<&DesiredRelease>) -> Retention {
    let Some(release) = release else { return Retention::UntilTeardown };
    match after {
        _ if release.is_switched_off() || release.failed_hook.as_ref() == Some(child.id) => Retention::Prunable,
        AfterRun::Stays => Retention::UntilTeardown,
        // The hooks that follow it may need it.
        AfterRun::Goes if child.mark.run == release.current_run => Retention::UntilItEnds,
        AfterRun::Goes => Retention::Prunable,
    }
}

impl<'a> Unwanted<'a> {
    /// `mark` is the child's own, with `keep` set if it has turned out to be kept.
    fn new(setup: Setup, observed: &Observed, child: LiveChild<'a>, mark: Mark, doubt: Option<Doubt>) -> Self {
        let judge = setup.judge(&observed.variables.context);
        let policy = &observed.policies(setup).of_child(child.id, &mark);
        let is_running = mark.run.is_some() && judge.is_running(child.object, policy);
        if observed.parent.is_terminating() && marks::has_lost_owner(child.mark, child.object, observed.parent) {
            return Self { child, retention: Retention::Released, is_running, new_mark: None, doubt: None };
        }
        let retention = match Retention::of(&mark) {
            // The setting may have come in the very release that stopped rendering the child.
            Retention::Prunable if policy.prune == Some(Prune::Never) && !mark.hook => Retention::UntilTeardown,
            Retention::Prunable if is_running => Retention::UntilItEnds,
            retention => retention,
        };
        Self { child, retention, is_running, new_mark: (mark != *child.mark).then_some(mark), doubt }
    }
}

/// Whether a live child is kept for its own sake. `keep` may have been switched on after its last apply.
fn is_kept(keeps: &Keeps, LiveChild { object, mark, .. }: LiveChild) -> Result<bool, Doubt> {
    let is_run_of_hook = mark.hook || (mark.chart_hook.is_some() && mark.run.is_some());
    Ok(mark.keep || (!is_run_of_hook && keeps.of(&mark.source, object)? == Some(true)))
}

/// The kinds of the objects that outlive the parent. While there is any, the generated secrets must outlive it too.
fn dependents(
    setup: Setup,
    observed: &Observed,
    keeps: &Keeps,
    drafts: &BTreeMap<ObjectId, Draft>,
) -> BTreeSet<GroupKind> {
    let mut kinds = BTreeSet::new();
    let mut add = |source: &str, object: &Object, outlives_parent: bool| {
        let is_charts_definition = object.is_crd() && setup.bundle().source(source).and_then(Source::chart).is_some();
        if outlives_parent && !is_charts_definition {
            kinds.insert(object.kind().group_kind());
        }
        // Claims that a StatefulSet makes outlive even the StatefulSet.
        if !object.list("/spec/volumeClaimTemplates").is_empty() {
            kinds.insert(GroupKind::claim_templates());
        }
    };
    for child in observed.inventory.children().filter(|child| !child.mark.is_secret_store() && !child.mark.hook) {
        add(&child.mark.source, child.object, is_kept(keeps, child).unwrap_or(true));
    }
    // Wanted objects count too. The secrets must be safe before such a child exists, or a crash could lose them.
    for draft in drafts.values().filter(|draft| draft.store.is_none() && draft.policy.hook.is_none()) {
        add(draft.source, &draft.object, is_to_be_kept(draft) && !draft.policy.is_shared);
    }
    // A kind that cannot be listed may still have kept objects.
    let recorded = observed.inventory.children().flat_map(|child| &child.mark.dependents);
    kinds.extend(recorded.filter(|kind| !observed.inventory.is_fully_listed(kind)).cloned());
    kinds
}

/// `keep` in the mark of a wanted object. Deleting a CRD would delete every resource of its kind, so one is kept by default.
pub(super) fn is_to_be_kept(draft: &Draft) -> bool {
    draft.policy.is_shared || draft.keep.unwrap_or(draft.id.is_crd())
}

/// `until_teardown` in the mark of a wanted object.
pub(super) fn stays_until_teardown(draft: &Draft) -> bool {
    match draft.policy.prune {
        _ if draft.store.is_some() => true,
        Some(prune) => prune == Prune::Never,
        None => holds_data(&draft.id),
    }
}

/// Whether a child must go with its parent, and has no owner reference by which Kubernetes would see to that.
pub fn needs_finalizer(mark: &Mark) -> bool {
    !mark.owned && !mark.keep
}
