//! The variables that a template sees.

use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::value::{Enumerator, Object, Serde, merge_maps};
use serde_json::{Value, json};

use super::data::Data;
use super::errors::invalid;
use super::values::Partial;

/// It is cheap to clone.
#[derive(Clone)]
pub struct Context(pub(super) minijinja::Value);

impl Context {
    pub fn new(variables: &Value) -> Self {
        Self(Serde(variables).into())
    }

    /// This context with more variables, which win over those of the same name.
    pub fn with(&self, variables: &Value) -> Self {
        self.merged(Serde(variables).into())
    }

    /// This context with one more variable.
    pub fn with_data(&self, name: &str, data: Data) -> Self {
        self.with_value(name, data.0)
    }

    /// This context with more variables, in which whatever is missing reads as [`super::UNKNOWN`].
    pub fn with_partial(&self, variables: &Value) -> Self {
        let partial =
            |(name, value): (&String, &Value)| (name.clone(), minijinja::Value::from_object(Partial(value.clone())));
        self.merged(minijinja::Value::from_pairs(variables.as_object().into_iter().flatten().map(partial)))
    }

    pub fn with_lazy(&self, variables: &Arc<LazyVariables>) -> Self {
        self.merged(minijinja::Value::from_dyn_object(variables.clone()))
    }

    /// This context, with more keys in the map that `variable` holds.
    pub fn with_lazy_keys(&self, variable: &str, keys: &Arc<LazyVariables>) -> Self {
        let known = self.0.get_attr(variable).unwrap_or_default();
        let map = merge_maps([known, minijinja::Value::from_dyn_object(keys.clone())]);
        self.merged(minijinja::Value::from_pairs([(variable, map)]))
    }

    pub fn with_all(&self, variables: &Self) -> Self {
        self.merged(variables.0.clone())
    }

    /// This context with a variable that is an error to read.
    pub fn with_fault(&self, name: &str, message: String) -> Self {
        self.with_value(name, invalid(message).into())
    }

    /// This context with the variable `cluster`. `has` says whether an API is served, or why that is not known.
    pub fn with_cluster(
        &self,
        version: &str,
        has: impl Fn(&str) -> Result<bool, String> + Send + Sync + 'static,
    ) -> Self {
        let has = minijinja::Value::from_function(move |api: &str| {
            let is_version = |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
            let without_kind = api.rsplit_once('/').filter(|(_, last)| last.starts_with(char::is_uppercase));
            if !without_kind.map_or(api, |(start, _)| start).rsplit('/').next().is_some_and(is_version) {
                return Err(invalid(format!("`{api}` names no API; write one such as apps/v1 or apps/v1/Deployment")));
            }
            has(api).map_err(invalid)
        });
        self.with_value("cluster", minijinja::Value::from_pairs([("version", version.into()), ("has", has)]))
    }

    fn with_value(&self, name: &str, value: minijinja::Value) -> Self {
        self.merged(minijinja::Value::from_pairs([(name, value)]))
    }

    fn merged(&self, variables: minijinja::Value) -> Self {
        Self(merge_maps([self.0.clone(), variables]))
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new(&json!({}))
    }
}

/// Variables that are worked out only when a template reads one of them.
pub struct LazyVariables {
    names: Vec<String>,
    make: Box<dyn Fn() -> Data + Send + Sync>,
    made: OnceLock<minijinja::Value>,
}

impl LazyVariables {
    /// `make` returns a map with these `names` as its keys.
    pub fn new<T: Into<Data>>(names: &[&str], make: impl Fn() -> T + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            names: names.iter().map(ToString::to_string).collect(),
            make: Box::new(move || make().into()),
            made: OnceLock::new(),
        })
    }

    pub fn were_read(&self) -> bool {
        self.made.get().is_some()
    }
}

impl Object for LazyVariables {
    fn get_value(self: &Arc<Self>, key: &minijinja::Value) -> Option<minijinja::Value> {
        let name = key.as_str().filter(|name| self.names.iter().any(|known| known == name))?;
        self.made.get_or_init(|| (self.make)().0).get_attr(name).ok()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.names.iter().map(minijinja::Value::from).collect())
    }
}

impl fmt::Debug for LazyVariables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names.fmt(f)
    }
}
