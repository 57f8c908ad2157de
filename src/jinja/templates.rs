//! Compiles templates, renders them, and says where they fail.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error as _;
use std::ops::Range;
use std::sync::Arc;

use minijinja::machinery::{Instruction, get_compiled_template};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};
use serde_json::Value;

use super::context::Context;
use super::errors::{Flaw, describe};
use super::files::{BinaryFiles, TemplateFiles, is_read_verbatim};
use super::rewrite::{SourceMap, rewrite};
use super::slots::Misplaced;
use super::spelled::Spelled;
use super::{ansible, depth, filters, guards, habits, helpers, joining, patterns, slots, spelled, tags};
use crate::model::diagnostic::{Code, Diagnostic, Place};
use crate::model::hash::digest;
use crate::model::identity::Gvk;
use crate::model::json::encode;
use crate::model::limits;
use crate::model::text_file::TextFile;

/// A bundle's compiled templates, and the expressions in its bundle.yaml.
pub struct Templates {
    pub(super) env: Environment<'static>,
    pub(super) files: Arc<TemplateFiles>,
    /// By name in `env`.
    pub(super) origins: BTreeMap<String, Origin>,
    /// A hash of each helper that is not text, by its name.
    binaries: BTreeMap<String, String>,
}

/// Where the text of a compiled template or expression was written.
pub(super) struct Origin {
    /// The template's file, or the expression's entry in bundle.yaml.
    pub place: Place,
    pub text: Arc<str>,
    is_file: bool,
    map: SourceMap,
}

impl Origin {
    /// The place of these bytes of `text`.
    pub fn locate(&self, bytes: Range<usize>) -> Place {
        if self.is_file {
            return Place::new(&self.place.file, &self.text, bytes);
        }
        // YAML's quotes and escapes shift an expression's bytes, so its part is looked for in the entry.
        match self.text.get(bytes) {
            Some(part) if !part.is_empty() => self.place.narrowed_to(part),
            _ => self.place.clone(),
        }
    }

    /// Maps a range of the rewritten text, which minijinja has compiled, back to `text`.
    fn written(&self, compiled: Range<usize>) -> Range<usize> {
        self.map.original(compiled.start)..self.map.original(compiled.end)
    }
}

impl Templates {
    /// Compiles every file, and adds what is wrong with them to `problems`.
    pub fn compile(files: TemplateFiles, problems: &mut Vec<Diagnostic>) -> Self {
        let files = Arc::new(files);
        let mut env = Environment::new();
        env.set_syntax(tags::syntax());
        env.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        env.set_auto_escape_callback(|_| AutoEscape::None);
        env.set_debug(true);
        env.set_fuel(Some(limits::FUEL));
        env.set_formatter(slots::format);
        filters::install(&mut env);
        ansible::install(&mut env);
        patterns::install(&mut env);
        guards::install(&mut env);
        joining::install(&mut env);
        helpers::install_file(&mut env, files.clone(), BinaryFiles::new());
        helpers::install_render(&mut env, files.clone());
        assert!(slots::intact(&env), "minijinja buffers its output, so values would not stay data");
        let mut templates = Self { env, files: files.clone(), origins: BTreeMap::new(), binaries: BTreeMap::new() };
        for (name, file) in files.iter() {
            let found = templates.add(name, file.text.clone(), Place::whole_file(&file.name));
            if !found.is_empty() && !is_read_verbatim(name, &files) {
                problems.extend(found);
            }
        }
        templates
    }

    /// Lets `file()` read these too.
    pub fn add_binaries(&mut self, binaries: BinaryFiles) {
        self.binaries = binaries.iter().map(|(name, bytes)| (name.clone(), digest(bytes))).collect();
        helpers::install_file(&mut self.env, self.files.clone(), binaries);
    }

    /// A hash of all files.
    pub fn digest(&self) -> String {
        let texts = BTreeMap::from_iter(self.files.iter().map(|(name, file)| (name, &*file.text)));
        digest(encode(&(texts, &self.binaries)))
    }

    /// Compiles a file or an expression, and returns what is wrong with it.
    pub(super) fn add(&mut self, name: &str, text: Arc<str>, place: Place) -> Vec<Diagnostic> {
        let tags = tags::tags(&text);
        let (source, map) = rewrite(&text, &tags);
        let mut flaws = Vec::from_iter(reserved_character(&text).or_else(|| depth::check(&tags)));
        let origin = Origin { place, text: text.clone(), is_file: self.files.contains_key(name), map };
        if flaws.is_empty() {
            flaws = match self.env.add_template_owned(name.to_owned(), source) {
                Ok(()) => self.unknown_names(name, &origin),
                Err(error) => vec![syntax_error(&error, &origin)],
            };
        }
        // The words of Helm and CEL explain a template that is not valid. In one that is, they are names like any other.
        if !flaws.is_empty() {
            flaws = Some(habits::find(&text, &tags)).filter(|habits| !habits.is_empty()).unwrap_or(flaws);
        }
        let mut problems = Vec::new();
        for flaw in flaws {
            let place = origin.locate(flaw.span.clone());
            problems.push(flaw.at(place));
        }
        self.origins.insert(name.to_owned(), origin);
        problems
    }

    /// Filters and tests that do not exist. minijinja would notice them only in a branch that runs.
    fn unknown_names(&self, name: &str, origin: &Origin) -> Vec<Flaw> {
        let Ok(template) = self.env.get_template(name) else { return Vec::new() };
        let code = &get_compiled_template(&template).instructions;
        let mut state = self.env.empty_state();
        let mut flaws = Vec::new();
        for (at, instruction) in (0..).map_while(|at| Some((at, code.get(at)?))) {
            let (what, name, advise): (_, _, fn(&str) -> Option<String>) = match instruction {
                Instruction::ApplyFilter(name, ..) => ("filter", *name, habits::instead_of_filter),
                Instruction::PerformTest(name, ..) => ("test", *name, |_| None),
                _ => continue,
            };
            // minijinja's tests `filter` and `test` say whether one of this name exists.
            if state.perform_test(what, &[name.into()]).unwrap_or(true) {
                continue;
            }
            let start = code.get_span(at).map_or(0, |span| span.start_offset as usize);
            flaws.push(Flaw {
                code: Code::UnknownFilter,
                span: origin.written(start..start + name.len()),
                message: format!("unknown {what} `{name}`"),
                help: advise(name),
            });
        }
        flaws
    }

    pub fn file(&self, name: &str) -> &TextFile {
        &self.files[name]
    }

    pub fn files(&self) -> impl Iterator<Item = (&String, &TextFile)> {
        self.files.iter()
    }

    pub fn spelled(&self, name: &str) -> Vec<Spelled> {
        spelled::objects(name, &self.files)
    }

    /// The kinds whose `apiVersion` and `kind` a file spells out, in any of its branches.
    pub fn spelled_kinds(&self, name: &str) -> Vec<Gvk> {
        BTreeSet::from_iter(self.spelled(name).into_iter().map(|object| object.kind)).into_iter().collect()
    }

    /// Renders a file to its YAML documents.
    pub fn documents(&self, name: &str, context: &Context) -> Result<Vec<Value>, Diagnostic> {
        let (documents, _) =
            helpers::documents(&self.env, name, &context.0).map_err(|error| self.explain(name, &error))?;
        Ok(documents)
    }

    /// An error in rendering `entry`, at the innermost template or helper that it came from.
    pub(super) fn explain(&self, entry: &str, error: &Error) -> Diagnostic {
        let mut cause = error;
        while let Some(inner) = cause.source().and_then(|source| source.downcast_ref::<Error>()) {
            cause = inner;
        }
        if let Some(yaml) = cause.source().and_then(|source| source.downcast_ref::<Misplaced>()) {
            let offset = self.origins[&yaml.template].map.original(yaml.offset);
            return self.file(&yaml.template).word_at(offset).problem(Code::InvalidYaml, &yaml.message);
        }
        let place = self.place_of(cause, cause.name().unwrap_or(entry));
        let problem = |code| place.problem(code, describe(cause));
        // An operator or a filter that meets an undefined value fails in its own way, and minijinja then adds which it was.
        let met_undefined =
            cause.detail().is_some_and(|detail| detail.ends_with(')') && detail.contains("` is undefined"));
        match if met_undefined { ErrorKind::UndefinedError } else { cause.kind() } {
            ErrorKind::UndefinedError => {
                problem(Code::UndefinedValue).help("guard it with {% if … %}, or add | default(…)")
            }
            ErrorKind::OutOfFuel => problem(Code::LimitExceeded).help(
                "the template does too much work; look for a large range, nested loops or a regular expression \
                 on a long text",
            ),
            _ => problem(Code::TemplateFailed),
        }
    }

    fn place_of(&self, error: &Error, name: &str) -> Place {
        let Some(origin) = self.origins.get(name) else { return Place::whole_file(name) };
        match (error.range(), self.files.get(name)) {
            (Some(range), _) => origin.locate(origin.written(range)),
            (None, Some(file)) => file.line(error.line().unwrap_or(1)),
            (None, None) => origin.place.clone(),
        }
    }
}

fn reserved_character(text: &str) -> Option<Flaw> {
    let (at, character) = text.match_indices(slots::RESERVED).next()?;
    Some(Flaw {
        code: Code::TemplateSyntax,
        span: at..at + character.len(),
        message: "U+FDD0 and U+FDD1 are reserved".to_owned(),
        help: Some("remove the character".to_owned()),
    })
}

fn syntax_error(error: &Error, origin: &Origin) -> Flaw {
    Flaw {
        code: Code::TemplateSyntax,
        span: origin.written(error.range().unwrap_or_default()),
        message: describe(error),
        help: Some("to keep {{, {% or {# as text, put it between {% raw %} and {% endraw %}".to_owned()),
    }
}
