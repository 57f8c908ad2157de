//! The reconcile loop. It runs the stages, carries out what they ask for, and runs them again. It needs no runtime.

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;

use super::answers::Answers;
use super::attempts::{Action, Attempts};
use super::backend::{Answer, Backend, Needs, Query};
use super::desire::desire;
use super::memo::Memo;
use super::observe::observe;
use super::plan::{Facts, Next, first_wave, plan};
use super::report::{Report, report};
use super::setup::Setup;
use super::start::Start;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::ObjectId;
use crate::model::object::Object;
use crate::model::write::Write;

/// Requests that one reconcile has under way at once.
const PARALLEL: usize = 8;

/// What a reconcile ends with. [`super::History`] keeps the parts that the next one needs.
pub struct Outcome {
    pub report: Report,
    pub memo: Memo,
    /// The UIDs of the recently deleted children that it has taken account of.
    pub departed: Vec<String>,
    /// The children that it has deleted.
    pub deleted: Vec<ObjectId>,
    /// When it began.
    pub now: Timestamp,
}

enum Step {
    Need(Vec<Query>),
    /// These writes do not depend on each other.
    Act(Vec<Action>),
    TakeRevision,
    Done(Box<Report>),
}

/// Runs the stages once. Sources that wait for others are opened wave by wave, and `desire` and `plan` run for each.
fn step(setup: Setup, answers: &Answers, attempts: &Attempts, memo: &mut Memo) -> Step {
    let observed = match observe(setup, answers) {
        Ok(observed) => observed,
        Err(Needs(queries)) => return Step::Need(queries),
    };
    let mut open = first_wave(setup, &observed);
    loop {
        let desired = match desire(setup, &observed, &open, memo) {
            Ok(desired) => desired,
            Err(Needs(queries)) => return Step::Need(queries),
        };
        let (plan, next) = plan(Facts { setup, observed: &observed, desired: &desired, attempts, open: &open });
        match next {
            Next::Open(wave) => open.extend(wave),
            Next::Need(queries) => return Step::Need(queries),
            Next::Act(actions) => return Step::Act(actions),
            Next::TakeRevision => return Step::TakeRevision,
            Next::Report => return Step::Done(Box::new(report(&plan))),
        }
    }
}

/// Takes step after step, until there is a report and its status is written.
pub async fn reconcile(setup: Setup<'_>, mut start: Start, backend: &impl Backend) -> Outcome {
    let mut memo = std::mem::take(&mut start.memo);
    let stored_status = start.stored_status.clone();
    let mut answers = start.into_answers(setup.served);
    let mut attempts = Attempts::default();
    loop {
        match step(setup, &answers, &attempts, &mut memo) {
            Step::Need(queries) => ask(backend, queries, &mut answers, &mut attempts).await,
            Step::Act(actions) => act(backend, actions, &mut answers, &mut attempts).await,
            Step::TakeRevision => answers.take_revision(),
            Step::Done(mut report) => {
                let written = match setup.served.manages_status() {
                    true => {
                        write_status(
                            backend,
                            &answers.parent,
                            stored_status.as_ref(),
                            &report,
                            answers.is_status_unsaved,
                        )
                        .await
                    }
                    false => Ok(None),
                };
                match written {
                    // The stages run once more, and report the refusal without the fields that may have caused it.
                    Err(error) if error.is_about_the_body() && attempts.status_refusal.is_none() => {
                        attempts.status_refusal = Some(error);
                    }
                    result => {
                        report.note_status_write(result);
                        let departed = answers.inventory.departed_uids;
                        return Outcome {
                            report: *report,
                            memo,
                            departed,
                            deleted: attempts.deleted(),
                            now: answers.now,
                        };
                    }
                }
            }
        }
    }
}

async fn ask(backend: &impl Backend, mut queries: Vec<Query>, answers: &mut Answers, attempts: &mut Attempts) {
    queries.sort();
    queries.dedup();
    let mut results = stream::iter(queries).map(|query| query.ask(backend)).buffered(PARALLEL);
    while let Some(answer) = results.next().await {
        if let Answer::Object(reference, _) = &answer {
            attempts.note_reread(&reference.id());
        }
        answers.record(answer);
    }
}

async fn act(backend: &impl Backend, actions: Vec<Action>, answers: &mut Answers, attempts: &mut Attempts) {
    let write = async |action: Action| (backend.write(&action.target, &action.write).await, action);
    let mut results = stream::iter(actions).map(write).buffered(PARALLEL);
    while let Some((result, action)) = results.next().await {
        let before = answers.inventory.object(&action.target.id()).cloned();
        if let Ok(object) = &result {
            answers.record_write(action.target.id(), action.write.verb(), object.clone());
        }
        attempts.record(action, before, result);
    }
}

/// Writes the report's status unless the parent has it already, and returns the parent as that left it.
async fn write_status(
    backend: &impl Backend,
    parent: &Object,
    stored: Option<&Value>,
    report: &Report,
    is_unsaved: bool,
) -> Result<Option<Object>, ApiError> {
    let Some(status) = report.status.as_ref().filter(|status| **status != parent["status"] || is_unsaved) else {
        return Ok(None);
    };
    let stored = stored.unwrap_or(&parent["status"]);
    let target = parent.reference();
    let write_over = async |seen: &Object| {
        let (uid, resource_version) = (parent.uid().to_owned(), seen.resource_version().to_owned());
        backend
            .write(&target, &Write::Status { uid, resource_version, stored: stored.clone(), status: status.clone() })
            .await
    };
    match write_over(parent).await {
        // An edit of the rest of the resource is no obstacle. Otherwise one that is edited often would get no status.
        Err(error) if error.kind == ApiErrorKind::Stale => match backend.get(&target).await {
            Ok(Some(current)) if current.uid() == parent.uid() && current["status"] == *stored => {
                write_over(&current).await
            }
            _ => Err(error),
        },
        result => result,
    }
}
