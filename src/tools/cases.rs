//! Runs one case of `yopctl test`, and says how the result differs from what it expects.

use serde_json::{Map, Value, json};

use super::preview::{Preview, PreviewedObject};
use super::text_diff;
use crate::jinja::Context;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::{JsonExt, as_text, map_at};
use crate::model::object::Object;
use crate::model::path::Segment;
use crate::model::redact::unquoted;
use crate::model::yaml;
use crate::project::{Case, Expected, Pattern, Project, ServedKind, Suite};
use crate::reconcile::Judge;

/// An expectation that does not hold, with a diff from the expected to the actual if there is one.
pub struct Miss {
    pub problem: Diagnostic,
    pub diff: String,
}

#[derive(Default)]
pub struct Outcome {
    pub misses: Vec<Miss>,
    /// The text that the case's snapshot must have, if it has one.
    pub snapshot: Option<String>,
}

struct Run<'a> {
    suite: &'a Suite,
    case: &'a Case,
    outcome: Outcome,
}

/// `served` is the kind whose bundle has the case.
pub fn run(project: &Project, served: &ServedKind, suite: &Suite, case: &Case) -> Outcome {
    let mut run = Run { suite, case, outcome: Outcome::default() };
    let expect = &case.expect;
    let (served, resource, given) = stage(project, served, case);
    let resource = match served.admit(resource, "default") {
        Ok(resource) => resource,
        Err(found) => {
            let errors: Vec<_> = found.iter().map(ToString::to_string).collect();
            run.error(Some(errors.join("; ")), true);
            return run.outcome;
        }
    };
    let preview = Preview::of_case(project, served, &resource, &given, case);
    match preview.objects() {
        Ok(rendered) => {
            run.error(None, true);
            run.objects(Judge { project, bundle: &served.bundle, context: &Context::default() }, &rendered.objects);
        }
        // A case that asks only about status may well be about a resource that cannot render.
        Err(found) => run.error(
            Some(found.iter().map(Diagnostic::brief).collect::<Vec<_>>().join("; ")),
            !expect.objects.is_empty() || !expect.absent.is_empty() || expect.snapshot || expect.conditions.is_empty(),
        ),
    }
    run.status(&preview.status());
    run.outcome
}

/// Prepares a case. Returns the kind that serves its resource, that resource with the apiVersion, kind and name that a
/// case may leave out, and the other objects.
pub fn stage<'a>(project: &'a Project, served: &'a ServedKind, case: &Case) -> (&'a ServedKind, Object, Vec<Object>) {
    let serves = |object: &Value| {
        let mut with_same_folder =
            project.served_kinds.iter().filter(|other| other.bundle.folder == served.bundle.folder);
        let is_it = |other: &&ServedKind| {
            object["kind"] == other.kind.kind
                && (other.manages_status() || other.selector.matches(&object.clone().into()))
        };
        with_same_folder.find(is_it)
    };
    let mut given = case.resource.clone();
    let at = given.iter().position(|object| serves(object).is_some()).or((!given.is_empty()).then_some(0));
    let mut resource = at.map(|at| given.remove(at)).unwrap_or_default();
    let served = serves(&resource).unwrap_or(served);
    map_at(&mut resource, &[]).entry("apiVersion").or_insert(served.kind.api_version.as_str().into());
    map_at(&mut resource, &[]).entry("kind").or_insert(served.kind.kind.as_str().into());
    map_at(&mut resource, &["metadata"]).entry("name").or_insert("test".into());
    let given = given.into_iter().map(Object::from).chain(case.given.iter().cloned());
    (served, resource.into(), given.collect())
}

impl Run<'_> {
    fn miss(&mut self, at: &[Segment], message: String, diff: String) {
        let at = [&[self.case.index.into(), "expect".into()], at].concat();
        self.outcome
            .misses
            .push(Miss { problem: self.suite.document.problem(Code::ExpectationFailed, &at, message), diff });
    }

    fn error(&mut self, found: Option<String>, must_be_expected: bool) {
        let message = match (&self.case.expect.error, found) {
            (Some(expected), Some(found)) if !found.contains(expected) => format!("the error is another: {found}"),
            (Some(_), None) => "there is no error".to_owned(),
            (None, Some(found)) if must_be_expected => format!("there is an error: {found}"),
            _ => return,
        };
        self.miss(&["error".into()], message, String::new());
    }

    fn objects(&mut self, judge: Judge, objects: &[PreviewedObject]) {
        let expect = &self.case.expect;
        let picked = |Pattern { kind, name, template }: &Pattern| -> Vec<&Object> {
            let fits = |PreviewedObject { object, source, .. }: &&PreviewedObject| {
                let keys = [(kind, object.field("kind")), (name, object.name()), (template, source)];
                keys.iter().all(|(wanted, actual)| wanted.as_ref().is_none_or(|wanted| wanted == actual))
            };
            objects.iter().filter(fits).map(|one| &one.object).collect()
        };
        for (index, expected) in expect.objects.iter().enumerate() {
            let found = picked(&expected.pattern());
            if found.is_empty() {
                let all: Vec<String> = objects.iter().map(|one| one.object.id().to_string()).collect();
                let all = if all.is_empty() { "nothing".to_owned() } else { all.join(", ") };
                self.miss(&["objects".into(), index.into()], format!("no such object; rendered: {all}"), String::new());
            }
            found.into_iter().for_each(|object| self.object(judge, index, expected, object));
        }
        for (index, pattern) in expect.absent.iter().enumerate() {
            let place =
                self.suite.document.place(&[self.case.index.into(), "expect".into(), "absent".into(), index.into()]);
            let misspelt = pattern.kind.as_ref().and_then(|kind| judge.bundle.check_kind(kind, place));
            self.outcome.misses.extend(misspelt.map(|problem| Miss { problem, diff: String::new() }));
            for object in picked(pattern) {
                self.miss(&["absent".into(), index.into()], format!("{} is rendered", object.id()), String::new());
            }
        }
        self.outcome.snapshot = expect.snapshot.then(|| yaml::to_stream(objects.iter().map(|one| &one.object)));
    }

    fn object(&mut self, judge: Judge, index: usize, expected: &Expected, object: &Object) {
        if let Some(part) = &expected.contains {
            self.compare(
                &["objects".into(), index.into(), "contains".into()],
                &object.id().to_string(),
                part,
                object.value(),
            );
        }
        for (number, rule) in expected.compiled.iter().enumerate() {
            if judge.holds(rule, object) != Ok(true) {
                let found =
                    judge.explain(rule, object).map_or_else(|problem| problem.brief(), |found| unquoted(&found));
                let at = ["objects".into(), index.into(), "rules".into(), number.into()];
                self.miss(&at, format!("{} does not meet {found}", object.id()), String::new());
            }
        }
    }

    fn status(&mut self, status: &Value) {
        let expect = &self.case.expect;
        let resource = Object::from(json!({"status": status}));
        self.compare(&["status".into()], "the status", &expect.status, status);
        for (name, expected) in &expect.conditions {
            let found = resource.condition(name);
            // Reconciling, Stalled and Paused are left out while they are false.
            let is_implied = ["Reconciling", "Stalled", "Paused"].contains(&name.as_str());
            let holds = found["status"].as_str().or(is_implied.then_some("False"));
            let fits = holds.is_some_and(|holds| {
                expected.status.as_ref().is_none_or(|status| as_text(status).eq_ignore_ascii_case(holds))
                    && (expected.status.is_some() || !found.is_null())
                    && expected.reason.as_ref().is_none_or(|reason| found["reason"] == *reason)
                    && expected.message.as_ref().is_none_or(|part| found.field("message").contains(part))
            });
            let message = match ["status", "reason", "message"].map(|key| found.field(key)) {
                _ if fits => continue,
                ["", ..] => format!("there is no condition {name}"),
                [status, reason, message] => format!("{name} is {status}, {reason}: {message}"),
            };
            self.miss(&["conditions".into(), name.as_str().into()], message, String::new());
        }
    }

    fn compare(&mut self, at: &[Segment], what: &str, part: &Map<String, Value>, whole: &Value) {
        let part = Value::from(part.clone());
        let actual = trimmed(whole, &part);
        if actual != part {
            let diff = text_diff::unified(&yaml::to_string(&part), &yaml::to_string(&actual));
            self.miss(at, format!("{what} is not as expected"), diff);
        }
    }
}

/// `whole` with only the keys that `part` has.
fn trimmed(whole: &Value, part: &Value) -> Value {
    match (whole, part) {
        (Value::Object(_), Value::Object(keys)) => {
            keys.iter().map(|(key, inner)| (key.clone(), trimmed(&whole[key], inner))).collect()
        }
        (Value::Array(items), Value::Array(_)) => {
            items.iter().enumerate().map(|(at, item)| trimmed(item, &part[at])).collect()
        }
        _ => whole.clone(),
    }
}
