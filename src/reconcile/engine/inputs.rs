//! Gathers `inputs`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::pass::{Pass, Survey};
use super::world::{Lookup, Pick, Query};
use super::{Flow, need};
use crate::jinja::{Context, Expr};
use crate::model::api_error::ApiErrorKind;
use crate::model::diagnostic::Diagnostic;
use crate::model::object::{Object, as_text, check_name, map_at};
use crate::model::selector::Selector;
use crate::project::{Input, InputPick};
use crate::reconcile::assess::{Blocker, Reason};
use crate::reconcile::{plan, render};

/// The help for an input that a preview lacks.
pub const MISSING_INPUT: &str = "to preview, supply it with --with FILE, or in a test under `given`";

/// Why a value is not to be had yet.
pub(super) enum Lack {
    Ask(Query),
    Blocked(Blocker),
}

impl From<Diagnostic> for Lack {
    fn from(problem: Diagnostic) -> Self {
        Self::Blocked(problem.into())
    }
}

/// Fills `survey.inputs`, and returns what is wrong with those that it left none.
pub(super) fn gather(pass: &Pass, context: &Context, survey: &mut Survey) -> Flow<Vec<Blocker>> {
    let mut queries = Vec::new();
    let mut blockers = Vec::new();
    survey.inputs = json!({});
    for input in &pass.served.bundle.inputs {
        let value = read(pass, context, input).unwrap_or_else(|lack| {
            match lack {
                Lack::Ask(query) => queries.push(query),
                Lack::Blocked(blocker) => blockers.push(blocker),
            }
            Value::Null
        });
        map_at(&mut survey.inputs, &[]).insert(input.name.clone(), value);
    }
    need(queries).map_continue(|()| blockers)
}

/// An expression's value as text. Empty text counts as none.
pub(super) fn text(pass: &Pass, context: &Context, expr: Option<&Expr>) -> Result<Option<String>, Diagnostic> {
    let value = expr.map(|expr| render::evaluate(pass.served, expr, context)).transpose()?.flatten();
    Ok(value.as_ref().map(as_text).filter(|text| !text.is_empty()))
}

/// A problem with an entry of `inputs` or `secrets`.
pub(super) fn refuse(pass: &Pass, section: &str, name: &str, message: &str) -> Diagnostic {
    pass.served.bundle.document.problem(&[section.into(), name.into()], format!("{section}.{name}: {message}"))
}

fn read(pass: &Pass, context: &Context, input: &Input) -> Result<Value, Lack> {
    let Some(pick) = pick(pass, context, input)? else { return Ok(Value::Null) };
    let nothing = if matches!(pick, Pick::Name(_)) { Value::Null } else { json!([]) };
    let attempt = format!("read the input {}", input.name);
    let namespaced =
        match pass.world.scopes.get(&input.kind).ok_or_else(|| Lack::Ask(Query::Scope(input.kind.clone())))? {
            Ok(namespaced) => *namespaced,
            Err(error) if error.kind == ApiErrorKind::NotServed && input.optional => return Ok(nothing),
            Err(error) => return Err(unreadable(error.blocker(&attempt))),
        };
    let asked = text(pass, context, input.namespace.as_ref())?.unwrap_or_default();
    let namespace = plan::place(pass.served, &pass.world.parent, &asked, namespaced, input.cross_namespace)
        .and_then(|namespace| pass.world.may_use(&namespace).map(|()| namespace))
        .map_err(|why| {
            Lack::Blocked(Blocker {
                reason: Reason::Forbidden,
                ..refuse(pass, "inputs", &input.name, &format!("it {why}")).into()
            })
        })?;
    let lookup = Lookup { kind: input.kind.clone(), namespace, pick };
    let objects = pass.world.inputs.get(&lookup).ok_or_else(|| Lack::Ask(Query::Input(lookup.clone())))?;
    let mut objects: Vec<&Value> =
        objects.as_ref().map_err(|error| unreadable(error.blocker(&attempt)))?.iter().collect();
    objects.sort_by_key(|object| object.name());
    let waiting = |why: String| {
        let message = format!("the input {}, {why}", input.name);
        let problem = pass.served.bundle.document.problem(&["inputs".into(), input.name.as_str().into()], &message);
        let problem = problem.help(MISSING_INPUT);
        Lack::Blocked(Blocker {
            problem: Some(Box::new(problem)),
            ..Blocker::waiting(Reason::WaitingForInput, message)
        })
    };
    for object in objects.iter().filter(|_| !input.ready.is_empty()) {
        if let Some(why) = pass.judge(context).all(&input.ready, object)?.message() {
            return Err(waiting(format!("{}, {why}", object.id())));
        }
    }
    let mut objects = objects.into_iter().cloned().map(render::steady);
    match lookup.pick {
        Pick::Selector(_) => Ok(objects.collect()),
        Pick::Name(name) => objects.next().or(input.optional.then_some(nothing)).ok_or_else(|| {
            let place = if namespaced { format!(" in the namespace {}", lookup.namespace) } else { String::new() };
            waiting(format!("{}/{name}, does not exist; create it{place}", input.kind.kind))
        }),
    }
}

pub(super) fn unreadable(blocker: Blocker) -> Lack {
    let reason = if blocker.reason == Reason::Forbidden { Reason::Forbidden } else { Reason::WaitingForInput };
    Lack::Blocked(Blocker { reason, ..blocker })
}

fn pick(pass: &Pass, context: &Context, input: &Input) -> Result<Option<Pick>, Diagnostic> {
    let pick = match &input.pick {
        InputPick::Name(expr) => {
            text(pass, context, Some(expr))?.map(|name| check_name(&name).map(|()| Pick::Name(name)))
        }
        InputPick::Selector(expr) => render::evaluate(pass.served, expr, context)?.map(|value| {
            let selector = Selector::deserialize(&value).map_err(|error| format!("not a label selector: {error}"))?;
            selector.check().map(|()| Pick::Selector(selector))
        }),
    };
    pick.transpose().map_err(|message| refuse(pass, "inputs", &input.name, &message))
}
