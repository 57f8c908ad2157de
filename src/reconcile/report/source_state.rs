//! What a bundle's own conditions and status fields see of a source.

use crate::helm::Role;
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::ObjectId;
use crate::model::object::Object;
use crate::model::record::Record;
use crate::project::{ObjectFilter, Source, Update};
use crate::reconcile::blocker::Blocker;
use crate::reconcile::desire::DesiredObject;
use crate::reconcile::judge::Verdict;
use crate::reconcile::plan::{Facts, Plan, PlannedChild};
use crate::reconcile::render::{evaluate_text, without_secret_data};

/// A source's live objects, or those of them that a filter picks, without any Secret's data, and what they come to.
pub struct SourceState {
    pub objects: Vec<Object>,
    /// Its text is a whole sentence.
    pub verdict: Verdict,
    /// The objects are what the current generation asks for.
    pub is_applied: bool,
    /// Its run has succeeded and was removed, so what status took from it stays as it is.
    pub is_spent: bool,
}

/// The state of all objects of a source.
pub fn whole(plan: &Plan, source: &Source) -> SourceState {
    source_state(plan, source, &|_| true)
}

/// The state of those objects of a source that a condition's or a field's `kind` and `name` pick.
/// `None` if the filter picks them all.
pub fn picked(plan: &Plan, source: &str, filter: &ObjectFilter) -> Result<Option<SourceState>, Diagnostic> {
    let Facts { setup, observed, .. } = plan.facts;
    let Some(source) = setup.bundle().source(source).filter(|_| !filter.picks_all()) else { return Ok(None) };
    let name = evaluate_text(setup.bundle(), filter.name.as_ref(), &observed.resource.context)?;
    let picks = |id: &ObjectId| {
        filter.kind.as_ref().is_none_or(|kind| *kind == id.kind())
            && (filter.name.is_none() || name.as_deref() == Some(id.name()))
    };
    let mut state = source_state(plan, source, &picks);
    if state.is_applied && state.objects.is_empty() && !state.is_spent {
        state.verdict = Verdict::Waiting(format!("{} has no such object", source.name));
    }
    Ok(Some(state))
}

fn source_state(plan: &Plan, source: &Source, picks: &dyn Fn(&ObjectId) -> bool) -> SourceState {
    if let Some(survey) = plan.survey.as_ref().filter(|_| !source.is_hook()) {
        return surveyed_state(plan, &survey.records, source, picks);
    }
    let observed = plan.facts.observed;
    let name = &source.name;
    let verdict = match plan.children_of(name) {
        Some(children) => {
            let picked = children.filter(|child| picks(&child.desired.id));
            let blockers = Vec::from_iter(picked.filter_map(PlannedChild::blocker));
            match Blocker::foremost(&blockers) {
                None => Verdict::Ready,
                Some(blocker) if blocker.is_stalled() => Verdict::Failed(blocker.message.clone()),
                Some(blocker) => Verdict::Waiting(blocker.message.clone()),
            }
        }
        None if observed.parent.is_terminating() => Verdict::Waiting("the resource is being deleted".to_owned()),
        None if source.is_hook() => Verdict::Waiting(format!("the hook {name} runs only when the resource is deleted")),
        None => Verdict::Waiting(format!(
            "the {} {name} has not rendered, so its objects are not judged; see Ready",
            if source.chart().is_some() { "chart" } else { "template" }
        )),
    };
    let rendered = plan.sources.get(&**name).copied();
    let shared = |id: &ObjectId| {
        let is_shared = |one: &&DesiredObject| one.policy.is_shared && one.role() != Some(&Role::Definition);
        observed.shared_object(&plan.facts.desired.objects.get(id).filter(is_shared)?.rendered.reference())
    };
    let mut objects = observed.inventory.children_of(name, rendered, shared);
    objects.retain(|object| picks(&object.id()));
    let runs_once = |id: &ObjectId| plan.facts.recorded_policy(id, name).update == Update::Once;
    let recorded = observed.ledger.entries().filter(|(_, entry)| entry.source == *name).map(|(id, _)| id);
    let mut runs = recorded.filter(|id| picks(id) && runs_once(id) && rendered.is_none_or(|ids| ids.contains(id)));
    let mut is_spent = false;
    if objects.is_empty()
        && let Some(id) = runs.find(|id| plan.facts.succeeded_run(id).is_some())
    {
        // A Job with a short TTL may go before any reconcile has seen its end.
        objects.extend(plan.facts.departed_run(id).map(|(object, _)| object.clone()));
        is_spent = objects.is_empty();
    }
    for object in objects.iter_mut().filter(|object| runs_once(&object.id())) {
        *object = object.as_if_staying();
    }
    SourceState {
        is_spent,
        objects: objects.iter().map(without_secret_data).collect(),
        verdict,
        is_applied: plan.is_applied(name),
    }
}

/// The same as [`source_state`], for a resource whose children are those of an earlier release.
fn surveyed_state(plan: &Plan, records: &[Record], source: &Source, picks: &dyn Fn(&ObjectId) -> bool) -> SourceState {
    let own = records.iter().filter(|one| one.source == source.name && !one.leftover && picks(&one.reference().id()));
    let live = own.clone().filter_map(|record| plan.facts.observed.shared_object(&record.reference()));
    let objects = Vec::from_iter(live.map(without_secret_data));
    let why = |one: &Record| format!("{} {}", one.reference().id(), one.message.as_deref().unwrap_or_default());
    SourceState {
        is_spent: objects.is_empty() && own.clone().any(|record| record.done.is_some()),
        verdict: own.clone().find(|one| !one.ready).map_or(Verdict::Ready, |one| Verdict::Waiting(why(one))),
        objects,
        is_applied: true,
    }
}
