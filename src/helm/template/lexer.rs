//! Cuts a template into its text and the tokens of its actions.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bstr::{ByteSlice, Finder};

use crate::helm::fault::{Fault, Result, Source};
use crate::helm::go::Text;
use crate::helm::go::text::is_letter;

static OPENING: LazyLock<Finder> = LazyLock::new(|| Finder::new("{{"));

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `}}`.
    End,
    Word,
    Field,
    Dot,
    Variable,
    Number,
    Quoted,
    Raw,
    Character,
    /// `:=`.
    Declare,
    Assign,
    Pipe,
    Comma,
    Open,
    Close,
}

#[derive(Clone)]
pub struct Token {
    pub kind: Kind,
    pub span: Range<usize>,
    pub follows_space: bool,
}

pub struct Lexer<'a> {
    pub source: &'a Arc<Source>,
    at: usize,
    /// The last action ended with `-}}`.
    trims_next: bool,
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// Whether an action opens with `{{- `.
fn trims_before(action: &[u8]) -> bool {
    matches!(action, [_, _, b'-', space, ..] if is_space(space))
}

/// The length of the letters, digits and `_` that a text starts with.
fn word_length(text: &[u8]) -> usize {
    let ascii = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    if text.get(ascii).is_none_or(u8::is_ascii) {
        return ascii;
    }
    text.chars().take_while(|c| *c == '_' || is_letter(*c) || c.is_numeric()).map(char::len_utf8).sum()
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self { source, at: 0, trims_next: false }
    }

    pub fn error(&self, span: &Range<usize>, message: impl ToString) -> Fault {
        Fault::syntax(message).at(self.source, span)
    }

    fn rest(&self) -> &'a [u8] {
        &self.source.text[self.at..]
    }

    /// The text up to the next action, without the white space that the actions around it trim.
    pub fn text(&mut self) -> Text {
        let rest = self.rest();
        let (mut text, action) = rest.split_at(OPENING.find(rest).unwrap_or(rest.len()));
        self.at += text.len();
        if std::mem::take(&mut self.trims_next) {
            text = &text[text.iter().take_while(|byte| is_space(byte)).count()..];
        }
        if trims_before(action) {
            text = &text[..text.len() - text.iter().rev().take_while(|byte| is_space(byte)).count()];
        }
        self.source.text.slice_ref(text)
    }

    pub fn is_done(&self) -> bool {
        self.rest().is_empty()
    }

    /// The tokens of the action that starts here, up to its `}}`. A comment has none.
    pub fn action(&mut self) -> Result<Vec<Token>> {
        let opening = self.at..self.at + 2;
        self.at += if trims_before(self.rest()) { 4 } else { 2 };
        if let Some(inside) = self.rest().strip_prefix(b"/*") {
            self.at += 4 + inside.find("*/").ok_or_else(|| self.error(&opening, "this comment is never closed"))?;
            if !self.close() {
                return Err(self.error(&(self.at - 2..self.at), "a comment must end with */}} or */ -}}"));
            }
            return Ok(Vec::new());
        }
        let mut tokens = Vec::with_capacity(16);
        let mut follows_space = false;
        loop {
            let start = self.at;
            if self.close() {
                tokens.push(Token { kind: Kind::End, span: self.at - 2..self.at, follows_space });
                return Ok(tokens);
            }
            match self.rest().first() {
                None => return Err(self.error(&opening, "this action is never closed").help("end it with }}")),
                Some(byte) if is_space(byte) => {
                    follows_space = true;
                    self.at += 1;
                }
                Some(_) => {
                    let (kind, length) = token(self.rest()).map_err(|why| self.error(&(start..start + 1), why))?;
                    self.at += length;
                    tokens.push(Token {
                        kind,
                        span: start..self.at,
                        follows_space: std::mem::take(&mut follows_space),
                    });
                }
            }
        }
    }

    /// Steps over `}}` or ` -}}`, and returns whether one was there.
    fn close(&mut self) -> bool {
        self.trims_next = matches!(self.rest(), [space, b'-', b'}', b'}', ..] if is_space(space));
        let is_closed = self.trims_next || self.rest().starts_with(b"}}");
        if is_closed {
            self.at += if self.trims_next { 4 } else { 2 };
        }
        is_closed
    }
}

/// The kind and the length of the token that a text starts with.
fn token(text: &[u8]) -> std::result::Result<(Kind, usize), &'static str> {
    let (kind, length) = match text {
        [b':', b'=', ..] => return Ok((Kind::Declare, 2)),
        [b'=', ..] => return Ok((Kind::Assign, 1)),
        [b'|', ..] => return Ok((Kind::Pipe, 1)),
        [b',', ..] => return Ok((Kind::Comma, 1)),
        [b'(', ..] => return Ok((Kind::Open, 1)),
        [b')', ..] => return Ok((Kind::Close, 1)),
        [b'"', ..] => return Ok((Kind::Quoted, quoted_length(text).ok_or("this string does not end on its line")?)),
        [b'\'', ..] => {
            return Ok((Kind::Character, quoted_length(text).ok_or("this character does not end on its line")?));
        }
        [b'`', rest @ ..] => return Ok((Kind::Raw, 2 + rest.find_byte(b'`').ok_or("this string never ends")?)),
        [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => return Ok((Kind::Number, number_length(text))),
        [b'$', rest @ ..] => (Kind::Variable, 1 + word_length(rest)),
        [b'.', rest @ ..] => match word_length(rest) {
            0 => (Kind::Dot, 1),
            length => (Kind::Field, 1 + length),
        },
        _ => (Kind::Word, word_length(text)),
    };
    match &text[length..] {
        _ if length == 0 => Err("this character has no meaning in an action"),
        [b'-', ..] if kind == Kind::Field => Err("a field cannot have a - in its name; use `index` for such a key"),
        [] | [b'}', b'}', ..] => Ok((kind, length)),
        [next, ..] if is_space(next) || b".,|:()".contains(next) => Ok((kind, length)),
        _ => Err("this name runs into a character that cannot follow it"),
    }
}

fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match text.get(at..)? {
            [] | [b'\n', ..] | [b'\\', b'\n', ..] => return None,
            [b'\\', ..] => at += 2,
            [byte, ..] if *byte == text[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// Whether it is a number is for the parser to say.
fn number_length(text: &[u8]) -> usize {
    let goes_on = |pair: &[u8]| match pair {
        [before, b'+' | b'-'] => b"eEpP".contains(before),
        _ => pair[1].is_ascii_alphanumeric() || b"._".contains(&pair[1]),
    };
    1 + text.windows(2).take_while(|pair| goes_on(pair)).count()
}
