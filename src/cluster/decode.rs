//! Decodes the API server's answers, no further than is needed.

use bytes::Bytes;
use serde_json::Value;

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::json_size::Brackets;
use crate::model::lazy_json::LazyJson;

/// The error gives a position and never the text, which may be a Secret.
pub(super) fn parse(bytes: Bytes) -> Result<LazyJson, ApiError> {
    LazyJson::parse_map(bytes).map_err(|error| {
        let message = format!("cannot decode the API server's answer at column {}", error.column());
        ApiError::new(ApiErrorKind::Transient, message)
    })
}

pub(super) fn decode(bytes: Bytes) -> Result<Value, ApiError> {
    parse(bytes).map(LazyJson::into_value)
}

/// Takes the items out of a list while it arrives. A page of large objects may have hundreds of megabytes.
#[derive(Default)]
pub(super) struct ListReader {
    brackets: Brackets,
    is_in_items: bool,
    item: Vec<u8>,
    /// The list with no items.
    rest: Vec<u8>,
}

impl ListReader {
    /// Returns the items that end in these bytes.
    pub fn read(&mut self, bytes: &[u8]) -> Result<Vec<LazyJson>, ApiError> {
        let mut items = Vec::new();
        let mut item_start = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            let is_bracket = self.brackets.read(byte);
            if !self.is_in_items {
                self.rest.push(byte);
            }
            if !is_bracket {
                continue;
            }
            match (byte, self.brackets.depth, self.is_in_items) {
                // `items` is the only list at the top.
                (b'[', 2, false) => self.is_in_items = true,
                (b']', 1, true) => {
                    self.is_in_items = false;
                    self.rest.push(byte);
                }
                (b'{', 3, true) => item_start = at,
                (b'}', 2, true) => {
                    self.item.extend_from_slice(&bytes[item_start..=at]);
                    items.push(parse(std::mem::take(&mut self.item).into())?);
                }
                _ => {}
            }
        }
        if self.is_in_items && self.brackets.depth > 2 {
            self.item.extend_from_slice(&bytes[item_start..]);
        }
        Ok(items)
    }

    /// The list's metadata. It is an error if the list is not whole.
    pub fn finish(self) -> Result<Value, ApiError> {
        Ok(parse(self.rest.into())?.value_at(&["metadata"]).clone())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::model::json::encode;
    use crate::model::json::tests::any_json;

    proptest! {
        #[test]
        fn a_list_reads_the_same_however_it_is_cut_and_is_refused_without_its_end(
            specs in prop::collection::vec(any_json(), 0..4),
            piece in 1..40_usize,
            end: prop::sample::Index,
        ) {
            let items = Vec::from_iter(specs.iter().map(|spec| json!({"spec": spec})));
            let text = encode(&json!({"apiVersion": "v1", "items": items, "metadata": {"continue": "[{"}}));
            let read = |text: &[u8]| {
                let mut reader = ListReader::default();
                let found = text.chunks(piece).flat_map(|bytes| reader.read(bytes).unwrap());
                (Vec::from_iter(found.map(LazyJson::into_value)), reader.finish().ok())
            };
            prop_assert_eq!(read(&text), (items, Some(json!({"continue": "[{"}))));
            prop_assert_eq!(read(&text[..end.index(text.len())]).1, None);
        }
    }
}
