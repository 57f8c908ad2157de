//! Other objects, as templates see them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::jinja::{Data, Hidden, LazyVariables};
use crate::model::identity::ObjectId;
use crate::model::json::take;
use crate::model::marks;
use crate::model::object::Object;

#[derive(Debug, Clone, PartialEq)]
pub enum InputValue {
    /// It is optional and not there, or it is not asked for.
    Absent,
    /// It is needed and not to be had. A hook may still render, and sees none.
    Missing,
    One(Object),
    /// What a selector found, sorted by name.
    Many(Vec<Object>),
}

impl InputValue {
    pub fn objects(&self) -> &[Object] {
        match self {
            Self::Absent | Self::Missing => &[],
            Self::One(object) => std::slice::from_ref(object),
            Self::Many(objects) => objects,
        }
    }

    /// What it would be if these objects did not exist.
    pub fn without(&self, gone: &BTreeSet<ObjectId>) -> Self {
        match self {
            Self::One(object) if gone.contains(&object.id()) => Self::Absent,
            Self::Many(objects) => {
                Self::Many(objects.iter().filter(|one| !gone.contains(&one.id())).cloned().collect())
            }
            _ => self.clone(),
        }
    }
}

/// The variable `inputs`, with each object as `view` shows it.
pub fn input_variables(inputs: &BTreeMap<String, InputValue>, view: fn(&Object) -> Object) -> Arc<LazyVariables> {
    let inputs = inputs.clone();
    LazyVariables::new(&["inputs"], move || {
        let shown = |object: &Object| Data::view(&view(object).0, UNSTEADY);
        let value = |input: &InputValue| match input {
            InputValue::Absent | InputValue::Missing => Value::Null.into(),
            InputValue::One(object) => shown(object),
            InputValue::Many(objects) => objects.iter().map(shown).collect(),
        };
        Data::from_iter([("inputs", inputs.iter().map(|(name, input)| (name.as_str(), value(input))).collect())])
    })
}

/// What templates do not see of an object. Every write changes the first two, so a template that used them would never
/// settle. The last holds the keys of the resource's authorities.
pub(super) const UNSTEADY: &[Hidden] = &[
    Hidden("metadata", &[Hidden("resourceVersion", &[]), Hidden("managedFields", &[])]),
    Hidden("data", &[Hidden(marks::CERTIFICATES_KEY, &[])]),
];

/// The object without what is [`UNSTEADY`].
pub(super) fn steady(mut object: Value) -> Value {
    for Hidden(section, keys) in UNSTEADY {
        keys.iter().for_each(|Hidden(key, _)| drop(take(&mut object, &format!("/{section}"), key)));
    }
    object
}

/// The object as `status` and `conditions` see it.
pub fn without_secret_data(object: &Object) -> Object {
    let mut object = object.clone();
    if object.is_secret() {
        // `kubectl apply` copies the data into an annotation, and a mark's hash would let a reader test guesses.
        for path in [&["metadata", "annotations"][..], &["data"], &["stringData"]] {
            object.0.remove(path);
        }
    }
    object
}
