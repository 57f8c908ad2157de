//! Makes a bundle from its folder: bundle.yaml, values.yaml and templates/.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Bundle, VARIABLES};
use crate::jinja::{Expr, Reference, TemplateFiles, Templates, is_helper};
use crate::model::diagnostic::{Code, Diagnostic, Place};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::names::is_dns_label;
use crate::model::path::Segment;
use crate::model::schema::Types;
use crate::model::{marks, schema};
use crate::project::bundle_files::{Folder, read_settings, read_templates};
use crate::project::charts::ChartSource;
use crate::project::compiler::Compiler;
use crate::project::document::{Document, at};
use crate::project::files::{FileSystem, inside};
use crate::project::imports::Imports;
use crate::project::manifest::{Manifest, Names, Update};
use crate::project::outputs::StatusField;
use crate::project::policy::Policy;
use crate::project::rules::{self, Rule};
use crate::project::sources::{Content, Source};
use crate::project::{certificates, charts, inputs, outputs, sources, validations, versions};

impl Bundle {
    /// What stands for a bundle where watches.yaml names a chart. Its `examples/` and `tests/` are beside that file.
    pub(in crate::project) fn of_chart(chart: ChartSource, kinds: Vec<Gvk>, plurals: Vec<(Gvk, String)>) -> Self {
        Self {
            folder: ".".to_owned(),
            document: Document::empty(&chart.chart.path),
            description: Some(chart.chart.description().to_owned()).filter(|text| !text.is_empty()),
            scope: None,
            names: Names::default(),
            scale: None,
            spec: None,
            values: json!({}),
            lets: Vec::new(),
            inputs: Vec::new(),
            secrets: Vec::new(),
            certificates: Vec::new(),
            finished: Vec::new(),
            root_rules: Vec::new(),
            stored_schema: schema::of_resource(None, &[]),
            versions: BTreeMap::new(),
            renames: Vec::new(),
            reads_cluster: false,
            has_switch_over: false,
            imported: BTreeSet::new(),
            sources: vec![Source::sole(chart)],
            listed_kinds: kinds.clone(),
            kinds: kinds.into_iter().chain([Gvk::secret()]).collect(),
            plurals,
            conditions: Vec::new(),
            status: Vec::new(),
            jinja: Templates::compile(TemplateFiles::new(), &mut Vec::new()),
            default_policy: Policy::default(),
        }
    }

    /// `named_at` is where watches.yaml names the folder.
    pub(in crate::project) fn load(
        fs: &dyn FileSystem,
        folder: &str,
        named_at: Place,
        problems: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let inside = |name: &str| inside(folder, name);
        let Folder { mut files, mut binaries, templates } =
            read_templates(fs, &inside("templates"), |_| true, problems);
        let [document, values] = ["bundle", "values"].map(|stem| read_settings(fs, &inside(stem), problems));
        if templates.is_empty() && document.value["charts"].as_object().is_none_or(|charts| charts.is_empty()) {
            let problem = named_at.problem(Code::MissingFile, format!("{} holds no template", inside("templates")));
            problems.push(problem.help(
                "a bundle needs at least one templates/NAME.yaml, or a chart; its path is relative to this file",
            ));
            return None;
        }
        let manifest: Manifest =
            document.value.as_object().and_then(|_| document.typed(&[], problems)).unwrap_or_default();
        // The bundle's own helpers and types win.
        let Imports { mut helpers, types: mut named_types, .. } =
            Imports::read(fs, folder, &document, &manifest, problems);
        helpers.files.retain(|name, _| !files.contains_key(name) && !binaries.contains_key(name));
        helpers.binaries.retain(|name, _| !files.contains_key(name) && !binaries.contains_key(name));
        let imported = helpers.files.keys().cloned().collect();
        files.extend(helpers.files);
        binaries.extend(helpers.binaries);
        named_types.extend(manifest.types.clone());
        let mut jinja = Templates::compile(files, problems);
        jinja.add_binaries(binaries);
        let sources = templates.iter().map(|(name, _)| name).chain(manifest.charts.keys()).cloned().collect();
        let mut compiler = Compiler { document: &document, jinja, problems, sources, literal: false };
        let types = Types::new(&named_types);
        for name in manifest.types.keys() {
            compiler.schema(schema::field_schema(name, &types, &at!["types", name.as_str()]));
        }
        let (spec, root_rules) = validations::compile(&mut compiler, &manifest, &types);
        let versions = versions::versions(&mut compiler, &manifest);
        let renames = versions::renames(&mut compiler, &manifest, spec.as_ref());
        let mut stored_schema = schema::of_resource(spec.as_ref(), &root_rules);
        if spec.is_some()
            && let Err(violation) = schema::allow_old_names(&mut stored_schema, &renames)
        {
            compiler.problems.push(document.schema_problem(violation));
        }
        let lets = compile_lets(&mut compiler, &manifest);
        let charts = charts::compile(&mut compiler, &manifest, fs, folder);
        let contents = contents(&mut compiler, templates, charts);
        let sources = sources::compile(&mut compiler, &manifest, contents);
        let inputs = inputs::inputs(&mut compiler, &manifest);
        let secrets = inputs::secrets(&mut compiler, &manifest);
        let certificates = certificates::compile(&mut compiler, &manifest);
        let finished = finished_rules(&mut compiler, &manifest);
        let conditions = outputs::conditions(&mut compiler, &manifest);
        let status = outputs::status(&mut compiler, &manifest, &types, &lets);
        check_names_and_scale(&mut compiler, &manifest, spec.as_ref(), &status);
        let spelled = sources.iter().flat_map(|source| source.kinds.iter().cloned());
        let plurals = plurals(&mut compiler, &manifest);
        let listed_kinds = Vec::from_iter(manifest.kinds.iter().map(|entry| Gvk::new(&entry.api_version, &entry.kind)));
        let has_store = !secrets.is_empty() || !certificates.is_empty() || !manifest.charts.is_empty();
        let mut kinds: Vec<Gvk> = spelled.chain(listed_kinds.clone()).chain(has_store.then(Gvk::secret)).collect();
        kinds.sort();
        kinds.dedup();
        Some(Self {
            folder: folder.to_owned(),
            reads_cluster: !manifest.r#let.contains_key("cluster") && reads_cluster(&compiler.jinja),
            has_switch_over: has_switch_over(&compiler.jinja, &sources),
            jinja: compiler.jinja,
            default_policy: Policy::default(),
            description: manifest.description,
            scope: manifest.scope,
            names: manifest.names,
            scale: manifest.scale,
            values: if values.value.is_object() { values.value } else { json!({}) },
            document,
            spec,
            lets,
            root_rules,
            stored_schema,
            versions,
            renames,
            certificates,
            finished,
            imported,
            inputs,
            secrets,
            sources,
            kinds,
            listed_kinds,
            plurals,
            conditions,
            status,
        })
    }
}

/// The templates and then the charts, each with its name.
fn contents(
    compiler: &mut Compiler,
    templates: Vec<(String, String)>,
    charts: Vec<(String, ChartSource)>,
) -> Vec<(String, Content)> {
    let mut contents = Vec::from_iter(templates.into_iter().map(|(name, file)| (name, Content::Template(file))));
    for (name, chart) in charts {
        if contents.iter().any(|(other, _)| *other == name) {
            let message = format!("a template already has the name `{name}`");
            compiler.report(Code::Duplicate, &at!["charts", name.as_str()], message, "rename one of them");
        } else {
            contents.push((name, Content::Chart(Box::new(chart))));
        }
    }
    contents
}

fn plurals(compiler: &mut Compiler, manifest: &Manifest) -> Vec<(Gvk, String)> {
    let of_kinds = manifest.kinds.iter().enumerate();
    let of_kinds = of_kinds.map(|(index, one)| (at!["kinds", index], &one.api_version, &one.kind, &one.plural));
    let of_inputs = manifest.inputs.iter();
    let of_inputs =
        of_inputs.map(|(name, one)| (at!["inputs", name.as_str()], &one.api_version, &one.kind, &one.plural));
    let mut plurals = Vec::new();
    for (here, api_version, kind, plural) in of_kinds.chain(of_inputs) {
        let Some(plural) = plural else { continue };
        compiler.problems.extend(plural_fault(compiler.document, &here, plural));
        plurals.push((Gvk::new(api_version, kind), plural.clone()));
    }
    plurals
}

/// What is wrong with the `plural` of the entry at `here`.
pub(in crate::project) fn plural_fault(document: &Document, here: &[Segment], plural: &str) -> Option<Diagnostic> {
    let problem = document.problem(Code::InvalidValue, &at![here; "plural"], format!("`{plural}` is not a valid name"));
    (!is_dns_label(plural))
        .then(|| problem.help("use lower-case letters, digits and -, as `kubectl api-resources` shows it"))
}

fn finished_rules(compiler: &mut Compiler, manifest: &Manifest) -> Vec<Rule> {
    let Some(written) = &manifest.finished else { return Vec::new() };
    if written.is_empty() {
        let help = "give a rule, or remove the key";
        compiler.report(Code::InvalidValue, &at!["finished"], "with no rule, every resource would be finished", help);
    }
    rules::compile(compiler, written, &at!["finished"])
}

/// Whether a template or an expression reads yop's variable `cluster`. A helper's argument of that name does not count.
fn reads_cluster(jinja: &Templates) -> bool {
    let may_read = jinja.spells("cluster.version") || jinja.spells("cluster.has");
    let is_argument = |reference: &Reference| {
        reference.file.as_deref().is_some_and(is_helper) && jinja.assigned_names().contains("cluster")
    };
    may_read && jinja.references().iter().any(|one| one.names[0] == "cluster" && !is_argument(one))
}

fn has_switch_over(jinja: &Templates, sources: &[Source]) -> bool {
    sources.iter().flat_map(Source::policies).any(|policy| policy.update == Update::Once)
        && (jinja.spells("previousSecrets") || jinja.spells(marks::PREVIOUS_KEY))
}

fn compile_lets(compiler: &mut Compiler, manifest: &Manifest) -> Vec<(String, Expr)> {
    let lets = compiler.document.in_order("let", manifest.r#let.clone());
    let compile = |(name, value): (String, Value)| {
        let here = at!["let", name.as_str()];
        if VARIABLES.contains(&name.as_str()) {
            compiler.report(
                Code::InvalidValue,
                &here,
                format!("`{name}` is one of yop's own variables"),
                "choose another name",
            );
        }
        check_variable(compiler, &name, &here);
        (name, compiler.expr(&value, &here))
    };
    lets.into_iter().map(compile).collect()
}

fn check_variable(compiler: &mut Compiler, name: &str, at: &[Segment]) {
    if !name.starts_with(|c: char| !c.is_ascii_digit()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        compiler.report(
            Code::InvalidValue,
            at,
            format!("a template could not refer to `{name}`"),
            "use letters, digits and _",
        );
    }
}

fn check_names_and_scale(compiler: &mut Compiler, manifest: &Manifest, spec: Option<&Value>, status: &[StatusField]) {
    let Names { plural, singular, short_names, categories } = &manifest.names;
    for name in plural.iter().chain(singular).chain(short_names).chain(categories).filter(|name| !is_dns_label(name)) {
        compiler.report(
            Code::InvalidValue,
            &at!["names"],
            format!("`{name}` is not a valid name"),
            "use lower-case letters, digits and -",
        );
    }
    let Some(scale) = &manifest.scale else { return };
    let in_spec = scale.spec_replicas_path.strip_prefix(".spec.").is_some_and(|keys| {
        spec.is_none_or(|spec| {
            keys.split('.').fold(spec, |schema, key| &schema["properties"][key]).field("type") == "integer"
        })
    });
    if !in_spec {
        let message = format!("`{}` is not an integer field of `spec`", scale.spec_replicas_path);
        compiler.report(
            Code::InvalidValue,
            &at!["scale", "specReplicasPath"],
            message,
            "write a path such as .spec.replicas",
        );
    }
    let paths = [
        ("statusReplicasPath", Some(&scale.status_replicas_path), "integer"),
        ("labelSelectorPath", scale.label_selector_path.as_ref(), "string"),
    ];
    for (key, path, kind) in paths {
        let fits = |path: &&String| {
            status.iter().any(|field| **path == format!(".status.{}", field.name) && field.schema["type"] == kind)
        };
        if let Some(path) = path.filter(|path| !fits(path)) {
            compiler.report(
                Code::InvalidValue,
                &at!["scale", key],
                format!("`{path}` is not a field of `status` with type: {kind}"),
                "declare it under `status`",
            );
        }
    }
}
