//! Variables and fields that a bundle reads and that can never be there.

use std::collections::BTreeSet;

use serde_json::Value;

use super::habits::instead_of_variable;
use crate::jinja::{Reference, is_helper};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::schema::FieldPath;
use crate::model::wording::{did_you_mean, suggest};
use crate::project::{Bundle, LATER_VARIABLES, ServedKind, Source, VARIABLES};

/// A message and its help.
type Finding = (String, String);

pub fn check(served: &ServedKind) -> Vec<Diagnostic> {
    let assigned = served.bundle.jinja.assigned_names();
    let judge = |reference: Reference| {
        let in_helper = reference.file.as_deref().is_some_and(is_helper);
        // A helper may be handed any variable, even another `spec`.
        let (message, help) = match in_helper && assigned.contains(&reference.names[0]) {
            true => return None,
            false => finding(served, &reference, &assigned)?,
        };
        Some(reference.place.problem(Code::UnknownVariable, message).help(help))
    };
    let unused = unused_helpers(&served.bundle);
    let is_used = |reference: &Reference| reference.file.as_ref().is_none_or(|file| !unused.contains(file));
    served.bundle.jinja.references().into_iter().filter(is_used).filter_map(judge).collect()
}

fn finding(
    served: &ServedKind,
    Reference { names, file, .. }: &Reference,
    assigned: &BTreeSet<String>,
) -> Option<Finding> {
    let bundle = &served.bundle;
    let variable = names[0].as_str();
    let among = |known: Vec<&str>, section: &str| {
        let name = names.get(1).filter(|name| !known.contains(&name.as_str()))?;
        Some((format!("`{variable}.{name}` is not in {section}"), suggest(name, known)))
    };
    let template = bundle.sources.iter().find(|template| file.is_some() && template.template() == file.as_deref());
    match variable {
        "spec" => unknown_field(served, names).or_else(|| misspelt_value(served, names)),
        "inputs" => among(bundle.inputs.iter().map(|input| input.name.as_str()).collect(), "`inputs`"),
        "secrets" => among(bundle.secrets.iter().map(|secret| secret.name.as_str()).collect(), "`secrets`"),
        _ if bundle.has_let(variable) || (assigned.contains(variable) && LATER_VARIABLES.contains(&variable)) => None,
        "previousSecrets" => {
            let rotating = bundle.secrets.iter().filter(|secret| secret.rotate_key.is_some());
            among(rotating.map(|secret| secret.name.as_str()).collect(), "the `secrets` that have a `rotateKey`")
        }
        "certificates" => among(bundle.certificates.iter().map(|one| one.name.as_str()).collect(), "`certificates`")
            .or_else(|| {
                let parts = ["cert", "key", "ca"];
                let part = names.get(2).filter(|part| !parts.contains(&part.as_str()))?;
                Some((format!("a certificate has no `{part}`"), suggest(part, parts)))
            }),
        "cluster" => among(vec!["version", "has"], "what yop knows of the cluster"),
        "object" if !served.manages_status() => None,
        "results" => {
            let with_result = bundle.sources.iter().filter(|source| source.has_result());
            among(with_result.map(|source| source.name.as_str()).collect(), "the `children` that have `result`")
                .or_else(|| {
                    let name = names.get(1)?;
                    template
                        .filter(|template| !bundle.sees_result(template, name))
                        .map(|template| unseen(template, name))
                })
        }
        "children" | "childLists" => {
            among(bundle.sources.iter().map(|template| template.name.as_str()).collect(), "templates/").or_else(|| {
                let template = template.filter(|template| !template.is_hook())?;
                let name = names.get(1)?;
                (!template.after.contains(name)).then(|| unseen(template, name))
            })
        }
        _ => {
            let known = || VARIABLES.into_iter().chain(bundle.lets.iter().map(|(name, _)| name.as_str()));
            let is_jinjas = ["loop", "caller", "self", "super", "varargs", "kwargs"].contains(&variable);
            // An imported helper may have an argument that only another bundle gives it.
            let is_imported = file.as_ref().is_some_and(|file| bundle.imported.contains(file));
            // A name that any template sets is known: templates include one another, and a branch may set it.
            let is_unknown =
                !is_jinjas && !is_imported && !known().any(|name| name == variable) && !assigned.contains(variable);
            let help = || instead_of_variable(served, variable).unwrap_or_else(|| suggest(variable, known()));
            is_unknown.then(|| (format!("there is no variable `{variable}`"), help()))
        }
    }
}

fn unseen(template: &Source, name: &str) -> Finding {
    let help = format!("add `{}: {{after: [{name}]}}` under `children` in bundle.yaml", template.name);
    (format!("this template does not see `{name}`"), help)
}

/// The imported helpers that nothing in the bundle names, however indirectly. They may be meant for another bundle.
fn unused_helpers(bundle: &Bundle) -> BTreeSet<&String> {
    let mut unused = BTreeSet::from_iter(&bundle.imported);
    let mut texts = vec![&*bundle.document.file.text];
    texts.extend(bundle.jinja.files().filter(|(name, _)| !unused.contains(name)).map(|(_, file)| &*file.text));
    while let Some(text) = texts.pop() {
        let named = unused.extract_if(.., |name| text.contains(name.as_str()));
        texts.extend(named.map(|name| &*bundle.jinja.file(name).text));
    }
    unused
}

/// With no schema any field may exist, so only one that is a single slip away from a key of values.yaml is reported.
fn misspelt_value(served: &ServedKind, names: &[String]) -> Option<Finding> {
    let mut values = Some(&served.bundle.values)
        .filter(|_| served.spec_schema().is_none_or(|schema| schema["properties"].is_null()))?;
    for (depth, name) in names.iter().enumerate().skip(1) {
        let Some(inner) = values.get(name) else {
            let meant = values.as_object()?.keys().find(|key| key.len() > 2 && strsim::osa_distance(key, name) == 1)?;
            let help = format!("did you mean `{meant}`? If not, give it a default there");
            return Some((format!("`{}` is not in values.yaml", names[..=depth].join(".")), help));
        };
        values = inner;
    }
    None
}

/// The first name in the chain that neither the schema, values.yaml nor `overrideValues` has.
fn unknown_field(served: &ServedKind, names: &[String]) -> Option<Finding> {
    let is_read = |old: &FieldPath| names.get(1..).is_some_and(|path| path.starts_with(old));
    if let Some(rename) = served.bundle.renames.iter().find(|rename| rename.old.iter().any(is_read)) {
        let message = format!("`{}` is an old name, which templates do not see", names.join("."));
        return Some((message, format!("use `spec.{}`", rename.new.join("."))));
    }
    let mut schema = served.spec_schema()?;
    let mut values = [&served.bundle.values, &served.overrides];
    for (depth, name) in names.iter().enumerate().skip(1) {
        let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true;
        let declared =
            schema["properties"].get(name).or(schema.get("additionalProperties").filter(|inner| inner.is_object()));
        match declared {
            Some(inner) => {
                schema = inner;
                values = values.map(|values| &values[name]);
            }
            None if is_open || values.iter().any(|values| values.get(name).is_some()) => return None,
            None => {
                let known = [&schema["properties"]].into_iter().chain(values).filter_map(Value::as_object);
                let known: BTreeSet<&str> = known.flat_map(|map| map.keys()).map(String::as_str).collect();
                let help = did_you_mean(name, known);
                let help = help.unwrap_or_else(|| "declare it under `spec` in bundle.yaml".to_owned());
                return Some((
                    format!("`{}` is not in the schema, so no resource can set it", names[..=depth].join(".")),
                    help,
                ));
            }
        }
    }
    None
}
