//! Works out `let`. An entry that reads inputs or `cluster` has its value later than the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::inputs::{InputValue, input_variables};
use crate::helm::Capabilities;
use crate::jinja::{Context, LazyVariables};
use crate::model::diagnostic::Diagnostic;
use crate::model::object::Object;
use crate::project::Bundle;

/// The variables as far as they are known, with the names of those that have no value yet.
#[derive(Clone, Default)]
pub struct Known {
    pub context: Context,
    lacking: Vec<String>,
    lacking_inputs: Vec<String>,
    /// Why the first entry of `let` that failed did so. It counts as lacking.
    pub problem: Option<Diagnostic>,
}

impl Known {
    /// What follows from the resource alone.
    pub(super) fn of_resource(bundle: &Bundle, context: Context) -> Self {
        let later = [("inputs", !bundle.inputs.is_empty()), ("cluster", bundle.reads_cluster)];
        let lacking = later.into_iter().filter(|(_, is_used)| *is_used).map(|(name, _)| name.to_owned());
        let mut known = Self { context, lacking: lacking.collect(), ..Self::default() };
        known.bind(bundle, |_| true);
        known
    }

    /// These variables with `inputs` as `view` shows them, with `cluster`, and with what `let` makes of those.
    pub fn with_inputs(
        &self,
        bundle: &Bundle,
        inputs: &BTreeMap<String, InputValue>,
        view: fn(&Object) -> Object,
        capabilities: Option<&Arc<Capabilities>>,
    ) -> Self {
        let mut known = Self { context: self.context.with_lazy(&input_variables(inputs, view)), ..Self::default() };
        let is_lacking = |name: &String| matches!(inputs.get(name), None | Some(InputValue::Missing));
        known.lacking_inputs = bundle.inputs.iter().map(|input| input.name.clone()).filter(is_lacking).collect();
        match capabilities.cloned() {
            _ if !bundle.reads_cluster => {}
            Some(all) => known.context = known.context.with_cluster(&all.kube_version.clone(), move |api| all.has(api)),
            None => known.lacking.push("cluster".to_owned()),
        }
        known.bind(bundle, |name| self.lacking.contains(name));
        known
    }

    fn bind(&mut self, bundle: &Bundle, is_wanted: impl Fn(&String) -> bool) {
        for (name, expr) in bundle.lets.iter().filter(|(name, _)| is_wanted(name)) {
            match self.attempt(|context| bundle.jinja.variable(name, expr, context)) {
                Some(Ok(variable)) => self.context = self.context.with_all(&variable),
                Some(Err(problem)) => {
                    self.problem.get_or_insert(problem);
                    self.lacking.push(name.clone());
                }
                None => self.lacking.push(name.clone()),
            }
        }
    }

    /// The result of `work`, unless that has read a variable that is lacking. A guard such as `| default(false)` must
    /// not make a value of that, so each gets a stand-in, which has no value and only notes that it was read.
    pub fn attempt<T>(&self, work: impl FnOnce(&Context) -> T) -> Option<T> {
        self.attempt_over(&self.context, work)
    }

    /// The same with another context, which may well have what is lacking here.
    pub(super) fn attempt_over<T>(&self, context: &Context, work: impl FnOnce(&Context) -> T) -> Option<T> {
        if self.lacking.is_empty() && self.lacking_inputs.is_empty() {
            return Some(work(context));
        }
        let [variables, inputs] = [&self.lacking, &self.lacking_inputs]
            .map(|names| LazyVariables::new(&Vec::from_iter(names.iter().map(String::as_str)), || json!({})));
        let result = work(&context.with_lazy_keys("inputs", &inputs).with_lazy(&variables));
        (!variables.were_read() && !inputs.were_read()).then_some(result)
    }

    pub(super) fn lacking(&self) -> impl Iterator<Item = &str> {
        self.lacking.iter().map(String::as_str)
    }

    /// The context, in which it is an error to read an entry of `let` that is lacking. `why` ends the message.
    pub fn strict(&self, bundle: &Bundle, why: &str) -> Context {
        let names = self.lacking.iter().filter(|name| bundle.has_let(name));
        names.fold(self.context.clone(), |context, name| context.with_fault(name, format!("`{name}` {why}")))
    }
}
