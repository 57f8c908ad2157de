//! `yopctl status`. It needs no project.

mod fleet;
mod fleet_screen;
mod tree;
mod unmanaged;

use std::time::Duration;

use crate::cli::flags::{ClusterArgs, Format, dns_label};
use crate::cli::outcome::{CommandError, CommandResult, print};
use crate::cluster::block_on;
use crate::host::terminal;
use crate::model::identity::{ObjectRef, Scope};
use crate::model::kinds;
use crate::model::names::check_name;
pub use tree::tree;
use unmanaged::Bundles;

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
            return fleet::show(&cluster, &fleet::View { kind, namespace, is_watching: args.watch, is_json }).await;
        };
        let target = ObjectRef { kind, namespace: Some(namespace.to_owned()), name: name.clone() };
        let mut shown = String::new();
        let mut bundles = Bundles::default();
        loop {
            let Some(resource) = cluster.get(&target).await? else {
                let mut missing = format!("there is no {}", target.id());
                if cluster.discovery.resource(&target.kind).await?.scope == Scope::Namespaced {
                    missing += &format!(" in the namespace {namespace}\n  help: name another with -n");
                }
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
