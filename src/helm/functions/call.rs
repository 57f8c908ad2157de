//! What a function is, and what it has at hand when it is called.

use std::collections::HashMap;
use std::rc::Rc;

use crate::helm::facts::Facts;
use crate::helm::fault::{Fault, Result};
use crate::helm::go::text::lossy;
use crate::helm::go::{Budget, IntType, List, ListType, Map, MapType, RecordType, Text, Time, Value, to_text};
use crate::helm::site::Site;
use crate::model::matcher::Matcher;
use crate::model::wording::counted;

pub struct Function {
    /// Its names, separated by spaces. Most of Sprig's `must` functions share an entry with the plain one.
    pub names: &'static str,
    pub takes: &'static [Type],
    pub body: Body,
}

/// What a function does. All but `Plain` are carried out by the machine that runs templates.
#[derive(Clone, Copy)]
pub enum Body {
    Plain(fn(&mut Call) -> Result<Value>),
    And,
    Or,
    Include,
    Tpl,
}

pub const fn function(names: &'static str, takes: &'static [Type], body: fn(&mut Call) -> Result<Value>) -> Function {
    Function { names, takes, body: Body::Plain(body) }
}

impl Function {
    pub fn check_count(&self, given: usize) -> Result<()> {
        let takes_more = matches!(self.takes.last(), Some(Type::Many(_)));
        let least = self.takes.len() - usize::from(takes_more);
        if given == least || (given > least && takes_more) {
            return Ok(());
        }
        let at_least = if takes_more { "at least " } else { "" };
        Err(Fault::new(format!("this takes {at_least}{}, and has {given}", counted(least, "argument"))))
    }

    /// The type of an argument, whose count has been checked.
    pub fn parameter(&self, index: usize) -> Type {
        match self.takes[index.min(self.takes.len() - 1)] {
            Type::Many(each) => *each,
            single => single,
        }
    }
}

/// The Go type of a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Any,
    Str,
    Int,
    Uint32,
    Float,
    Bool,
    Dict,
    AnyList,
    Moment,
    Duration,
    Semver,
    Cert,
    /// Any number of arguments. It comes last.
    Many(&'static Type),
}

impl Type {
    /// The value as an argument of this type.
    pub fn check(self, value: Value) -> Result<Value> {
        match (self, value) {
            (Self::Any, Value::Missing) => Ok(Value::Nil),
            (Self::Dict, Value::Missing) => Ok(Map::nil(MapType::Any).into()),
            (Self::AnyList, Value::Missing) => Ok(List::nil(ListType::Any).into()),
            (Self::Dict, Value::Map(map)) if map.of == MapType::Values => Ok(map.typed(MapType::Any).into()),
            (_, value) if self == Self::Any || value.type_name() == self.name() => Ok(value),
            (_, value) => Err(self.mismatch(&value)),
        }
    }

    /// A number in a template's text takes the type that is wanted, if it fits.
    pub fn check_literal(self, number: Value) -> Result<Value> {
        let whole = match number {
            Value::Int(whole, _) => Some(whole),
            Value::Float(float) => Some(float as i64).filter(|whole| *whole as f64 == float),
            _ => None,
        };
        match (self, whole) {
            (Self::Int, Some(whole)) | (Self::Uint32, Some(whole @ 0..)) => Ok(Value::int(whole)),
            (Self::Duration, Some(whole)) => Ok(Value::Int(whole, IntType::Duration)),
            (Self::Float, Some(whole)) => Ok(Value::Float(whole as f64)),
            _ => self.check(number),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Any => "interface {}",
            Self::Str => "string",
            Self::Int => "int",
            Self::Uint32 => "uint32",
            Self::Float => "float64",
            Self::Bool => "bool",
            Self::Dict => "map[string]interface {}",
            Self::AnyList => "[]interface {}",
            Self::Moment => "time.Time",
            Self::Duration => "time.Duration",
            Self::Semver => "*semver.Version",
            Self::Cert => RecordType::Certificate.name(),
            Self::Many(each) => each.name(),
        }
    }

    fn mismatch(self, value: &Value) -> Fault {
        let found = if value.is_nil() { "nil" } else { value.type_name() };
        let fault = Fault::new(format!("an argument must be of type {}, and is {found}", self.name()));
        match self {
            _ if value.is_nil() => fault.help("set the value, or give it a `default`"),
            Self::Int => fault.help("put it through `int`"),
            Self::Str => fault.help("put it through `toString`"),
            _ => fault,
        }
    }
}

/// What lasts for one rendering.
pub struct Runtime<'a> {
    pub budget: Budget,
    pub facts: &'a mut dyn Facts,
    pub site: Site,
    /// [`Capabilities::undiscovered`](crate::helm::facts::Capabilities::undiscovered)
    pub undiscovered: Vec<String>,
    pub(super) patterns: HashMap<Text, Result<Rc<Matcher>>>,
    /// The maps that may now contain themselves, by address. Such a cycle would leak, so they are emptied on drop.
    changed: HashMap<usize, Map>,
}

impl<'a> Runtime<'a> {
    pub fn new(facts: &'a mut dyn Facts) -> Self {
        Self {
            budget: Budget::default(),
            facts,
            site: Site::default(),
            undiscovered: Vec::new(),
            patterns: HashMap::new(),
            changed: HashMap::new(),
        }
    }

    /// Puts a value into a map that others may share.
    pub fn store(&mut self, map: &Map, key: Text, value: Value) -> Result<()> {
        self.budget.make_items(1)?;
        self.budget.read_text(key.len())?;
        if matches!(value, Value::Map(_) | Value::List(_)) {
            self.changed.entry(map.address()).or_insert_with(|| map.clone());
        }
        map.insert(key, value);
        Ok(())
    }

    /// Runs a body on arguments that fit its types, and pays for the text that goes in and comes out.
    pub fn call(&mut self, body: fn(&mut Call) -> Result<Value>, name: &str, arguments: &[Value]) -> Result<Value> {
        for argument in arguments {
            if let Value::Text(text) = argument {
                self.budget.read_text(text.len())?;
            }
        }
        let result = body(&mut Call { name, arguments, runtime: self })?;
        // A text that shares its memory, such as a part of an argument, has been paid for.
        if let Value::Text(text) = &result
            && text.is_unique()
        {
            self.budget.make_text(text.len())?;
        }
        Ok(result)
    }
}

impl Drop for Runtime<'_> {
    fn drop(&mut self) {
        self.changed.values().for_each(Map::clear);
    }
}

/// One call. The receiver of a method is its first argument.
pub struct Call<'a, 'r> {
    pub name: &'a str,
    pub arguments: &'a [Value],
    pub runtime: &'a mut Runtime<'r>,
}

impl<'a> Call<'a, '_> {
    pub fn any(&self, index: usize) -> &'a Value {
        &self.arguments[index]
    }

    /// From where in its file this call is made.
    pub fn site(&mut self) -> Result<String> {
        self.runtime.budget.make_text(self.runtime.site.size())?;
        Ok(self.runtime.site.describe())
    }

    pub fn from(&self, index: usize) -> &'a [Value] {
        &self.arguments[index..]
    }

    pub fn text(&self, index: usize) -> &'a Text {
        let Value::Text(text) = self.any(index) else { self.table_mismatch() };
        text
    }

    /// For functions that read text as characters.
    pub fn string(&self, index: usize) -> String {
        lossy(self.text(index))
    }

    pub fn int(&self, index: usize) -> i64 {
        let Value::Int(number, _) = self.any(index) else { self.table_mismatch() };
        *number
    }

    /// An integer that must not be negative.
    pub fn count(&self, index: usize) -> Result<usize> {
        self.int(index).try_into().map_err(|_| Fault::new("the count must not be negative"))
    }

    pub fn map(&self, index: usize) -> &'a Map {
        let Value::Map(map) = self.any(index) else { self.table_mismatch() };
        map
    }

    pub fn time(&self, index: usize) -> &'a Time {
        let Value::Time(time) = self.any(index) else { self.table_mismatch() };
        time
    }

    /// Panics. Arguments are checked against the table, so one of another type means that the table is wrong.
    pub fn table_mismatch(&self) -> ! {
        unreachable!("the table gives `{}` other types than it reads", self.name)
    }

    pub fn is_must(&self) -> bool {
        self.name.starts_with("must")
    }

    pub fn budget(&mut self) -> &mut Budget {
        &mut self.runtime.budget
    }

    /// Pays for going through all of an argument.
    pub fn walk(&mut self, index: usize) -> Result<usize> {
        self.runtime.budget.walk(&self.arguments[index])
    }

    /// Any value as `toString` gives it.
    pub fn shown(&mut self, value: &Value) -> Result<Text> {
        self.budget().walk(value)?;
        let text = to_text(value)?;
        if text.is_unique() {
            self.budget().make_text(text.len())?;
        }
        Ok(text)
    }

    /// Pays for each item before it is made.
    pub fn collect<T>(&mut self, items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
        items.into_iter().map(|item| self.budget().make_items(1).map(|()| item)).collect()
    }

    pub fn list(&mut self, of: ListType, items: impl IntoIterator<Item = Value>) -> Result<Value> {
        Ok(List::new(of, self.collect(items)?).into())
    }

    pub fn dict(&mut self, entries: impl IntoIterator<Item = (Text, Value)>) -> Result<Map> {
        self.budget().make_map()?;
        let entries = self.collect(entries)?;
        self.budget().read_text(entries.iter().map(|(key, _)| key.len()).sum())?;
        Ok(entries.into_iter().collect())
    }
}
