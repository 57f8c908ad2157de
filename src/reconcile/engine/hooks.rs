//! Delete hooks.

use std::ops::ControlFlow::{Break, Continue};

use jiff::Timestamp;
use serde_json::json;

use super::pass::{Pass, State, Survey};
use super::report::Event;
use super::sweep::Sweep;
use super::world::Action;
use super::{Flow, Step, inputs, vault};
use crate::jinja::Context;
use crate::model::diagnostic::Diagnostic;
use crate::model::marks::Mark;
use crate::model::object::{Object, map_at};
use crate::model::write::Write;
use crate::model::{kinds, marks};
use crate::project::{Hook, OnFailure, Source};
use crate::reconcile::assess::{Blocker, Condition, Judge, Reason, Retry};

enum Outcome {
    Succeeded,
    Running,
    Failed(Blocker),
}

/// Runs the hooks. It is true once they are over and that is recorded on the parent.
pub(super) fn run(pass: &Pass, survey: &mut Survey) -> Flow<bool> {
    let world = &pass.world;
    let parent = &pass.world.parent;
    let hooks: Vec<(&Source, Hook)> =
        pass.served.bundle.sources.iter().filter_map(|template| Some((template, template.hook?))).collect();
    if hooks.is_empty() || parent.annotation(marks::HOOKS_DONE) == Some(parent.uid()) {
        return Continue(true);
    }
    let mut notices = Vec::new();
    if world.namespace_is_terminating() {
        notices.push(Event::warning(
            "HookSkipped",
            "the delete hooks cannot run, because the namespace is being deleted".into(),
        ));
    } else if !sweep(pass, &hooks, survey, &mut notices)? {
        if survey.blockers.iter().any(|blocker| blocker.stalled) {
            probe_namespace(pass)?;
        }
        return Continue(false);
    }
    // Without this record, a hook could run again against half of the children.
    let recorded = pass.edit_parent(survey, "record that the hooks are over", |parent| {
        let uid = parent.uid().to_owned();
        map_at(parent, &["metadata", "annotations"]).insert(marks::HOOKS_DONE.into(), uid.into());
    });
    recorded.map_break(|step| match step {
        Step::Act(actions) => {
            Step::Act(actions.into_iter().map(|action| Action { notices: notices.clone(), ..action }).collect())
        }
        other => other,
    })
}

/// It is true when no hook holds the deletion any longer.
fn sweep(pass: &Pass, hooks: &[(&Source, Hook)], survey: &mut Survey, notices: &mut Vec<Event>) -> Flow<bool> {
    let base = pass.base();
    let context = base.clone().cloned().unwrap_or_else(|_| Context::new(&json!({})));
    // An input or a secret that is gone stops only a hook that uses it. One that may yet be read is waited for.
    let lacking = [inputs::gather(pass, &context, survey)?, vault::gather(pass, &context, survey)?.1].concat();
    let unread = lacking.iter().find(|blocker| blocker.retry == Retry::Soon);
    let no_vaults = vault::Vaults::new();
    let sweep = Sweep::new(pass, &context, survey, &no_vaults);
    let since = pass.world.parent.text("/metadata/deletionTimestamp").parse::<Timestamp>().unwrap_or(pass.world.now);
    let mut over: Vec<&str> = Vec::new();
    for (template, hook) in hooks {
        if !pass.world.preview && !template.after.iter().all(|name| over.contains(&name.as_str())) {
            continue;
        }
        let rendered = base
            .clone()
            .map_err(Blocker::from)
            .and_then(|_| unread.cloned().map_or_else(|| sweep.template(template, survey), Err));
        let started = rendered.is_err().then(|| as_started(pass, template, pass.judge(&context))).flatten();
        let ran = started.is_some() || survey.rendered.get(&template.name).is_some_and(|ids| !ids.is_empty());
        let rendered = started.unwrap_or_else(|| rendered.map_err(|blocker| with_cause(blocker, &lacking)));
        let deadline = since.checked_add(hook.timeout).unwrap_or(Timestamp::MAX);
        match (outcome(template, rendered, survey, pass.world.now >= deadline), hook.on_failure) {
            (Outcome::Succeeded, _) => {
                notices
                    .extend(ran.then(|| Event::normal("HookSucceeded", format!("the hook {} has run", template.name))));
                over.push(&template.name);
            }
            (Outcome::Running, _) => {
                survey.wake_at = Some(survey.wake_at.map_or(deadline, |other| other.min(deadline)))
            }
            (Outcome::Failed(blocker), OnFailure::Continue) => {
                notices.push(Event::warning("HookFailed", format!("{}; the deletion goes on", blocker.message)));
                survey.children.retain(|_, child| child.desired.mark.template != template.name);
                survey.rendered.remove(&template.name);
                over.push(&template.name);
            }
            (Outcome::Failed(blocker), OnFailure::Block) => {
                let message = format!(
                    "{}; to delete the resource without it, annotate it with {}=true",
                    blocker.message,
                    marks::SKIP_CLEANUP
                );
                survey.blockers.push(Blocker { message, ..blocker });
            }
        }
    }
    Sweep::ask(survey)?;
    Sweep::advance(survey, &no_vaults)?;
    Continue(over.len() == hooks.len() && !pass.world.preview)
}

/// How a hook fares whose Job or Pod was made, with all of its other objects, before its template stopped rendering.
fn as_started(pass: &Pass, template: &Source, judge: Judge) -> Option<Result<(), Blocker>> {
    let world = &pass.world;
    let run = Some(Mark::hook_run(&pass.world.parent));
    let recorded = world.records.iter().filter(|(_, record)| record.template == template.name).map(|(id, _)| id);
    let mut blockers = Vec::new();
    let mut runs = false;
    for id in recorded {
        runs |= matches!((id.group.as_str(), id.kind.as_str()), ("batch", "Job") | ("", "Pod"));
        if pass.done(id, judge) != run {
            let (object, _) = world.child(id).filter(|(_, mark)| mark.run == run)?;
            blockers.extend(State::Settled(judge.child(object, template).ok()?).blocker(id));
        }
    }
    runs.then(|| Condition::foremost(&blockers).cloned().map_or(Ok(()), Err))
}

/// A template that fails while an input or a secret is missing most likely fails for that.
fn with_cause(blocker: Blocker, lacking: &[Blocker]) -> Blocker {
    match blocker.problem.as_ref().zip(lacking.first()).filter(|_| !lacking.contains(&blocker)) {
        Some((problem, lack)) => {
            let failure = Diagnostic { help: None, ..*problem.clone() }.brief();
            Blocker { message: format!("{failure}, and {}", lack.message), ..blocker }
        }
        None => blocker,
    }
}

fn outcome(template: &Source, rendered: Result<(), Blocker>, survey: &mut Survey, late: bool) -> Outcome {
    let own = survey.children.iter().filter(|(_, child)| child.desired.mark.template == template.name);
    let mut blockers: Vec<Blocker> =
        rendered.clone().err().into_iter().chain(own.filter_map(|(id, child)| child.state.blocker(id))).collect();
    blockers.sort_by_key(|blocker| !blocker.stalled);
    if rendered.is_err() {
        let own = survey.children.values_mut().filter(|child| child.desired.mark.template == template.name);
        own.for_each(|child| child.state = State::Held("is not applied while its template fails".into()));
    }
    match blockers.into_iter().next() {
        None => Outcome::Succeeded,
        Some(blocker) if blocker.stalled => {
            Outcome::Failed(Blocker { message: format!("the hook {}: {}", template.name, blocker.message), ..blocker })
        }
        Some(blocker) if late => {
            let message = format!("the hook {} has passed its timeout: {}", template.name, blocker.message);
            Outcome::Failed(Blocker::stalled(Reason::ChildFailed, message).retry(blocker.retry))
        }
        Some(blocker) => {
            survey.blockers.extend(rendered.is_err().then_some(blocker));
            Outcome::Running
        }
    }
}

/// Finds out whether the namespace is being deleted, with no right to read namespaces: a dry run is refused then.
fn probe_namespace(pass: &Pass) -> Flow {
    let parent = &pass.world.parent;
    let kind = pass
        .served
        .bundle
        .kinds
        .iter()
        .filter(|kind| pass.project.is_namespaced(kind))
        .max_by_key(|kind| kinds::is_builtin(kind));
    let Some(kind) = kind.filter(|_| !parent.namespace().is_empty()) else { return Continue(()) };
    let probe = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"namespace": parent.namespace(), "name": "yop-probe"}});
    match pass.world.outcome(&probe.id(), "probe") {
        None => Break(Step::Act(vec![Action::new(probe.target(), Write::Probe(probe), "")])),
        Some(_) => Continue(()),
    }
}
