//! The one step that text passes before it reaches status, an event or a log.
//!
//! A Secret often holds everyday words, such as `5432` or `true`, that yop's own sentences use too. So whatever a message
//! takes from a server, a template or a child goes through [`quoted`], and such words are masked only there.

use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::json::{JsonExt, as_text};
use super::object::Object;
use super::path::Segment;
use super::wording::shorten;
use super::{limits, marks};

const MASK: &str = "[redacted]";

/// Values shorter than this are masked only as whole words: `1` must not blot out every digit.
const SHORT: usize = 8;

/// Values shorter than this may be everyday words. Longer ones are masked wherever they stand.
const EVERYDAY: usize = 16;
/// The two characters that enclose a quoted part of a message until it is redacted.
const QUOTES: [char; 2] = ['\u{fdd2}', '\u{fdd3}'];
/// Longer values are known in pieces of this length. That bounds the work at each place of a text, and also finds most
/// of a value that was quoted only in part.
const PIECE: usize = 256;

/// Pieces that together cover a value. The last overlaps the one before it, lest it be so short that it shows by chance.
fn pieces(value: &str) -> impl Iterator<Item = &str> {
    let starts = (0..value.len()).step_by(PIECE).map(|start| start.min(value.len().saturating_sub(PIECE)));
    starts.map(|start| &value[value.floor_char_boundary(start)..value.ceil_char_boundary(start + PIECE)])
}

/// Marks a part of a message that is not yop's own words, and so may hold a secret.
pub fn quoted(text: impl ToString) -> String {
    format!("{}{}{}", QUOTES[0], unquoted(&text.to_string()), QUOTES[1])
}

/// A message without the marks of [`quoted`], for where there is no secret to hide.
pub fn unquoted(text: &str) -> String {
    text.replace(QUOTES, "")
}

/// The secret values that one resource has touched.
#[derive(Debug, Default, Clone)]
pub struct Redactor {
    values: BTreeSet<String>,
    /// Names that readers know anyway.
    names: BTreeSet<String>,
}

impl Redactor {
    /// Learns a value, in each form in which a server's or a template's error may quote it.
    pub fn add(&mut self, value: &str) {
        let escaped = Value::from(value).to_string();
        let forms = [value, value.trim(), &escaped[1..escaped.len() - 1], &BASE64_STANDARD.encode(value)];
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORT);
        self.values.extend(forms.into_iter().chain(lines).flat_map(pieces).map(str::to_owned));
    }

    /// Learns the data of `object`, if it is a Secret.
    pub fn add_secret(&mut self, object: &Object) {
        if !object.is_secret() {
            return;
        }
        let may_be_secret = |(key, _): &(&String, &Value)| !key.starts_with(marks::ROTATION_KEY);
        for data in [&object["data"], &object["stringData"]].into_iter().filter(|data| !data.is_null()) {
            let values = data
                .as_object()
                .map_or_else(|| vec![data], |map| map.iter().filter(may_be_secret).map(|(_, value)| value).collect());
            values.into_iter().for_each(|value| self.add_encoded(value));
        }
    }

    /// Learns one value of a Secret, both as it is written and as it decodes from base64.
    pub fn add_encoded(&mut self, value: &Value) {
        let text = as_text(value);
        self.add(&text);
        if let Ok(bytes) = BASE64_STANDARD.decode(&text) {
            self.add(&String::from_utf8_lossy(&bytes));
        }
    }

    /// Learns whatever in `value` could be a generated secret of this length, for when the secret itself is lost.
    pub fn add_lookalikes(&mut self, value: &Value, length: usize) {
        let words = value.text("").split(|c: char| !c.is_ascii_alphanumeric());
        words.filter(|word| word.len() >= length).for_each(|word| self.add(word));
        Segment::below(value).for_each(|(_, inner)| self.add_lookalikes(inner, length));
    }

    /// Learns a name that readers know anyway, such as the resource's own. It is never masked for an everyday word that
    /// it holds.
    pub fn allow(&mut self, name: &str) {
        self.values.remove(name);
        if !self.values.is_empty() {
            self.names.insert(name.to_owned());
        }
    }

    pub fn knows(&self, value: &str) -> bool {
        self.values.contains(value)
    }

    /// Forgets the values that are public.
    pub fn forget(&mut self, is_public: impl Fn(&str) -> bool) {
        self.values.retain(|value| !is_public(value));
    }

    /// Whether these bytes of a text are part of a name that readers know.
    fn is_in_known_name(&self, text: &str, start: usize, end: usize) -> bool {
        let is_in_name = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
        // No name is longer than this.
        let before = text[..start].chars().rev().take(253).take_while(is_in_name).count();
        let after = text[end..].chars().take(253).take_while(is_in_name).count();
        self.names.contains(&text[start - before..end + after])
    }

    /// The values that a text starts with, the longest first. Each sorts before the text, and after all shorter ones.
    fn values_at_start_of(&self, mut text: &str) -> impl Iterator<Item = &str> {
        std::iter::from_fn(move || {
            loop {
                let value = self.values.range::<str, _>((Unbounded, Included(text))).next_back()?;
                if text.starts_with(value) {
                    text = &text[..text.floor_char_boundary(value.len() - 1)];
                    return Some(value.as_str());
                }
                let shared = value.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
                text = &text[..text.floor_char_boundary(shared)];
            }
        })
    }

    /// Redacts a message of yop's, in which only the [`quoted`] parts can hold an everyday word from a secret.
    pub fn redact_message(&self, text: &str) -> String {
        let mut out = String::with_capacity(text.len());
        for part in text.split_inclusive(QUOTES) {
            out += &self.mask(part.trim_end_matches(QUOTES), part.ends_with(QUOTES[1]));
        }
        out
    }

    fn mask(&self, text: &str, is_quoted: bool) -> String {
        if self.values.is_empty() {
            return text.to_owned();
        }
        let mut hidden = vec![false; text.len()];
        for (start, _) in text.char_indices() {
            for value in self.values_at_start_of(&text[start..]) {
                let end = start + value.len();
                let in_word =
                    text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
                let is_word = value.len() >= SHORT || !in_word;
                if value.len() >= EVERYDAY || (is_quoted && is_word && !self.is_in_known_name(text, start, end)) {
                    hidden[start..end].fill(true);
                    break;
                }
            }
        }
        let mut out = String::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            match hidden[at] {
                false => out.push(c),
                true if at == 0 || !hidden[at - 1] => out.push_str(MASK),
                true => {}
            }
        }
        out
    }

    /// Whether a text is a secret, or holds one that is too long to be there by chance.
    pub fn holds_long_secret(&self, text: &str) -> bool {
        self.values.iter().any(|value| if value.len() < SHORT { text == value } else { text.contains(value) })
    }

    /// Redacts, and only then truncates, so that a cut cannot leave half of a secret behind.
    pub fn message(&self, text: &str) -> String {
        shorten(&self.redact_message(text), limits::MESSAGE_CHARS)
    }

    /// Whether something was masked in a value.
    pub fn has_masked(value: &Value) -> bool {
        value.to_string().contains(MASK)
    }

    /// Redacts every string in a value.
    pub fn redact_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text, true),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_value(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.redact_value(item)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_masked_plain_encoded_and_escaped() {
        let mut redactor = Redactor::default();
        let data = json!({"a": BASE64_STANDARD.encode("hunter\"two!"), "pin": 4711});
        redactor.add_secret(&json!({"apiVersion": "v1", "kind": "Secret", "data": data}).into());
        let text = format!(r#"got hunter"two!, {}, "hunter\"two!" and 4711, not 147110"#, data.field("a"));
        assert_eq!(
            redactor.message(&quoted(text)),
            r#"got [redacted], [redacted], "[redacted]" and [redacted], not 147110"#
        );
    }

    #[test]
    fn an_everyday_word_is_masked_only_where_it_may_have_come_from_the_secret() {
        let mut redactor = Redactor::default();
        ["postgres", "true", "long-enough-to-be-rare"].iter().for_each(|value| redactor.add(value));
        redactor.allow("my-postgres");
        let text =
            format!("b/postgres: {}; set `adopt: true` long-enough-to-be-rare", quoted("my-postgres refuses postgres"));
        assert_eq!(redactor.message(&text), "b/postgres: my-postgres refuses [redacted]; set `adopt: true` [redacted]");
    }

    proptest::proptest! {
        #[test]
        fn no_value_is_left_in_a_text_that_joins_several(values in proptest::collection::vec("[xyé]{8,12}|[xyé]{250,600}", 1..6)) {
            let mut redactor = Redactor::default();
            values.iter().for_each(|value| redactor.add(value));
            proptest::prop_assert_eq!(redactor.redact_message(&quoted(format!("<{}>", values.concat()))), "<[redacted]>");
        }
    }

    #[test]
    fn a_secret_across_the_cut_leaves_no_part() {
        let mut redactor = Redactor::default();
        redactor.add("SSSSSSSSSSSSSSSSSSSSSSSS");
        let message = redactor.message(&format!("{}{}", "x".repeat(limits::MESSAGE_CHARS - 6), "S".repeat(24)));
        assert!(!message.contains('S') && message.chars().count() == limits::MESSAGE_CHARS);
    }
}
