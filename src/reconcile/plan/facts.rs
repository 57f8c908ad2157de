//! What a plan rests on.

use std::borrow::Cow;

use crate::model::coverage::owns_all;
use crate::model::identity::ObjectId;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::{list_order, managed_fields, marks};
use crate::project::{Policy, Update};
use crate::reconcile::attempts::Attempts;
use crate::reconcile::desire::Desired;
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::judge::{Judge, Verdict};
use crate::reconcile::ledger::LedgerEntry;
use crate::reconcile::observe::Observed;
use crate::reconcile::setup::Setup;
use crate::reconcile::waves::OpenSources;

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub setup: Setup<'a>,
    pub observed: &'a Observed<'a>,
    pub desired: &'a Desired<'a>,
    pub attempts: &'a Attempts,
    pub open: &'a OpenSources,
}

impl<'a> Facts<'a> {
    /// The judge of children. Its rules see what templates see, but for `children`.
    pub fn judge(self) -> Judge<'a> {
        self.setup.judge(&self.observed.variables.context)
    }

    pub fn policy(self, id: &ObjectId, mark: &Mark) -> Cow<'a, Policy> {
        self.observed.policies(self.setup).of_child(id, mark)
    }

    /// The policy of a child that only the ledger knows.
    pub fn recorded_policy(self, id: &ObjectId, source: &str) -> Cow<'a, Policy> {
        self.policy(id, &Mark { source: source.to_owned(), ..Mark::default() })
    }

    /// Which fields yop owned after its last apply to a child.
    pub fn fingerprint(self, id: &ObjectId, policy: &Policy) -> Option<String> {
        match self.attempts.applied(id) {
            Some(applied) => Some(managed_fields::fingerprint(applied, &policy.ignore)),
            None => {
                let recorded = self.observed.ledger.get(id).and_then(|entry| entry.fingerprint.clone());
                recorded.or_else(|| self.inferred_fingerprint(id, policy))
            }
        }
    }

    /// A parent of another's kind has its ledger only in memory. After a restart, a child that is marked with this very
    /// rendering is untouched if yop still owns every field of it. If not, it gets a fingerprint that fits no object.
    fn inferred_fingerprint(self, id: &ObjectId, policy: &Policy) -> Option<String> {
        let desired = self.desired.objects.get(id).filter(|_| !self.setup.served.manages_status())?;
        let live = self.observed.inventory.child(id).filter(|live| *live.mark == desired.mark)?.object;
        let is_untouched = owns_all(live, &desired.owned_part(self.observed.parent));
        Some(if is_untouched { managed_fields::fingerprint(live, &policy.ignore) } else { "drifted".to_owned() })
    }

    /// The order that the child's lists had after yop's last apply, if that was not the rendering's.
    pub fn order(self, id: &ObjectId) -> Option<String> {
        match self.attempts.applied(id).and_then(|applied| Some((applied, self.desired.objects.get(id)?))) {
            Some((applied, desired)) => list_order::hash(&desired.rendered, applied),
            None => self.observed.ledger.get(id)?.order.clone(),
        }
    }

    /// Whether a run is known to be this very parent's, and not that of an earlier one of the same name.
    pub fn is_own(self, id: &ObjectId, object: &Object, mark: &Mark) -> bool {
        let parent = self.observed.parent;
        match marks::owner_uids(object, parent)[..] {
            [] if mark.hook => mark.run == Some(Mark::hook_run(parent)),
            // Its `run` is made from the parent's UID.
            [] if mark.chart_hook.is_some() => true,
            [] => {
                self.attempts.applied(id).is_some() || self.observed.ledger.get(id).is_some_and(|entry| entry.existed)
            }
            _ => !marks::is_of_predecessor(object, parent),
        }
    }

    /// The last state of a run of this parent's that has just gone.
    pub fn departed_run(self, id: &ObjectId) -> Option<(&'a Object, Mark)> {
        let object = self.observed.inventory.departed(id)?;
        let mark = Mark::of(object, self.observed.parent).filter(|mark| mark.run.is_some())?;
        self.is_own(id, object, &mark).then_some((object, mark))
    }

    /// The run of an `update: once` child that has succeeded, by the newest evidence there is.
    pub fn succeeded_run(self, id: &ObjectId) -> Option<String> {
        self.last_success(id).filter(|run| !self.is_to_be_repeated(id, run))
    }

    /// Whether somebody has deleted a Job after status said that this would run it again.
    fn is_to_be_repeated(self, id: &ObjectId, run: &String) -> bool {
        let is_reported = |entry: &LedgerEntry| entry.done.as_ref() == Some(run) && entry.is_repeatable;
        self.observed.ledger.get(id).is_some_and(is_reported)
            && self.observed.results.get(&(id.clone(), run.clone())).is_some_and(Result::is_err)
            && self
                .observed
                .inventory
                .child(id)
                .is_none_or(|live| self.run_if_succeeded(live.object, live.mark).is_none())
    }

    fn last_success(self, id: &ObjectId) -> Option<String> {
        let live = || {
            let LiveChild { object, mark, .. } =
                self.observed.inventory.child(id).filter(|child| child.mark.run.is_some())?;
            // A Job that a restore has brought back counts too, though nothing but its name ties it to the parent.
            let may_be_restored = !object.is_terminating() && !marks::is_of_predecessor(object, self.observed.parent);
            self.run_if_succeeded(object, mark).filter(|_| may_be_restored || self.is_own(id, object, mark))
        };
        let departed = || self.departed_run(id).and_then(|(object, mark)| self.run_if_succeeded(object, &mark));
        let recorded = || self.observed.ledger.get(id)?.done.clone();
        // A watch that lags may only now report that an earlier run has gone. That must not repeat the wanted one.
        let is_wanted =
            |run: &String| self.desired.objects.get(id).is_some_and(|one| one.mark.run.as_ref() == Some(run));
        live().or_else(|| recorded().filter(is_wanted)).or_else(departed).or_else(recorded)
    }

    /// Why a run failed, if it has just gone or is going.
    pub fn failure_of_removed_run(self, id: &ObjectId) -> Option<String> {
        let going = self.observed.inventory.child(id).filter(|child| child.object.is_terminating());
        let going = going.filter(|child| self.is_own(id, child.object, child.mark));
        let (object, mark) = going.map(|child| (child.object, child.mark.clone())).or_else(|| self.departed_run(id))?;
        match self.judge().child(&object.as_if_staying(), &self.policy(id, &mark)) {
            Ok(Verdict::Failed(why)) => Some(why),
            _ => None,
        }
    }

    /// The children that have gone, or are going, though the delete hooks are not over.
    pub fn lost_to_hooks(self) -> Vec<&'a ObjectId> {
        let Observed { inventory, ledger, parent, hooks_are_due, .. } = self.observed;
        let is_lost = |(id, entry): &(&ObjectId, &LedgerEntry)| {
            let is_gone =
                inventory.object(id).map_or(inventory.is_fully_listed(&id.group_kind()), Object::is_terminating);
            is_gone && entry.existed && self.recorded_policy(id, &entry.source).update != Update::Once
        };
        let entries = ledger.entries().filter(|_| *hooks_are_due && parent.is_terminating());
        entries.filter(is_lost).map(|(id, _)| id).collect()
    }

    fn run_if_succeeded(self, object: &Object, mark: &Mark) -> Option<String> {
        let run = mark.run.as_ref()?;
        self.judge().has_succeeded(&object.as_if_staying(), &self.policy(&object.id(), mark)).then(|| run.clone())
    }
}
