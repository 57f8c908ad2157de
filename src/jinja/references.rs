//! The variables and fields that templates name, in all of their branches.

use std::collections::BTreeSet;

use minijinja::machinery::{Token, tokenize};

use super::Templates;
use crate::model::diagnostic::Diagnostic;

/// A chain such as `spec.ingress.host`, which starts at a variable that its template does not define.
pub struct Reference {
    pub names: Vec<String>,
    /// Its file inside templates/. `None` for an expression in bundle.yaml.
    pub file: Option<String>,
    /// An empty diagnostic at its line.
    pub place: Diagnostic,
}

impl Templates {
    pub fn references(&self) -> Vec<Reference> {
        let globals: BTreeSet<&str> = self.env.globals().map(|(name, _)| name).collect();
        let mut references = Vec::new();
        for (name, template) in self.env.templates() {
            if self.files.contains_key(name) && super::helpers::is_read_verbatim(name, &self.files) {
                continue;
            }
            let source = template.source();
            let outer = template.undeclared_variables(false);
            let tokens: Vec<_> = tokenize(source, false, self.env.syntax().clone()).map_while(Result::ok).collect();
            let (tokens, spans): (Vec<_>, Vec<_>) = tokens.into_iter().unzip();
            let mut line = 1;
            let mut counted = 0;
            for (at, token) in tokens.iter().enumerate() {
                let Token::Ident(variable) = token else { continue };
                let is_member = at > 0 && matches!(tokens[at - 1], Token::Dot | Token::Pipe);
                let is_assigned = matches!(tokens.get(at + 1), Some(Token::Assign));
                if is_member || is_assigned || !outer.contains(*variable) || globals.contains(variable) {
                    continue;
                }
                let offset = spans[at].start_offset as usize;
                (line, counted) = (line + source[counted..offset].matches('\n').count(), offset);
                let file = self.files.get(name);
                references.push(Reference {
                    names: chain(variable, &tokens[at + 1..]),
                    file: file.map(|_| name.to_owned()),
                    place: file.map_or_else(|| self.sites[name].clone(), |file| file.problem(line, "")),
                });
            }
        }
        references
    }

    /// Every name that some file sets or passes on, and that another may therefore inherit.
    pub fn assigned_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for (_, template) in self.env.templates() {
            let outer = template.undeclared_variables(false);
            let syntax = self.env.syntax().clone();
            let tokens: Vec<_> = tokenize(template.source(), false, syntax).map_while(Result::ok).collect();
            for pair in tokens.windows(2) {
                match (&pair[0].0, &pair[1].0) {
                    (Token::Ident(name), Token::Assign) => names.insert(name.to_string()),
                    (Token::Ident("for" | "set" | "macro" | "import" | "as") | Token::Comma, Token::Ident(name)) => {
                        !outer.contains(*name) && names.insert(name.to_string())
                    }
                    _ => false,
                };
            }
        }
        names
    }
}

fn chain(variable: &str, mut rest: &[Token]) -> Vec<String> {
    let mut names = vec![variable.to_owned()];
    loop {
        match rest {
            // A method, such as `.items()`.
            [Token::Dot, Token::Ident(_), Token::ParenOpen, ..] => return names,
            [Token::Dot, Token::Ident(name), tail @ ..]
            | [Token::BracketOpen, Token::Str(name), Token::BracketClose, tail @ ..] => {
                names.push(name.to_string());
                rest = tail;
            }
            _ => return names,
        }
    }
}
