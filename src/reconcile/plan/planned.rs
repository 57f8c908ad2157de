//! The result of `plan`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use jiff::Timestamp;

use super::facts::Facts;
use super::state::{ChildState, Hold};
use crate::model::identity::ObjectId;
use crate::model::record::Record;
use crate::model::standing::Held;
use crate::project::{Source, Update};
use crate::reconcile::answers::SeenOfHook;
use crate::reconcile::attempts::Action;
use crate::reconcile::blocker::{Blocker, Retry};
use crate::reconcile::desire::DesiredObject;
use crate::reconcile::query::Query;
use crate::reconcile::waves::OpenSources;

pub struct Plan<'a> {
    pub facts: Facts<'a>,
    /// The decision for each wanted object.
    pub children: BTreeMap<&'a ObjectId, PlannedChild<'a>>,
    /// The sources that have rendered and whose objects could be judged, each with those objects in order.
    pub sources: BTreeMap<&'a str, &'a Vec<ObjectId>>,
    /// The other sources that are open.
    pub failures: Vec<(&'a str, Blocker)>,
    /// What keeps the resource from being ready, apart from the states of `children`.
    pub blockers: Vec<Blocker>,
    /// The children that may be pruned, but not yet.
    pub held: BTreeMap<&'a ObjectId, Hold>,
    pub hooks: BTreeMap<String, SeenOfHook>,
    /// When a running hook times out, or a prune is to be tried again.
    pub wake_at: Option<Timestamp>,
    /// For a resource that has yet to take the newest release. `children` and `sources` are then empty.
    pub survey: Option<Survey>,
}

pub struct Survey {
    pub course: Course,
    /// The children that status lists, each as it is now.
    pub records: Vec<Record>,
    pub drifted: Vec<ObjectId>,
    /// Why the newest release cannot be rendered for this resource.
    pub fault: Option<Blocker>,
    /// If the resource is not Ready, the newest release cannot be the cause.
    pub is_down: bool,
}

pub enum Course {
    Stays(Held),
    /// It goes on record with the newest revision, and the next reconcile applies that.
    Starts {
        /// Why it does not wait for its turn.
        shortcut: Option<String>,
    },
}

pub struct PlannedChild<'a> {
    pub desired: &'a DesiredObject<'a>,
    pub state: ChildState,
}

/// What the reconcile does next.
#[derive(Debug)]
pub enum Next {
    /// More sources may render, so `desire` and `plan` run again.
    Open(OpenSources),
    Need(Vec<Query>),
    /// These writes do not depend on each other.
    Act(Vec<Action>),
    /// The newest release changes nothing for the resource, so the reconcile goes on as a usual one.
    TakeRevision,
    /// Nothing more can be done for now.
    Report,
}

/// Whether something that must come first, such as a write to the parent, is done.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Done,
    /// It has failed or is still under way, and the plan says why.
    Blocked,
}

/// Planning goes on, or breaks because something must happen first. So `?` on a `Flow` means: end this plan, let the
/// driver do that, and plan again from the top. The code after the `?` runs once there is nothing left to do there.
pub type Flow<T = ()> = ControlFlow<Next, T>;

impl<'a> Plan<'a> {
    /// The wanted children of a source, or `None` if it has not rendered.
    pub fn children_of(&self, source: &str) -> Option<impl Iterator<Item = &PlannedChild<'a>>> {
        Some(self.sources.get(source)?.iter().map(|id| &self.children[id]))
    }

    /// All wanted children: the secret stores that no source renders, and then source by source.
    pub fn in_order(&self) -> impl Iterator<Item = &PlannedChild<'a>> {
        let stores = self.children.values().filter(|child| !self.sources.contains_key(&*child.desired.mark.source));
        let sources = self.facts.setup.bundle().sources.iter();
        stores.chain(sources.filter_map(|source| self.children_of(&source.name)).flatten())
    }

    /// Whether a source has rendered and each of its objects is as rendered.
    pub fn is_applied(&self, source: &str) -> bool {
        self.children_of(source).is_some_and(|mut children| children.all(|child| child.state.is_applied()))
    }

    /// Whether that holds for every source but the hooks.
    pub fn all_sources_are_applied(&self) -> bool {
        self.facts.setup.bundle().sources.iter().all(|source| source.is_hook() || self.is_applied(&source.name))
    }

    /// Whether every `update: once` child has succeeded with the values that the stores now hold.
    pub fn has_switched_over(&self) -> bool {
        let runs_once = |source: &&Source| !source.is_hook() && source.policies().any(|one| one.update == Update::Once);
        let mut sources = self.facts.setup.bundle().sources.iter().filter(runs_once);
        let mut concerned =
            self.children.values().filter(|one| one.desired.mark.run.is_some() || one.desired.mark.is_secret_store());
        sources.all(|source| self.sources.contains_key(&*source.name)) && concerned.all(|child| child.state.is_ready())
    }

    /// Has the resource reconciled again at this time, if not sooner.
    pub(super) fn wake_by(&mut self, at: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(at, |other| other.min(at)));
    }

    /// Takes a source and its objects out of the plan.
    pub(super) fn drop_source(&mut self, source: &str) {
        for id in self.sources.remove(source).into_iter().flatten() {
            self.children.remove(id);
        }
    }
}

impl PlannedChild<'_> {
    /// What this child's state means for its parent.
    pub fn blocker(&self) -> Option<Blocker> {
        let blocker = self.state.blocker(&self.desired.id)?;
        // The operator may have no permission to watch what it only shares.
        let is_unwatched = self.desired.policy.is_shared && self.state.is_applied();
        Some(if is_unwatched { blocker.retry(Retry::Soon) } else { blocker })
    }
}
