//! The reconcile loop. It runs the stages, carries out what they ask for, and runs them again. It needs no runtime.

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::answers::Answers;
use super::attempts::{Action, Attempts};
use super::backend::Backend;
use super::desire::desire;
use super::footprint;
use super::memo::Memo;
use super::observe::{first_queries, observe};
use super::plan::{Facts, Next, first_wave, plan};
use super::query::{Answer, Needs, Query};
use super::report::{Report, report};
use super::setup::Setup;
use super::start::Start;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::ObjectId;
use crate::model::lazy_json::LazyJson;
use crate::model::object::Object;
use crate::model::write::Write;

/// Requests that one reconcile has under way at once.
const PARALLEL: usize = 8;

/// What a reconcile ends with. [`super::History`] keeps the parts that the next one needs.
pub struct Outcome {
    pub report: Report,
    /// The UIDs of the recently deleted children that it has taken account of.
    pub departed_uids: Vec<String>,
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

/// All that passes from one step to the next.
struct Carried {
    answers: Answers,
    attempts: Attempts,
    memo: Memo,
}

/// What has come from the back end since the last step.
enum News {
    Answer(Answer),
    Write(Box<Action>, Result<Option<Object>, ApiError>),
}

impl Carried {
    fn step(mut self: Box<Self>, setup: Setup, news: Vec<News>) -> (Box<Self>, Step) {
        let Self { answers, attempts, memo } = &mut *self;
        for one in news {
            match one {
                News::Answer(answer) => {
                    if let Answer::Object(reference, _) = &answer {
                        attempts.note_reread(&reference.id());
                    }
                    answers.record(answer);
                }
                News::Write(action, result) => {
                    let before = answers.inventory.object(&action.target.id()).cloned();
                    if let Ok(object) = &result {
                        answers.record_write(action.target.id(), action.write.verb(), object.clone());
                    }
                    attempts.record(*action, before, result);
                }
            }
        }
        let step = step(setup, answers, attempts, memo);
        (self, step)
    }
}

/// Takes step after step, until there is a report and its status is written. `memo` is that of an earlier reconcile
/// of the same resource, or an empty one.
pub async fn reconcile(setup: Setup<'_>, start: Start, memo: Memo, backend: &impl Backend) -> (Outcome, Memo) {
    let stored_status = start.stored_status.clone();
    backend.reserve(footprint::of(&start.parent, 0));
    let news = ask(backend, first_queries(setup, &start.parent, &start.ledger)).await;
    let first_step = move |setup: Setup| {
        Box::new(Carried { answers: start.into_answers(setup), attempts: Attempts::default(), memo }).step(setup, news)
    };
    let (mut carried, mut step) = backend.compute(setup, first_step).await;
    loop {
        let Carried { answers, attempts, memo } = &mut *carried;
        backend.reserve(footprint::of(&answers.parent, memo.weight()));
        let news = match step {
            Step::Need(queries) => ask(backend, queries).await,
            Step::Act(actions) => act(backend, actions).await,
            Step::TakeRevision => {
                answers.take_revision();
                Vec::new()
            }
            Step::Done(mut report) => {
                let written = match setup.served.manages_status() {
                    true => write_status(backend, answers, stored_status.as_ref(), &report).await,
                    false => Ok(None),
                };
                match written {
                    // The stages run once more, and report the refusal without the fields that may have caused it.
                    Err(error) if error.is_about_the_body() && attempts.status_refusal.is_none() => {
                        attempts.status_refusal = Some(error);
                        Vec::new()
                    }
                    result => {
                        report.note_status_write(result);
                        let departed_uids = std::mem::take(&mut answers.inventory.departed_uids);
                        let outcome =
                            Outcome { report: *report, departed_uids, deleted: attempts.deleted(), now: answers.now };
                        return (outcome, carried.memo);
                    }
                }
            }
        };
        (carried, step) = backend.compute(setup, move |setup| carried.step(setup, news)).await;
    }
}

async fn ask(backend: &impl Backend, mut queries: Vec<Query>) -> Vec<News> {
    queries.sort();
    queries.dedup();
    stream::iter(queries).map(|query| query.ask(backend)).buffered(PARALLEL).map(News::Answer).collect().await
}

async fn act(backend: &impl Backend, actions: Vec<Action>) -> Vec<News> {
    let write = async |action: Action| {
        let result = backend.write(&action.target, &action.write).await;
        News::Write(Box::new(action), result)
    };
    stream::iter(actions).map(write).buffered(PARALLEL).collect().await
}

/// Writes the report's status unless the parent has it already, and returns the parent as that left it.
async fn write_status(
    backend: &impl Backend,
    Answers { parent, is_status_unsaved, .. }: &Answers,
    stored: Option<&LazyJson>,
    report: &Report,
) -> Result<Option<Object>, ApiError> {
    let Some(status) = report.status.as_ref().filter(|status| **status != parent.status() || *is_status_unsaved) else {
        return Ok(None);
    };
    let stored = stored.cloned().unwrap_or_else(|| parent.status());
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
            Ok(Some(current)) if current.uid() == parent.uid() && current.status() == stored => {
                write_over(&current).await
            }
            _ => Err(error),
        },
        result => result,
    }
}
