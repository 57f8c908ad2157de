//! How the cache keeps one object.
//!
//! The objects of one kind are much alike, so each is compressed against the first few. One that is still bulky lies
//! on a shelf, and must be read from the server again if that has dropped it.

use std::cell::RefCell;

use bytes::Bytes;
use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};

use super::shelf::{Shelf, Shelved};
use crate::model::lazy_json::LazyJson;
use crate::model::object::Object;

/// An object that takes more than this once it is compressed is bulky.
const BULKY_BYTES: usize = 4 << 10;
const DICTIONARY_BYTES: usize = 32 << 10;

/// For the objects of one kind. The default has no shelf, and keeps every object whole.
#[derive(Default)]
pub struct Packer {
    /// It is only appended to, so the dictionary that an object was compressed with is a prefix of this one.
    dictionary: RefCell<Vec<u8>>,
    shelf: Option<Shelf>,
}

pub struct Packed {
    /// The object, or the outline of a bulky one.
    compressed: Compressed,
    bulk: Option<Box<Bulk>>,
    /// The object with whatever has been decoded of it.
    decoded: RefCell<Option<Box<Shelved<Object>>>>,
}

#[derive(Clone)]
struct Compressed {
    bytes: Box<[u8]>,
    /// How long the dictionary was.
    dictionary: usize,
}

struct Bulk {
    whole: Option<Shelved<Compressed>>,
    digest: [u8; 16],
    weight: usize,
}

pub enum Cached {
    Whole(Object),
    /// No more than the small parts of its metadata and its status, with the [`Object::weight`] of the whole.
    Outline(Object, usize),
}

impl Cached {
    pub fn weight(&self) -> usize {
        match self {
            Self::Whole(object) => object.weight(),
            Self::Outline(_, weight) => *weight,
        }
    }

    /// For a reader to which an outline is enough.
    pub fn into_object(self) -> Object {
        let (Self::Whole(object) | Self::Outline(object, _)) = self;
        object
    }
}

impl Packer {
    pub fn new(shelf: Shelf) -> Self {
        Self { shelf: Some(shelf), ..Self::default() }
    }

    pub fn pack(&self, object: &Object) -> Packed {
        let whole = self.compress(object.json());
        let size = whole.bytes.len();
        let Some(shelf) = self.shelf.as_ref().filter(|_| size > BULKY_BYTES) else {
            return Packed { compressed: whole, bulk: None, decoded: RefCell::default() };
        };
        let bulk = Bulk { whole: shelf.put(whole, size), digest: *object.0.digest(), weight: object.weight() };
        let compressed = self.compress(outline(object).bytes());
        Packed { compressed, bulk: Some(Box::new(bulk)), decoded: RefCell::default() }
    }

    /// With `keeps_decoded`, what a reader decodes of the object is kept for the next, while the shelf has room.
    pub fn unpack(&self, packed: &Packed, keeps_decoded: bool) -> Cached {
        if let Some(object) = packed.decoded.borrow().as_ref().and_then(|shelved| shelved.get()) {
            return Cached::Whole(object);
        }
        let object = match &packed.bulk {
            None => self.decompress(&packed.compressed),
            Some(bulk) => match bulk.whole.as_ref().and_then(Shelved::get) {
                Some(whole) => self.decompress(&whole),
                None => return Cached::Outline(self.decompress(&packed.compressed), bulk.weight),
            },
        };
        if let Some(shelf) = self.shelf.as_ref().filter(|_| keeps_decoded && packed.bulk.is_none()) {
            packed.decoded.replace(shelf.put(object.clone(), object.weight()).map(Box::new));
        }
        Cached::Whole(object)
    }

    /// Whether it is this very object, byte for byte.
    pub fn holds(&self, packed: &Packed, object: &Object) -> bool {
        match &packed.bulk {
            Some(bulk) => bulk.digest == *object.0.digest(),
            None => self.decompress(&packed.compressed).json() == object.json(),
        }
    }

    fn compress(&self, json: &[u8]) -> Compressed {
        let mut dictionary = self.dictionary.borrow_mut();
        let bytes = compress_prepend_size_with_dict(json, &dictionary);
        let compressed = Compressed { bytes: bytes[..].into(), dictionary: dictionary.len() };
        let is_unlike_the_others = bytes.len() > (json.len() / 3).clamp(256, 1_024);
        if is_unlike_the_others && json.len() <= (DICTIONARY_BYTES - dictionary.len()).min(DICTIONARY_BYTES / 2) {
            dictionary.extend_from_slice(json);
        }
        compressed
    }

    fn decompress(&self, Compressed { bytes, dictionary }: &Compressed) -> Object {
        let json = decompress_size_prepended_with_dict(bytes, &self.dictionary.borrow()[..*dictionary]);
        Object::from_json(Bytes::from(json.expect("yop compressed this")))
    }
}

fn outline(object: &Object) -> LazyJson {
    let section = |key: &str| object.0.get(key).cloned().unwrap_or_default();
    // The keys of the metadata are few and fixed.
    let metadata = section("metadata").members().iter().map(|(key, part)| (key.clone(), shortened(part))).collect();
    let sections = [section("apiVersion"), section("kind"), metadata, shortened(&section("status"))];
    ["apiVersion", "kind", "metadata", "status"].map(str::to_owned).into_iter().zip(sections).collect()
}

/// A short value as it is. Of a longer map, as many of its short members as fit, and of anything else nothing.
fn shortened(json: &LazyJson) -> LazyJson {
    const SHORT_BYTES: usize = 512;
    if json.bytes().len() <= SHORT_BYTES {
        return json.clone();
    }
    let mut room = 4 * SHORT_BYTES;
    let mut members = Vec::new();
    for (key, part) in json.members().iter().filter(|(_, part)| part.bytes().len() <= SHORT_BYTES) {
        let Some(left) = room.checked_sub(key.len() + part.bytes().len()) else { break };
        room = left;
        members.push((key.clone(), part.clone()));
    }
    members.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn noise(length: usize) -> String {
        std::iter::repeat_with(fastrand::alphanumeric).take(length).collect()
    }

    #[test]
    fn like_objects_take_little_room_and_each_comes_back_as_it_was() {
        let (packer, common) = (Packer::default(), noise(2_000));
        let like = (0..3).map(|n| json!({"data": common, "n": n}));
        let objects = Vec::from_iter(like.chain((0..40).map(|_| json!(noise(2_000)))).map(Object::from));
        let packed = Vec::from_iter(objects.iter().map(|object| packer.pack(object)));
        assert!(packed[2].compressed.bytes.len() < 100);
        assert!(packer.dictionary.borrow().len() <= DICTIONARY_BYTES);
        assert_eq!(Vec::from_iter(packed.iter().map(|one| packer.unpack(one, false).into_object())), objects);
    }

    #[test]
    fn of_a_bulky_object_that_the_shelf_has_dropped_an_outline_is_left() {
        let packer = Packer::new(Shelf::new(50_000));
        let metadata = json!({"name": "a", "annotations": {"large": noise(1_000), "small": "x"}});
        let bulky =
            || Object::from(json!({"kind": "A", "metadata": metadata, "data": noise(30_000), "status": {"n": 1}}));
        let objects = [bulky(), bulky()];
        let [first, second] = objects.each_ref().map(|object| packer.pack(object));
        assert!(matches!(packer.unpack(&second, false), Cached::Whole(whole) if whole == objects[1]));
        let Cached::Outline(outline, weight) = packer.unpack(&first, false) else { panic!("both are kept") };
        let expected = json!({"apiVersion": null, "kind": "A", "metadata": {"name": "a", "annotations": {"small": "x"}}, "status": {"n": 1}});
        assert_eq!((outline.value(), weight), (&expected, objects[0].weight()));
        assert_eq!(objects.each_ref().map(|object| packer.holds(&first, object)), [true, false]);
    }
}
