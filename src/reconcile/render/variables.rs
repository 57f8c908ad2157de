//! The variables that templates and expressions see.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::jinja::{Context, LazyVariables};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::hash::digest;
use crate::model::identity::ObjectId;
use crate::model::json::{JsonExt, encode, merge, take};
use crate::model::limits;
use crate::model::object::Object;
use crate::model::schema::fill_defaults;
use crate::project::ServedKind;

/// `name`, `metadata`, `spec`, `vars` and each name in `let`.
pub struct ResourceVariables {
    /// It is empty if there is a `problem`.
    pub context: Context,
    pub problem: Option<Diagnostic>,
    digest: String,
}

impl ResourceVariables {
    pub fn new(served: &ServedKind, resource: &Object) -> Self {
        match resource_context(served, resource) {
            Ok((context, digest)) => Self { context, problem: None, digest },
            Err(problem) => Self { context: Context::default(), problem: Some(problem), digest: String::new() },
        }
    }
}

fn resource_context(served: &ServedKind, resource: &Object) -> Result<(Context, String), Diagnostic> {
    if depth(&resource["spec"]) > limits::NESTING {
        let message = format!("the spec is nested deeper than {} levels", limits::NESTING);
        return Err(Diagnostic::new(Code::LimitExceeded, resource.id().to_string(), message).help("flatten it"));
    }
    if collections(&resource["spec"]) > limits::COLLECTIONS {
        let message = format!("the spec has more than {} maps and lists", limits::COLLECTIONS);
        return Err(Diagnostic::new(Code::LimitExceeded, resource.id().to_string(), message).help("split the resource"));
    }
    let mut variables = steady(json!({
        "apiVersion": served.kind.api_version,
        "kind": served.kind.kind,
        "name": resource.name(),
        "metadata": resource["metadata"],
        "vars": served.vars,
    }));
    variables["spec"] = effective_spec(served, resource);
    let mut context = Context::new(&variables);
    for (name, expr) in &served.bundle.lets {
        if let Some(value) = served.bundle.jinja.evaluate(expr, &context)? {
            context = context.with(&json!({name: value}));
        }
    }
    Ok((context, digest(encode(&variables))))
}

/// values.yaml, under the resource's spec with its defaults, under `overrideValues`.
pub fn effective_spec(served: &ServedKind, resource: &Object) -> Value {
    let mut own = Some(&resource["spec"]).filter(|spec| spec.is_object()).cloned().unwrap_or_else(|| json!({}));
    if let Some(schema) = &served.bundle.spec {
        fill_defaults(schema, &mut own);
    }
    // A chart lays the spec over its defaults itself, and needs the nulls for that.
    let mut spec = own;
    if served.bundle.sole_chart().is_none() {
        let own = std::mem::replace(&mut spec, served.bundle.values.clone());
        merge(&mut spec, &own);
    }
    merge(&mut spec, &served.overrides);
    spec
}

fn collections(value: &Value) -> usize {
    let inner = value.as_object().into_iter().flat_map(Map::values).chain(value.list(""));
    usize::from(value.is_object() || value.is_array()) + inner.map(collections).sum::<usize>()
}

fn depth(value: &Value) -> usize {
    let inner = value.as_object().into_iter().flat_map(Map::values).chain(value.list(""));
    inner.map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}

/// The resource's variables with `inputs` and `secrets`.
pub struct Variables {
    pub context: Context,
    /// Two sets of variables with the same digest give the same renderings.
    pub digest: String,
}

impl Variables {
    pub fn new(
        resource: &ResourceVariables,
        inputs: &BTreeMap<String, InputValue>,
        secrets: &BTreeMap<String, String>,
    ) -> Self {
        let input_digests = Vec::from_iter(inputs.values().map(|input| match input {
            InputValue::Absent | InputValue::Missing => None,
            InputValue::One(object) => Some(vec![digest(object.json())]),
            InputValue::Many(objects) => Some(digests(objects)),
        }));
        Self {
            digest: digest(encode(&json!([resource.digest, input_digests, secrets]))),
            context: resource
                .context
                .with_lazy(&input_variables(inputs, Object::clone))
                .with(&json!({"secrets": secrets})),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum InputValue {
    /// It is optional and not there, or it is not asked for.
    Absent,
    /// It is needed and not to be had. A hook may still render, and sees none.
    Missing,
    One(Object),
    /// What a selector found, sorted by name.
    Many(Vec<Object>),
}

impl InputValue {
    pub fn objects(&self) -> &[Object] {
        match self {
            Self::Absent | Self::Missing => &[],
            Self::One(object) => std::slice::from_ref(object),
            Self::Many(objects) => objects,
        }
    }

    /// What it would be if these objects did not exist.
    pub fn without(&self, gone: &BTreeSet<ObjectId>) -> Self {
        match self {
            Self::One(object) if gone.contains(&object.id()) => Self::Absent,
            Self::Many(objects) => {
                Self::Many(objects.iter().filter(|one| !gone.contains(&one.id())).cloned().collect())
            }
            _ => self.clone(),
        }
    }
}

/// The variable `inputs`, with each object as `view` shows it.
pub fn input_variables(inputs: &BTreeMap<String, InputValue>, view: fn(&Object) -> Object) -> Arc<LazyVariables> {
    let inputs = inputs.clone();
    LazyVariables::new(&["inputs"], move || {
        let shown = |object: &Object| steady(view(object).into_value());
        let value = |input: &InputValue| match input {
            InputValue::Absent | InputValue::Missing => Value::Null,
            InputValue::One(object) => shown(object),
            InputValue::Many(objects) => objects.iter().map(shown).collect(),
        };
        let values = Value::from_iter(inputs.iter().map(|(name, input)| (name.clone(), value(input))));
        Value::from_iter([("inputs", values)])
    })
}

/// `children` and `childLists`: the live objects of each source, by its name.
#[derive(Clone)]
pub struct ChildVariables(pub BTreeMap<String, Vec<Object>>);

impl ChildVariables {
    pub fn lazy(&self) -> Arc<LazyVariables> {
        let children = self.clone();
        LazyVariables::new(&["children", "childLists"], move || children.to_json())
    }

    pub fn to_json(&self) -> Value {
        let mut firsts = Map::new();
        let mut lists = Map::new();
        for (name, objects) in &self.0 {
            let objects: Vec<Value> = objects.iter().map(|object| steady(object.clone().into_value())).collect();
            firsts.insert(name.clone(), objects.first().cloned().unwrap_or_default());
            lists.insert(name.clone(), objects.into());
        }
        Value::from_iter([("children", firsts), ("childLists", lists)])
    }

    pub fn digest(&self) -> String {
        digest(encode(&Vec::from_iter(self.0.values().map(|objects| digests(objects)))))
    }
}

fn digests(objects: &[Object]) -> Vec<String> {
    objects.iter().map(|object| digest(object.json())).collect()
}

/// The object without the fields that every write changes. A template that used them would never settle.
fn steady(mut object: Value) -> Value {
    take(&mut object, "/metadata", "resourceVersion");
    take(&mut object, "/metadata", "managedFields");
    object
}

/// The object as `status` and `conditions` see it.
pub fn without_secret_data(object: &Object) -> Object {
    let mut object = object.clone();
    if object.is_secret() {
        let secret = object.edit();
        // `kubectl apply` copies the data into an annotation, and a mark's hash would let a reader test guesses.
        take(secret, "/metadata", "annotations");
        take(secret, "", "data");
        take(secret, "", "stringData");
    }
    object
}
