//! JSONPath, as RFC 9535 or in kubectl's dialect.

use std::collections::BTreeSet;
use std::fmt;

use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use serde_json::Value;

use super::limits;

/// A compiled path. It prints as it was written.
#[derive(Debug, Clone)]
pub struct Path {
    text: String,
    query: JpQuery,
}

/// One step from a value to one inside it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PathError {
    #[error("a path may have at most {} characters", limits::PATH_CHARS)]
    TooLong,
    #[error("`{0}` is not a JSONPath: it is empty")]
    Empty(String),
    #[error("`{0}` is not a JSONPath: it nests brackets deeper than {max}", max = limits::PATH_NESTING)]
    TooDeep(String),
    #[error("`{0}` is not a JSONPath: write one such as $.status.conditions[?@.type=='Ready'].status")]
    Syntax(String),
}

impl Path {
    pub fn parse(text: &str) -> Result<Self, PathError> {
        if text.chars().count() > limits::PATH_CHARS {
            return Err(PathError::TooLong);
        }
        let query = parse_json_path(&standardize(text)?).map_err(|_| PathError::Syntax(text.to_owned()))?;
        Ok(Self { text: text.to_owned(), query })
    }

    /// The values that the path matches. A null is no match, as Kubernetes does not tell it from absence.
    pub fn select<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        let found = js_path_process(&self.query, root).unwrap_or_default();
        found.into_iter().map(|found| found.val).filter(|value| !value.is_null()).collect()
    }

    /// Where the matches are, in document order.
    pub fn locate(&self, root: &Value) -> Vec<Vec<Segment>> {
        fn walk(
            value: &Value,
            wanted: &BTreeSet<*const Value>,
            here: &mut Vec<Segment>,
            found: &mut Vec<Vec<Segment>>,
        ) {
            if wanted.contains(&std::ptr::from_ref(value)) {
                return found.push(here.clone());
            }
            for (step, inner) in Segment::below(value) {
                here.push(step);
                walk(inner, wanted, here, found);
                here.pop();
            }
        }
        let mut found = Vec::new();
        walk(root, &self.select(root).into_iter().map(std::ptr::from_ref).collect(), &mut Vec::new(), &mut found);
        found
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::key(key)
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl Segment {
    pub fn key(key: &str) -> Self {
        Self::Key(key.to_owned())
    }

    /// The values directly inside a map or a list, each with the step to it.
    pub fn below(value: &Value) -> impl Iterator<Item = (Self, &Value)> {
        let keys = value.as_object().into_iter().flatten().map(|(key, inner)| (Self::key(key), inner));
        keys.chain(value.as_array().into_iter().flatten().enumerate().map(|(at, inner)| (Self::Index(at), inner)))
    }

    pub fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Key(key) => value.get(key),
            Self::Index(at) => value.get(at),
        }
    }

    pub fn get_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        match self {
            Self::Key(key) => value.get_mut(key),
            Self::Index(at) => value.get_mut(at),
        }
    }
}

/// Segments as messages show them: `spec.containers[0].env`.
pub fn dotted(steps: &[Segment]) -> String {
    let parts = steps.iter().map(|step| match step {
        Segment::Key(key) => format!(".{key}"),
        Segment::Index(at) => format!("[{at}]"),
    });
    parts.collect::<String>().trim_start_matches('.').to_owned()
}

/// Rewrites kubectl's dialect as RFC 9535, which passes through with its meaning unchanged.
fn standardize(written: &str) -> Result<String, PathError> {
    let text = written.trim();
    let text = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text).trim();
    let text = match text.chars().next() {
        None => return Err(PathError::Empty(written.to_owned())),
        Some('$') => text.to_owned(),
        Some('.' | '[') => format!("${text}"),
        Some(_) => format!("$.{text}"),
    };
    let mut out = String::new();
    let mut depth = 0usize;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let in_number = depth > 0 && out.ends_with(|last: char| last.is_ascii_digit());
        match c {
            '\'' | '"' => {
                out.push(c);
                while let Some(inner) = chars.next() {
                    out.push(inner);
                    match inner {
                        '\\' => out.extend(chars.next()),
                        _ if inner == c => break,
                        _ => {}
                    }
                }
            }
            '.' if !in_number => {
                let mut name = String::new();
                while let Some(next) = chars.next_if(|next| next.is_alphanumeric() || "_-/\\".contains(*next)) {
                    name.extend(if next == '\\' { chars.next() } else { Some(next) });
                }
                if name.is_empty() {
                    out.push('.');
                } else {
                    out += if out.ends_with('.') { "." } else { "" };
                    out += &format!("[{}]", Value::String(name));
                }
            }
            '(' | '[' if depth == limits::PATH_NESTING => {
                return Err(PathError::TooDeep(written.to_owned()));
            }
            _ => {
                depth = (depth + usize::from("([".contains(c))).saturating_sub(usize::from(")]".contains(c)));
                out.push(c);
            }
        }
    }
    Ok(out)
}

#[cfg(test)]
mod tests {

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn both_dialects_find_the_same_values() {
        let object = json!({"metadata": {"labels": {"a.b/c": "dotted", "my-key": "dashed"}},
            "status": {"conditions": [{"type": "A", "n": 1.5, "status": "no"}, {"type": "B", "n": 3, "status": "yes"}]}});
        for (path, expected) in [
            ("$.status.conditions[?@.type=='B'].status", "yes"),
            (r#"{.status.conditions[?(@.type=="B")].status}"#, "yes"),
            ("status.conditions[0].status", "no"),
            (".status.conditions[?@.n < 2.5].status", "no"),
            (r"{.metadata.labels.a\.b/c}", "dotted"),
            ("$.metadata.labels['a.b/c']", "dotted"),
            (".metadata.labels.my-key", "dashed"),
            ("$..my-key", "dashed"),
        ] {
            assert_eq!(Path::parse(path).unwrap().select(&object), [expected], "{path}");
        }
    }

    #[test]
    fn matches_are_located() {
        let object = json!({"a": [{"b": 1}, {"c": 1}, {"b": 1}]});
        let found = Path::parse("$.a[*].b").unwrap().locate(&object);
        assert_eq!(found.iter().map(|steps| dotted(steps)).collect::<Vec<_>>(), ["a[0].b", "a[2].b"]);
    }

    #[test]
    fn nesting_that_would_hang_the_parser_is_refused() {
        assert!(Path::parse(&format!("$[?{}", "length(".repeat(25))).unwrap_err().to_string().contains("nests"));
    }

    proptest! {
        #[test]
        fn any_text_is_refused_or_locates_what_it_selects(text in r#"([$@.*?()\[\]{}'"\\,: ab01é-]|\.a|\[0\]|==|\.\.){0,10}"#) {
            let object = json!({"a": [{"a": 1, "b": 2}, 3], "b": {"a": "x"}});
            for (path, steps) in Path::parse(&text).iter().flat_map(|path| path.locate(&object).into_iter().map(move |steps| (path, steps))) {
                let found = steps.iter().try_fold(&object, |value, step| step.get(value));
                prop_assert!(found.is_some_and(|found| path.select(&object).contains(&found)));
            }
        }

        #[test]
        fn any_key_can_be_reached_in_kubectls_dialect(key in "[ -~]{1,12}") {
            let escaped: String = key.chars().flat_map(|c| ['\\', c]).collect();
            let object = json!({"a": {key: {"b": 1}}});
            prop_assert_eq!(Path::parse(&format!(".a.{escaped}.b")).unwrap().select(&object), [&json!(1)]);
        }
    }
}
