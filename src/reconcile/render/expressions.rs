//! The values of expressions in bundle.yaml.

use serde_json::Value;

use crate::jinja::{Context, Expr};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::as_text;
use crate::project::Bundle;

/// `None` if the expression comes to `omit` or none.
pub fn evaluate(bundle: &Bundle, expr: &Expr, context: &Context) -> Result<Option<Value>, Diagnostic> {
    Ok(bundle.jinja.evaluate(expr, context)?.filter(|value| !value.is_null()))
}

/// Like [`evaluate`], but also `None` if something that the expression reads is not there yet.
pub fn evaluate_if_defined(bundle: &Bundle, expr: &Expr, context: &Context) -> Result<Option<Value>, Diagnostic> {
    match evaluate(bundle, expr, context) {
        Err(problem) if problem.code == Code::UndefinedValue => Ok(None),
        result => result,
    }
}

/// Whether a chart or a certificate with this `when` is wanted. One that has no `when` is.
pub fn is_switched_on(bundle: &Bundle, when: Option<&Expr>, context: &Context) -> Result<bool, Diagnostic> {
    Ok(when.is_none() || evaluate_flag(bundle, when, context)? == Some(true))
}

/// A setting that must come to true or false. The string "false" is refused, since it could be taken for true.
pub fn evaluate_flag(bundle: &Bundle, expr: Option<&Expr>, context: &Context) -> Result<Option<bool>, Diagnostic> {
    let Some(expr) = expr else { return Ok(None) };
    match evaluate(bundle, expr, context)? {
        None => Ok(None),
        Some(Value::Bool(flag)) => Ok(Some(flag)),
        Some(_) => Err(bundle
            .jinja
            .place(expr)
            .problem(Code::InvalidValue, "this must come to true or false")
            .help("add | bool")),
    }
}

/// A setting as text. Empty text counts as none.
pub fn evaluate_text(bundle: &Bundle, expr: Option<&Expr>, context: &Context) -> Result<Option<String>, Diagnostic> {
    let Some(expr) = expr else { return Ok(None) };
    Ok(evaluate(bundle, expr, context)?.as_ref().map(as_text).filter(|text| !text.is_empty()))
}
