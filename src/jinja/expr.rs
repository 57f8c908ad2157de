//! Values in bundle.yaml that may hold `{{ expressions }}`.

use serde_json::Value;

use super::context::Context;
use super::helpers;
use super::templates::Templates;
use super::values::{from_output, settle_nulls};
use crate::model::diagnostic::{Diagnostic, Place};
use crate::model::json::as_text;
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
    /// Compiles the value at `at`. `place` finds any part of the file that it is in.
    pub fn expression(
        &mut self,
        value: &Value,
        at: &[Segment],
        place: &dyn Fn(&[Segment]) -> Place,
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
                let name = format!("/expression/{}", self.origins.len());
                problems.extend(self.add(&name, text.as_str().into(), place(at)));
                Expr::Template(name)
            }
            _ => Expr::Literal(value.clone()),
        }
    }

    /// Where an expression is written. Only one with braces has a line of its own.
    pub fn place(&self, expr: &Expr) -> Place {
        match expr {
            Expr::Template(name) => self.origins[name].place.clone(),
            _ => Place::whole_file("bundle.yaml"),
        }
    }

    /// `None` is `omit`.
    pub fn evaluate(&self, expr: &Expr, context: &Context) -> Result<Option<Value>, Diagnostic> {
        let mut value = self.output(expr, context)?;
        value.iter_mut().for_each(settle_nulls);
        Ok(value)
    }

    /// A context of one variable, which has the expression's value. With `omit` it is empty.
    pub fn variable(&self, name: &str, expr: &Expr, context: &Context) -> Result<Context, Diagnostic> {
        let value = self.output(expr, context)?.map(|value| (name, from_output(&value)));
        Ok(Context(minijinja::Value::from_pairs(value)))
    }

    /// Whether two expressions have the same text, apart from spaces.
    pub fn are_alike(&self, one: &Expr, other: &Expr) -> bool {
        let words = |name: &String| self.origins[name].text.replace(' ', "");
        matches!((one, other), (Expr::Template(one), Expr::Template(other)) if words(one) == words(other))
    }

    fn output(&self, expr: &Expr, context: &Context) -> Result<Option<Value>, Diagnostic> {
        match expr {
            Expr::Literal(value) => Ok(Some(value.clone())),
            Expr::Template(name) => {
                let result = helpers::output(&self.env, name, &context.0).and_then(|output| output.scalar(true));
                result.map_err(|error| self.explain(name, &error))
            }
            Expr::List(items) => {
                let mut list = Vec::new();
                for item in items {
                    if let Expr::Template(name) = item {
                        let result = helpers::output(&self.env, name, &context.0).and_then(|output| output.items());
                        list.extend(result.map_err(|error| self.explain(name, &error))?);
                    } else {
                        list.extend(self.output(item, context)?);
                    }
                }
                Ok(Some(list.into()))
            }
            Expr::Map(entries) => {
                let mut map = serde_json::Map::new();
                for (key, value) in entries {
                    map.extend(self.evaluate(key, context)?.as_ref().map(as_text).zip(self.output(value, context)?));
                }
                Ok(Some(map.into()))
            }
        }
    }
}
