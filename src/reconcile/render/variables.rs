//! The variables that templates and expressions see.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::inputs::{InputValue, UNSTEADY, steady};
use super::lets::Known;
use super::spec::spec_variable;
use crate::helm::Capabilities;
use crate::jinja::{Context, Data, LazyVariables};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::hash::digest;
use crate::model::json::{encode, take};
use crate::model::json_size::Shape;
use crate::model::lazy_json::LazyJson;
use crate::model::object::Object;
use crate::model::redact::quoted;
use crate::model::{limits, marks};
use crate::project::Bundle;
use crate::reconcile::footprint;
use crate::reconcile::setup::Setup;

/// `name`, `metadata`, `spec`, `vars`, `object`, and the names in `let` that follow from those.
#[derive(Default)]
pub struct ResourceVariables {
    /// It is empty if there is a `problem`.
    pub context: Context,
    pub known: Known,
    pub problem: Option<Diagnostic>,
    digest: String,
}

impl ResourceVariables {
    pub fn new(setup: Setup, resource: &Object) -> Self {
        resource_variables(setup, resource).unwrap_or_else(|problem| Self { problem: Some(problem), ..Self::default() })
    }
}

fn resource_variables(Setup { served, room, .. }: Setup, resource: &Object) -> Result<ResourceVariables, Diagnostic> {
    let spec = resource.0.get("spec");
    let shape = spec.map(|spec| Shape::of(spec.bytes())).unwrap_or_default();
    if shape.depth > limits::NESTING {
        let message = format!("the spec is nested deeper than {} levels", limits::NESTING);
        return Err(Diagnostic::new(Code::LimitExceeded, resource.id().to_string(), message).help("flatten it"));
    }
    if shape.collections > limits::COLLECTIONS {
        let message = format!("the spec has more than {} maps and lists", limits::COLLECTIONS);
        return Err(Diagnostic::new(Code::LimitExceeded, resource.id().to_string(), message).help("split the resource"));
    }
    footprint::check(resource, 0, room)?;
    // Its delete hooks must run all the same.
    if let Some(violation) = served.hidden_by_old_names(resource).first().filter(|_| !resource.is_terminating()) {
        let problem = Diagnostic::new(violation.code(), resource.id().to_string(), quoted(violation));
        return Err(problem.help("correct the resource"));
    }
    let mut variables = steady(json!({
        "apiVersion": served.kind.api_version,
        "kind": served.kind.kind,
        "name": resource.name(),
        "metadata": resource["metadata"],
        "vars": served.vars,
    }));
    // It comes and goes with a rollout, which must not change what is rendered.
    if served.rollout.is_some() {
        take(&mut variables, "/metadata/annotations", marks::ROLLOUT);
        if variables["metadata"]["annotations"] == json!({}) {
            take(&mut variables, "/metadata", "annotations");
        }
    }
    let mut context = Context::new(&variables).with_data("spec", spec_variable(served, resource));
    let mut content = spec.map(LazyJson::digest);
    let bundle = &served.bundle;
    if !served.manages_status() && !bundle.has_let("object") {
        context = context.with_data("object", Data::view(&bundle.with_new_names(resource).0, UNSTEADY));
        content = Some(resource.0.digest());
    }
    let mut known = Known::of_resource(bundle, context);
    if let Some(problem) = known.problem.take() {
        return Err(problem);
    }
    let context = known.strict(bundle, "is made from inputs or `cluster`, which this setting cannot read");
    Ok(ResourceVariables { context, known, problem: None, digest: digest(encode(&(variables, content))) })
}

/// The resource's variables with `inputs`, `cluster`, and the values that yop generates.
pub struct Variables {
    pub context: Context,
    /// Two sets of variables with the same digest give the same renderings.
    pub digest: String,
    /// The same variables as `context`, for an expression whose result must not rest on something that is missing.
    pub known: Known,
}

impl Variables {
    /// `generated` has `secrets`, `previousSecrets` and `certificates`.
    pub fn new(
        bundle: &Bundle,
        resource: &ResourceVariables,
        inputs: &BTreeMap<String, InputValue>,
        capabilities: Option<&Arc<Capabilities>>,
        generated: &Value,
    ) -> Self {
        let input_digests = Vec::from_iter(inputs.values().map(|input| match input {
            InputValue::Absent | InputValue::Missing => None,
            InputValue::One(_) | InputValue::Many(_) => Some(digest_of_all(input.objects())),
        }));
        let cluster = capabilities.filter(|_| bundle.reads_cluster);
        let cluster = cluster.map(|all| (&all.kube_version, &all.api_versions, &all.undiscovered));
        let mut known = resource.known.with_inputs(bundle, inputs, Object::clone, capabilities);
        known.context = known.context.with(generated);
        Self {
            digest: digest(encode(&(&resource.digest, input_digests, cluster, generated))),
            context: known.strict(bundle, "is made from an input that is missing"),
            known,
        }
    }
}

/// `children`, `childLists` and `results`: what each source has come to, by its name.
#[derive(Clone)]
pub struct ChildVariables {
    pub objects: BTreeMap<String, Vec<Object>>,
    /// `None` if the bundle has no variable `results` of yop's.
    pub results: Option<Map<String, Value>>,
}

impl ChildVariables {
    /// They are decoded only as far as a template reads them.
    pub fn lazy(&self) -> Arc<LazyVariables> {
        let children = self.clone();
        let names = ["children", "childLists"].into_iter().chain(self.results.as_ref().map(|_| "results"));
        LazyVariables::new(&Vec::from_iter(names), move || children.variables(|object| Data::view(&object.0, UNSTEADY)))
    }

    /// All of them decoded at once, which [`Context::with_partial`] needs.
    pub fn to_json(&self) -> Value {
        self.variables(|object| steady(object.clone().into_value()))
    }

    /// The map of these variables, as JSON or as [`Data`], with each object as `show` gives it.
    fn variables<'a, T>(&'a self, show: impl Fn(&Object) -> T) -> T
    where
        T: From<Value> + FromIterator<T> + FromIterator<(&'a str, T)>,
    {
        let mut firsts = Vec::new();
        let mut lists = Vec::new();
        for (name, objects) in &self.objects {
            firsts.push((name.as_str(), objects.first().map_or(T::from(Value::Null), &show)));
            lists.push((name.as_str(), objects.iter().map(&show).collect::<T>()));
        }
        let mut variables: Vec<(&str, T)> =
            vec![("children", firsts.into_iter().collect()), ("childLists", lists.into_iter().collect())];
        if let Some(results) = &self.results {
            variables.push(("results", T::from(Value::Object(results.clone()))));
        }
        variables.into_iter().collect()
    }

    pub fn digest(&self) -> String {
        digest(encode(&(Vec::from_iter(self.objects.values().map(|objects| digest_of_all(objects))), &self.results)))
    }
}

fn digest_of_all(objects: &[Object]) -> String {
    digest(Vec::from_iter(objects.iter().map(|object| *object.0.digest())).as_flattened())
}
