//! `$VAR`, `${VAR}` and `${VAR:-default}` in watches.yaml.

use std::collections::BTreeMap;

use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub lookup: &'a dyn Fn(&str) -> Option<String>,
    /// Whether a variable that is unset and has no default is an error. Commands that render nothing can do without.
    pub strict: bool,
}

/// The variables that watches.yaml reads, each with what happens while it is not set.
pub type Variables = BTreeMap<String, Fallback>;

/// If a variable is read in several places, the fallback that comes last in this list counts.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fallback {
    /// It is read as empty, as in a chart's `overrideValues`.
    Empty,
    Default(String),
    /// The operator does not start.
    Error,
}

/// The variables without which the operator does not start.
pub fn required_variables(variables: &Variables) -> Vec<&String> {
    variables.iter().filter(|(_, fallback)| **fallback == Fallback::Error).map(|(name, _)| name).collect()
}

#[derive(Debug, thiserror::Error)]
pub enum ExpandError {
    #[error("`${{` is not closed; write $$ for a dollar sign")]
    Unclosed,
    #[error("cannot read `${{{0}}}`; write $VAR, ${{VAR}} or ${{VAR:-default}}")]
    Malformed(String),
    #[error("the environment variable {0} is not set; set it, or write ${{{0}:-default}}")]
    Unset(String),
}

impl Environment<'_> {
    /// Expands every string in `value`. Each variable is added to `read`, with its default if it has one.
    pub fn expand(&self, value: &mut Value, read: &mut Vec<(String, Option<String>)>) -> Result<(), ExpandError> {
        match value {
            Value::String(text) => self.expand_text(text, read).map(|expanded| *text = expanded),
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.expand(item, read)),
            Value::Object(map) => map.values_mut().try_for_each(|item| self.expand(item, read)),
            _ => Ok(()),
        }
    }

    fn expand_text(&self, text: &str, read: &mut Vec<(String, Option<String>)>) -> Result<String, ExpandError> {
        let name_length = |text: &str| match text.starts_with(|c: char| c.is_ascii_digit()) {
            true => 0,
            false => text.len() - text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len(),
        };
        let mut out = String::new();
        let mut rest = text;
        while let Some((before, tail)) = rest.split_once('$') {
            out += before;
            let (name, default, after) = if let Some(braced) = tail.strip_prefix('{') {
                let (inner, after) = braced.split_once('}').ok_or(ExpandError::Unclosed)?;
                let (name, default) =
                    inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
                if name.is_empty() || name_length(name) != name.len() || inner.contains("${") {
                    return Err(ExpandError::Malformed(inner.to_owned()));
                }
                (name, default, after)
            } else {
                let (name, after) = tail.split_at(name_length(tail));
                (name, None, after)
            };
            rest = after;
            if name.is_empty() {
                out.push('$');
                rest = rest.strip_prefix('$').unwrap_or(rest);
                continue;
            }
            read.push((name.to_owned(), default.map(str::to_owned)));
            match (self.lookup)(name).filter(|value| !value.is_empty() || default.is_none()).as_deref().or(default) {
                None if self.strict => {
                    return Err(ExpandError::Unset(name.to_owned()));
                }
                value => out += value.unwrap_or_default(),
            }
        }
        Ok(out + rest)
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn variables_expand_as_in_a_shell() {
        let lookup = |name: &str| {
            [("A", "$B"), ("EMPTY", "")].iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string())
        };
        let environment = Environment { lookup: &lookup, strict: true };
        let expanded = environment.expand_text("$A/${A}x ${B:-b:c} ${EMPTY:-d}$EMPTY $$A $1 $", &mut Vec::new());
        assert_eq!(expanded.unwrap(), "$B/$Bx b:c d $A $1 $");
        for bad in ["$B", "${A", "${A:?x}", "${B:-${A}}"] {
            assert!(environment.expand_text(bad, &mut Vec::new()).is_err(), "{bad}");
        }
    }
}
