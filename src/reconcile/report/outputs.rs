//! A bundle's own conditions and status fields.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::conditions::{Condition, Outputs};
use super::source_state::{self, SourceState};
use super::{conditions, held_outputs};
use crate::jinja::Expr;
use crate::model::diagnostic::{Code, Diagnostic, OrReport};
use crate::model::json::{JsonExt, as_text};
use crate::model::object::Object;
use crate::model::path::dotted;
use crate::model::redact::quoted;
use crate::model::{schema, yaml};
use crate::project::{ConditionSpec, FieldSource, Rule, StatusField};
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::judge::{Judge, Verdict};
use crate::reconcile::plan::{Facts, Plan, PlannedChild};
use crate::reconcile::render::{ChildVariables, evaluate_if_defined, without_secret_data};

/// A fault in one of the outputs is added to `blockers`.
pub fn evaluate_all(plan: &Plan, blockers: &mut Vec<Blocker>) -> Outputs {
    let Facts { setup, observed, .. } = plan.facts;
    let bundle = setup.bundle();
    if bundle.conditions.is_empty() && bundle.status.is_empty() && plan.survey.is_none() {
        return Outputs::default();
    }
    let sources: BTreeMap<&str, SourceState> =
        bundle.sources.iter().map(|source| (source.name.as_str(), source_state::whole(plan, source))).collect();
    let run = |child: &PlannedChild| Some((child.desired.id.clone(), child.desired.mark.run.clone()?));
    let children = ChildVariables {
        objects: sources.iter().map(|(name, state)| (name.to_string(), state.objects.clone())).collect(),
        results: observed.results_variable(
            bundle,
            |_| true,
            |name| Some(plan.children_of(name)?.filter_map(run).collect()),
        ),
    };
    // An entry of `let` is worked out again, so that it holds no secret data either.
    let capabilities = observed.charts.capabilities;
    let known = observed.resource.known.with_inputs(bundle, &observed.inputs.values, without_secret_data, capabilities);
    let context = known.context.with_lazy(&children.lazy());
    let evaluate_for = |blockers: &[Blocker]| {
        let reason = conditions::ready_reason(observed.parent, blockers);
        let context = context.with(&json!({"ready": blockers.is_empty(), "reason": reason}));
        evaluate_with(plan, setup.judge(&context), &sources)
    };
    let (outputs, problems) = evaluate_for(blockers);
    if let Some(survey) = &plan.survey {
        return held_outputs::merge(plan, survey, outputs, !problems.is_empty());
    }
    // Without the resource's variables everything fails, and there is a blocker for the cause already.
    if problems.is_empty() || observed.resource.problem.is_some() {
        return outputs;
    }
    // The new blockers change `ready` and `reason`, which the other outputs may read.
    blockers.extend(problems.into_iter().map(Blocker::from));
    evaluate_for(blockers).0
}

fn evaluate_with(plan: &Plan, judge: Judge, sources: &BTreeMap<&str, SourceState>) -> (Outputs, Vec<Diagnostic>) {
    let parent = plan.facts.observed.parent;
    let mut outputs = Outputs::default();
    let mut problems = Vec::new();
    for wanted in &judge.bundle.conditions {
        let part = source_state::picked(plan, &wanted.child, &wanted.filter);
        let source = part.as_ref().ok().and_then(Option::as_ref).unwrap_or(&sources[wanted.child.as_str()]);
        let stored = parent.condition(&wanted.name);
        if source.is_spent && source.is_applied && wanted.rules.is_some() && !stored.is_null() {
            outputs.conditions.push(Condition::stored(stored));
            continue;
        }
        match part.as_ref().map_err(Clone::clone).and_then(|_| condition(judge, wanted, source)) {
            Ok(condition) => outputs.conditions.push(condition),
            Err(problem) => {
                outputs.conditions.push(Condition::new(
                    &wanted.name,
                    false,
                    Reason::RenderFailed,
                    problem.for_status(),
                ));
                problems.push(problem);
            }
        }
    }
    for wanted in &judge.bundle.status {
        let part = match &wanted.source {
            FieldSource::Child { template, filter, .. } => source_state::picked(plan, template, filter),
            FieldSource::Value(_) => Ok(None),
        };
        let Some(part) = part.or_report(&mut problems) else { continue };
        let state = |name: &str| part.as_ref().or(sources.get(name));
        let reads_spent = wanted.reads.sources.iter().any(|name| state(name).is_some_and(|source| source.is_spent));
        let is_valid = |stored: &&Value| schema::validate(&wanted.schema, stored, &[]).is_empty();
        let kept = reads_spent.then(|| parent["status"].get(&wanted.name)).flatten().filter(is_valid).cloned();
        // A field that tells of the resource's readiness must follow that, whatever else it reads.
        let value = match kept {
            Some(kept) if !wanted.reads.verdict => Some(kept),
            kept => field(judge, wanted, &state).or_report(&mut problems).flatten().or(kept),
        };
        if let Some(value) = value.or_else(|| wanted.default.clone()) {
            outputs.fields.insert(wanted.name.clone(), value);
        }
    }
    (outputs, problems)
}

fn condition(judge: Judge, wanted: &ConditionSpec, source: &SourceState) -> Result<Condition, Diagnostic> {
    let verdict = match &wanted.rules {
        Some(_) if source.is_applied && source.objects.is_empty() => {
            Verdict::Waiting(format!("{} has no object", wanted.child))
        }
        Some(rules) if source.is_applied => by_rules(judge, rules, &source.objects)?,
        _ => source.verdict.clone(),
    };
    let (holds, reason) = match verdict {
        Verdict::Ready | Verdict::Exists => (true, Reason::Succeeded),
        Verdict::Lagging(_) | Verdict::Waiting(_) => (false, Reason::Progressing),
        Verdict::Failed(_) => (false, Reason::ChildFailed),
    };
    // Fixed words describe the condition when it holds. An expression can describe both states.
    let own_text = |text: &Option<Expr>| match text {
        Some(expr) if holds || !expr.is_literal() => {
            evaluate_if_defined(judge.bundle, expr, judge.context).map(|value| value.as_ref().map(as_text))
        }
        _ => Ok(None),
    };
    let reason = own_text(&wanted.reason)?.unwrap_or_else(|| reason.to_string());
    if !ConditionSpec::is_reason(&reason) {
        return Err(wanted
            .place
            .problem(Code::InvalidValue, format!("the reason `{reason}` is not one word in CamelCase")));
    }
    let is_computed = wanted.message.as_ref().is_some_and(|message| !message.is_literal());
    let message = own_text(&wanted.message)?.map(|text| if is_computed { quoted(text) } else { text });
    let message = message.unwrap_or_else(|| verdict.message().unwrap_or_default().to_owned());
    Ok(Condition::new(&wanted.name, holds, reason, message))
}

/// Ready if the rules hold for all objects. Otherwise it names the first for which they do not.
fn by_rules(judge: Judge, rules: &[Rule], objects: &[Object]) -> Result<Verdict, Diagnostic> {
    let mut verdict = Verdict::Ready;
    for object in objects {
        if let (Some(why), Verdict::Ready) = (judge.all(rules, object)?.message(), &verdict) {
            verdict = Verdict::Waiting(format!("{} {why}", object.id()));
        }
    }
    Ok(verdict)
}

fn field<'s>(
    judge: Judge,
    wanted: &StatusField,
    state: &dyn Fn(&str) -> Option<&'s SourceState>,
) -> Result<Option<Value>, Diagnostic> {
    let field_type = wanted.schema.field("type");
    let value = match &wanted.source {
        FieldSource::Value(expr) => evaluate_if_defined(judge.bundle, expr, judge.context)?,
        FieldSource::Child { template, path, .. } => {
            let object = state(template).and_then(|source| source.objects.first());
            match &object.map(|object| path.select(object.value())).unwrap_or_default()[..] {
                [] => None,
                [one] if one.is_array() => Some((*one).clone()),
                matches if field_type == "array" => Some(matches.iter().copied().cloned().collect()),
                [first, ..] => Some((*first).clone()),
            }
        }
    };
    let Some(mut value) = value else { return Ok(None) };
    match (field_type, &value) {
        ("string", _) => value = as_text(&value).into(),
        ("integer" | "number" | "boolean", Value::String(text)) => value = yaml::plain(text).unwrap_or(value),
        _ => schema::fill_defaults(&wanted.schema, &mut value),
    }
    // One value of the wrong type would make the server refuse the whole status.
    match schema::validate(&wanted.schema, &value, &[wanted.name.as_str().into()]).first() {
        Some(wrong) => {
            let problem =
                wanted.place.problem(Code::InvalidValue, format!("status.{} {}", dotted(&wrong.at), wrong.message));
            Err(problem.help("change the value, or the field's `type`"))
        }
        None => Ok(Some(value)),
    }
}
