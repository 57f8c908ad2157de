//! What a plan rests on.

use crate::model::identity::ObjectId;
use crate::model::json::take;
use crate::model::managed_fields;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::project::Policy;
use crate::reconcile::attempts::Attempts;
use crate::reconcile::desire::Desired;
use crate::reconcile::judge::Judge;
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

    pub fn policy(self, mark: &Mark) -> &'a Policy {
        self.setup.bundle().policy(&mark.source)
    }

    /// Which fields yop owned after its last apply to a child.
    pub fn fingerprint(self, id: &ObjectId, policy: &Policy) -> Option<String> {
        match self.attempts.applied(id) {
            Some(applied) => Some(managed_fields::fingerprint(applied, &policy.ignore)),
            None => self.observed.ledger.get(id)?.fingerprint.clone(),
        }
    }

    /// The run of an `update: once` child that has succeeded, by the newest evidence there is.
    pub fn succeeded_run(self, id: &ObjectId) -> Option<String> {
        let inventory = self.observed.inventory;
        let live = || inventory.child(id).and_then(|child| self.run_if_succeeded(child.object, child.mark));
        let departed = || {
            let object = inventory.departed(id)?;
            self.run_if_succeeded(object, &Mark::of(object, self.observed.parent)?)
        };
        live().or_else(departed).or_else(|| self.observed.ledger.get(id)?.done.clone())
    }

    fn run_if_succeeded(self, object: &Object, mark: &Mark) -> Option<String> {
        let run = mark.run.as_ref()?;
        let mut object = object.clone();
        // A TTL removes a finished Job in the foreground. The Job has succeeded all the same.
        if object.is_terminating() {
            take(object.edit(), "/metadata", "deletionTimestamp");
        }
        self.judge().has_succeeded(&object, self.policy(mark)).then(|| run.clone())
    }
}
