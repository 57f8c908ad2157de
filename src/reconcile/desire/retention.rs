//! Whether an object may be deleted. No other file decides that, or reads `keep` and `retain` in a mark.
//!
//! An object is kept if its mark says so, if its `keep` comes to true, or if its `keep` cannot be evaluated. So is a
//! Namespace with a kept child in it, and a secret store while anything outlives the parent.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use crate::jinja::Expr;
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::{GroupKind, ObjectId};
use crate::model::json::JsonExt;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::observe::Observed;
use crate::reconcile::render::evaluate_flag;
use crate::reconcile::setup::Setup;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Retention {
    /// It is deleted when it is no longer rendered, and may be deleted to be made anew.
    Prunable,
    /// It stays until its parent is deleted.
    UntilTeardown,
    /// yop never deletes it.
    Kept,
}

impl Retention {
    pub(super) fn of(mark: &Mark) -> Self {
        if mark.keep {
            Self::Kept
        } else if mark.retain && !mark.hook {
            Self::UntilTeardown
        } else {
            Self::Prunable
        }
    }
}

/// Why it is not known whether an object is to be kept. It then is.
#[derive(Debug, Clone)]
pub enum Doubt {
    /// An input or a secret could not be read just now.
    Unread(Blocker),
    Failed(Diagnostic),
}

impl Doubt {
    pub(super) fn into_blocker(self) -> Blocker {
        match self {
            Self::Unread(blocker) => blocker,
            Self::Failed(problem) => problem.into(),
        }
    }
}

/// A live child that no open source has rendered.
pub struct Unwanted<'a> {
    pub child: LiveChild<'a>,
    pub retention: Retention,
    /// The mark that it must get before anything is deleted, if it is kept and its own mark does not say so.
    pub new_mark: Option<Mark>,
    /// Set if it is kept only because its `keep` could not be evaluated.
    pub doubt: Option<Doubt>,
}

/// What `keep` comes to, by source. `None` leaves it to each object's kind.
pub struct Keeps<'a>(BTreeMap<&'a str, Result<Option<bool>, Doubt>>);

impl<'a> Keeps<'a> {
    pub fn evaluate(setup: Setup<'a>, observed: &Observed) -> Self {
        let evaluate = |keep: &Expr| {
            // A guard such as `| default(false)` would hide that the variables are not all there.
            match (&observed.resource.problem, observed.unread()) {
                _ if keep.is_literal() => {}
                (Some(problem), _) => return Err(Doubt::Failed(problem.clone())),
                (_, Some(blocker)) => return Err(Doubt::Unread(blocker.clone())),
                _ => {}
            }
            evaluate_flag(setup.bundle(), Some(keep), &observed.variables.context).map_err(Doubt::Failed)
        };
        let sources = setup.bundle().sources.iter();
        Self(sources.filter_map(|source| Some((&*source.name, evaluate(source.policy.keep.as_ref()?)))).collect())
    }

    pub fn of(&self, source: &str) -> Result<Option<bool>, Doubt> {
        self.0.get(source).cloned().unwrap_or(Ok(None))
    }

    /// Whether a live child is kept for its own sake. `keep` may have been switched on after its last apply.
    fn is_kept(&self, mark: &Mark) -> Result<bool, Doubt> {
        Ok(mark.keep || (!mark.hook && self.of(&mark.source)? == Some(true)))
    }
}

/// Sets `keep` on the drafts that others depend on, and returns the retention of each live child that has no draft.
///
/// `is_whole` says that every source has rendered, so that no other object can turn out to be wanted.
pub fn settle<'a>(
    observed: &'a Observed,
    keeps: &Keeps,
    drafts: &mut BTreeMap<ObjectId, Draft>,
    is_whole: bool,
) -> Vec<Unwanted<'a>> {
    let inventory = observed.inventory;
    let is_kept = |child: &LiveChild| keeps.is_kept(child.mark).unwrap_or(true);
    let kept_namespaces: BTreeSet<&String> =
        inventory.children().filter(is_kept).flat_map(|child| &child.id.namespace).collect();
    let holds_kept_child = |id: &ObjectId| id.is_namespace() && kept_namespaces.contains(&id.name);
    for draft in drafts.values_mut().filter(|draft| holds_kept_child(&draft.id)) {
        draft.keep = Some(true);
    }

    let has_store =
        !observed.secrets.stores.is_empty() || inventory.children().any(|child| child.mark.is_secret_store());
    let dependents = if has_store { dependents(observed, keeps, drafts, is_whole) } else { BTreeSet::new() };
    for (id, store) in &observed.secrets.stores {
        if let Some(Draft { store: Some(contents), keep, .. }) = drafts.get_mut(id) {
            contents.dependents.clone_from(&dependents);
            if store.is_asked_to_stay || !dependents.is_empty() {
                *keep = Some(true);
            }
        }
    }

    let unwanted = |child: LiveChild<'a>| {
        let is_kept = keeps.is_kept(child.mark);
        let is_needed = child.mark.is_secret_store() && !dependents.is_empty();
        let mut mark = child.mark.clone();
        if is_needed || holds_kept_child(child.id) || !matches!(is_kept, Ok(false)) {
            mark.keep = true;
            mark.owned = false;
        }
        if is_needed {
            mark.dependents.extend(dependents.iter().cloned());
        }
        Unwanted {
            child,
            retention: Retention::of(&mark),
            new_mark: (mark != *child.mark).then_some(mark),
            doubt: is_kept.err(),
        }
    };
    inventory.children().filter(|child| !drafts.contains_key(child.id)).map(unwanted).collect()
}

/// The kinds of the objects that outlive the parent. While there is any, the generated secrets must outlive it too.
fn dependents(
    observed: &Observed,
    keeps: &Keeps,
    drafts: &BTreeMap<ObjectId, Draft>,
    is_whole: bool,
) -> BTreeSet<GroupKind> {
    let mut kinds = BTreeSet::new();
    let mut add = |object: &Object, is_kept: bool| {
        if is_kept {
            kinds.insert(object.kind().group_kind());
        }
        // Claims that a StatefulSet makes outlive even the StatefulSet.
        if !object.list("/spec/volumeClaimTemplates").is_empty() {
            kinds.insert(GroupKind::claim_templates());
        }
    };
    for child in observed.inventory.children().filter(|child| !child.mark.is_secret_store() && !child.mark.hook) {
        add(child.object, keeps.is_kept(child.mark).unwrap_or(true));
    }
    // Wanted objects count too. The secrets must be safe before such a child exists, or a crash could lose them.
    for draft in drafts.values().filter(|draft| draft.store.is_none() && draft.policy.hook.is_none()) {
        add(&draft.object, flags(draft).keep);
    }
    // A kind leaves a store's mark only on proof that nothing of that kind is kept, or is about to be.
    let recorded = observed.inventory.children().flat_map(|child| &child.mark.dependents);
    kinds.extend(recorded.filter(|kind| !is_whole || !observed.inventory.is_complete(kind)).cloned());
    kinds
}

/// How a mark stores a retention.
pub(super) struct Flags {
    pub keep: bool,
    pub retain: bool,
}

pub(super) fn flags(draft: &Draft) -> Flags {
    let holds_data =
        ["PersistentVolumeClaim", "PersistentVolume", "Namespace"].iter().any(|kind| draft.id.is("", kind));
    Flags {
        keep: draft.keep.unwrap_or(draft.id.is_crd()),
        retain: draft.store.is_some() || !draft.policy.prune.unwrap_or(!holds_data),
    }
}

/// Whether a child must go with its parent, and has no owner reference by which Kubernetes would see to that.
pub fn needs_finalizer(mark: &Mark) -> bool {
    !mark.owned && !mark.keep
}
