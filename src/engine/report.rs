//! The end of a pass: status, and what to tell people and the scheduler.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::pass::{Pass, Rendering, Survey};
use super::{Action, Cause, Step};
use crate::assess::{self, Blocker, Condition, Judge, Observed, Reason, Record, Retry, Status, Verdict};
use crate::load::Template;
use crate::object::{Id, Object};
use crate::plan::{Write, marks};
use crate::redact::Redactor;
use crate::render;
use crate::template::Context;

/// Something worth an event and a line in the log.
#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

impl Notice {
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
    pub notices: Vec<Notice>,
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
        let clean = |notice: &Notice| Notice { message: redactor.message(&notice.message), ..notice.clone() };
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
    if let Some(fault) = &pass.world.superseded {
        let report = Report::inconclusive(pass, &Survey::default(), Some(fault.blocker("read the resource")));
        // A change to the resource is no trouble, only a reason to start over.
        return Some(Report { trouble: report.trouble.clone().filter(|_| fault.cause != Cause::Stale), ..report });
    }
    let mut report = pass.concluded.take()?;
    if let Some(Err(fault)) = pass.world.outcome(&pass.world.parent.id(), STATUS) {
        let blocker = fault.blocker("write the status");
        report.retry = report.retry.min(blocker.retry);
        report.trouble = Some(Blocker { message: report.redactor.message(&blocker.message), ..blocker });
    }
    Some(report)
}

const STATUS: &str = "status";

/// Concludes the pass, after writing the status if that differs.
pub(super) fn conclude(pass: &Pass, survey: Survey) -> Step {
    let parent = &pass.world.parent;
    let mut report = Report::inconclusive(pass, &survey, None);
    if survey.released {
        return Step::Done(Box::new(report));
    }
    let status = status(pass, &survey, &mut report).into_json(parent, pass.world.now);
    let mut after = Value::from_iter([("status", status)]);
    report.notices.extend(transition(parent, &after));
    let status = after["status"].take();
    report.retry = report.blockers.iter().map(|blocker| blocker.retry).min().unwrap_or(Retry::Never);
    report.wake_after = survey.wake_at.map(|at| at.duration_since(pass.world.now).unsigned_abs());
    report.status = Some(status.clone());
    if pass.world.preview {
        report.objects = in_order(pass, &survey).map(|id| survey.children[id].desired.object.clone()).collect();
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

/// The wanted children: vaults of their own first, and then template by template.
fn in_order<'a>(pass: &'a Pass, survey: &'a Survey) -> impl Iterator<Item = &'a Id> {
    let rendered =
        pass.watch.bundle.templates.iter().filter_map(|template| survey.rendered.get(&template.name)).flatten();
    let rest = survey.children.iter().filter(|(_, child)| !survey.rendered.contains_key(&child.desired.mark.template));
    rest.map(|(id, _)| id).chain(rendered)
}

fn status(pass: &Pass, survey: &Survey, report: &mut Report) -> Status {
    let (parent, empty) = (&pass.world.parent, Context::new(&json!({})));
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
        *message = crate::diagnostic::shorten(&report.redactor.redact(message), crate::limits::CHILD_MESSAGE_CHARS);
    }
    // A field may well repeat a host name that a Secret child holds too. It must not repeat what came from a Secret.
    let sources = redactor(pass, survey, false);
    // A child that is not as rendered may hold a secret that this pass has not read.
    let is_current = |template: &Template| template.hook.is_some() || survey.is_current(&template.name);
    let all_current = pass.watch.bundle.templates.iter().all(is_current);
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
    for id in in_order(pass, survey) {
        let child = &survey.children[id];
        let Some(mut blocker) = child.state.blocker(id) else { continue };
        let waiting = pass.watch.bundle.templates.iter().filter(|other| {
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
    let is_rendered = |name: &str| survey.rendered.contains_key(name) || pass.watch.bundle.template(name).is_none();
    let wanted = in_order(pass, survey).map(|id| {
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
        let unlisted = matches!(world.listed.get(&record.target().kind.qualified()), Some(Err(fault)) if fault.cause != Cause::NoKind);
        let spent = !is_rendered(&record.template) && pass.done(id, judge).is_some();
        ((unlisted && record.existed()) || spent).then(|| record.clone())
    });
    let finish = |record: Record| {
        let (id, template) = (record.target().id(), pass.template(&record.template));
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
    let bundle = &pass.watch.bundle;
    if bundle.conditions.is_empty() && bundle.status.is_empty() {
        return Default::default();
    }
    let observed: BTreeMap<&str, Observed> = bundle
        .templates
        .iter()
        .map(|template| (template.name.as_str(), observe(pass, survey, &template.name)))
        .collect();
    let context = context
        .with(&render::child_variables(observed.iter().map(|(name, observed)| (*name, observed.objects.clone()))));
    let evaluate = |blockers: &[Blocker]| {
        let ready = Condition::summary(&pass.world.parent, blockers, 0).remove(0);
        let (context, mut problems) =
            (context.with(&json!({"ready": ready.holds, "reason": ready.reason})), Vec::new());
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
        } else {
            format!("the template {name} is not applied; see Ready")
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

/// Knows the generated secrets and the data of Secrets that were read, and with `children` of those that are written.
fn redactor(pass: &Pass, survey: &Survey, children: bool) -> Redactor {
    let (world, mut redactor) = (&pass.world, Redactor::default());
    let generated = survey.secrets.as_object().into_iter().flatten().map(|(_, value)| value.text(""));
    generated.chain(world.random.values().flatten().map(String::as_str)).for_each(|value| redactor.add(value));
    for (_, vault, mark) in world.children().filter(|(_, _, mark)| mark.is_vault()) {
        let data: Map<_, _> =
            mark.keys.iter().filter_map(|key| Some((key.clone(), vault["data"].get(key)?.clone()))).collect();
        redactor.add_secret(&json!({"apiVersion": "v1", "kind": "Secret", "data": data}));
    }
    for secret in pass.watch.bundle.secrets.iter().filter(|secret| survey.secrets[&secret.name].is_null()) {
        if !world.children().any(|(_, object, mark)| mark.is_vault() && object["data"][&secret.key].is_string()) {
            let holders = world.children().filter(|(_, _, mark)| mark.secrets.contains(&secret.name));
            holders.for_each(|(_, object, _)| redactor.add_lookalikes(object, secret.length));
        }
    }
    let is_input =
        |kind: &crate::object::Kind| children || pass.watch.bundle.inputs.iter().any(|input| input.kind == *kind);
    let read =
        world.inputs.iter().filter(|(lookup, _)| is_input(&lookup.kind)).flat_map(|(_, found)| found.iter().flatten());
    read.filter(|object| children || crate::plan::Mark::of(object, &world.parent).is_none())
        .for_each(|object| redactor.add_secret(object));
    if children {
        world.live.values().for_each(|live| redactor.add_secret(&live.object));
        for (_, rendering) in pass.renderings.borrow().values() {
            if let Rendering::Objects(objects) | Rendering::Partly(Some(objects)) = &**rendering {
                objects.iter().for_each(|object| redactor.add_secret(object));
            }
        }
    }
    // Status lists these names in any case.
    let names: BTreeSet<&str> = survey
        .children
        .keys()
        .map(|id| id.name.as_str())
        .chain([world.parent.name(), world.parent.namespace()])
        .collect();
    names.into_iter().for_each(|name| redactor.allow(name));
    redactor
}

/// The notice for a resource that has become ready or has stalled.
fn transition(before: &Value, after: &Value) -> Option<Notice> {
    let (ready, stalled) = (after.condition("Ready"), after.condition("Stalled"));
    if ready["status"] == "True" && before.condition("Ready")["status"] != "True" {
        return Some(Notice::normal("Ready", ready.field("message").to_owned()));
    }
    let is_new = stalled["status"] == "True"
        && ["reason", "observedGeneration"].iter().any(|key| stalled[key] != before.condition("Stalled")[key]);
    is_new.then(|| Notice::warning(stalled.field("reason"), stalled.field("message").to_owned()))
}
