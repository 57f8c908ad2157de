//! A project's files, checked and compiled once. Later stages take only the types made here.

mod bundle;
mod cases;
mod document;
mod environment;
mod files;
mod inputs;
pub mod manifest;
mod outputs;
mod overrides;
mod resources;
mod rules;
mod sources;
mod watches;

use serde_json::Value;

use crate::model::diagnostic::Diagnostic;
use crate::model::kinds;
use crate::model::object::{Gvk, Object};

pub use bundle::{Bundle, VARIABLES};
pub use cases::{Case, Expected, Pattern, Suite, WrittenCase};
pub use environment::Environment;
pub use files::{FileSystem, MemoryFiles, read, read_objects, yaml_files};
pub use inputs::{GeneratedSecret, Input, InputPick};
pub use manifest::{OnFailure, Update};
pub use outputs::{ConditionSpec, FieldSource, StatusField};
pub use resources::objects_in;
pub use rules::{Checks, Operand, Rule, Test};
pub use sources::{Hook, Source};
pub use watches::{ServedKind, WatchesEntry, naming_faults};

/// Everything that a watches.yaml leads to.
pub struct Project {
    pub served_kinds: Vec<ServedKind>,
    /// The definitions in `crds/`, each with the name of its file.
    pub crds: Vec<(String, Value)>,
}

impl Project {
    /// Loads the file `watches` of `source`, or returns every problem found.
    pub fn load(fs: &dyn FileSystem, watches: &str, environment: Environment) -> Result<Self, Vec<Diagnostic>> {
        let mut problems = Vec::new();
        let project = Self::load_partly(fs, watches, environment, &mut problems);
        if problems.is_empty() { Ok(project) } else { Err(problems) }
    }

    /// Loads as much as can be loaded. The result is fit to run only if no problem was added.
    pub fn load_partly(
        fs: &dyn FileSystem,
        watches: &str,
        environment: Environment,
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut served_kinds = watches::load(fs, watches, environment, problems);
        let mut crds = Vec::new();
        for name in yaml_files(fs, "crds", problems) {
            match read_objects(fs, &name) {
                Ok(objects) => crds.extend(objects.into_iter().filter(Value::is_crd).map(|crd| (name.clone(), crd))),
                Err(problem) => problems.push(problem),
            }
        }
        for served in &mut served_kinds {
            served.crd = crds.iter().find(|(_, crd)| defines(crd, &served.kind)).cloned();
        }
        problems.sort();
        problems.dedup();
        Self { served_kinds, crds }
    }

    /// The served kind of this name, at whichever version.
    pub fn served_kind(&self, kind: &Gvk) -> Option<&ServedKind> {
        self.served_kinds.iter().find(|served| served.kind.same(kind))
    }

    fn crd(&self, kind: &Gvk) -> Option<&Value> {
        self.crds.iter().map(|(_, crd)| crd).find(|crd| defines(crd, kind))
    }

    /// A kind's scope, as well as it can be known without a cluster.
    pub fn is_namespaced(&self, kind: &Gvk) -> bool {
        let defined = || self.crd(kind).map(|crd| crd.text("/spec/scope") != "Cluster");
        self.served_kind(kind)
            .map(ServedKind::is_namespaced)
            .or_else(defined)
            .unwrap_or_else(|| kinds::is_namespaced(kind))
    }

    /// A kind's resource name, as well as it can be known without a cluster.
    pub fn plural(&self, kind: &Gvk) -> String {
        let defined = || self.crd(kind).map(|crd| crd.text("/spec/names/plural").to_owned());
        self.served_kind(kind).map(ServedKind::plural).or_else(defined).unwrap_or_else(|| kinds::plural(&kind.kind))
    }
}

/// Whether a CustomResourceDefinition defines a kind, at whichever version.
pub fn defines(crd: &Value, kind: &Gvk) -> bool {
    crd.is_crd() && crd.text("/spec/group") == kind.group() && crd.text("/spec/names/kind") == kind.kind
}

#[cfg(test)]
pub mod tests;
