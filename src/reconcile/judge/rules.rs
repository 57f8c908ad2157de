//! Holds an object to rules.

use std::borrow::Cow;

use serde_json::Value;

use super::conditions;
use super::verdict::Verdict;
use crate::jinja::{Context, Expr};
use crate::model::diagnostic::{Code, Diagnostic, Place};
use crate::model::json::{JsonExt, as_text};
use crate::model::matcher::Matcher;
use crate::model::object::Object;
use crate::model::path::Segment;
use crate::model::redact::quoted;
use crate::model::{limits, quantity};
use crate::project::{Bundle, Operand, Project, Rule, Test};
use crate::reconcile::render::{evaluate, evaluate_text};

/// An error from a judge is a fault in the bundle: an operand that cannot be worked out.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub project: &'a Project,
    pub bundle: &'a Bundle,
    /// What operands that are expressions see.
    pub context: &'a Context,
}

impl Judge<'_> {
    /// Ready if the object's status is current and every rule holds.
    pub fn all(&self, rules: &[Rule], object: &Object) -> Result<Verdict, Diagnostic> {
        if let Some(verdict) = out_of_date(object) {
            return Ok(verdict);
        }
        for rule in rules {
            if !self.holds(rule, object)? {
                return Ok(Verdict::Waiting(format!("is not ready: {}", self.explain(rule, object)?)));
            }
        }
        Ok(Verdict::Ready)
    }

    /// Failed if one of the rules holds.
    pub(super) fn failure(&self, rules: &[Rule], object: &Object) -> Result<Option<Verdict>, Diagnostic> {
        for rule in rules {
            if self.holds(rule, object)? {
                return Ok(Some(Verdict::Failed(format!("failed: {}", self.explain(rule, object)?))));
            }
        }
        Ok(None)
    }

    /// A rule that reads a condition about an earlier generation never holds.
    pub fn holds(&self, rule: &Rule, object: &Object) -> Result<bool, Diagnostic> {
        let found = found_by(rule, object);
        let Some(operand) = self.operand(rule, object)? else { return Ok(false) };
        let holds = match rule.test {
            Test::Exists => operand == !found.is_empty(),
            Test::Matches => self.all_match(rule, &operand, &found)? && !found.is_empty(),
            test => !found.is_empty() && found.iter().all(|value| compare(test, value, &operand)),
        };
        Ok(holds && stale_condition(&found, object).is_none())
    }

    /// What a rule found: in its own message, in its condition's, or else as the rule in words with the value.
    pub fn explain(&self, rule: &Rule, object: &Object) -> Result<String, Diagnostic> {
        let found = found_by(rule, object);
        if let Some(stale) = stale_condition(&found, object) {
            return Ok(format!("its {} condition is from an earlier generation", quoted(stale.field("type"))));
        }
        let own_words = match &rule.message {
            Some(Operand::Path(path)) => {
                let parts = path.select(object.value()).into_iter().map(as_text).filter(|part| !part.is_empty());
                Some(Vec::from_iter(parts).join(": "))
            }
            Some(Operand::Value(expr)) => evaluate_text(self.bundle, Some(expr), self.context)?,
            _ => None,
        };
        if let Some(words) = own_words.filter(|words| !words.is_empty()) {
            return Ok(quoted(words));
        }
        if let Some(name) = &rule.condition {
            return Ok(match object.condition(name) {
                Value::Null => format!("it has no {name} condition yet"),
                condition => conditions::describe(condition),
            });
        }
        let found = if found.is_empty() {
            "nothing".to_owned()
        } else {
            quoted(found.iter().map(|value| value.to_string()).collect::<Vec<_>>().join(", "))
        };
        let operand = match (&rule.operand, self.operand(rule, object)?) {
            (Operand::Path(path), None) => format!("{path}, which is not set"),
            (Operand::Value(Expr::Literal(operand)), _) => operand.to_string(),
            (_, operand) => quoted(operand.unwrap_or_default()),
        };
        Ok(format!("{} {} {operand} (found {found})", rule.path, rule.test.key()))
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

/// The values at a rule's path, or else its default.
fn found_by<'a>(rule: &'a Rule, object: &'a Object) -> Vec<&'a Value> {
    let found = rule.path.select(object.value());
    if found.is_empty() { rule.default.iter().collect() } else { found }
}

/// A condition about an earlier generation that one of the values is, or is a field of.
fn stale_condition<'a>(found: &[&Value], object: &'a Object) -> Option<&'a Value> {
    let is_found = |part: &Value| found.iter().any(|value| std::ptr::eq(*value, part));
    let mut stale =
        conditions::all(&object.value()["status"]).into_iter().filter(|one| conditions::is_stale(one, object));
    stale.find(|condition| is_found(condition) || Segment::below(condition).any(|(_, field)| is_found(field)))
}

pub(super) fn out_of_date(object: &Object) -> Option<Verdict> {
    if object.is_terminating() {
        return Some(Verdict::Waiting("is being deleted".into()));
    }
    // Some controllers write the number as text.
    let observed = as_text(&object["status"]["observedGeneration"]).parse::<i64>().ok()?;
    (Some(observed) < conditions::generation_to_reach(object))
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
