//! Bounds chains such as `a + b + …` and `elif`. minijinja compiles them by recursion, and would run out of stack.

use minijinja::machinery::Token;

use super::errors::Flaw;
use super::tags::Tag;
use crate::model::diagnostic::Code;
use crate::model::limits;

pub fn check(tags: &[Tag]) -> Option<Flaw> {
    // The branches so far of each `if` that is open.
    let mut branches: Vec<usize> = Vec::new();
    for tag in tags {
        match tag.tokens.first() {
            Some(Token::Ident("if")) => branches.push(0),
            Some(Token::Ident("elif")) => branches.last_mut().into_iter().for_each(|count| *count += 1),
            Some(Token::Ident("endif")) => drop(branches.pop()),
            _ => {}
        }
        if branches.iter().sum::<usize>() + longest_chain(&tag.tokens) > limits::CHAIN {
            return Some(Flaw {
                code: Code::LimitExceeded,
                span: tag.range.clone(),
                message: format!("there are more than {} `elif`s or operators in a row here", limits::CHAIN),
                help: Some("look the value up in a map, or join a list".to_owned()),
            });
        }
    }
    None
}

/// The lengths of the chains within one pair of brackets.
#[derive(Default)]
struct Level {
    /// The longest of those that a comma has ended.
    ended: usize,
    current: usize,
}

impl Level {
    fn longest(&self) -> usize {
        self.ended.max(self.current)
    }
}

/// How deep an expression's tree is, at most. A comma starts a new branch of it.
fn longest_chain(tokens: &[Token]) -> usize {
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    for token in tokens {
        match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => outer.push(std::mem::take(&mut level)),
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                let inner = level.longest();
                level = outer.pop().unwrap_or_default();
                level.current = level.current.max(inner) + 1;
            }
            Token::Comma => level = Level { ended: level.longest(), current: 0 },
            Token::Ident("and" | "or" | "not" | "if" | "is" | "in") => level.current += 1,
            Token::Ident(_) | Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Float(_) => {}
            _ => level.current += 1,
        }
    }
    outer.iter().chain([&level]).map(Level::longest).sum()
}
