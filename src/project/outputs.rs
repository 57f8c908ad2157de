//! `conditions` and `status`: what a bundle reports.

use serde_json::Value;

use super::compiler::Compiler;
use super::document::at;
use super::manifest::Manifest;
use super::object_settings::ObjectFilter;
use super::rules::Rule;
use super::{manifest, rules};
use crate::jinja::{Expr, Templates};
use crate::model::diagnostic::{Code, Place};
use crate::model::json::{JsonExt, take};
use crate::model::path::Path;
use crate::model::schema;
use crate::model::schema::Types;

pub struct ConditionSpec {
    pub name: String,
    pub child: String,
    pub filter: ObjectFilter,
    pub rules: Option<Vec<Rule>>,
    pub reason: Option<Expr>,
    pub message: Option<Expr>,
    pub place: Place,
}

pub struct StatusField {
    pub name: String,
    pub source: FieldSource,
    pub reads: Reads,
    pub default: Option<Value>,
    pub schema: Value,
    pub column: Option<String>,
    pub is_metric: bool,
    pub place: Place,
}

impl StatusField {
    /// The fields of a status that yop writes by itself.
    pub const SET_BY_YOP: [&str; 3] = ["observedGeneration", "conditions", "children"];
}

pub enum FieldSource {
    Child { template: String, filter: ObjectFilter, path: Path },
    Value(Expr),
}

/// What a status field reads beside the resource.
pub struct Reads {
    /// The sources whose children it names.
    pub sources: Vec<String>,
    /// It reads children or inputs at all, named or not.
    pub other_objects: bool,
    /// It may read inputs or results.
    pub inputs: bool,
    /// It reads `ready` or `reason`.
    pub verdict: bool,
}

impl Reads {
    fn of(source: &FieldSource, jinja: &Templates, lets: &[(String, Expr)]) -> Self {
        let chains = match source {
            FieldSource::Child { template, .. } => {
                return Self { sources: vec![template.clone()], other_objects: true, inputs: false, verdict: false };
            }
            FieldSource::Value(expr) => jinja.through_let(jinja.chains(expr), lets),
        };
        let of_children = chains.iter().filter(|chain| ["children", "childLists"].contains(&chain[0].as_str()));
        let reads_any = |names: &[&str]| chains.iter().any(|chain| names.contains(&chain[0].as_str()));
        let inputs = reads_any(&["inputs", "results", "render", "include", "import"]);
        Self {
            sources: of_children.filter_map(|chain| chain.get(1).cloned()).collect(),
            other_objects: inputs || reads_any(&["children", "childLists"]),
            inputs,
            verdict: reads_any(&["ready", "reason"]),
        }
    }
}

impl ConditionSpec {
    /// Whether Kubernetes accepts this as the reason of a condition.
    pub fn is_reason(text: &str) -> bool {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.len() <= 1024
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    }
}

pub fn conditions(compiler: &mut Compiler, manifest: &Manifest) -> Vec<ConditionSpec> {
    let written =
        compiler.document.in_order("conditions", manifest.conditions.iter().map(|(name, one)| (name.clone(), one)));
    let compile = |(name, condition): (String, &manifest::Condition)| {
        let here = at!["conditions", name.as_str()];
        if ["Ready", "Reconciling", "Stalled", "Paused"].contains(&name.as_str()) {
            compiler.report(
                Code::InvalidValue,
                &here,
                format!("yop sets the condition {name} itself"),
                "choose another name; rules under `children` decide Ready",
            );
        } else if !name.split(['/', '.', '-']).all(ConditionSpec::is_reason) {
            compiler.report(
                Code::InvalidValue,
                &here,
                format!("`{name}` cannot be the type of a condition"),
                "write it in CamelCase",
            );
        }
        compiler.require_source(&condition.child, &at![&here; "child"]);
        let [reason, message] = [("reason", &condition.reason), ("message", &condition.message)]
            .map(|(key, text)| text.as_deref().map(|text| compiler.expr(&text.into(), &at![&here; key])));
        if matches!(&reason, Some(Expr::Literal(text)) if !ConditionSpec::is_reason(text.text(""))) {
            compiler.report(Code::InvalidValue, &at![&here; "reason"], "a reason is one word", "write it in CamelCase");
        }
        ConditionSpec {
            child: condition.child.clone(),
            filter: ObjectFilter::compile(compiler, &condition.kind, &condition.name, &here),
            rules: condition.rules.as_ref().map(|list| rules::compile(compiler, list, &at![&here; "rules"])),
            place: compiler.document.place(&here),
            reason,
            message,
            name,
        }
    };
    written.into_iter().map(compile).collect()
}

pub fn status(
    compiler: &mut Compiler,
    manifest: &Manifest,
    types: &Types,
    lets: &[(String, Expr)],
) -> Vec<StatusField> {
    let written = compiler.document.in_order("status", manifest.status.iter().map(|(name, one)| (name.clone(), one)));
    let compile = |(name, field): (String, &manifest::Field)| {
        let here = at!["status", name.as_str()];
        if StatusField::SET_BY_YOP.contains(&name.as_str()) {
            compiler.report(Code::InvalidValue, &here, format!("yop sets status.{name} itself"), "choose another name");
        }
        let filter = ObjectFilter::compile(compiler, &field.kind, &field.name, &here);
        let source = match (&field.child, &field.path, &field.value) {
            (Some(template), Some(path), None) => {
                compiler.require_source(template, &at![&here; "child"]);
                FieldSource::Child {
                    template: template.clone(),
                    filter,
                    path: compiler.path(path, &at![&here; "path"])?,
                }
            }
            (None, None, Some(value)) if filter.picks_all() => {
                FieldSource::Value(compiler.expr(value, &at![&here; "value"]))
            }
            _ => {
                compiler.report(
                    Code::ConflictingKeys,
                    &here,
                    "a status field has either `child` and `path`, or `value`",
                    "give one of the two forms",
                );
                return None;
            }
        };
        let mut schema = compiler.schema(schema::field_schema(
            field.r#type.as_deref().unwrap_or("string"),
            types,
            &at![&here; "type"],
        ))?;
        take(&mut schema, "", "default");
        if let Some(description) = &field.description {
            schema["description"] = description.as_str().into();
        }
        if let Some(wrong) = field.default.iter().flat_map(|default| schema::validate(&schema, default, &[])).next() {
            compiler.report(
                Code::InvalidValue,
                &at![&here; "default"],
                format!("the default {}", wrong.message),
                "change it, or set `type`",
            );
        }
        if field.metric && !["integer", "number", "boolean"].contains(&schema.field("type")) {
            let help = "set `type` to integer, number or boolean";
            compiler.report(
                Code::ConflictingKeys,
                &at![&here; "metric"],
                "a metric must be a number or a boolean",
                help,
            );
        }
        let place = compiler.document.place(&here);
        let reads = Reads::of(&source, &compiler.jinja, lets);
        Some(StatusField {
            name,
            source,
            reads,
            default: field.default.clone(),
            schema,
            column: field.column.clone(),
            is_metric: field.metric,
            place,
        })
    };
    written.into_iter().filter_map(compile).collect()
}
