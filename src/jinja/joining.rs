//! Makes `~` and `join` write a value as `{{ }}` does. Left to themselves, they write `True`, `None` and Python's lists.

use minijinja::value::{Kwargs, StringInput, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::guards::charge;
use super::values::{data, text};

pub fn install(env: &mut Environment<'static>) {
    env.add_filter("_piece", piece);
    env.add_filter("join", join);
}

/// Numbers stay numbers: in `2 * n ~ 'Gi'`, it is `n` that comes here.
fn piece(state: &State, value: &Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::Bool | ValueKind::None | ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            let text = text(value)?;
            charge(state, text.len()).map(|()| text.into())
        }
        _ => Ok(value.clone()),
    }
}

fn join(
    state: &mut State,
    items: &Value,
    joiner: Option<StringInput>,
    attribute: Option<&str>,
    named: Kwargs,
) -> Result<Value, Error> {
    let mut items = items.clone();
    if let Some(attribute) = attribute.or(named.get("attribute")?) {
        let named = Kwargs::from_iter([("attribute", Value::from(attribute))]);
        items = state.apply_filter("map", &[items, named.into()])?;
    }
    if matches!(items.kind(), ValueKind::Seq | ValueKind::Iterable) {
        // This refuses an undefined item, which would read as empty.
        data(&items)?;
        items = state.apply_filter("map", &[items, "_piece".into()])?;
    }
    named.assert_all_used()?;
    minijinja::filters::join(state, &items, joiner, None, Kwargs::from_iter::<[(&str, Value); 0]>([]))
}
