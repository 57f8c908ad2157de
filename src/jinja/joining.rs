//! Makes `~` and `join` write a value as `{{ }}` does. Left to themselves, they write `True`, `None` and Python's lists.

use minijinja::machinery::{Token, tokenize};
use minijinja::value::{Kwargs, StringInput, ValueKind};
use minijinja::{Environment, Error, State, Value};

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
            state.consume_fuel(text.len() as u64 / 32).map(|()| text.into())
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

/// Passes both sides of each `~` through [`piece`]. An operator cannot be replaced, but a filter binds tighter than any.
pub fn filter_operands(env: &Environment, source: &str) -> String {
    let tokens = tokenize(source, false, env.syntax().clone()).map_while(Result::ok);
    let (tokens, spans): (Vec<_>, Vec<_>) = tokens.unzip();
    let tildes = (1..tokens.len()).filter(|at| matches!(tokens[*at], Token::Tilde));
    let last_tokens = tildes.flat_map(|at| [Some(at - 1), operand_length(&tokens[at + 1..]).map(|length| at + length)]);
    let mut ends: Vec<usize> = last_tokens.flatten().map(|at| spans[at].end_offset as usize).collect();
    ends.sort();
    ends.dedup();
    let mut out = String::new();
    let mut copied = 0;
    for end in ends {
        out.extend([&source[copied..end], "|_piece"]);
        copied = end;
    }
    out + &source[copied..]
}

/// The tokens of the value at the start, with its fields, calls and filters. `None` if it goes on to a test or a product.
fn operand_length(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let mut is_whole = false;
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose if depth > 0 => {
                (depth, is_whole) = (depth - 1, true)
            }
            _ if depth > 0 => {}
            Token::Dot | Token::Pipe => is_whole = false,
            Token::Str(_) | Token::String(_) => is_whole = true,
            Token::Ident(_) | Token::Int(_) if !is_whole => is_whole = true,
            Token::Ident("is") | Token::Mul => return None,
            _ => return is_whole.then_some(at),
        }
    }
    None
}
