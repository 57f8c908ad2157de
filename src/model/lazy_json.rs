//! JSON that is decoded only as far as something reads it. Clones share one copy, and all that was decoded of it.

use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::json::{JsonExt, encode};
use super::{json_size, limits};

/// A text of up to this size is decoded as a whole. Even if it is all small maps, that takes under 2 MiB.
pub const SMALL_BYTES: usize = 16 << 10;
/// The server stores objects that nest deep enough to overflow the stack. What lies deeper than this reads as null.
pub const LEVELS: usize = limits::VALUE_DEPTH + 20;

#[derive(Clone)]
pub struct LazyJson(Arc<Forms>);

/// It starts with one of `text`, `parts` and `value`. The rest is made from that when it is needed.
#[derive(Default)]
struct Forms {
    text: OnceLock<Bytes>,
    parts: OnceLock<Parts>,
    value: OnceLock<Value>,
    derived: OnceLock<Box<Derived>>,
}

/// One result of [`LazyJson::derived`], and the way to the others.
struct Derived {
    result: Box<dyn Any + Send + Sync>,
    next: OnceLock<Box<Derived>>,
}

/// What is directly inside.
#[derive(Clone)]
pub enum Parts {
    /// Sorted by key.
    Map(Vec<(String, LazyJson)>),
    List(Vec<LazyJson>),
    Scalar,
}

impl From<Value> for LazyJson {
    fn from(value: Value) -> Self {
        Self(Arc::new(Forms { value: value.into(), ..Forms::default() }))
    }
}

/// A map. The keys must come in order.
impl FromIterator<(String, LazyJson)> for LazyJson {
    fn from_iter<T: IntoIterator<Item = (String, LazyJson)>>(members: T) -> Self {
        Self(Arc::new(Forms { parts: Parts::Map(members.into_iter().collect()).into(), ..Forms::default() }))
    }
}

impl LazyJson {
    /// `text` must be JSON, with no space around it. [`Self::parse_map`] checks that.
    pub fn from_text(text: Bytes) -> Self {
        Self(Arc::new(Forms { text: text.into(), ..Forms::default() }))
    }

    pub fn parse_map(text: Bytes) -> serde_json::Result<Self> {
        let text = text.slice_ref(text.trim_ascii());
        Ok(Self(Arc::new(Forms { parts: split_map(&text)?.into(), text: text.into(), ..Forms::default() })))
    }

    /// What was given as text stays as it was given. The rest is compact, with sorted keys.
    pub fn bytes(&self) -> &Bytes {
        // This copies to a buffer of the exact size. Shrinking the one that grew would leave holes in the heap.
        self.0.text.get_or_init(|| match self.0.parts.get() {
            Some(parts @ Parts::Map(_)) => Bytes::copy_from_slice(&join(parts, |part| part.bytes()[..].into())),
            _ => Bytes::copy_from_slice(&encode(self.value())),
        })
    }

    /// The same with nothing decoded, and apart from any longer text that it is a part of.
    pub fn compact(&self) -> Self {
        Self::from_text(Bytes::copy_from_slice(self.bytes()))
    }

    /// Compact, with sorted keys. Only a small piece is decoded at a time.
    pub fn sorted_text(&self) -> Vec<u8> {
        fn sorted(text: &Bytes, levels: usize) -> Vec<u8> {
            match (text.len() > SMALL_BYTES && levels > 0).then(|| split(text)) {
                None | Some(Parts::Scalar) => encode(&decode(text)),
                Some(parts) => join(&parts, |part| sorted(part.bytes(), levels - 1).into()),
            }
        }
        sorted(self.bytes(), LEVELS)
    }

    /// Something that follows from this JSON alone, and so is worked out only once. Each use has a type of its own.
    pub fn derived<T: Any + Send + Sync>(&self, make: impl Fn() -> T) -> &T {
        let mut slot = &self.0.derived;
        loop {
            // `make` may derive something else, so it must not run inside `get_or_init`.
            let Some(Derived { result, next }) = slot.get().map(|one| &**one) else {
                let result = Box::new(make());
                let last = std::iter::successors(Some(slot), |slot| Some(&slot.get()?.next)).last().unwrap_or(slot);
                // If another thread has just taken the place, the loop comes to a later one.
                _ = last.set(Box::new(Derived { result, next: OnceLock::new() }));
                continue;
            };
            match result.downcast_ref() {
                Some(result) => return result,
                None => slot = next,
            }
        }
    }

    /// A hash of [`Self::bytes`].
    pub fn digest(&self) -> &[u8; 16] {
        struct Hash([u8; 16]);
        &self.derived(|| Hash(*Sha256::digest(self.bytes()).first_chunk().expect("SHA-256 is longer"))).0
    }

    /// About how many bytes it takes once all of it is decoded.
    pub fn weight(&self) -> usize {
        struct Weight(usize);
        let weigh = || match self.0.value.get().filter(|_| self.0.text.get().is_none()) {
            Some(value) => json_size::weight_of_value(value),
            None => json_size::weight(self.bytes()),
        };
        self.derived(|| Weight(weigh())).0
    }

    pub fn parts(&self) -> &Parts {
        self.0.parts.get_or_init(|| split(self.bytes()))
    }

    /// It is empty unless this is a map.
    pub fn members(&self) -> &[(String, Self)] {
        if let Parts::Map(members) = self.parts() { members } else { &[] }
    }

    /// It is empty unless this is a list.
    pub fn items(&self) -> &[Self] {
        if let Parts::List(items) = self.parts() { items } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let members = self.members();
        // Most maps have a few keys of different lengths, and then `==` reads none of the others.
        let at = if members.len() <= 16 {
            members.iter().position(|(other, _)| other == key)
        } else {
            position(members, key).ok()
        };
        Some(&members[at?].1)
    }

    /// The decoded value at a path of keys, or null. Nothing beside it is decoded.
    pub fn value_at(&self, keys: &[&str]) -> &Value {
        match (self.0.value.get(), keys) {
            (Some(value), _) => keys.iter().fold(value, |value, key| &value[key]),
            (None, []) => self.value(),
            (None, [key, rest @ ..]) => self.get(key).map_or(&Value::Null, |inner| inner.value_at(rest)),
        }
    }

    pub fn value(&self) -> &Value {
        self.0.value.get_or_init(|| self.to_value())
    }

    pub fn is_decoded(&self) -> bool {
        self.0.value.get().is_some()
    }

    /// A decoded copy, which this does not keep.
    pub fn to_value(&self) -> Value {
        match (self.0.value.get(), self.0.text.get()) {
            (Some(value), _) => value.clone(),
            (None, Some(text)) => decode(text),
            (None, None) => self.members().iter().map(|(key, inner)| (key.clone(), inner.to_value())).collect(),
        }
    }

    pub fn into_value(mut self) -> Value {
        self.take_forms(|forms| forms.value.take()).unwrap_or_else(|| self.to_value())
    }

    /// Whether the two are clones, so that they are equal without a look at them.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The value to change. Clones stay as they are.
    pub fn edit(&mut self) -> &mut Value {
        let value = self.take_forms(|forms| forms.value.take()).unwrap_or_else(|| self.to_value());
        self.reset(Forms { value: value.into(), ..Forms::default() }).value.get_mut().expect("it was just set")
    }

    /// One member of a map to change, which is null if it was missing. The others are not decoded for that.
    pub fn edit_member(&mut self, key: &str) -> &mut Value {
        if self.0.text.get().is_none() && self.0.parts.get().is_none() {
            return &mut self.edit()[key];
        }
        self.member_mut(key).edit()
    }

    /// One member of a map, not decoded, to replace or to change. It is null if it was missing.
    pub fn member_mut(&mut self, key: &str) -> &mut Self {
        let members = self.members_mut();
        let at = position(members, key).unwrap_or_else(|at| {
            members.insert(at, (key.to_owned(), Value::Null.into()));
            at
        });
        &mut members[at].1
    }

    /// Removes the member at a path of keys, if there is one.
    pub fn remove(&mut self, keys: &[&str]) {
        match keys {
            _ if keys.iter().try_fold(&*self, |json, key| json.get(key)).is_none() => {}
            [] => {}
            [key] => self.members_mut().retain(|(other, _)| other != key),
            [key, rest @ ..] => self.member_mut(key).remove(rest),
        }
    }

    fn members_mut(&mut self) -> &mut Vec<(String, Self)> {
        let members = match self.take_forms(|forms| forms.parts.take()) {
            Some(Parts::Map(members)) => members,
            _ => self.members().to_vec(),
        };
        match self.reset(Forms { parts: Parts::Map(members).into(), ..Forms::default() }).parts.get_mut() {
            Some(Parts::Map(members)) => members,
            _ => unreachable!("it was just made a map"),
        }
    }

    fn is_large_text(&self) -> bool {
        !self.is_decoded() && self.bytes().len() > SMALL_BYTES
    }

    /// What no clone shares need not be copied.
    fn take_forms<T>(&mut self, take: impl FnOnce(&mut Forms) -> Option<T>) -> Option<T> {
        Arc::get_mut(&mut self.0).and_then(take)
    }

    fn reset(&mut self, forms: Forms) -> &mut Forms {
        self.0 = Arc::new(forms);
        Arc::get_mut(&mut self.0).expect("it was just made, so it has no clone")
    }
}

impl Default for LazyJson {
    fn default() -> Self {
        Value::Null.into()
    }
}

/// Of a large map, only the member that is asked for is decoded.
impl JsonExt for LazyJson {
    fn at(&self, pointer: &str) -> &Value {
        match pointer.split('/').nth(1).filter(|_| self.is_large_text()) {
            Some(key) => self.get(key).map_or(&Value::Null, |inner| inner.at(&pointer[1 + key.len()..])),
            None => self.value().at(pointer),
        }
    }

    fn field(&self, key: &str) -> &str {
        self.value_at(&[key]).as_str().unwrap_or_default()
    }
}

/// Large texts are compared part by part, and only those parts are decoded that are not written alike.
impl PartialEq for LazyJson {
    fn eq(&self, other: &Self) -> bool {
        fn equal(one: &LazyJson, other: &LazyJson, levels: usize) -> bool {
            if one.is_clone_of(other) || one.bytes() == other.bytes() {
                return true;
            }
            let is_large = levels > 0 && (one.is_large_text() || other.is_large_text());
            let inner = |one, other| equal(one, other, levels - 1);
            match is_large.then(|| (one.parts(), other.parts())) {
                Some((Parts::Map(ours), Parts::Map(theirs))) => {
                    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a.0 == b.0 && inner(&a.1, &b.1))
                }
                Some((Parts::List(ours), Parts::List(theirs))) => {
                    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| inner(a, b))
                }
                _ => one.value() == other.value(),
            }
        }
        equal(self, other, LEVELS)
    }
}

impl fmt::Debug for LazyJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}

fn position(members: &[(String, LazyJson)], key: &str) -> Result<usize, usize> {
    members.binary_search_by(|(other, _)| other.as_str().cmp(key))
}

fn part_of(text: &Bytes, part: &RawValue) -> LazyJson {
    LazyJson::from_text(text.slice_ref(part.get().as_bytes()))
}

fn split_map(text: &Bytes) -> serde_json::Result<Parts> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_slice(text)?;
    Ok(Parts::Map(members.into_iter().map(|(key, part)| (key, part_of(text, part))).collect()))
}

fn split(text: &Bytes) -> Parts {
    let list = |items: Vec<&RawValue>| Parts::List(items.into_iter().map(|item| part_of(text, item)).collect());
    match text.first() {
        Some(b'{') => split_map(text).unwrap_or(Parts::Scalar),
        Some(b'[') => serde_json::from_slice(text).map_or(Parts::Scalar, list),
        _ => Parts::Scalar,
    }
}

fn join<'a>(parts: &'a Parts, text_of: impl Fn(&'a LazyJson) -> Cow<'a, [u8]>) -> Vec<u8> {
    let (brackets, inner): (_, Vec<_>) = match parts {
        Parts::Map(members) => (b"{}", members.iter().map(|(key, part)| (Some(key), text_of(part))).collect()),
        Parts::List(items) => (b"[]", items.iter().map(|item| (None, text_of(item))).collect()),
        Parts::Scalar => return Vec::new(),
    };
    let mut text = Vec::with_capacity(inner.iter().map(|(_, part)| part.len() + 32).sum());
    text.push(brackets[0]);
    for (at, (key, part)) in inner.iter().enumerate() {
        text.extend((at > 0).then_some(b','));
        if let Some(key) = key {
            serde_json::to_writer(&mut text, key).expect("a string always serializes");
            text.push(b':');
        }
        text.extend_from_slice(part);
    }
    text.push(brackets[1]);
    text
}

/// serde_json refuses what nests deeper than 128 levels, so such a text is taken apart level by level.
fn decode(text: &Bytes) -> Value {
    fn by_levels(text: &Bytes, levels: usize) -> Value {
        let inner = |part: &LazyJson| by_levels(part.bytes(), levels - 1);
        match split(text) {
            _ if levels == 0 => Value::Null,
            Parts::Map(members) => members.iter().map(|(key, part)| (key.clone(), inner(part))).collect(),
            Parts::List(items) => items.iter().map(inner).collect(),
            Parts::Scalar => serde_json::from_slice(text).unwrap_or_default(),
        }
    }
    Value::deserialize(&mut serde_json::Deserializer::from_slice(text)).unwrap_or_else(|_| by_levels(text, LEVELS))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::model::json::tests::any_json;

    fn from_text(value: &Value) -> LazyJson {
        LazyJson::from_text(encode(value).into())
    }

    #[test]
    fn reading_or_changing_one_member_decodes_no_other() {
        let mut json = from_text(&json!({"kind": "A", "metadata": {"name": "a"}, "data": {"k": "v"}}));
        assert_eq!(json.value_at(&["kind"]), "A");
        json.edit_member("metadata")["name"] = "b".into();
        assert_eq!(json.bytes(), r#"{"data":{"k":"v"},"kind":"A","metadata":{"name":"b"}}"#);
        assert!(json.0.value.get().is_none() && json.get("data").unwrap().0.value.get().is_none());
    }

    #[test]
    fn what_lies_too_deep_reads_as_null() {
        let nested = |levels| LazyJson::from_text(("[".repeat(levels) + "1" + &"]".repeat(levels)).into());
        let innermost = |json: LazyJson| std::iter::successors(Some(json.value()), |one| one.get(0)).last().cloned();
        assert_eq!(innermost(nested(limits::VALUE_DEPTH)), Some(json!(1)));
        assert_eq!(innermost(nested(5_000)), Some(Value::Null));
    }

    #[test]
    fn a_number_keeps_all_its_digits() {
        assert_eq!(LazyJson::from_text("0.21291890726713458".into()).value(), &json!(0.212_918_907_267_134_58));
    }

    #[test]
    fn a_large_text_is_sorted_as_a_small_one_is() {
        let members = Vec::from_iter((0..3_000).rev().map(|n| format!(r#""k\u003c{n}": [{{"b": 1, "a": {{}}}}]"#)));
        let json = LazyJson::from_text(format!(r#"{{"z": [{{{}}}], "a": 1.0}}"#, members.join(",")).into());
        assert!(json.bytes().len() > SMALL_BYTES);
        assert_eq!(json.sorted_text(), encode(json.value()));
    }

    #[test]
    fn large_texts_are_equal_if_their_values_are() {
        let list = |last: &str| LazyJson::from_text(format!(r#"{{"a":[{}{last}]}}"#, "0,".repeat(SMALL_BYTES)).into());
        assert_eq!(list(r#"{"b":"<","c":1}"#), list(r#"{"c":1,"b":"\u003c"}"#));
        assert_ne!(list("1"), list("2"));
        assert_ne!(list("1"), list("1,1"));
    }

    #[test]
    fn what_is_derived_is_made_once_for_all_clones_and_anew_after_an_edit() {
        let mut json = LazyJson::from(json!({"a": 1}));
        assert_eq!(*json.derived(|| json.derived(|| 1_u8).to_string()), "1");
        assert_eq!((*json.clone().derived(|| 2_u8), json.derived(String::new).as_str()), (1, "1"));
        *json.edit_member("a") = 2.into();
        assert_eq!(*json.derived(|| 2_u8), 2);
    }

    proptest! {
        #[test]
        fn an_edit_shows_in_every_form_and_in_no_clone(
            members in prop::collection::btree_map("[a-c\"]", any_json(), 0..4),
            key in "[a-d]",
            new in any_json(),
            is_text: bool,
        ) {
            let before = Value::from_iter(members);
            let original = if is_text { from_text(&before) } else { before.clone().into() };
            let (mut edited, mut after) = (original.clone(), before.clone());
            *edited.edit_member(&key) = new.clone();
            after[&key] = new;
            edited.remove(&["a", "a"]);
            crate::model::json::take(&mut after, "/a", "a");
            prop_assert_eq!(&edited.bytes()[..], encode(&after));
            prop_assert_eq!(edited.value(), &after);
            prop_assert_eq!(original.value(), &before);
        }
    }
}
