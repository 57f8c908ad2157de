//! A whole project: what watches.yaml leads to, and `crds/`.

use super::environment::{Environment, Variables};
use super::files::{FileSystem, read_objects, yaml_files};
use super::served_kind::ServedKind;
use super::watches;
use crate::helm::Chart;
use crate::model::diagnostic::{Diagnostic, OrReport};
use crate::model::identity::{Gvk, Scope};
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::object::Object;

/// The folder for other projects' CRDs, from which yop only learns.
pub const VENDOR: &str = "crds/vendor/";

/// Where a project of the Helm operator has its CRDs.
const OPERATOR_SDK_CRDS: &str = "config/crd/bases";

/// Everything that a watches.yaml leads to.
pub struct Project {
    pub served_kinds: Vec<ServedKind>,
    /// The definitions in `crds/`, each with the name of its file.
    pub crds: Vec<(String, Object)>,
}

impl Project {
    /// Loads the project whose watches.yaml is at the path `watches`, or returns every problem found.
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
        let mut names = yaml_files(fs, "crds", problems);
        if served_kinds.iter().any(|served| served.bundle.sole_chart().is_some()) {
            names.extend(yaml_files(fs, OPERATOR_SDK_CRDS, problems));
        }
        for name in names {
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

    /// The entry that manages the status of this kind, at whichever version.
    pub fn managed_kind(&self, kind: &Gvk) -> Option<&ServedKind> {
        self.serving(kind).find(|served| served.manages_status())
    }

    /// Every entry for a kind, at whichever version.
    pub fn serving<'a>(&'a self, kind: &Gvk) -> impl Iterator<Item = &'a ServedKind> + use<'a> {
        let kind = kind.clone();
        self.served_kinds.iter().filter(move |served| served.kind.same(&kind))
    }

    /// The definition of a kind in the project's `crds/`, or else in a chart's.
    pub fn crd(&self, kind: &Gvk) -> Option<&Object> {
        let of_charts = self.charts().filter(|_| !kinds::is_builtin(kind)).flat_map(Chart::all_crds);
        self.crds.iter().map(|(_, crd)| crd).chain(of_charts).find(|crd| crd.defines(kind))
    }

    pub fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.served_kinds.iter().flat_map(|served| served.bundle.charts()).map(|source| &source.chart)
    }

    /// A kind's scope, as well as it can be known without a cluster.
    pub fn scope(&self, kind: &Gvk) -> Scope {
        let defined = || self.crd(kind)?.defined_scope(kind);
        self.managed_kind(kind)
            .or(self.serving(kind).next())
            .map(ServedKind::scope)
            .or_else(defined)
            .unwrap_or_else(|| kinds::scope(kind))
    }

    /// A kind's resource name, if more than a guess is to be had without a cluster.
    pub fn known_plural(&self, kind: &Gvk) -> Option<String> {
        let defined = || self.crd(kind).map(|crd| crd.text("/spec/names/plural").to_owned());
        let mut given = self.served_kinds.iter().flat_map(|served| &served.bundle.plurals);
        let given = given.find(|(other, _)| other.same(kind)).map(|(_, plural)| plural.clone());
        let conventional = || kinds::is_builtin(kind).then(|| kinds::plural(&kind.kind));
        let knows = |served: &&ServedKind| served.has_own_crd() || served.bundle.names.plural.is_some();
        self.serving(kind).find(knows).map(ServedKind::plural).or_else(defined).or(given).or_else(conventional)
    }

    /// A kind's resource name, or a guess at it.
    pub fn plural(&self, kind: &Gvk) -> String {
        self.known_plural(kind).unwrap_or_else(|| kinds::plural(&kind.kind))
    }

    /// The environment variables that watches.yaml reads.
    pub fn variables(&self) -> Variables {
        let mut read = Vec::from_iter(self.served_kinds.iter().flat_map(|served| served.variables.clone()));
        read.sort();
        read.into_iter().collect()
    }

    /// Whether this CRD defines a served kind whose CRD the project must bring.
    pub fn must_bring(&self, crd: &Object) -> bool {
        self.served_kinds.iter().any(|served| served.has_own_crd() && crd.defines(&served.kind))
    }

    /// The definitions that the project installs, which are those outside `crds/vendor/`.
    pub fn own_crds(&self) -> impl Iterator<Item = &(String, Object)> {
        self.crds.iter().filter(|(file, _)| !file.starts_with(VENDOR))
    }
}
