//! How large a JSON text is, without decoding it.

use serde_json::Value;

/// What a decoded map takes, however small it is.
const MAP_BYTES: usize = 640;
/// The same for a list.
const LIST_BYTES: usize = 128;
/// What each further value takes.
const VALUE_BYTES: usize = 48;

/// About how many bytes of memory a text takes together with its decoded value.
pub fn weight(text: &[u8]) -> usize {
    let maps = memchr::memchr_iter(b'{', text).filter(|at| text.get(at + 1) == Some(&b'"')).count();
    let count = |byte| memchr::memchr_iter(byte, text).count();
    2 * text.len() + MAP_BYTES * maps + LIST_BYTES * count(b'[') + VALUE_BYTES * count(b',')
}

/// The same for a value that has no text yet.
pub fn weight_of_value(value: &Value) -> usize {
    match value {
        Value::Object(map) if !map.is_empty() => {
            let member = |(key, inner): (&String, &Value)| VALUE_BYTES + 2 * key.len() + weight_of_value(inner);
            MAP_BYTES + map.iter().map(member).sum::<usize>() - VALUE_BYTES
        }
        Value::Array(items) => LIST_BYTES + items.iter().map(|item| VALUE_BYTES + weight_of_value(item)).sum::<usize>(),
        Value::String(text) => 2 * text.len(),
        _ => 0,
    }
}

/// Follows a text byte by byte, and tells the brackets from what is inside strings.
#[derive(Default)]
pub struct Brackets {
    /// How many maps and lists are open.
    pub depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Brackets {
    /// Returns whether the byte opens or closes a map or a list.
    #[inline]
    pub fn read(&mut self, byte: u8) -> bool {
        match (self.in_string, byte) {
            (true, _) if self.is_escaped => self.is_escaped = false,
            (true, b'\\') => self.is_escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'{' | b'[') => {
                self.depth += 1;
                return true;
            }
            (false, b'}' | b']') => {
                self.depth = self.depth.saturating_sub(1);
                return true;
            }
            _ => {}
        }
        false
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Shape {
    /// The most maps and lists that are around one value.
    pub depth: usize,
    pub collections: usize,
}

impl Shape {
    pub fn of(text: &[u8]) -> Self {
        let mut shape = Self::default();
        let mut brackets = Brackets::default();
        for &byte in text {
            let around = brackets.depth;
            let is_bracket = brackets.read(byte);
            shape.collections += usize::from(brackets.depth > around);
            if !is_bracket || brackets.depth > around {
                shape.depth = shape.depth.max(around);
            }
        }
        shape
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_count_for_nothing() {
        for (text, depth, collections) in [
            ("1", 0, 0),
            ("{}", 0, 1),
            (r#"{"a":[]}"#, 1, 2),
            (r#"{"a":[1],"b":{}}"#, 2, 3),
            (r#"["[{\"[","\\",[2]]"#, 2, 2),
        ] {
            assert_eq!(Shape::of(text.as_bytes()), Shape { depth, collections }, "{text}");
        }
    }

    #[test]
    fn small_maps_weigh_far_more_than_a_text_of_their_length_even_if_that_holds_json() {
        let maps = serde_json::json!(vec![serde_json::json!({"a": 1}); 100]).to_string();
        let in_a_string = serde_json::json!(maps).to_string();
        assert!(weight(maps.as_bytes()) > 64_000 && weight(in_a_string.as_bytes()) < 8_000);
    }
}
