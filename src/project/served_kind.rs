//! A kind that the project serves, as its entry in watches.yaml comes to.

use std::num::NonZeroUsize;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::bundle::Bundle;
use super::environment::Fallback;
use super::rollout::Rollout;
use crate::model::diagnostic::{Diagnostic, Place};
use crate::model::identity::{Gvk, Scope};
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::redact::unquoted;
use crate::model::selector::Selector;

/// A served kind with its bundle.
pub struct ServedKind {
    pub kind: Gvk,
    pub bundle: Bundle,
    /// With `manageStatus: false`: what tells its children from those that other bundles give the same parent.
    pub bundle_name: Option<String>,
    pub selector: Selector,
    pub reconcile_period: Option<Duration>,
    pub max_concurrent_reconciles: Option<NonZeroUsize>,
    pub watch_dependent_resources: bool,
    pub(super) allowed_namespaces: Option<Vec<Regex>>,
    pub vars: Value,
    /// `overrideValues` as a map to lay over a spec.
    pub overrides: Value,
    /// The environment variables that its entry reads, once for each place.
    pub(super) variables: Vec<(String, Fallback)>,
    pub patches: Vec<Patch>,
    pub rollout: Option<Rollout>,
    /// The kind's definition in `crds/`, with the name of its file.
    pub crd: Option<(String, Object)>,
    /// The keys of a chart's entry that yop does not know. They are worth a warning.
    pub(super) ignored_keys: Vec<Diagnostic>,
}

impl ServedKind {
    fn crd_text(&self, pointer: &str) -> Option<&str> {
        self.crd.as_ref().map(|(_, crd)| crd.text(pointer))
    }

    /// Whether yop writes to the resources themselves. If not, the kind is somebody else's.
    pub fn manages_status(&self) -> bool {
        self.bundle_name.is_none()
    }

    /// Whether the project must bring the kind's CRD.
    pub fn has_own_crd(&self) -> bool {
        self.manages_status() || self.bundle.spec.is_some()
    }

    pub fn scope(&self) -> Scope {
        let defined = || self.crd.as_ref()?.1.defined_scope(&self.kind);
        let assumed = if self.has_own_crd() { Scope::Namespaced } else { kinds::scope(&self.kind) };
        self.bundle.scope.or_else(defined).unwrap_or(assumed)
    }

    pub fn plural(&self) -> String {
        let named = self.bundle.names.plural.as_deref().or(self.crd_text("/spec/names/plural"));
        named.map_or_else(|| kinds::plural(&self.kind.kind), str::to_owned)
    }

    /// The schema of this version in `crds/`.
    pub fn crd_version(&self) -> Option<&Value> {
        self.crd.as_ref()?.1.list("/spec/versions").iter().find(|version| version["name"] == self.kind.version())
    }

    /// The schema that a resource's spec is held to offline: the bundle's, else the one in `crds/`.
    pub fn spec_schema(&self) -> Option<&Value> {
        self.bundle.spec.as_ref().or_else(|| self.crd_version()?.pointer("/schema/openAPIV3Schema/properties/spec"))
    }

    /// The versions that a resource may be written at, the stored one first.
    pub fn versions(&self) -> Vec<&str> {
        let in_crd = self.crd.iter().filter(|_| self.bundle.spec.is_none()).flat_map(|(_, crd)| crd.served_versions());
        let mut versions = vec![self.kind.version()];
        for version in self.bundle.versions.keys().map(String::as_str).chain(in_crd) {
            versions.extend((!versions.contains(&version)).then_some(version));
        }
        versions
    }

    pub fn ignored_key_notes(&self) -> impl Iterator<Item = String> {
        self.ignored_keys
            .iter()
            .map(|problem| format!("{} (it is passed over, as in the Helm operator)", unquoted(&problem.for_status())))
    }

    /// Whether `allowedNamespaces` leaves none out.
    pub fn allows_all_namespaces(&self) -> bool {
        // No namespace has this name, so only a pattern that matches any text matches it.
        self.allowed_namespaces.is_some() && self.allows_namespace("")
    }

    /// Whether a child or an input may be in this namespace when its parent is not.
    pub fn allows_namespace(&self, namespace: &str) -> bool {
        match &self.allowed_namespaces {
            Some(patterns) => patterns.iter().any(|pattern| pattern.is_match(namespace)),
            None => !namespace.starts_with("kube-"),
        }
    }
}

pub struct Patch {
    pub target: PatchTarget,
    pub operations: Vec<json_patch::PatchOperation>,
    pub place: Place,
}

/// Which children are patched. Every key that is given must match.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Target")]
pub struct PatchTarget {
    pub kind: Option<String>,
    pub name: Option<String>,
    pub template: Option<String>,
}

/// A pattern in `allowedNamespaces`, in which `*` matches any text.
pub(super) fn namespace_pattern(glob: &str) -> Result<Regex, regex::Error> {
    Regex::new(&format!("^{}$", regex::escape(glob).replace(r"\*", ".*")))
}
