//! The functions `render()` and `file()`, and the stack of contexts that `render()` inherits from.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::value::{Kwargs, merge_maps};
use minijinja::{Environment, Error, State, Value};
use serde_json::Value as Json;

use super::errors::invalid;
use super::files::{BinaryFiles, TemplateFiles, is_yaml};
use super::slots::Output;
use super::values::from_output;
use crate::model::limits;
use crate::model::wording::suggest;

thread_local! {
    static CONTEXTS: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

/// Pops its context even if rendering unwinds.
struct Frame;

impl Drop for Frame {
    fn drop(&mut self) {
        CONTEXTS.with_borrow_mut(Vec::pop);
    }
}

pub fn output(env: &Environment, name: &str, context: &Value) -> Result<Output, Error> {
    if CONTEXTS.with_borrow(Vec::len) > limits::HELPER_DEPTH {
        return Err(invalid(format!(
            "render() is nested deeper than {}; does a helper render itself?",
            limits::HELPER_DEPTH
        )));
    }
    CONTEXTS.with_borrow_mut(|contexts| contexts.push(context.clone()));
    let _frame = Frame;
    Output::render(env, name, context)
}

/// A file's documents, and the fuel that they took.
pub fn documents(env: &Environment, name: &str, context: &Value) -> Result<(Vec<Json>, u64), Error> {
    let output = output(env, name, context)?;
    Ok((output.documents(env, name)?, output.fuel_used))
}

/// Defines `file()`.
pub fn install_file(env: &mut Environment<'static>, files: Arc<TemplateFiles>, binaries: BinaryFiles) {
    let binaries = BTreeMap::from_iter(binaries.into_iter().map(|(name, bytes)| (name, Value::from_bytes(bytes))));
    env.add_function("file", move |name: &str| {
        binaries.get(name).cloned().map_or_else(|| find(name, &files).map(Value::from), Ok)
    });
}

pub fn install_render(env: &mut Environment<'static>, files: Arc<TemplateFiles>) {
    env.add_function("render", move |state: &State, name: &str, arguments: Kwargs| {
        find(name, &files)?;
        let inherited = CONTEXTS.with_borrow(|contexts| contexts.last().cloned()).unwrap_or_default();
        let pairs = arguments.args().map(|key| arguments.peek::<Value>(key).map(|value| (key.to_owned(), value)));
        let context = merge_maps([inherited, Value::from_pairs(pairs.collect::<Result<Vec<_>, _>>()?)]);
        let (result, fuel) = if is_yaml(name) {
            let (mut documents, fuel) = documents(state.env(), name, &context)?;
            (if documents.len() > 1 { Some(documents.into()) } else { documents.pop() }, fuel)
        } else {
            let output = output(state.env(), name, &context)?;
            (output.scalar(false)?, output.fuel_used)
        };
        state.consume_fuel(fuel)?;
        Ok::<_, Error>(from_output(&result.unwrap_or_default()))
    });
}

fn find<'a>(name: &str, files: &'a TemplateFiles) -> Result<&'a str, Error> {
    let missing =
        || invalid(format!("templates/ has no file `{name}`; {}", suggest(name, files.keys().map(String::as_str))));
    files.get(name).map(|file| &*file.text).ok_or_else(missing)
}
