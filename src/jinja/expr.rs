//! Values in bundle.yaml that may hold `{{ expressions }}`.

use serde_json::Value;

use super::{Context, RenderError, Templates, helpers};
use crate::model::diagnostic::Diagnostic;
use crate::model::object::as_text;
use crate::model::path::Segment;

/// A compiled value. A string that is exactly one `{{ }}` takes the type of its result.
#[derive(Debug, Clone)]
pub enum Expr {
    Literal(Value),
    /// The name of a template in the [`Templates`] that compiled it.
    Template(String),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
}

impl Expr {
    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Literal(_))
    }
}

impl Templates {
    /// Compiles the value at `at`. `place` gives an empty diagnostic for any place in the file.
    pub fn expression(
        &mut self,
        value: &Value,
        at: &[Segment],
        place: &dyn Fn(&[Segment]) -> Diagnostic,
        problems: &mut Vec<Diagnostic>,
    ) -> Expr {
        let mut inner = |value: &Value, step: Segment| self.expression(value, &[at, &[step]].concat(), place, problems);
        match value {
            Value::Array(items) => {
                Expr::List(items.iter().enumerate().map(|(n, item)| inner(item, Segment::Index(n))).collect())
            }
            Value::Object(map) => Expr::Map(
                map.iter()
                    .map(|(key, value)| {
                        (inner(&key.as_str().into(), Segment::key(key)), inner(value, Segment::key(key)))
                    })
                    .collect(),
            ),
            Value::String(text) if text.contains("{{") || text.contains("{%") => {
                let name = format!("/expression/{}", self.sites.len());
                let site = place(at);
                problems.extend(self.add(&name, text).iter().map(|flaw| flaw.explain(site.clone())));
                self.sites.insert(name.clone(), site);
                Expr::Template(name)
            }
            _ => Expr::Literal(value.clone()),
        }
    }

    /// A problem with what an expression came to, at its line if it has one of its own.
    pub fn problem(&self, expr: &Expr, message: impl Into<String>) -> Diagnostic {
        let site = if let Expr::Template(name) = expr { self.sites.get(name) } else { None };
        Diagnostic { message: message.into(), ..site.cloned().unwrap_or_else(|| Diagnostic::new("bundle.yaml", "")) }
    }

    /// `None` is `omit`.
    pub fn evaluate(&self, expr: &Expr, context: &Context) -> Result<Option<Value>, RenderError> {
        match expr {
            Expr::Literal(value) => Ok(Some(value.clone())),
            Expr::Template(name) => {
                let result = helpers::output(&self.env, name, &context.0).and_then(|output| output.scalar(true));
                result.map_err(|error| self.failure(name, &error))
            }
            Expr::List(items) => items
                .iter()
                .filter_map(|item| self.evaluate(item, context).transpose())
                .collect::<Result<_, _>>()
                .map(Some),
            Expr::Map(entries) => {
                let mut map = serde_json::Map::new();
                for (key, value) in entries {
                    map.extend(self.evaluate(key, context)?.as_ref().map(as_text).zip(self.evaluate(value, context)?));
                }
                Ok(Some(map.into()))
            }
        }
    }
}
