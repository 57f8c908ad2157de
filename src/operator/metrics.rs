//! Prometheus metrics. Those that controller-runtime has too keep its names and labels, so its dashboards work.
//!
//! Every label's values come from watches.yaml or from a closed list, except in `yop_status`, which a bundle asks for.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::cluster::{Labels, REQUESTS};

type Counters = Family<Labels, Counter>;
type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;
type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

pub fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.into_iter().map(|(name, value)| (name, value.to_owned())).collect()
}

macro_rules! metrics {
    ($($field:ident: $type:ty = $new:expr, $name:literal, $help:literal;)*) => {
        pub struct Metrics {
            registry: Registry,
            $(pub $field: $type,)*
        }

        pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
            let mut registry = Registry::default();
            let help = "Requests to the API server, by status code, method and host";
            registry.register("rest_client_requests", help, REQUESTS.clone());
            $(
                let $field: $type = $new;
                registry.register($name, $help, $field.clone());
            )*
            Metrics { registry, $($field,)* }
        });
    };
}

fn seconds() -> Histograms {
    Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 2.0, 17)))
}

metrics! {
    reconciles: Counters = Family::default(), "controller_runtime_reconcile", "Reconciles of a resource, by result";
    reconcile_errors: Counters = Family::default(), "controller_runtime_reconcile_errors", "Reconciles that ended in an error";
    reconcile_time: Histograms = seconds(), "controller_runtime_reconcile_time_seconds", "Length of a reconcile";
    max_workers: Gauges = Family::default(), "controller_runtime_max_concurrent_reconciles", "Reconciles that may run at once";
    active_workers: Gauges = Family::default(), "controller_runtime_active_workers", "Reconciles that are running";
    queue_depth: Gauges = Family::default(), "workqueue_depth", "Resources waiting for a reconcile";
    queue_adds: Counters = Family::default(), "workqueue_adds", "Resources put in the queue";
    queue_retries: Counters = Family::default(), "workqueue_retries", "Retries that were scheduled";
    queue_wait: Histograms = seconds(), "workqueue_queue_duration_seconds", "Time from entering the queue to the start of the reconcile";
    queue_work: Histograms = seconds(), "workqueue_work_duration_seconds", "Length of a reconcile";
    queue_unfinished: Gauges = Family::default(), "workqueue_unfinished_work_seconds", "Time spent so far on the reconciles that are running";
    queue_longest: Gauges = Family::default(), "workqueue_longest_running_processor_seconds", "Age of the oldest reconcile that is running";
    leader: Gauges = Family::default(), "leader_election_master_status", "1 on the leader and 0 on a standby";

    resources: Gauges = Family::default(), "yop_resources", "Resources by kind and state";
    status: Gauges = Family::default(), "yop_status", "Status fields with metric: true, by resource";
    rollout_resources: Gauges = Family::default(), "yop_rollout_resources", "Resources of a kind with a rollout, by step and state";
    rollout_step: Gauges = Family::default(), "yop_rollout_step", "The step that a rollout has come to, or 0 if no resource is held";
    rollout_halted: Gauges = Family::default(), "yop_rollout_halted", "1 while a failure keeps a rollout from going on";
    drift_repairs: Counters = Family::default(), "yop_drift_repairs", "Children that were put back after someone changed or deleted them";
    errors: Counters = Family::default(), "yop_errors", "Reconciles that ended in an error, by the reason of Ready";
}

impl Metrics {
    /// The text that /metrics serves.
    pub fn encode(&self) -> String {
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_client::encoding::prometheus_text::encode(&mut text, &self.registry);
        text + &process().unwrap_or_default()
    }
}

/// The process's CPU time and memory, where /proc tells them.
fn process() -> Option<String> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    // Linux reports these two in hundredths of a second, whatever its own tick is.
    let ticks: f64 = stat
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .skip(11)
        .take(2)
        .filter_map(|field| field.parse::<f64>().ok())
        .sum();
    let kibibytes: f64 = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    let metrics = [
        ("process_cpu_seconds_total", "counter", "CPU time used", ticks / 100.0),
        ("process_resident_memory_bytes", "gauge", "Resident memory", kibibytes * 1024.0),
    ];
    Some(
        metrics
            .map(|(name, sort, help, value)| format!("# HELP {name} {help}.\n# TYPE {name} {sort}\n{name} {value}\n"))
            .concat(),
    )
}
