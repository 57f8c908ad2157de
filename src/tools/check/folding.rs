//! Folds problems that are alike, so that a bundle with hundreds of them can still be read.

use crate::model::diagnostic::Diagnostic;

/// With more different problems of one code than this, only the first few are drawn.
const MANY: usize = 10;
const DRAWN: usize = 3;
/// Further places that are named for one problem.
const NAMED: usize = 5;

pub struct Shown<'a> {
    pub problem: &'a Diagnostic,
    /// It takes one line, as others of its code have been drawn.
    pub is_brief: bool,
    same: Vec<&'a Diagnostic>,
}

impl Shown<'_> {
    /// Where else the same problem is.
    pub fn elsewhere(&self) -> Option<String> {
        let named = Vec::from_iter(self.same.iter().take(NAMED).map(|one| one.place.to_string())).join(", ");
        let rest = if self.same.len() > NAMED { ", …" } else { "" };
        (!self.same.is_empty()).then(|| format!("and {} more alike: {named}{rest}", self.same.len()))
    }
}

/// Groups the problems that have the same code, message and help. The groups that take only one line come last.
pub fn fold(problems: &[Diagnostic]) -> Vec<Shown<'_>> {
    let mut shown: Vec<Shown> = Vec::new();
    for problem in problems {
        let is_same = |other: &&mut Shown| {
            (other.problem.code, &other.problem.message, &other.problem.help)
                == (problem.code, &problem.message, &problem.help)
        };
        match shown.iter_mut().find(is_same) {
            Some(first) => first.same.push(problem),
            None => shown.push(Shown { problem, is_brief: false, same: Vec::new() }),
        }
    }
    let codes = Vec::from_iter(shown.iter().map(|one| one.problem.code));
    for (at, one) in shown.iter_mut().enumerate() {
        let count = |codes: &[_]| codes.iter().filter(|code| **code == one.problem.code).count();
        one.is_brief = count(&codes) > MANY && count(&codes[..at]) >= DRAWN;
    }
    shown.sort_by_key(|one| one.is_brief);
    shown
}
