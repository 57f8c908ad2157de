//! `status.children`: the next ledger, and beside each of its entries what is reported about that child.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::model::identity::{ObjectId, ObjectRef};
use crate::model::record::Record;
use crate::model::write::Verb;
use crate::project::Policy;
use crate::reconcile::desire::Retention;
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::judge::Verdict;
use crate::reconcile::ledger::LedgerEntry;
use crate::reconcile::observe::{NoResult, last_rotation};
use crate::reconcile::placement::check_watched;
use crate::reconcile::plan::{Facts, Plan, PlannedChild, used_by_old_pods};

/// A record for every child that is wanted, that exists, or that must not be forgotten.
pub fn records(plan: &Plan) -> Vec<Record> {
    if let Some(survey) = &plan.survey {
        return survey.records.clone();
    }
    let mut records = Vec::new();
    let mut holding = BTreeSet::new();
    for PlannedChild { desired, state } in plan.in_order() {
        let source = &desired.mark.source;
        let mut entry = ledger_entry(plan.facts, desired.rendered.reference(), source, &desired.policy);
        if desired.mark.is_secret_store() && plan.facts.setup.bundle().has_switch_over && plan.has_switched_over() {
            entry.switched = last_rotation(&desired.rendered);
        }
        let is_first_to_hold = state.holds_back() && holding.insert(source);
        let holds_back = if is_first_to_hold { waiting_behind(plan, source) } else { BTreeMap::new() };
        records.push(Record {
            ready: state.is_ready(),
            message: state.message(),
            shared: desired.policy.is_shared,
            holds_back,
            ..entry.into_record()
        });
    }
    let retentions: BTreeMap<&ObjectId, Retention> =
        plan.facts.desired.unwanted.iter().map(|unwanted| (unwanted.child.id, unwanted.retention)).collect();
    for child in plan.facts.observed.inventory.children().filter(|child| !plan.children.contains_key(child.id)) {
        records.push(unplanned(plan, child, retentions.get(child.id).copied()));
    }
    records.extend(remembered(plan));
    records
}

/// The sources that have not rendered because of this one, however indirectly, each with those that it waits for.
fn waiting_behind(plan: &Plan, source: &String) -> BTreeMap<String, Vec<String>> {
    let is_awaited = |name: &&String| {
        plan.children_of(name).is_none_or(|mut children| children.any(|child| child.state.holds_back()))
    };
    let mut waiting = BTreeMap::new();
    let sources = plan.facts.setup.bundle().sources.iter().filter(|later| !later.is_hook());
    for later in sources.filter(|later| !plan.sources.contains_key(&*later.name)) {
        if later.after.iter().any(|earlier| earlier == source || waiting.contains_key(earlier)) {
            waiting.insert(later.name.clone(), later.after.iter().filter(is_awaited).cloned().collect());
        }
    }
    waiting
}

/// What the next reconcile must know about a child.
fn ledger_entry(facts: Facts, child: ObjectRef, source: &str, policy: &Policy) -> LedgerEntry {
    let id = child.id();
    let recorded = facts.observed.ledger.get(&id);
    let live = facts.observed.inventory.child(&id);
    let is_going = match live {
        Some(live) => live.object.is_terminating(),
        None => facts.attempts.last(&id, Verb::Delete).is_some(),
    };
    let mut done = facts.succeeded_run(&id);
    let result = done.clone().and_then(|run| facts.observed.results.get(&(id.clone(), run)));
    // A success is recorded together with its result, for as long as the Job is there to show it later.
    let is_recorded = recorded.is_some_and(|entry| entry.done == done);
    if !is_recorded && live.is_some() && matches!(result, Some(Err(NoResult::Unread(_)))) {
        done = None;
    }
    let lacks_result = matches!(result, Some(Err(why)) if !matches!(why, NoResult::Unread(_)));
    LedgerEntry {
        is_repeatable: lacks_result && live.is_some_and(|live| !live.object.has_ttl()),
        existed: live.is_some() || recorded.is_some_and(|entry| entry.existed),
        // Without a fingerprint, the child's return is not reported as repaired drift.
        fingerprint: if is_going { None } else { facts.fingerprint(&id, policy) },
        done,
        result: result.and_then(|result| Some(result.as_ref().ok()?.text.clone())),
        switched: recorded.and_then(|entry| entry.switched.clone()),
        order: facts.order(&id),
        uses: live.and_then(|live| used_by_old_pods(facts, live)),
        source: source.to_owned(),
        child,
    }
}

/// Whether it is known which objects a source gives. One that has left the bundle gives none.
fn has_rendered(plan: &Plan, source: &str) -> bool {
    plan.sources.contains_key(source) || plan.facts.setup.bundle().source(source).is_none()
}

/// A live child that the plan has no decision for: it is no longer rendered, or its source has not rendered.
fn unplanned(plan: &Plan, child: LiveChild, retention: Option<Retention>) -> Record {
    let LiveChild { object, mark, .. } = child;
    let policy = &plan.facts.policy(child.id, mark);
    let observed = plan.facts.observed;
    let is_converging = !plan.sources.is_empty() && !observed.parent.is_terminating();
    // Nothing else in the record would show later that this child had existed.
    let is_being_lost = observed.hooks_are_due && observed.parent.is_terminating() && object.is_terminating();
    let leftover = is_being_lost
        || (is_converging && (has_rendered(plan, &mark.source) || mark.hook || mark.chart_hook.is_some()));
    let verdict =
        plan.facts.judge().child(object, policy).unwrap_or_else(|problem| Verdict::Waiting(problem.for_status()));
    let fate = |retention| match (retention, plan.held.get(child.id)) {
        (Retention::Kept | Retention::Released, _) => ", and is kept".to_owned(),
        (Retention::UntilTeardown, _) => "; it stays until the resource goes, or until you delete it".to_owned(),
        (Retention::FeedsBack, _) => {
            ", but only because an input finds it; it stays, or it would be made and pruned in a loop".to_owned()
        }
        (_, Some(hold)) => format!("; it stays until {hold}"),
        (Retention::Prunable | Retention::UntilItEnds, None) => ", and is to be pruned".to_owned(),
    };
    let message = match retention.filter(|_| leftover && !object.is_terminating()) {
        None => verdict.remark().map(str::to_owned),
        Some(_) if mark.chart_hook.is_some() => Some("is a hook that has had its turn".to_owned()),
        Some(retention) => Some(format!("is no longer rendered{}", fate(retention))),
    };
    let entry = ledger_entry(plan.facts, object.reference(), &mark.source, policy);
    Record { ready: verdict.is_ready(), message, leftover, ..entry.into_record() }
}

/// The children in the ledger that are neither wanted nor seen, and that it must keep all the same.
fn remembered(plan: &Plan) -> Vec<Record> {
    let Facts { setup, observed, .. } = plan.facts;
    let is_unseen = |id: &ObjectId| !plan.children.contains_key(id) && observed.inventory.child(id).is_none();
    let last_reported = LazyCell::new(|| {
        BTreeMap::from_iter(Record::all(observed.parent).map(|record| (record.reference().id(), record)))
    });
    let lost = plan.facts.lost_to_hooks();
    let mut records = Vec::new();
    for (id, old) in observed.ledger.entries().filter(|(id, _)| is_unseen(id)) {
        let policy = &plan.facts.recorded_policy(id, &old.source);
        let entry = ledger_entry(plan.facts, old.child.clone(), &old.source, policy);
        let has_run = entry.done.is_some();
        let is_out_of_sight =
            !observed.inventory.is_fully_listed(&id.group_kind()) || check_watched(setup, id.namespace()).is_err();
        let is_due_hook = policy.hook.is_some() && observed.parent.is_terminating();
        let may_be_wanted_again = !has_rendered(plan, &old.source) && (has_run || is_due_hook);
        if has_run && plan.sources.get(&*old.source).is_some_and(|objects| objects.is_empty()) {
            let message = Some("has run, and is no longer rendered".to_owned());
            records.push(Record { ready: true, leftover: true, message, ..entry.into_record() });
        } else if lost.contains(&id) {
            let message = Some("went before the delete hooks were over".to_owned());
            records.push(Record { leftover: true, message, ..entry.into_record() });
        } else if (is_out_of_sight && entry.existed) || may_be_wanted_again {
            let Record { ready, message, leftover, .. } = last_reported.get(id).cloned().unwrap_or_default();
            records.push(Record { ready, message, leftover, ..entry.into_record() });
        }
    }
    records
}
