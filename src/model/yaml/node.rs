//! YAML text to a tree, with aliases expanded.

use std::collections::HashMap;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_saphyr::granit_parser::{self, Event, Marker, Parser, ScalarStyle};

use super::error::YamlError;
use super::odd_space;
use crate::model::limits;
use crate::model::path::Segment;

#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    /// Its bytes in the text.
    pub span: Range<usize>,
    pub shape: Shape,
}

#[derive(Debug, Clone)]
pub enum Shape {
    /// `plain` is set when the scalar's type is left to the reader: no quotes, no block, no `!!str`.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn error(&self, message: impl ToString) -> YamlError {
        YamlError { line: self.line, offset: self.span.start, message: message.to_string() }
    }

    pub fn text(&self) -> Option<&str> {
        if let Shape::Scalar { text, .. } = &self.shape { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Node] {
        if let Shape::List(items) = &self.shape { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    /// The value of each entry with this key. A tree may hold a key twice; only resolving it refuses that.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &Node> {
        self.entries().iter().filter(move |(key, _)| key.text() == Some(name)).map(|(_, value)| value)
    }

    /// The bytes of the entry or item at `path`, or of the last one on the way there that exists. An entry is its key,
    /// and its value too if that is a scalar.
    pub fn span_of(&self, path: &[Segment]) -> Range<usize> {
        let mut span = self.span.clone();
        let mut node = self;
        for segment in path {
            let Some((head, value)) = node.step(segment) else { break };
            let end = if value.text().is_some() { value.span.end.max(head.span.end) } else { head.span.end };
            span = head.span.start..end;
            node = value;
        }
        span
    }

    /// The key and the value of an entry. An item of a list is both.
    fn step(&self, segment: &Segment) -> Option<(&Node, &Node)> {
        match segment {
            Segment::Index(at) => self.items().get(*at).map(|item| (item, item)),
            Segment::Key(name) => {
                self.entries().iter().find(|(key, _)| key.text() == Some(name)).map(|(key, value)| (key, value))
            }
        }
    }

    pub fn renumber(&mut self, line: &impl Fn(usize) -> usize) {
        self.line = line(self.line);
        match &mut self.shape {
            Shape::Scalar { .. } => {}
            Shape::List(items) => items.iter_mut().for_each(|item| item.renumber(line)),
            Shape::Map(entries) => {
                entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(|node| node.renumber(line))
            }
        }
    }

    /// Roughly the bytes that a copy takes, and the levels that it nests.
    pub fn weight(&self) -> (usize, usize) {
        let inner = self.items().iter().chain(self.entries().iter().flat_map(|(key, value)| [key, value]));
        let own = size_of::<Node>() + self.text().map_or(0, str::len);
        inner.map(Node::weight).fold((own, 0), |(bytes, depth), inner| (bytes + inner.0, depth.max(inner.1 + 1)))
    }
}

/// A list or map whose end has not been read yet.
struct Open {
    start: Marker,
    anchor: usize,
    inner: Vec<Node>,
}

fn explain(cause: &str) -> String {
    let advice = if cause.starts_with("mapping values") {
        "; check the indentation, and quote text that holds \": \""
    } else {
        ""
    };
    format!("invalid YAML: {cause}{advice}")
}

/// Whose reading of YAML to follow.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// kubectl's, but what is surely a slip is refused.
    Strict,
    /// A chart must come out as it does in Helm, slips included. Only the first document is read.
    Helm,
}

/// Every document in `text`.
pub fn parse(text: &str) -> Result<Vec<Node>, YamlError> {
    parse_as(text, Dialect::Strict)
}

pub fn parse_as(text: &str, dialect: Dialect) -> Result<Vec<Node>, YamlError> {
    let is_helm = dialect == Dialect::Helm;
    let options = granit_parser::options! {
        emit_comments: false,
        block_scalar_eof_without_line_feed: is_helm,
        bom_inside_document_as_content: is_helm,
    };
    let offset = |mark: Marker| mark.byte_offset().unwrap_or(0);
    let between =
        |start: Marker, end: Marker, shape| Node { line: start.line(), span: offset(start)..offset(end), shape };
    let error = |mark: Marker, message: String| YamlError { line: mark.line(), offset: offset(mark), message };
    let too_deep = |mark| error(mark, format!("this is nested deeper than {} levels", limits::NESTING));
    let mut documents = Vec::new();
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    let mut copied = 0;
    let mut copy = |node: &Node, depth: usize, mark| {
        let (bytes, levels) = node.weight();
        copied += bytes;
        if copied > limits::ALIAS_BYTES {
            return Err(error(
                mark,
                format!("anchors and aliases expand to more than {} MiB", limits::ALIAS_BYTES >> 20),
            ));
        }
        if depth + levels > limits::NESTING { Err(too_deep(mark)) } else { Ok(node.clone()) }
    };
    let (mut collections, mut scalars) = (0, 0);
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|cause| {
            let mark = *cause.marker();
            odd_space::near(text, mark.line())
                .unwrap_or_else(|| error(mark, explain(&cause.info()) + &odd_space::hint(text, mark.line())))
        })?;
        let (node, anchor) = match event {
            Event::Scalar(mut scalar, style, anchor, tag) => {
                scalars += 1;
                if scalars > limits::SCALARS {
                    return Err(error(
                        span.start,
                        format!("there are more than {} keys and values; split this", limits::SCALARS),
                    ));
                }
                if style == ScalarStyle::Plain
                    && !is_helm
                    && let Some(error) = odd_space::in_plain_scalar(text, offset(span.start), span.start.line())
                {
                    return Err(error);
                }
                let plain = match tag.as_ref().map(|tag| (tag, tag.core_suffix())) {
                    None => style == ScalarStyle::Plain,
                    Some((_, Some(core))) => core != "str",
                    Some((tag, None)) if is_helm => {
                        if tag.original() == "!!binary" {
                            let bytes = BASE64_STANDARD.decode(scalar.replace(char::is_whitespace, ""));
                            let bytes = bytes.map_err(|_| error(span.start, "this is not base64".to_owned()))?;
                            scalar = String::from_utf8_lossy(&bytes).into_owned().into();
                        }
                        tag.original() == "!!merge"
                    }
                    Some((tag, None)) => {
                        let message = format!(
                            "the YAML tag `{}` is not supported; quote text that starts with !",
                            tag.original()
                        );
                        return Err(error(span.start, message));
                    }
                };
                (between(span.start, span.end, Shape::Scalar { text: scalar.into_owned(), plain }), anchor)
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                if open.len() == limits::NESTING {
                    return Err(too_deep(span.start));
                }
                collections += 1;
                if collections > limits::COLLECTIONS {
                    return Err(error(
                        span.start,
                        format!("there are more than {} maps and lists; split this", limits::COLLECTIONS),
                    ));
                }
                open.push(Open { start: span.start, anchor, inner: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { start, anchor, inner }) = open.pop() else { continue };
                let shape = if matches!(event, Event::SequenceEnd) {
                    Shape::List(inner)
                } else {
                    let mut inner = inner.into_iter();
                    Shape::Map(std::iter::from_fn(|| inner.next().zip(inner.next())).collect())
                };
                (between(start, span.end, shape), anchor)
            }
            Event::Alias(anchor) => {
                let node = anchors
                    .get(&anchor)
                    .ok_or_else(|| error(span.start, "this alias is inside its own anchor".into()))?;
                (copy(node, open.len(), span.start)?, 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, copy(&node, 0, span.start)?);
        }
        open.last_mut().map_or(&mut documents, |open| &mut open.inner).push(node);
        if is_helm && !documents.is_empty() {
            break;
        }
    }
    Ok(documents)
}
