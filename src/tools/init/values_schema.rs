//! The schema of a resource's spec, from a chart's values.schema.json or else from its values.
//!
//! A spec is laid over the chart's defaults. So nothing is required, nothing has a default, nothing is pruned, and any
//! field may be null. The chart's own schema has the last word when it renders.

use serde_json::{Map, Value, json};

use crate::model::json::{JsonExt, encode};
use crate::model::wording::shorten;

/// `kubectl apply` copies a CRD into an annotation, which holds 256 KiB.
const MOST_BYTES: usize = 200 << 10;
const MOST_FIELDS: usize = 10_000;
const MOST_LEVELS: usize = 8;
const DESCRIPTION_CHARS: usize = 300;

/// Charts take a number or text under these keys, whichever their default is.
const LOOSE_KEYS: [&str; 8] =
    ["cpu", "memory", "maxSurge", "maxUnavailable", "minAvailable", "port", "targetPort", "tag"];

/// The schema, with as many levels of fields as fit in a CRD.
pub fn spec_schema(schema: Option<&Value>, defaults: &Value) -> Value {
    let root = schema.unwrap_or(&Value::Null);
    let to_level = |levels| {
        let mut builder = Builder { root, fields: 0 };
        let mut spec = open(json!({"type": "object"}));
        builder.add_fields(&mut spec, builder.resolve(root), defaults, levels);
        Some(spec).filter(|spec| builder.fields < MOST_FIELDS && encode(spec).len() <= MOST_BYTES)
    };
    (0..=MOST_LEVELS).rev().find_map(to_level).expect("a spec with no fields fits")
}

fn open(mut schema: Value) -> Value {
    schema["x-kubernetes-preserve-unknown-fields"] = true.into();
    schema
}

struct Builder<'a> {
    root: &'a Value,
    fields: usize,
}

impl<'a> Builder<'a> {
    /// Follows one reference inside the schema's own file.
    fn resolve(&self, schema: &'a Value) -> &'a Value {
        schema.field("$ref").strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)).unwrap_or(schema)
    }

    fn add_fields(&mut self, object: &mut Value, schema: &'a Value, defaults: &Value, levels: usize) {
        let mut fields = Map::new();
        for name in [&schema["properties"], defaults].into_iter().filter_map(Value::as_object).flat_map(Map::keys) {
            if levels > 0 && self.fields < MOST_FIELDS && !fields.contains_key(name) {
                self.fields += 1;
                fields.insert(name.clone(), self.field(name, &schema["properties"][name], &defaults[name], levels - 1));
            }
        }
        if !fields.is_empty() {
            object["properties"] = fields.into();
        }
    }

    fn field(&mut self, name: &str, written: &'a Value, default: &Value, levels: usize) -> Value {
        let schema = self.resolve(written);
        let sort = if self.root.is_null() { guessed_type(name, default) } else { stated_type(schema) };
        let sort = sort.or((schema.is_null() && has_entries(default)).then_some("object"));
        let mut field = json!({"nullable": true});
        if let Some(text) = written["description"].as_str().or(schema["description"].as_str()) {
            field["description"] = shorten(text, DESCRIPTION_CHARS).into();
        }
        let Some(sort) = sort else { return open(field) };
        field["type"] = sort.into();
        match sort {
            "object" => {
                self.add_fields(&mut field, schema, default, levels);
                return open(field);
            }
            "array" => field["items"] = open(json!({"nullable": true})),
            "string" if schema["enum"].is_array() && schema.list("/enum").iter().all(Value::is_string) => {
                field["enum"] = schema.list("/enum").iter().cloned().chain([Value::Null]).collect();
            }
            "integer" | "number" => {
                for bound in ["minimum", "maximum"].into_iter().filter(|bound| schema[bound].is_i64()) {
                    field[bound] = schema[bound].clone();
                }
            }
            _ => {}
        }
        field
    }
}

fn has_entries(value: &Value) -> bool {
    value.as_object().is_some_and(|map| !map.is_empty())
}

/// The one type, beside null, that a JSON Schema allows.
fn stated_type(schema: &Value) -> Option<&str> {
    let names = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    match Vec::from_iter(names.iter().filter_map(Value::as_str).filter(|name| *name != "null"))[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// An empty default says nothing: charts often take text, a list or a map there.
fn guessed_type(name: &str, default: &Value) -> Option<&'static str> {
    match default {
        _ if LOOSE_KEYS.contains(&name) => None,
        Value::Bool(_) => Some("boolean"),
        Value::Number(number) => Some(if number.is_f64() { "number" } else { "integer" }),
        Value::String(text) if !text.is_empty() => Some("string"),
        Value::Array(items) if !items.is_empty() => Some("array"),
        _ => None,
    }
}
