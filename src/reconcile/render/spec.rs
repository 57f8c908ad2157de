//! The variable `spec`: values.yaml, under the resource's spec with its defaults, under `overrideValues`.

use serde_json::{Value, json};

use crate::jinja::Data;
use crate::model::json::{encode, merge, merge_owned};
use crate::model::lazy_json::{LazyJson, SMALL_BYTES};
use crate::model::object::Object;
use crate::model::schema::fill_defaults;
use crate::project::ServedKind;

pub fn effective_spec(served: &ServedKind, resource: &Object) -> Value {
    let mut own = resource.0.get("spec").map(LazyJson::to_value).filter(Value::is_object).unwrap_or_else(|| json!({}));
    served.bundle.fold(&mut own);
    layers(served).around(own)
}

/// The same for templates. Of a large spec, only those keys are decoded that something reads.
pub fn spec_variable(served: &ServedKind, resource: &Object) -> Data {
    // A rename can move a value from one key to another.
    match resource.0.get("spec").filter(|own| own.bytes().len() > SMALL_BYTES && served.bundle.renames.is_empty()) {
        Some(own) => key_by_key(layers(served), own.clone()),
        None => effective_spec(served, resource).into(),
    }
}

#[derive(Clone, Copy)]
struct Layers<'a> {
    /// `None` for a chart, which lays the spec over its defaults itself, and needs the nulls for that.
    values: Option<&'a Value>,
    schema: Option<&'a Value>,
    overrides: &'a Value,
}

fn layers(served: &ServedKind) -> Layers<'_> {
    let bundle = &served.bundle;
    let values = bundle.sole_chart().is_none().then_some(&bundle.values);
    Layers { values, schema: bundle.spec.as_ref(), overrides: &served.overrides }
}

impl Layers<'_> {
    /// The resource's `own` spec with its defaults, laid over `values` and under `overrides`.
    fn around(self, mut own: Value) -> Value {
        if let Some(schema) = self.schema {
            fill_defaults(schema, &mut own);
        }
        let mut spec = match self.values {
            Some(values) => {
                let mut spec = values.clone();
                merge_owned(&mut spec, own);
                spec
            }
            None => own,
        };
        merge(&mut spec, self.overrides);
        spec
    }
}

/// Works out each key of the spec when it is first read. That gives the same result, as no key depends on another.
fn key_by_key(layers: Layers, own: LazyJson) -> Data {
    // Which keys there are depends only on which are null.
    let stand_in = |(key, part): &(String, LazyJson)| (key.clone(), json!((part.bytes() != "null").then_some(true)));
    let with_stand_ins = layers.around(Value::Object(own.members().iter().map(stand_in).collect()));
    let keys = with_stand_ins.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect();
    let (values, schema, overrides) = (layers.values.cloned(), layers.schema.cloned(), layers.overrides.clone());
    Data::lazy_map(keys, move |key| {
        let layers = Layers { values: values.as_ref(), schema: schema.as_ref(), overrides: &overrides };
        let spec = layers.around(Value::from_iter(own.get(key).map(|part| (key, part.to_value()))));
        Data::view(&LazyJson::from_text(encode(&spec[key]).into()), &[])
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::json::tests::any_json;

    fn any_map() -> impl Strategy<Value = Value> {
        prop::collection::btree_map("[a-d]", any_json(), 0..4).prop_map(Value::from_iter)
    }

    proptest! {
        #[test]
        fn a_spec_is_the_same_whether_it_is_made_at_once_or_key_by_key(
            values in prop::option::of(any_map()),
            own in any_map(),
            overrides in any_map(),
            default in any_json(),
        ) {
            let schema = json!({"properties": {"a": {"default": default}, "b": {"properties": {"a": {"default": 1}}}}});
            let layers = Layers { values: values.as_ref(), schema: Some(&schema), overrides: &overrides };
            prop_assert_eq!(key_by_key(layers, own.clone().into()).to_json(), layers.around(own));
        }
    }
}
