//! The end of a pass: the write of its status, and what to tell people and the scheduler.

use std::time::Duration;

use serde_json::Value;

use super::Step;
use super::pass::{Pass, Rendering, Survey};
use super::secrecy::redactor;
use super::status::status;
use super::world::Action;
use crate::model::api_error::ApiErrorKind;
use crate::model::object::Object;
use crate::model::redact::Redactor;
use crate::model::write::Write;
use crate::reconcile::assess::{Blocker, Retry};

/// Something worth an event and a line in the log.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

impl Event {
    pub const DRIFT: &str = "DriftRepaired";

    pub fn normal(reason: &str, message: String) -> Self {
        Self { warning: false, reason: reason.to_owned(), message }
    }

    pub fn warning(reason: &str, message: String) -> Self {
        Self { warning: true, ..Self::normal(reason, message) }
    }

    pub fn drift(message: String) -> Self {
        Self::normal(Self::DRIFT, message)
    }
}

/// All text in it is redacted, except in `objects`.
#[derive(Clone)]
pub struct Report {
    /// `None` if the pass came to no conclusion about the resource.
    pub status: Option<Value>,
    /// Why the status is not stored, or why there is none.
    pub trouble: Option<Blocker>,
    pub blockers: Vec<Blocker>,
    pub notices: Vec<Event>,
    pub retry: Retry,
    /// When to look again whatever else happens.
    pub wake_after: Option<Duration>,
    /// In a preview: each wanted child with its marks, in the order of the templates.
    pub objects: Vec<Value>,
    /// In a preview: the templates that use what is known only after apply, and whether they rendered even so.
    pub unknown: Vec<(String, bool)>,
    pub redactor: Redactor,
}

impl Report {
    fn inconclusive(pass: &Pass, survey: &Survey, trouble: Option<Blocker>) -> Self {
        let redactor = redactor(pass, survey, true);
        let clean = |notice: &Event| Event { message: redactor.message(&notice.message), ..notice.clone() };
        Self {
            status: None,
            retry: trouble.as_ref().map_or(Retry::Never, |trouble| trouble.retry),
            trouble,
            blockers: Vec::new(),
            notices: pass.world.notices.iter().map(clean).collect(),
            wake_after: None,
            objects: Vec::new(),
            unknown: Vec::new(),
            redactor,
        }
    }
}

/// The report, if the pass is over without another look at the children.
pub(super) fn early(pass: &Pass) -> Option<Report> {
    if let Some(error) = &pass.world.superseded {
        let report = Report::inconclusive(pass, &Survey::default(), Some(error.blocker("read the resource")));
        // A change to the resource is no trouble, only a reason to start over.
        return Some(Report {
            trouble: report.trouble.clone().filter(|_| error.kind != ApiErrorKind::Stale),
            ..report
        });
    }
    let is_to_be_redone = pass.world.status_refusal().is_some_and(|(_, redone)| !redone);
    let mut report = pass.concluded.take().filter(|_| !is_to_be_redone)?;
    if let Some(Err(error)) = pass.world.outcome(&pass.world.parent.id(), STATUS) {
        let blocker = error.blocker("write the status");
        report.retry = report.retry.min(blocker.retry);
        report.trouble = Some(Blocker { message: report.redactor.message(&blocker.message), ..blocker });
    }
    Some(report)
}

const STATUS: &str = "status";

/// Concludes the pass, after writing the status if that differs.
pub(super) fn conclude(pass: &Pass, mut survey: Survey) -> Step {
    let parent = &pass.world.parent;
    let mut report = Report::inconclusive(pass, &survey, None);
    if survey.released {
        return Step::Done(Box::new(report));
    }
    // An old Ready must not stand because of a field of the bundle's, so a status that is refused is written without those.
    let refusal = pass.world.status_refusal().map(|(error, _)| error.blocker("write the status"));
    survey.blockers.extend(refusal.iter().map(|blocker| {
        let message = format!("{}; apply the CRD that `yopctl generate crds` prints", blocker.message);
        Blocker { message, retry: Retry::Later, ..blocker.clone() }
    }));
    let mut status = status(pass, &survey, &mut report);
    status.fields.retain(|_, _| refusal.is_none());
    let status = status.into_json(parent, pass.world.now);
    let mut after = Value::from_iter([("status", status)]);
    report.notices.extend(transition(parent, &after));
    let status = after["status"].take();
    report.retry = report.blockers.iter().map(|blocker| blocker.retry).min().unwrap_or(Retry::Never);
    report.wake_after = survey.wake_at.map(|at| at.duration_since(pass.world.now).unsigned_abs());
    report.status = Some(status.clone());
    if pass.world.preview {
        report.objects = pass.in_order(&survey).map(|id| survey.children[id].desired.object.clone()).collect();
        let renderings = pass.renderings.borrow();
        let partly = renderings.iter().filter_map(|(name, (_, rendering))| match &**rendering {
            Rendering::Partly(objects) => Some((name.clone(), objects.is_some())),
            _ => None,
        });
        report.unknown = partly.collect();
    }
    if status == parent["status"] && !pass.world.status_unsaved {
        return Step::Done(Box::new(report));
    }
    pass.concluded.replace(Some(report));
    Step::Act(vec![Action::new(parent.target(), Write::Status { uid: parent.uid().into(), status }, "")])
}

/// The notice for a resource that has become ready or has stalled.
fn transition(before: &Value, after: &Value) -> Option<Event> {
    let ready = after.condition("Ready");
    let stalled = after.condition("Stalled");
    if ready["status"] == "True" && before.condition("Ready")["status"] != "True" {
        return Some(Event::normal("Ready", ready.field("message").to_owned()));
    }
    let is_new = stalled["status"] == "True"
        && ["reason", "observedGeneration"].iter().any(|key| stalled[key] != before.condition("Stalled")[key]);
    is_new.then(|| Event::warning(stalled.field("reason"), stalled.field("message").to_owned()))
}
