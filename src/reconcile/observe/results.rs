//! `result`: what the runs that have succeeded have left in their termination messages.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::secrets::Secrets;
use super::stores::teach_stored;
use crate::jinja::Context;
use crate::model::api_error::ApiError;
use crate::model::identity::{Gvk, ObjectId};
use crate::model::json::JsonExt;
use crate::model::limits;
use crate::model::marks::{self, Mark};
use crate::model::object::Object;
use crate::model::redact::Redactor;
use crate::model::selector::Selector;
use crate::project::ResultFormat;
use crate::reconcile::answers::Answers;
use crate::reconcile::backend::{Lookup, Pick};
use crate::reconcile::policies::Policies;
use crate::reconcile::query::{Needs, Query};
use crate::reconcile::setup::Setup;

/// By the child and its run.
pub type Results = BTreeMap<(ObjectId, String), Result<RunResult, NoResult>>;

pub struct RunResult {
    /// As the ledger holds it.
    pub text: String,
    pub value: Value,
}

/// Each message continues "has succeeded, but".
#[derive(Debug, thiserror::Error)]
pub enum NoResult {
    #[error("its pod cannot be read")]
    Unread(ApiError),
    #[error("its result is lost, as its pod is gone")]
    Lost,
    #[error("it wrote nothing to /dev/termination-log, where `result: json` needs JSON")]
    Empty,
    #[error("its result is not JSON ({0})")]
    NotJson(serde_json::Error),
    #[error("its result may be cut off, as Kubernetes keeps only {} KiB", limits::RESULT_BYTES >> 10)]
    CutOff,
    #[error("its result holds a generated secret, which status must not")]
    HoldsSecret,
}

/// `context` is what the operands of rules see.
pub fn read(setup: Setup, answers: &Answers, context: &Context, secrets: &Secrets) -> Result<Results, Needs> {
    let mut results = Results::new();
    if setup.bundle().policies().all(|policy| policy.result.is_none()) {
        return Ok(results);
    }
    let Answers { parent, inventory, ledger, .. } = answers;
    let policies = Policies { bundle: setup.bundle(), context: &answers.resource.context };
    let mut redactor = Redactor::default();
    secrets.values.values().for_each(|value| redactor.add(value));
    teach_stored(inventory, &mut redactor);
    let supplied = |run: &str| parent.annotation(&format!("{}{run}", marks::RESULT)).map(str::to_owned);
    let checked = |text: String, format| match redactor.holds_long_secret(&text) {
        true => Err(NoResult::HoldsSecret),
        false => parse(text, format),
    };

    for (id, entry) in ledger.entries() {
        let policy = policies.of_child(id, &Mark { source: entry.source.clone(), ..Mark::default() });
        if let Some((run, format)) = entry.done.as_ref().zip(policy.result_of(id)) {
            // One that is supplied wins, unless it would replace a good one with a bad one.
            let recorded = entry.result.clone().map(|text| parse(text, format)).filter(Result::is_ok);
            let result = match supplied(run).map(|text| checked(text, format)) {
                Some(Ok(supplied)) => Some(Ok(supplied)),
                unusable => recorded.or(unusable),
            };
            results.insert((id.clone(), run.clone()), result.unwrap_or(Err(NoResult::Lost)));
        }
    }
    let mut queries = Vec::new();
    for object in inventory.all_departed().chain(inventory.children().map(|child| child.object)) {
        let Some(mark) = inventory.mark_of(object, parent) else { continue };
        let id = object.id();
        let policy = policies.of_child(&id, &mark);
        let Some((run, format)) = mark.run.zip(policy.result_of(&id)) else { continue };
        let key = (id, run);
        let has_succeeded = setup.judge(context).has_succeeded(&object.as_if_staying(), &policy);
        if !has_succeeded || marks::is_of_predecessor(object, parent) || matches!(results.get(&key), Some(Ok(_))) {
            continue;
        }
        match supplied(&key.1).map_or_else(|| message_of(object, answers), |text| Ok(Ok(text))) {
            Ok(message) => drop(results.insert(key, message.and_then(|text| checked(text, format)))),
            Err(lookup) => queries.push(Query::Pods(lookup)),
        }
    }
    Needs::check(queries)?;
    Ok(results)
}

/// The outer error is what must be read first.
fn message_of(run: &Object, answers: &Answers) -> Result<Result<String, NoResult>, Box<Lookup>> {
    if run.is("", "Pod") {
        return Ok(Ok(termination_message(run)));
    }
    // A Job that a preview is given has no selector.
    let by_name = || Selector::of_labels([("job-name", run.name())]);
    let selector = run["spec"].get("selector").and_then(|own| Selector::deserialize(own).ok()).unwrap_or_else(by_name);
    let namespace = run.namespace().map(str::to_owned);
    let lookup = Lookup { kind: Gvk::new("v1", "Pod"), namespace, pick: Pick::Selector(selector) };
    Ok(match answers.pods.get(&lookup).ok_or(lookup)? {
        Err(error) => Err(NoResult::Unread(error.clone())),
        Ok(pods) => {
            let succeeded = pods.iter().filter(|pod| pod["status"]["phase"] == "Succeeded");
            let last = succeeded.max_by_key(|pod| (pod.text("/metadata/creationTimestamp"), pod.name()));
            last.map(termination_message).ok_or(NoResult::Lost)
        }
    })
}

/// That of the first container that has left one. The status has the containers in the order of their names.
fn termination_message(pod: &Object) -> String {
    let position = |status: &Value| pod.list("/spec/containers").iter().position(|one| one["name"] == status["name"]);
    let message = |status: &Value| status.text("/state/terminated/message").to_owned();
    let with_message = pod.list("/status/containerStatuses").iter().filter(|status| !message(status).is_empty());
    with_message.min_by_key(|status| position(status)).map(message).unwrap_or_default()
}

fn parse(text: String, format: ResultFormat) -> Result<RunResult, NoResult> {
    let may_be_cut = text.len() >= limits::RESULT_BYTES;
    let value = match (format, serde_json::from_str::<Value>(&text)) {
        (ResultFormat::Json, Ok(value)) if text.len() <= limits::RESULT_BYTES => value,
        _ if may_be_cut => return Err(NoResult::CutOff),
        (ResultFormat::Text, _) => text.trim_end_matches(['\r', '\n']).into(),
        (ResultFormat::Json, _) if text.trim().is_empty() => return Err(NoResult::Empty),
        (ResultFormat::Json, parsed) => parsed.map_err(NoResult::NotJson)?,
    };
    Ok(RunResult { text, value })
}
