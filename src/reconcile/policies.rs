//! The policy of one object: that of its source, with the entries of `objects` that match it.

use std::borrow::Cow;

use super::render::{Rendered, evaluate_text};
use crate::helm::Role;
use crate::jinja::Context;
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::ObjectId;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::{helm_marks, kinds};
use crate::project::{Bundle, Checks, ObjectFilter, Policy, Source, Update};

#[derive(Clone, Copy)]
pub struct Policies<'a, 'c> {
    pub bundle: &'a Bundle,
    /// What a `name` in a filter sees.
    pub context: &'c Context,
}

impl<'a> Policies<'a, '_> {
    pub fn picks(self, filter: &ObjectFilter, id: &ObjectId) -> Result<bool, Diagnostic> {
        if filter.kind.as_ref().is_some_and(|kind| *kind != id.kind()) {
            return Ok(false);
        }
        let name = evaluate_text(self.bundle, filter.name.as_ref(), self.context)?;
        Ok(filter.name.is_none() || name.as_deref() == Some(id.name()))
    }

    /// The policy that the bundle gives an object of the source of this name.
    pub fn written(self, source: &str, id: &ObjectId) -> Result<Cow<'a, Policy>, Diagnostic> {
        let mut policy = Cow::Borrowed(self.bundle.policy(source));
        for entry in self.bundle.source(source).into_iter().flat_map(|source| &source.objects) {
            if self.picks(&entry.filter, id)? {
                entry.lay_over(policy.to_mut());
            }
        }
        Ok(policy)
    }

    /// The same for judging a live child. If a filter fails, so does the rendering, which says why.
    pub fn of_child(self, id: &ObjectId, mark: &Mark) -> Cow<'a, Policy> {
        let policy = self.written(&mark.source, id).unwrap_or(Cow::Borrowed(self.bundle.policy(&mark.source)));
        if mark.chart_hook.is_some() { Cow::Owned(of_hook(id, &policy)) } else { policy }
    }

    /// The policy of an object that is rendered. In a chart, what it is and what the resource asks for count too.
    pub fn of_rendered(
        self,
        source: &Source,
        rendered: &Rendered,
        parent: &Object,
    ) -> Result<Cow<'a, Policy>, Diagnostic> {
        let id = rendered.reference.id();
        let mut policy = self.written(&source.name, &id)?;
        match rendered.from_chart.as_ref().map(|from| &from.role) {
            None => {}
            Some(Role::Definition) => policy = Cow::Owned(policy.shared()),
            Some(Role::Hook(_)) => policy = Cow::Owned(of_hook(&id, &policy)),
            Some(Role::Ordinary) if policy.update != Update::Apply => {}
            // To put it back as soon as its time to live is over would run it without end.
            Some(Role::Ordinary) if id.is("batch", "Job") && rendered.object.has_ttl() => {
                *policy.to_mut() = Policy { update: Update::Once, ignore: Vec::new(), ..Policy::clone(&policy) };
            }
            // Deleting another operator's resource may delete its data.
            Some(Role::Ordinary) if is_forced(source, parent) && kinds::is_builtin(&rendered.reference.kind) => {
                policy.to_mut().update = Update::Recreate;
            }
            Some(Role::Ordinary) => {}
        }
        Ok(policy)
    }
}

fn is_forced(source: &Source, parent: &Object) -> bool {
    source.chart().is_some_and(|chart| chart.is_sole()) && helm_marks::is_set(parent, helm_marks::UPGRADE_FORCE)
}

/// Whether a chart's hook must succeed before the next one starts. Helm waits only for Jobs and Pods.
pub fn is_awaited_hook(id: &ObjectId) -> bool {
    id.is_job_or_pod()
}

fn of_hook(id: &ObjectId, written: &Policy) -> Policy {
    Policy {
        checks: Checks { ready: (!is_awaited_hook(id)).then(Vec::new), failed: Vec::new() },
        update: Update::Once,
        keep: written.keep.clone(),
        adopt: written.adopt,
        cross_namespace: written.cross_namespace,
        ..Policy::default()
    }
}
