//! Judges an object by a bundle's rules.

use std::borrow::Cow;

use serde_json::Value;

use super::builtin;
use super::verdict::Verdict;
use crate::jinja::Context;
use crate::model::diagnostic::{Code, Diagnostic, Place};
use crate::model::json::{JsonExt, as_text};
use crate::model::matcher::Matcher;
use crate::model::object::Object;
use crate::model::{limits, quantity};
use crate::project::{Bundle, Operand, Policy, Project, Rule, Test, Update};
use crate::reconcile::render::evaluate;

/// An error from a judge is a fault in the bundle: an operand that cannot be worked out.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub project: &'a Project,
    pub bundle: &'a Bundle,
    /// What operands that are expressions see.
    pub context: &'a Context,
}

impl Judge<'_> {
    pub fn child(&self, object: &Object, policy: &Policy) -> Result<Verdict, Diagnostic> {
        if let Some(verdict) = out_of_date(object) {
            return Ok(verdict);
        }
        for rule in &policy.checks.failed {
            if let (true, found) = self.test(rule, object)? {
                return Ok(Verdict::Failed(format!("failed: {found}")));
            }
        }
        let builtin =
            builtin::verdict(object, self.project.served_kind(&object.kind()).is_some(), policy.update == Update::Once);
        // The children go once a hook is ready, so no rule may call one ready that has not come to its end.
        let is_unfinished_hook = policy.hook.is_some() && ends(object) && builtin != Verdict::Ready;
        let Some(ready) = policy.checks.ready.as_ref().filter(|_| !is_unfinished_hook) else { return Ok(builtin) };
        Ok(match self.all(ready, object)? {
            Verdict::Waiting(_) if policy.checks.failed.is_empty() && matches!(builtin, Verdict::Failed(_)) => builtin,
            verdict => verdict,
        })
    }

    /// How far something that runs to an end has got, whatever its `ready` rules settle for.
    fn run(&self, object: &Object, policy: &Policy) -> Result<Verdict, Diagnostic> {
        if ends(object) { Ok(builtin::verdict(object, false, true)) } else { self.child(object, policy) }
    }

    pub fn is_running(&self, object: &Object, policy: &Policy) -> bool {
        matches!(self.run(object, policy), Ok(Verdict::Waiting(_)))
    }

    pub fn has_succeeded(&self, object: &Object, policy: &Policy) -> bool {
        self.run(object, policy) == Ok(Verdict::Ready) && self.child(object, policy) == Ok(Verdict::Ready)
    }

    /// Ready if the object's status is current and every rule holds.
    pub fn all(&self, rules: &[Rule], object: &Object) -> Result<Verdict, Diagnostic> {
        if let Some(verdict) = out_of_date(object) {
            return Ok(verdict);
        }
        for rule in rules {
            if let (false, found) = self.test(rule, object)? {
                return Ok(Verdict::Waiting(format!("is not ready: {found}")));
            }
        }
        Ok(Verdict::Ready)
    }

    /// Whether a rule holds, and the rule in words with the value found.
    pub fn test(&self, rule: &Rule, object: &Object) -> Result<(bool, String), Diagnostic> {
        let mut found = rule.path.select(object.value());
        found.extend(rule.default.iter().filter(|_| found.is_empty()).collect::<Vec<_>>());
        let operand = self.operand(rule, object)?;
        let holds = match (rule.test, &operand) {
            (_, None) => false,
            (Test::Exists, Some(wanted)) => *wanted == !found.is_empty(),
            (Test::Matches, Some(pattern)) => self.all_match(rule, pattern, &found)? && !found.is_empty(),
            (test, Some(operand)) => !found.is_empty() && found.iter().all(|value| compare(test, value, operand)),
        };
        let found = if found.is_empty() {
            "nothing".to_owned()
        } else {
            found.iter().map(|value| value.to_string()).collect::<Vec<_>>().join(", ")
        };
        let operand = match (&rule.operand, operand) {
            (Operand::Path(path), None) => format!("{path}, which is not set"),
            (_, operand) => operand.unwrap_or_default().to_string(),
        };
        Ok((holds, format!("{} {} {operand} (found {found})", rule.path, rule.test.key())))
    }

    fn operand(&self, rule: &Rule, object: &Object) -> Result<Option<Value>, Diagnostic> {
        let expr = match &rule.operand {
            Operand::Regex(matcher) => return Ok(Some(matcher.regex.as_str().into())),
            Operand::Path(path) => {
                return Ok(match &path.select(object.value())[..] {
                    [] => None,
                    [one] if rule.test != Test::In || one.is_array() => Some((*one).clone()),
                    several => Some(several.iter().copied().cloned().collect()),
                });
            }
            Operand::Value(expr) => expr,
        };
        let operand = evaluate(self.bundle, expr, self.context)?;
        let usable = operand.iter().try_for_each(|operand| rule.test.accepts(operand));
        usable.map(|()| operand).map_err(|message| self.problem(rule, message))
    }

    fn all_match(&self, rule: &Rule, pattern: &Value, values: &[&Value]) -> Result<bool, Diagnostic> {
        let matcher = match &rule.operand {
            Operand::Regex(matcher) => Cow::Borrowed(matcher),
            _ => Cow::Owned(Matcher::new(&as_text(pattern)).map_err(|message| self.problem(rule, message))?),
        };
        let texts: Vec<String> = values.iter().map(|value| as_text(value)).collect();
        if matcher.search_fuel(texts.iter().map(String::len).sum()) > limits::FUEL {
            let problem = self.problem(rule, format!("matching {} takes too much work", rule.path));
            return Err(
                Diagnostic { code: Code::LimitExceeded, ..problem }.help("use a simpler pattern, or a shorter text")
            );
        }
        Ok(texts.iter().all(|text| matcher.regex.is_match(text)))
    }

    fn problem(&self, rule: &Rule, message: impl ToString) -> Diagnostic {
        let place = match &rule.operand {
            Operand::Value(expr) => self.bundle.jinja.place(expr),
            _ => Place::whole_file(&self.bundle.document.file.name),
        };
        place.problem(Code::InvalidValue, message)
    }
}

fn ends(object: &Object) -> bool {
    object.is("batch", "Job") || object.is("", "Pod")
}

fn out_of_date(object: &Object) -> Option<Verdict> {
    if object.is_terminating() {
        return Some(Verdict::Waiting("is being deleted".into()));
    }
    // Some controllers write the number as text.
    let observed = as_text(&object["status"]["observedGeneration"]).parse::<i64>().ok()?;
    (Some(observed) < object.generation())
        .then(|| Verdict::Waiting("has a change that its controller has not seen yet".into()))
}

fn compare(test: Test, value: &Value, operand: &Value) -> bool {
    let sizes = || quantity::nanos(value).zip(quantity::nanos(operand));
    match test {
        Test::Equals => equal(value, operand),
        Test::NotEquals => !equal(value, operand),
        Test::In => operand.list("").iter().any(|option| equal(value, option)),
        Test::AtLeast => sizes().is_some_and(|(value, bound)| value >= bound),
        Test::AtMost => sizes().is_some_and(|(value, bound)| value <= bound),
        Test::Exists | Test::Matches => unreachable!("these look at all values at once"),
    }
}

fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Bool(flag), Value::String(text)) | (Value::String(text), Value::Bool(flag)) => {
            text.eq_ignore_ascii_case(&flag.to_string())
        }
        // Two texts with no unit are compared as text: version 1.10 is not version 1.1.
        (Value::String(a), Value::String(b)) if !format!("{a}{b}").contains(char::is_alphabetic) => a == b,
        _ => a == b || quantity::nanos(a).is_some_and(|size| Some(size) == quantity::nanos(b)),
    }
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;
    use crate::project::tests::load;

    fn verdict(checks: &str, object: &Value) -> Verdict {
        let project =
            load(&[("b/templates/a.yaml", ""), ("b/bundle.yaml", &format!("children: {{a: {{{checks}}}}}"))]).unwrap();
        let served = &project.served_kinds[0];
        let context = Context::new(&json!({"spec": {"n": 2}}));
        Judge { project: &project, bundle: &served.bundle, context: &context }
            .child(&object.clone().into(), served.bundle.policy("a"))
            .unwrap()
    }

    #[test]
    fn each_test_holds_and_fails_as_documented() {
        let object = json!({"n": 2, "up": "True", "size": "1Gi", "version": "1.10", "all": [1, 2]});
        for (rule, holds) in [
            ("path: $.n, equals: 2", true),
            ("path: $.n, equals: '{{ spec.n + 1 }}'", false),
            ("path: $.up, equals: True", true),
            ("path: $.up, equals: False", false),
            ("path: $.size, equals: 1024Mi", true),
            ("path: $.version, equals: '1.1'", false),
            ("path: $.size, atLeast: 1G", true),
            ("path: $.size, atMost: 1G", false),
            ("path: $.up, atLeast: 0", false),
            ("path: $.n, in: [1, '{{ spec.n }}']", true),
            ("path: $.n, in: {path: $.all}", true),
            ("path: $.version, matches: '^1\\.'", true),
            ("path: $.n, notEquals: 2", false),
            ("path: '$.all[*]', atLeast: 1", true),
            ("path: '$.all[*]', atLeast: {path: $.n}", false),
            ("path: $.gone, notEquals: 1", false),
            ("path: $.gone, equals: {path: $.gone}", false),
            ("path: $.gone, default: 0, atMost: 0", true),
            ("path: $.gone, exists: false", true),
            ("path: $.gone, exists: true", false),
        ] {
            assert_eq!(verdict(&format!("ready: [{{{rule}}}]"), &object) == Verdict::Ready, holds, "{rule}");
        }
    }

    #[test]
    fn no_rule_makes_a_hook_ready_before_its_job_has_completed() {
        let job = json!({"apiVersion": "batch/v1", "kind": "Job"});
        assert_eq!(verdict("ready: []", &job), Verdict::Ready);
        assert_eq!(verdict("ready: [], hook: delete", &job), Verdict::Waiting("has not completed".into()));
    }

    #[test]
    fn failure_wins_and_neither_counts_while_the_status_lags() {
        let checks = "ready: [], failed: [{path: $.status.phase, equals: Broken}]";
        let object = |observed: u32| json!({"metadata": {"generation": 2}, "status": {"observedGeneration": observed, "phase": "Broken"}});
        assert_eq!(
            verdict(checks, &object(2)),
            Verdict::Failed(r#"failed: $.status.phase equals "Broken" (found "Broken")"#.into())
        );
        assert!(matches!(verdict(checks, &object(1)), Verdict::Waiting(_)));
    }
}
