//! A CRD in `crds/` that does not fit its bundle.

use serde_json::Value;

use crate::model::diagnostic::{Code, Diagnostic};
use crate::project::{Project, ServedKind};
use crate::tools::generate;

const GENERATE: &str = "run `yopctl generate crds --out crds`";

pub fn check(project: &Project, served: &ServedKind) -> Option<Diagnostic> {
    let kind = &served.kind;
    let Some((file, crd)) = &served.crd else {
        // A project that keeps no CRDs at all prints them when it needs them.
        let is_missed = !project.crds.is_empty() && served.bundle.spec.is_some();
        return is_missed
            .then(|| Diagnostic::new(Code::StaleCrd, "crds", format!("there is no CRD of {kind}")).help(GENERATE));
    };
    let problem = |message: String, help: &str| Some(Diagnostic::new(Code::UnfitCrd, file, message).help(help));
    if !generate::is_hand_written(served) {
        let message = format!("this CRD is stale: it is not what {} gives now", served.bundle.document.file.name);
        let is_stale = crd["spec"] != generate::crd(served)["spec"];
        return is_stale.then(|| Diagnostic::new(Code::StaleCrd, file, message).help(GENERATE));
    }
    let Some(version) = served.crd_version().filter(|version| version["served"] != false) else {
        return problem(format!("this CRD does not serve {kind}"), "add that version, or change watches.yaml");
    };
    if version["subresources"]["status"].is_null() {
        return problem("this CRD has no status subresource".into(), "add `subresources: {status: {}}` to its version");
    }
    let mut lost = Vec::new();
    let wanted = serde_json::json!({"properties": {"status": generate::status_schema(served)}});
    pruned(&wanted, &version["schema"]["openAPIV3Schema"], "", &mut lost);
    let help = "give its status `type: object` and `x-kubernetes-preserve-unknown-fields: true`, with no properties";
    problem(format!("this CRD would prune {}", lost.join(", ")), help).filter(|_| !lost.is_empty())
}

/// The fields that `wanted` has and that the server would drop under `actual`.
fn pruned(wanted: &Value, actual: &Value, at: &str, lost: &mut Vec<String>) {
    let is_open = |schema: &Value| {
        schema["x-kubernetes-preserve-unknown-fields"] == true || !schema["additionalProperties"].is_null()
    };
    if wanted["items"].is_object() {
        pruned(&wanted["items"], &actual["items"], &format!("{at}[]"), lost);
    }
    for (name, field) in wanted["properties"].as_object().into_iter().flatten() {
        let here = format!("{at}.{name}").trim_start_matches('.').to_owned();
        match actual["properties"].get(name) {
            Some(inner) => pruned(field, inner, &here, lost),
            None => lost.extend((!is_open(actual)).then_some(here)),
        }
    }
    lost.extend((is_open(wanted) && !is_open(actual)).then(|| format!("the other fields of {at}")));
}
