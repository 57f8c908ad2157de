//! The functions and methods that a chart may call: Go's own, Sprig's and Helm's.
//!
//! Each file has a table of them. The types in it are those of Go, and the caller checks the arguments against them.

mod call;

mod builtin;
mod certificates;
mod dates;
mod defaults;
mod encodings;
mod lists;
mod maps;
mod methods;
mod numbers;
mod passwords;
mod patterns;
mod random;
mod serializers;
mod strings;
mod urls;
mod words;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use call::{Body, Function, Runtime, Type};
pub use methods::method;

const TABLES: [&[Function]; 15] = [
    builtin::TABLE,
    certificates::TABLE,
    dates::TABLE,
    defaults::TABLE,
    encodings::TABLE,
    lists::TABLE,
    maps::TABLE,
    numbers::TABLE,
    passwords::TABLE,
    patterns::TABLE,
    random::TABLE,
    serializers::TABLE,
    strings::TABLE,
    urls::TABLE,
    words::TABLE,
];

/// Of Sprig's functions, Helm withholds this one from charts. The Helm operator's `overrideValues` has it.
pub const ENV: Function = call::function("env", &[Type::Str], |call| {
    Ok(call.runtime.facts.variable(&call.string(0)).unwrap_or_default().into())
});

static BY_NAME: LazyLock<HashMap<&str, &Function>> = LazyLock::new(|| {
    let functions = TABLES.into_iter().flatten();
    functions.flat_map(|function| function.names.split(' ').map(move |name| (name, function))).collect()
});

/// The function of this name, with a copy of the name that lives for ever.
pub fn function(name: &str) -> Option<(&'static str, &'static Function)> {
    BY_NAME.get_key_value(name).map(|(name, function)| (*name, *function))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.keys().copied()
}
