//! A parsed template. A chart has tens of thousands of operands, so their lists are boxed slices, to save memory.

use std::ops::Range;
use std::sync::Arc;

use crate::helm::fault::Source;
use crate::helm::functions::Function;
use crate::helm::go::Text;
use crate::helm::site::Twins;

/// What one text holds.
pub struct Parsed {
    /// All that is outside `define`.
    pub main: Arc<Template>,
    pub defined: Vec<(Text, Arc<Template>)>,
}

pub struct Template {
    pub source: Arc<Source>,
    pub body: Vec<Node>,
}

impl Template {
    /// One that has only white space never replaces another of its name.
    pub fn is_blank(&self) -> bool {
        self.body.iter().all(|node| matches!(node, Node::Text(text) if text.trim_ascii().is_empty()))
    }
}

pub enum Node {
    Text(Text),
    /// It prints its value, unless it sets a variable.
    Action(Pipeline),
    /// `if` or `with`, and each `else if` or `else with` that follows.
    Choice {
        sets_dot: bool,
        branches: Vec<(Pipeline, Vec<Node>)>,
        otherwise: Vec<Node>,
    },
    Range {
        over: Pipeline,
        body: Vec<Node>,
        otherwise: Vec<Node>,
    },
    /// `template` or `block`.
    Call {
        name: Text,
        argument: Option<Pipeline>,
        twins_before: Twins,
        span: Range<usize>,
    },
    Break,
    Continue,
}

pub struct Pipeline {
    /// The variables that get its value.
    pub variables: Box<[Text]>,
    /// `=` in place of `:=`.
    pub is_assignment: bool,
    /// Each gets the value of the one before as its last argument.
    pub commands: Box<[Command]>,
    pub span: Range<usize>,
}

pub struct Command {
    pub head: Operand,
    pub arguments: Box<[Operand]>,
}

/// A term, and the fields that are then taken from it.
pub struct Operand {
    pub term: Term,
    pub fields: Box<[Text]>,
    pub span: Range<usize>,
}

pub enum Term {
    Dot,
    Variable(Text),
    Function(&'static str, &'static Function, Twins),
    Group(Box<Pipeline>),
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Text),
}
