//! Builds a template's tree. As in Go, a function or a variable that does not exist is an error here already.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::lexer::{Kind, Lexer, Token};
use super::tree::{Command, Node, Operand, Parsed, Pipeline, Template, Term};
use crate::helm::fault::{Fault, Result, Source};
use crate::helm::functions::{self, Function};
use crate::helm::go::text::{lossy, unescape};
use crate::helm::go::{Text, number};
use crate::helm::site::Twins;
use crate::model::limits;
use crate::model::wording::{did_you_mean, shorten};

pub fn parse(source: &Arc<Source>) -> Result<Parsed> {
    parse_with(source, None)
}

/// `extra` is a function that only this text may call.
pub fn parse_with(source: &Arc<Source>, extra: Option<&'static Function>) -> Result<Parsed> {
    let mut parser = Parser {
        extra,
        lexer: Lexer::new(source),
        tokens: Vec::new(),
        next: 0,
        variables: Vec::new(),
        depth: 0,
        is_in_range: false,
        defined: BTreeMap::new(),
        calls: HashMap::new(),
    };
    let (body, closer) = parser.nodes()?;
    if closer != Closer::EndOfText {
        return Err(parser
            .lexer
            .error(&parser.tokens[0].span, "there is no `if`, `with`, `range` or `define` open here"));
    }
    Ok(Parsed {
        main: Arc::new(Template { source: source.clone(), body }),
        defined: parser.defined.into_iter().collect(),
    })
}

/// What ends a run of nodes. The rest of its action is yet to be read.
#[derive(PartialEq)]
enum Closer {
    End,
    Else,
    EndOfText,
}

struct Parser<'a> {
    extra: Option<&'static Function>,
    lexer: Lexer<'a>,
    /// Those of the action that is being read. The last is its end.
    tokens: Vec<Token>,
    next: usize,
    /// The variables in scope, apart from `$`.
    variables: Vec<Text>,
    depth: usize,
    is_in_range: bool,
    defined: BTreeMap<Text, Arc<Template>>,
    /// How many calls this file or `define` has so far, by the function and its first argument.
    calls: HashMap<(&'static str, Option<Text>), Twins>,
}

impl Parser<'_> {
    fn peek(&self, ahead: usize) -> &Token {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn take(&mut self) -> Token {
        let token = self.peek(0).clone();
        self.next += 1;
        token
    }

    fn take_if(&mut self, kind: Kind) -> bool {
        let is_there = self.peek(0).kind == kind;
        self.next += usize::from(is_there);
        is_there
    }

    fn bytes(&self, token: &Token) -> &[u8] {
        &self.lexer.source.text[token.span.clone()]
    }

    fn text(&self, span: Range<usize>) -> Text {
        self.lexer.source.text.slice(span)
    }

    fn unexpected(&self, token: &Token, wanted: &str) -> Fault {
        self.lexer.error(&token.span, format!("expected {wanted} here"))
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Result<()> {
        if self.take_if(kind) { Ok(()) } else { Err(self.unexpected(self.peek(0), wanted)) }
    }

    fn nested<T>(&mut self, span: &Range<usize>, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::CHART_NESTING {
            let message = format!("this is nested deeper than {} levels", limits::CHART_NESTING);
            return Err(Fault::limit(message).at(self.lexer.source, span));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn nodes(&mut self) -> Result<(Vec<Node>, Closer)> {
        let mut nodes = Vec::new();
        loop {
            nodes.extend(Some(self.lexer.text()).filter(|text| !text.is_empty()).map(Node::Text));
            if self.lexer.is_done() {
                return Ok((nodes, Closer::EndOfText));
            }
            (self.tokens, self.next) = (self.lexer.action()?, 0);
            if self.tokens.is_empty() {
                continue;
            }
            let first = self.take();
            let span = &first.span;
            match self.bytes(&first) {
                b"end" => return Ok((nodes, Closer::End)),
                b"else" => return Ok((nodes, Closer::Else)),
                b"if" | b"with" => nodes.push(self.scoped(span, |parser| parser.choice(&first))?),
                b"range" => nodes.push(self.scoped(span, |parser| parser.range(span))?),
                b"define" if self.depth == 0 => {
                    let name = self.name()?;
                    self.expect(Kind::End, "}}")?;
                    self.definition(name, span)?;
                }
                b"define" => return Err(self.lexer.error(span, "a `define` cannot be inside anything else")),
                b"template" => {
                    let twins_before = self.count_call("template");
                    let name = self.name()?;
                    let argument = if self.take_if(Kind::End) { None } else { Some(self.pipeline(Kind::End, 1)?) };
                    nodes.push(Node::Call { name, argument, twins_before, span: first.span });
                }
                b"block" => {
                    let twins_before = self.count_call("template");
                    let name = self.name()?;
                    let argument = Some(self.pipeline(Kind::End, 1)?);
                    self.definition(name.clone(), span)?;
                    nodes.push(Node::Call { name, argument, twins_before, span: first.span });
                }
                b"break" | b"continue" if !self.is_in_range => {
                    return Err(self.lexer.error(span, "this is in no `range`"));
                }
                word @ (b"break" | b"continue") => {
                    nodes.push(if word == b"break" { Node::Break } else { Node::Continue });
                    self.expect(Kind::End, "}}")?;
                }
                _ => {
                    self.next = 0;
                    nodes.push(Node::Action(self.pipeline(Kind::End, 1)?));
                }
            }
        }
    }

    fn scoped(&mut self, span: &Range<usize>, parse: impl FnOnce(&mut Self) -> Result<Node>) -> Result<Node> {
        let outer = self.variables.len();
        let node = self.nested(span, parse);
        self.variables.truncate(outer);
        node
    }

    /// Reads the `}}` of the `end` that closes what was opened at `opening`.
    fn finish(&mut self, closer: Closer, opening: &Range<usize>) -> Result<()> {
        match closer {
            Closer::End => self.expect(Kind::End, "}}"),
            Closer::Else => Err(self.unexpected(&self.tokens[0], "`end`")),
            Closer::EndOfText => Err(self.lexer.error(opening, "this has no {{ end }}")),
        }
    }

    /// What follows a plain `else`, if `closer` is one.
    fn otherwise(&mut self, closer: Closer, opening: &Range<usize>) -> Result<Vec<Node>> {
        let (nodes, closer) = match closer {
            Closer::Else => self.expect(Kind::End, "}}").and_then(|()| self.nodes())?,
            closer => (Vec::new(), closer),
        };
        self.finish(closer, opening).map(|()| nodes)
    }

    fn choice(&mut self, keyword: &Token) -> Result<Node> {
        let mut branches = Vec::new();
        loop {
            let condition = self.pipeline(Kind::End, 1)?;
            let (body, closer) = self.nodes()?;
            branches.push((condition, body));
            if closer != Closer::Else || self.bytes(self.peek(0)) != self.bytes(keyword) {
                let otherwise = self.otherwise(closer, &keyword.span)?;
                return Ok(Node::Choice { sets_dot: self.bytes(keyword) == b"with", branches, otherwise });
            }
            self.next += 1;
        }
    }

    fn range(&mut self, opening: &Range<usize>) -> Result<Node> {
        let over = self.pipeline(Kind::End, 2)?;
        let was_in_range = std::mem::replace(&mut self.is_in_range, true);
        let (body, closer) = self.nodes()?;
        self.is_in_range = was_in_range;
        Ok(Node::Range { over, body, otherwise: self.otherwise(closer, opening)? })
    }

    /// Counts the call whose first argument comes next, and returns how many like it came before.
    fn count_call(&mut self, function: &'static str) -> Twins {
        let next = self.peek(0);
        let literal =
            matches!(next.kind, Kind::Number | Kind::Quoted | Kind::Raw).then(|| self.text(next.span.clone()));
        let count = self.calls.entry((function, literal)).or_default();
        std::mem::replace(count, count.saturating_add(1))
    }

    fn name(&mut self) -> Result<Text> {
        let token = self.take();
        match token.kind {
            Kind::Quoted | Kind::Raw => self.string(&token),
            _ => Err(self.unexpected(&token, "a name in quotes")),
        }
    }

    fn definition(&mut self, name: Text, opening: &Range<usize>) -> Result<()> {
        let outer = (std::mem::take(&mut self.variables), std::mem::take(&mut self.is_in_range));
        let outer_calls = std::mem::take(&mut self.calls);
        let (body, closer) = self.nested(opening, Self::nodes)?;
        self.calls = outer_calls;
        self.finish(closer, opening)?;
        (self.variables, self.is_in_range) = outer;
        let template = Template { source: self.lexer.source.clone(), body };
        if self.defined.get(&name).is_none_or(|other| other.is_blank()) {
            self.defined.insert(name, Arc::new(template));
        } else if !template.is_blank() {
            return Err(self.lexer.error(opening, format!("this file defines `{}` twice", lossy(&name))));
        }
        Ok(())
    }

    /// Reads a pipeline and the `end` token after it. It may start by setting up to `most_variables` variables.
    fn pipeline(&mut self, end: Kind, most_variables: usize) -> Result<Pipeline> {
        let start = self.peek(0).span.start;
        let count = match [0, 1, 2, 3].map(|ahead| self.peek(ahead).kind) {
            [Kind::Variable, Kind::Declare | Kind::Assign, ..] => 1,
            [Kind::Variable, Kind::Comma, Kind::Variable, Kind::Declare | Kind::Assign] if most_variables == 2 => 2,
            _ => 0,
        };
        let variables: Box<[Text]> = (0..count).map(|index| self.text(self.peek(2 * index).span.clone())).collect();
        let is_assignment = count > 0 && self.peek(2 * count - 1).kind == Kind::Assign;
        self.next += 2 * count;
        for name in &variables {
            self.declare(name, start)?;
        }
        let mut commands = vec![self.command(true)?];
        // Go allows a `|` with nothing after it.
        while self.take_if(Kind::Pipe) && self.peek(0).kind != end {
            commands.push(self.command(false)?);
        }
        let span = start..self.tokens[self.next - 1].span.end;
        self.expect(end, if end == Kind::End { "}}" } else { ")" })?;
        Ok(Pipeline { variables, is_assignment, commands: commands.into(), span })
    }

    fn declare(&mut self, name: &Text, at: usize) -> Result<()> {
        if !self.variables.contains(name) {
            self.variables.push(name.clone());
        }
        if self.variables.len() > limits::CHART_VARIABLES {
            let message = format!("there are more than {} variables here", limits::CHART_VARIABLES);
            return Err(Fault::limit(message).at(self.lexer.source, &(at..at + name.len())));
        }
        Ok(())
    }

    fn command(&mut self, is_first: bool) -> Result<Command> {
        let head = self.operand()?;
        let may_take_arguments =
            !head.fields.is_empty() || matches!(head.term, Term::Function(..) | Term::Variable(_) | Term::Group(_));
        if !is_first && !may_take_arguments {
            return Err(self.lexer.error(&head.span, "expected a function after the |"));
        }
        let mut arguments = Vec::new();
        while !matches!(self.peek(0).kind, Kind::End | Kind::Close | Kind::Pipe) {
            if !self.peek(0).follows_space {
                return Err(self.unexpected(self.peek(0), "a space"));
            }
            arguments.push(self.operand()?);
        }
        Ok(Command { head, arguments: arguments.into() })
    }

    fn operand(&mut self) -> Result<Operand> {
        let token = self.take();
        let term = self.term(&token)?;
        let field = |parser: &Self, token: &Token| parser.text(token.span.start + 1..token.span.end);
        let mut fields = Vec::from_iter((token.kind == Kind::Field).then(|| field(self, &token)));
        let has_fields =
            token.kind == Kind::Field || matches!(term, Term::Variable(_) | Term::Function(..) | Term::Group(_));
        while has_fields && self.peek(0).kind == Kind::Field && !self.peek(0).follows_space {
            let next = self.take();
            fields.push(field(self, &next));
        }
        Ok(Operand { term, fields: fields.into(), span: token.span.start..self.tokens[self.next - 1].span.end })
    }

    fn term(&mut self, token: &Token) -> Result<Term> {
        let bytes = self.bytes(token);
        let word = || bytes.to_str().unwrap_or_default();
        let error = |message: &str| self.lexer.error(&token.span, message);
        match token.kind {
            Kind::Dot | Kind::Field => Ok(Term::Dot),
            Kind::Variable if bytes == b"$" || self.variables.iter().any(|name| name == bytes) => {
                Ok(Term::Variable(self.text(token.span.clone())))
            }
            Kind::Variable => Err(error(&format!("the variable {} is not declared here", word()))),
            Kind::Word if bytes == b"nil" => Ok(Term::Nil),
            Kind::Word if bytes == b"true" || bytes == b"false" => Ok(Term::Bool(bytes == b"true")),
            Kind::Word => match functions::function(word())
                .or(self.extra.map(|one| (one.names, one)).filter(|(name, _)| *name == word()))
            {
                Some((name, function)) => Ok(Term::Function(name, function, self.count_call(name))),
                None => Err(unknown_function(word()).at(self.lexer.source, &token.span)),
            },
            Kind::Number => {
                let float = || {
                    number::parse_float(word()).filter(|_| word().contains(['.', 'e', 'E', 'p', 'P'])).map(Term::Float)
                };
                number::parse_int(word()).map(Term::Int).or_else(float).ok_or_else(|| error("this is not a number"))
            }
            Kind::Character => match &self.string(token)?[..] {
                [byte] => Ok(Term::Int((*byte).into())),
                text => match bstr::decode_utf8(text) {
                    (Some(c), length) if length == text.len() => Ok(Term::Int(u32::from(c).into())),
                    _ => Err(error("single quotes hold one character").help("put a string in double quotes")),
                },
            },
            Kind::Quoted | Kind::Raw => self.string(token).map(Term::Text),
            Kind::Open => {
                Ok(Term::Group(Box::new(self.nested(&token.span, |parser| parser.pipeline(Kind::Close, 1))?)))
            }
            _ => Err(self.unexpected(token, "a value")),
        }
    }

    fn string(&self, token: &Token) -> Result<Text> {
        let inside = self.text(token.span.start + 1..token.span.end - 1);
        match token.kind {
            Kind::Raw if inside.contains(&b'\r') => Ok(inside.replace("\r", "").into()),
            Kind::Quoted | Kind::Character if inside.contains(&b'\\') => unescape(&inside, self.bytes(token)[0])
                .map(Text::from)
                .ok_or_else(|| self.lexer.error(&token.span, "this string has an escape that Go does not know")),
            _ => Ok(inside),
        }
    }
}

fn unknown_function(name: &str) -> Fault {
    let fault = Fault::syntax(format!("there is no function `{}`", shorten(name, 64)));
    let mut known: Vec<&str> = functions::names().collect();
    known.sort_unstable();
    match did_you_mean(name, known) {
        _ if matches!(name, "env" | "expandenv") => fault.help("a chart cannot read the environment; pass a value"),
        Some(question) => fault.help(question),
        None => fault,
    }
}
