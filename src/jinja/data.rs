//! Values for templates. What is large is converted only as far as a template reads it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectExt, ObjectRepr, Serde};

use crate::model::lazy_json::{LEVELS, LazyJson, Parts};

/// It is cheap to clone.
#[derive(Clone)]
pub struct Data(pub(super) Value);

/// A key of a map that templates do not see. If it has keys of its own, only those are left out.
pub struct Hidden(pub &'static str, pub &'static [Hidden]);

impl Data {
    pub fn view(json: &LazyJson, hidden: &'static [Hidden]) -> Self {
        Self(view(json, hidden, LEVELS))
    }

    /// A map that makes each value when it is first read. The keys must come in order.
    pub fn lazy_map(keys: Vec<String>, make: impl Fn(&str) -> Self + Send + Sync + 'static) -> Self {
        Self(Value::from_object(LazyMap { made: cells(keys.len()), keys, make: Box::new(make) }))
    }

    #[cfg(test)]
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self.0)
    }
}

impl From<serde_json::Value> for Data {
    fn from(json: serde_json::Value) -> Self {
        Self(Serde(json).into())
    }
}

impl FromIterator<Data> for Data {
    fn from_iter<T: IntoIterator<Item = Data>>(items: T) -> Self {
        Self(Vec::from_iter(items.into_iter().map(|item| item.0)).into())
    }
}

impl<'a> FromIterator<(&'a str, Data)> for Data {
    fn from_iter<T: IntoIterator<Item = (&'a str, Data)>>(members: T) -> Self {
        Self(Value::from_pairs(members.into_iter().map(|(key, member)| (key, member.0))))
    }
}

fn cells(count: usize) -> Box<[OnceLock<Value>]> {
    std::iter::repeat_with(OnceLock::new).take(count).collect()
}

fn view(json: &LazyJson, hidden: &'static [Hidden], levels: usize) -> Value {
    let count = match json.parts() {
        _ if levels == 0 => return ().into(),
        Parts::Scalar => return Serde(json.value()).into(),
        Parts::Map(members) => members.len(),
        Parts::List(items) => items.len(),
    };
    Value::from_object(View { json: json.clone(), hidden, levels, made: cells(count) })
}

/// A map or a list.
struct View {
    json: LazyJson,
    hidden: &'static [Hidden],
    levels: usize,
    made: Box<[OnceLock<Value>]>,
}

impl View {
    /// What is hidden below a key. `None` if all of it is.
    fn hidden_below(&self, key: &str) -> Option<&'static [Hidden]> {
        match self.hidden.iter().find(|Hidden(name, _)| *name == key) {
            Some(Hidden(_, [])) => None,
            Some(Hidden(_, below)) => Some(below),
            None => Some(&[]),
        }
    }
}

impl Object for View {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if matches!(self.json.parts(), Parts::List(_)) { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let Parts::List(items) = self.json.parts() else { return self.get_value_by_str(key.as_str()?) };
        let at = key.as_usize()?;
        Some(self.made.get(at)?.get_or_init(|| view(&items[at], &[], self.levels - 1)).clone())
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let members = self.json.members();
        let at = members.binary_search_by(|(other, _)| other.as_str().cmp(key)).ok()?;
        let hidden = self.hidden_below(key)?;
        Some(self.made[at].get_or_init(|| view(&members[at].1, hidden, self.levels - 1)).clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        if let Parts::List(items) = self.json.parts() {
            return Enumerator::Seq(items.len());
        }
        // `loop.last` needs an iterator that knows its length, which a filter does not.
        if self.hidden.is_empty() {
            return self.mapped_rev_enumerator(|this| Box::new(this.json.members().iter().map(|(key, _)| key.into())));
        }
        let keys = self.json.members().iter().map(|(key, _)| key.as_str());
        Enumerator::Values(keys.filter(|key| self.hidden_below(key).is_some()).map(Value::from).collect())
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        let is_left_out = |Hidden(key, below): &&Hidden| below.is_empty() && self.json.get(key).is_some();
        Some(self.made.len() - self.hidden.iter().filter(is_left_out).count())
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("View")
    }
}

struct LazyMap {
    keys: Vec<String>,
    make: Box<dyn Fn(&str) -> Data + Send + Sync>,
    made: Box<[OnceLock<Value>]>,
}

impl Object for LazyMap {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let key = key.as_str()?;
        let at = self.keys.binary_search_by(|other| other.as_str().cmp(key)).ok()?;
        Some(self.made[at].get_or_init(|| (self.make)(key).0).clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.mapped_rev_enumerator(|this| Box::new(this.keys.iter().map(Value::from)))
    }
}

impl fmt::Debug for LazyMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keys.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::model::json::tests::any_json;

    fn rendered(expression: &str, x: &Data, y: &Data) -> Result<String, minijinja::ErrorKind> {
        let mut env = minijinja::Environment::new();
        env.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        let context = Value::from_pairs([("x", x.0.clone()), ("y", y.0.clone())]);
        env.render_str(expression, context).map_err(|error| error.kind())
    }

    #[test]
    fn what_is_hidden_cannot_be_read_listed_or_counted() {
        let json = LazyJson::from(json!({"a": 1, "b": {"c": 2, "d": 3}}));
        let x = Data::view(&json, &[Hidden("a", &[]), Hidden("b", &[Hidden("c", &[])]), Hidden("e", &[])]);
        let text = rendered("{{ x | tojson }} {{ x.a is defined }} {{ x | length }} {{ x.b | length }}", &x, &x);
        assert_eq!(text.unwrap().to_lowercase().replace(": ", ":"), r#"{"b":{"d":3}} false 1 1"#);
    }

    proptest! {
        #[test]
        fn a_view_and_a_lazy_map_behave_as_a_copy_does(json in any_json(), other in any_json()) {
            let (copy, other) = (Data::from(json.clone()), Data::from(other));
            let mut forms = Vec::from([&[][..], &[Hidden("z", &[])]].map(|hidden| Data::view(&json.clone().into(), hidden)));
            if let Some(map) = json.as_object().cloned() {
                forms.push(Data::lazy_map(map.keys().cloned().collect(), move |key| map[key].clone().into()));
            }
            for expression in [
                "x", "x | tojson", "x | length", "x | list", "x | items | list", "x | dictsort", "x | first", "x | last",
                "x | reverse | list", "x | sort", "x.a", "x[0]", "x[-1]", "x[1:]", "x == y", "x < y", "y in x", "'a' in x",
                "x + y", "not x", "x is mapping", "x is sequence", "x.get('b', 1)", "x.values() | list", "dict(x, c=1)",
                "x | map(attribute='a', default=0) | list", "x ~ ''", "x | pprint", "x.keys()", "x | items",
            ] {
                let in_loop = "{{ one }} {{ loop.last }} {{ loop.length }} {{ loop.revindex }}";
                let uses = ["{{ it }}", "{{ it | length }}", &format!("{{% for one in it %}}{in_loop}{{% endfor %}}")];
                for (form, used) in forms.iter().flat_map(|form| uses.map(|used| (form, used))) {
                    let template = format!("{{% set it = {expression} %}}{used}");
                    prop_assert_eq!(rendered(&template, form, &other), rendered(&template, &copy, &other), "{}", template);
                    prop_assert_eq!(rendered(&template, form, &copy), rendered(&template, &copy, &copy), "{}", template);
                }
            }
        }
    }
}
