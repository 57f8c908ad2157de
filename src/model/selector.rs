//! Label selectors.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::object::Object;

/// A Kubernetes label selector. An empty one selects everything.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Selector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Requirement>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Requirement {
    key: String,
    operator: Comparison,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[schemars(rename = "Operator")]
pub enum Comparison {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

#[derive(Debug, thiserror::Error)]
pub enum SelectorError {
    #[error("`{0}` is not a valid label key")]
    Key(String),
    #[error("`{0}` is not a valid label value")]
    Value(String),
    #[error("{0:?} on `{1}` needs values")]
    NeedsValues(Comparison, String),
    #[error("{0:?} on `{1}` takes no values")]
    TakesNoValues(Comparison, String),
}

impl Selector {
    pub fn of_labels<const N: usize>(labels: [(&str, &str); N]) -> Self {
        let match_labels = labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        Self { match_labels, match_expressions: Vec::new() }
    }

    /// Refuses what the API server would, which also keeps a value from adding terms to the selector's text.
    pub fn check(&self) -> Result<(), SelectorError> {
        let is_value = |text: &str| {
            let edges = !text.starts_with(['-', '_', '.']) && !text.ends_with(['-', '_', '.']);
            edges && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let labels = self.match_labels.iter().map(|(key, value)| (key, std::slice::from_ref(value)));
        for (key, values) in labels.chain(self.match_expressions.iter().map(|term| (&term.key, &term.values[..]))) {
            if !key.splitn(2, '/').all(|part| !part.is_empty() && is_value(part)) {
                return Err(SelectorError::Key(key.clone()));
            }
            if let Some(value) = values.iter().find(|value| value.len() > 63 || !is_value(value)) {
                return Err(SelectorError::Value(value.clone()));
            }
        }
        let takes_values = |term: &Requirement| matches!(term.operator, Comparison::In | Comparison::NotIn);
        match self.match_expressions.iter().find(|term| takes_values(term) == term.values.is_empty()) {
            Some(term) if takes_values(term) => Err(SelectorError::NeedsValues(term.operator, term.key.clone())),
            Some(term) => Err(SelectorError::TakesNoValues(term.operator, term.key.clone())),
            None => Ok(()),
        }
    }

    pub fn matches(&self, object: &Object) -> bool {
        self.match_labels.iter().all(|(key, value)| object.label(key) == Some(value))
            && self.match_expressions.iter().all(|term| {
                let label = object.label(&term.key);
                let listed = term.values.iter().any(|value| Some(value.as_str()) == label);
                match term.operator {
                    Comparison::In => listed,
                    Comparison::NotIn => !listed,
                    Comparison::Exists => label.is_some(),
                    Comparison::DoesNotExist => label.is_none(),
                }
            })
    }
}

/// The form that the API server's `labelSelector` parameter takes.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let terms = self.match_expressions.iter().map(|Requirement { key, operator, values }| match operator {
            Comparison::In => format!("{key} in ({})", values.join(",")),
            Comparison::NotIn => format!("{key} notin ({})", values.join(",")),
            Comparison::Exists => key.clone(),
            Comparison::DoesNotExist => format!("!{key}"),
        });
        f.write_str(&labels.chain(terms).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    #[test]
    fn matches_and_prints_every_operator() {
        let selector: Selector = serde_json::from_value(json!({"matchLabels": {"a": "1"}, "matchExpressions": [
            {"key": "b", "operator": "In", "values": ["x", "y"]}, {"key": "c", "operator": "NotIn", "values": ["z"]},
            {"key": "d", "operator": "Exists"}, {"key": "e", "operator": "DoesNotExist"}]}))
        .unwrap();
        assert_eq!(selector.to_string(), "a=1,b in (x,y),c notin (z),d,!e");
        let good = Object::from(json!({"metadata": {"labels": {"a": "1", "b": "y", "d": ""}}}));
        assert!(selector.matches(&good));
        for (key, value) in
            [("a", json!("2")), ("b", json!("q")), ("c", json!("z")), ("d", json!(null)), ("e", json!(""))]
        {
            let mut bad = good.clone();
            bad["metadata"]["labels"][key] = value;
            assert!(!selector.matches(&bad), "{key}");
        }
    }

    #[test]
    fn a_value_cannot_add_a_term() {
        let selector: Selector = serde_json::from_value(json!({"matchLabels": {"a": "1,b!=2"}})).unwrap();
        assert_eq!(selector.check().unwrap_err().to_string(), "`1,b!=2` is not a valid label value");
    }
}
