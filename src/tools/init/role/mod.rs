//! `init --from ROLE`: what is mechanical in turning an Ansible role into a bundle, and a list of what is not.

mod expressions;
mod files;
mod fragments;
mod inline;
mod leftovers;
mod scopes;
mod tasks;
mod variables;

use std::collections::BTreeMap;

use serde_json::json;

use super::scaffold::{InitError, Scaffold, entry_for, schema_files};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::model::yaml;
use crate::project::{ByteFiles, Environment, FileSystem, Project, objects_in, read, yaml_files};
use crate::tools::generate;
use expressions::Rewriter;
use files::RoleFiles;
use variables::Variables;

/// Where the project of an Ansible operator has its CRDs, as seen from one of its roles.
const CRD_FOLDERS: [&str; 2] = ["../../config/crd/bases", "../../deploy/crds"];

impl Scaffold {
    /// `role` gives files by their paths from the role's folder.
    pub fn for_role(kind: &Gvk, role: &dyn FileSystem) -> Result<Self, InitError> {
        port(kind, role).map_err(InitError::InvalidRole)
    }
}

fn port(kind: &Gvk, role: &dyn FileSystem) -> Result<Scaffold, Diagnostic> {
    let crd = existing_crd(kind, role);
    let mut sources = RoleFiles::read(role)?;
    let tasks = tasks::read_all(role, &mut sources)?;
    if !sources.has_templates() {
        let problem = Diagnostic::new(Code::MissingFile, "templates", "no template and no k8s task gives an object");
        return Err(problem.help("name the role's own folder, which holds tasks/ and templates/"));
    }
    let schema = crd.as_ref().map(|(_, spec)| spec);
    let variables = Variables::read(role, schema, &tasks)?;
    let mut rewriter = Rewriter::new(role, &variables, sources);
    let templates = rewriter.rewrite_all()?;

    let folder = format!("bundles/{}", kind.kind.to_lowercase());
    let example = format!("{folder}/examples/hello.yaml");
    let mut files =
        ByteFiles::from_iter(templates.into_iter().map(|(name, bytes)| (format!("{folder}/templates/{name}"), bytes)));
    files.insert(format!("{folder}/bundle.yaml"), bundle_yaml(&rewriter.lets).into());
    files.insert(format!("{folder}/values.yaml"), variables.values_yaml().into());
    let resource =
        json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": "hello"}, "spec": {}});
    files.insert(example.clone(), yaml::to_string(&resource).into());
    let mut entry = entry_for(kind, "bundle", &folder);
    entry.extend((!rewriter.environment.is_empty()).then_some("  vars:\n"));
    entry.extend(rewriter.environment.iter().map(|name| format!("    {name}: ${{{name}:-}}\n")));

    let mut problems = Vec::new();
    let mut alone = files.clone();
    alone.insert("watches.yaml".into(), entry.clone().into());
    let project =
        Project::load_partly(&alone, "watches.yaml", Environment { lookup: &|_| None, strict: true }, &mut problems);
    let mut notes = Vec::new();
    if let Some((crd, _)) = &crd {
        files.insert(format!("crds/{}.yaml", crd.name()), yaml::to_string(crd).into());
        notes.push("the operator's CRD is copied to crds/, with a status that takes any field".to_owned());
    } else {
        files.extend(
            generate::crd_files(&project).into_iter().map(|file| (format!("crds/{}", file.name), file.text.into())),
        );
        notes.push("no CRD of this kind is beside the role, so fields have the names of its variables; if resources write my_field as myField, rename it".to_owned());
    }
    let report =
        leftovers::report(&files, &folder, &rewriter.lets, &problems, &tasks.left(&|name| variables.is_let(name)));
    notes.push(format!("{}; {folder}/PORTING.md lists them\n{}", report.summary, report.first_entries));
    files.insert(format!("{folder}/PORTING.md"), report.page.into());
    Ok(Scaffold { entry, folder, example, files, shared: schema_files(), notes })
}

/// The kind's CRD, made fit to hold yop's status, and the schema of its spec.
fn existing_crd(kind: &Gvk, role: &dyn FileSystem) -> Option<(Object, serde_json::Value)> {
    let paths = CRD_FOLDERS.iter().flat_map(|folder| yaml_files(role, folder, &mut Vec::new()));
    let objects = paths.filter_map(|path| {
        Some(Vec::from_iter(objects_in(&read(role, &path).ok()??).ok()?.into_iter().map(|located| located.object)))
    });
    let mut crd = objects.flatten().find(|crd| crd.defines(kind) && crd["apiVersion"] == "apiextensions.k8s.io/v1")?;
    let at = crd.list("/spec/versions").iter().position(|version| version["name"] == kind.version())?;
    let fields =
        crd.edit().pointer_mut(&format!("/spec/versions/{at}/schema/openAPIV3Schema/properties"))?.as_object_mut()?;
    fields.insert("status".into(), json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let spec = fields.get("spec").cloned().unwrap_or_default();
    Some((crd, spec))
}

fn bundle_yaml(lets: &[(String, serde_json::Value)]) -> String {
    let mut text = "# yaml-language-server: $schema=../../schemas/bundle.json\n".to_owned();
    text += "# The Ansible operator's objects become this bundle's children.\nchildDefaults:\n  adopt: true\n";
    text.extend((!lets.is_empty()).then_some("\n# The role's variables that are made from others.\nlet:\n"));
    for (name, value) in lets {
        text.extend(yaml::to_string(&BTreeMap::from([(name, value)])).lines().map(|line| format!("  {line}\n")));
    }
    text
}
