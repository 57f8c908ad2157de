//! One rendering of a chart, from values to objects.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::load::{Chart, TemplateFile};
use super::member::Member;
use super::output::{self, ChartObject, Origin};
use super::values::{Nulls, with_defaults};
use super::{builtins, subcharts};
use crate::helm::facts::{Capabilities, Facts, Situation};
use crate::helm::fault::{self, Fault};
use crate::helm::functions::Runtime;
use crate::helm::go::text::lossy;
use crate::helm::go::{Budget, Map, MapType, Numbers, Text, Value, VersionRange, check_size};
use crate::helm::template::Machine;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::JsonExt;
use crate::model::names::is_dns_subdomain;

/// Helm leaves ten characters of a label for the names that charts make from a release's.
const RELEASE_NAME_CHARS: usize = 53;

/// A template file with the variables that it sees.
struct BoundFile<'c> {
    file: &'c TemplateFile,
    /// `$`, which all files of a member share.
    top: Map,
    /// `.Template.BasePath`.
    folder: String,
}

/// By the names that files have as templates, such as `shop/charts/redis/templates/service.yaml`.
type BoundFiles<'c> = BTreeMap<String, BoundFile<'c>>;

/// What a chart comes to.
#[derive(Default)]
pub struct ChartOutput {
    /// Those of `crds/`, then the ordinary ones in the order of an install, and then the hooks.
    pub objects: Vec<ChartObject>,
    /// The outermost chart's NOTES.txt.
    pub notes: String,
}

impl Chart {
    pub fn render(&self, given: &Json, situation: Situation, facts: &mut dyn Facts) -> Result<ChartOutput, Diagnostic> {
        self.check_situation(situation)?;
        let explain = |fault: Fault| fault.into_diagnostic(&self.path);
        let mut runtime = Runtime::new(facts);
        runtime.undiscovered.clone_from(&situation.capabilities.undiscovered);
        let given = Map::from_json(given, Numbers::Integers);
        let root = subcharts::choose(self, &given, &mut runtime).map_err(explain)?;
        let values = with_defaults(&root, &given, Nulls::Delete, &mut runtime).map_err(explain)?;
        check_schemas(&root, &values, "", &mut runtime.budget)?;

        let mut objects = Vec::new();
        for member in root.all() {
            objects.extend_from_slice(member.chart.crds()?);
        }
        // Helm skips an object of `crds/` that already exists, so the first of each name wins.
        let mut seen = BTreeSet::new();
        objects.retain(|one| seen.insert(one.object.id()));

        let shared = [
            ("Release", builtins::release(situation.release)),
            ("Capabilities", builtins::capabilities(&with_definitions(situation.capabilities, &objects))),
        ];
        let mut files = BoundFiles::new();
        bind_files(&root, root.name, values, &shared, &mut files);
        let outputs = run(&files, Machine::new(runtime)).map_err(explain)?;
        let notes = outputs.get(&format!("{}/templates/NOTES.txt", root.name)).map(|text| lossy(text));

        let mut documents = Vec::new();
        for (name, text) in outputs.into_iter().filter(|(name, _)| !name.ends_with("NOTES.txt")) {
            documents.extend(output::documents(&text, &Origin(files[name].file.source.clone()))?);
        }
        objects.extend(output::in_install_order(documents));
        Ok(ChartOutput { objects: output::without_repeats(objects), notes: notes.unwrap_or_default() })
    }

    fn check_situation(&self, Situation { release, capabilities }: Situation) -> Result<(), Diagnostic> {
        if release.name.len() > RELEASE_NAME_CHARS || !is_dns_subdomain(release.name) {
            let help = format!("use at most {RELEASE_NAME_CHARS} lower-case letters, digits, - and .");
            let message = format!("`{}` cannot be the name of a release", release.name);
            return Err(Diagnostic::new(Code::ChartRefused, &self.path, message).help(help));
        }
        let (range, version) = (&self.metadata.kube_version, &capabilities.kube_version);
        if range.is_empty() || VersionRange::holds(range, version) {
            return Ok(());
        }
        let message = format!("the chart needs Kubernetes {range}, which {version} is not");
        let problem =
            Diagnostic { code: Code::ChartRefused, ..self.manifest.problem(&["kubeVersion".into()], message) };
        Err(problem.help("in a preview, give the cluster's version with --kube-version, or in a test as `kubeVersion`"))
    }
}

/// What a cluster serves once it has the definitions of `crds/`.
fn with_definitions<'a>(capabilities: &'a Capabilities, definitions: &[ChartObject]) -> Cow<'a, Capabilities> {
    if !capabilities.is_of_cluster || definitions.is_empty() {
        return Cow::Borrowed(capabilities);
    }
    let mut all = capabilities.clone();
    for ChartObject { object: crd, .. } in definitions.iter().filter(|one| one.object.is_crd()) {
        for version in crd.list("/spec/versions").iter().filter(|version| version["served"] == true) {
            let api = format!("{}/{}", crd.text("/spec/group"), version.field("name"));
            all.api_versions.extend([format!("{api}/{}", crd.text("/spec/names/kind")), api]);
        }
    }
    all.api_versions.sort();
    all.api_versions.dedup();
    Cow::Owned(all)
}

/// `prefix` leads from the top of the release's values to the member's.
fn check_schemas(member: &Member, values: &Map, prefix: &str, budget: &mut Budget) -> Result<(), Diagnostic> {
    if let Some(schema) = &member.chart.schema {
        let values = Value::from(values.clone());
        budget.walk(&values).map_err(|fault| fault.into_diagnostic(&member.chart.path))?;
        schema.as_ref().map_err(Clone::clone)?.check(&values.to_json(), prefix, budget)?;
    }
    member.subcharts.iter().try_for_each(|subchart| {
        let own = values.table([subchart.name]).unwrap_or_default();
        check_schemas(subchart, &own, &format!("{prefix}{}.", subchart.name), budget)
    })
}

/// Adds the template files of a member and of its subcharts to `files`, and returns the member's `$`.
fn bind_files<'c>(
    member: &Member<'c>,
    path: &str,
    values: Map,
    shared: &[(&'static str, Value)],
    files: &mut BoundFiles<'c>,
) -> Map {
    let subcharts = Map::default();
    for subchart in &member.subcharts {
        let own = values.table(subchart.name.split('.')).unwrap_or_default();
        let top = bind_files(subchart, &format!("{path}/charts/{}", subchart.name), own, shared, files);
        subcharts.insert(subchart.name.to_owned(), top.into());
    }
    let own = [
        ("Chart", builtins::chart(member, !path.contains('/'))),
        ("Files", builtins::files(member)),
        ("Values", values.typed(MapType::Values).into()),
        ("Subcharts", subcharts.into()),
    ];
    let top = Map::from_iter(shared.iter().cloned().chain(own));
    for file in &member.chart.templates {
        let bound = BoundFile { file, top: top.clone().typed(MapType::Values), folder: format!("{path}/templates") };
        files.insert(format!("{path}/{}", file.name), bound);
    }
    top
}

/// The output of each file that is no helper, by its name.
///
/// Files are defined and then run from the deepest up, and from z to a. So the last definition, which wins, is the
/// parent's, and what one file does to a map shows in those that follow.
fn run<'j>(files: &'j BoundFiles, mut machine: Machine) -> fault::Result<BTreeMap<&'j String, Vec<u8>>> {
    let mut ordered = Vec::from_iter(files);
    ordered.sort_by_cached_key(|(name, _)| Reverse((name.matches('/').count(), *name)));
    for (name, bound) in &ordered {
        let parsed = bound.file.parsed()?;
        machine.runtime.budget.make_items(1 + parsed.defined.len())?;
        machine.define(&Text::from(name.to_string()), &parsed.main);
        parsed.defined.iter().for_each(|(name, template)| machine.define(name, template));
    }
    let mut outputs = BTreeMap::new();
    let mut bytes = 0;
    for (name, BoundFile { file, top, folder }) in ordered.into_iter().filter(|(_, bound)| !bound.file.is_helper()) {
        let template = Map::from_iter([("Name", name.as_str().into()), ("BasePath", folder.as_str().into())]);
        top.insert("Template", template.typed(MapType::Values).into());
        machine.runtime.facts.start_file(name);
        let in_file = |fault: Fault| fault.or_at_start_of(&file.source);
        let output = machine.render(name.as_bytes(), top.clone().into()).map_err(in_file)?;
        bytes += output.len();
        check_size(bytes).map_err(in_file)?;
        outputs.insert(name, output);
    }
    Ok(outputs)
}
