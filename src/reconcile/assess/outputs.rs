//! A bundle's own conditions and status fields.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::Verdict;
use super::rules::Judge;
use super::status::{Condition, Reason};
use crate::jinja::Expr;
use crate::model::diagnostic::Diagnostic;
use crate::model::object::{Object, as_text};
use crate::model::path::dotted;
use crate::model::{schema, yaml};
use crate::project::{ConditionSpec, FieldSource, StatusField};

/// One template's live objects, without any Secret's data, and what they come to.
pub struct Observed {
    pub objects: Vec<Value>,
    /// Its text is a whole sentence.
    pub verdict: Verdict,
    /// The objects are what the current generation asks for.
    pub current: bool,
}

pub fn conditions(
    judge: Judge,
    templates: &BTreeMap<&str, Observed>,
    problems: &mut Vec<Diagnostic>,
) -> Vec<Condition> {
    let each = judge.served.bundle.conditions.iter().map(|wanted| {
        condition(judge, wanted, &templates[wanted.child.as_str()]).unwrap_or_else(|problem| {
            problems.push(problem.clone());
            Condition::new(&wanted.name, false, Reason::RenderFailed, problem.brief())
        })
    });
    each.collect()
}

fn condition(judge: Judge, wanted: &ConditionSpec, child: &Observed) -> Result<Condition, Diagnostic> {
    let verdict = match &wanted.rules {
        Some(_) if child.current && child.objects.is_empty() => {
            Verdict::Waiting(format!("{} has no object", wanted.child))
        }
        Some(rules) if child.current => {
            let verdicts = child
                .objects
                .iter()
                .map(|object| Ok(judge.all(rules, object)?.message().map(|why| format!("{} {why}", object.id()))));
            verdicts
                .collect::<Result<Vec<_>, Diagnostic>>()?
                .into_iter()
                .flatten()
                .next()
                .map_or(Verdict::Ready, Verdict::Waiting)
        }
        _ => child.verdict.clone(),
    };
    let (holds, reason) = match verdict {
        Verdict::Ready => (true, Reason::Succeeded),
        Verdict::Waiting(_) => (false, Reason::Progressing),
        Verdict::Failed(_) => (false, Reason::ChildFailed),
    };
    // Fixed words describe the condition when it holds. An expression can describe both states.
    let own = |text: &Option<Expr>| {
        text.as_ref().filter(|expr| holds || !expr.is_literal()).map_or(Ok(None), |expr| optional(judge, expr))
    };
    let reason = own(&wanted.reason)?.map_or_else(|| reason.to_string(), |reason| as_text(&reason));
    if !ConditionSpec::is_reason(&reason) {
        return Err(Diagnostic {
            message: format!("the reason `{reason}` is not one word in CamelCase"),
            ..wanted.place.clone()
        });
    }
    let message = own(&wanted.message)?
        .map_or_else(|| verdict.message().unwrap_or_default().to_owned(), |message| as_text(&message));
    Ok(Condition::new(&wanted.name, holds, reason, message))
}

/// An expression's value, or `None` if something that it reads is not there yet.
fn optional(judge: Judge, expr: &Expr) -> Result<Option<Value>, Diagnostic> {
    match judge.served.bundle.jinja.evaluate(expr, judge.context) {
        Ok(value) => Ok(value.filter(|value| !value.is_null())),
        Err(failure) if failure.undefined => Ok(None),
        Err(failure) => Err(failure.problem),
    }
}

pub fn fields(
    judge: Judge,
    templates: &BTreeMap<&str, Observed>,
    problems: &mut Vec<Diagnostic>,
) -> Map<String, Value> {
    let each = judge.served.bundle.status.iter().filter_map(|wanted| {
        let value = field(judge, wanted, templates).map_err(|problem| problems.push(problem)).ok().flatten();
        Some((wanted.name.clone(), value.or_else(|| wanted.default.clone())?))
    });
    each.collect()
}

fn field(
    judge: Judge,
    wanted: &StatusField,
    templates: &BTreeMap<&str, Observed>,
) -> Result<Option<Value>, Diagnostic> {
    let kind = wanted.schema.field("type");
    let value = match &wanted.source {
        FieldSource::Value(expr) => optional(judge, expr)?,
        FieldSource::Child { template, path } => {
            let found =
                templates[template.as_str()].objects.first().map(|object| path.select(object)).unwrap_or_default();
            match found.first() {
                Some(first) if kind == "array" && (found.len() > 1 || !first.is_array()) => {
                    Some(found.into_iter().cloned().collect())
                }
                first => first.copied().cloned(),
            }
        }
    };
    let Some(mut value) = value else { return Ok(None) };
    match (kind, &value) {
        ("string", _) => value = as_text(&value).into(),
        ("integer" | "number" | "boolean", Value::String(text)) => value = yaml::plain(text).unwrap_or(value),
        _ => schema::fill_defaults(&wanted.schema, &mut value),
    }
    // One value of the wrong type would make the server refuse the whole status.
    match schema::validate(&wanted.schema, &value, &[wanted.name.as_str().into()]).first() {
        Some(wrong) => {
            let message = format!("status.{} {}", dotted(&wrong.at), wrong.message);
            Err(Diagnostic { message, ..wanted.place.clone() }.help("change the value, or the field's `type`"))
        }
        None => Ok(Some(value)),
    }
}
