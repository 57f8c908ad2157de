//! `json_query`, which runs JMESPath.

use jmespath::ast::Ast;
use minijinja::value::Serde;
use minijinja::{Environment, Error, State, Value};

use crate::jinja::errors::invalid;
use crate::jinja::guards::charge;
use crate::jinja::values::data;
use crate::model::json::encode;
use crate::model::limits;

pub fn install(env: &mut Environment<'static>) {
    env.add_filter("json_query", json_query);
}

fn json_query(state: &State, value: &Value, query: &str) -> Result<Value, Error> {
    if query.chars().count() > limits::QUERY_CHARS {
        return Err(invalid(format!("json_query: a query may have at most {} characters", limits::QUERY_CHARS)));
    }
    let failed = |error: jmespath::JmespathError| invalid(format!("json_query: {}", error.reason));
    let compiled = jmespath::compile(query).map_err(failed)?;
    let subject = data(value)?;
    let bytes = encode(&subject).len() + query.len();
    charge(state, growth(compiled.as_ast(), bytes).saturating_mul(bytes))?;
    Ok(Serde(&*compiled.search(subject).map_err(failed)?).into())
}

/// How many times as large as its subject, which has so many bytes, the result of a query can be.
fn growth(query: &Ast, bytes: usize) -> usize {
    let of = |inner: &Ast| growth(inner, bytes);
    let sum = |all: &mut dyn Iterator<Item = &Ast>| all.map(of).fold(1, usize::saturating_add);
    match query {
        Ast::Subexpr { lhs, rhs, .. } | Ast::Projection { lhs, rhs, .. } => of(lhs).saturating_mul(of(rhs)),
        Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. } | Ast::Comparison { lhs, rhs, .. } => of(lhs).max(of(rhs)),
        Ast::Condition { predicate, then, .. } => of(predicate).max(of(then)),
        Ast::Expref { ast: node, .. }
        | Ast::Flatten { node, .. }
        | Ast::Not { node, .. }
        | Ast::ObjectValues { node, .. } => of(node),
        Ast::MultiList { elements, .. } => sum(&mut elements.iter()),
        Ast::MultiHash { elements, .. } => sum(&mut elements.iter().map(|entry| &entry.value)),
        Ast::Function { name, args, .. } => {
            // The glue of a join stands between all of its items.
            let repeats = match args.first().filter(|_| name == "join") {
                Some(Ast::Literal { .. }) | None => 1,
                Some(glue) => of(glue).saturating_mul(bytes),
            };
            args.iter().map(of).fold(2, usize::saturating_mul).saturating_mul(repeats)
        }
        Ast::Literal { value, .. } => 1 + value.to_string().len() / 4,
        Ast::Identity { .. } | Ast::Field { .. } | Ast::Index { .. } | Ast::Slice { .. } => 1,
    }
}
