//! Validation of a value against a structural schema, with unknown fields refused as kubectl refuses them.

use serde_json::Value;

use super::violation::{Violation, ViolationKind, below};
use crate::model::json::{JsonExt, as_text, type_name};
use crate::model::matcher::Matcher;
use crate::model::path::Segment;
use crate::model::wording::{shorten, suggest};
use crate::model::{limits, quantity};

/// Everything that is wrong with `value`, which stands at `at`. CEL rules run only on a value of the right shape.
pub fn validate(schema: &Value, value: &Value, at: &[Segment]) -> Vec<Violation> {
    validate_change(schema, None, value, at)
}

/// What is wrong with a schema's own default. The server also runs the rules with `oldSelf` on it, as if it were unchanged.
pub fn validate_default(schema: &Value, at: &[Segment]) -> Vec<Violation> {
    schema.get("default").map(|default| validate_change(schema, Some(default), default, at)).unwrap_or_default()
}

fn validate_change(schema: &Value, old: Option<&Value>, value: &Value, at: &[Segment]) -> Vec<Violation> {
    let mut found = Vec::new();
    check(schema, value, at, true, &mut found);
    if found.is_empty() && has_rules(schema) {
        let failures = kube_cel::validate(schema, value, old).err().map(|errors| errors.into_vec());
        // A rule that only the server can run is left to the server.
        for failure in failures.into_iter().flatten().filter(|f| f.kind != kube_cel::ErrorKind::UnsupportedReference) {
            let inner = failure.field_path.split('.').filter(|key| !key.is_empty()).map(Segment::key);
            found.push(Violation::new(
                &at.iter().cloned().chain(inner).collect::<Vec<_>>(),
                format!("is invalid: {}", failure.message),
            ));
        }
    }
    found
}

/// Why a CEL rule does not compile, if it does not.
pub fn cel_errors(rule: &str) -> Option<String> {
    let depth = rule.chars().scan(0usize, |depth, c| {
        *depth = (*depth + usize::from("([{".contains(c))).saturating_sub(usize::from(")]}".contains(c)));
        Some(*depth)
    });
    if depth.max() > Some(limits::CEL_NESTING) || rule.len() > limits::CEL_BYTES {
        return Some("this CEL rule is too long or too deeply nested; split it".to_owned());
    }
    let error = kube_cel::cel::Program::compile(rule).err()?.to_string();
    Some(format!("not a valid CEL rule: {}", shorten(error.lines().next().unwrap_or_default(), 200)))
}

fn has_rules(schema: &Value) -> bool {
    schema.as_object().is_some_and(|map| map.contains_key("x-kubernetes-validations") || map.values().any(has_rules))
}

/// `strict` is off inside `allOf` and its kin, which constrain values but do not declare fields.
fn check(schema: &Value, value: &Value, at: &[Segment], strict: bool, found: &mut Vec<Violation>) {
    if value.is_null() && schema["nullable"] == true {
        return;
    }
    if let Some(expected) = wrong_type(schema, value) {
        let mut violation = Violation::new(at, format!("must be {expected}, not {}", type_name(value)));
        if schema["x-kubernetes-int-or-string"] == true {
            violation.kind = ViolationKind::NotIntOrString;
        }
        let quotable = violation.kind == ViolationKind::Other
            && schema["type"] == "string"
            && (value.is_number() || value.is_boolean());
        return found.push(if quotable { violation.help("put it in quotes") } else { violation });
    }
    found.extend(broken_bounds(schema, value).into_iter().map(|message| Violation::new(at, message)));
    let holds = |alternative: &Value| {
        let mut found = Vec::new();
        check(alternative, value, at, false, &mut found);
        found.is_empty()
    };
    let holding = |keyword: &str| schema[keyword].as_array().map(|all| all.iter().filter(|one| holds(one)).count());
    if holding("anyOf") == Some(0) || holding("oneOf").is_some_and(|n| n != 1) || schema.get("not").is_some_and(holds) {
        found.push(Violation::new(at, "does not fit the schema's anyOf, oneOf or not"));
    }
    schema.list("/allOf").iter().for_each(|part| check(part, value, at, false, found));
    for (index, item) in value.as_array().into_iter().flatten().enumerate().filter(|_| schema["items"].is_object()) {
        check(&schema["items"], item, &below(at, Segment::Index(index)), strict, found);
    }
    let Some(map) = value.as_object() else { return };
    for name in schema.list("/required").iter().filter_map(Value::as_str).filter(|name| !map.contains_key(*name)) {
        found.push(Violation::new(&below(at, Segment::key(name)), "is required"));
    }
    let open = schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true;
    for (key, inner) in map {
        let here = below(at, Segment::key(key));
        let embedded =
            schema["x-kubernetes-embedded-resource"] == true && ["apiVersion", "kind", "metadata"].contains(&&**key);
        match schema["properties"].get(key).or(schema.get("additionalProperties").filter(|inner| inner.is_object())) {
            _ if embedded => {}
            Some(property) => check(property, inner, &here, strict, found),
            None if open || !strict => {}
            None => {
                let names = schema["properties"].as_object().into_iter().flat_map(|map| map.keys().map(String::as_str));
                found.push(Violation::unknown_field(&here).help(suggest(key, names)));
            }
        }
    }
}

fn wrong_type(schema: &Value, value: &Value) -> Option<&'static str> {
    let is_integer = value.is_i64() || value.is_u64();
    let (fits, expected) = match schema.field("type") {
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (is_integer || value.is_string(), "an integer or a string")
        }
        "string" => (value.is_string(), "a string"),
        "integer" => (is_integer, "an integer"),
        "number" => (value.is_number(), "a number"),
        "boolean" => (value.is_boolean(), "a boolean"),
        "array" => (value.is_array(), "a list"),
        "object" => (value.is_object(), "a map"),
        _ => return None,
    };
    (!fits).then_some(expected)
}

fn broken_bounds(schema: &Value, value: &Value) -> Vec<String> {
    let mut broken = Vec::new();
    let (size, min, max, unit) = match value {
        Value::Number(number) => (number.as_f64(), "minimum", "maximum", ""),
        Value::String(text) => (Some(text.chars().count() as f64), "minLength", "maxLength", " characters long"),
        Value::Array(items) => (Some(items.len() as f64), "minItems", "maxItems", " items long"),
        Value::Object(map) => (Some(map.len() as f64), "minProperties", "maxProperties", " keys long"),
        _ => (None, "", "", ""),
    };
    for (keyword, exclusive, sign, words) in [
        (min, "exclusiveMinimum", -1.0, ["at least", "more than"]),
        (max, "exclusiveMaximum", 1.0, ["at most", "less than"]),
    ] {
        let exclusive = schema[exclusive] == true;
        if let Some((size, bound)) = size.zip(schema[keyword].as_f64())
            && (sign * size > sign * bound || (exclusive && size == bound))
        {
            broken.push(format!("must be {} {bound}{unit}", words[usize::from(exclusive)]));
        }
    }
    if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(value)) {
        broken.push(format!("must be one of: {}", allowed.iter().map(as_text).collect::<Vec<_>>().join(", ")));
    }
    if let Some((text, pattern)) = value.as_str().zip(schema["pattern"].as_str())
        && Matcher::new(pattern).is_ok_and(|matcher| !matcher.regex.is_match(text))
    {
        broken.push(match pattern {
            quantity::PATTERN => "must be a quantity, such as 500m or 2Gi".to_owned(),
            _ => format!("must match {pattern}"),
        });
    }
    if let Some(items) = value.as_array().filter(|_| schema["x-kubernetes-list-type"] == "set") {
        let mut seen = std::collections::HashSet::new();
        broken.extend(items.iter().find(|item| !seen.insert(*item)).map(|item| format!("holds {item} twice")));
    }
    if let Some((items, keys)) = value.as_array().zip(schema["x-kubernetes-list-map-keys"].as_array()) {
        let key_of = |item: &Value| Value::from_iter(keys.iter().map(|key| (key.text(""), item[key.text("")].clone())));
        let mut seen = std::collections::HashSet::new();
        broken.extend(
            items.iter().map(key_of).find(|key| !seen.insert(key.clone())).map(|key| format!("holds {key} twice")),
        );
    }
    broken
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;
    use crate::model::path::dotted;

    #[test]
    fn each_fault_is_reported_at_its_field() {
        let schema = json!({"type": "object", "required": ["image"], "properties": {
            "image": {"type": "string"}, "tag": {"type": "string"}, "size": {"type": "integer", "maximum": 3},
            "mode": {"type": "string", "enum": ["a", "b"]},
            "list": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string", "pattern": "^x"}}}});
        let value = json!({"tag": 1.1, "size": 4, "mode": "c", "list": ["y", "x", "x"], "imgae": "i"});
        let found: Vec<_> =
            validate(&schema, &value, &[]).iter().map(|v| format!("{} {}", dotted(&v.at), v.message)).collect();
        let expected = [
            "image is required",
            "imgae is not a known field",
            "list holds \"x\" twice",
            "list[0] must match ^x",
            "mode must be one of: a, b",
            "size must be at most 3",
            "tag must be a string, not a number",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn cel_rules_run_and_transition_rules_are_left_to_the_server() {
        let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "x-kubernetes-validations": [
            {"rule": "self.n < 5", "message": "too many"}, {"rule": "self == oldSelf"}]});
        assert_eq!(validate(&schema, &json!({"n": 1}), &[]), []);
        assert_eq!(validate(&schema, &json!({"n": 9}), &[]), [Violation::new(&[], "is invalid: too many")]);
    }
}
