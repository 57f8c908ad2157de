//! Stage 1: from the back end's answers to what is so. It reads the parent, its children, its inputs, and what is stored for it.

mod charts;
mod children;
mod inputs;
mod lack;
mod observed;
mod remembered;
mod secrets;
#[cfg(test)]
mod tests;

use super::answers::{Answers, ParentState};
use super::backend::Needs;
use super::render::Variables;
use super::setup::Setup;
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::project::Source;

use charts::Charts;
use inputs::Inputs;
use secrets::Secrets;

pub use charts::{Takeover, hooks_done};
pub use observed::{Deletion, Observed, Phase};
pub use secrets::SecretStore;

pub fn observe<'a>(setup: Setup, answers: &'a Answers) -> Result<Observed<'a>, Needs> {
    let phase = phase(answers);
    let kinds = children::kinds(setup, &answers.ledger, phase == Phase::Deleting(Deletion::TearDown));
    let unlisted = children::list(setup, answers, &kinds)?;
    let is_at_work = matches!(phase, Phase::Active | Phase::Paused | Phase::Deleting(Deletion::TearDown));
    let mut charts = if is_at_work && unlisted.is_empty() { Charts::read(setup, answers)? } else { Charts::default() };
    if phase == Phase::Deleting(Deletion::TearDown) {
        charts.read_takeovers(setup, answers, &answers.resource.context)?;
    }
    let chart_hooks_due = charts.due_at_deletion(&answers.parent);
    let wants_variables = match phase {
        Phase::Active | Phase::Paused => answers.resource.problem.is_none(),
        Phase::Deleting(Deletion::TearDown) => {
            unlisted.is_empty() && (chart_hooks_due.is_some() || teardown_reads_variables(setup, &answers.parent))
        }
        Phase::Deleting(_) | Phase::Superseded(_) => false,
    };
    let inputs = if wants_variables { inputs::read(setup, answers)? } else { Inputs::default() };
    // A secret is drawn only when a whole inventory shows that no child was made with an earlier one. A deletion draws
    // none, and a missing input stops only the hooks that use it.
    let may_read_secrets = answers.parent.is_terminating() || (unlisted.is_empty() && inputs.missing.is_empty());
    let mut secrets =
        if wants_variables && may_read_secrets { secrets::read(setup, answers)? } else { Secrets::default() };
    let has_all_secrets = secrets.missing.is_empty() && secrets.values.len() == setup.bundle().secrets.len();
    let variables = Variables::new(&answers.resource, &inputs.values, &secrets.values);
    if wants_variables {
        charts.keep_stored(answers, &mut secrets);
        charts.read_capabilities(answers)?;
    }
    if wants_variables && !answers.parent.is_terminating() {
        charts.read_takeovers(setup, answers, &variables.context)?;
    }
    let has_all_charts = charts.missing.is_empty() && charts.remembered.len() == setup.bundle().charts().count();
    Ok(Observed {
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

fn phase(answers: &Answers) -> Phase {
    let parent = &answers.parent;
    let is_paused = marks::is_set(parent, marks::PAUSED);
    if let ParentState::Superseded(error) = &answers.parent_state {
        Phase::Superseded(error.clone())
    } else if !parent.is_terminating() {
        if is_paused { Phase::Paused } else { Phase::Active }
    } else if !parent.list("/metadata/finalizers").iter().any(marks::is_our_finalizer) {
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
    let mut keeps = setup.bundle().sources.iter().flat_map(Source::policies).filter_map(|policy| policy.keep.as_ref());
    hooks_are_due(setup, parent) || keeps.any(|keep| !keep.is_literal())
}
