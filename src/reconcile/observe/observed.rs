//! The result of `observe`.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::charts::Charts;
use super::inputs::Inputs;
use super::secrets::Secrets;
use crate::helm::HookEvent;
use crate::model::api_error::ApiError;
use crate::model::identity::Gvk;
use crate::model::identity::ObjectId;
use crate::model::object::Object;
use crate::reconcile::answers::SeenOfHook;
use crate::reconcile::backend::Drawn;
use crate::reconcile::backend::Lookup;
use crate::reconcile::blocker::{Blocker, Retry};
use crate::reconcile::inventory::Inventory;
use crate::reconcile::ledger::Ledger;
use crate::reconcile::policies::Policies;
use crate::reconcile::render::{ResourceVariables, Variables};
use crate::reconcile::setup::Setup;

pub struct Observed<'a> {
    pub parent: &'a Object,
    /// The server, and not only the cache, has shown the parent to be as it is here.
    pub is_confirmed: bool,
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

    /// The kinds that children may have.
    pub kinds: Vec<Gvk>,
    pub inventory: &'a Inventory,
    /// Why the inventory may lack some children. Nothing is deleted while there is any.
    pub unlisted: Vec<Blocker>,

    pub resource: &'a ResourceVariables,
    pub inputs: Inputs,
    pub secrets: Secrets,
    /// What sources see: the three above.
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

    /// The inputs and the secrets that are not to be had.
    pub fn missing(&self) -> impl Iterator<Item = &Blocker> {
        self.inputs.missing.iter().chain(&self.secrets.missing).chain(&self.charts.missing)
    }

    /// An input or a secret whose read failed for a cause that may pass at any moment.
    pub fn unread(&self) -> Option<&Blocker> {
        self.missing().find(|blocker| blocker.retry == Retry::Soon)
    }
}
