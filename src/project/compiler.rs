//! What the sections of bundle.yaml share while they are compiled.

use serde_json::Value;

use super::document::Document;
use crate::jinja::{Expr, Templates};
use crate::model::diagnostic::{Code, Diagnostic, OrReport};
use crate::model::path::{Path, Segment};
use crate::model::schema;
use crate::model::wording::suggest;

pub(super) struct Compiler<'a> {
    pub document: &'a Document,
    pub jinja: Templates,
    pub problems: &'a mut Vec<Diagnostic>,
    /// The names of the templates and the charts.
    pub sources: Vec<String>,
    /// Braces are text, as in a test case.
    pub literal: bool,
}

impl Compiler<'_> {
    pub fn report(&mut self, code: Code, at: &[Segment], message: impl ToString, help: impl Into<String>) {
        self.problems.push(self.document.problem(code, at, message).help(help));
    }

    pub fn expr(&mut self, value: &Value, at: &[Segment]) -> Expr {
        if self.literal {
            return Expr::Literal(value.clone());
        }
        self.jinja.expression(value, at, &|at| self.document.place(at), self.problems)
    }

    /// A value that must be true, false or an expression.
    pub fn flag(&mut self, value: &Value, at: &[Segment]) -> Expr {
        let expr = self.expr(value, at);
        if !value.is_boolean() && !matches!(expr, Expr::Template(_)) {
            self.report(
                Code::InvalidValue,
                at,
                "this must be true, false or an expression",
                "write one such as \"{{ spec.keepData }}\"",
            );
        }
        expr
    }

    /// The value, or `None` once its error is reported.
    pub fn checked<T>(&mut self, result: Result<T, impl ToString>, at: &[Segment]) -> Option<T> {
        result.map_err(|error| self.document.problem(Code::InvalidValue, at, error)).or_report(self.problems)
    }

    pub fn path(&mut self, text: &str, at: &[Segment]) -> Option<Path> {
        self.checked(Path::parse(text), at)
    }

    pub fn schema(&mut self, result: Result<Value, Vec<schema::Violation>>) -> Option<Value> {
        match result {
            Ok(schema) => Some(schema),
            Err(violations) => {
                self.problems.extend(violations.into_iter().map(|violation| self.document.schema_problem(violation)));
                None
            }
        }
    }

    /// Whether a template or a chart of this name exists. If not, that is reported.
    pub fn require_source(&mut self, name: &str, at: &[Segment]) -> bool {
        let found = self.sources.iter().any(|known| known == name);
        if !found {
            let help = suggest(name, self.sources.iter().map(String::as_str));
            self.report(Code::UnknownTemplate, at, format!("templates/ has no template `{name}`"), help);
        }
        found
    }
}
