//! The values of a template. Each knows its Go type, since functions check it and `typeOf` shows it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::record_type::RecordType;
use super::text::{Text, lossy};
use super::time::Time;
use super::version::Version;

#[derive(Clone)]
pub enum Value {
    /// The result of a pipeline that has no value. Any field of it is missing too, and a function that takes a map or a
    /// list gets a nil one for it.
    Missing,
    /// A nil in a map or a list, or a key that a map lacks. A field of it is an error.
    Nil,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    Text(Text),
    /// A `[]byte`.
    Bytes(Text),
    List(List),
    Map(Map),
    Record(Rc<Record>),
    Time(Rc<Time>),
    Version(Rc<Version>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum IntType {
    Int,
    Int64,
    Byte,
    Uint64,
    Duration,
    Month,
    Weekday,
}

/// Which Go type the whole numbers in JSON get.
#[derive(Clone, Copy)]
pub enum Numbers {
    /// In values.yaml, and from `fromYaml` and `fromJson`.
    Floats,
    /// In a resource, and from `lookup`.
    Integers,
}

impl Value {
    pub fn int(number: i64) -> Self {
        Self::Int(number, IntType::Int)
    }

    pub fn int64(number: i64) -> Self {
        Self::Int(number, IntType::Int64)
    }

    pub fn from_json(json: &serde_json::Value, numbers: Numbers) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Nil,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => match (number.as_i64(), numbers) {
                (Some(whole), Numbers::Integers) => Self::int64(whole),
                _ => Self::Float(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::from(Vec::from_iter(items.iter().map(|item| Self::from_json(item, numbers)))),
            Json::Object(_) => Map::from_json(json, numbers).into(),
        }
    }

    /// Only for values that are made of JSON's types.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(flag) => (*flag).into(),
            Self::Int(number, _) => (*number).into(),
            Self::Float(number) if number.fract() == 0.0 && number.abs() < 9e18 => (*number as i64).into(),
            Self::Float(number) => (*number).into(),
            Self::Text(text) => lossy(text).into(),
            Self::List(list) => list.items().iter().map(Self::to_json).collect(),
            Self::Map(map) => map.entries().iter().map(|(key, value)| (lossy(key), value.to_json())).collect(),
            _ => serde_json::Value::Null,
        }
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Missing | Self::Nil)
    }

    /// Whether `if` takes it for false, which is also what `empty` and `default` ask.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Missing | Self::Nil => true,
            Self::Bool(flag) => !flag,
            Self::Int(number, _) => *number == 0,
            Self::Float(number) => *number == 0.0,
            _ => self.len() == Some(0),
        }
    }

    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Text(bytes) | Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) => Some(list.items().len()),
            Self::Map(map) => Some(map.len()),
            _ => None,
        }
    }

    /// As `%T` prints it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "<nil>",
            Self::Int(_, IntType::Duration) => "time.Duration",
            Self::Int(_, IntType::Month) => "time.Month",
            Self::Int(_, IntType::Weekday) => "time.Weekday",
            Self::Bool(_) | Self::Int(..) | Self::Float(_) | Self::Text(_) => self.kind(),
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => list.of.name(),
            Self::Map(map) => map.of.name(),
            Self::Record(record) => record.of.name(),
            Self::Time(_) => "time.Time",
            Self::Version(_) => "*semver.Version",
        }
    }

    /// As `kindOf` gives it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, IntType::Int | IntType::Month | IntType::Weekday) => "int",
            Self::Int(_, IntType::Int64 | IntType::Duration) => "int64",
            Self::Int(_, IntType::Byte) => "uint8",
            Self::Int(_, IntType::Uint64) => "uint64",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
            Self::Bytes(_) | Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Record(record) if record.of.is_pointer() => "ptr",
            Self::Record(_) | Self::Time(_) => "struct",
            Self::Version(_) => "ptr",
        }
    }

    /// A copy that shares no map with this one.
    pub fn deep_copy(&self) -> Self {
        match self {
            Self::List(list) if !list.is_nil() => {
                List::new(list.of, list.items().iter().map(Self::deep_copy).collect()).into()
            }
            Self::Map(map) => map.deep_copy().into(),
            _ => self.clone(),
        }
    }
}

/// A slice. No function changes one, so clones share their items.
#[derive(Clone)]
pub struct List {
    pub of: ListType,
    /// `None` is a nil slice, which is empty, but is `null` in JSON.
    items: Option<Rc<Nested<Vec<Value>>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListType {
    Any,
    Strings,
    Ints,
    Lists,
    ApiVersions,
    Maintainers,
    Dependencies,
}

impl ListType {
    fn name(self) -> &'static str {
        match self {
            Self::Any => "[]interface {}",
            Self::Strings => "[]string",
            Self::Ints => "[]int",
            Self::Lists => "[][]interface {}",
            Self::ApiVersions => "chartutil.VersionSet",
            Self::Maintainers => "[]*chart.Maintainer",
            Self::Dependencies => "[]*chart.Dependency",
        }
    }
}

impl List {
    pub fn new(of: ListType, items: Vec<Value>) -> Self {
        Self { of, items: Some(Rc::new(Nested(items))) }
    }

    pub fn nil(of: ListType) -> Self {
        Self { of, items: None }
    }

    pub fn nil_if_empty(of: ListType, items: Vec<Value>) -> Self {
        if items.is_empty() { Self::nil(of) } else { Self::new(of, items) }
    }

    pub fn strings<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::new(ListType::Strings, items.into_iter().map(T::into).collect())
    }

    pub fn is_nil(&self) -> bool {
        self.items.is_none()
    }

    pub fn items(&self) -> &[Value] {
        self.items.as_ref().map_or(&[], |items| &items.0)
    }
}

pub type Entries = BTreeMap<Text, Value>;

/// A map with text for keys. Clones are the same map: a change through one shows in all.
#[derive(Clone)]
pub struct Map {
    pub of: MapType,
    /// `None` is a nil map, which is empty and cannot be changed.
    entries: Option<Rc<RefCell<Nested<Entries>>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MapType {
    Any,
    /// `.Values` and `$` themselves.
    Values,
    Strings,
    Files,
}

impl MapType {
    fn name(self) -> &'static str {
        match self {
            Self::Any => "map[string]interface {}",
            Self::Values => "chartutil.Values",
            Self::Strings => "map[string]string",
            Self::Files => "engine.files",
        }
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::from_iter::<[(Text, Value); 0]>([])
    }
}

impl<K: Into<Text>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self { of: MapType::Any, entries: Some(Rc::new(RefCell::new(Nested(entries)))) }
    }
}

impl Map {
    pub fn nil(of: MapType) -> Self {
        Self { of, entries: None }
    }

    /// It is empty if the JSON is no map.
    pub fn from_json(json: &serde_json::Value, numbers: Numbers) -> Self {
        let entries = json.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.clone(), Value::from_json(value, numbers))).collect()
    }

    /// The same map as another Go type.
    pub fn typed(self, of: MapType) -> Self {
        Self { of, ..self }
    }

    pub fn is_nil(&self) -> bool {
        self.entries.is_none()
    }

    /// Clones of one map have the same address.
    pub fn address(&self) -> usize {
        self.entries.as_ref().map_or(0, |entries| Rc::as_ptr(entries).addr())
    }

    pub fn len(&self) -> usize {
        self.read(Entries::len)
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.read(|entries| entries.get(key.as_ref()).cloned())
    }

    /// What a key gives, which for one that is not there depends on the map's type.
    pub fn index(&self, key: &[u8]) -> Value {
        self.get(key).unwrap_or(match self.of {
            MapType::Any | MapType::Values => Value::Nil,
            MapType::Strings => Value::Text(Text::new()),
            MapType::Files => Value::Bytes(Text::new()),
        })
    }

    /// The map that these keys lead to through other maps.
    pub fn table<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        keys.into_iter().try_fold(self.clone(), |map, key| match map.get(key) {
            Some(Value::Map(inner)) => Some(inner),
            _ => None,
        })
    }

    /// What a path such as `a.b` leads to, unless that is a map.
    pub fn leaf(&self, path: &str) -> Option<Value> {
        let mut keys = path.split('.');
        let last = keys.next_back()?;
        self.table(keys)?.get(last).filter(|value| !matches!(value, Value::Map(_)))
    }

    /// The entries as they are now, sorted by key.
    pub fn entries(&self) -> Vec<(Text, Value)> {
        self.read(|entries| entries.iter().map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    /// `read` must not change this map.
    pub fn read<T>(&self, read: impl FnOnce(&Entries) -> T) -> T {
        match &self.entries {
            Some(entries) => read(&entries.borrow().0),
            None => read(&Entries::new()),
        }
    }

    pub fn insert(&self, key: impl Into<Text>, value: Value) {
        self.change(|entries| entries.insert(key.into(), value));
    }

    pub fn remove(&self, key: &[u8]) {
        self.change(|entries| entries.remove(key));
    }

    pub fn clear(&self) {
        self.change(std::mem::take);
    }

    /// Returns what `change` has taken out, so that it is dropped only after the map's borrow has ended.
    fn change<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> Option<T> {
        self.entries.as_ref().map(|entries| change(&mut entries.borrow_mut().0))
    }

    pub fn deep_copy(&self) -> Self {
        if self.is_nil() {
            return self.clone();
        }
        let copy: Self =
            self.read(|entries| entries.iter().map(|(key, value)| (key.clone(), value.deep_copy())).collect());
        copy.typed(self.of)
    }
}

/// A struct, or a pointer to one.
pub struct Record {
    pub of: RecordType,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: &'static str,
    /// Its tag for JSON: a key, with `,omitempty` if it is left out when empty. An embedded struct has none.
    pub tag: &'static str,
    pub value: Value,
}

impl RecordType {
    /// A record of this type. Each field is its name, its tag and its value.
    pub fn with(self, fields: impl IntoIterator<Item = (&'static str, &'static str, Value)>) -> Value {
        let fields = fields.into_iter().map(|(name, tag, value)| Field { name, tag, value }).collect();
        Value::Record(Rc::new(Record { of: self, fields }))
    }
}

impl Record {
    /// Its fields, with those of an embedded struct in its place.
    pub fn flattened(&self) -> Vec<&Field> {
        let mut fields = Vec::new();
        for field in &self.fields {
            match &field.value {
                Value::Record(embedded) if field.tag.is_empty() => fields.extend(&embedded.fields),
                _ => fields.push(field),
            }
        }
        fields
    }

    pub fn field(&self, name: &[u8]) -> Option<&Value> {
        self.fields.iter().find_map(|field| match &field.value {
            value if field.name.as_bytes() == name => Some(value),
            Value::Record(embedded) if field.tag.is_empty() => embedded.field(name),
            _ => None,
        })
    }
}

/// The contents of a list or a map. A template's loop can nest them so deep that dropping them would overflow the
/// stack, so the drop grows it.
struct Nested<T: Default>(T);

impl<T: Default> Drop for Nested<T> {
    fn drop(&mut self) {
        stacker::maybe_grow(64 << 10, 1 << 20, || drop(std::mem::take(&mut self.0)));
    }
}

macro_rules! into_value {
    ($($source:ty => $convert:expr;)*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                $convert(source)
            }
        }
    )*};
}

into_value! {
    bool => Value::Bool;
    f64 => Value::Float;
    Text => Value::Text;
    List => Value::List;
    Map => Value::Map;
    String => |text: String| Value::Text(text.into());
    Vec<u8> => |bytes: Vec<u8>| Value::Text(bytes.into());
    &[u8] => |bytes| Value::Text(Text::copy_from_slice(bytes));
    &str => |text: &str| Value::from(text.as_bytes());
    Vec<Value> => |items| Value::List(List::new(ListType::Any, items));
    Time => |time| Value::Time(Rc::new(time));
    Version => |version| Value::Version(Rc::new(version));
}
