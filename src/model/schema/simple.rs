//! The short schema syntax, `type | marker=value …`, to OpenAPI.

use std::cell::Cell;

use serde_json::{Map, Value, json};

use super::defaults::fill_defaults;
use super::immutable;
use super::validate::{cel_errors, validate};
use super::violation::{Violation, below};
use crate::model::json::{JsonExt, map_at, take};
use crate::model::matcher::Matcher;
use crate::model::path::{Segment, dotted};
use crate::model::wording::suggest;
use crate::model::{limits, quantity, yaml};

const BUILT_IN: [&str; 8] = ["string", "integer", "boolean", "float", "number", "object", "intOrString", "quantity"];

/// Each marker, and the OpenAPI types that it suits. An empty list means all. `""` stands for `intOrString` and
/// `quantity`, which have no `type`.
const MARKERS: [(&str, &[&str]); 16] = [
    ("required", &[]),
    ("default", &[]),
    ("description", &[]),
    ("immutable", &[]),
    ("validation", &[]),
    ("enum", &["string", "integer"]),
    ("minimum", &["integer", "number"]),
    ("maximum", &["integer", "number"]),
    ("pattern", &["string", ""]),
    ("minLength", &["string", ""]),
    ("maxLength", &["string", ""]),
    ("minItems", &["array"]),
    ("maxItems", &["array"]),
    ("uniqueItems", &["array"]),
    ("listType", &["array"]),
    ("listMapKey", &["array"]),
];

const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";

/// A bundle's named types.
pub struct Types<'a> {
    named: &'a Map<String, Value>,
    fields: Cell<usize>,
}

impl<'a> Types<'a> {
    pub fn new(named: &'a Map<String, Value>) -> Self {
        Self { named, fields: Cell::new(0) }
    }
}

/// The schema of a map of fields that stands at `at` in bundle.yaml. It defaults to an empty map unless a field is
/// required, so that a template can ask for `spec.a.b` without asking for `spec.a` first.
pub fn object_schema(fields: &Map<String, Value>, types: &Types, at: &[Segment]) -> Result<Value, Vec<Violation>> {
    Reader { types, within: Vec::new() }.object(fields, at)
}

/// The schema of one field, such as `integer | minimum=0`.
pub fn field_schema(text: &str, types: &Types, at: &[Segment]) -> Result<Value, Vec<Violation>> {
    Reader { types, within: Vec::new() }.field(&text.into(), at).map(|(schema, _)| schema)
}

struct Reader<'a> {
    types: &'a Types<'a>,
    /// The named types being written out, to catch one that contains itself.
    within: Vec<&'a str>,
}

impl Reader<'_> {
    fn object(&mut self, fields: &Map<String, Value>, at: &[Segment]) -> Result<Value, Vec<Violation>> {
        let mut schema = json!({"type": "object"});
        let mut required = Vec::new();
        let mut problems = Vec::new();
        for (name, field) in fields {
            match self.field(field, &below(at, Segment::key(name))) {
                Ok((inner, is_required)) => {
                    required.extend(is_required.then_some(name));
                    map_at(&mut schema, &["properties"]).insert(name.clone(), inner);
                }
                Err(found) => problems.extend(found),
            }
            if self.types.fields.get() > limits::SCHEMA_FIELDS {
                break;
            }
        }
        if required.is_empty() {
            // The server checks a default as it stands, so the defaults beneath it are spelled out.
            let mut default = json!({});
            fill_defaults(&schema, &mut default);
            schema["default"] = default;
        } else {
            schema["required"] = json!(required);
        }
        if problems.is_empty() { Ok(schema) } else { Err(problems) }
    }

    /// A field's schema, and whether the field is required.
    fn field(&mut self, field: &Value, at: &[Segment]) -> Result<(Value, bool), Vec<Violation>> {
        self.types.fields.set(self.types.fields.get() + 1);
        if self.types.fields.get() > limits::SCHEMA_FIELDS || self.within.len() > 16 {
            return Err(vec![Violation::new(at, "the schema is too large once its types are written out")]);
        }
        let text = match field {
            Value::Object(fields) => return Ok((self.object(fields, at)?, false)),
            Value::String(text) => text,
            _ => {
                let help = "write a type such as `string | default=x`; one that starts with [] needs quotes";
                return Err(vec![Violation::new(at, "this is not a type").help(help)]);
            }
        };
        let (name, markers) = text.split_once('|').unwrap_or((text, ""));
        let mut schema = self.named(name.trim(), at)?;
        let required = apply_markers(&mut schema, markers, at).map_err(|problem| vec![problem])?;
        Ok((schema, required))
    }

    fn named(&mut self, name: &str, at: &[Segment]) -> Result<Value, Vec<Violation>> {
        let problem = |message: String| vec![Violation::new(at, message)];
        if name.matches('[').count() > 8 {
            return Err(problem("this type nests too many lists and maps".into()));
        }
        for (prefix, kind, key) in [("[]", "array", "items"), ("map[string]", "object", "additionalProperties")] {
            if let Some(element) = name.strip_prefix(prefix) {
                let mut element = self.named(element, at)?;
                take(&mut element, "", "default");
                return Ok(json!({"type": kind, key: element}));
            }
        }
        Ok(match name {
            "string" | "integer" | "boolean" | "number" => json!({"type": name}),
            "float" => json!({"type": "number"}),
            "object" => json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
            "intOrString" => json!({"x-kubernetes-int-or-string": true}),
            "quantity" => json!({"x-kubernetes-int-or-string": true, "pattern": quantity::PATTERN}),
            _ if self.within.contains(&name) => return Err(problem(format!("the type `{name}` contains itself"))),
            _ => {
                let Some((name, definition)) = self.types.named.get_key_value(name) else {
                    let names = BUILT_IN.into_iter().chain(self.types.named.keys().map(String::as_str));
                    return Err(vec![Violation::new(at, format!("unknown type `{name}`")).help(suggest(name, names))]);
                };
                self.within.push(name);
                let read = self.field(definition, &[Segment::key("types"), Segment::key(name)]);
                self.within.pop();
                let (mut schema, _) = read?;
                // A named type with nothing to default may be absent, so that templates can tell.
                if schema["default"] == json!({}) {
                    take(&mut schema, "", "default");
                }
                schema
            }
        })
    }
}

fn apply_markers(schema: &mut Value, markers: &str, at: &[Segment]) -> Result<bool, Violation> {
    let kind = schema.field("type").to_owned();
    let mut required = false;
    for (name, raw) in split_markers(markers, at)? {
        let problem = |message: String| Violation::new(at, format!("{name}: {message}"));
        let Some((_, suits)) = MARKERS.iter().find(|(known, _)| *known == name) else {
            let help = suggest(name, MARKERS.map(|(known, _)| known));
            return Err(Violation::new(at, format!("unknown marker `{name}`")).help(help));
        };
        if !suits.is_empty() && !suits.contains(&kind.as_str()) {
            return Err(problem(format!("this marker suits only these types: {}", suits.join(" ").trim())));
        }
        let text = unquote(raw);
        let flag = || text.parse::<bool>().map_err(|_| problem("must be true or false".into()));
        let mut add_rule = |rule: Value| {
            let rules: Vec<_> = schema.list("/x-kubernetes-validations").iter().cloned().chain([rule]).collect();
            schema["x-kubernetes-validations"] = rules.into();
        };
        match name {
            "required" => required = flag()?,
            "immutable" if flag()? => add_rule(json!({"rule": immutable::RULE, "message": "cannot be changed"})),
            "uniqueItems" if flag()? => schema[LIST_TYPE] = "set".into(),
            "immutable" | "uniqueItems" => {}
            "listType" if ["atomic", "set", "map"].contains(&text.as_str()) => schema[LIST_TYPE] = text.into(),
            "listType" => return Err(problem("must be atomic, set or map".into())),
            "listMapKey" => {
                let known = schema.list("/x-kubernetes-list-map-keys").iter().cloned();
                schema[LIST_KEYS] = known.chain(text.split(',').map(|key| key.trim().into())).collect();
            }
            "validation" => match cel_errors(&text) {
                Some(message) => return Err(problem(message)),
                None => add_rule(json!({"rule": text})),
            },
            "description" => schema[name] = text.into(),
            "pattern" => {
                schema[name] = Matcher::new(&text).map_err(|error| problem(error.to_string()))?.regex.as_str().into()
            }
            "default" => {
                schema[name] =
                    literal(&kind, &text, raw.starts_with(['"', '\''])).map_err(|error| problem(error.message))?
            }
            "enum" => {
                let values = text.split(',').map(|value| literal(&kind, value.trim(), false));
                schema[name] = values.collect::<Result<_, _>>().map_err(|error| problem(error.message))?;
            }
            "minimum" | "maximum" => {
                schema[name] =
                    text.parse::<serde_json::Number>().map_err(|_| problem("must be a number".into()))?.into()
            }
            _ => schema[name] = text.parse::<u32>().map_err(|_| problem("must be a whole number".into()))?.into(),
        }
    }
    settle_list(schema).map_err(|message| Violation::new(at, message))?;
    if let Some(mut default) = schema.get("default").cloned() {
        fill_defaults(schema, &mut default);
        if let Some(wrong) = validate(schema, &default, &[Segment::key("default")]).first() {
            return Err(Violation::new(at, format!("the {} {}", dotted(&wrong.at), wrong.message)));
        }
        schema["default"] = default;
    }
    Ok(required)
}

/// Makes a list's items what the server asks for under its `listType`.
fn settle_list(schema: &mut Value) -> Result<(), String> {
    let keys = schema.list("/x-kubernetes-list-map-keys").to_vec();
    if (schema[LIST_TYPE] == "map") == keys.is_empty() {
        return Err("listType=map and listMapKey go together".into());
    }
    for key in keys.iter().map(|key| key.text("")) {
        let field = &schema["items"]["properties"][key];
        let is_always_there = schema["items"].list("/required").contains(&key.into()) || field.get("default").is_some();
        if field.is_null() || ["object", "array"].contains(&field.field("type")) || !is_always_there {
            return Err(format!(
                "listMapKey: `{key}` must be a plain field of the items, and be required or have a default"
            ));
        }
    }
    // The items of a set are compared whole.
    if schema[LIST_TYPE] == "set" && schema["items"]["type"] == "object" {
        schema["items"]["x-kubernetes-map-type"] = "atomic".into();
    } else if schema[LIST_TYPE] == "set" && schema["items"][LIST_TYPE].as_str().is_some_and(|inner| inner != "atomic") {
        return Err("a list of unique lists cannot have a listType on those too".into());
    }
    Ok(())
}

fn literal(kind: &str, text: &str, quoted: bool) -> Result<Value, yaml::YamlError> {
    if kind == "string" || (kind.is_empty() && quoted) {
        return Ok(text.into());
    }
    let nodes = yaml::parse(text)?;
    let value = nodes.first().map(|node| yaml::resolve(node, &yaml::Literal::Config)).transpose();
    match value?.flatten() {
        Some(Value::Number(number)) if kind.is_empty() && number.is_f64() => Ok(text.into()),
        value => Ok(value.unwrap_or_default()),
    }
}

fn unquote(raw: &str) -> String {
    let inner = |quote: char| raw.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote));
    inner('"')
        .map(|text| text.replace("\\\"", "\""))
        .or(inner('\'').map(str::to_owned))
        .unwrap_or_else(|| raw.to_owned())
}

/// Splits `a=1 b="x y" c=[1, 2]` at the spaces that are outside quotes and brackets.
fn split_markers<'a>(text: &'a str, at: &[Segment]) -> Result<Vec<(&'a str, &'a str)>, Violation> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut quote = None;
    let mut depth = 0usize;
    let mut escaped = false;
    for (offset, c) in text.char_indices() {
        match (quote, c) {
            _ if escaped => escaped = false,
            (_, '\\') => escaped = true,
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) if c.is_whitespace() && depth == 0 => {
                words.push(&text[start..offset]);
                start = offset + c.len_utf8();
            }
            _ => {}
        }
    }
    if quote.is_some() || depth > 0 {
        return Err(Violation::new(at, "a quote or a bracket is not closed"));
    }
    let words = words.into_iter().chain([&text[start..]]).filter(|word| !word.is_empty() && *word != "|");
    let malformed = |word| format!("`{word}` is not a marker; write name=value, and quote a value that has spaces");
    words.map(|word| word.split_once('=').ok_or_else(|| Violation::new(at, malformed(word)))).collect()
}

#[cfg(test)]
mod tests {

    use proptest::prelude::*;

    use super::*;

    fn read(fields: Value) -> Result<Value, String> {
        let named =
            json!({"Port": {"number": "integer | required=true"}, "Loop": {"next": "Loop"}, "Tls": {"name": "string"}});
        object_schema(fields.as_object().unwrap(), &Types::new(named.as_object().unwrap()), &[])
            .map_err(|problems| problems[0].message.clone())
    }

    #[test]
    fn markers_become_keywords() {
        let schema = read(json!({
            "image": r#"string | required=true description="The \"main\" image" pattern="^\S+$""#,
            "version": "string | default=16 enum=15,16",
            "size": "quantity | default=1Gi",
            "ports": r#"[]Port | default=[{"number": 80}] maxItems=4"#,
            "tls": "Tls",
            "nested": {"n": "integer | default=2"}}))
        .unwrap();
        assert_eq!(schema["required"], json!(["image"]));
        assert_eq!(
            schema["properties"]["image"],
            json!({"type": "string", "description": "The \"main\" image", "pattern": r"^\S+$"})
        );
        let mut value = json!({});
        fill_defaults(&schema, &mut value);
        assert_eq!(value, json!({"version": "16", "size": "1Gi", "ports": [{"number": 80}], "nested": {"n": 2}}));
    }

    #[test]
    fn mistakes_are_named() {
        for (field, expected) in [
            ("strng", "unknown type `strng`"),
            ("Loop", "the type `Loop` contains itself"),
            ("integer | default=x", "the default must be an integer, not a string"),
            ("integer | default=0 minimum=1", "the default must be at least 1"),
            ("string | minimum=1", "minimum: this marker suits only these types: integer number"),
            ("string | description=two words", "`words` is not a marker"),
            ("string | description=\"open", "a quote or a bracket is not closed"),
            ("string | validation=\"self ==\"", "validation: not a valid CEL rule"),
        ] {
            let message = read(json!({"f": field})).unwrap_err();
            assert!(message.starts_with(expected), "{field}: {message}");
        }
    }

    proptest! {
        #[test]
        fn any_field_is_refused_or_has_a_default_that_fits_it(
            text in r#"(\[\]|map\[string\]){0,2}(string|integer|float|object|quantity|Port)( \|( (default|enum|minimum|pattern|maxItems|required)=[-"'\[\]{},:1aé\\]{0,4}){1,3})?"#
        ) {
            if let Ok(schema) = read(json!({"f": text})) {
                let field = &schema["properties"]["f"];
                prop_assert!(field.get("default").is_none_or(|default| validate(field, default, &[]).is_empty()));
            }
        }

        #[test]
        fn a_quoted_description_survives(text in "[^\\\\]{0,30}") {
            let field = format!("string | description=\"{}\" required=true", text.replace('"', "\\\""));
            let schema = read(json!({"f": field})).unwrap();
            prop_assert_eq!(schema.text("/properties/f/description"), text);
        }
    }
}
