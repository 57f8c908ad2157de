//! `init --chart`: a kind that a chart serves.

use serde_json::{Value, json};

use super::scaffold::{InitError, Scaffold, entry_for, load_alone, schema_files};
use super::values_schema::spec_schema;
use crate::helm::Capabilities;
use crate::model::diagnostic::Diagnostic;
use crate::model::identity::Gvk;
use crate::model::json::take;
use crate::model::object::Object;
use crate::model::yaml;
use crate::project::{ByteFiles, Project};
use crate::tools::generate;
use crate::tools::preview::Preview;

impl Scaffold {
    /// `files` are all that the chart at `path` needs, by their paths in the project.
    pub fn for_chart(kind: &Gvk, path: &str, mut files: ByteFiles) -> Result<Self, InitError> {
        let entry = entry_for(kind, "chart", path);
        let project = load_alone(&files, &entry).map_err(InitError::InvalidChart)?;
        let name = kind.kind.to_lowercase();
        let example =
            json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": "hello"}, "spec": {}});
        let crd = crd(&project);
        let mut add = |path: String, text: String| files.insert(path, text.into_bytes());
        add(
            format!("crds/{}.yaml", crd.name()),
            format!("# Made from the chart, and now yours to change.\n{}", yaml::to_string(&crd)),
        );
        add(
            format!("examples/{name}.yaml"),
            format!("# `spec` is laid over the chart's values.\n{}", yaml::to_string(&example)),
        );
        let mut notes = Vec::new();
        match first_case(&project, example.into(), &name) {
            Ok(case) => drop(add(format!("tests/{name}.yaml"), case)),
            Err(problem) => notes.push(format!(
                "the chart does not render with its defaults, so set values in examples/{name}.yaml: {}",
                problem.brief()
            )),
        }
        Ok(Self {
            entry,
            folder: path.to_owned(),
            example: format!("examples/{name}.yaml"),
            files,
            shared: schema_files(),
            notes,
        })
    }
}

/// The kind's CRD, with a spec made from the chart's values. It is not marked as generated, so `generate crds` leaves
/// it alone.
fn crd(project: &Project) -> Object {
    let served = &project.served_kinds[0];
    let mut crd = generate::crd(served);
    take(crd.edit(), "/metadata", "annotations");
    let fields = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    fields["status"]["x-kubernetes-preserve-unknown-fields"] = true.into();
    if let Some(chart) = served.bundle.sole_chart() {
        fields["spec"] = spec_schema(chart.schema(), chart.defaults());
    }
    crd
}

/// A case that holds for the example.
fn first_case(project: &Project, mut example: Object, name: &str) -> Result<String, Diagnostic> {
    example.set_namespace(Some("default"));
    let capabilities = Capabilities::default();
    let preview = Preview::new(project, &project.served_kinds[0], &example, &[], &capabilities);
    let rendered = preview.objects().map_err(|mut problems| problems.remove(0))?.objects;
    let objects =
        Vec::from_iter(rendered.iter().map(|one| json!({"kind": one.object["kind"], "name": one.object.name()})));
    let expect =
        if objects.is_empty() { json!({"absent": [{"template": "chart"}]}) } else { json!({"objects": objects}) };
    let case: Value =
        json!({"name": "the chart's defaults give these objects", "resource": format!("../examples/{name}.yaml")});
    let expect: String =
        yaml::to_string(&json!({"expect": expect})).lines().map(|line| format!("  {line}\n")).collect();
    Ok(format!("# yaml-language-server: $schema=../schemas/test.json\n{}{expect}", yaml::to_string(&[case])))
}
