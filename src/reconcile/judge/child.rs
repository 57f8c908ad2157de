//! A child's verdict: from the bundle's rules, or else from what yop knows about its kind.

use super::rules::{Judge, out_of_date};
use super::verdict::Verdict;
use super::{builtin, evidence};
use crate::model::diagnostic::Diagnostic;
use crate::model::kinds;
use crate::model::object::Object;
use crate::project::{Checks, KnownKind, Policy, Update, known_kinds};

impl Judge<'_> {
    pub fn child(&self, object: &Object, policy: &Policy) -> Result<Verdict, Diagnostic> {
        let Checks { ready, failed } = &policy.checks;
        // No controller looks at some objects, such as a suspended one, so their status may never catch up.
        let needs_no_status = || {
            let known = self.known(object).filter(|_| ready.is_none() && !object.is_terminating());
            known.is_some_and(|known| known.checks.ready.as_ref().is_some_and(Vec::is_empty))
        };
        if let Some(verdict) = out_of_date(object) {
            return Ok(if !kinds::is_builtin(&object.kind()) && needs_no_status() { Verdict::Ready } else { verdict });
        }
        if let Some(verdict) = self.failure(failed, object)? {
            return Ok(verdict);
        }
        let builtin = self.without_rules(object, policy.update == Update::Once)?;
        // The children go once a hook is ready, so no rule may call one ready that has not come to its end.
        let is_unfinished_hook = policy.hook.is_some() && is_job_or_pod(object) && !builtin.is_ready();
        let Some(ready) = ready.as_ref().filter(|_| !is_unfinished_hook) else { return Ok(builtin) };
        Ok(match self.all(ready, object)? {
            Verdict::Waiting(_) if failed.is_empty() && matches!(builtin, Verdict::Failed(_)) => builtin,
            verdict => verdict,
        })
    }

    /// `to_completion`: the object is meant to end, not to keep running.
    fn without_rules(&self, object: &Object, to_completion: bool) -> Result<Verdict, Diagnostic> {
        if let Some(verdict) = builtin::verdict(object, to_completion) {
            return Ok(verdict);
        }
        let kind = object.kind();
        if self.project.managed_kind(&kind).is_some() {
            return Ok(evidence::verdict(object, true));
        }
        // Most children are plain data, and a project with no others need not load the table.
        if ["", "rbac.authorization.k8s.io"].contains(&kind.group()) && object["status"].is_null() {
            return Ok(Verdict::Ready);
        }
        if let Some(known) = self.known(object) {
            return self.by_table(known, object);
        }
        Ok(match evidence::verdict(object, false) {
            Verdict::Exists if kinds::is_builtin(&kind) => Verdict::Ready,
            verdict => verdict,
        })
    }

    /// The entry of the table that is for this object.
    fn known(&self, object: &Object) -> Option<&'static KnownKind> {
        let kind = object.kind();
        let mut entries = known_kinds(&kind);
        entries.find(|known| known.when.iter().all(|rule| self.holds(rule, object) == Ok(true)))
    }

    fn by_table(&self, known: &KnownKind, object: &Object) -> Result<Verdict, Diagnostic> {
        if let Some(verdict) = self.failure(&known.checks.failed, object)? {
            return Ok(verdict);
        }
        Ok(match self.all(known.checks.ready.as_deref().unwrap_or_default(), object)? {
            Verdict::Waiting(why) if !known.holds_back => Verdict::Lagging(why),
            verdict => verdict,
        })
    }

    /// How far something that runs to an end has got, whatever its `ready` rules settle for.
    fn run(&self, object: &Object, policy: &Policy) -> Result<Verdict, Diagnostic> {
        if is_job_or_pod(object) { self.without_rules(object, true) } else { self.child(object, policy) }
    }

    pub fn is_running(&self, object: &Object, policy: &Policy) -> bool {
        matches!(self.run(object, policy), Ok(Verdict::Waiting(_)))
    }

    pub fn has_succeeded(&self, object: &Object, policy: &Policy) -> bool {
        let is_ready = |verdict: Result<Verdict, _>| verdict.is_ok_and(|verdict| verdict.is_ready());
        is_ready(self.run(object, policy)) && is_ready(self.child(object, policy))
    }
}

fn is_job_or_pod(object: &Object) -> bool {
    object.is("batch", "Job") || object.is("", "Pod")
}
