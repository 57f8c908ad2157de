//! A project's files, checked and compiled once. Later stages take only the types made here.

mod bundle;
mod cases;
mod children;
mod document;
mod environment;
mod inputs;
pub mod manifest;
mod outputs;
mod overrides;
mod resources;
mod rules;
mod source;
mod watches;

pub use bundle::{Bundle, VARIABLES};
pub use cases::{Case, Expected, Pattern, Suite, WrittenCase};
pub use children::{Hook, Template};
pub use environment::Environment;
pub use inputs::{GeneratedSecret, Input, Pick};
pub use manifest::{OnFailure, Update};
pub use outputs::{Condition, FieldSource, StatusField};
pub use resources::objects_in;
pub use rules::{Checks, Operand, Rule, Test};
use serde_json::Value;
pub use source::{Files, Source, read, read_objects, yaml_files};
pub use watches::{Entry, Watch, naming_faults};

use crate::diagnostic::Diagnostic;
use crate::kinds;
use crate::object::{Kind, Object};

/// Everything that a watches.yaml leads to.
pub struct Project {
    pub watches: Vec<Watch>,
    /// The definitions in `crds/`, each with the name of its file.
    pub crds: Vec<(String, Value)>,
}

impl Project {
    /// Loads the file `watches` of `source`, or returns every problem found.
    pub fn load(source: &dyn Source, watches: &str, environment: Environment) -> Result<Self, Vec<Diagnostic>> {
        let mut problems = Vec::new();
        let project = Self::load_partly(source, watches, environment, &mut problems);
        if problems.is_empty() { Ok(project) } else { Err(problems) }
    }

    /// Loads as much as can be loaded. The result is fit to run only if no problem was added.
    pub fn load_partly(
        source: &dyn Source,
        watches: &str,
        environment: Environment,
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut watches = watches::load(source, watches, environment, problems);
        let mut crds = Vec::new();
        for name in yaml_files(source, "crds", problems) {
            match read_objects(source, &name) {
                Ok(objects) => crds.extend(objects.into_iter().filter(Value::is_crd).map(|crd| (name.clone(), crd))),
                Err(problem) => problems.push(problem),
            }
        }
        for watch in &mut watches {
            watch.crd = crds.iter().find(|(_, crd)| defines(crd, &watch.kind)).cloned();
        }
        problems.sort();
        problems.dedup();
        Self { watches, crds }
    }

    /// The watch that serves a kind, at whichever version.
    pub fn watch(&self, kind: &Kind) -> Option<&Watch> {
        self.watches.iter().find(|watch| watch.kind.same(kind))
    }

    fn crd(&self, kind: &Kind) -> Option<&Value> {
        self.crds.iter().map(|(_, crd)| crd).find(|crd| defines(crd, kind))
    }

    /// A kind's scope, as well as it can be known without a cluster.
    pub fn is_namespaced(&self, kind: &Kind) -> bool {
        let defined = || self.crd(kind).map(|crd| crd.text("/spec/scope") != "Cluster");
        self.watch(kind).map(Watch::is_namespaced).or_else(defined).unwrap_or_else(|| kinds::is_namespaced(kind))
    }

    /// A kind's resource name, as well as it can be known without a cluster.
    pub fn plural(&self, kind: &Kind) -> String {
        let defined = || self.crd(kind).map(|crd| crd.text("/spec/names/plural").to_owned());
        self.watch(kind).map(Watch::plural).or_else(defined).unwrap_or_else(|| kinds::plural(&kind.kind))
    }
}

/// Whether a CustomResourceDefinition defines a kind, at whichever version.
pub fn defines(crd: &Value, kind: &Kind) -> bool {
    crd.is_crd() && crd.text("/spec/group") == kind.group() && crd.text("/spec/names/kind") == kind.kind
}

#[cfg(test)]
pub mod tests;
