//! `yopctl diff`.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::files::read_resources;
use super::flags::{ClusterArgs, ProjectArgs, dns_label};
use super::outcome::{CommandError, CommandResult, note, print};
use crate::cluster::{Cluster, Collection, Fleet, block_on, rehearse};
use crate::host::colors::{BOLD, GREEN, Palette, RED, YELLOW};
use crate::host::terminal::{progress, say};
use crate::model::api_error::ApiErrorKind;
use crate::model::identity::{ObjectId, ObjectRef, Scope};
use crate::model::json::{merge, take};
use crate::model::marks;
use crate::model::object::Object;
use crate::model::wording::counted;
use crate::project::{Project, ServedKind};
use crate::reconcile::{Mode, PLACEHOLDER_UID, Setup, Start, UnknownRendering};
use crate::tools::diff::{Change, ChangeKind};

/// Resources that are compared at once.
const PARALLEL: usize = 16;
/// Children that are named under a change that many share.
const NAMED: usize = 5;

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

/// Changes that are alike, in the order in which they were first seen.
#[derive(Default)]
struct Summary {
    groups: Vec<(Change, Vec<ObjectId>)>,
    by_likeness: HashMap<String, usize>,
    errors: Vec<String>,
    compared: usize,
    changing: usize,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let compared = project.load().and_then(|project| block_on(compare_all(&project, args)));
    let summary = compared.and_then(|summary| show(&summary).map(|()| summary));
    let Summary { groups, errors, .. } = summary.map_err(|failure| CommandError { code: 2, ..failure })?;
    match (errors.is_empty(), groups.is_empty()) {
        (true, true) => Ok(()),
        (true, false) => Err(CommandError::reported()),
        (false, _) => Err(CommandError { code: 2, ..CommandError::reported() }),
    }
}

async fn compare_all(project: &Project, args: &Args) -> CommandResult<Summary> {
    let cluster = args.cluster.connect().await?;
    for served in &project.served_kinds {
        // With no CRD at all, this is a first install. With one at another version, there are resources that it cannot see.
        if let Ok(other) = cluster.discovery.resource_at_any_version(&served.kind).await
            && other.kind != served.kind
        {
            let (wanted, has) = (&served.kind, other.kind.version());
            let help = "add that version to the CRD first, or change watches.yaml";
            return Err(CommandError::new(format!(
                "the cluster does not serve {wanted}, only {has}, so nothing can be compared\n  help: {help}"
            )));
        }
    }
    let mut resources = Vec::new();
    let mut former = Vec::new();
    let namespace = args.namespace.as_deref();
    for (served, resource) in
        read_resources(project, &args.files, namespace.unwrap_or(cluster.connection.default_namespace()))?
    {
        let live = cluster.get(&resource.reference()).await;
        let live = live.or_else(|error| if error.kind == ApiErrorKind::NotServed { Ok(None) } else { Err(error) })?;
        resources.push((served, as_applied(served, resource, live)));
    }
    for served in project.served_kinds.iter().filter(|_| args.files.is_empty()) {
        match cluster.discovery.resource(&served.kind).await {
            Err(error) if error.kind == ApiErrorKind::NotServed => note(&error.message),
            Ok(resource) if namespace.is_some() && resource.scope == Scope::Cluster => {}
            resource => {
                let collection = Collection::new(resource?, namespace, &served.selector);
                resources.extend(cluster.list(&collection).await?.into_iter().map(|resource| (served, resource)));
            }
        }
    }
    let fleets = Vec::from_iter(project.served_kinds.iter().map(|served| (served, Fleet::new(namespace))));
    for (served, fleet) in fleets.iter().filter(|_| args.files.is_empty()) {
        let mut unlisted = fleet.parents(&cluster, served).await?;
        for (_, resource) in resources.iter().filter(|(own, _)| std::ptr::eq(*own, *served)) {
            unlisted.remove(&resource.key());
        }
        let targets = unlisted.iter().map(|key| ObjectRef::at(&served.kind, key));
        for target in targets.filter(|target| namespace.is_none() || target.namespace.as_deref() == namespace) {
            former.extend(as_former(served, &target, cluster.get(&target).await?));
        }
    }
    former.extend(resources.iter().filter_map(|(served, one)| as_former(served, &one.reference(), Some(one.clone()))));
    resources.retain(|(served, resource)| is_served(served, resource));
    let starts =
        resources.into_iter().map(|(served, resource)| (served, Start::new(served, resource, Timestamp::now())));
    let starts = Vec::from_iter(starts.chain(former));
    let count = starts.len();
    let mut results = stream::iter(starts)
        .map(async |(served, start)| {
            let fleet = fleets.iter().find(|(own, _)| args.files.is_empty() && std::ptr::eq(*own, served));
            let setup = Setup::new(project, served, Mode::PREVIEW);
            (start.parent.id(), compare(&cluster, fleet.map(|(_, fleet)| fleet), setup, start).await)
        })
        .buffered(PARALLEL);
    let mut summary = Summary::default();
    while let Some((parent, (changes, errors))) = results.next().await {
        summary.add(&parent, changes, errors);
        progress(&format!("Compared {} of {count} resources", summary.compared));
    }
    Ok(summary)
}

/// The reconcile that would take its children from a parent of another's kind, if that has gone or does not match.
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

fn is_served(served: &ServedKind, resource: &Object) -> bool {
    if !served.has_resource(resource) {
        return false;
    }
    let reasons = [
        (resource.is_terminating(), "is being deleted"),
        (marks::is_set(resource, marks::PAUSED), "is paused"),
        (!served.selector.matches(resource), "does not match the `selector` in watches.yaml"),
    ];
    let reason = reasons.iter().find(|(holds, _)| *holds);
    reason.inspect(|(_, why)| note(&format!("{} {why}, so it is left out", place(&resource.id())))).is_none()
}

async fn compare(
    cluster: &Cluster,
    fleet: Option<&Fleet>,
    setup: Setup<'_>,
    start: Start,
) -> (Vec<Change>, Vec<String>) {
    let resource = start.parent.clone();
    let (report, changes) = rehearse(cluster, fleet, setup, start).await;
    for UnknownRendering { source: template, .. } in &report.unknown {
        note(&format!(
            "{}: the template {template} reads a field that is known only after apply",
            place(&resource.id())
        ));
    }
    let faults = report.blockers.iter().chain(&report.status_failure);
    let faults = faults.filter(|blocker| blocker.reason.prevents_apply());
    (changes, faults.map(|blocker| format!("{}: {}", place(&resource.id()), blocker.message)).collect())
}

impl Summary {
    fn add(&mut self, parent: &ObjectId, changes: Vec<Change>, errors: Vec<String>) {
        self.compared += 1;
        self.changing += usize::from(!changes.is_empty());
        self.errors.extend(errors);
        for change in changes {
            let at = *self.by_likeness.entry(change.likeness(parent)).or_insert(self.groups.len());
            match self.groups.get_mut(at) {
                Some((_, others)) => others.push(change.child),
                None => self.groups.push((change, Vec::new())),
            }
        }
    }
}

fn place(id: &ObjectId) -> String {
    match &id.namespace {
        Some(namespace) => format!("{id} in {namespace}"),
        None => id.to_string(),
    }
}

fn show(summary: &Summary) -> CommandResult {
    let palette = Palette::of(&std::io::stdout());
    let mut counts: BTreeMap<ChangeKind, usize> = BTreeMap::new();
    for (Change { kind, child, diff }, others) in &summary.groups {
        *counts.entry(*kind).or_default() += 1 + others.len();
        let color = match kind {
            ChangeKind::Create => GREEN,
            ChangeKind::Update => YELLOW,
            ChangeKind::Recreate | ChangeKind::Prune => RED,
        };
        let mut text = format!("{} {}\n", palette.paint(color, &kind.word()), palette.paint(BOLD, &place(child)));
        if !others.is_empty() {
            let named: Vec<String> = others.iter().take(NAMED).map(place).collect();
            let rest = if others.len() > NAMED { ", …" } else { "" };
            text += &format!("  and {} more, alike but for names: {}{rest}\n", others.len(), named.join(", "));
        }
        print(&format!("{text}{}\n", palette.diff(diff)))?;
    }
    CommandError { messages: summary.errors.clone(), ..CommandError::reported() }.print();
    let counts = ChangeKind::ALL.map(|kind| format!("{} to {}", counts.get(&kind).unwrap_or(&0), kind.word()));
    say!("{} of {} would change: {}.", summary.changing, counted(summary.compared, "resource"), counts.join(", "));
    Ok(())
}
