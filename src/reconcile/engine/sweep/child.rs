//! From one rendered object to its state.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Sweep, forbidden};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::diagnostic::Diagnostic;
use crate::model::object::{Object, ObjectId, is_within, take};
use crate::model::write::Write;
use crate::model::{managed_fields, marks};
use crate::project::{Source, defines};
use crate::reconcile::assess::{Blocker, Reason, Retry, Verdict, fields};
use crate::reconcile::engine::pass::State;
use crate::reconcile::engine::report::Event;
use crate::reconcile::engine::world::{Action, Progress, Query};
use crate::reconcile::plan::{Decision, Desired, Situation};
use crate::reconcile::{plan, render};

/// The parts of a StatefulSet's spec that cannot change. The server's refusal does not say which of them did.
const FIXED_IN_STATEFUL_SET: [&str; 4] = ["selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"];

impl Sweep<'_> {
    /// Puts an object in its namespace. If its scope is not known, it comes back with the state that follows.
    pub(super) fn place(&self, mut object: Value, template: &Source) -> Result<(Value, Option<State>), Blocker> {
        let world = &self.pass.world;
        let served = self.pass.served;
        let kind = object.kind();
        let (namespaced, obstacle) = match world.scopes.get(&kind) {
            Some(Ok(namespaced)) => (*namespaced, None),
            Some(Err(error)) => (true, Some(failed(error, "apply", &object.id()))),
            None => (true, Some(State::Asking(Query::Scope(kind.clone())))),
        };
        // A preview's CRD never comes to be served, so its own word counts.
        let own_crd = || {
            world
                .children()
                .find(|(_, crd, _)| defines(crd, &kind))
                .map(|(_, crd, _)| crd.text("/spec/scope") != "Cluster")
        };
        let (namespaced, obstacle) = obstacle
            .as_ref()
            .filter(|_| world.preview)
            .and_then(|_| own_crd())
            .map_or((namespaced, obstacle), |scope| (scope, None));
        let blame = |why: String| render::blame(served, template, &object, format!("{} {why}", object.id()));
        let namespace =
            match plan::place(served, &world.parent, object.namespace(), namespaced, template.cross_namespace) {
                Err(_) if obstacle.is_some() => object.namespace().to_owned(),
                Err(why) if object.namespace().is_empty() && namespaced => return Err(blame(why).into()),
                placed => placed
                    .and_then(|namespace| world.may_use(&namespace).map(|()| namespace))
                    .map_err(|why| forbidden(blame(why)))?,
            };
        if object.is_namespace() && !served.allows_namespace(object.name()) {
            return Err(forbidden(blame("is not allowed by `allowedNamespaces` in watches.yaml".into())));
        }
        if ObjectId::new(&kind, &namespace, object.name()) == world.parent.id() {
            return Err(blame("is the resource itself".into()).help("give the child another name").into());
        }
        match namespace.is_empty() {
            true => drop(take(&mut object, "/metadata", "namespace")),
            false => object["metadata"]["namespace"] = namespace.into(),
        }
        Ok((object, obstacle))
    }

    /// Whether a run of the template that is none of the objects in `rendered` has yet to end.
    pub(super) fn has_earlier_run(&self, template: &Source, rendered: &[ObjectId]) -> bool {
        let rendered = BTreeSet::from_iter(rendered);
        let judge = self.pass.judge(&self.context);
        let mut runs =
            self.pass.world.children().filter(|(_, _, mark)| mark.run.is_some() && mark.template == template.name);
        runs.any(|(id, object, _)| !rendered.contains(id) && judge.is_running(object, template))
    }

    pub(super) fn state(&self, desired: &Desired, template: &Source, earlier_run: bool) -> Result<State, Diagnostic> {
        let world = &self.pass.world;
        let id = &desired.id;
        let judge = self.pass.judge(&self.context);
        match world.listed.get(&desired.object.kind().qualified()) {
            Some(Err(error)) if !(world.preview && error.kind == ApiErrorKind::NotServed) => {
                return Ok(failed(error, "apply", id));
            }
            _ => {}
        }
        let runs_once = desired.mark.run.is_some();
        let done = runs_once.then(|| self.pass.done(id, judge)).flatten();
        let is_leaving_after_success = |live: &&Value| live.is_terminating() && runs_once && done == desired.mark.run;
        let live = world.live.get(id).map(|live| &*live.object).filter(|live| !is_leaving_after_success(live));
        let running =
            runs_once && (earlier_run || world.child(id).is_some_and(|(object, _)| judge.is_running(object, template)));
        let refused = match world.outcome(id, "apply") {
            Some(Err(ApiError { kind: ApiErrorKind::Immutable(fields), .. }))
                if world.outcome(id, "create") != Some(Ok(())) =>
            {
                Some(fields)
            }
            _ => None,
        };
        let decision = plan::decide(&Situation {
            parent: &world.parent,
            template,
            desired,
            live,
            departed: world.departed.get(id),
            fingerprint: self
                .pass
                .fingerprint(id, template)
                .filter(|_| world.outcome(id, "delete") != Some(Ok(())) || live.is_some())
                .as_deref(),
            done: done.as_deref(),
            running,
            refused: refused.is_some(),
            valid_as_new: world.outcome(id, "probe") == Some(Ok(())),
        });
        Ok(match (decision, live) {
            // Nothing turns ready in a preview, and what is built on a CRD is to be shown all the same.
            (Decision::Settled, Some(live)) if world.preview && live.is_crd() => State::Settled(Verdict::Ready),
            (Decision::Settled, Some(live)) => State::Settled(match judge.child(live, template)? {
                Verdict::Failed(why) if runs_once => Verdict::Failed(format!("{why}; delete it to run it again")),
                verdict => verdict,
            }),
            (Decision::Settled | Decision::Spent, _) => State::Settled(Verdict::Ready),
            (Decision::Wait(why), _) => State::Held(why.to_owned()),
            (Decision::Conflict(why), _) => {
                State::Blocked(Blocker::stalled(Reason::OwnershipConflict, format!("{id} {why}")).retry(Retry::Later))
            }
            (Decision::Immutable(advice), _) => {
                let fields =
                    refused.map_or_else(|| "its run".to_owned(), |fields| changed(fields, &desired.object, live));
                State::Blocked(
                    Blocker::stalled(Reason::ApplyFailed, format!("{id}: {fields} cannot be changed; {advice}"))
                        .retry(Retry::Rarely),
                )
            }
            (Decision::Write(write), _) => self.attempt(desired, live, write, false),
            (Decision::Repair(write), _) => self.attempt(desired, live, write, true),
        })
    }

    fn attempt(&self, desired: &Desired, live: Option<&Value>, write: Write, repairs: bool) -> State {
        let world = &self.pass.world;
        let id = &desired.id;
        let verb = write.verb();
        // A patch of yop's own moves fields out of its apply entry too, and that is no drift.
        let repairs = repairs && world.outcome(id, "patch").is_none();
        let notice = match (&write, live) {
            (_, None) if repairs => Some(Event::drift(format!("{id} was deleted, and is made anew"))),
            (_, Some(live)) if repairs => Some(Event::drift(format!(
                "{id} was changed by {}, and is put back",
                managed_fields::last_other_writer(live).unwrap_or("someone")
            ))),
            (Write::Delete { .. }, _) => Some(Event::normal("Replaced", format!("{id} is deleted to be made anew"))),
            _ => None,
        };
        // A child that vanished or lost its owner may be the garbage collector at work on a parent that is going.
        let risky = match live {
            None => world.records.contains_key(id),
            Some(live) => desired.mark.owned && marks::owner_uids(live, &world.parent).is_empty(),
        };
        let basis = format!("{:?} {}", desired.mark, live.map_or("", Value::resource_version));
        let action = Action::new(desired.object.target(), write, basis);
        match world.pursue(Action { risky: risky || action.risky, notices: Vec::from_iter(notice), ..action }) {
            Progress::Do(action) => State::Pending(Box::new(action)),
            Progress::Ask(query) => State::Asking(query),
            Progress::Failed(error) => failed(&error, if verb == "probe" { "recreate" } else { verb }, id),
        }
    }
}

fn failed(error: &ApiError, verb: &str, id: &ObjectId) -> State {
    let blocker = error.blocker(&format!("{verb} {id}"));
    if error.kind == ApiErrorKind::NotServed { State::Unserved(blocker) } else { State::Blocked(blocker) }
}

/// The immutable fields that a rendering would change.
fn changed(refused: &[String], desired: &Value, live: Option<&Value>) -> String {
    let differs = |key: &&str| {
        live.is_some_and(|live| live.is("apps", "StatefulSet") && !is_within(&desired["spec"][key], &live["spec"][key]))
    };
    let precise: Vec<String> =
        FIXED_IN_STATEFUL_SET.into_iter().filter(differs).map(|key| format!("spec.{key}")).collect();
    if precise.is_empty() { refused.join(", ") } else { precise.join(", ") }
}
