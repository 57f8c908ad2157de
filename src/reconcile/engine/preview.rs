//! What one resource comes to offline. `render`, `check` and `test` are built on this.

use jiff::Timestamp;
use serde_json::Value;

use super::memory::Memory;
use super::report::Report;
use crate::model::diagnostic::Diagnostic;
use crate::model::marks;
use crate::model::marks::Mark;
use crate::model::object::{Object, take};
use crate::project::{Project, ServedKind};
use crate::reconcile::assess::Reason;

pub struct Preview<'a> {
    pub project: &'a Project,
    pub served: &'a ServedKind,
    pub resource: &'a Value,
    /// Inputs, and the live state of children.
    pub given: &'a [Value],
    /// Preview the resource's deletion, after its children are made.
    pub deleting: bool,
    pub now: Timestamp,
}

pub struct Rendered {
    /// Each object as its template gave it, with its mark.
    pub objects: Vec<(Mark, Value)>,
    /// The templates that use what is known only after apply, and whether they rendered even so.
    pub unknown: Vec<(String, bool)>,
}

impl Preview<'_> {
    fn run(&self, open_gates: bool) -> Report {
        let mut resource = self.resource.clone();
        // A preview shows what the templates say, whatever state the resource that was copied is in.
        if open_gates {
            take(&mut resource, "/metadata/annotations", marks::PAUSED);
            take(&mut resource, "/metadata", "deletionTimestamp");
        }
        let memory = Memory::new(self.project, self.served, &resource, self.given);
        if self.deleting {
            memory.reconcile(self.now, true);
            memory.delete_resource(self.now);
        }
        memory.reconcile(self.now, open_gates)
    }

    /// The children, with every `after` gate open.
    pub fn objects(&self) -> Result<Rendered, Vec<Diagnostic>> {
        let report = self.run(true);
        let faults = report.blockers.iter().filter(|blocker| {
            blocker.problem.is_some()
                || blocker.reason < Reason::ChildFailed
                || blocker.reason == Reason::WaitingForInput
        });
        let problems: Vec<Diagnostic> = faults
            .map(|blocker| {
                blocker
                    .problem
                    .as_deref()
                    .cloned()
                    .unwrap_or_else(|| Diagnostic::new(self.resource.id().to_string(), &blocker.message))
            })
            .collect();
        let objects =
            report.objects.iter().filter_map(|object| Some((Mark::read(object)?.1, marks::unmarked(object)))).collect();
        if problems.is_empty() { Ok(Rendered { objects, unknown: report.unknown }) } else { Err(problems) }
    }

    /// The status that `run` would write, without the hashes that only a server can give.
    pub fn status(&self) -> Value {
        let mut status = self.run(false).status.unwrap_or_default();
        for record in status.get_mut("children").and_then(Value::as_array_mut).into_iter().flatten() {
            take(record, "", "fields");
        }
        status
    }
}
