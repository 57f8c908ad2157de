//! CRDs that the API server would refuse, that do not fit their bundles, or that are in the wrong place.

use std::collections::BTreeSet;

use serde_json::json;

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::JsonExt;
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
        let mut problems = Vec::new();
        for (key, what, is_set) in [
            ("validations", "a rule with `root: true`", !served.bundle.root_rules.is_empty()),
            ("versions", "`versions`", !served.bundle.versions.is_empty()),
        ] {
            let message = format!("{what} goes into the CRD, and this kind's is not generated");
            problems.extend(
                is_set.then(|| document.problem(Code::ConflictingKeys, &[key.into()], message).help("move it there")),
            );
        }
        return problems;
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
        json!({"name": {"type": "string"}, "generateName": {"type": "string"}});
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
        let of_crd = project.crd(kind).map(|crd| crd.served_versions().collect());
        let versions: Option<Vec<&str>> = of_crd.or_else(|| Some(project.managed_kind(kind)?.versions()));
        if let Some(versions) = versions.filter(|versions| !versions.contains(&kind.version())) {
            let problem = place.problem(Code::UnfitCrd, format!("its CRD does not serve {kind}"));
            problems.push(problem.help(format!("use one of: {}", versions.join(", "))));
        }
    }
    problems
}

/// A note for each file that would be installed and removed with the operator, though its kind is another's.
pub fn foreign(project: &Project) -> Vec<String> {
    let note = |(file, _): &(String, Object)| {
        format!(
            "{file} defines a kind that watches.yaml does not serve; if it is another project's, move it to {VENDOR}, or an uninstall would delete it"
        )
    };
    let mut notes = Vec::from_iter(project.own_crds().filter(|(_, crd)| !project.must_bring(crd)).map(note));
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
        let is_of_first_release =
            served.bundle.versions.is_empty() && crd["spec"] == generate::crd_of_first_release(served)["spec"];
        let is_stale = !is_of_first_release && crd["spec"] != generate::crd(served)["spec"];
        return is_stale.then(|| Diagnostic::new(Code::StaleCrd, file, message).help(GENERATE));
    }
    let Some(version) = served.crd_version().filter(|version| version["served"] != false) else {
        return problem(format!("this CRD does not serve {kind}"), "add that version, or change watches.yaml");
    };
    if version["subresources"]["status"].is_null() {
        return problem("this CRD has no status subresource".into(), "add `subresources: {status: {}}` to its version");
    }
    let wanted = json!({"properties": {"status": generate::status_schema(served)}});
    let lost = schema::dropped_fields(&wanted, &version["schema"]["openAPIV3Schema"]);
    let help = "give its status `type: object` and `x-kubernetes-preserve-unknown-fields: true`, with no properties";
    problem(format!("this CRD would prune {}", lost.join(", ")), help).filter(|_| !lost.is_empty())
}

/// The ways in which a hand-written CRD would lose data between its versions, or undo a rename.
pub fn losses(served: &ServedKind) -> Vec<Diagnostic> {
    let is_hand_written = served.has_own_crd() && !generate::is_generated(served);
    let Some((file, crd)) = served.crd.as_ref().filter(|_| is_hand_written) else { return Vec::new() };
    let mut problems = Vec::new();
    let mut report =
        |message: String, help: &str| problems.push(Diagnostic::new(Code::UnfitCrd, file, message).help(help));
    let in_use = crd.list("/spec/versions").iter().filter(|one| one["served"] != false || one["storage"] == true);
    let in_use = Vec::from_iter(in_use.map(|one| (one.field("name"), one.at("/schema/openAPIV3Schema"))));
    for (name, actual) in in_use.iter().filter(|_| !schema::has_conversion(crd)) {
        let lost = BTreeSet::from_iter(in_use.iter().flat_map(|(_, other)| schema::dropped_fields(other, actual)));
        if !lost.is_empty() {
            let message = format!(
                "a resource that passes through the version {name} would lose {}",
                Vec::from_iter(lost).join(", ")
            );
            report(
                message,
                "give every version the same schema, with the fields of all, and list old names under `renamed`",
            );
        }
    }
    let Some(spec) = served.spec_schema() else { return problems };
    for rename in &served.bundle.renames {
        let Some((key, group)) = rename.new.split_last() else { continue };
        let is_required = schema::field_at(spec, group).list("/required").iter().any(|name| name == key);
        if is_required || !schema::field_at(spec, &rename.new)["default"].is_null() {
            let message =
                format!("spec.{} is required or has a default, so its old name cannot work", rename.new.join("."));
            report(message, "remove that from the CRD; a default can go in values.yaml");
        }
        for name in rename.names() {
            let wanted = name.iter().rev().fold(json!({}), |inner, key| json!({"properties": {key: inner}}));
            if !schema::dropped_fields(&json!({"properties": {"spec": wanted}}), &json!({"properties": {"spec": spec}}))
                .is_empty()
            {
                report(
                    format!("this CRD would prune spec.{}, which `renamed` names", name.join(".")),
                    "add that field",
                );
            }
        }
    }
    problems
}
