//! Reads `inputs`. One whose name rests on others is read once those are there.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lack::{Lack, entry_problem};
use crate::helm::Capabilities;
use crate::jinja::Context;
use crate::model::api_error::ApiErrorKind;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::names::check_name;
use crate::model::object::Object;
use crate::model::selector::Selector;
use crate::project::{Bundle, Input, InputPick};
use crate::reconcile::answers::Answers;
use crate::reconcile::backend::{Lookup, Pick};
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::placement::place;
use crate::reconcile::query::{Needs, Query};
use crate::reconcile::render::{InputValue, evaluate, evaluate_text};
use crate::reconcile::setup::Setup;

#[derive(Default)]
pub struct Inputs {
    /// By name.
    pub values: BTreeMap<String, InputValue>,
    /// Why some of them are [`InputValue::Missing`].
    pub missing: Vec<Blocker>,
}

pub fn read(setup: Setup, answers: &Answers, capabilities: Option<&Arc<Capabilities>>) -> Result<Inputs, Needs> {
    let bundle = setup.bundle();
    let mut pending = Vec::from_iter(&bundle.inputs);
    let mut inputs = Inputs::default();
    inputs.values.extend(pending.iter().map(|input| (input.name.clone(), InputValue::Missing)));
    loop {
        let known = answers.resource.known.with_inputs(bundle, &inputs.values, Object::clone, capabilities);
        let mut queries = Vec::new();
        let mut later = Vec::new();
        for &input in &pending {
            match known.attempt(|context| read_one(setup, answers, context, input)) {
                Some(Ok(found)) => drop(inputs.values.insert(input.name.clone(), found)),
                Some(Err(Lack::Ask(query))) => queries.push(query),
                Some(Err(Lack::Blocked(blocker))) => inputs.missing.push(blocker),
                None => later.push(input),
            }
        }
        Needs::check(queries)?;
        if later.len() < pending.len() {
            pending = later;
            continue;
        }
        inputs.missing.extend(known.problem.map(Blocker::from));
        let has_cluster = capabilities.is_some() || !bundle.reads_cluster;
        if let Some(input) = later.first().filter(|_| inputs.missing.is_empty() && has_cluster) {
            let problem = entry_problem(bundle, Code::InvalidOrder, "inputs", &input.name, "it waits for itself");
            inputs.missing.push(problem.help("name an input only from others that do not rest on it").into());
        }
        return Ok(inputs);
    }
}

fn read_one(setup: Setup, answers: &Answers, context: &Context, input: &Input) -> Result<InputValue, Lack> {
    let bundle = setup.bundle();
    let Some(pick) = pick(bundle, context, input)? else { return Ok(InputValue::Absent) };
    let unreadable = |error| Lack::unreadable(&format!("read the input {}", input.name), error);
    let scope = match (answers.inventory.scope(&input.kind), &pick) {
        (None, _) => return Err(Lack::Ask(Query::Scope(input.kind.clone()))),
        (Some(Ok(scope)), _) => *scope,
        (Some(Err(error)), _) if error.kind != ApiErrorKind::NotServed || !input.optional => {
            return Err(unreadable(error));
        }
        (Some(Err(_)), Pick::Name(_)) => return Ok(InputValue::Absent),
        (Some(Err(_)), Pick::Selector(_)) => return Ok(InputValue::Many(Vec::new())),
    };
    let asked = evaluate_text(bundle, input.namespace.as_ref(), context)?;
    let namespace = place(setup, &answers.parent, asked.as_deref(), scope, input.cross_namespace).map_err(|error| {
        let problem = entry_problem(bundle, Code::NamespaceNotAllowed, "inputs", &input.name, format!("it {error}"));
        Lack::Blocked(Blocker::forbidden(problem))
    })?;
    let lookup = Lookup { kind: input.kind.clone(), namespace, pick };
    let mut objects = match answers.inputs.get(&lookup) {
        None => return Err(Lack::Ask(Query::Input(lookup))),
        Some(Err(error)) => return Err(unreadable(error)),
        Some(Ok(objects)) => objects.clone(),
    };
    if let Some(served) = setup.project.managed_kind(&input.kind) {
        objects.iter_mut().for_each(|object| *object = served.bundle.with_new_names(object));
    }
    objects.sort_by(|a, b| a.name().cmp(b.name()));
    for object in objects.iter().filter(|_| !input.ready.is_empty()) {
        if let Some(why) = setup.judge(context).all(&input.ready, object)?.message() {
            return Err(waiting(bundle, input, format!("{}, {why}", object.id())));
        }
    }
    match (lookup.pick, objects.first()) {
        (Pick::Selector(_), _) => Ok(InputValue::Many(objects)),
        (Pick::Name(_), Some(object)) => Ok(InputValue::One(object.clone())),
        (Pick::Name(_), None) if input.optional => Ok(InputValue::Absent),
        (Pick::Name(name), None) => {
            let there = lookup.namespace.map(|namespace| format!(" in the namespace {namespace}")).unwrap_or_default();
            Err(waiting(bundle, input, format!("{}/{name}, does not exist; create it{there}", input.kind.kind)))
        }
    }
}

fn waiting(bundle: &Bundle, input: &Input, why: String) -> Lack {
    let message = format!("the input {}, {why}", input.name);
    let problem = bundle.document.problem(Code::MissingInput, &["inputs".into(), input.name.as_str().into()], &message);
    let problem = problem.help("to preview, supply it with --with FILE, or in a test under `given`");
    Lack::Blocked(Blocker { problem: Some(Box::new(problem)), ..Blocker::waiting(Reason::WaitingForInput, message) })
}

/// `None` if the input's name or selector comes to nothing.
fn pick(bundle: &Bundle, context: &Context, input: &Input) -> Result<Option<Pick>, Diagnostic> {
    let invalid = |message: String| entry_problem(bundle, Code::InvalidValue, "inputs", &input.name, message);
    match &input.pick {
        InputPick::Name(expr) => {
            let Some(name) = evaluate_text(bundle, Some(expr), context)? else { return Ok(None) };
            check_name(&name).map_err(|error| invalid(error.to_string()))?;
            Ok(Some(Pick::Name(name)))
        }
        InputPick::Selector(expr) => {
            let Some(value) = evaluate(bundle, expr, context)? else { return Ok(None) };
            let selector: Selector =
                serde_json::from_value(value).map_err(|error| invalid(format!("not a label selector: {error}")))?;
            selector.check().map_err(|error| invalid(error.to_string()))?;
            Ok(Some(Pick::Selector(selector)))
        }
    }
}
