//! Runs templates.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::parser::parse;
use super::tree::{Command, Node, Operand, Pipeline, Template, Term};
use crate::helm::fault::{Fault, Result, Source};
use crate::helm::functions::{Body, Function, Runtime, Type, method};
use crate::helm::go::text::lossy;
use crate::helm::go::{Format, IntType, Output, RecordType, Text, Value, print_to};
use crate::helm::site::{Step, Twins};
use crate::model::limits;
use crate::model::wording::shorten;

/// How a missing value is printed. It is cut from the output of a file and of `tpl`, but not from that of `include`.
const NO_VALUE: &str = "<no value>";
/// The stack is grown when less than this is left, which is enough for any one function.
const STACK_RESERVE: usize = 1 << 20;

/// Templates by name.
type Names = HashMap<Text, Arc<Template>>;

pub struct Machine<'a> {
    pub runtime: Runtime<'a>,
    /// The chart's templates, and then those of each `tpl` that is under way and has any.
    scopes: Vec<Names>,
    /// How many calls of `include` are under way for each name.
    includes: HashMap<Text, usize>,
    depth: usize,
}

/// One run of one template.
struct Frame<'t> {
    source: &'t Arc<Source>,
    /// The innermost is last.
    variables: Vec<(&'t [u8], Value)>,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

/// A function, or a method with its receiver.
struct Callee {
    name: &'static str,
    function: &'static Function,
    twins_before: Twins,
    receiver: Option<Value>,
}

/// What a function or a method is called with.
struct Arguments<'t> {
    written: &'t [Operand],
    piped: Option<Value>,
}

impl Arguments<'_> {
    const NONE: Self = Self { written: &[], piped: None };

    fn len(&self) -> usize {
        self.written.len() + usize::from(self.piped.is_some())
    }
}

impl<'a> Machine<'a> {
    pub fn new(runtime: Runtime<'a>) -> Self {
        Self { runtime, scopes: vec![Names::new()], includes: HashMap::new(), depth: 0 }
    }

    /// Adds a template. It replaces an earlier one of the same name, unless the new one is blank.
    pub fn define(&mut self, name: &Text, template: &Arc<Template>) {
        if !template.is_blank() || self.find(name).is_err() {
            self.scopes.last_mut().expect("the chart's scope stays").insert(name.clone(), template.clone());
        }
    }

    /// The output of the file of this name.
    pub fn render(&mut self, name: &[u8], dot: Value) -> Result<Vec<u8>> {
        let template = self.find(name)?;
        Ok(self.output(&template, dot)?.bytes().replace(NO_VALUE, ""))
    }

    /// Runs a text as a template. What it defines is forgotten when it ends.
    fn tpl(&mut self, text: &Text, dot: Value) -> Result<Text> {
        if !text.contains_str("{{") {
            self.runtime.budget.make_text(text.len())?;
            return Ok(text.replace(NO_VALUE, "").into());
        }
        // A tree takes many times the memory of its text.
        self.runtime.budget.spend(text.len() / 2)?;
        let parsed = parse(&Arc::new(Source { path: None, text: text.clone() })).map_err(Fault::leave_template)?;
        let outer = self.scopes.len();
        self.scopes.extend((!parsed.defined.is_empty()).then(Names::new));
        self.runtime.budget.spend(outer * parsed.defined.len())?;
        parsed.defined.iter().for_each(|(name, template)| self.define(name, template));
        let output = self.output(&parsed.main, dot);
        self.scopes.truncate(outer);
        Ok(output?.bytes().replace(NO_VALUE, "").into())
    }

    fn include(&mut self, name: &Text, dot: Value) -> Result<Value> {
        let template = self.find_and_pay(name)?;
        let count = self.includes.entry(name.clone()).or_default();
        if *count == limits::INCLUDE_DEPTH {
            return Err(Fault::limit(format!("`{}` includes itself more than 1000 times over", lossy(name))));
        }
        *count += 1;
        let output = self.output(&template, dot);
        self.includes.entry(name.clone()).and_modify(|count| *count -= 1);
        Ok(output?.into())
    }

    fn find_and_pay(&mut self, name: &[u8]) -> Result<Arc<Template>> {
        self.runtime.budget.spend(self.scopes.len() * (1 + name.len() / 64))?;
        self.find(name)
    }

    fn find(&self, name: &[u8]) -> Result<Arc<Template>> {
        self.scopes.iter().rev().find_map(|names| names.get(name)).cloned().ok_or_else(|| {
            Fault::new(format!("there is no template `{}`", shorten(&lossy(name), 200)))
                .help("define it; a subchart that is switched off defines nothing")
        })
    }

    fn output(&mut self, template: &Template, dot: Value) -> Result<Output> {
        let mut out = Output::default();
        self.run(template, dot, &mut out).map(|()| out)
    }

    fn run(&mut self, template: &Template, dot: Value, out: &mut Output) -> Result<()> {
        let dot = if dot.is_nil() { Value::Missing } else { dot };
        let mut frame = Frame { source: &template.source, variables: vec![(b"$", dot.clone())] };
        let flow = self.nodes(&mut frame, &template.body, &dot, out);
        flow.map(drop).map_err(Fault::leave_template)
    }

    fn deeper<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::CHART_DEPTH {
            let message = format!("templates call each other more than {} levels deep", limits::CHART_DEPTH);
            return Err(
                Fault::limit(message).help("look for a template, or a value in `tpl`, that leads back to itself")
            );
        }
        self.depth += 1;
        let result = stacker::maybe_grow(STACK_RESERVE, 8 * STACK_RESERVE, || run(self));
        self.depth -= 1;
        result
    }

    /// Runs something with one more step in the site that names its random values.
    fn within<T>(&mut self, step: Step, run: impl FnOnce(&mut Self) -> T) -> T {
        self.runtime.site.enter(step);
        let result = run(self);
        self.runtime.site.leave();
        result
    }

    fn nodes<'t>(&mut self, frame: &mut Frame<'t>, nodes: &'t [Node], dot: &Value, out: &mut Output) -> Result<Flow> {
        self.deeper(|machine| {
            for node in nodes {
                let flow = machine.node(frame, node, dot, out)?;
                if flow != Flow::Next {
                    return Ok(flow);
                }
            }
            Ok(Flow::Next)
        })
    }

    fn node<'t>(&mut self, frame: &mut Frame<'t>, node: &'t Node, dot: &Value, out: &mut Output) -> Result<Flow> {
        let (source, outer) = (frame.source, frame.variables.len());
        let at = |span: &'t Range<usize>| move |fault: Fault| fault.at(source, span);
        let flow = match node {
            Node::Text(text) => self.write(text, out).map(|()| Flow::Next)?,
            Node::Action(pipeline) => {
                let value = self.pipeline(frame, pipeline, dot)?;
                if pipeline.variables.is_empty() {
                    self.print(&value, out).map_err(at(&pipeline.span))?;
                }
                return Ok(Flow::Next);
            }
            Node::Choice { sets_dot, branches, otherwise } => {
                let mut chosen = (otherwise, None);
                for (condition, body) in branches {
                    let value = self.pipeline(frame, condition, dot)?;
                    if !value.is_empty() {
                        chosen = (body, sets_dot.then_some(value));
                        break;
                    }
                }
                self.nodes(frame, chosen.0, chosen.1.as_ref().unwrap_or(dot), out)?
            }
            Node::Range { over, body, otherwise } => {
                let value = self.pipeline(frame, over, dot)?;
                let has_run = self.range(frame, over, &value, body, out).map_err(at(&over.span))?;
                if has_run { Flow::Next } else { self.nodes(frame, otherwise, dot, out)? }
            }
            Node::Call { name, argument, twins_before, span } => {
                let template = self.find_and_pay(name).map_err(at(span))?;
                let dot =
                    argument.as_ref().map_or(Ok(Value::Missing), |argument| self.pipeline(frame, argument, dot))?;
                let step = Step::call(Some(name.clone()), *twins_before);
                return self
                    .within(step, |machine| machine.run(&template, dot, out))
                    .map(|()| Flow::Next)
                    .map_err(at(span));
            }
            Node::Break => Flow::Break,
            Node::Continue => Flow::Continue,
        };
        frame.variables.truncate(outer);
        Ok(flow)
    }

    fn write(&mut self, text: &[u8], out: &mut Output) -> Result<()> {
        self.runtime.budget.spend(1)?;
        self.runtime.budget.make_text(text.len())?;
        out.push(text)
    }

    fn print(&mut self, value: &Value, out: &mut Output) -> Result<()> {
        match value {
            Value::Missing | Value::Nil => self.write(NO_VALUE.as_bytes(), out),
            Value::Text(text) => self.write(text, out),
            // In Go, only a pointer to this struct has a `String` method. An action calls it, and `print` does not.
            Value::Record(record) if record.of == RecordType::KubeVersion => self.print(&record.fields[0].value, out),
            _ => {
                self.runtime.budget.walk(value)?;
                let mut text = Output::default();
                print_to(&mut text, value, Format::PLAIN)?;
                self.write(text.bytes().strip_prefix(b"&").unwrap_or(text.bytes()), out)
            }
        }
    }

    /// Returns whether there was anything to range over.
    fn range<'t>(
        &mut self,
        frame: &mut Frame<'t>,
        over: &'t Pipeline,
        value: &Value,
        body: &'t [Node],
        out: &mut Output,
    ) -> Result<bool> {
        let numbered = |(index, item)| (Value::int(index as i64), item);
        let turns: Box<dyn Iterator<Item = (Value, Value)>> = match value {
            Value::Missing => return Ok(false),
            Value::List(list) => Box::new(list.items().iter().cloned().enumerate().map(numbered)),
            Value::Bytes(bytes) => {
                Box::new(bytes.iter().map(|byte| Value::Int((*byte).into(), IntType::Byte)).enumerate().map(numbered))
            }
            Value::Map(map) => {
                self.runtime.budget.make_items(map.len())?;
                Box::new(map.entries().into_iter().map(|(key, item)| (key.into(), item)))
            }
            Value::Int(count, of) if over.variables.len() < 2 => {
                Box::new((0..*count).map(|number| (Value::Nil, Value::Int(number, *of))))
            }
            _ => return Err(Fault::new(format!("cannot range over {}", value.type_name()))),
        };
        let outer = frame.variables.len();
        let mut has_run = false;
        for (key, item) in turns {
            has_run = true;
            self.runtime.budget.spend(1)?;
            for (name, value) in over.variables.iter().rev().zip([&item, &key]) {
                *self.variable(frame, name)? = value.clone();
            }
            let flow = self.within(Step::turn(&key, &item), |machine| machine.nodes(frame, body, &item, out))?;
            frame.variables.truncate(outer);
            if flow == Flow::Break {
                break;
            }
        }
        Ok(has_run)
    }

    fn variable<'f>(&mut self, frame: &'f mut Frame, name: &[u8]) -> Result<&'f mut Value> {
        let index = frame.variables.iter().rposition(|(other, _)| *other == name);
        let index = index.ok_or_else(|| Fault::new(format!("the variable {} is not declared here", lossy(name))))?;
        self.runtime.budget.read_text((frame.variables.len() - index) * (2 + name.len() / 16))?;
        Ok(&mut frame.variables[index].1)
    }

    fn pipeline<'t>(&mut self, frame: &mut Frame<'t>, pipeline: &'t Pipeline, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for Command { head, arguments } in &pipeline.commands {
            if matches!(head.term, Term::Nil) {
                return Err(Fault::new("nil cannot stand by itself").at(frame.source, &head.span));
            }
            let value = self.operand(frame, head, dot, Arguments { written: arguments, piped })?;
            piped = Some(if value.is_nil() { Value::Missing } else { value });
        }
        let (value, source) = (piped.unwrap_or(Value::Missing), frame.source);
        for name in &pipeline.variables {
            if pipeline.is_assignment {
                *self.variable(frame, name).map_err(|fault| fault.at(source, &pipeline.span))? = value.clone();
            } else {
                frame.variables.push((name, value.clone()));
            }
        }
        Ok(value)
    }

    /// The arguments go to the last field, or with no fields to the term.
    fn operand<'t>(
        &mut self,
        frame: &mut Frame<'t>,
        operand: &'t Operand,
        dot: &Value,
        arguments: Arguments<'t>,
    ) -> Result<Value> {
        let result = self.runtime.budget.spend(1 + operand.span.len() / 256).and_then(|()| {
            let Some((last, before)) = operand.fields.split_last() else {
                return self.term(frame, &operand.term, dot, arguments);
            };
            let mut value = self.term(frame, &operand.term, dot, Arguments::NONE)?;
            for name in before {
                value = self.field(frame, value, name, dot, Arguments::NONE)?;
            }
            self.field(frame, value, last, dot, arguments)
        });
        result.map_err(|fault| fault.at(frame.source, &operand.span))
    }

    fn term<'t>(
        &mut self,
        frame: &mut Frame<'t>,
        term: &'t Term,
        dot: &Value,
        arguments: Arguments<'t>,
    ) -> Result<Value> {
        Ok(match term {
            Term::Function(name, function, twins_before) => self.call(
                frame,
                Callee { name, function, twins_before: *twins_before, receiver: None },
                dot,
                arguments,
            )?,
            _ if arguments.len() > 0 => return Err(Fault::new("this is not a function, and cannot take arguments")),
            Term::Dot => dot.clone(),
            Term::Variable(name) => self.variable(frame, name)?.clone(),
            Term::Group(pipeline) => self.deeper(|machine| machine.pipeline(frame, pipeline, dot))?,
            Term::Nil => Value::Missing,
            Term::Bool(flag) => Value::Bool(*flag),
            Term::Int(number) => Value::int(*number),
            Term::Float(number) => Value::Float(*number),
            Term::Text(text) => Value::Text(text.clone()),
        })
    }

    fn field<'t>(
        &mut self,
        frame: &mut Frame<'t>,
        of: Value,
        name: &[u8],
        dot: &Value,
        arguments: Arguments<'t>,
    ) -> Result<Value> {
        if let Some(method) = method(&of, name) {
            let callee = Callee { name: method.names, function: method, twins_before: 0, receiver: Some(of) };
            return self.call(frame, callee, dot, arguments);
        }
        let found = match &of {
            Value::Missing => return Ok(Value::Missing),
            Value::Nil => {
                return Err(Fault::new(format!("cannot take the field `{}` of nil", lossy(name)))
                    .help("set the value before it, or put that part in parentheses, as in (.Values.a).b"));
            }
            Value::Map(map) => Some(map.index(name)),
            Value::Record(record) => record.field(name).cloned(),
            _ => None,
        };
        match found {
            None => Err(Fault::new(format!("{} has no field `{}`", of.type_name(), lossy(name)))),
            Some(_) if arguments.len() > 0 => {
                Err(Fault::new(format!("`{}` is no method, and cannot take arguments", lossy(name))))
            }
            Some(value) => Ok(value),
        }
    }

    fn call<'t>(
        &mut self,
        frame: &mut Frame<'t>,
        Callee { name, function, twins_before, receiver }: Callee,
        dot: &Value,
        arguments: Arguments<'t>,
    ) -> Result<Value> {
        function.check_count(arguments.len()).map_err(|fault| fault.in_function(name))?;
        let mut values = Vec::with_capacity(arguments.len() + 1);
        values.extend(receiver);
        for (index, operand) in arguments.written.iter().enumerate() {
            let value = self.operand(frame, operand, dot, Arguments::NONE)?;
            match function.body {
                Body::And if value.is_empty() => return Ok(value),
                Body::Or if !value.is_empty() => return Ok(value),
                _ => {}
            }
            let check =
                if matches!(operand.term, Term::Int(_) | Term::Float(_)) { Type::check_literal } else { Type::check };
            let checked = check(function.parameter(index), value);
            values.push(checked.map_err(|fault| fault.in_function(name).at(frame.source, &operand.span))?);
        }
        if let Some(value) = arguments.piped {
            values.push(
                function.parameter(arguments.written.len()).check(value).map_err(|fault| fault.in_function(name))?,
            );
        }
        let step = |template| Step::call(template, twins_before);
        match (function.body, &values[..]) {
            (Body::Plain(body), _) => self
                .within(step(None), |machine| machine.runtime.call(body, name, &values))
                .map_err(|fault| fault.in_function(name)),
            (Body::Include, [Value::Text(name), dot]) => {
                self.within(step(Some(name.clone())), |machine| machine.include(name, dot.clone()))
            }
            (Body::Tpl, [Value::Text(text), dot]) => {
                self.within(step(None), |machine| machine.tpl(text, dot.clone())).map(Value::Text)
            }
            // `and` and `or` come to their last argument.
            _ => Ok(values.pop().unwrap_or(Value::Missing)),
        }
    }
}
