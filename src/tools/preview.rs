//! What one resource comes to offline. `render`, `check` and `test` are built on this.

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::helm::{Capabilities, Origin};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::Gvk;
use crate::model::json::take;
use crate::model::object::Object;
use crate::model::{marks, standing};
use crate::project::{Case, Project, ServedKind};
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
    pub capabilities: &'a Capabilities,
    /// The results that a test case gives its Jobs. See [`MemoryBackend::results`].
    pub results: Option<&'a Map<String, Value>>,
}

pub struct PreviewedObjects {
    pub objects: Vec<PreviewedObject>,
    pub unknown: Vec<UnknownRendering>,
    /// Some object may hold a placeholder for a generated secret.
    pub has_generated_secrets: bool,
    /// Some object may hold a placeholder for what a chart draws at random.
    pub has_draws: bool,
    /// The resource is finished, which is why there are no objects.
    pub is_finished: bool,
}

/// An object as its source gave it.
pub struct PreviewedObject {
    pub object: Object,
    /// The name of its template or chart.
    pub source: String,
    /// The file of a chart that gave it.
    pub origin: Option<Origin>,
}

impl<'a> Preview<'a> {
    /// A preview of a resource that is not being deleted. Its time is fixed, so that it always gives the same result.
    pub fn new(
        project: &'a Project,
        served: &'a ServedKind,
        resource: &'a Object,
        given: &'a [Object],
        capabilities: &'a Capabilities,
    ) -> Self {
        Self {
            project,
            served,
            resource,
            given,
            deleting: false,
            now: Timestamp::UNIX_EPOCH,
            capabilities,
            results: None,
        }
    }

    pub fn of_case(
        project: &'a Project,
        served: &'a ServedKind,
        resource: &'a Object,
        given: &'a [Object],
        case: &'a Case,
    ) -> Self {
        Self {
            deleting: case.deleting,
            results: Some(&case.results),
            ..Self::new(project, served, resource, given, &case.capabilities)
        }
    }

    fn run(&self, resource: &Object, mode: Mode) -> Report {
        let mut memory = MemoryBackend::new(self.project, self.served, resource, self.given);
        memory.capabilities = Some(self.capabilities);
        memory.results = self.results;
        if !self.deleting {
            return memory.reconcile(mode, self.now);
        }
        let before = memory.reconcile(Mode::PREVIEW, self.now);
        memory.delete_resource(self.now);
        let mut report = memory.reconcile(mode, self.now);
        // A chart's delete hooks are all part of its last rendering.
        report.charts.hooks = before.charts.hooks;
        if self.served.bundle.sole_chart().is_some() {
            report.blockers.extend(before.blockers);
        }
        report
    }

    /// The children, also those that would wait for others, and then the charts' hooks.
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
        let has_generated_secrets =
            report.objects.iter().any(|(mark, _)| mark.secrets.iter().any(|name| !name.starts_with(marks::DRAWS_KEY)));
        let mut charts = report.charts;
        let mut objects = Vec::new();
        for (mark, mut object) in report.objects {
            if mark.chart_hook.is_some() || (mark.is_secret_store() && marks::drop_records(&mut object)) {
                continue;
            }
            let origin = charts.origins.remove(&object.id());
            let object = if origin.is_some() { object } else { marks::unmarked(&object) };
            objects.push(PreviewedObject { object, source: mark.source, origin });
        }
        for hook in charts.hooks {
            if hook.events.iter().any(|event| event.is_deletion() == self.deleting) {
                objects.push(PreviewedObject { object: hook.object, source: hook.source, origin: Some(hook.origin) });
            }
        }
        Ok(PreviewedObjects {
            objects,
            unknown: report.unknown,
            has_generated_secrets,
            has_draws: charts.has_placeholders,
            is_finished: report.is_finished,
        })
    }

    /// The kind of each object and each hook, with the name of its source. No chart is confined to its kinds here.
    pub(super) fn kinds_by_source(&self) -> Vec<(String, Gvk)> {
        let report = self.run(self.resource, Mode::EXAMPLE);
        let hooks = report.charts.hooks.into_iter().map(|hook| (hook.source, hook.object.kind()));
        report.objects.into_iter().map(|(mark, object)| (mark.source, object.kind())).chain(hooks).collect()
    }

    /// The status that `run` would write, without the hashes that only a server can give.
    pub fn status(&self) -> Value {
        let mut status = self.run(self.resource, Mode::LIVE).status.unwrap_or_default().into_value();
        for record in status.get_mut("children").and_then(Value::as_array_mut).into_iter().flatten() {
            take(record, "", "fields");
            take(record, "", standing::KEY);
        }
        status
    }
}
