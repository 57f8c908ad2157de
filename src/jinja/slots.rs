//! Keeps values apart from the text around them.
//!
//! The formatter parks each value and writes its real text. If that write reaches the template's own output, and not
//! a macro or a `{% set %}` block, the writer swaps it for a numbered slot. The output is then parsed as YAML, which
//! at that point holds nothing but the author's text and slots, and the slots are filled in the parsed tree. Template
//! code never sees a slot, and the YAML parser never sees a value.

use std::cell::RefCell;
use std::io;

use minijinja::{Environment, Error, State, Value};
use serde_json::Value as Json;

use super::errors::{describe, invalid};
use super::parsed;
use super::values::{NOT_AN_ITEM, Quoted, Spliced, not_text, plain_text, spend, to_json, too_large};
use crate::model::yaml::ScalarError;
use crate::model::{limits, yaml};

const OPEN: char = '\u{fdd0}';
const CLOSE: char = '\u{fdd1}';
pub const RESERVED: [char; 2] = [OPEN, CLOSE];

struct Slot {
    /// `None` is `omit`.
    value: Option<Json>,
    /// How it reads inside a longer text, if it can.
    text: Option<String>,
    bytes: usize,
    is_spliced: bool,
}

impl Slot {
    fn text(&self) -> Result<&str, ScalarError> {
        if self.is_spliced {
            return Err(ScalarError::Unfilled(NOT_AN_ITEM.into()));
        }
        let what = if self.value.is_some() { "none" } else { "omit" };
        self.text.as_deref().ok_or_else(|| ScalarError::Unfilled(not_text(what)))
    }
}

thread_local! {
    /// The value being written. It is set only for the length of one write.
    static PARKED: RefCell<Option<Slot>> = const { RefCell::new(None) };
}

pub fn format(out: &mut minijinja::Output, _: &mut State, value: &Value) -> Result<(), Error> {
    let mut budget = limits::OUTPUT_BYTES;
    let spliced = value.downcast_object_ref::<Spliced>().map(|Spliced(list)| list);
    let value = spliced.unwrap_or(value);
    // Only `a if b`, with no else, arrives here undefined. It is empty text, or nothing if it stands alone.
    let (data, text) = match if value.is_undefined() { None } else { to_json(value, &mut budget)? } {
        None => (None, value.is_undefined().then(String::new)),
        Some(Json::Null) => (Some(Json::Null), None),
        Some(data) if value.downcast_object_ref::<Quoted>().is_some() => (Some(data), Some(value.to_string())),
        Some(data) => {
            let text = plain_text(&data);
            (Some(data), Some(text))
        }
    };
    let written = text.clone().unwrap_or_default();
    PARKED.set(Some(Slot { value: data, text, bytes: limits::OUTPUT_BYTES - budget, is_spliced: spliced.is_some() }));
    let result = out.write_str(&written);
    if let Some(captured) = PARKED.take() {
        captured.text().map_err(invalid)?;
    }
    Ok(result?)
}

/// What a template wrote: its literal text with slots in it, and their values.
pub struct Output {
    text: String,
    slots: Vec<Slot>,
    literals: Vec<Literal>,
    budget: usize,
    pub fuel_used: u64,
}

/// A run of the author's own text in the output.
struct Literal {
    /// Where it starts in the output's text.
    start: usize,
    /// The address in memory of the template source that it was written from.
    address: usize,
    length: usize,
}

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    /// Overridden because the default makes no call for an empty string, which is a value too.
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let slot = PARKED.take();
        spend(&mut self.budget, slot.as_ref().map_or(bytes.len(), |slot| slot.bytes)).map_err(io::Error::other)?;
        if let Some(slot) = slot {
            self.text += &format!("{OPEN}{}{CLOSE}", self.slots.len());
            self.slots.push(slot);
        } else {
            self.literals.push(Literal { start: self.text.len(), address: bytes.as_ptr().addr(), length: bytes.len() });
            self.text += &String::from_utf8_lossy(bytes);
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// An error in a template's output, traced back to the text that wrote it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Misplaced {
    pub template: String,
    /// In the text that minijinja compiled.
    pub offset: usize,
    pub message: String,
}

impl Output {
    fn new() -> Self {
        Self {
            text: String::new(),
            slots: Vec::new(),
            literals: Vec::new(),
            budget: limits::OUTPUT_BYTES,
            fuel_used: 0,
        }
    }

    pub fn render(env: &Environment, name: &str, context: &Value) -> Result<Self, Error> {
        let mut output = Self::new();
        let captured = env.get_template(name)?.render_captured_to(context.clone(), &mut output).map_err(|error| {
            // A write fails only when the budget is spent.
            if error.kind() == minijinja::ErrorKind::WriteFailure { too_large() } else { error }
        })?;
        output.fuel_used = captured.state().fuel_levels().map_or(0, |(used, _)| used);
        Ok(output)
    }

    pub fn documents(&self, env: &Environment, name: &str) -> Result<Vec<Json>, Error> {
        let filler = self.filler();
        let read = || {
            let nodes = parsed::parse(&self.text)?;
            nodes.iter().filter_map(|node| yaml::resolve(node, &filler).transpose()).collect::<Result<Vec<_>, _>>()
        };
        let mut documents = read().map_err(|error| self.trace(env, name, error))?;
        documents.retain(|document| !document.is_null());
        Ok(documents)
    }

    /// The output as one scalar. With `typed`, a lone value keeps its type.
    pub fn scalar(&self, typed: bool) -> Result<Option<Json>, Error> {
        self.filler().fill(&self.text, typed).map_err(invalid)
    }

    /// The output as the items that it gives a list.
    pub fn items(&self) -> Result<Vec<Json>, Error> {
        let filler = self.filler();
        let spliced = yaml::Scalars::spliced(&filler, &self.text).map_err(invalid)?;
        spliced.map_or_else(|| self.scalar(true).map(Vec::from_iter), Ok)
    }

    fn filler(&self) -> Filler<'_> {
        Filler { slots: &self.slots, budget: RefCell::new(2 * limits::OUTPUT_BYTES) }
    }

    /// minijinja writes literal text straight from a template's source, so its address tells the file and the place.
    fn trace(&self, env: &Environment, name: &str, error: yaml::YamlError) -> Error {
        let literal = self.literals.iter().rfind(|literal| literal.start <= error.offset);
        let place = literal.and_then(|Literal { start, address, length }| {
            env.templates().find_map(|(name, template)| {
                let source = template.source().as_bytes();
                let offset = address.checked_sub(source.as_ptr().addr()).filter(|offset| *offset < source.len())?;
                Some((name.to_owned(), offset + (error.offset - start).min(*length)))
            })
        });
        let (template, offset) = place.unwrap_or_else(|| (name.to_owned(), 0));
        invalid(error.message.clone()).with_source(Misplaced { template, offset, message: error.message })
    }
}

struct Filler<'a> {
    slots: &'a [Slot],
    /// An alias can repeat a slot, so filling has a budget of its own.
    budget: RefCell<usize>,
}

impl Filler<'_> {
    fn pay_for(&self, slot: &Slot) -> Result<(), ScalarError> {
        spend(&mut self.budget.borrow_mut(), slot.bytes).map_err(|error| ScalarError::Unfilled(describe(&error)))
    }

    fn fill(&self, text: &str, typed: bool) -> Result<Option<Json>, ScalarError> {
        let mut joined = String::new();
        let mut rest = text;
        while let Some((before, tail)) = rest.split_once(OPEN) {
            let numbered = tail
                .split_once(CLOSE)
                .and_then(|(number, after)| Some((self.slots.get(number.parse::<usize>().ok()?)?, after)));
            let (slot, after) = numbered.ok_or_else(|| ScalarError::Unfilled("U+FDD0 is reserved".into()))?;
            self.pay_for(slot)?;
            let alone = before.is_empty() && after.is_empty() && rest.len() == text.len();
            if alone
                && !slot.is_spliced
                && (typed || slot.text.is_none() || slot.value.as_ref().is_some_and(Json::is_string))
            {
                return Ok(slot.value.clone());
            }
            joined.extend([before, slot.text()?]);
            rest = after;
        }
        Ok(Some((joined + rest).into()))
    }
}

impl yaml::Scalars for Filler<'_> {
    fn spliced(&self, text: &str) -> Result<Option<Vec<Json>>, ScalarError> {
        let number = text.strip_prefix(OPEN).and_then(|text| text.strip_suffix(CLOSE)?.parse::<usize>().ok());
        let Some(slot) = number.and_then(|number| self.slots.get(number)).filter(|slot| slot.is_spliced) else {
            return Ok(None);
        };
        self.pay_for(slot)?;
        Ok(slot.value.as_ref().and_then(Json::as_array).cloned())
    }

    fn value(&self, text: &str, plain: bool) -> Result<Option<Json>, ScalarError> {
        if plain && !text.contains(OPEN) { yaml::plain(text).map(Some) } else { self.fill(text, plain) }
    }
}

/// Whether minijinja still hands each write over as it happens. All of this rests on that, and it is not promised.
pub fn intact(env: &Environment) -> bool {
    let mut output = Output::new();
    let probe = env.template_from_str("a{{ 'b' }}{{ '' }}{% set x %}{{ 1 }}{% endset %}c");
    let ran = probe.and_then(|probe| probe.render_captured_to((), &mut output).map(drop));
    ran.is_ok() && output.text == format!("a{OPEN}0{CLOSE}{OPEN}1{CLOSE}c")
}
