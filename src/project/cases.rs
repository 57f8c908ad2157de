//! The cases of `yopctl test`. The comments on their fields are what editors show.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::bundle::Bundle;
use super::compiler::Compiler;
use super::document::{Document, at};
use super::files::FileSystem;
use super::rules::Rule;
use super::sources::Source;
use super::{files, manifest, rules};
use crate::helm::Capabilities;
use crate::jinja::Templates;
use crate::model::diagnostic::{Code, Diagnostic, OrReport, Place};
use crate::model::json::JsonExt;
use crate::model::names::dns_name;
use crate::model::object::{Object, unlist};
use crate::model::wording::suggest;

/// A resource, the cluster around it, and what must come of that.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WrittenCase {
    /// What the case shows.
    name: String,
    /// The resource, or a file with it, relative to this one. apiVersion, kind and metadata.name (test) are optional.
    #[serde(default)]
    resource: Value,
    /// Inputs and the live state of children: objects, or files with them.
    #[serde(default)]
    given: Vec<Value>,
    /// By the name of a template with `result`: its Job succeeds at once, with this result.
    #[serde(default)]
    results: Map<String, Value>,
    /// The environment that watches.yaml is read with. The real one is never used.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The resource is being deleted, so its objects are those of its hooks.
    #[serde(default)]
    deleting: bool,
    /// The version of Kubernetes that charts and `cluster` see, such as v1.33.0.
    kube_version: Option<String>,
    /// More APIs that charts and `cluster` see, each as group/version or group/version/Kind.
    #[serde(default)]
    api_versions: Vec<String>,
    expect: Expectations,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Expectations {
    /// Each entry must pick at least one rendered object, and holds for all that it picks.
    pub objects: Vec<Expected>,
    /// No rendered object may fit any of these.
    pub absent: Vec<Pattern>,
    /// Compare all objects with a file in tests/snapshots/, which `yopctl test --update` writes.
    pub snapshot: bool,
    /// Conditions of the resource, by type.
    pub conditions: BTreeMap<String, ExpectedCondition>,
    /// Fields that the resource's status holds. A null means that the field is absent.
    pub status: Map<String, Value>,
    /// The resource is refused or does not render, and the error holds this text.
    pub error: Option<String>,
}

/// Picks objects. Every key that is given must match.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    pub kind: Option<String>,
    pub name: Option<String>,
    pub template: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    kind: Option<String>,
    name: Option<String>,
    template: Option<String>,
    /// A part of the object. A null means that the key is absent, and a list must have as many items.
    pub contains: Option<Map<String, Value>>,
    /// Rules, as in bundle.yaml, that must all hold.
    #[serde(default)]
    rules: Vec<manifest::Rule>,
    #[serde(skip)]
    pub compiled: Vec<Rule>,
}

impl Expected {
    pub fn pattern(&self) -> Pattern {
        Pattern { kind: self.kind.clone(), name: self.name.clone(), template: self.template.clone() }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedCondition {
    /// True or False.
    pub status: Option<Value>,
    pub reason: Option<String>,
    /// A part of the message.
    pub message: Option<String>,
}

/// The cases of one file.
pub struct Suite {
    pub document: Document,
    pub cases: Vec<Case>,
}

pub struct Case {
    /// Its place in the file's list.
    pub index: usize,
    pub name: String,
    /// The objects of `resource`. The first of a served kind, or of no kind, is the resource.
    pub resource: Vec<Value>,
    pub given: Vec<Object>,
    pub results: Map<String, Value>,
    pub env: BTreeMap<String, String>,
    pub deleting: bool,
    pub capabilities: Capabilities,
    pub expect: Expectations,
    /// The path of its snapshot in the project.
    pub snapshot: String,
}

impl Bundle {
    /// A problem at `place`, unless some source can render a kind of this name.
    pub fn check_kind(&self, name: &str, place: Place) -> Option<Diagnostic> {
        let kinds = Vec::from_iter(self.all_kinds().into_iter().map(|kind| kind.kind.as_str()));
        let problem = place.problem(Code::UndeclaredKind, format!("no template can render a {name}"));
        (!kinds.contains(&name)).then(|| problem.help(suggest(name, kinds)))
    }

    /// The files in the bundle's `tests/`. Those in folders below it are there for cases to name.
    pub fn suites(&self, fs: &dyn FileSystem, problems: &mut Vec<Diagnostic>) -> Vec<Suite> {
        let folder = self.path("tests");
        let mut suites = Vec::new();
        for path in files::yaml_files(fs, &folder, problems) {
            let stem = path[folder.len() + 1..].rsplit_once('.').unwrap_or_default().0;
            if stem.contains('/') {
                continue;
            }
            // A project of the Helm operator may keep manifests in its tests/.
            let is_manifest =
                |objects: Vec<Value>| objects.first().is_some_and(|first| first["apiVersion"].is_string());
            if self.sole_chart().is_some() && files::read_objects(fs, &path).is_ok_and(is_manifest) {
                continue;
            }
            let Some(document) = Document::read(fs, &path).or_report(problems).flatten() else { continue };
            if !document.value.is_array() {
                let help = "start each with `- name:`; put a file that cases only name in a folder below tests/";
                problems
                    .push(document.problem(Code::InvalidValue, &[], "this file must be a list of cases").help(help));
            }
            let mut cases: Vec<Case> = Vec::new();
            for index in 0..document.value.list("").len() {
                let reader = CaseReader { fs, bundle: self, document: &document, stem, index };
                let Some(case) = reader.case(problems) else { continue };
                if cases.iter().any(|other| other.snapshot == case.snapshot) {
                    problems.push(
                        document.problem(Code::Duplicate, &at![index], "another case has this name").help("rename one"),
                    );
                }
                cases.push(case);
            }
            suites.push(Suite { document, cases });
        }
        suites
    }
}

struct CaseReader<'a> {
    fs: &'a dyn FileSystem,
    bundle: &'a Bundle,
    document: &'a Document,
    stem: &'a str,
    index: usize,
}

impl CaseReader<'_> {
    fn case(&self, problems: &mut Vec<Diagnostic>) -> Option<Case> {
        let document = self.document;
        let index = self.index;
        let before = problems.len();
        let WrittenCase { name, resource, given, results, env, deleting, kube_version, api_versions, mut expect } =
            document.typed(&at![index], problems)?;
        let resource = self.objects(resource, "resource", problems);
        let given = given.into_iter().flat_map(|one| self.objects(one, "given", problems));
        let given: Vec<Object> = given.map(Object::from).collect();
        let jinja = Templates::compile(Default::default(), problems);
        let sources = self.bundle.sources.iter().map(|one| one.name.clone()).collect();
        let mut compiler = Compiler { document, jinja, problems, sources, literal: true };
        let capabilities = Capabilities::offline(kube_version.as_deref(), &api_versions);
        let capabilities = compiler.checked(capabilities, &at![index, "kubeVersion"]).unwrap_or_default();
        for name in results.keys().filter(|name| !self.bundle.source(name).is_some_and(Source::has_result)) {
            let help = suggest(name, self.bundle.sources.iter().filter(|one| one.has_result()).map(|one| &*one.name));
            let message = format!("no template `{name}` has `result`");
            compiler.report(Code::UnknownTemplate, &at![index, "results", name.as_str()], message, help);
        }
        let here = at![index, "expect"];
        if given.iter().any(|one| ["/apiVersion", "/kind", "/metadata/name"].iter().any(|at| one.text(at).is_empty())) {
            let help = "every object needs apiVersion, kind and metadata.name";
            compiler.report(Code::InvalidObject, &at![index, "given"], "this is not a Kubernetes object", help);
        }
        for (number, expected) in expect.objects.iter_mut().enumerate() {
            expected.compiled = rules::compile(&mut compiler, &expected.rules, &at![&here; "objects", number, "rules"]);
        }
        // A misspelt template or kind would be absent from every rendering.
        for (number, Pattern { kind, template, .. }) in expect.absent.iter().enumerate() {
            let place = at![&here; "absent", number];
            if let Some(name) = template {
                compiler.require_source(name, &place);
            }
            // All charts in watches.yaml share one tests/, so a case may be for another chart than this. Its kinds are
            // checked when it runs.
            if let Some(kind) = kind.as_ref().filter(|_| self.bundle.sole_chart().is_none()) {
                compiler.problems.extend(self.bundle.check_kind(kind, document.place(&place)));
            }
        }
        let Expectations { objects, absent, snapshot, conditions, status, error } = &expect;
        let on_objects = !objects.is_empty() || !absent.is_empty() || *snapshot;
        if compiler.problems.len() == before
            && !on_objects
            && conditions.is_empty()
            && status.is_empty()
            && error.is_none()
        {
            let help = "add objects, absent, snapshot, conditions, status or error";
            compiler.report(Code::MissingKey, &here, "this case expects nothing", help);
        } else if on_objects && error.is_some() {
            compiler.report(
                Code::ConflictingKeys,
                &at![&here; "error"],
                "with an error there are no objects",
                "expect one or the other",
            );
        }
        let snapshot = self.bundle.path(&format!("tests/snapshots/{}.{}.yaml", self.stem, dns_name(&name, 63)));
        Some(Case { index, name, resource, given, results, env, deleting, capabilities, expect, snapshot })
    }

    /// What is written in place, or else is in the file that it names.
    fn objects(&self, written: Value, key: &str, problems: &mut Vec<Diagnostic>) -> Vec<Value> {
        let Some(name) = written.as_str() else { return unlist(written) };
        let read = files::read_objects(self.fs, &self.bundle.path(&format!("tests/{name}")));
        let at_the_case = |problem: Diagnostic| match problem.place.line() {
            Some(_) => problem,
            None => self.document.problem(Code::UnreadableFile, &at![self.index, key], problem.brief()),
        };
        read.map_err(|problem| problems.push(at_the_case(problem))).unwrap_or_default()
    }
}
