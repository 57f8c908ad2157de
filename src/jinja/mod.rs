//! Jinja templates in which literal text is structure and every `{{ }}` is one value.

mod expr;
mod filters;
mod guards;
mod habits;
mod helpers;
mod joining;
mod parsed;
mod references;
mod scan;
mod slots;
mod spelled;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error as _;
use std::sync::Arc;

use minijinja::machinery::{Instruction, get_compiled_template};
use minijinja::value::{Serde, merge_maps};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior};
use serde_json::Value;

use crate::model::diagnostic::{Diagnostic, TextFile};
use crate::model::limits;
use crate::model::object::Gvk;

pub use expr::Expr;
pub use helpers::is_helper;
pub use references::Reference;
pub use spelled::Spelled;
pub use values::UNKNOWN;

/// The files of a `templates/` folder, by their path inside it.
pub type TemplateFiles = BTreeMap<String, TextFile>;

/// The variables that a template sees. It is cheap to clone.
#[derive(Clone)]
pub struct Context(minijinja::Value);

impl Context {
    pub fn new(variables: &Value) -> Self {
        Self(Serde(variables).into())
    }

    /// This context with more variables, which win over those of the same name.
    pub fn with(&self, variables: &Value) -> Self {
        Self(merge_maps([self.0.clone(), Serde(variables).into()]))
    }

    /// This context with more variables, in which whatever is missing reads as [`UNKNOWN`].
    pub fn with_partial(&self, variables: &Value) -> Self {
        let partial = |(name, value): (&String, &Value)| {
            (name.clone(), minijinja::Value::from_object(values::Partial(value.clone())))
        };
        Self(merge_maps([
            self.0.clone(),
            minijinja::Value::from_pairs(variables.as_object().into_iter().flatten().map(partial)),
        ]))
    }
}

/// Why a template or an expression gave no result.
#[derive(Debug, Clone)]
pub struct RenderError {
    pub problem: Diagnostic,
    /// It used a value that is not there, which for a status field only means that it is not there yet.
    pub undefined: bool,
}

/// A bundle's compiled templates, and the expressions in its bundle.yaml.
pub struct Templates {
    env: Environment<'static>,
    files: Arc<TemplateFiles>,
    /// Where each compiled expression stands, by its name in `env`.
    sites: BTreeMap<String, Diagnostic>,
}

impl Templates {
    /// Compiles every file, and adds what is wrong with them to `problems`.
    pub fn compile(files: TemplateFiles, problems: &mut Vec<Diagnostic>) -> Self {
        let files = Arc::new(files);
        let mut env = Environment::new();
        let syntax = minijinja::syntax::SyntaxConfig::builder().keep_trailing_newline(true).build();
        env.set_syntax(syntax.expect("the default delimiters are valid"));
        env.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        env.set_auto_escape_callback(|_| AutoEscape::None);
        env.set_debug(true);
        env.set_fuel(Some(limits::FUEL));
        env.set_formatter(slots::format);
        filters::install(&mut env);
        guards::install(&mut env);
        joining::install(&mut env);
        helpers::install(&mut env, files.clone());
        let mut templates = Self { env, files: files.clone(), sites: BTreeMap::new() };
        assert!(slots::intact(&templates.env), "minijinja buffers its output, so values would not stay data");
        for (name, file) in files.iter() {
            let found = templates.add(name, &file.text);
            if found.is_empty() || !helpers::is_read_verbatim(name, &files) {
                problems.extend(found.into_iter().map(|flaw| flaw.explain(file.problem(flaw.line, ""))));
            }
        }
        templates
    }

    fn add(&mut self, name: &str, text: &str) -> Vec<Flaw> {
        let mut flaws = habits::find(text);
        if let Some(at) = text.find(slots::RESERVED) {
            flaws.push(Flaw::at(text, at, "U+FDD0 and U+FDD1 are reserved", "remove the character"));
        }
        if !flaws.is_empty() {
            return flaws;
        }
        let source = joining::filter_operands(&self.env, &guards::bound_assignments(text));
        if let Err(error) = self.env.add_template_owned(name.to_owned(), scan::drop_tag_lines(&source)) {
            let help = Some("to keep {{, {% or {# as text, put it between {% raw %} and {% endraw %}".to_owned());
            return vec![Flaw { line: error.line().unwrap_or(1), message: describe(&error), help }];
        }
        self.unknown_names(name)
    }

    /// Filters and tests that do not exist. minijinja would notice them only in a branch that runs.
    fn unknown_names(&self, name: &str) -> Vec<Flaw> {
        let Ok(template) = self.env.get_template(name) else { return Vec::new() };
        let code = &get_compiled_template(&template).instructions;
        let mut state = self.env.empty_state();
        let instructions = (0..).map_while(|at| Some((at, code.get(at)?)));
        let used = instructions.filter_map(|(at, instruction)| match instruction {
            Instruction::ApplyFilter(name, ..) => Some((at, "filter", *name)),
            Instruction::PerformTest(name, ..) => Some((at, "test", *name)),
            _ => None,
        });
        used.filter(|(_, what, name)| !state.perform_test(what, &[(*name).into()]).unwrap_or(true))
            .map(|(at, what, name)| Flaw {
                line: code.get_line(at).unwrap_or(1),
                message: format!("unknown {what} `{name}`"),
                help: (what == "filter").then(|| filters::instead_of(name)).flatten(),
            })
            .collect()
    }

    pub fn file(&self, name: &str) -> &TextFile {
        &self.files[name]
    }

    pub fn spelled(&self, name: &str) -> Vec<Spelled> {
        spelled::objects(name, &self.files)
    }

    /// The kinds whose `apiVersion` and `kind` a file spells out, in any of its branches.
    pub fn spelled_kinds(&self, name: &str) -> Vec<Gvk> {
        BTreeSet::from_iter(self.spelled(name).into_iter().map(|object| object.kind)).into_iter().collect()
    }

    /// Renders a file to its YAML documents.
    pub fn documents(&self, name: &str, context: &Context) -> Result<Vec<Value>, RenderError> {
        helpers::documents(&self.env, name, &context.0)
            .map(|(documents, _)| documents)
            .map_err(|e| self.failure(name, &e))
    }

    fn failure(&self, entry: &str, error: &minijinja::Error) -> RenderError {
        let mut cause = error;
        while let Some(inner) = cause.source().and_then(|source| source.downcast_ref::<minijinja::Error>()) {
            cause = inner;
        }
        let (name, line, message) = match cause.source().and_then(|source| source.downcast_ref::<slots::Misplaced>()) {
            Some(yaml) => (yaml.template.as_str(), yaml.line, yaml.message.clone()),
            None => (cause.name().unwrap_or(entry), cause.line().unwrap_or(1), describe(cause)),
        };
        let undefined = cause.kind() == ErrorKind::UndefinedError;
        let help = match cause.kind() {
            ErrorKind::UndefinedError => Some("guard it with {% if … %}, or add | default(…)"),
            ErrorKind::OutOfFuel => Some(
                "the template does too much work; look for a large range, nested loops or a regular expression on a long text",
            ),
            _ => None,
        };
        let place = self.sites.get(name).cloned().or_else(|| self.files.get(name).map(|file| file.problem(line, "")));
        let flaw = Flaw { line, message, help: help.map(str::to_owned) };
        RenderError { problem: flaw.explain(place.unwrap_or_else(|| Diagnostic::new(name, ""))), undefined }
    }
}

/// A problem on a line of a template's text, before it is known which file holds that text.
struct Flaw {
    line: usize,
    message: String,
    help: Option<String>,
}

impl Flaw {
    fn at(text: &str, offset: usize, message: impl Into<String>, help: &str) -> Self {
        Self { line: 1 + text[..offset].matches('\n').count(), message: message.into(), help: Some(help.to_owned()) }
    }

    fn explain(&self, place: Diagnostic) -> Diagnostic {
        Diagnostic { message: self.message.clone(), help: self.help.clone(), ..place }
    }
}

/// The cause alone. minijinja's own rendering of an error lists the variables' values, which may be secret.
fn describe(error: &minijinja::Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::InvalidOperation | ErrorKind::UndefinedError, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}

fn invalid(message: impl Into<String>) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, message.into())
}

#[cfg(test)]
mod tests;
