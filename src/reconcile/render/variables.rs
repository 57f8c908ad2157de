//! What templates see.

use serde_json::{Map, Value, json};

use crate::jinja::Context;
use crate::model::diagnostic::Diagnostic;
use crate::model::limits;
use crate::model::object::{Object, merge, take};
use crate::model::schema::fill_defaults;
use crate::project::ServedKind;

/// values.yaml, under the resource's spec with its defaults, under `overrideValues`.
fn effective_spec(served: &ServedKind, resource: &Value) -> Value {
    let mut own = resource.get("spec").filter(|spec| spec.is_object()).cloned().unwrap_or_else(|| json!({}));
    if let Some(schema) = &served.bundle.spec {
        fill_defaults(schema, &mut own);
    }
    let mut spec = served.bundle.values.clone();
    merge(&mut spec, &own);
    merge(&mut spec, &served.overrides);
    spec
}

fn depth(value: &Value) -> usize {
    let inner = value.as_object().into_iter().flat_map(Map::values).chain(value.list(""));
    inner.map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}

/// The resource, `vars` and each name in `let`.
pub fn base_context(served: &ServedKind, resource: &Value) -> Result<Context, Diagnostic> {
    if depth(&resource["spec"]) > limits::NESTING {
        let message = format!("the spec is nested deeper than {} levels", limits::NESTING);
        return Err(Diagnostic::new(resource.id().to_string(), message).help("flatten it"));
    }
    let resource_view = steady(json!({"metadata": resource["metadata"]}));
    let mut context = Context::new(&json!({
        "apiVersion": served.kind.api_version,
        "kind": served.kind.kind,
        "name": resource.name(),
        "metadata": resource_view["metadata"],
        "spec": effective_spec(served, resource),
        "vars": served.vars,
    }));
    for (name, expr) in &served.bundle.lets {
        if let Some(value) = served.bundle.jinja.evaluate(expr, &context).map_err(|failure| failure.problem)? {
            context = context.with(&json!({name: value}));
        }
    }
    Ok(context)
}

/// `children` and `childLists`, from the live objects of each template.
pub fn child_variables<'a>(templates: impl IntoIterator<Item = (&'a str, Vec<Value>)>) -> Value {
    let mut firsts = Map::new();
    let mut lists = Map::new();
    for (name, objects) in templates {
        let objects: Vec<Value> = objects.into_iter().map(steady).collect();
        firsts.insert(name.to_owned(), objects.first().cloned().unwrap_or_default());
        lists.insert(name.to_owned(), objects.into());
    }
    Value::from_iter([("children", firsts), ("childLists", lists)])
}

/// The object without the fields that every write changes. A template that used them would never settle.
pub fn steady(mut object: Value) -> Value {
    take(&mut object, "/metadata", "resourceVersion");
    take(&mut object, "/metadata", "managedFields");
    object
}

/// The object as `status` and `conditions` see it.
pub fn without_secret_data(object: &Value) -> Value {
    let mut object = object.clone();
    if object.is_secret() {
        // `kubectl apply` copies the data into an annotation, and a mark's hash would let a reader test guesses.
        take(&mut object, "/metadata", "annotations");
        take(&mut object, "", "data");
        take(&mut object, "", "stringData");
    }
    object
}
