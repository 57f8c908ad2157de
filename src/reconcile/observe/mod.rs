//! Stage 1: from the back end's answers to what is so. It reads the parent, its children, its inputs, and what is stored for it.

mod certificates;
mod charts;
mod children;
mod inputs;
mod lack;
mod observed;
mod remembered;
mod results;
mod rotation;
mod secrets;
mod stores;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::answers::{Answers, ParentState};
use super::backend::Freshness;
use super::blocker::Blocker;
use super::finished::is_finished;
use super::ledger::Ledger;
use super::query::{Needs, Query};
use super::render::Variables;
use super::setup::Setup;
use crate::jinja::Context;
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::project::{Bundle, Source};
use charts::Charts;
use inputs::Inputs;
use lack::Lack;
use secrets::Secrets;

pub use charts::{Takeover, hooks_done};
pub use observed::{Deletion, Observed, Phase};
pub use results::NoResult;
pub use rotation::last_rotation;
pub use secrets::SecretStore;
pub use stores::{stored_renewal, teach_stored};

/// What [`observe`] is sure to ask first, if that can be told without evaluating anything. It saves a step.
pub fn first_queries(setup: Setup, parent: &Object, ledger: &Ledger) -> Vec<Query> {
    if parent.is_terminating() || !setup.bundle().finished.is_empty() {
        return Vec::new();
    }
    children::kinds(setup, ledger, false).into_iter().map(|kind| Query::Children(kind, Freshness::Cached)).collect()
}

pub fn observe<'a>(setup: Setup, answers: &'a Answers) -> Result<Observed<'a>, Needs> {
    let bundle = setup.bundle();
    let finished = is_finished(setup, &answers.resource.context, &answers.parent);
    let phase = phase(setup, answers, finished == Ok(true));
    let is_teardown = phase == Phase::Deleting(Deletion::TearDown);
    let kinds =
        if phase == Phase::Finished { Vec::new() } else { children::kinds(setup, &answers.ledger, is_teardown) };
    let mut unlisted = children::list(setup, answers, &kinds)?;
    // Nothing may run for a resource that might be finished.
    let may_run = finished.is_ok() || is_teardown;
    unlisted.extend(finished.err().filter(|_| !may_run).map(Blocker::from));
    let is_at_work = matches!(phase, Phase::Active | Phase::Paused) || (is_teardown && !answers.is_former);
    let mut charts = if is_at_work && unlisted.is_empty() { Charts::read(setup, answers)? } else { Charts::default() };
    if is_teardown && is_at_work {
        charts.read_takeovers(setup, answers, &answers.resource.context)?;
    }
    let chart_hooks_due = charts.due_at_deletion(&answers.parent);
    let wants_variables = match phase {
        Phase::Active | Phase::Paused => may_run && answers.resource.problem.is_none(),
        Phase::Deleting(Deletion::TearDown) => {
            unlisted.is_empty() && (chart_hooks_due.is_some() || teardown_reads_variables(setup, &answers.parent))
        }
        Phase::Deleting(_) | Phase::Finished | Phase::Superseded(_) => false,
    };
    if wants_variables {
        charts.read_capabilities(setup, answers)?;
    }
    let inputs = if wants_variables { inputs::read(setup, answers, charts.capabilities)? } else { Inputs::default() };
    // A secret is drawn only when a whole inventory shows that no child was made with an earlier one. A deletion draws
    // none, and a missing input stops only the hooks that use it.
    let lacks_cluster = bundle.reads_cluster && charts.capabilities.is_none();
    let may_read_secrets =
        answers.parent.is_terminating() || (unlisted.is_empty() && inputs.missing.is_empty() && !lacks_cluster);
    let mut secrets = Secrets::default();
    if wants_variables && may_read_secrets && !(bundle.secrets.is_empty() && bundle.certificates.is_empty()) {
        let known = answers.resource.known.with_inputs(bundle, &inputs.values, Object::clone, charts.capabilities);
        secrets = read_generated(setup, answers, &known.context)?;
    }
    let has_all_secrets = secrets.are_complete(bundle);
    let generated = generated_variables(bundle, &secrets);
    let variables = Variables::new(bundle, &answers.resource, &inputs.values, charts.capabilities, &generated);
    if wants_variables {
        charts.keep_stored(answers, &mut secrets);
    }
    if wants_variables && !answers.parent.is_terminating() {
        charts.read_takeovers(setup, answers, &variables.context)?;
    }
    let has_all_charts = charts.missing.is_empty() && charts.remembered.len() == bundle.charts().count();
    let results = if phase == Phase::Finished {
        Default::default()
    } else {
        results::read(setup, answers, &variables.context, &secrets)?
    };
    Ok(Observed {
        results,
        generated,
        is_status_unsaved: answers.is_status_unsaved,
        renew_at: secrets.certificates.as_ref().and_then(certificates::next_renewal),
        has_all_variables: wants_variables && inputs.missing.is_empty() && has_all_secrets && has_all_charts,
        variables,
        drawn_for_charts: &answers.drawn,
        chart_hooks_due,
        charts,
        parent: &answers.parent,
        is_confirmed: answers.parent_state == ParentState::Confirmed,
        resource: &answers.resource,
        now: answers.now,
        ledger: &answers.ledger,
        participant: answers.participant.as_ref(),
        inventory: &answers.inventory,
        lookups: &answers.inputs,
        drawn: answers.random.values().flatten().map(String::as_str).collect(),
        hooks_are_due: hooks_are_due(setup, &answers.parent),
        hooks: &answers.deletion.hooks,
        looping: &answers.looping,
        phase,
        kinds,
        unlisted,
        inputs,
        secrets,
    })
}

/// The generated secrets and the certificates.
fn read_generated(setup: Setup, answers: &Answers, context: &Context) -> Result<Secrets, Needs> {
    let mut secrets = secrets::read(setup, answers, context)?;
    match certificates::read(setup, answers, context, &mut secrets) {
        Ok(all) => secrets.certificates = all,
        Err(Lack::Ask(query)) => return Err(Needs(vec![query])),
        Err(Lack::Blocked(blocker)) => secrets.missing.push(blocker),
    }
    Ok(secrets)
}

/// `secrets`, `previousSecrets` and `certificates`.
fn generated_variables(bundle: &Bundle, secrets: &Secrets) -> Value {
    let mut variables = secrets.variables(bundle);
    if let Some(all) = secrets.certificates.as_ref().filter(|_| !bundle.has_let("certificates")) {
        variables["certificates"] = certificates::variable(bundle, all);
    }
    variables
}

fn phase(setup: Setup, answers: &Answers, is_finished: bool) -> Phase {
    let parent = &answers.parent;
    let is_paused = marks::is_set(parent, marks::PAUSED);
    // On another's kind, the finalizer may be that of the bundle that manages it.
    let has_finalizer =
        setup.served.manages_status() && parent.list("/metadata/finalizers").iter().any(marks::is_our_finalizer);
    if let ParentState::Superseded(error) = &answers.parent_state {
        Phase::Superseded(error.clone())
    } else if !parent.is_terminating() && is_finished {
        Phase::Finished
    } else if !parent.is_terminating() {
        if is_paused { Phase::Paused } else { Phase::Active }
    } else if !has_finalizer && !answers.is_former {
        Phase::Deleting(Deletion::WithoutFinalizer)
    } else if marks::is_set(parent, marks::SKIP_CLEANUP) || parent.has_finalizer("orphan") || answers.deletion.orphaned
    {
        Phase::Deleting(Deletion::LetGo)
    } else if is_paused {
        Phase::Deleting(Deletion::Paused)
    } else {
        Phase::Deleting(Deletion::TearDown)
    }
}

fn hooks_are_due(setup: Setup, parent: &Object) -> bool {
    setup.bundle().sources.iter().any(Source::is_hook) && parent.annotation(marks::HOOKS_DONE) != Some(parent.uid())
}

/// A teardown renders only hooks, and evaluates only `keep`.
fn teardown_reads_variables(setup: Setup, parent: &Object) -> bool {
    let mut keeps = setup.bundle().policies().filter_map(|policy| policy.keep.as_ref());
    hooks_are_due(setup, parent) || keeps.any(|keep| !keep.is_literal())
}
