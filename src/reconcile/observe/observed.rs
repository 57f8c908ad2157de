//! The result of `observe`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::charts::Charts;
use super::inputs::Inputs;
use super::results::Results;
use super::secrets::Secrets;
use crate::helm::HookEvent;
use crate::model::api_error::ApiError;
use crate::model::identity::{Gvk, ObjectId, ObjectRef};
use crate::model::object::Object;
use crate::project::{Bundle, Source};
use crate::reconcile::answers::SeenOfHook;
use crate::reconcile::backend::Lookup;
use crate::reconcile::blocker::{Blocker, Retry};
use crate::reconcile::inventory::Inventory;
use crate::reconcile::ledger::Ledger;
use crate::reconcile::policies::Policies;
use crate::reconcile::query::Drawn;
use crate::reconcile::render::{ResourceVariables, Variables};
use crate::reconcile::rollout::{Pace, Participant};
use crate::reconcile::setup::Setup;

pub struct Observed<'a> {
    pub parent: &'a Object,
    /// The server, and not only the cache, has shown the parent to be as it is here.
    pub is_confirmed: bool,
    /// The parent's status is one that an earlier reconcile could not store.
    pub is_status_unsaved: bool,
    pub phase: Phase,
    /// The bundle has delete hooks, and they are not recorded as over.
    pub hooks_are_due: bool,
    /// The event whose hooks in charts a deletion must run next.
    pub chart_hooks_due: Option<HookEvent>,
    pub hooks: &'a BTreeMap<String, SeenOfHook>,
    /// [`Start::looping`](crate::reconcile::Start::looping)
    pub looping: &'a BTreeMap<ObjectId, Timestamp>,
    pub now: Timestamp,
    pub ledger: &'a Ledger,
    pub participant: Option<&'a Participant>,

    /// The kinds that children may have.
    pub kinds: Vec<Gvk>,
    pub inventory: &'a Inventory,
    /// Why the inventory may lack some children. Nothing is deleted while there is any.
    pub unlisted: Vec<Blocker>,

    pub resource: &'a ResourceVariables,
    pub inputs: Inputs,
    pub secrets: Secrets,
    /// When a certificate is due.
    pub renew_at: Option<Timestamp>,
    pub results: Results,
    /// The variables `secrets`, `previousSecrets` and `certificates`.
    pub generated: Value,
    /// What sources see: the resource, the inputs and what is generated.
    pub variables: Variables,
    pub charts: Charts<'a>,
    /// `variables` and `charts` have everything that the bundle asks for.
    pub has_all_variables: bool,

    /// All that was read as an input, and every value that was drawn. Messages must not show their secrets.
    pub lookups: &'a BTreeMap<Lookup, Result<Vec<Object>, ApiError>>,
    pub drawn: Vec<&'a str>,
    pub drawn_for_charts: &'a Drawn,
}

#[derive(Debug, PartialEq)]
pub enum Phase {
    Active,
    /// Children are judged, and nothing is written to them.
    Paused,
    /// The resource has met the rules of `finished`. Nothing is read or written but the record of that.
    Finished,
    Deleting(Deletion),
    /// The parent has changed or gone since this reconcile began, or could not be read.
    Superseded(ApiError),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Deletion {
    /// yop's finalizer is not there, so it has nothing to do.
    WithoutFinalizer,
    /// The user wants no hooks and no teardown.
    LetGo,
    Paused,
    TearDown,
}

impl<'a> Observed<'a> {
    pub fn policies<'b>(&self, setup: Setup<'b>) -> Policies<'b, 'a> {
        Policies { bundle: setup.bundle(), context: &self.resource.context }
    }

    /// Whether the resource has yet to take the newest release, and so gets a survey.
    pub fn is_behind(&self) -> bool {
        matches!(self.phase, Phase::Active | Phase::Paused)
            && self.participant.is_some_and(|one| one.pace == Pace::Behind)
    }

    /// The parent is of another's kind and no longer exists, so only its name is known.
    pub fn is_gone(&self) -> bool {
        self.parent.is_terminating() && self.parent.uid().is_empty()
    }

    /// An object that is shared is no child, so it is read and watched as an input is.
    pub fn shared_object(&self, target: &ObjectRef) -> Option<&'a Object> {
        self.inventory.object(&target.id()).or_else(|| self.lookups.get(&Lookup::of(target))?.as_ref().ok()?.first())
    }

    /// The variable `results`, for those sources that it `shows`. `runs` gives the runs that a source wants now, if it
    /// has rendered. For one that wants none, the last run counts.
    pub fn results_variable(
        &self,
        bundle: &Bundle,
        shows: impl Fn(&Source) -> bool,
        runs: impl Fn(&str) -> Option<Vec<(ObjectId, String)>>,
    ) -> Option<Map<String, Value>> {
        let sources = Vec::from_iter(bundle.sources.iter().filter(|source| source.has_result()));
        let value = |run: (ObjectId, String)| Some(self.results.get(&run)?.as_ref().ok()?.value.clone());
        let of_source = |source: &Source| match runs(&source.name) {
            Some(wanted) if !wanted.is_empty() => wanted.into_iter().find_map(value),
            wanted => {
                let entries = self.ledger.entries().filter(|(_, entry)| entry.source == source.name);
                let mut done = entries.filter_map(|(id, entry)| Some((id.clone(), entry.done.clone()?)));
                done.find_map(value).or(wanted.map(|_| Value::Null))
            }
        };
        let shown = sources.iter().filter(|source| shows(source));
        let results = shown.filter_map(|source| Some((source.name.clone(), of_source(source)?))).collect();
        (!sources.is_empty() && !bundle.has_let("results")).then_some(results)
    }

    /// Why inputs, secrets, or what the charts need are not to be had.
    pub fn missing(&self) -> impl Iterator<Item = &Blocker> {
        self.inputs.missing.iter().chain(&self.secrets.missing).chain(&self.charts.missing)
    }

    /// An input or a secret whose read failed for a cause that may pass at any moment.
    pub fn unread(&self) -> Option<&Blocker> {
        self.missing().find(|blocker| blocker.retry == Retry::Soon)
    }
}
