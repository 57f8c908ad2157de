//! The variables and fields that templates name, in all of their branches.

use std::collections::BTreeSet;

use minijinja::machinery::Token;

use super::expr::Expr;
use super::files::is_read_verbatim;
use super::tags::{Tag, TagKind, tags};
use super::templates::Templates;
use crate::model::diagnostic::{Code, Diagnostic, Place};

/// A chain such as `spec.ingress.host`, which starts at a variable that its template does not define.
pub struct Reference {
    pub names: Vec<String>,
    /// Its file inside templates/. `None` for an expression in bundle.yaml.
    pub file: Option<String>,
    pub place: Place,
}

impl Templates {
    pub fn references(&self) -> Vec<Reference> {
        let globals: BTreeSet<&str> = self.env.globals().map(|(name, _)| name).collect();
        let mut references = Vec::new();
        for (name, template) in self.env.templates() {
            let file = self.files.contains_key(name).then(|| name.to_owned());
            if file.is_some() && is_read_verbatim(name, &self.files) {
                continue;
            }
            let origin = &self.origins[name];
            let outer = template.undeclared_variables(false);
            for Tag { tokens, spans, .. } in tags(&origin.text) {
                for (at, token) in tokens.iter().enumerate() {
                    let Token::Ident(variable) = token else { continue };
                    let is_assigned = matches!(tokens.get(at + 1), Some(Token::Assign));
                    if is_field_or_filter(&tokens, at)
                        || is_assigned
                        || !outer.contains(*variable)
                        || globals.contains(variable)
                    {
                        continue;
                    }
                    let (names, length) = chain(variable, &tokens[at + 1..]);
                    let place = origin.locate(spans[at].start..spans[at + length].end);
                    references.push(Reference { names, file: file.clone(), place });
                }
            }
        }
        references
    }

    /// The chains of names that an expression reads, such as `children.web`. A function is a chain of one.
    pub fn chains(&self, expr: &Expr) -> Vec<Vec<String>> {
        let name = match expr {
            Expr::Literal(_) => return Vec::new(),
            Expr::List(items) => return items.iter().flat_map(|item| self.chains(item)).collect(),
            Expr::Map(entries) => {
                return entries
                    .iter()
                    .flat_map(|(key, value)| [key, value])
                    .flat_map(|part| self.chains(part))
                    .collect();
            }
            Expr::Template(name) => name,
        };
        let mut chains = Vec::new();
        for Tag { tokens, .. } in tags(&self.origins[name].text) {
            for (at, token) in tokens.iter().enumerate() {
                if let Token::Ident(variable) = token
                    && !is_field_or_filter(&tokens, at)
                {
                    chains.push(chain(variable, &tokens[at + 1..]).0);
                }
            }
        }
        chains
    }

    /// These chains, with those that the entries of `let` among them read. An entry reads only those above it.
    pub fn through_let(&self, mut chains: Vec<Vec<String>>, lets: &[(String, Expr)]) -> Vec<Vec<String>> {
        for (name, expr) in lets.iter().rev() {
            if chains.iter().any(|chain| chain[0] == *name) {
                chains.extend(self.chains(expr));
            }
        }
        chains
    }

    /// Whether a file would have this problem whatever these variables hold. That is so if no statement reads them, and
    /// no `{{ }}` on the problem's line does.
    pub fn fails_regardless(&self, name: &str, problem: &Diagnostic, variables: &[&str]) -> bool {
        let file = self.file(name);
        let is_at_run_time = [Code::UndefinedValue, Code::TemplateFailed].contains(&problem.code);
        let Some(line) = problem.place.line().filter(|_| is_at_run_time && problem.place.file == file.name) else {
            return false;
        };
        let line_of = |offset: usize| 1 + file.text[..offset].matches('\n').count();
        tags(&file.text).iter().all(|tag| {
            let has = |words: &[&str]| {
                tag.tokens.iter().any(|token| matches!(token, Token::Ident(word) if words.contains(word)))
            };
            let may_read = has(variables) || has(&["render"]);
            match tag.kind {
                // These hand output on as a value.
                TagKind::Statement => !may_read && !has(&["macro", "import", "endset", "extends"]),
                _ => !may_read || !(line_of(tag.range.start)..=line_of(tag.range.end)).contains(&line),
            }
        })
    }

    /// Whether any template or expression has this text in it.
    pub fn spells(&self, text: &str) -> bool {
        self.origins.values().any(|origin| origin.text.contains(text))
    }

    /// Every name that some file sets or passes on, and that another may therefore inherit.
    pub fn assigned_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for (name, template) in self.env.templates() {
            let outer = template.undeclared_variables(false);
            for tag in tags(&self.origins[name].text) {
                let assigned = tag.tokens.windows(2).filter_map(|pair| match pair {
                    [Token::Ident(name), Token::Assign] => Some(name),
                    [Token::Ident("for" | "set" | "macro" | "import" | "as") | Token::Comma, Token::Ident(name)] => {
                        (!outer.contains(*name)).then_some(name)
                    }
                    _ => None,
                });
                names.extend(assigned.map(|name| name.to_string()));
            }
        }
        names
    }
}

fn is_field_or_filter(tokens: &[Token], at: usize) -> bool {
    matches!(tokens[..at], [.., Token::Dot | Token::Pipe])
}

/// The names from a variable on, and how many of the tokens `after` it they take.
fn chain(variable: &str, after: &[Token]) -> (Vec<String>, usize) {
    let mut rest = after;
    let mut names = vec![variable.to_owned()];
    loop {
        match rest {
            // A method, such as `.items()`.
            [Token::Dot, Token::Ident(_), Token::ParenOpen, ..] => break,
            [Token::Dot, Token::Ident(name), tail @ ..]
            | [Token::BracketOpen, Token::Str(name), Token::BracketClose, tail @ ..] => {
                names.push(name.to_string());
                rest = tail;
            }
            _ => break,
        }
    }
    (names, after.len() - rest.len())
}
