//! The types of CEL, as the API server derives them from a schema.

use serde_json::Value;

use crate::model::json::JsonExt;

/// The largest request that the server takes. It bounds whatever the schema does not.
const REQUEST_BYTES: u64 = 3 << 20;
const KEYWORDS: &str = "true false null in as break const continue else for function if import let loop package \
    namespace return var void while";

#[derive(Debug, Clone, PartialEq)]
pub enum Type<'a> {
    Bool,
    Int,
    Double,
    Text,
    Quantity,
    Null,
    List(Box<Typed<'a>>),
    Map(Box<Typed<'a>>),
    /// With its schema.
    Object(&'a Value),
    /// It is known only when the rule runs, or yop does not follow it.
    Any,
}

/// A type, with the most bytes or items that a value of it can have.
#[derive(Debug, Clone, PartialEq)]
pub struct Typed<'a> {
    pub sort: Type<'a>,
    pub size: u64,
}

impl<'a> Typed<'a> {
    pub fn plain(sort: Type<'a>) -> Self {
        Self { sort, size: 1 }
    }

    pub fn of(schema: &'a Value) -> Self {
        let room = REQUEST_BYTES - 2;
        let (sort, size) = match schema.field("type") {
            "boolean" => (Type::Bool, 1),
            "integer" => (Type::Int, 1),
            "number" => (Type::Double, 1),
            "string" => {
                let longest = schema.list("/enum").iter().map(|word| word.text("").len() as u64).max();
                (Type::Text, schema["maxLength"].as_u64().map(|length| length * 4).or(longest).unwrap_or(room))
            }
            "array" => {
                let most = schema["maxItems"].as_u64().unwrap_or_else(|| room / (least_bytes(&schema["items"]) + 1));
                (Type::List(Box::new(Self::of(&schema["items"]))), most)
            }
            "object" if schema["additionalProperties"].is_object() => {
                let values = &schema["additionalProperties"];
                (Type::Map(Box::new(Self::of(values))), room / (least_bytes(values) + 6))
            }
            "object" => (Type::Object(schema), 1),
            _ => (Type::Any, room),
        };
        Self { sort, size }
    }
}

impl Type<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bool => "a boolean",
            Self::Int => "an integer",
            Self::Double => "a float",
            Self::Text => "a string",
            Self::Quantity => "a quantity",
            Self::Null => "null",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Object(_) => "an object",
            Self::Any => "any value",
        }
    }
}

/// The fewest bytes that a value of this schema takes as JSON.
fn least_bytes(schema: &Value) -> u64 {
    let required = schema.list("/required").iter().map(|name| (name.text(""), &schema["properties"][name.text("")]));
    let required = required.filter(|(_, field)| field.get("default").is_none());
    match schema.field("type") {
        "boolean" => 4,
        "string" | "array" => 2,
        "object" => 2 + required.map(|(name, field)| name.len() as u64 + 4 + least_bytes(field)).sum::<u64>(),
        _ => 1,
    }
}

/// How many values of this schema fit in a request.
pub fn most_in_a_request(schema: &Value) -> u64 {
    REQUEST_BYTES / (least_bytes(schema) + 1)
}

/// What a rule calls a field, if it can name it at all.
pub fn cel_name(field: &str) -> Option<String> {
    let is_nameable = field.starts_with(|c: char| !c.is_ascii_digit())
        && field.chars().all(|c| c.is_ascii_alphanumeric() || "_.-/".contains(c));
    if KEYWORDS.split_whitespace().any(|keyword| keyword == field) {
        return Some(format!("__{field}__"));
    }
    let escapes = [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    is_nameable.then(|| escapes.iter().fold(field.to_owned(), |name, (from, to)| name.replace(from, to)))
}
