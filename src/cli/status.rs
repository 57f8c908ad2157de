//! `yopctl status`. It needs no project.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::flags::{ClusterArgs, Format, dns_label};
use super::fleet;
use super::outcome::{CommandError, CommandResult, print};
use super::unmanaged::Bundles;
use crate::cluster::{Cluster, Collection, block_on};
use crate::host::colors::{BOLD, DIM, GREEN, Palette, RED, YELLOW};
use crate::host::terminal;
use crate::model::identity::{Gvk, ObjectId, ObjectRef};
use crate::model::json::{JsonExt, as_text};
use crate::model::names::check_name;
use crate::model::object::Object;
use crate::model::record::Record;
use crate::model::{kinds, marks, schema};
use crate::tools::causes;

/// For how many children of one resource the pods and events are read.
const EXPLAINED: usize = 10;

/// Sum up all resources of a kind, or show one as a tree of its children
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  yopctl status webapp -A --watch\n  yopctl status webapp/shop -n team-a")]
pub struct Args {
    /// The kind as kubectl takes it, and for one resource its name
    #[arg(value_name = "KIND[/NAME]", value_parser = kind_and_name)]
    resource: (String, Option<String>),
    /// The namespace [default: the context's]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,
    /// For a kind: look in all namespaces
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// For a kind: how to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Print it again whenever it changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

fn kind_and_name(text: &str) -> Result<(String, Option<String>), &'static str> {
    let (kind, name) = text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name)));
    let is_valid = !kind.is_empty() && name.is_none_or(|name| check_name(name).is_ok());
    is_valid.then(|| (kind.to_owned(), name.map(str::to_owned))).ok_or("write it as webapp, or as webapp/shop")
}

pub fn run(args: &Args) -> CommandResult {
    let (kind, name) = &args.resource;
    let is_json = args.output == Format::Json;
    if name.is_some() && (args.all_namespaces || is_json) {
        return Err(CommandError::usage(format!(
            "-A and -o json are for a whole kind\n  help: run `yopctl status {kind}` with them"
        )));
    }
    block_on(async {
        let cluster = args.cluster.connect().await?;
        let kind = cluster.discovery.kind_called(kind).await?;
        let namespace = args.namespace.as_deref().unwrap_or(cluster.connection.default_namespace());
        let Some(name) = name else {
            let namespace = Some(namespace).filter(|_| !args.all_namespaces);
            return fleet::show(&cluster, &fleet::View { kind, namespace, watches: args.watch, is_json }).await;
        };
        let target = ObjectRef { kind, namespace: Some(namespace.to_owned()), name: name.clone() };
        let mut shown = String::new();
        let mut bundles = Bundles::default();
        loop {
            let Some(resource) = cluster.get(&target).await? else {
                let missing =
                    format!("there is no {} in the namespace {namespace}\n  help: name another with -n", target.id());
                return if shown.is_empty() {
                    Err(CommandError::new(missing))
                } else {
                    print(&format!("\n{} is gone\n", target.id()))
                };
            };
            let of_bundles = bundles.describe(&cluster, &resource).await;
            let has_own_tree = resource["status"]["children"].is_array()
                || (of_bundles.is_empty() && !kinds::is_builtin(&target.kind));
            let text = match has_own_tree {
                true => tree(&cluster, &resource).await + &of_bundles,
                false if of_bundles.is_empty() => {
                    format!("{} has no children of yop's, and no events from it\n", resource.id())
                }
                false => of_bundles,
            };
            let gap = if shown.is_empty() { "" } else { "\n" };
            if (text != shown && !terminal::print(&format!("{gap}{text}"))?) || !args.watch {
                return Ok(());
            }
            shown = text;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    })
}

/// The resource's verdict, its children with those of nested yop resources, and its own conditions and fields.
pub async fn tree(cluster: &Cluster, resource: &Object) -> String {
    let palette = Palette::of(&std::io::stdout());
    let ready = resource.condition("Ready");
    let is_current = resource["status"]["observedGeneration"].as_i64() == resource.generation();
    let color = match (resource.condition("Stalled")["status"] == "True", ready["status"] == "True" && is_current) {
        (true, _) => RED,
        (_, true) => GREEN,
        _ => YELLOW,
    };
    let verdict = if ready.is_null() {
        "has no status".to_owned()
    } else {
        format!("Ready={} {}", ready.field("status"), ready.field("reason"))
    };
    let mut text = format!("{}  {}\n", palette.paint(BOLD, &resource.id().to_string()), palette.paint(color, &verdict));
    if marks::is_finished(resource) && !resource.is_terminating() {
        text += "│  it is finished, so nothing more is done for it\n";
    } else if let Some(fault) = crd_fault(cluster, resource).await.filter(|_| !is_current) {
        text += &format!("│  {fault}; use `yopctl generate crds`\n");
    } else if !is_current {
        let change = if resource.is_terminating() { "the deletion" } else { "the latest change" };
        text += &format!("│  the operator has not seen {change}; is it running, and does it serve this resource?\n");
    } else if ready["status"] != "True" {
        text += &format!("│  {}\n", ready.field("message"));
    }
    branches(cluster, resource, "", palette, &mut BTreeSet::from([resource.id()]), &mut text).await;
    let is_own = |condition: &&Value| !["Ready", "Reconciling", "Stalled"].contains(&condition.field("type"));
    for condition in resource.list("/status/conditions").iter().filter(is_own) {
        text += format!("{}={}  {}", condition.field("type"), condition.field("status"), condition.field("message"))
            .trim_end();
        text += "\n";
    }
    let fields = resource["status"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !["observedGeneration", "conditions", "children"].contains(&key.as_str()));
    text + &fields.map(|(key, value)| format!("{key}: {}\n", as_text(value))).collect::<String>()
}

/// What the resource's CRD does that keeps the operator's status from showing.
async fn crd_fault(cluster: &Cluster, resource: &Object) -> Option<String> {
    if resource["status"]["observedGeneration"].is_number() {
        return None;
    }
    let served = cluster.discovery.resource(&resource.kind()).await.ok()?;
    let name = format!("{}.{}", served.plural, served.kind.group());
    if !served.has_status {
        return Some(format!("the CRD {name} has no status subresource, so the operator can store no status"));
    }
    let drops = Some(format!(
        "the CRD {name} drops status.observedGeneration, so it is not known which change the status is about"
    ));
    if !resource.condition("Ready").is_null() {
        return drops;
    }
    let crd = cluster.definition(&served.kind).await.ok()??;
    let root = schema::of_version(&crd, served.kind.version());
    let status = root["properties"].get("status").unwrap_or(root);
    let is_open = status["x-kubernetes-preserve-unknown-fields"] == true || !status["additionalProperties"].is_null();
    drops.filter(|_| !is_open && status["properties"]["observedGeneration"].is_null())
}

/// What a child's pods and events say about why it is not ready. What the user may not read is left out.
async fn causes_of(cluster: &Cluster, record: &Record) -> Vec<String> {
    let Ok(Some(child)) = cluster.get(&record.reference()).await else { return Vec::new() };
    let list = async |kind: &str, labels: String, fields: String| {
        let resource = cluster.discovery.resource(&Gvk::new("v1", kind)).await.ok()?;
        let namespace = child.namespace().unwrap_or("default");
        cluster.list(&Collection { fields, ..Collection::new(resource, Some(namespace), labels) }).await.ok()
    };
    let pods = match causes::pod_selector(&child) {
        Some(selector) => list("Pod", selector.to_string(), String::new()).await,
        None => None,
    };
    let events = list("Event", String::new(), format!("type=Warning,involvedObject.uid={}", child.uid())).await;
    causes::explain(&child, &pods.unwrap_or_default(), &events.unwrap_or_default())
}

async fn branches(
    cluster: &Cluster,
    parent: &Object,
    indent: &str,
    palette: Palette,
    seen: &mut BTreeSet<ObjectId>,
    text: &mut String,
) {
    let records: Vec<Record> = Record::all(parent).collect();
    let waiting: BTreeMap<&String, &Vec<String>> = records.iter().flat_map(|record| &record.holds_back).collect();
    let mut explained = 0;
    for (index, record) in records.iter().enumerate() {
        let id = record.reference().id();
        let is_last = index + 1 == records.len() && waiting.is_empty();
        // Status does not store which child stalls a resource. This only picks a colour, and needs only the name to be there.
        let is_stalled_on_it = parent.condition("Stalled").field("message").contains(&id.to_string());
        let (color, sign) = match (record.leftover, record.ready, is_stalled_on_it) {
            (true, ..) => (DIM, "-"),
            (_, true, _) => (GREEN, "✓"),
            (_, _, true) => (RED, "✗"),
            _ => (YELLOW, "…"),
        };
        let elsewhere = id.namespace.as_deref().filter(|namespace| parent.namespace() != Some(namespace));
        let place = elsewhere.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        let message =
            record.message.as_ref().map(|message| format!("  {}", palette.paint(color, message))).unwrap_or_default();
        let template = palette.paint(DIM, &format!("({})", record.source));
        *text += &format!(
            "{indent}{} {} {id}{place} {template}{message}\n",
            if is_last { "└─" } else { "├─" },
            palette.paint(color, sign)
        );
        let inner = format!("{indent}{}", if is_last { "   " } else { "│  " });
        if !kinds::is_builtin(&record.reference().kind) {
            if seen.insert(id)
                && let Ok(Some(child)) = cluster.get(&record.reference()).await
            {
                Box::pin(branches(cluster, &child, &inner, palette, seen, text)).await;
            }
        } else if !record.ready && !record.leftover && explained < EXPLAINED {
            explained += 1;
            for cause in causes_of(cluster, record).await {
                *text += &format!("{inner}  {}\n", palette.paint(color, &cause));
            }
        }
    }
    for (index, (template, after)) in waiting.iter().enumerate() {
        let branch = if index + 1 == waiting.len() { "└─" } else { "├─" };
        let message = palette.paint(YELLOW, &format!("waits for {}", after.join(", ")));
        *text += &format!("{indent}{branch} {} the template {template}  {message}\n", palette.paint(YELLOW, "…"));
    }
}
