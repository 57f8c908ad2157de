//! CRDs that the API server would refuse, that do not fit their bundles, or that are in the wrong place.

use serde_json::Value;

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::object::Object;
use crate::model::path::dotted;
use crate::model::schema;
use crate::project::{Project, ServedKind, VENDOR};
use crate::tools::generate;

const GENERATE: &str = "run `yopctl generate crds --out crds`";

/// Why the API server would refuse the CRD that the bundle gives.
pub fn refusals(served: &ServedKind) -> Vec<Diagnostic> {
    let document = &served.bundle.document;
    if !generate::is_generated(served) {
        let message = "a rule with `root: true` goes into the CRD, and this kind's is not generated";
        let problem = document.problem(Code::ConflictingKeys, &["validations".into()], message).help("move it there");
        return Vec::from_iter((!served.bundle.root_rules.is_empty()).then_some(problem));
    }
    let explain = |violation: schema::Violation| {
        let field = if violation.at.is_empty() { "the CRD".to_owned() } else { dotted(&violation.at) };
        let message = format!("the API server would refuse {field}: {}", violation.message);
        let is_whole_spec = violation.at.len() <= 1 && !document.value["validations"].is_null();
        let at = if is_whole_spec { vec!["validations".into()] } else { violation.at };
        Diagnostic { help: violation.help, ..document.problem(Code::InvalidSchema, &at, message) }
    };
    let mut root = generate::crd(served)["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    // This is all that the server shows a rule of the metadata.
    root["properties"]["metadata"]["properties"] =
        serde_json::json!({"name": {"type": "string"}, "generateName": {"type": "string"}});
    schema::refusals(&root).into_iter().map(explain).collect()
}

/// The kinds of children and inputs whose CRD is at hand, and does not serve the version that the bundle uses.
pub fn unserved_versions(project: &Project, served: &ServedKind) -> Vec<Diagnostic> {
    let bundle = &served.bundle;
    let of_sources = bundle
        .sources
        .iter()
        .flat_map(|source| source.kinds.iter().map(|kind| (kind, bundle.place_of(source, &kind.kind))));
    let of_inputs = bundle
        .inputs
        .iter()
        .map(|input| (&input.kind, bundle.document.place(&["inputs".into(), input.name.as_str().into()])));
    let mut problems = Vec::new();
    for (kind, place) in of_sources.chain(of_inputs) {
        let listed = project.crd(kind).and_then(|crd| crd["spec"]["versions"].as_array());
        let of_crd = listed.map(|all| {
            all.iter().filter(|one| one["served"] != false).filter_map(|one| one["name"].as_str()).collect()
        });
        let versions: Option<Vec<&str>> = of_crd.or_else(|| Some(vec![project.managed_kind(kind)?.kind.version()]));
        if let Some(versions) = versions.filter(|versions| !versions.contains(&kind.version())) {
            let problem = place.problem(Code::UnfitCrd, format!("its CRD does not serve {kind}"));
            problems.push(problem.help(format!("use one of: {}", versions.join(", "))));
        }
    }
    problems
}

/// A note for each file that would be installed and removed with the operator, though its kind is another's.
pub fn foreign(project: &Project) -> Vec<String> {
    let is_served =
        |crd: &Object| project.served_kinds.iter().any(|served| served.has_own_crd() && crd.defines(&served.kind));
    let note = |(file, _): &(String, Object)| {
        format!(
            "{file} defines a kind that watches.yaml does not serve; if it is another project's, move it to {VENDOR}, or an uninstall would delete it"
        )
    };
    let mut notes = Vec::from_iter(project.own_crds().filter(|(_, crd)| !is_served(crd)).map(note));
    notes.dedup();
    notes
}

pub fn check(project: &Project, served: &ServedKind) -> Option<Diagnostic> {
    let kind = Some(&served.kind).filter(|_| served.has_own_crd())?;
    let Some((file, crd)) = &served.crd else {
        // A project that keeps no CRDs at all prints them when it needs them.
        let is_missed = project.own_crds().next().is_some() && served.bundle.spec.is_some();
        return is_missed
            .then(|| Diagnostic::new(Code::StaleCrd, "crds", format!("there is no CRD of {kind}")).help(GENERATE));
    };
    let problem = |message: String, help: &str| Some(Diagnostic::new(Code::UnfitCrd, file, message).help(help));
    if generate::is_generated(served) {
        let message = format!("this CRD is stale: it is not what {} gives now", served.bundle.document.file.name);
        let is_stale =
            [generate::crd, generate::crd_of_first_release].iter().all(|make| crd["spec"] != make(served)["spec"]);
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
