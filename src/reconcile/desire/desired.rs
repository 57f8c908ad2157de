//! The result of `desire`.

use std::collections::BTreeMap;

use super::object::DesiredObject;
use super::retention::Unwanted;
use crate::helm::{HookEvent, Origin};
use crate::model::identity::ObjectId;
use crate::model::object::Object;
use crate::reconcile::blocker::Blocker;

pub struct Desired<'a> {
    /// Every object that should exist, as far as the open sources tell.
    pub objects: BTreeMap<ObjectId, DesiredObject<'a>>,
    /// The objects of each source that has rendered, in the source's own order.
    pub rendered: BTreeMap<&'a str, Vec<ObjectId>>,
    /// The open sources that failed. None of their objects is in `objects`.
    pub failures: Vec<(&'a str, Blocker)>,
    /// The live children that are not in `objects`, each with whether it may be deleted.
    pub unwanted: Vec<Unwanted<'a>>,
    pub unknown: Vec<UnknownRendering>,
    pub charts: FromCharts,
    /// Every Secret that this reconcile has rendered so far. Messages must not show their data.
    pub rendered_secrets: Vec<Object>,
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
