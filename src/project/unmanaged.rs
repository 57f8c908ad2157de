//! `manageStatus: false`: the keys of bundle.yaml that cannot work where yop never writes to the parent.

use serde_json::Value;

use super::bundle::Bundle;
use super::document::at;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::path::Segment;

const STATUS: &str = "the parent's status";
const FINALIZER: &str = "a finalizer on the parent";

pub fn refusals(bundle: &Bundle, kind: &Gvk) -> Vec<Diagnostic> {
    let written = &bundle.document.value;
    let mut found: Vec<(Vec<Segment>, String, &str)> = Vec::new();
    // The CRD of a custom kind may still be made from a bundle's `spec`.
    let has_crd = !kinds::is_builtin(kind) && bundle.spec.is_some();
    for key in ["status", "conditions", "finished", "scale"].into_iter().filter(|key| !written[key].is_null()) {
        found.push((at![key].into(), key.to_owned(), STATUS));
    }
    for key in
        ["spec", "validations", "versions", "renamed"].into_iter().filter(|key| !has_crd && !written[key].is_null())
    {
        found.push((at![key].into(), key.to_owned(), "a CRD of yop's"));
    }
    let mut entries = vec![(at!["childDefaults"].to_vec(), &written["childDefaults"])];
    for (name, child) in written["children"].as_object().into_iter().flatten() {
        entries.push((at!["children", name.as_str()].into(), child));
        let objects = child.list("/objects").iter().enumerate();
        entries.extend(objects.map(|(index, entry)| (at!["children", name.as_str(), "objects", index].into(), entry)));
    }
    for (here, settings) in entries {
        for (key, value, needs) in [
            ("update", Value::from("once"), STATUS),
            ("hook", Value::from("delete"), FINALIZER),
            ("ownerReference", Value::from(false), FINALIZER),
        ] {
            if settings[key] == value {
                found.push((at![&here[..]; key], format!("{key}: {}", value.to_string().trim_matches('"')), needs));
            }
        }
    }
    let explain = |(at, setting, needs): (Vec<Segment>, String, &str)| {
        let message = format!("`{setting}` needs {needs}, and {} has `manageStatus: false`", kind.qualified());
        let help = "remove it, or render a resource of your own kind and put this in that kind's bundle";
        bundle.document.problem(Code::ConflictingKeys, &at, message).help(help)
    };
    found.into_iter().map(explain).collect()
}
