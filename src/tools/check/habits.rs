//! What somebody who knows Ansible or CEL may have meant.

use std::sync::LazyLock;

use minijinja::machinery::Token;
use regex::Regex;
use serde_json::Value;

use crate::jinja::{Tag, TagKind, is_yaml, tags};
use crate::model::diagnostic::Place;
use crate::model::names::snake_case;
use crate::model::text_file::TextFile;
use crate::model::yaml::outline::in_block_scalar;
use crate::project::{Bundle, ServedKind};

/// Places that are named in one note.
const NAMED: usize = 3;

/// The advice for a variable or a function that yop does not have, if another tool does.
pub fn instead_of_variable(served: &ServedKind, name: &str) -> Option<String> {
    let advice = match name {
        "ansible_operator_meta" | "meta" => "this is Ansible's; write `name` and `metadata.namespace`",
        "lookup" | "query" | "q" => {
            "this is Ansible's; write render() for a template, file() for a file and `vars` for the environment, and use `inputs` for objects and `secrets` for passwords"
        }
        "item" => "this is Ansible's; put the loop in the template, as in {% for item in spec.list %}",
        "schema" => "this is kro's; write `spec` and `metadata` without it",
        "has" => "this is CEL's; write `spec.x is defined`",
        "size" | "string" | "int" if field_called(served, name).is_none() => {
            "this is CEL's; write a filter, as in `spec.list | length` and `spec.port | string`"
        }
        _ => {
            return Some(format!(
                "the resource's fields are in `spec`, so write `spec.{}`",
                field_called(served, name)?
            ));
        }
    };
    Some(advice.to_owned())
}

/// Ansible gives a role the field `myField` as `my_field`.
fn field_called<'a>(served: &'a ServedKind, name: &str) -> Option<&'a String> {
    let maps = [served.spec_schema().map(|schema| &schema["properties"]), Some(&served.bundle.values)];
    maps.into_iter()
        .filter_map(|map| map?.as_object())
        .flat_map(|map| map.keys())
        .find(|key| snake_case(key) == name || *key == name)
}

/// What is valid here and in Ansible or kro, and gives another result.
#[derive(Clone, Copy, PartialEq)]
enum Slip {
    Quote,
    Indent,
    Boolean,
    Cel,
}

/// A note for each sort of slip that the bundle may have.
pub fn slips(served: &ServedKind) -> Vec<String> {
    let mut found: Vec<(Slip, Place)> = Vec::new();
    for (name, file) in served.bundle.jinja.files() {
        for tag in tags(&file.text).iter().filter(|tag| tag.kind == TagKind::Value) {
            found.extend(slip(served, file, tag, is_yaml(name)).map(|slip| (slip, file.place(tag.range.clone()))));
        }
    }
    found.extend(cel_expressions(&served.bundle).into_iter().map(|place| (Slip::Cel, place)));
    let notes = [
        (
            Slip::Quote,
            "inside a text, `quote` gives double quotes, in which a shell still runs $(…); Ansible's is `shell_quote`",
        ),
        (Slip::Indent, "a value's lines need no `indent`, which here adds spaces to the value itself; remove it"),
        (
            Slip::Boolean,
            "inside a text, a boolean is `true` and not Ansible's `True`; add `| lower` if that is meant, or else `| string | capitalize`",
        ),
        (
            Slip::Cel,
            "kro's `${…}` is only text here; write {{ spec.x }}, or {{ children.NAME.status.x }} with `after: [NAME]`",
        ),
    ];
    let note = |(slip, advice)| {
        let places = Vec::from_iter(found.iter().filter(|(one, _)| *one == slip).map(|(_, place)| place.to_string()));
        let more = if places.len() > NAMED { format!(" and {} more", places.len() - NAMED) } else { String::new() };
        (!places.is_empty()).then(|| format!("{}{more}: {advice}", places[..places.len().min(NAMED)].join(", ")))
    };
    notes.into_iter().filter_map(note).collect()
}

/// kro's `${schema.spec.x}` and `${other.status.x}`. A script may have the same text, so it is no error.
fn cel_expressions(bundle: &Bundle) -> Vec<Place> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{\s*(\w+)\.(spec|metadata|status)\.").expect("it is valid"));
    let mut places = Vec::new();
    // A template may well render kro's own kinds, whose text has such expressions.
    let sources = bundle.sources.iter().filter(|source| source.kinds.iter().all(|kind| kind.group() != "kro.run"));
    for file in sources.filter_map(|source| Some(bundle.jinja.file(source.template()?))) {
        for found in START.captures_iter(&file.text) {
            if &found[1] == "schema" || bundle.source(&found[1]).is_some() {
                places.push(file.place(found.get_match().range()));
            }
        }
    }
    places
}

fn slip(served: &ServedKind, file: &TextFile, tag: &Tag, is_yaml: bool) -> Option<Slip> {
    let text = &*file.text;
    let in_block = is_yaml && in_block_scalar(text, tag.range.start);
    let before = text[..tag.range.start].rsplit('\n').next()?.trim_end_matches(['"', '\'']).trim_end();
    let after = text[tag.range.end..].split('\n').next()?.trim_start_matches(['"', '\'']).trim_start();
    let is_whole_value = (before.is_empty() || before.ends_with([':', '-', '[', ',']))
        && (after.is_empty() || after.starts_with([':', ',', ']', '}', '#']));
    let in_text = !is_yaml || in_block || !is_whole_value;
    let has_filter =
        |name: &str| tag.tokens.windows(2).any(|pair| matches!(pair, [Token::Pipe, Token::Ident(one)] if *one == name));
    if in_block && tag.own_lines(text).is_some() && has_filter("indent") {
        Some(Slip::Indent)
    } else if in_text && has_filter("quote") {
        Some(Slip::Quote)
    } else {
        (in_text && is_boolean(served, &tag.tokens)).then_some(Slip::Boolean)
    }
}

fn is_boolean(served: &ServedKind, tokens: &[Token]) -> bool {
    if matches!(tokens, [.., Token::Pipe, Token::Ident("bool")]) {
        return true;
    }
    let [Token::Ident("spec"), fields @ ..] = tokens else { return false };
    let mut schema = served.spec_schema().unwrap_or(&Value::Null);
    let mut value = &served.bundle.values;
    for step in fields.chunks(2) {
        let [Token::Dot, Token::Ident(name)] = step else { return false };
        schema = &schema["properties"][name];
        value = &value[name];
    }
    schema["type"] == "boolean" || value.is_boolean()
}
