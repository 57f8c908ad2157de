//! `yopctl diff`.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use futures::{StreamExt, stream};
use serde_json::Value;

use super::files::read_resources;
use super::flags::{ClusterArgs, ProjectArgs, dns_label};
use super::outcome::{Failure, Outcome, note, print};
use crate::cluster::{Cluster, Collection, DryRunBackend, Fleet, block_on};
use crate::host::terminal::{Color, Palette, counted, progress, say};
use crate::model::api_error::ApiErrorKind;
use crate::model::marks;
use crate::model::object::{Object, ObjectId, merge, take};
use crate::project::{Project, ServedKind};
use crate::reconcile::assess::Reason;
use crate::reconcile::engine;
use crate::reconcile::engine::{PLACEHOLDER_UID, Pass, World};
use crate::tools::diff::{Change, Verb};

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

pub fn run(project: &ProjectArgs, args: &Args) -> Outcome {
    let compared = project.load().and_then(|project| block_on(compare_all(&project, args)));
    let summary = compared.and_then(|summary| show(&summary).map(|()| summary));
    let Summary { groups, errors, .. } = summary.map_err(|failure| Failure { code: 2, ..failure })?;
    match (errors.is_empty(), groups.is_empty()) {
        (true, true) => Ok(()),
        (true, false) => Err(Failure::reported()),
        (false, _) => Err(Failure { code: 2, ..Failure::reported() }),
    }
}

async fn compare_all(project: &Project, args: &Args) -> Outcome<Summary> {
    let cluster = args.cluster.connect().await?;
    let mut resources = Vec::new();
    let namespace = args.namespace.as_deref();
    for (served, resource) in read_resources(project, &args.files, namespace.unwrap_or(cluster.default_namespace()))? {
        let live = cluster.get(&resource.target()).await;
        let live = live.or_else(|error| if error.kind == ApiErrorKind::NotServed { Ok(None) } else { Err(error) })?;
        resources.push((served, as_applied(resource, live)));
    }
    for served in project.served_kinds.iter().filter(|_| args.files.is_empty()) {
        match cluster.resource(&served.kind).await {
            Err(error) if error.kind == ApiErrorKind::NotServed => note(&error.message),
            Ok(resource) if namespace.is_some() && !resource.namespaced => {}
            resource => {
                let collection = Collection::new(resource?, namespace.unwrap_or_default(), &served.selector);
                resources.extend(cluster.list(&collection).await?.into_iter().map(|resource| (served, resource)));
            }
        }
    }
    resources.retain(|(served, resource)| is_served(served, resource));
    let fleets: HashMap<_, _> = project.served_kinds.iter().map(|served| (&served.kind, Fleet::default())).collect();
    let mut results = stream::iter(&resources)
        .map(async |(served, resource)| {
            let fleet = args.files.is_empty().then(|| (&fleets[&served.kind], namespace.unwrap_or_default()));
            (resource.id(), compare(&cluster, fleet, project, served, resource).await)
        })
        .buffered(PARALLEL);
    let mut summary = Summary::default();
    while let Some((parent, (changes, errors))) = results.next().await {
        summary.add(&parent, changes, errors);
        progress(&format!("Compared {} of {} resources", summary.compared, resources.len()));
    }
    Ok(summary)
}

/// The resource as it would be after `kubectl apply`.
fn as_applied(mut resource: Value, live: Option<Value>) -> Value {
    let Some(mut live) = live else {
        take(&mut resource, "", "status");
        merge(&mut resource, &serde_json::json!({"metadata": {"uid": PLACEHOLDER_UID, "resourceVersion": "1"}}));
        return resource;
    };
    for section in ["labels", "annotations"].into_iter().filter(|section| resource["metadata"][section].is_object()) {
        merge(&mut live["metadata"][section], &resource["metadata"][section]);
    }
    if live["spec"] != resource["spec"] {
        live["metadata"]["generation"] = (live.generation().unwrap_or(0) + 1).into();
        live["spec"] = resource["spec"].take();
    }
    live
}

fn is_served(served: &ServedKind, resource: &Value) -> bool {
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
    fleet: Option<(&Fleet, &str)>,
    project: &Project,
    served: &ServedKind,
    resource: &Value,
) -> (Vec<Change>, Vec<String>) {
    let backend = DryRunBackend::new(cluster, fleet, served, resource);
    let mut world = World::new(resource.clone(), jiff::Timestamp::now());
    world.preview = true;
    let mut report = engine::run(Pass::new(project, served, world), &backend).await;
    let edits = backend.finish();
    edits.values().for_each(|edit| report.redactor.add_secret(&edit.before));
    for (template, _) in &report.unknown {
        note(&format!(
            "{}: the template {template} reads a field that is known only after apply",
            place(&resource.id())
        ));
    }
    let faults = report.blockers.iter().chain(&report.trouble);
    let faults =
        faults.filter(|blocker| blocker.reason < Reason::ChildFailed || blocker.reason == Reason::WaitingForInput);
    (
        edits.into_iter().filter_map(|(id, edit)| Change::new(id, edit, &report.redactor)).collect(),
        faults.map(|blocker| format!("{}: {}", place(&resource.id()), blocker.message)).collect(),
    )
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
    if id.namespace.is_empty() { id.to_string() } else { format!("{id} in {}", id.namespace) }
}

fn show(summary: &Summary) -> Outcome {
    let (palette, mut counts) = (Palette::of(std::io::stdout()), BTreeMap::<Verb, usize>::new());
    for (Change { verb, child, diff }, others) in &summary.groups {
        *counts.entry(*verb).or_default() += 1 + others.len();
        let color = match verb {
            Verb::Create => Color::Green,
            Verb::Update => Color::Yellow,
            Verb::Recreate | Verb::Prune => Color::Red,
        };
        let mut text =
            format!("{} {}\n", palette.paint(color, &verb.word()), palette.paint(Color::Bold, &place(child)));
        if !others.is_empty() {
            let named: Vec<String> = others.iter().take(NAMED).map(place).collect();
            let rest = if others.len() > NAMED { ", …" } else { "" };
            text += &format!("  and {} more, alike but for names: {}{rest}\n", others.len(), named.join(", "));
        }
        print(&format!("{text}{}\n", palette.diff(diff)))?;
    }
    Failure { messages: summary.errors.clone(), code: 2 }.print();
    let counts = Verb::ALL.map(|verb| format!("{} to {}", counts.get(&verb).unwrap_or(&0), verb.word()));
    say!("{} of {} would change: {}.", summary.changing, counted(summary.compared, "resource"), counts.join(", "));
    Ok(())
}
