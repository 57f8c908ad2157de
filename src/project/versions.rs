//! `versions` and `renamed`: how a kind changes while its older clients go on working.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::compiler::Compiler;
use super::document::at;
use super::manifest::{Manifest, Version};
use crate::model::diagnostic::Code;
use crate::model::names::is_api_word;
use crate::model::schema::{FieldPath, Rename, cel_name, field_at};
use crate::model::wording::suggest;

pub(super) fn versions(compiler: &mut Compiler, manifest: &Manifest) -> BTreeMap<String, Version> {
    for name in manifest.versions.keys().filter(|name| !is_api_word(name)) {
        let help = "write a lower-case word, such as v1alpha1";
        compiler.report(Code::InvalidValue, &at!["versions", name.as_str()], format!("`{name}` is no version"), help);
    }
    manifest.versions.iter().map(|(name, version)| (name.clone(), version.unwrap_or_default())).collect()
}

/// `spec` is the bundle's schema. A rename with a fault is left out.
pub(super) fn renames(compiler: &mut Compiler, manifest: &Manifest, spec: Option<&Value>) -> Vec<Rename> {
    let mut renames: Vec<Rename> = Vec::new();
    for (written, target) in compiler.document.in_order("renamed", manifest.renamed.clone()) {
        let [old, new] = [&written, &target].map(|text| FieldPath::from_iter(text.split('.').map(str::to_owned)));
        let fault = path_fault(&old, &new, &renames).or_else(|| schema_fault(spec?, &old, &new));
        if let Some((message, help)) = fault {
            compiler.report(Code::InvalidValue, &at!["renamed", written.as_str()], message, help);
        } else if let Some(same) = renames.iter_mut().find(|other| other.new == new) {
            same.old.push(old);
        } else {
            renames.push(Rename { new, old: vec![old] });
        }
    }
    renames
}

/// A message and its help.
type Fault = (String, String);

fn path_fault(old: &FieldPath, new: &FieldPath, earlier: &[Rename]) -> Option<Fault> {
    if let Some(path) =
        [old, new].into_iter().find(|path| path.iter().any(|key| key.is_empty() || cel_name(key).is_none()))
    {
        let help = "write keys with dots between them, such as ingress.host; a field inside a list cannot be renamed";
        return Some((format!("`{}` is not a path in the spec", path.join(".")), help.to_owned()));
    }
    let overlap = |a: &FieldPath, b: &FieldPath| a.starts_with(b) || b.starts_with(a);
    let others = earlier.iter().flat_map(|other| other.old.iter().chain((other.new != *new).then_some(&other.new)));
    let (a, b) =
        others.flat_map(|other| [(old, other), (new, other)]).chain([(old, new)]).find(|(a, b)| overlap(a, b))?;
    let help = "lead each old name straight to the present one, and rename either a group or its fields";
    Some((format!("`{}` and `{}` overlap", a.join("."), b.join(".")), help.to_owned()))
}

fn schema_fault(spec: &Value, old: &FieldPath, new: &FieldPath) -> Option<Fault> {
    if !field_at(spec, old).is_null() {
        let help = "remove it there, as yop adds it to the CRD itself; the form is `old: new`";
        return Some((format!("`{}` is still a field of `spec`", old.join(".")), help.to_owned()));
    }
    if let Some(depth) = (0..new.len()).find(|depth| field_at(spec, &new[..=*depth]).is_null()) {
        let known = field_at(spec, &new[..depth])["properties"].as_object().into_iter().flat_map(Map::keys);
        return Some((
            format!("`spec` has no field `{}`", new.join(".")),
            suggest(&new[depth], known.map(String::as_str)),
        ));
    }
    let is_no_group =
        |field: &Value| !field.is_null() && (field["type"] != "object" || !field["additionalProperties"].is_null());
    let blocked = (1..old.len()).find(|length| is_no_group(field_at(spec, &old[..*length])))?;
    let message =
        format!("`{}` is no group of fields, so it cannot hold `{}`", old[..blocked].join("."), old.join("."));
    Some((message, "a name cannot be used again for another type; choose a new one".to_owned()))
}
