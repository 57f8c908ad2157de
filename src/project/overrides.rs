//! `overrideValues`.

use serde_json::{Value, json};

use super::bundle::Bundle;
use super::environment::Environment;
use crate::helm::{SettingError, set_string};
use crate::model::json::{JsonExt, as_text, merge};
use crate::model::yaml;

#[derive(Debug, thiserror::Error)]
pub enum OverrideError {
    #[error("`{key}` leads into a list; give the whole list")]
    IntoList { key: String },
    #[error("`{key}` must be {expected}")]
    WrongType { key: String, expected: &'static str },
    #[error(transparent)]
    OfChart(#[from] SettingError),
}

/// Adds one entry to the map that is laid over every spec.
pub fn set(
    overrides: &mut Value,
    key: &str,
    value: Value,
    bundle: &Bundle,
    environment: Environment,
) -> Result<(), OverrideError> {
    match (bundle.sole_chart(), value) {
        (None, value) => merge(overrides, &nested(key, value, bundle)?),
        (Some(_), Value::Array(_) | Value::Object(_)) => {
            let expected = "text, as in the Helm operator; write a list as \"{a,b}\", and a map as dotted keys";
            return Err(OverrideError::WrongType { key: key.to_owned(), expected });
        }
        (Some(_), Value::Null) => set_string(overrides, key, "", environment.lookup)?,
        (Some(_), value) => set_string(overrides, key, &as_text(&value), environment.lookup)?,
    }
    Ok(())
}

/// Turns an entry such as `a.b: 1` into `{a: {b: 1}}`, with the type that the bundle gives that field.
fn nested(key: &str, value: Value, bundle: &Bundle) -> Result<Value, OverrideError> {
    let mut field = bundle.spec.as_ref().unwrap_or(&Value::Null);
    let mut default = &bundle.values;
    for name in key.split('.') {
        if field["type"] == "array" || default.is_array() {
            return Err(OverrideError::IntoList { key: key.to_owned() });
        }
        field = field["properties"].get(name).unwrap_or(&field["additionalProperties"]);
        default = &default[name];
    }
    let value =
        retype(value, field, default).map_err(|expected| OverrideError::WrongType { key: key.to_owned(), expected })?;
    Ok(key.rsplit('.').fold(value, |inner, name| json!({name: inner})))
}

/// The environment holds only text, so a number or a boolean takes the type of its field, or else of its default.
fn retype(value: Value, field: &Value, default: &Value) -> Result<Value, &'static str> {
    let Some(text) = value.as_str().filter(|text| !text.is_empty()) else { return Ok(value) };
    let typed = yaml::plain(text).unwrap_or_default();
    let require = |fits: bool, expected| if fits { Ok(typed.clone()) } else { Err(expected) };
    // A default of 1.2 may well be a tag, and then 1.10 is not 1.1.
    let is_same_number = typed.is_number() && as_text(&typed) == text;
    match field.field("type") {
        "integer" => require(typed.is_i64(), "an integer"),
        "number" => require(typed.is_number(), "a number"),
        "boolean" => require(typed.is_boolean(), "true or false"),
        "" if field["x-kubernetes-int-or-string"] == true => {
            Ok(if is_same_number && typed.is_i64() { typed } else { value })
        }
        "" if (default.is_number() && is_same_number) || (default.is_boolean() && typed.is_boolean()) => Ok(typed),
        _ => Ok(value),
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::project::tests::load;

    #[test]
    fn text_takes_the_type_of_its_field_and_never_becomes_another_value() {
        let bundle = ("b/bundle.yaml", "spec: {count: integer, port: intOrString, list: '[]string'}");
        let project =
            load(&[("b/templates/a.yaml", ""), bundle, ("b/values.yaml", "{tag: 1.2, debug: true}")]).unwrap();
        for (key, text, expected) in [
            ("port", "8080", Ok(json!(8080))),
            ("port", "http", Ok(json!("http"))),
            ("tag", "1.5", Ok(json!(1.5))),
            ("tag", "1.10", Ok(json!("1.10"))),
            ("debug", "false", Ok(json!(false))),
            ("count", "abc", Err("`count` must be an integer")),
            ("list.0", "a", Err("`list.0` leads into a list; give the whole list")),
        ] {
            let found = nested(key, text.into(), &project.served_kinds[0].bundle).map(|map| map[key].clone());
            assert_eq!(found.map_err(|error| error.to_string()), expected.map_err(str::to_owned), "{key}: {text}");
        }
    }
}
