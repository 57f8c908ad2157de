//! The result of `desire`.

use std::collections::BTreeMap;

use super::drafts::{DesiredRelease, FromCharts, UnknownRendering};
use super::object::DesiredObject;
use super::retention::Unwanted;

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
    /// For each chart that has rendered.
    pub releases: BTreeMap<&'a str, DesiredRelease>,
    /// Every Secret that this reconcile has rendered so far. Messages must not show their data.
    pub rendered_secrets: Vec<Object>,
}
