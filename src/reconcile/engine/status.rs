//! From a survey to the resource's status.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::pass::{Pass, Survey};
use super::report::Report;
use super::secrecy::redactor;
use crate::jinja::Context;
use crate::model::diagnostic::shorten;
use crate::model::object::Object;
use crate::model::redact::Redactor;
use crate::model::{limits, marks};
use crate::project::Source;
use crate::reconcile::assess::{Blocker, Condition, Judge, Observed, Reason, Record, Status, Verdict};
use crate::reconcile::{assess, render};

/// The report gets the blockers, redacted.
pub(super) fn status(pass: &Pass, survey: &Survey, report: &mut Report) -> Status {
    let parent = &pass.world.parent;
    let empty = Context::new(&json!({}));
    let context = pass.base().unwrap_or(&empty).with(&json!({"inputs": public_inputs(&survey.inputs)}));
    let mut children = records(pass, survey, pass.judge(&context));
    let wanted = children.iter().filter(|record| !record.leftover).count();
    let mut blockers = blockers(pass, survey);
    let (mut own, mut fields) = outputs(pass, survey, &context, &mut blockers);
    for blocker in &mut blockers {
        blocker.message = report.redactor.message(&blocker.message);
        blocker.problem.iter_mut().for_each(|problem| problem.message = report.redactor.message(&problem.message));
    }
    let mut conditions = Condition::summary(parent, &blockers, wanted);
    if marks::is_set(parent, marks::PAUSED) {
        conditions.push(Condition::new(
            "Paused",
            true,
            "Paused",
            format!("remove the annotation {} to resume", marks::PAUSED),
        ));
    }
    own.iter_mut().for_each(|condition| condition.message = report.redactor.message(&condition.message));
    conditions.extend(own);
    for message in children.iter_mut().filter_map(|record| record.message.as_mut()) {
        *message = shorten(&report.redactor.redact(message), limits::CHILD_MESSAGE_CHARS);
    }
    // A field may well repeat a host name that a Secret child holds too. It must not repeat what came from a Secret.
    let sources = redactor(pass, survey, false);
    // A child that is not as rendered may hold a secret that this pass has not read.
    let is_current = |template: &Source| template.hook.is_some() || survey.is_current(&template.name);
    let all_current = pass.served.bundle.sources.iter().all(is_current);
    for (name, value) in &mut fields {
        match &parent["status"][name] {
            before if !all_current && Redactor::has_masked(before) => *value = before.clone(),
            _ => sources.redact_value(value),
        }
    }
    report.blockers = blockers;
    Status { conditions, children, fields }
}

fn blockers(pass: &Pass, survey: &Survey) -> Vec<Blocker> {
    let mut blockers = survey.blockers.clone();
    for id in pass.in_order(survey) {
        let child = &survey.children[id];
        let Some(mut blocker) = child.state.blocker(id) else { continue };
        let waiting = pass.served.bundle.sources.iter().filter(|other| {
            other.after.contains(&child.desired.mark.template) && !survey.rendered.contains_key(&other.name)
        });
        let waiting: Vec<&str> = waiting.map(|other| other.name.as_str()).collect();
        if !waiting.is_empty() && blocker.reason == Reason::Progressing {
            blocker.message += &format!("; it holds back {}", waiting.join(", "));
        }
        // What a hook or a failed render already said need not be counted again for each child.
        if !survey.blockers.iter().any(|said| said.stalled) || (blocker.stalled && !child.desired.mark.hook) {
            blockers.push(blocker);
        }
    }
    // Among children that are merely on their way, one that waits for another is not the cause.
    blockers.sort_by_key(|blocker| blocker.message.contains(" waits for "));
    blockers
}

/// A record for every child that is wanted, that exists, or that must not be forgotten.
fn records(pass: &Pass, survey: &Survey, judge: Judge) -> Vec<Record> {
    let world = &pass.world;
    let is_rendered = |name: &str| survey.rendered.contains_key(name) || pass.served.bundle.source(name).is_none();
    let wanted = pass.in_order(survey).map(|id| {
        let child = &survey.children[id];
        let message = child
            .state
            .blocker(id)
            .map(|blocker| blocker.message.strip_prefix(&format!("{id} ")).unwrap_or(&blocker.message).to_owned());
        Record {
            ready: message.is_none(),
            message,
            ..Record::new(&child.desired.mark.template, child.desired.object.target())
        }
    });
    let others = world.children().filter(|(id, ..)| !survey.children.contains_key(id)).map(|(_, object, mark)| {
        let settled = !survey.rendered.is_empty() && !world.parent.is_terminating();
        let leftover = settled && (is_rendered(&mark.template) || mark.hook);
        let verdict = judge
            .child(object, pass.template(&mark.template))
            .unwrap_or_else(|problem| Verdict::Waiting(problem.brief()));
        let message = match (leftover && !object.is_terminating(), mark.keep, mark.retain) {
            (false, ..) => verdict.message(),
            (true, true, _) => Some("is no longer rendered, and is kept"),
            (true, _, true) => Some("is no longer rendered; it stays until the resource goes, or until you delete it"),
            _ => Some("is no longer rendered, and is to be pruned"),
        };
        Record {
            ready: verdict == Verdict::Ready,
            message: message.map(str::to_owned),
            leftover,
            ..Record::new(&mark.template, object.target())
        }
    });
    let unseen = world.records.iter().filter(|(id, _)| !survey.children.contains_key(id) && world.child(id).is_none());
    let remembered = unseen.filter_map(|(id, record)| {
        let is_hidden = !world.has_listed(&record.target().kind.qualified()) || world.may_use(&id.namespace).is_err();
        let has_run = pass.done(id, judge).is_some();
        let is_hook = pass.template(&record.template).hook.is_some();
        if has_run && survey.rendered.get(&record.template).is_some_and(Vec::is_empty) {
            let message = Some("has run, and is no longer rendered".to_owned());
            return Some(Record { ready: true, leftover: true, message, ..record.clone() });
        }
        let waits = !is_rendered(&record.template) && (has_run || (is_hook && world.parent.is_terminating()));
        ((is_hidden && record.existed()) || waits).then(|| record.clone())
    });
    let finish = |record: Record| {
        let id = record.target().id();
        let template = pass.template(&record.template);
        let is_going = world.child(&id).is_some_and(|(object, _)| object.is_terminating())
            || (world.child(&id).is_none() && world.outcome(&id, "delete").is_some());
        Record { fields: pass.fingerprint(&id, template).filter(|_| !is_going), done: pass.done(&id, judge), ..record }
    };
    wanted.chain(others).chain(remembered).map(finish).collect()
}

/// The bundle's own conditions and fields. A fault in them is one more blocker.
fn outputs(
    pass: &Pass,
    survey: &Survey,
    context: &Context,
    blockers: &mut Vec<Blocker>,
) -> (Vec<Condition>, Map<String, Value>) {
    let bundle = &pass.served.bundle;
    if bundle.conditions.is_empty() && bundle.status.is_empty() {
        return Default::default();
    }
    let observed: BTreeMap<&str, Observed> =
        bundle.sources.iter().map(|template| (template.name.as_str(), observe(pass, survey, &template.name))).collect();
    let context = context
        .with(&render::child_variables(observed.iter().map(|(name, observed)| (*name, observed.objects.clone()))));
    let evaluate = |blockers: &[Blocker]| {
        let ready = Condition::summary(&pass.world.parent, blockers, 0).remove(0);
        let context = context.with(&json!({"ready": ready.holds, "reason": ready.reason}));
        let mut problems = Vec::new();
        let judge = pass.judge(&context);
        (assess::conditions(judge, &observed, &mut problems), assess::fields(judge, &observed, &mut problems), problems)
    };
    let (mut conditions, mut fields, problems) = evaluate(blockers);
    if !problems.is_empty() && pass.base().is_ok() {
        blockers.extend(problems.into_iter().map(Blocker::from));
        (conditions, fields, _) = evaluate(blockers);
    }
    (conditions, fields)
}

fn observe(pass: &Pass, survey: &Survey, name: &str) -> Observed {
    let objects = pass.objects_of(name, survey).into_iter().map(render::without_secret_data).collect();
    let Some(ids) = survey.rendered.get(name) else {
        let why = if pass.world.parent.is_terminating() {
            "the resource is being deleted".to_owned()
        } else if pass.template(name).hook.is_some() {
            format!("the hook {name} runs only when the resource is deleted")
        } else {
            format!("the template {name} has not rendered, so its objects are not judged; see Ready")
        };
        return Observed { objects, verdict: Verdict::Waiting(why), current: false };
    };
    let blockers: Vec<Blocker> = ids.iter().filter_map(|id| survey.children[id].state.blocker(id)).collect();
    let verdict = match Condition::foremost(&blockers) {
        None => Verdict::Ready,
        Some(blocker) if blocker.stalled => Verdict::Failed(blocker.message.clone()),
        Some(blocker) => Verdict::Waiting(blocker.message.clone()),
    };
    Observed { objects, verdict, current: survey.is_current(name) }
}

fn public_inputs(inputs: &Value) -> Value {
    let public = |input: &Value| {
        input.as_array().map_or_else(
            || render::without_secret_data(input),
            |all| all.iter().map(render::without_secret_data).collect(),
        )
    };
    inputs.as_object().into_iter().flatten().map(|(name, input)| (name.clone(), public(input))).collect()
}
