//! Which names in a template are variables from outside it.

use std::ops::Range;

use minijinja::machinery::Token;

use crate::jinja::{Tag, tags};

const JINJA_WORDS: &str = "if elif else endif for endfor in is not and or set endset true false none True False None loop \
    macro endmacro call endcall caller filter endfilter with endwith without context include import from as ignore \
    missing raw endraw recursive break continue omit null";

/// Each place where a text reads a variable that it has not set itself.
pub fn free_variables(text: &str) -> Vec<(String, Range<usize>)> {
    let mut scopes = vec![Vec::new()];
    let mut free = Vec::new();
    for tag in tags(text) {
        let bound = bound_by(&tag);
        let opens_scope = matches!(tag.tokens.first(), Some(Token::Ident("for" | "macro" | "with")));
        // In `for x in x if x`, only the x after `in` comes from outside.
        let filter = tag.tokens.iter().skip(1).position(|token| opens_scope && matches!(token, Token::Ident("if")));
        for (at, token) in tag.tokens.iter().enumerate() {
            let Token::Ident(name) = token else { continue };
            let is_member = matches!(
                &tag.tokens[..at],
                [.., Token::Dot | Token::Pipe | Token::Ident("is" | "filter")]
                    | [.., Token::Ident("is"), Token::Ident("not")]
            );
            let is_name = matches!(tag.tokens.get(at + 1), Some(Token::Assign | Token::ParenOpen));
            let is_own = bound
                .iter()
                .any(|(position, own)| *position == at || (own == name && filter.is_some_and(|start| start < at)));
            let is_local = is_own || scopes.iter().flatten().any(|local| local == name);
            if !is_member && !is_name && !is_local && !JINJA_WORDS.split_whitespace().any(|word| word == *name) {
                free.push((name.to_string(), tag.spans[at].clone()));
            }
        }
        if opens_scope {
            scopes.push(Vec::new());
        } else if scopes.len() > 1
            && matches!(tag.tokens.first(), Some(Token::Ident("endfor" | "endmacro" | "endwith")))
        {
            scopes.pop();
        }
        scopes.last_mut().into_iter().for_each(|scope| scope.extend(bound.iter().map(|(_, name)| *name)));
    }
    free
}

/// The names that a statement sets, each with its place among the tokens.
fn bound_by<'a>(tag: &Tag<'a>) -> Vec<(usize, &'a str)> {
    let until = |is_end: fn(&Token) -> bool| 1..tag.tokens.iter().position(is_end).unwrap_or(tag.tokens.len());
    let names = match tag.tokens.first() {
        Some(Token::Ident("for")) => until(|token| matches!(token, Token::Ident("in"))),
        Some(Token::Ident("set" | "with")) => until(|token| matches!(token, Token::Assign | Token::Dot | Token::Pipe)),
        Some(Token::Ident("macro" | "import" | "from")) => 1..tag.tokens.len(),
        _ => 0..0,
    };
    names.filter_map(|at| if let Token::Ident(name) = tag.tokens[at] { Some((at, name)) } else { None }).collect()
}
