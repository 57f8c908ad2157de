//! Rules: a path, a test and an operand.

use serde_json::Value;

use super::compiler::Compiler;
use super::document::at;
use super::manifest;
use crate::jinja::Expr;
use crate::model::diagnostic::Code;
use crate::model::json::{JsonExt, as_text};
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
    let path = compiler.path(&rule.path, &at![at; "path"]);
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
    let [(test, operand)] = given[..] else {
        let help = format!("give one of: {}", tests.map(|(test, _)| test.key()).join(", "));
        compiler.report(
            Code::ConflictingKeys,
            at,
            format!("a rule has exactly one test, and this has {}", given.len()),
            help,
        );
        return None;
    };
    let here = at![at; test.key()];
    let operand = if operand["path"].is_string() && operand.as_object().is_some_and(|map| map.len() == 1) {
        Operand::Path(compiler.path(operand.field("path"), &here)?)
    } else {
        let expr = compiler.expr(operand, &here);
        if !matches!(expr, Expr::Template(_)) {
            compiler.checked(test.accepts(operand), &here)?;
        }
        match test {
            Test::Matches if expr.is_literal() => {
                Operand::Regex(compiler.checked(Matcher::new(&as_text(operand)), &here)?)
            }
            _ => Operand::Value(expr),
        }
    };
    Some(Rule { path: path?, default: rule.default.clone(), test, operand })
}
