//! `yopctl diff`.

mod summary;

use std::collections::BTreeMap;
use std::path::PathBuf;

use futures::{StreamExt, stream};
use jiff::Timestamp;

use crate::cli::files::read_resources;
use crate::cli::flags::{ClusterArgs, ProjectArgs, dns_label};
use crate::cli::outcome::{CommandError, CommandResult, note};
use crate::cluster::{ApiResource, ChildLists, Cluster, Collection, block_on, rehearse};
use crate::host::terminal::progress;
use crate::model::api_error::ApiErrorKind;
use crate::model::identity::{ObjectRef, Scope};
use crate::model::json::{merge, take};
use crate::model::marks;
use crate::model::object::Object;
use crate::project::{Project, ServedKind};
use crate::reconcile::{Mode, PLACEHOLDER_UID, Setup, Start, UnknownRendering};
use crate::tools::diff::Change;
use crate::tools::reach::Reach;
use crate::tools::schema_effects::CrdChange;
use summary::{Summary, place, show};

/// Resources that are compared at once.
const PARALLEL: usize = 16;

/// Show what would change in the cluster, without changing it
#[derive(clap::Args)]
#[command(after_help = "It exits with 0 if nothing would change, 1 if something would, and 2 on an error.

Examples:
  yopctl diff shop.yaml
  yopctl diff --context production")]
pub struct Args {
    /// Files with resources; - is stdin [default: every resource in the cluster]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Compare only this namespace; with files, the namespace of a resource that names none
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let compared = project.load().and_then(|project| block_on(compare_all(&project, args)));
    let summary = compared.and_then(|summary| show(&summary).map(|()| summary));
    let summary = summary.map_err(|failure| CommandError { code: 2, ..failure })?;
    if summary.has_errors() {
        Err(CommandError { code: 2, ..CommandError::reported() })
    } else if summary.has_changes() {
        Err(CommandError::reported())
    } else {
        Ok(())
    }
}

async fn compare_all(project: &Project, args: &Args) -> CommandResult<Summary> {
    let cluster = args.cluster.connect().await?;
    let mut summary = Summary::default();
    let mut resources = Vec::new();
    let mut former = Vec::new();
    let namespace = args.namespace.as_deref();
    let given = read_resources(project, &args.files, namespace.unwrap_or(cluster.connection.default_namespace()))?;
    for served in &project.served_kinds {
        let found = served_today(&cluster, served).await?;
        for (_, resource) in given.iter().filter(|(own, _)| std::ptr::eq(*own, served)) {
            let live = match &found {
                Some(found) => cluster.get(&ObjectRef::at(&found.kind, &resource.key())).await?,
                None => None,
            };
            resources.push((served, as_applied(served, resource.clone(), live)));
        }
        match found {
            _ if !args.files.is_empty() => {}
            None => note(&format!("the cluster does not serve {}; install its CustomResourceDefinition", served.kind)),
            Some(found) if namespace.is_some() && found.scope == Scope::Cluster => {}
            Some(found) => {
                let change = CrdChange::new(project, served, cluster.definition(&found.kind).await.ok().flatten());
                let mut live = cluster.list(&Collection::new(found, namespace, &served.selector)).await?;
                if let Some(change) = change {
                    summary.add_effects(served, &change, &mut live);
                }
                resources.extend(live.into_iter().map(|resource| (served, resource)));
            }
        }
    }
    let lists_by_kind = Vec::from_iter(project.served_kinds.iter().map(|served| (served, ChildLists::new(namespace))));
    for (served, child_lists) in lists_by_kind.iter().filter(|_| args.files.is_empty()) {
        let mut unlisted = child_lists.parents(&cluster, served).await?;
        for (_, resource) in resources.iter().filter(|(own, _)| std::ptr::eq(*own, *served)) {
            unlisted.remove(&resource.key());
        }
        let targets = unlisted.iter().map(|key| ObjectRef::at(&served.kind, key));
        for target in targets.filter(|target| namespace.is_none() || target.namespace.as_deref() == namespace) {
            former.extend(as_former(served, &target, cluster.get(&target).await?));
        }
    }
    former.extend(resources.iter().filter_map(|(served, one)| as_former(served, &one.reference(), Some(one.clone()))));
    resources.retain(|(served, resource)| is_compared(served, resource));
    let starts =
        resources.into_iter().map(|(served, resource)| (served, Start::new(served, resource, Timestamp::now())));
    let starts = Vec::from_iter(starts.chain(former));
    let count = starts.len();
    let mut results = stream::iter(starts)
        .map(async |(served, start)| {
            let found = lists_by_kind.iter().find(|(own, _)| args.files.is_empty() && std::ptr::eq(*own, served));
            let child_lists = found.map(|(_, lists)| lists);
            let setup = Setup::new(project, served, Mode::PREVIEW);
            (served, start.parent.clone(), compare(&cluster, child_lists, setup, start).await)
        })
        .buffered(PARALLEL);
    let mut reaches = BTreeMap::new();
    while let Some((served, parent, (changes, errors))) = results.next().await {
        if let Some(rollout) = served.rollout.as_ref().filter(|_| args.files.is_empty()) {
            let reach = reaches.entry(&served.kind).or_insert_with(|| Reach::new(rollout));
            reach.add(&parent, !changes.is_empty() || !errors.is_empty());
        }
        summary.add(&parent.id(), changes, errors);
        progress(&format!("Compared {} of {count} resources", summary.compared));
    }
    summary.rollouts = reaches.iter().map(|(kind, reach)| (kind.kind.clone(), reach.lines())).collect();
    Ok(summary)
}

/// The kind at a version that both the cluster and the project have. It is `None` if the cluster has no such kind,
/// as before a first install.
async fn served_today(cluster: &Cluster, served: &ServedKind) -> CommandResult<Option<ApiResource>> {
    match cluster.discovery.resource_at_any_version(&served.kind).await {
        Ok(found) if served.versions().contains(&found.kind.version()) => Ok(Some(found)),
        Ok(other) => {
            let (wanted, has) = (&served.kind, other.kind.version());
            let help =
                format!("keep {has} under `versions` in bundle.yaml, or in your own CRD, or change watches.yaml");
            Err(CommandError::new(format!(
                "the cluster does not serve {wanted}, only {has}, so nothing can be compared\n  help: {help}"
            )))
        }
        Err(error) if error.kind == ApiErrorKind::NotServed => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// For a kind that others own: the reconcile that would remove the children of a parent that is gone, or that no longer
/// matches the selector. It is `None` for any other parent.
fn as_former<'a>(served: &'a ServedKind, target: &ObjectRef, found: Option<Object>) -> Option<(&'a ServedKind, Start)> {
    let parent = Start::former_parent(served, target, found, Timestamp::now())?;
    Some((served, Start { is_former: true, ..Start::new(served, parent, Timestamp::now()) }))
}

/// The resource as it would be after `kubectl apply`.
fn as_applied(served: &ServedKind, mut resource: Object, live: Option<Object>) -> Object {
    let Some(mut live) = live else {
        take(resource.edit(), "", "status");
        merge(resource.edit(), &serde_json::json!({"metadata": {"uid": PLACEHOLDER_UID, "resourceVersion": "1"}}));
        return resource;
    };
    for section in ["labels", "annotations"].into_iter().filter(|section| resource["metadata"][section].is_object()) {
        merge(&mut live["metadata"][section], &resource["metadata"][section]);
    }
    if !served.manages_status() {
        // The server merges these kinds' fields, and has set some of its own.
        let mut fields = resource.into_value();
        for key in ["metadata", "status"] {
            take(&mut fields, "", key);
        }
        merge(live.edit(), &fields);
    } else if live["spec"] != resource["spec"] {
        live["metadata"]["generation"] = (live.generation().unwrap_or(0) + 1).into();
        live["spec"] = resource["spec"].take();
    }
    live
}

/// Whether a resource is compared. A note says why one that is paused, being deleted or not selected is left out.
fn is_compared(served: &ServedKind, resource: &Object) -> bool {
    if !served.has_resource(resource) {
        return false;
    }
    let reasons = [
        (resource.is_terminating(), "is being deleted"),
        (marks::is_set(resource, marks::PAUSED), "is paused"),
        (!served.selector.matches(resource), "does not match the `selector` in watches.yaml"),
    ];
    let Some((_, why)) = reasons.iter().find(|(holds, _)| *holds) else { return true };
    note(&format!("{} {why}, so it is left out", place(&resource.id())));
    false
}

/// Reconciles one resource with dry runs. Returns the changes to its children, and the errors.
async fn compare(
    cluster: &Cluster,
    child_lists: Option<&ChildLists>,
    setup: Setup<'_>,
    start: Start,
) -> (Vec<Change>, Vec<String>) {
    let resource = start.parent.clone();
    let (report, changes) = rehearse(cluster, child_lists, setup, start).await;
    for UnknownRendering { source: template, .. } in &report.unknown {
        note(&format!(
            "{}: the template {template} reads a field that is known only after apply",
            place(&resource.id())
        ));
    }
    let faults = report.blockers.iter().chain(&report.status_failure);
    let faults = faults.filter(|blocker| blocker.reason.prevents_apply());
    (changes, faults.map(|blocker| blocker.message.clone()).collect())
}
