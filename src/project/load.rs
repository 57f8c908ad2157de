//! A whole project: what watches.yaml leads to, and `crds/`.

use super::environment::Environment;
use super::files::{FileSystem, read_objects, yaml_files};
use super::served_kind::ServedKind;
use super::watches;
use crate::model::diagnostic::{Diagnostic, OrReport};
use crate::model::identity::{Gvk, Scope};
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::object::Object;

/// Everything that a watches.yaml leads to.
pub struct Project {
    pub served_kinds: Vec<ServedKind>,
    /// The definitions in `crds/`, each with the name of its file.
    pub crds: Vec<(String, Object)>,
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
            let documents = read_objects(fs, &name).or_report(problems).unwrap_or_default();
            let objects = documents.into_iter().map(Object::from);
            crds.extend(objects.filter(Object::is_crd).map(|crd| (name.clone(), crd)));
        }
        for served in &mut served_kinds {
            served.crd = crds.iter().find(|(_, crd)| crd.defines(&served.kind)).cloned();
        }
        Diagnostic::sort(problems);
        Self { served_kinds, crds }
    }

    /// The served kind of this name, at whichever version.
    pub fn served_kind(&self, kind: &Gvk) -> Option<&ServedKind> {
        self.served_kinds.iter().find(|served| served.kind.same(kind))
    }

    fn crd(&self, kind: &Gvk) -> Option<&Object> {
        self.crds.iter().map(|(_, crd)| crd).find(|crd| crd.defines(kind))
    }

    /// A kind's scope, as well as it can be known without a cluster.
    pub fn scope(&self, kind: &Gvk) -> Scope {
        let defined = || self.crd(kind)?.defined_scope(kind);
        self.served_kind(kind).map(ServedKind::scope).or_else(defined).unwrap_or_else(|| kinds::scope(kind))
    }

    /// A kind's resource name, as well as it can be known without a cluster.
    pub fn plural(&self, kind: &Gvk) -> String {
        let defined = || self.crd(kind).map(|crd| crd.text("/spec/names/plural").to_owned());
        self.served_kind(kind).map(ServedKind::plural).or_else(defined).unwrap_or_else(|| kinds::plural(&kind.kind))
    }
}
