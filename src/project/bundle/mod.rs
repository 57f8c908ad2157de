//! A compiled bundle, and what later stages ask of it.

mod compile;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::certificates::CertificateSpec;
use super::charts::ChartSource;
use super::document::Document;
use super::files::inside;
use super::inputs::{GeneratedSecret, Input};
use super::manifest::{Names, Scale, Version};
use super::outputs::{ConditionSpec, StatusField};
use super::policy::Policy;
use super::rules::Rule;
use super::sources::{Content, Source};
use crate::helm::Chart;
use crate::jinja::{Expr, Spelled, Templates};
use crate::model::diagnostic::Place;
use crate::model::identity::{Gvk, Scope};
use crate::model::object::Object;
use crate::model::schema::{self, Rename};

pub(super) use compile::plural_fault;

/// Variables that yop itself gives to templates, and whose names no `let` may have.
pub const VARIABLES: [&str; 15] = [
    "name",
    "metadata",
    "spec",
    "apiVersion",
    "kind",
    "vars",
    "inputs",
    "secrets",
    "children",
    "childLists",
    "ready",
    "reason",
    "omit",
    "render",
    "file",
];

/// The variables that yop has added since its first release. A bundle gets one only if it has a use for it, and a `let`
/// of the same name wins.
pub const LATER_VARIABLES: [&str; 6] = ["null", "cluster", "object", "results", "previousSecrets", "certificates"];

pub struct Bundle {
    pub folder: String,
    /// bundle.yaml, which may be empty.
    pub document: Document,
    pub description: Option<String>,
    pub scope: Option<Scope>,
    pub names: Names,
    pub scale: Option<Scale>,
    /// The OpenAPI schema of a resource's spec, as templates see that.
    pub spec: Option<Value>,
    /// The CEL rules on the whole resource.
    pub root_rules: Vec<Value>,
    /// `spec` and `root_rules` as the schema of a resource that the server is to have. It takes the old names too.
    pub stored_schema: Value,
    pub versions: BTreeMap<String, Version>,
    pub renames: Vec<Rename>,
    pub values: Value,
    pub lets: Vec<(String, Expr)>,
    pub inputs: Vec<Input>,
    pub secrets: Vec<GeneratedSecret>,
    pub certificates: Vec<CertificateSpec>,
    /// It is empty unless the bundle has `finished`.
    pub finished: Vec<Rule>,
    /// A template or an expression reads `cluster`.
    pub reads_cluster: bool,
    /// A Job may need the value that a secret had before its rotation.
    pub has_switch_over: bool,
    /// The helpers that come from `import`.
    pub imported: BTreeSet<String>,
    /// Sorted so that each source follows those in its `after`.
    pub sources: Vec<Source>,
    /// Every kind that a template's child may have, the Secret that stores values included. A chart's may have others.
    pub kinds: Vec<Gvk>,
    /// The kinds that are written under the key `kinds`, in bundle.yaml or for a chart in watches.yaml.
    listed_kinds: Vec<Gvk>,
    /// The resource names that `kinds` and `inputs` give.
    pub plurals: Vec<(Gvk, String)>,
    pub conditions: Vec<ConditionSpec>,
    pub status: Vec<StatusField>,
    pub jinja: Templates,
    /// For a child whose source is not in the bundle.
    pub default_policy: Policy,
}

impl Bundle {
    pub fn source(&self, name: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.name == name)
    }

    /// The policy that the children with this source in their mark have in common.
    pub fn policy(&self, source: &str) -> &Policy {
        self.source(source).map_or(&self.default_policy, |source| &source.policy)
    }

    /// The line of a source's template that gives an object's kind, which is where problems with the object are shown.
    pub fn place_of(&self, source: &Source, kind: &str) -> Place {
        let file = match &source.content {
            Content::Template(file) => self.jinja.file(file),
            Content::Chart(source) => return Place::whole_file(&source.chart.path),
        };
        let spelled = format!("kind: {kind}");
        match file.text.find(&spelled) {
            Some(start) => file.place(start..start + spelled.len()),
            None => file.line(1),
        }
    }

    /// The objects that a template's text spells out. A chart has none.
    pub fn spelled(&self, source: &Source) -> Vec<Spelled> {
        source.template().map(|file| self.jinja.spelled(file)).unwrap_or_default()
    }

    /// Whether a source comes after the one of this name, however indirectly, or is a hook.
    pub fn sees_result(&self, source: &Source, name: &String) -> bool {
        let mut earlier = BTreeSet::from_iter(&source.after);
        for other in self.sources.iter().rev() {
            if earlier.contains(&other.name) {
                earlier.extend(&other.after);
            }
        }
        source.is_hook() || earlier.contains(name)
    }

    /// Moves the values in a spec from their old names to their new ones.
    pub fn fold(&self, spec: &mut Value) {
        schema::fold(&self.renames, self.spec.as_ref().unwrap_or(&Value::Null), spec);
    }

    /// A resource as it would be if it had been written with the new names.
    pub fn with_new_names(&self, resource: &Object) -> Object {
        let mut resource = resource.clone();
        if !self.renames.is_empty() && resource["spec"].is_object() {
            self.fold(&mut resource["spec"]);
            self.spec.iter().for_each(|schema| schema::fill_defaults(schema, &mut resource["spec"]));
        }
        resource
    }

    pub fn has_let(&self, name: &str) -> bool {
        self.lets.iter().any(|(own, _)| own == name)
    }

    pub fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.sources.iter().flat_map(Source::policies)
    }

    /// Whether what it renders may change when the cluster comes to serve another API.
    pub fn reads_capabilities(&self) -> bool {
        self.reads_cluster || self.charts().any(|source| source.chart.spells_capabilities())
    }

    pub fn charts(&self) -> impl Iterator<Item = &ChartSource> {
        self.sources.iter().filter_map(Source::chart)
    }

    /// The chart that watches.yaml names in place of a bundle.
    pub fn sole_chart(&self) -> Option<&Chart> {
        self.charts().find(|source| source.is_sole()).map(|source| &source.chart)
    }

    /// What messages call it.
    pub fn label(&self) -> &str {
        self.sole_chart().map_or(&self.folder, |chart| &chart.path)
    }

    /// `kinds`, with those that the charts are known to give.
    pub fn all_kinds(&self) -> BTreeSet<&Gvk> {
        self.kinds.iter().chain(self.charts().flat_map(ChartSource::kinds)).collect()
    }

    /// Whether a chart in it may make this kind. One that serves a kind by itself may make any.
    pub fn lets_chart_make(&self, chart: &ChartSource, kind: &Gvk) -> bool {
        chart.is_sole() || self.listed_kinds.iter().chain(chart.kinds()).any(|known| known.same(kind))
    }

    /// The path in the project of a file or folder of the bundle.
    pub fn path(&self, name: &str) -> String {
        inside(&self.folder, name)
    }
}
