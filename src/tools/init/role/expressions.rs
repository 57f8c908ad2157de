//! Rewrites what stands inside `{{ }}` and `{% %}`: variables, lookups, and the filters that differ.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use minijinja::machinery::Token;
use serde_json::Value;

use super::files::{Content, RoleFiles};
use super::fragments;
use super::scopes::free_variables;
use super::variables::{Variables, is_meta};
use crate::jinja::{Tag, TagKind, is_yaml, tags};
use crate::model::diagnostic::Diagnostic;
use crate::project::{FileSystem, VARIABLES};

type Edit = (Range<usize>, String);

pub struct Rewriter<'a> {
    role: &'a dyn FileSystem,
    variables: &'a Variables,
    files: RoleFiles,
    /// The derived variables that the templates use, each after those that it is made from.
    pub lets: Vec<(String, Value)>,
    /// The environment variables that they read.
    pub environment: BTreeSet<String>,
}

impl<'a> Rewriter<'a> {
    pub fn new(role: &'a dyn FileSystem, variables: &'a Variables, files: RoleFiles) -> Self {
        Self { role, variables, files, lets: Vec::new(), environment: BTreeSet::new() }
    }

    /// Every file for templates/, with those that the others look up.
    pub fn rewrite_all(&mut self) -> Result<BTreeMap<String, Vec<u8>>, Diagnostic> {
        let mut done = BTreeMap::new();
        while let Some((name, content)) = self.files.pending.pop_first() {
            let bytes = match content {
                Content::Verbatim(bytes) => bytes,
                Content::Jinja(text) if is_yaml(&name) => fragments::rewrite(&self.text(&text)?).into(),
                Content::Jinja(text) => self.text(&text)?.into(),
            };
            done.insert(name, bytes);
        }
        Ok(done)
    }

    fn text(&mut self, text: &str) -> Result<String, Diagnostic> {
        let mut edits = Vec::new();
        for (name, span) in free_variables(text) {
            edits.extend(self.variable(&name, span, text)?);
        }
        for tag in tags(text) {
            for at in 0..tag.tokens.len() {
                edits.extend(self.lookup(&tag, at)?);
                edits.extend(filter(&tag, at));
                edits.extend(shallow_combine(&tag, at));
            }
        }
        edits.sort_by_key(|(span, _)| span.start);
        let mut text = text.to_owned();
        edits.into_iter().rev().for_each(|(span, new)| text.replace_range(span, &new));
        Ok(text)
    }

    fn variable(&mut self, name: &str, span: Range<usize>, text: &str) -> Result<Option<Edit>, Diagnostic> {
        let rest = &text[span.end..];
        for (theirs, ours) in [("namespace", "metadata.namespace"), ("name", "name")].iter().filter(|_| is_meta(name)) {
            let ways = [format!(".{theirs}"), format!("['{theirs}']"), format!("[\"{theirs}\"]")];
            if let Some(way) = ways.iter().find(|way| rest.starts_with(way.as_str())) {
                return Ok(Some((span.start..span.end + way.len(), ours.to_string())));
            }
        }
        if self.variables.is_let(name) {
            return Ok(Some((span, self.add_let(name)?)));
        }
        let has_other_meaning = VARIABLES.contains(&name);
        Ok(match self.variables.is_field(name) {
            true => Some((span, format!("spec.{}", self.variables.field(name)))),
            // It must not come to read one of yop's own variables.
            false => has_other_meaning.then(|| (span, format!("role_{name}"))),
        })
    }

    /// Adds a derived variable to `lets`, unless it is there already, and returns the name that it has there.
    fn add_let(&mut self, name: &str) -> Result<String, Diagnostic> {
        let own_name = if VARIABLES.contains(&name) { format!("role_{name}") } else { name.to_owned() };
        if self.lets.iter().all(|(known, _)| *known != own_name) {
            let value = self.value(&self.variables.derived[name])?;
            let field = format!("spec.{}", self.variables.field(name));
            let value = if self.variables.may_be_given(name) { unless_given(&field, value) } else { value };
            self.lets.push((own_name.clone(), value));
        }
        Ok(own_name)
    }

    fn value(&mut self, value: &Value) -> Result<Value, Diagnostic> {
        match value {
            Value::String(text) => self.text(text).map(Value::from),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(map) => map.iter().map(|(key, inner)| Ok((key.clone(), self.value(inner)?))).collect(),
            other => Ok(other.clone()),
        }
    }

    /// For the `lookup` or the `include` that starts at this token.
    fn lookup(&mut self, tag: &Tag, at: usize) -> Result<Option<Edit>, Diagnostic> {
        use Token::{Comma, Ident, ParenClose, ParenOpen, Str};
        let through = |length: usize| tag.spans[at].start..tag.spans[at + length - 1].end;
        let (plugin, arguments) = match &tag.tokens[at..] {
            [Ident(word @ ("include" | "import" | "from")), Str(path), ..]
                if at == 0 && tag.kind == TagKind::Statement =>
            {
                let name = self.files.find(self.role, "templates", path)?;
                return Ok(name.map(|name| (through(2), format!("{word} '{name}'"))));
            }
            [Ident("lookup"), ParenOpen, Str(plugin), Comma, arguments @ ..] => (plugin, arguments),
            _ => return Ok(None),
        };
        Ok(match (plugin.trim_start_matches("ansible.builtin."), arguments) {
            ("env", [Str(name), ParenClose, ..]) if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                self.environment.insert(name.to_string());
                Some((through(6), format!("vars.{name}")))
            }
            ("template", [Str(path), ParenClose, ..]) => {
                self.files.find(self.role, "templates", path)?.map(|name| (through(6), format!("render('{name}')")))
            }
            // Ansible drops the white space at the end of a file.
            ("file", [Str(path), ParenClose, ..]) => {
                self.files.find(self.role, "files", path)?.map(|name| (through(6), format!("file('{name}').rstrip()")))
            }
            // A template that gives objects keeps its name, so a computed one is likely to be found.
            ("template", [Ident(_), ..]) => Some((tag.spans[at].start..tag.spans[at + 4].start, "render(".to_owned())),
            _ => None,
        })
    }
}

/// For the filter or the test whose name starts at this token, if yop writes it differently.
fn filter(tag: &Tag, at: usize) -> Option<Edit> {
    use Token::{Dot, Ident, Pipe};
    let is_name = matches!(&tag.tokens[..at], [.., Pipe | Ident("is")] | [.., Ident("is"), Ident("not")]);
    let (length, name) = match tag.tokens.get(at..).filter(|_| is_name)? {
        [Ident("ansible" | "community"), Dot, Ident(_), Dot, Ident(name), ..] => (5, *name),
        [Ident(name), ..] => (1, *name),
        _ => return None,
    };
    let span = tag.spans[at].start..tag.spans[at + length - 1].end;
    if name == "quote" { Some((span, "shell_quote".to_owned())) } else { (length > 1).then(|| (span, name.to_owned())) }
}

/// With no option, yop's `combine` merges deeply, and Ansible's does not.
fn shallow_combine(tag: &Tag, at: usize) -> Option<Edit> {
    let call @ [Token::Ident("combine"), Token::ParenOpen, ..] = &tag.tokens[at..] else { return None };
    let length = 1 + closing(&call[1..])?;
    let has_option = call[..length].iter().any(|token| matches!(token, Token::Ident("recursive" | "list_merge")));
    let end = tag.spans[at + length].start;
    let comma = if matches!(call[length - 1], Token::ParenOpen | Token::Comma) { "" } else { ", " };
    (!has_option).then(|| (end..end, format!("{comma}recursive=false")))
}

/// The place of the bracket that closes the one at the start.
fn closing(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|token| {
        depth += i32::from(matches!(token, Token::ParenOpen)) - i32::from(matches!(token, Token::ParenClose));
        depth == 0
    })
}

/// In the Ansible operator, a field of the resource wins over a variable of the role.
fn unless_given(field: &str, value: Value) -> Value {
    let expression = match value.as_str().map(|text| (text, tags(text))) {
        Some((text, found)) if found.iter().any(|tag| tag.kind != TagKind::Value) => {
            return format!("{{% if {field} is defined %}}{{{{ {field} }}}}{{% else %}}{text}{{% endif %}}").into();
        }
        _ => super::inline::as_expression(&value),
    };
    format!("{{{{ {field} if {field} is defined else {expression} }}}}").into()
}
