//! A template and a resource to objects.

mod tidy;
mod variables;

use serde_json::Value;

use crate::jinja::{Context, Expr, RenderError};
use crate::model::diagnostic::Diagnostic;
use crate::model::object::{Object, unlist};
use crate::project::{ServedKind, Source};

pub use tidy::drop_nulls;
pub use variables::{base_context, child_variables, steady, without_secret_data};

/// The objects of one template, patched and checked, but not yet placed in a namespace or marked.
pub fn objects(served: &ServedKind, template: &Source, context: &Context) -> Result<Vec<Value>, RenderError> {
    let bundle = &served.bundle;
    let refuse = |problem| RenderError { problem, undefined: false };
    let finish = |mut object: Value| {
        tidy::drop_nulls(&mut object);
        patch(served, template, &mut object).map_err(refuse)?;
        tidy::tidy(&mut object, &bundle.kinds)
            .map_err(|(message, help)| refuse(blame(served, template, &object, message).help(help)))?;
        Ok(object)
    };
    bundle.jinja.documents(&template.file, context)?.into_iter().flat_map(unlist).map(finish).collect()
}

/// A problem with a rendered object, placed at the line of its template that gives its kind.
pub fn blame(served: &ServedKind, template: &Source, object: &Value, message: impl Into<String>) -> Diagnostic {
    let Some(file) = served.bundle.source(&template.name).map(|template| served.bundle.jinja.file(&template.file))
    else {
        return Diagnostic::new(&served.bundle.document.file.name, message);
    };
    let spelled = format!("kind: {}", object.field("kind"));
    file.problem(file.text.lines().position(|line| line.contains(&spelled)).map_or(1, |index| index + 1), message)
}

/// An expression's value, or `None` if it is `omit` or none.
pub fn evaluate(served: &ServedKind, expr: &Expr, context: &Context) -> Result<Option<Value>, Diagnostic> {
    let value = served.bundle.jinja.evaluate(expr, context).map_err(|failure| failure.problem)?;
    Ok(value.filter(|value| !value.is_null()))
}

/// An expression that must come to true or false. The string "false" is refused, lest it count as true.
pub fn flag(served: &ServedKind, expr: &Expr, context: &Context) -> Result<Option<bool>, Diagnostic> {
    let value = evaluate(served, expr, context)?;
    let wrong = || served.bundle.jinja.problem(expr, "this must come to true or false").help("add | bool");
    value.map(|value| value.as_bool().ok_or_else(wrong)).transpose()
}

fn patch(served: &ServedKind, template: &Source, object: &mut Value) -> Result<(), Diagnostic> {
    for patch in &served.patches {
        let wanted = [
            (&patch.target.kind, object.field("kind")),
            (&patch.target.name, object.name()),
            (&patch.target.template, &template.name),
        ];
        if wanted.iter().all(|(wanted, actual)| wanted.as_ref().is_none_or(|wanted| wanted == actual)) {
            json_patch::patch(object, &patch.operations).map_err(|error| {
                let message = format!("cannot patch {}: {error}", object.id());
                Diagnostic { message, ..patch.place.clone() }.help("narrow `target`, or add the missing parent first")
            })?;
        }
    }
    Ok(())
}
