//! The least RBAC that a project needs, from the text of its templates.

mod delegation;
mod grants;
mod kept;

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::crds::crds_to_install;
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::project::{Bundle, Project, ServedKind, Source, VENDOR};

use delegation::delegation;
use grants::{Grants, Reach};

pub use kept::{KeptRules, is_for_people, is_for_the_lease};

const READ: [&str; 3] = ["get", "list", "watch"];
/// Server-side apply is a patch, and needs `create` too for an object that is not there.
const MANAGE: [&str; 6] = ["get", "list", "watch", "create", "patch", "delete"];

/// The rules of an operator's roles. The chart makes the roles from them.
#[derive(Serialize)]
pub struct Permissions {
    /// For an operator that serves all namespaces.
    pub everywhere: Vec<Value>,
    /// For one that is limited to some: what it needs in the whole cluster all the same.
    pub cluster: Vec<Value>,
    /// And what it needs in each of them.
    pub namespace: Vec<Value>,
    /// What `everywhere` has beyond `cluster`.
    #[serde(skip)]
    pub beyond_cluster: Vec<Value>,
    /// For the people who may view a namespace.
    pub view: Vec<Value>,
    /// For those who may edit it.
    pub edit: Vec<Value>,
}

/// The kinds of a bundle's inputs, and those that its charts look up.
fn read_kinds(bundle: &Bundle) -> impl Iterator<Item = Gvk> {
    let looked_up = bundle.charts().flat_map(|source| source.looked_up_kinds().iter().cloned());
    bundle.inputs.iter().map(|input| input.kind.clone()).chain(looked_up)
}

/// A note for each kind whose name in RBAC rules is only a guess.
pub fn guessed_plurals(project: &Project) -> Vec<String> {
    let bundles = project.served_kinds.iter().map(|served| &served.bundle);
    let kinds =
        Vec::from_iter(bundles.flat_map(|bundle| bundle.all_kinds().into_iter().cloned().chain(read_kinds(bundle))));
    let kinds = Vec::from_iter(kinds.into_iter().chain(project.served_kinds.iter().map(|served| served.kind.clone())));
    let note = |kind: &Gvk| {
        format!(
            "the plural `{}` of {} is a guess; put its CRD in {VENDOR}, or give its `plural` under `kinds` or on its input",
            project.plural(kind),
            kind.qualified()
        )
    };
    BTreeSet::from_iter(kinds.iter().filter(|kind| project.known_plural(kind).is_none()).map(note))
        .into_iter()
        .collect()
}

/// What the project needs, and a warning for each grant that is a guess or lets the operator gain more. `kept` is
/// granted too.
pub fn permissions(project: &Project, kept: &[KeptRules]) -> (Permissions, Vec<String>) {
    let mut grants = Grants::default();
    let mut warnings = guessed_plurals(project);
    for served in &project.served_kinds {
        needs(project, served, &mut grants);
        delegation(served, &mut grants, &mut warnings);
    }
    let needed = grants.clone();
    kept.iter().for_each(|rules| rules.add_to(&mut grants, &needed, project));
    warnings.dedup();
    let [view, edit] = for_people(project).map(|grants| grants.rules(|_| true));
    let permissions = Permissions {
        everywhere: grants.rules(|_| true),
        cluster: grants.rules(|reach| reach == Reach::Cluster),
        namespace: grants.rules(|reach| reach == Reach::Watched),
        beyond_cluster: grants.rules(|reach| reach != Reach::Cluster),
        view,
        edit,
    };
    (permissions, warnings)
}

/// What it takes to serve one kind.
fn needs(project: &Project, served: &ServedKind, grants: &mut Grants) {
    let mut on = |kind: &Gvk, suffix: &str, verbs: &[&str]| {
        grants.add(kind.group(), &(project.plural(kind) + suffix), &[], project.scope(kind).into(), verbs);
    };
    on(&served.kind, "", &READ);
    if served.manages_status() {
        // This is for the finalizer, which an earlier version of the bundle may have left even if this one needs none.
        on(&served.kind, "", &["patch"]);
        on(&served.kind, "/status", &["patch"]);
        // Admission checks this before it lets an owner reference block its owner's deletion.
        on(&served.kind, "/finalizers", &["update"]);
    }
    if served.bundle.sources.iter().any(Source::has_result) {
        on(&Gvk::new("v1", "Pod"), "", &["list"]);
    }
    served.bundle.all_kinds().into_iter().for_each(|kind| on(kind, "", &MANAGE));
    read_kinds(&served.bundle).for_each(|kind| on(&kind, "", &READ));
    if served.bundle.reads_capabilities() {
        // These are what changes the kinds that a cluster serves.
        for kind in kinds::api_extensions() {
            grants.add(kind.group(), &project.plural(&kind), &[], Reach::Unlimited, &["list", "watch"]);
        }
    }
    grants.add("", "events", &[], served.scope().into(), &["create"]);
}

/// What `view` and what `edit` gain. A kind without a namespace is left out, as those roles are about one namespace.
/// Nobody may write a status, since that could make a Job run again.
fn for_people(project: &Project) -> [Grants; 2] {
    let mut view = Grants::default();
    let mut edit = Grants::default();
    for crd in crds_to_install(project, false).iter().filter(|crd| crd.text("/spec/scope") == "Namespaced") {
        let group = crd.text("/spec/group");
        let plural = crd.text("/spec/names/plural");
        if !project.must_bring(crd) {
            continue;
        }
        view.add(group, plural, &[], Reach::Watched, &READ);
        view.add(group, &format!("{plural}/status"), &[], Reach::Watched, &["get"]);
        edit.add(group, plural, &[], Reach::Watched, &["create", "update", "patch", "delete", "deletecollection"]);
        if crd.list("/spec/versions").iter().any(|version| version["subresources"]["scale"].is_object()) {
            view.add(group, &format!("{plural}/scale"), &[], Reach::Watched, &["get"]);
            edit.add(group, &format!("{plural}/scale"), &[], Reach::Watched, &["update", "patch"]);
        }
    }
    [view, edit]
}
