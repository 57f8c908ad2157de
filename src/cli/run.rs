//! `yopctl run`.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

use super::flags::{ClusterArgs, ProjectArgs, dns_label};
use super::helm_flags::HelmOperatorArgs;
use super::logging::start_logging;
use super::outcome::{CommandError, CommandResult};
use super::signals::shutdown_signal;
use crate::cluster::{Cluster, Memory, Partition, Shard, block_on, random_text};
use crate::model::hash::digest;
use crate::model::identity::Namespaces;
use crate::model::names::dns_name;
use crate::model::quantity::{duration, nanos};
use crate::operator::Protection;
use crate::operator::{Election, Endpoints, Operator, OperatorOptions, serve_endpoints};
use crate::project::Project;
use crate::project::ServedKind;

/// Run the operator
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yopctl run --context staging --namespace team-a
  yopctl run --leader-elect --shard 0/3 --log-format json")]
pub struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
    /// Serve only these namespaces, separated by commas
    #[arg(
        short,
        long,
        env = "WATCH_NAMESPACE",
        default_value = "",
        hide_default_value = true,
        value_name = "NAMESPACES"
    )]
    namespace: String,
    /// Serve only share I of N of the resources, counting from 0
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// How often each resource is reconciled though nothing changed; 0s is never
    #[arg(long, default_value = "10h", value_name = "DURATION", value_parser = duration)]
    reconcile_period: Duration,
    /// How many resources of one kind are reconciled at once
    #[arg(long, default_value = "16", value_name = "COUNT")]
    max_concurrent_reconciles: NonZeroUsize,
    /// The memory to stay within, such as 512Mi [default: the container's limit]
    #[arg(long, value_name = "SIZE", value_parser = memory_limit)]
    memory_limit: Option<usize>,
    /// Where /metrics is served; 0 is off
    #[arg(long, alias = "metrics-addr", default_value = ":8080", value_name = "ADDRESS")]
    metrics_bind_address: String,
    /// Serve /metrics over TLS
    #[arg(long)]
    metrics_secure: bool,
    /// Serve /metrics only to a caller whose token may get that URL; needs --metrics-secure
    #[arg(long)]
    metrics_require_rbac: bool,
    /// Where /healthz and /readyz are served; 0 is off
    #[arg(long, default_value = ":8081", value_name = "ADDRESS")]
    health_probe_bind_address: String,
    #[arg(long, default_value = "text")]
    log_format: LogFormat,
    /// error, warn, info or debug
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    log_level: LevelFilter,
    #[command(flatten)]
    election: ElectionArgs,
    #[command(flatten)]
    helm_operator: HelmOperatorArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
struct ElectionArgs {
    /// Reconcile only while holding a Lease, so that several replicas can run
    #[arg(long, alias = "enable-leader-election")]
    leader_elect: bool,
    /// The Lease's name; a shard adds its number [default: after the first kind and the scope]
    #[arg(long, value_name = "NAME")]
    leader_election_id: Option<String>,
    /// The Lease's namespace [default: the pod's, or the context's]
    #[arg(long, value_name = "NAMESPACE", value_parser = dns_label)]
    leader_election_namespace: Option<String>,
    /// How long a standby waits for a silent leader
    #[arg(long, default_value = "15s", value_name = "DURATION", value_parser = duration)]
    leader_elect_lease_duration: Duration,
    /// How long a leader that cannot renew goes on
    #[arg(long, default_value = "10s", value_name = "DURATION", value_parser = duration)]
    leader_elect_renew_deadline: Duration,
    /// The time between tries to take or renew the Lease
    #[arg(long, default_value = "2s", value_name = "DURATION", value_parser = duration)]
    leader_elect_retry_period: Duration,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    let shard = numbers.map(|(index, count)| Shard { index, count }).filter(|shard| shard.index < shard.count);
    shard.ok_or("shards count from 0, so three of them are 0/3, 1/3 and 2/3")
}

fn memory_limit(text: &str) -> Result<usize, &'static str> {
    let bytes = nanos(&text.into()).and_then(|nanos| usize::try_from(nanos / 1_000_000_000).ok());
    bytes.filter(|bytes| *bytes >= 32 << 20).ok_or("write a size of at least 32Mi, such as 512Mi or 2Gi")
}

pub fn run(project: &ProjectArgs, args: Args) -> CommandResult {
    let given = args.namespace.split(',').map(str::trim).filter(|name| !name.is_empty());
    let namespaces = given
        .map(|name| dns_label(name).map_err(|why| CommandError::usage(format!("`{name}` is not a namespace: {why}"))));
    let namespaces: BTreeSet<String> = namespaces.collect::<CommandResult<_>>()?;
    let namespaces = if namespaces.is_empty() { Namespaces::All } else { Namespaces::Only(namespaces) };
    let ElectionArgs {
        leader_elect_lease_duration: lease,
        leader_elect_renew_deadline: renew,
        leader_elect_retry_period: retry,
        ..
    } = args.election;
    if retry.is_zero() || retry >= renew || renew >= lease {
        return Err(CommandError::usage(
            "the lease duration must be longer than the renew deadline, and that longer than the retry period",
        ));
    }
    let protection = match (args.metrics_secure, args.metrics_require_rbac) {
        (false, false) => Protection::None,
        (true, false) => Protection::Tls,
        (true, true) => Protection::TlsAndRbac,
        (false, true) => {
            return Err(CommandError::usage(
                "--metrics-require-rbac needs --metrics-secure, or tokens would travel in plain text",
            ));
        }
    };
    let project = Arc::new(project.load()?);
    let as_json = args.helm_operator.logs_json().unwrap_or(args.log_format == LogFormat::Json);
    start_logging(args.helm_operator.log_level().unwrap_or(args.log_level), as_json);
    for note in project.served_kinds.iter().flat_map(ServedKind::ignored_key_notes) {
        tracing::warn!("{}", note);
    }
    let partition = Partition { namespaces, shard: args.shard };
    block_on(async {
        let stop = shutdown_signal()?;
        let cluster = args.cluster.connect().await?;
        tracing::info!("yop {} is starting against {}", env!("CARGO_PKG_VERSION"), cluster.connection.url());
        let election =
            args.election.leader_elect.then(|| election(&args.election, &project, &partition, &cluster)).transpose()?;
        let options = OperatorOptions {
            partition,
            reconcile_period: args.reconcile_period,
            max_concurrent_reconciles: args.max_concurrent_reconciles,
            memory_limit: args.memory_limit.or_else(Memory::container_limit),
        };
        let operator = Operator::new(cluster, options, election);
        let mut servers = Vec::new();
        for (flag, address, endpoints) in [
            ("metrics", &args.metrics_bind_address, Endpoints::Metrics(protection)),
            ("health-probe", &args.health_probe_bind_address, Endpoints::Probes),
        ] {
            if address != "0" {
                let advice = format!("pass --{flag}-bind-address with another address, or with 0 to switch it off");
                let listener = listen(address).map_err(|error| {
                    CommandError::new(format!("cannot listen on {address}: {error}\n  help: {advice}"))
                })?;
                tracing::info!("serving {flag} requests on {}", listener.local_addr()?);
                servers.push(serve_endpoints(operator.clone(), listener, endpoints)?);
            }
        }
        operator.run(project, stop).await?;
        tracing::info!("stopped");
        Ok(())
    })
}

/// `:8080` means every address, IPv6 too where there is one.
fn listen(address: &str) -> std::io::Result<TcpListener> {
    match address.starts_with(':') {
        true => TcpListener::bind(format!("[::]{address}")).or_else(|_| TcpListener::bind(format!("0.0.0.0{address}"))),
        false => TcpListener::bind(address),
    }
}

fn election(
    args: &ElectionArgs,
    project: &Project,
    partition: &Partition,
    cluster: &Cluster,
) -> CommandResult<Election> {
    let first = &project.served_kinds[0];
    let namespaces = match &partition.namespaces {
        Namespaces::All => String::new(),
        Namespaces::Only(names) => Vec::from_iter(names.iter().cloned()).join(","),
    };
    // Operators that serve different parts of one kind must not wait for each other.
    let part = format!("{} {} {}", first.kind.qualified(), first.selector, namespaces);
    // The Helm operator once took the Lease's name from there.
    let old_name = first.bundle.sole_chart().and_then(|_| std::env::var("OPERATOR_NAME").ok());
    let name = args
        .leader_election_id
        .clone()
        .or(old_name)
        .unwrap_or_else(|| format!("yop-{}-{}", dns_name(&first.kind.kind, 30), &digest(part)[..8]));
    Ok(Election {
        name: partition.shard.map_or(name.clone(), |Shard { index, count }| format!("{name}-shard-{index}-of-{count}")),
        namespace: args
            .leader_election_namespace
            .clone()
            .unwrap_or_else(|| cluster.connection.default_namespace().to_owned()),
        identity: format!("{}_{}", std::env::var("HOSTNAME").unwrap_or_else(|_| "yop".into()), random_text(10)?),
        lease_duration: args.leader_elect_lease_duration,
        renew_deadline: args.leader_elect_renew_deadline,
        retry_period: args.leader_elect_retry_period,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memory_limit_is_a_quantity_that_leaves_room_to_work() {
        assert_eq!(["32Mi", "1.5Gi", "1G"].map(memory_limit), [Ok(32 << 20), Ok(3 << 29), Ok(1_000_000_000)]);
        for bad in ["", "512", "512m", "512MB", "-1Gi", "31Mi", "1e99"] {
            assert!(memory_limit(bad).is_err(), "{bad}");
        }
    }
}
