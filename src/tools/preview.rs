//! What one resource comes to offline. `render`, `check` and `test` are built on this.

use jiff::Timestamp;
use serde_json::Value;

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::take;
use crate::model::marks;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::project::{Project, ServedKind};
use crate::reconcile::{MemoryBackend, Mode, Report, UnknownRendering};

#[derive(Clone, Copy)]
pub struct Preview<'a> {
    pub project: &'a Project,
    pub served: &'a ServedKind,
    pub resource: &'a Object,
    /// Inputs, and the live state of children.
    pub given: &'a [Object],
    /// Preview the resource's deletion, after its children are made.
    pub deleting: bool,
    pub now: Timestamp,
}

pub struct PreviewedObjects {
    /// Each object as its source gave it, with its mark.
    pub objects: Vec<(Mark, Object)>,
    pub unknown: Vec<UnknownRendering>,
}

impl Preview<'_> {
    fn run(&self, resource: &Object, mode: Mode) -> Report {
        let memory = MemoryBackend::new(self.project, self.served, resource, self.given);
        if self.deleting {
            memory.reconcile(Mode::PREVIEW, self.now);
            memory.delete_resource(self.now);
        }
        memory.reconcile(mode, self.now)
    }

    /// The children, also those that would wait for others.
    pub fn objects(&self) -> Result<PreviewedObjects, Vec<Diagnostic>> {
        // This shows what the templates say, whatever state the resource that was copied is in.
        let mut resource = self.resource.clone();
        take(resource.edit(), "/metadata/annotations", marks::PAUSED);
        take(resource.edit(), "/metadata", "deletionTimestamp");
        let report = self.run(&resource, Mode::PREVIEW);
        let mut problems = Vec::new();
        for blocker in report.blockers {
            if let Some(problem) = blocker.problem {
                problems.push(*problem);
            } else if blocker.reason.prevents_apply() {
                problems.push(Diagnostic::new(Code::ReconcileFailed, resource.id().to_string(), blocker.message));
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        let objects = report.objects.into_iter().map(|(mark, object)| (mark, marks::unmarked(&object)));
        Ok(PreviewedObjects { objects: objects.collect(), unknown: report.unknown })
    }

    /// The status that `run` would write, without the hashes that only a server can give.
    pub fn status(&self) -> Value {
        let mut status = self.run(self.resource, Mode::LIVE).status.unwrap_or_default();
        for record in status.get_mut("children").and_then(Value::as_array_mut).into_iter().flatten() {
            take(record, "", "fields");
        }
        status
    }
}
