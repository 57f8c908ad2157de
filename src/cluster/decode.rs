//! Decodes the API server's answers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::limits;

/// The error gives a position and never the text, which may be a Secret.
pub(super) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(bytes).map_err(|error| {
        ApiError::new(
            ApiErrorKind::Transient,
            format!("cannot decode the API server's answer at column {}", error.column()),
        )
    })
}

/// The server stores objects that nest deeper than serde_json reads, and one of them must not stop its whole watch.
/// What lies too deep reads as null. That is still past [`limits::NESTING`], so no template gets to use the object.
pub(super) fn decode(bytes: &[u8]) -> Result<Value, ApiError> {
    parse(bytes).or_else(|_| Ok(shallow(parse(bytes)?, limits::NESTING + 20)))
}

fn shallow(json: &RawValue, levels: usize) -> Value {
    let inner = |json: &RawValue| shallow(json, levels - 1);
    match json.get().as_bytes() {
        _ if levels == 0 => None,
        text @ [b'{', ..] => parse::<BTreeMap<String, &RawValue>>(text)
            .ok()
            .map(|map| map.into_iter().map(|(key, json)| (key, inner(json))).collect()),
        text @ [b'[', ..] => parse::<Vec<&RawValue>>(text).ok().map(|items| items.into_iter().map(inner).collect()),
        text => parse(text).ok(),
    }
    .unwrap_or_default()
}
