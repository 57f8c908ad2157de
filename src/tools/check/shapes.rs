//! Unknown fields and wrong types in children, by the schemas of the common built-in kinds and of the project's CRDs.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use k8s_openapi::api::{apps, autoscaling, batch, core, networking, policy, rbac, scheduling, storage};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::jinja::{Spelled, UNKNOWN};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::path::{Segment, dotted};
use crate::model::schema;
use crate::model::schema::{Violation, ViolationKind};
use crate::model::wording::suggest;
use crate::model::yaml::Node;
use crate::project::{Project, ServedKind, Source};
use crate::tools::generate;
use crate::tools::preview::PreviewedObject;

pub struct Shapes<'a> {
    project: &'a Project,
    schemas: RefCell<HashMap<Gvk, Option<Rc<Value>>>>,
}

impl<'a> Shapes<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, schemas: RefCell::default() }
    }

    fn schema(&self, kind: &Gvk) -> Option<Rc<Value>> {
        let make = || {
            let built_in = built_in(kind).map(|schema| loosen(schema, &["required"]));
            built_in.or_else(|| Some(loosen(custom(self.project, kind)?, &["x-kubernetes-validations"]))).map(Rc::new)
        };
        self.schemas.borrow_mut().entry(kind.clone()).or_insert_with(make).clone()
    }

    /// The unknown keys in a template's text, whichever branch they are in.
    pub fn spelled(&self, served: &ServedKind, template: &Source) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        for Spelled { kind, node, file } in served.bundle.spelled(template) {
            // Where branches give several kinds, a key cannot be told to belong to one of them.
            let Some(schema) = self.schema(&kind).filter(|_| node.values("kind").count() == 1) else { continue };
            unknown_keys(&schema, &node, &mut |key, help| {
                let name = key.text().unwrap_or_default();
                let place = served.bundle.jinja.file(&file).line(key.line).narrowed_to(name);
                let message = format!("{}: `{name}` is not a known field", kind.kind);
                problems.push(place.problem(Code::UnknownField, message).help(help));
            });
        }
        problems
    }

    pub fn rendered(
        &self,
        served: &ServedKind,
        PreviewedObject { object, source, origin }: &PreviewedObject,
    ) -> Vec<Diagnostic> {
        let kind = object.kind();
        let jinja = &served.bundle.jinja;
        let Some((schema, template)) = self.schema(&kind).zip(served.bundle.source(source)) else {
            return Vec::new();
        };
        let mut object = object.value().clone();
        schema::fill_defaults(&schema, &mut object);
        let object = &object;
        let mut found = schema::validate(&schema, object, &[]);
        repeated_variables(object, &mut Vec::new(), &mut found);
        found.retain(|violation| {
            let value = violation.at.iter().try_fold(object, |value, step| step.get(value)).unwrap_or(&Value::Null);
            // A quantity may be a fraction, such as half a CPU.
            let is_quantity = value.is_f64() && violation.kind == ViolationKind::NotIntOrString;
            !is_quantity && *value != UNKNOWN
        });
        let spelled = if found.is_empty() { Vec::new() } else { served.bundle.spelled(template) };
        let explain = |violation: Violation| {
            let code = violation.code();
            let Violation { at, message, help, .. } = violation;
            // In a chart the line of the field is not known, so the message has its whole path.
            let message = match at.last().filter(|_| origin.is_none()) {
                Some(Segment::Key(key)) if code == Code::UnknownField => format!("{}: `{key}` {message}", kind.kind),
                _ => format!("{}: {} {message}", kind.kind, dotted(&at)),
            };
            let nearest =
                spelled.iter().filter(|one| one.kind == kind).map(|one| (deepest_match(&one.node, &at), &one.file));
            let place = match (nearest.rev().max_by_key(|((depth, _), _)| *depth), origin) {
                (Some(((_, line), file)), _) => jinja.file(file).line(line),
                (None, Some(origin)) => origin.place_of_kind(&kind.kind),
                (None, None) => served.bundle.place_of(template, &kind.kind),
            };
            Diagnostic { code, place, message, help }
        };
        found.into_iter().map(explain).collect()
    }
}

/// How many of the steps a template's text spells out, and the line of the last. A loop shifts the items of a list, so
/// an index may match any item.
fn deepest_match(node: &Node, steps: &[Segment]) -> (usize, usize) {
    let Some((step, rest)) = steps.split_first() else { return (0, node.line) };
    let next: Vec<(&Node, &Node)> = match step {
        Segment::Index(at) => node.items().get(*at).into_iter().chain(node.items()).map(|item| (item, item)).collect(),
        Segment::Key(name) => {
            node.entries().iter().filter(|(key, _)| key.text() == Some(name)).map(|(key, value)| (key, value)).collect()
        }
    };
    let onward = next.into_iter().map(|(key, value)| match deepest_match(value, rest) {
        (0, _) => (1, key.line),
        (depth, line) => (depth + 1, line),
    });
    onward.rev().max_by_key(|(depth, _)| *depth).unwrap_or((0, node.line))
}

fn unknown_keys(schema: &Value, node: &Node, report: &mut impl FnMut(&Node, String)) {
    node.items().iter().for_each(|item| unknown_keys(&schema["items"], item, report));
    for (key, value) in node.entries() {
        let Some(name) = key.text().filter(|name| Spelled::is_literal(name) && *name != "<<") else { continue };
        match (schema["properties"].get(name), schema["properties"].as_object()) {
            (Some(inner), _) => unknown_keys(inner, value, report),
            (None, Some(known)) if schema["x-kubernetes-preserve-unknown-fields"] != true => {
                report(key, suggest(name, known.keys().map(String::as_str)))
            }
            (None, _) => unknown_keys(&schema["additionalProperties"], value, report),
        }
    }
}

/// Server-side apply refuses a container that has the same variable twice.
fn repeated_variables(value: &Value, at: &mut Vec<Segment>, found: &mut Vec<Violation>) {
    let mut seen = BTreeSet::new();
    if let Some(twice) =
        value.list("/env").iter().find(|one| value["image"].is_string() && !seen.insert(one.field("name")))
    {
        let at = [&at[..], &["env".into()]].concat();
        let message = format!("holds {} twice", twice["name"]);
        found.push(Violation::new(&at, message).help("the API server refuses that; set it once"));
    }
    for (step, inner) in Segment::below(value) {
        at.push(step);
        repeated_variables(inner, at, found);
        at.pop();
    }
}

fn built_in(kind: &Gvk) -> Option<Value> {
    fn of<T: k8s_openapi::Resource + schemars::JsonSchema>(kind: &Gvk) -> Option<Value> {
        let settings = || SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        (*kind == Gvk::new(T::API_VERSION, T::KIND))
            .then(|| settings().into_generator().into_root_schema_for::<T>().into())
    }
    let kinds = [
        of::<core::v1::ConfigMap>,
        of::<core::v1::LimitRange>,
        of::<core::v1::Namespace>,
        of::<core::v1::PersistentVolume>,
        of::<core::v1::PersistentVolumeClaim>,
        of::<core::v1::Pod>,
        of::<core::v1::ResourceQuota>,
        of::<core::v1::Secret>,
        of::<core::v1::Service>,
        of::<core::v1::ServiceAccount>,
        of::<apps::v1::DaemonSet>,
        of::<apps::v1::Deployment>,
        of::<apps::v1::StatefulSet>,
        of::<autoscaling::v2::HorizontalPodAutoscaler>,
        of::<batch::v1::CronJob>,
        of::<batch::v1::Job>,
        of::<networking::v1::Ingress>,
        of::<networking::v1::NetworkPolicy>,
        of::<policy::v1::PodDisruptionBudget>,
        of::<rbac::v1::ClusterRole>,
        of::<rbac::v1::ClusterRoleBinding>,
        of::<rbac::v1::Role>,
        of::<rbac::v1::RoleBinding>,
        of::<scheduling::v1::PriorityClass>,
        of::<storage::v1::StorageClass>,
    ];
    kinds.iter().find_map(|schema| schema(kind))
}

/// Only the spec of a custom kind is checked, as a CRD need not declare the rest.
fn custom(project: &Project, kind: &Gvk) -> Option<Value> {
    let crd = generate::crds_to_install(project, true).into_iter().find(|crd| crd.defines(kind))?;
    let root = schema::of_version(&crd, kind.version());
    let spec = root.pointer("/properties/spec")?;
    let required = Vec::from_iter(root.list("/required").iter().filter(|name| *name == "spec"));
    Some(json!({"properties": {"spec": spec}, "required": required, "x-kubernetes-preserve-unknown-fields": true}))
}

/// Drops the keywords that only the server can judge, and opens maps that declare nothing.
fn loosen(mut schema: Value, dropped: &[&str]) -> Value {
    let Some(keywords) = schema.as_object_mut() else { return schema };
    keywords.retain(|key, _| !dropped.contains(&key.as_str()));
    if !keywords.contains_key("properties") && !keywords.contains_key("additionalProperties") {
        keywords.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    for (key, inner) in keywords {
        match (key.as_str(), inner) {
            ("properties", Value::Object(fields)) => {
                fields.values_mut().for_each(|field| *field = loosen(field.take(), dropped))
            }
            ("items" | "additionalProperties", inner) => *inner = loosen(inner.take(), dropped),
            _ => {}
        }
    }
    schema
}
