//! Rules: a path, a test and an operand.

use serde_json::Value;

use super::compiler::Compiler;
use super::document::at;
use super::manifest;
use crate::jinja::Expr;
use crate::model::diagnostic::Code;
use crate::model::json::as_text;
use crate::model::matcher::Matcher;
use crate::model::path::{Path, Segment};
use crate::model::quantity;

/// How a template's objects are judged.
#[derive(Debug, Clone, Default)]
pub struct Checks {
    /// `None` asks for the built-in verdict.
    pub ready: Option<Vec<Rule>>,
    pub failed: Vec<Rule>,
}

#[derive(Debug, Clone)]
pub struct Rule {
    pub path: Path,
    pub default: Option<Value>,
    pub test: Test,
    pub operand: Operand,
    /// The type of the condition whose status `path` leads to, if the rule was written with `condition`.
    pub condition: Option<String>,
    pub message: Option<Operand>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Test {
    Equals,
    NotEquals,
    In,
    Matches,
    AtLeast,
    AtMost,
    Exists,
}

#[derive(Debug, Clone)]
pub enum Operand {
    /// Read from the same object.
    Path(Path),
    Value(Expr),
    Regex(Matcher),
}

#[derive(Debug, thiserror::Error)]
#[error("`{test}` takes {expected}, not {operand}")]
pub struct WrongOperand {
    test: &'static str,
    expected: &'static str,
    operand: Value,
}

impl Test {
    /// Its key in bundle.yaml.
    pub fn key(self) -> &'static str {
        match self {
            Self::Equals => "equals",
            Self::NotEquals => "notEquals",
            Self::In => "in",
            Self::Matches => "matches",
            Self::AtLeast => "atLeast",
            Self::AtMost => "atMost",
            Self::Exists => "exists",
        }
    }

    /// Refuses an operand that this test could never use.
    pub fn accepts(self, operand: &Value) -> Result<(), WrongOperand> {
        let (fits, expected) = match self {
            Self::In => (operand.is_array(), "a list"),
            Self::Matches => (operand.is_string(), "a regular expression"),
            Self::AtLeast | Self::AtMost => (quantity::nanos(operand).is_some(), "a number or a quantity"),
            Self::Exists => (operand.is_boolean(), "true or false"),
            Self::Equals | Self::NotEquals => return Ok(()),
        };
        if fits { Ok(()) } else { Err(WrongOperand { test: self.key(), expected, operand: operand.clone() }) }
    }
}

pub fn compile(compiler: &mut Compiler, rules: &[manifest::Rule], at: &[Segment]) -> Vec<Rule> {
    rules.iter().enumerate().filter_map(|(index, written)| rule(compiler, written, &at![at; index])).collect()
}

fn rule(compiler: &mut Compiler, rule: &manifest::Rule, at: &[Segment]) -> Option<Rule> {
    let path = match (&rule.path, &rule.condition) {
        (Some(path), None) => compiler.path(path, &at![at; "path"]),
        (None, Some(name)) => {
            let path = format!("$.status.conditions[?@.type=={}].status", Value::from(name.as_str()));
            compiler.path(&path, &at![at; "condition"])
        }
        (path, _) => {
            let code = if path.is_some() { Code::ConflictingKeys } else { Code::MissingKey };
            compiler.report(code, at, "a rule has either a `path` or a `condition`", "give exactly one of them");
            return None;
        }
    };
    let (test, operand) = written_test(compiler, rule, at)?;
    let here = at![at; test.key()];
    let operand = match path_or_value(compiler, &operand, &here)? {
        Operand::Value(expr) if !matches!(expr, Expr::Template(_)) => {
            compiler.checked(test.accepts(&operand), &here)?;
            match test {
                Test::Matches => Operand::Regex(compiler.checked(Matcher::new(&as_text(&operand)), &here)?),
                _ => Operand::Value(expr),
            }
        }
        other => other,
    };
    let message = match &rule.message {
        None => None,
        Some(written) if written.is_string() || path_in(written).is_some() => {
            Some(path_or_value(compiler, written, &at![at; "message"])?)
        }
        Some(_) => {
            let help = "write a text, or {path: $.status.message}";
            compiler.report(Code::InvalidValue, &at![at; "message"], "this is not a message", help);
            return None;
        }
    };
    Some(Rule { path: path?, default: rule.default.clone(), test, operand, condition: rule.condition.clone(), message })
}

/// The rule's one test, with its operand as it is written.
fn written_test(compiler: &mut Compiler, rule: &manifest::Rule, at: &[Segment]) -> Option<(Test, Value)> {
    let tests = [
        (Test::Equals, &rule.equals),
        (Test::NotEquals, &rule.not_equals),
        (Test::In, &rule.r#in),
        (Test::Matches, &rule.matches),
        (Test::AtLeast, &rule.at_least),
        (Test::AtMost, &rule.at_most),
        (Test::Exists, &rule.exists),
    ];
    let given: Vec<_> = tests.iter().filter_map(|(test, operand)| Some((*test, operand.as_ref()?))).collect();
    match given[..] {
        [(test, operand)] => Some((test, operand.clone())),
        [] if rule.condition.is_some() => Some((Test::Equals, "True".into())),
        _ => {
            let message = format!("a rule has exactly one test, and this has {}", given.len());
            let help = format!("give one of: {}", tests.map(|(test, _)| test.key()).join(", "));
            compiler.report(Code::ConflictingKeys, at, message, help);
            None
        }
    }
}

/// The path in `{path: …}`.
fn path_in(written: &Value) -> Option<&str> {
    written.as_object().filter(|map| map.len() == 1)?.get("path")?.as_str()
}

fn path_or_value(compiler: &mut Compiler, written: &Value, at: &[Segment]) -> Option<Operand> {
    match path_in(written) {
        Some(path) => compiler.path(path, at).map(Operand::Path),
        None => Some(Operand::Value(compiler.expr(written, at))),
    }
}
