//! `dev --with`: the parts that other projects' controllers would play.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::{Gvk, Scope};
use crate::model::json::{JsonExt, as_text, is_within};
use crate::model::marks::Mark;
use crate::model::object::{Object, unlist};
use crate::model::text_file::TextFile;
use crate::model::{kinds, yaml};
use crate::project::Project;

/// A status, and which children get it. Other keys are passed over, so that a saved object will do.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    api_version: String,
    kind: String,
    #[serde(default)]
    metadata: Pattern,
    status: Option<Value>,
    /// For a Job: the termination message of its pod.
    result: Option<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Pattern {
    name: Option<String>,
    namespace: Option<String>,
    labels: BTreeMap<String, String>,
}

impl Part {
    pub fn all_in(file: &TextFile) -> Result<Vec<Self>, Diagnostic> {
        let mut parts = Vec::new();
        for (node, document) in yaml::documents(file, &yaml::Literal::Kubectl)? {
            let problem = |message: String| {
                let help = "give apiVersion, kind and `status`, or for a Job `result`; metadata may narrow it down";
                file.place(node.span.clone()).problem(Code::InvalidObject, message).help(help)
            };
            for written in unlist(document) {
                let part = Self::deserialize(written).map_err(|error| problem(error.to_string()))?;
                let is_job = part.kind().same(&Gvk::new("batch/v1", "Job"));
                match (&part.status, &part.result) {
                    (Some(Value::Object(_)), None) => parts.push(part),
                    (None, Some(_)) if is_job => parts.push(part),
                    _ => {
                        return Err(problem(format!("this says neither how a {} fares, nor what it gives", part.kind)));
                    }
                }
            }
        }
        Ok(parts)
    }

    pub fn kind(&self) -> Gvk {
        Gvk::new(&self.api_version, &self.kind)
    }

    fn fits(&self, name: &str, object: &Object) -> bool {
        let Pattern { name: wanted, namespace, labels } = &self.metadata;
        wanted.as_ref().is_none_or(|wanted| wanted == name)
            && namespace.as_deref().is_none_or(|namespace| object.namespace() == Some(namespace))
            && labels.iter().all(|(key, value)| object.label(key) == Some(value))
    }
}

/// The kinds whose objects get a status.
pub fn played_kinds(parts: &[Part]) -> BTreeSet<Gvk> {
    parts.iter().filter(|part| part.status.is_some()).map(Part::kind).collect()
}

/// What to merge into a child's status, unless it has that already. The last part that fits counts.
pub fn next_status(parts: &[Part], child: &Object) -> Option<Value> {
    Mark::read(child).filter(|_| !child.is_terminating())?;
    let fitting = parts.iter().filter(|part| part.kind().same(&child.kind()) && part.fits(child.name(), child));
    let mut status = fitting.filter_map(|part| part.status.clone()).next_back()?;
    bring_up_to_date(&mut status, child);
    for condition in status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten() {
        // Most CRDs require these.
        let defaults =
            [("lastTransitionTime", child.text("/metadata/creationTimestamp")), ("reason", "Played"), ("message", "")];
        for (key, default) in defaults {
            condition.as_object_mut().map(|fields| fields.entry(key).or_insert(default.into()));
        }
    }
    (!is_within(&status, &child["status"])).then_some(status)
}

/// Each `observedGeneration` becomes the child's generation.
fn bring_up_to_date(status: &mut Value, child: &Object) {
    match status {
        Value::Array(items) => items.iter_mut().for_each(|item| bring_up_to_date(item, child)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|inner| bring_up_to_date(inner, child));
            fields.entry("observedGeneration").and_modify(|seen| *seen = json!(child.generation()));
        }
        _ => {}
    }
}

/// The termination message for a Job's pod.
pub fn result_for(parts: &[Part], pod: &Object) -> Option<String> {
    let job = pod.label("job-name")?;
    parts.iter().filter(|part| part.fits(job, pod)).filter_map(|part| part.result.as_ref()).next_back().map(as_text)
}

/// A CRD that takes any field, for each played kind that has none in the project or among those `given`.
pub fn stand_in_crds(project: &Project, parts: &[Part], given: &[&Object]) -> Vec<Object> {
    let is_defined = |kind: &Gvk| {
        kinds::is_builtin(kind)
            || project.crd(kind).is_some()
            || project.managed_kind(kind).is_some()
            || given.iter().any(|crd| crd.defines(kind))
    };
    let crd = |kind: Gvk| {
        let plural = project.plural(&kind);
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        // The server asks for this of a group under k8s.io.
        let annotations = json!({"api-approved.kubernetes.io": "unapproved, a stand-in"});
        Object::from(json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{}", kind.group()), "annotations": annotations},
            "spec": {
                "group": kind.group(),
                "scope": if project.scope(&kind) == Scope::Cluster { "Cluster" } else { "Namespaced" },
                "names": {"kind": kind.kind, "plural": plural},
                "versions": [{"name": kind.version(), "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema}],
            },
        }))
    };
    played_kinds(parts).into_iter().filter(|kind| !is_defined(kind)).map(crd).collect()
}
