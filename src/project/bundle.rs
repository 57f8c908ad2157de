//! A bundle's folder: bundle.yaml, values.yaml and templates/.

use serde_json::{Value, json};

use super::document::{Document, at};
use super::files::FileSystem;
use super::inputs::{GeneratedSecret, Input};
use super::manifest::{Manifest, Names, Scale, Scope};
use super::outputs::{ConditionSpec, StatusField};
use super::sources::Source;
use super::{files, inputs, outputs, sources};
use crate::jinja::{Expr, TemplateFiles, Templates, is_helper};
use crate::model::diagnostic::{Diagnostic, suggest};
use crate::model::object::{Gvk, Object, dns_name, take};
use crate::model::path::{Path, Segment};
use crate::model::schema;
use crate::model::schema::Types;

/// Variables that yop itself gives to templates.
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

pub struct Bundle {
    pub folder: String,
    /// bundle.yaml, which may be empty.
    pub document: Document,
    pub description: Option<String>,
    pub scope: Option<Scope>,
    pub names: Names,
    pub scale: Option<Scale>,
    /// The OpenAPI schema of a resource's spec.
    pub spec: Option<Value>,
    pub values: Value,
    pub lets: Vec<(String, Expr)>,
    pub inputs: Vec<Input>,
    pub secrets: Vec<GeneratedSecret>,
    /// Each comes later than those in its `after`.
    pub sources: Vec<Source>,
    /// Every kind that a child may have, the Secret of `secrets` included.
    pub kinds: Vec<Gvk>,
    pub conditions: Vec<ConditionSpec>,
    pub status: Vec<StatusField>,
    pub jinja: Templates,
}

/// What the parts of bundle.yaml share while they are compiled.
pub(super) struct Compiler<'a> {
    pub document: &'a Document,
    pub jinja: Templates,
    pub problems: &'a mut Vec<Diagnostic>,
    /// Each template's name and file.
    pub templates: Vec<(String, String)>,
    /// Braces are text, as in a test case.
    pub literal: bool,
}

impl Compiler<'_> {
    pub fn report(&mut self, at: &[Segment], message: impl Into<String>, help: impl Into<String>) {
        self.problems.push(self.document.problem(at, message).help(help));
    }

    pub fn expr(&mut self, value: &Value, at: &[Segment]) -> Expr {
        if self.literal {
            return Expr::Literal(value.clone());
        }
        self.jinja.expression(value, at, &|at| self.document.problem(at, ""), self.problems)
    }

    /// A value that must be true, false or an expression.
    pub fn flag(&mut self, value: &Value, at: &[Segment]) -> Expr {
        let expr = self.expr(value, at);
        if !value.is_boolean() && !matches!(expr, Expr::Template(_)) {
            self.report(at, "this must be true, false or an expression", "write one such as \"{{ spec.keepData }}\"");
        }
        expr
    }

    /// The value, or `None` once its error is reported.
    pub fn checked<T>(&mut self, result: Result<T, String>, at: &[Segment]) -> Option<T> {
        result.map_err(|message| self.problems.push(self.document.problem(at, message))).ok()
    }

    pub fn path(&mut self, text: &str, at: &[Segment]) -> Option<Path> {
        self.checked(Path::parse(text), at)
    }

    pub fn schema(&mut self, result: Result<Value, Vec<schema::Violation>>) -> Option<Value> {
        result.map_err(|found| self.problems.extend(found.into_iter().map(|one| self.document.violation(one)))).ok()
    }

    /// Whether a template of this name exists. If not, that is reported.
    pub fn has_template(&mut self, name: &str, at: &[Segment]) -> bool {
        let found = self.templates.iter().any(|(known, _)| known == name);
        if !found {
            let help = suggest(name, self.templates.iter().map(|(known, _)| known.as_str()));
            self.report(at, format!("templates/ has no template `{name}`"), help);
        }
        found
    }
}

impl Bundle {
    pub fn source(&self, name: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.name == name)
    }

    /// The path in the project of a file or folder of the bundle.
    pub fn path(&self, name: &str) -> String {
        inside(&self.folder, name)
    }

    /// `named_at` is where watches.yaml names the folder.
    pub(super) fn load(
        fs: &dyn FileSystem,
        folder: &str,
        named_at: Diagnostic,
        problems: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let inside = |name: &str| inside(folder, name);
        let (files, templates) = read_templates(fs, &inside("templates"), problems);
        if templates.is_empty() {
            let problem = Diagnostic { message: format!("{} holds no template", inside("templates")), ..named_at };
            problems.push(
                problem.help("a bundle needs at least one templates/NAME.yaml; its path is relative to this file"),
            );
            return None;
        }
        let jinja = Templates::compile(files, problems);
        let [document, values] = ["bundle", "values"].map(|stem| read_settings(fs, &inside(stem), problems));
        let manifest: Manifest =
            document.value.as_object().and_then(|_| document.typed(&[], problems)).unwrap_or_default();
        let mut compiler = Compiler { document: &document, jinja, problems, templates, literal: false };
        let types = Types::new(&manifest.types);
        for name in manifest.types.keys() {
            compiler.schema(schema::field_schema(name, &types, &at!["types", name.as_str()]));
        }
        let spec = spec_schema(&mut compiler, &manifest, &types);
        let lets = compile_lets(&mut compiler, &manifest);
        let sources = sources::compile(&mut compiler, &manifest);
        let (inputs, secrets) = (inputs::inputs(&mut compiler, &manifest), inputs::secrets(&mut compiler, &manifest));
        let conditions = outputs::conditions(&mut compiler, &manifest);
        let status = outputs::status(&mut compiler, &manifest, &types);
        check_names_and_scale(&mut compiler, &manifest, spec.as_ref(), &status);
        let spelled = sources.iter().flat_map(|source| source.kinds.iter().cloned());
        let mut kinds: Vec<Gvk> = spelled.chain(manifest.kinds).chain(secrets.first().map(|_| Gvk::secret())).collect();
        kinds.sort();
        kinds.dedup();
        Some(Self {
            folder: folder.to_owned(),
            jinja: compiler.jinja,
            description: manifest.description,
            scope: manifest.scope,
            names: manifest.names,
            scale: manifest.scale,
            values: if values.value.is_object() { values.value } else { json!({}) },
            document,
            spec,
            lets,
            inputs,
            secrets,
            sources,
            kinds,
            conditions,
            status,
        })
    }
}

fn inside(folder: &str, name: &str) -> String {
    format!("{folder}/{name}").trim_start_matches("./").to_owned()
}

/// `STEM.yaml`, which is a map, empty or absent.
fn read_settings(fs: &dyn FileSystem, stem: &str, problems: &mut Vec<Diagnostic>) -> Document {
    let name = format!("{stem}.yaml");
    let misnamed = format!("{stem}.yml");
    if fs.read(&misnamed).is_ok_and(|bytes| bytes.is_some()) {
        problems.push(Diagnostic::new(misnamed, "this file would not be read").help(format!("rename it to {name}")));
    }
    let document = files::read(fs, &name).and_then(|file| file.map(Document::parse).transpose());
    let document =
        document.map_err(|problem| problems.push(problem)).ok().flatten().unwrap_or_else(|| Document::empty(&name));
    if !document.value.is_object() && !document.value.is_null() {
        problems.push(document.problem(&[], "this file must be a map of keys and values"));
    }
    document
}

/// All files that templates can reach, and the name and file of each template among them.
fn read_templates(
    fs: &dyn FileSystem,
    folder: &str,
    problems: &mut Vec<Diagnostic>,
) -> (TemplateFiles, Vec<(String, String)>) {
    let mut files = TemplateFiles::new();
    let mut templates = Vec::<(String, String)>::new();
    let listed = fs.list(folder).map_err(|cause| problems.push(Diagnostic::new(folder, cause)));
    for file in listed.ok().flatten().into_iter().flatten() {
        let path = format!("{folder}/{file}");
        let is_helper = is_helper(&file);
        let is_litter =
            ["~", "#", ".bak", ".orig", ".rej", ".swp", ".swo", ".tmp", ":Zone.Identifier", "Thumbs.db", "desktop.ini"];
        let is_note = !is_helper && (file.ends_with(".md") || file == "NOTES.txt");
        if is_note || is_litter.iter().any(|end| file.ends_with(end)) {
            continue;
        }
        let stem = [".yaml", ".yml"].iter().find_map(|end| file.strip_suffix(".j2").unwrap_or(&file).strip_suffix(end));
        match stem {
            _ if is_helper => {}
            Some(stem) if templates.iter().any(|(name, _)| name == stem) => {
                problems.push(
                    Diagnostic::new(&path, format!("another file is already the template `{stem}`"))
                        .help("rename one of them"),
                );
            }
            Some(stem) => templates.push((stem.to_owned(), file.clone())),
            None => {
                let help = "name a template NAME.yaml, and start the name of a helper with _";
                problems.push(Diagnostic::new(&path, "this is neither a template nor a helper").help(help));
                continue;
            }
        }
        let text = files::read(fs, &path).map_err(|problem| problems.push(problem)).ok().flatten();
        files.insert(file, text.unwrap_or_else(|| Document::empty(&path).file));
    }
    (files, templates)
}

fn spec_schema(compiler: &mut Compiler, manifest: &Manifest, types: &Types) -> Option<Value> {
    let Some(fields) = &manifest.spec else {
        if !manifest.validations.is_empty() {
            compiler.report(
                &at!["validations"],
                "`validations` needs a `spec`",
                "declare the fields that the rules read",
            );
        }
        return None;
    };
    let mut spec = compiler.schema(schema::object_schema(fields, types, &at!["spec"]))?;
    let mut valid = true;
    for (index, validation) in manifest.validations.iter().enumerate() {
        let result = schema::cel_errors(&validation.rule).map_or(Ok(()), Err);
        valid &= compiler.checked(result, &at!["validations", index, "rule"]).is_some();
    }
    if valid && !manifest.validations.is_empty() {
        spec["x-kubernetes-validations"] = json!(manifest.validations);
        // The server refuses a CRD whose default breaks its own rules. Such a spec must be given.
        if spec.get("default").is_some_and(|default| !schema::validate(&spec, default, &[]).is_empty()) {
            take(&mut spec, "", "default");
        }
    }
    Some(spec)
}

fn compile_lets(compiler: &mut Compiler, manifest: &Manifest) -> Vec<(String, Expr)> {
    let lets = compiler.document.in_order("let", manifest.r#let.clone());
    let compile = |(name, value): (String, Value)| {
        let here = at!["let", name.as_str()];
        if VARIABLES.contains(&name.as_str()) {
            compiler.report(&here, format!("`{name}` is one of yop's own variables"), "choose another name");
        }
        check_variable(compiler, &name, &here);
        (name, compiler.expr(&value, &here))
    };
    lets.into_iter().map(compile).collect()
}

fn check_variable(compiler: &mut Compiler, name: &str, at: &[Segment]) {
    if !name.starts_with(|c: char| !c.is_ascii_digit()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        compiler.report(at, format!("a template could not refer to `{name}`"), "use letters, digits and _");
    }
}

fn check_names_and_scale(compiler: &mut Compiler, manifest: &Manifest, spec: Option<&Value>, status: &[StatusField]) {
    let Names { plural, singular, short_names, categories } = &manifest.names;
    for name in
        plural.iter().chain(singular).chain(short_names).chain(categories).filter(|name| dns_name(name, 63) != **name)
    {
        compiler.report(&at!["names"], format!("`{name}` is not a valid name"), "use lower-case letters, digits and -");
    }
    let Some(scale) = &manifest.scale else { return };
    let in_spec = scale.spec_replicas_path.strip_prefix(".spec.").is_some_and(|keys| {
        spec.is_none_or(|spec| {
            keys.split('.').fold(spec, |schema, key| &schema["properties"][key]).field("type") == "integer"
        })
    });
    if !in_spec {
        let message = format!("`{}` is not an integer field of `spec`", scale.spec_replicas_path);
        compiler.report(&at!["scale", "specReplicasPath"], message, "write a path such as .spec.replicas");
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
                &at!["scale", key],
                format!("`{path}` is not a field of `status` with type: {kind}"),
                "declare it under `status`",
            );
        }
    }
}
