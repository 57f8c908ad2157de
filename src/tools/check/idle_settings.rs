//! Settings that are valid, but will most likely never have an effect.

use serde_json::Value;

use crate::model::json::JsonExt;
use crate::model::wording::suggest;
use crate::project::{Bundle, StatusField};

pub fn notes(bundle: &Bundle) -> Vec<String> {
    let file = &bundle.document.file.name;
    unwritten_fields(bundle)
        .chain(keys_without_braces(&bundle.document.value))
        .map(|note| format!("{file}: {note}"))
        .collect()
}

/// The rules of `finished` that read a status field which the bundle never writes. Such a rule may be meant for the
/// status that an earlier operator has left, so it is no error.
fn unwritten_fields(bundle: &Bundle) -> impl Iterator<Item = String> {
    let written = || bundle.status.iter().map(|field| field.name.as_str());
    bundle.document.value.list("/finished").iter().filter_map(move |rule| {
        let path = rule.field("path").trim_start_matches(['{', '$']).strip_prefix(".status.")?;
        let field = path.split(['.', '[', '}']).next()?;
        (!written().chain(StatusField::SET_BY_YOP).any(|name| name == field)).then(|| {
            format!("`finished` reads status.{field}, which this bundle never writes; {}", suggest(field, written()))
        })
    })
}

fn keys_without_braces(written: &Value) -> impl Iterator<Item = String> {
    [("secrets", "rotateKey"), ("children", "onceKey")].into_iter().flat_map(move |(section, key)| {
        written[section].as_object().into_iter().flatten().filter_map(move |(name, entry)| {
            let text = entry.field(key);
            let is_chain =
                ["spec.", "metadata.", "inputs.", "vars.", "secrets."].iter().any(|start| text.starts_with(start));
            (is_chain && !text.contains("{{"))
                .then(|| format!("{section}.{name}.{key} is plain text, and never changes; write \"{{{{ {text} }}}}\""))
        })
    })
}
