//! `yopctl status`. It needs no project: all that it shows is in the resource's status.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::flags::{ClusterArgs, dns_label};
use super::outcome::{CommandError, CommandResult, print};
use crate::cluster::{Cluster, block_on};
use crate::host::colors::{BOLD, DIM, GREEN, Palette, RED, YELLOW};
use crate::host::terminal;
use crate::model::identity::{ObjectId, ObjectRef};
use crate::model::json::{JsonExt, as_text};
use crate::model::kinds;
use crate::model::names::check_name;
use crate::model::object::Object;
use crate::model::record::Record;

/// Show a resource as a tree of its children, and what it waits for
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yopctl status webapp/shop -n team-a --watch")]
pub struct Args {
    /// The kind as kubectl takes it, and the name
    #[arg(value_name = "KIND/NAME", value_parser = kind_and_name)]
    resource: (String, String),
    /// The resource's namespace [default: the context's]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,
    /// Print it again whenever it changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

fn kind_and_name(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && check_name(name).is_ok());
    parts.map(|(kind, name)| (kind.to_owned(), name.to_owned())).ok_or("write it as webapp/shop")
}

pub fn run(args: &Args) -> CommandResult {
    block_on(async {
        let cluster = args.cluster.connect().await?;
        let (kind, name) = &args.resource;
        let namespace = args.namespace.clone().unwrap_or_else(|| cluster.connection.default_namespace().to_owned());
        let target = ObjectRef {
            kind: cluster.discovery.kind_called(kind).await?,
            namespace: Some(namespace.clone()),
            name: name.clone(),
        };
        let mut shown = String::new();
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
            let text = tree(&cluster, &resource).await;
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
    if !is_current {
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

async fn branches(
    cluster: &Cluster,
    parent: &Object,
    indent: &str,
    palette: Palette,
    seen: &mut BTreeSet<ObjectId>,
    text: &mut String,
) {
    let records: Vec<Record> = Record::all(parent).collect();
    for (index, record) in records.iter().enumerate() {
        let id = record.reference().id();
        let is_last = index + 1 == records.len();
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
        if !kinds::is_builtin(&record.reference().kind)
            && seen.insert(id)
            && let Ok(Some(child)) = cluster.get(&record.reference()).await
        {
            Box::pin(branches(
                cluster,
                &child,
                &format!("{indent}{}", if is_last { "   " } else { "│  " }),
                palette,
                seen,
                text,
            ))
            .await;
        }
    }
}
