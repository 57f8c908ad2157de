//! The pass over a resource that is not being deleted.

use std::ops::ControlFlow::Continue;

use super::pass::{Pass, State, Survey};
use super::sweep::Sweep;
use super::{Flow, inputs, removal, vault};
use crate::model::marks;
use crate::model::marks::Mark;
use crate::project::Source;
use crate::reconcile::plan::Purpose;

pub(super) fn converge(pass: &Pass, survey: &mut Survey) -> Flow {
    let Ok(base) = pass.base().map_err(|problem| survey.blockers.push(problem.into())) else { return Continue(()) };
    let missing_inputs = inputs::gather(pass, base, survey)?;
    // A secret is made only when the whole inventory shows that no child was made with an earlier one.
    let inventory_in_doubt = !survey.blockers.is_empty() && !pass.served.bundle.secrets.is_empty();
    if inventory_in_doubt || !missing_inputs.is_empty() {
        survey.blockers.extend(missing_inputs);
        return Continue(());
    }
    let (mut vaults, missing_secrets) = vault::gather(pass, base, survey)?;
    if !missing_secrets.is_empty() {
        survey.blockers.extend(missing_secrets);
        return Continue(());
    }

    let mut failures = Sweep::new(pass, base, survey, &vaults).all(survey);
    // The secrets must be safe before a child that outlives the parent is, or a crash in between could lose them.
    if vault::add_wanted_dependents(&mut vaults, survey) {
        survey.children.clear();
        survey.rendered.clear();
        failures = Sweep::new(pass, base, survey, &vaults).all(survey);
    }
    Sweep::ask(survey)?;

    let needs_finalizer = needs_finalizer(pass, survey);
    if !failures.is_empty() {
        survey.blockers.extend(failures);
        Sweep::halt(survey, "is not applied while a template fails");
    } else if marks::is_set(&pass.world.parent, marks::PAUSED) {
        Sweep::halt(survey, "is not as rendered, and the resource is paused");
    } else if needs_finalizer && !pass.set_finalizer(survey, true)? {
        Sweep::halt(survey, "waits for the finalizer");
    } else {
        Sweep::advance(survey, &vaults)?;
        let is_rendered = |template: &Source| template.hook.is_some() || survey.rendered.contains_key(&template.name);
        let all_rendered = pass.served.bundle.sources.iter().all(is_rendered);
        let all_applied = survey.children.values().all(|child| matches!(child.state, State::Settled(_)));
        if all_rendered && all_applied && survey.blockers.is_empty() {
            let judge = pass.judge(base);
            let unwanted = pass.world.children().filter(|(id, object, mark)| {
                let finishing = mark.run.is_some() && judge.is_running(object, pass.template(&mark.template));
                !survey.children.contains_key(id) && !finishing
            });
            let unwanted: Vec<_> = unwanted.collect();
            if removal::spare_newly_kept(pass, &unwanted, survey)? {
                removal::remove(pass, unwanted, Purpose::Prune, survey)?;
            }
            pass.set_finalizer(survey, needs_finalizer)?;
        }
    }
    Continue(())
}

/// Whether owner references alone could not do the job.
fn needs_finalizer(pass: &Pass, survey: &Survey) -> bool {
    let out_of_reach = |mark: &Mark| !mark.owned && !mark.keep;
    // The scope of a kind that is not served is only assumed.
    let mut desired = survey.children.values().filter(|child| !matches!(child.state, State::Unserved(_)));
    pass.served.bundle.sources.iter().any(|template| template.hook.is_some() || !template.after.is_empty())
        || desired.any(|child| out_of_reach(&child.desired.mark))
        || pass.world.children().any(|(_, _, mark)| out_of_reach(mark))
}
