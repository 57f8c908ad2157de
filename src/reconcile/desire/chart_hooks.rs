//! Which hook of a chart is to run now. They run one at a time, by weight and then by name.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::draft::{self, Draft};
use super::drafts::DesiredRelease;
use super::retention::holds_data;
use crate::helm::HookEvent;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::project::Update;
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::judge::Verdict;
use crate::reconcile::loops::REST_AFTER_FAILURE;
use crate::reconcile::observe::Observed;
use crate::reconcile::policies::is_awaited_hook;
use crate::reconcile::release::{Draws, HookFailure, ReleaseRecord, Stage, deletion_run};
use crate::reconcile::setup::Setup;

pub struct Hooks<'a, 'b> {
    setup: Setup<'b>,
    observed: &'b Observed<'b>,
    ordinary: &'b [Draft<'a>],
    /// In the order in which they run.
    all: Vec<Draft<'a>>,
}

/// What a record calls a hook.
fn key(event: HookEvent, hook: &Draft) -> String {
    format!("{} {}", event.name(), hook.id.qualified())
}

impl<'a, 'b> Hooks<'a, 'b> {
    pub fn new(setup: Setup<'b>, observed: &'b Observed, ordinary: &'b [Draft<'a>], mut all: Vec<Draft<'a>>) -> Self {
        all.sort_by_cached_key(|draft| (draft.chart_hook().map(|hook| hook.weight), draft.id.name().to_owned()));
        for draft in &mut all {
            if is_awaited_hook(&draft.id) || draft.chart_hook().is_some_and(|hook| hook.goes_after_success) {
                draft.keep = None;
            }
            // Helm deletes a hook to make it anew. What is kept or holds data is changed in place.
            if draft.keep == Some(true) || holds_data(&draft.id) || draft.id.is_crd() {
                draft.policy.to_mut().update = Update::Apply;
            }
        }
        Self { setup, observed, ordinary, all }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn has_any_for_deletion(&self) -> bool {
        self.events().any(HookEvent::is_deletion)
    }

    pub fn has_any_for_changes(&self) -> bool {
        self.events().any(|event| !event.is_deletion())
    }

    fn events(&self) -> impl Iterator<Item = HookEvent> {
        self.all.iter().filter_map(Draft::chart_hook).flat_map(|hook| hook.events.iter().copied())
    }

    /// The entries of a record's `done` that are for post-install hooks.
    pub fn done_of_install(&self, record: &ReleaseRecord) -> BTreeSet<String> {
        let keys = self.all.iter().map(|hook| key(HookEvent::PostInstall, hook));
        keys.filter(|key| record.done.contains(key)).collect()
    }

    /// The hooks of an event, each as a draft for this run. One with the name of an ordinary child is left out.
    fn of(&self, event: HookEvent, run: &str) -> Vec<Draft<'a>> {
        let mut seen = BTreeSet::new();
        let mut hooks = Vec::new();
        for draft in self.all.iter().filter(|draft| draft.chart_hook().is_some_and(|hook| hook.events.contains(&event)))
        {
            let is_ordinary = self.observed.inventory.child(&draft.id).is_some_and(|child| {
                let is_wanted = self.ordinary.iter().any(|other| other.id == draft.id);
                child.mark.chart_hook.is_none() && (is_wanted || child.mark.source != draft.source)
            });
            if !is_ordinary && seen.insert(&draft.id) {
                let hook_run = (draft.policy.update == Update::Once).then(|| run.to_owned());
                hooks.push(Draft { hook_run, ..draft.clone() });
            }
        }
        hooks
    }

    /// The hooks of the event that is due, up to the first that has yet to succeed. Their objects are the only record.
    pub fn for_deletion(&self) -> Vec<Draft<'a>> {
        let Some(event) = self.observed.chart_hooks_due else { return Vec::new() };
        let mut hooks = self.of(event, &deletion_run(event, self.observed.parent));
        let current = hooks.iter().position(|hook| !self.has_succeeded(hook));
        hooks.truncate(current.filter(|_| self.setup.mode.waits_for_chart_hooks()).map_or(usize::MAX, |at| at + 1));
        // The garbage collector would take them from under a foreground deletion.
        hooks.iter_mut().for_each(|hook| hook.policy.to_mut().is_unowned = true);
        hooks
    }

    /// Takes the record as far as the cluster shows it to have come, and returns the hooks that are to be written.
    pub fn advance(&self, mut record: ReleaseRecord, release: &mut DesiredRelease) -> Vec<Draft<'a>> {
        let overtaken = record.overtaken_runs.iter().flat_map(|run| self.of(HookEvent::PostInstall, run));
        let succeeded = overtaken.filter(|hook| is_awaited_hook(&hook.id) && self.has_succeeded(hook));
        record.done.extend(succeeded.map(|hook| key(HookEvent::PostInstall, &hook)));
        let mut wanted = match self.setup.mode.waits_for_chart_hooks() {
            true => Vec::from_iter(self.next(&mut record, release)),
            false => self.all_owed(&record),
        };
        if let Some(draws) = &release.draws
            && draws.has_renewals()
            && record.owed.is_empty()
        {
            wanted.extend(self.with_renewals(draws));
        }
        release.record = Some(record);
        wanted
    }

    /// The Secrets and ConfigMaps that hooks have left with a certificate that is renewed since. Only that changes.
    fn with_renewals(&self, draws: &Draws) -> Vec<Draft<'a>> {
        let renewed = |hook: &Draft<'a>| {
            let live = self.observed.inventory.child(&hook.id).filter(|live| live.mark.chart_hook.is_some())?.object;
            let mut data = live["data"].clone();
            draws.show_renewals(&mut data);
            (data != live["data"] && !live.is_terminating()).then(|| {
                let mut draft = hook.clone();
                draft.object["data"] = data;
                draft.policy.to_mut().update = Update::Apply;
                draft.hash = draft::hash(&draft.object, &draft.policy);
                draft
            })
        };
        let mut seen = BTreeSet::from_iter(self.ordinary.iter().map(|draft| &draft.id));
        let holders = self.all.iter().filter(|hook| hook.id.is("", "Secret") || hook.id.is("", "ConfigMap"));
        holders.filter(|hook| seen.insert(&hook.id)).filter_map(renewed).collect()
    }

    fn all_owed(&self, record: &ReleaseRecord) -> Vec<Draft<'a>> {
        let events = record.owed.iter().filter_map(|stage| stage.event());
        let mut seen = BTreeSet::from_iter(self.ordinary.iter().map(|draft| draft.id.clone()));
        let owed = |event| {
            self.of(event, &record.run(event)).into_iter().filter(move |hook| !record.done.contains(&key(event, hook)))
        };
        events.flat_map(owed).filter(|hook| seen.insert(hook.id.clone())).collect()
    }

    fn next(&self, record: &mut ReleaseRecord, release: &mut DesiredRelease) -> Option<Draft<'a>> {
        while let Some(&stage) = record.owed.first() {
            let Some(event) = stage.event() else {
                let has_hooks_after = record
                    .owed
                    .iter()
                    .filter_map(|later| later.event())
                    .any(|event| self.events().any(|own| own == event));
                if (stage == Stage::Install || has_hooks_after)
                    && !self.ordinary.iter().all(|draft| self.is_applied(draft))
                {
                    return None;
                }
                record.owed.remove(0);
                continue;
            };
            let run = record.run(event);
            for hook in self.of(event, &run) {
                if record.done.contains(&key(event, &hook)) || self.has_succeeded(&hook) {
                    record.done.extend(is_awaited_hook(&hook.id).then(|| key(event, &hook)));
                    continue;
                }
                release.current_run = Some(run);
                release.awaited_hook = matches!(stage, Stage::PreInstall | Stage::PreUpgrade).then(|| hook.id.clone());
                return (!self.rest_after_failure(event, &hook, record, release)).then_some(hook);
            }
            record.owed.remove(0);
            record.done.retain(|key| !key.starts_with(event.name()));
            record.failure = None;
            if stage == Stage::PostInstall {
                record.overtaken_runs.clear();
            }
        }
        None
    }

    /// Records the failure of a hook whose object is not to stay, which would otherwise run without a pause. Returns
    /// whether the hook is resting.
    fn rest_after_failure(
        &self,
        event: HookEvent,
        hook: &Draft,
        record: &mut ReleaseRecord,
        release: &mut DesiredRelease,
    ) -> bool {
        let now = self.observed.now;
        let goes = hook.chart_hook().is_some_and(|hook| hook.goes_after_failure);
        let is_there = self.observed.inventory.child(&hook.id).is_some();
        let retry_at =
            |failure: &HookFailure| Timestamp::from_second(failure.at).ok()?.checked_add(REST_AFTER_FAILURE).ok();
        record
            .failure
            .take_if(|failure| failure.hook != key(event, hook) || (!is_there && retry_at(failure) <= Some(now)));
        if record.failure.is_none()
            && goes
            && let Some(Verdict::Failed(message)) = self.verdict(hook)
        {
            record.failure = Some(HookFailure { hook: key(event, hook), message, at: now.as_second() });
        }
        let Some(failure) = &record.failure else { return false };
        let message = format!(
            "the {} hook {} {}; it runs again after five minutes, or at the next change",
            event.name(),
            hook.id,
            failure.message
        );
        release.failure = Some(Blocker::stalled(Reason::ChildFailed, message));
        release.failed_hook = Some(hook.id.clone());
        release.wake_at = release.wake_at.into_iter().chain(retry_at(failure).filter(|at| *at > now)).min();
        true
    }

    /// The object of this very run, live or just gone.
    fn object_of(&self, hook: &Draft) -> Option<Object> {
        let inventory = self.observed.inventory;
        let object = inventory.object(&hook.id).or(inventory.departed(&hook.id))?;
        Mark::of(object, self.observed.parent).filter(|mark| mark.run == hook.hook_run).map(|_| object.as_if_staying())
    }

    fn verdict(&self, hook: &Draft) -> Option<Verdict> {
        self.setup.judge(&self.observed.variables.context).child(&self.object_of(hook)?, &hook.policy).ok()
    }

    fn has_succeeded(&self, hook: &Draft) -> bool {
        match &hook.hook_run {
            None => self.is_applied(hook),
            Some(_) if !is_awaited_hook(&hook.id) => {
                self.observed.inventory.child(&hook.id).is_some() && self.object_of(hook).is_some()
            }
            run => {
                self.verdict(hook).is_some_and(|verdict| verdict.is_ready())
                    || self.observed.ledger.get(&hook.id).is_some_and(|entry| entry.done == *run)
            }
        }
    }

    fn is_applied(&self, draft: &Draft) -> bool {
        let child = self.observed.inventory.child(&draft.id).filter(|child| !child.object.is_terminating());
        match draft.policy.update {
            // Both are written before anything else of the chart, and neither has this hash in its mark.
            _ if draft.policy.is_shared || self.observed.secrets.stores.contains_key(&draft.id) => true,
            Update::Apply | Update::Recreate => child.is_some_and(|child| child.mark.hash == draft.hash),
            Update::CreateOnly => child.is_some(),
            Update::Once => {
                child.is_some() || self.observed.ledger.get(&draft.id).is_some_and(|entry| entry.done.is_some())
            }
        }
    }
}
