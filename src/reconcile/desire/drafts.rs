//! What the open sources come to, before retention and marks are settled.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::draft::Draft;
use crate::helm::{HookEvent, Origin};
use crate::model::identity::ObjectId;
use crate::model::object::Object;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::release::{Draws, ReleaseRecord};

#[derive(Default)]
pub struct Drafts<'a> {
    pub drafts: BTreeMap<ObjectId, Draft<'a>>,
    pub rendered: BTreeMap<&'a str, Vec<ObjectId>>,
    pub failures: Vec<(&'a str, Blocker)>,
    pub unknown: Vec<UnknownRendering>,
    pub charts: FromCharts,
    pub releases: BTreeMap<&'a str, DesiredRelease>,
}

/// Where a chart's release stands.
#[derive(Default)]
pub struct DesiredRelease {
    /// What the store is to hold. There are no draws while the chart is switched off.
    pub record: Option<ReleaseRecord>,
    pub draws: Option<Draws>,
    /// The hook that the chart's ordinary objects wait for.
    pub awaited_hook: Option<ObjectId>,
    /// The `run` of the hooks whose event is under way.
    pub current_run: Option<String>,
    /// A hook that has failed and is not to stay, and what status says of it.
    pub failed_hook: Option<ObjectId>,
    pub failure: Option<Blocker>,
    /// When a hook is tried again, or a certificate is due.
    pub wake_at: Option<Timestamp>,
    pub notes: String,
    pub has_read_time: bool,
}

impl DesiredRelease {
    pub fn is_switched_off(&self) -> bool {
        self.draws.is_none()
    }

    /// Whether no hook is left to run for the last install or upgrade.
    pub fn is_complete(&self) -> bool {
        self.record.as_ref().is_none_or(|record| record.owed.is_empty())
    }
}

/// What charts give beside their ordinary objects.
#[derive(Clone, Default)]
pub struct FromCharts {
    /// The file that gave each ordinary object.
    pub origins: BTreeMap<ObjectId, Origin>,
    pub hooks: Vec<ChartHook>,
    /// Some random value, key or certificate is a placeholder.
    pub has_placeholders: bool,
}

/// It may well have the name of an ordinary object, or of another hook.
#[derive(Clone)]
pub struct ChartHook {
    pub source: String,
    /// It is in its namespace.
    pub object: Object,
    pub origin: Origin,
    pub events: Vec<HookEvent>,
}

/// In a preview: a source that reads what is known only after apply.
#[derive(Debug, Clone, PartialEq)]
pub struct UnknownRendering {
    pub source: String,
    /// Its objects could be rendered all the same, with a placeholder for each unknown value.
    pub is_shown: bool,
}
