//! A fresh control plane with the workload's resources in it, and the instruments.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use yop::testing::Options;

use crate::support::api::{self, Api};
use crate::support::case::Case;
use crate::support::operator::{Operator, cpu_of};
use crate::support::project::{ROOT, stdout};
use crate::support::{items, text};

pub const API_VERSION: &str = "bench.example.com/v1";
/// Reconciles, or requests of the floor, that run at once.
pub const WORKERS: usize = 16;
/// How long an operator may take to fall idle.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// The least that still counts the operator's requests.
const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
  - {level: None, resources: [{group: coordination.k8s.io}]}
  - {level: None, verbs: [watch]}
  - {level: Metadata, userGroups: ['system:serviceaccounts']}
";

pub fn workload(path: &str) -> String {
    format!("{ROOT}/benches/workload/{path}")
}

pub fn name(index: usize) -> String {
    format!("app-{index:05}")
}

pub fn resource(index: usize) -> Value {
    let spec = json!({"image": "example/web:1", "replicas": 2, "port": 8080, "greeting": "hello"});
    json!({"apiVersion": API_VERSION, "kind": "WebApp", "metadata": {"name": name(index)}, "spec": spec})
}

/// Calls `work` with each number below `count`, [`WORKERS`] at a time.
pub fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(0);
    let worker =
        || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|n| *n < count).for_each(&work);
    std::thread::scope(|scope| (0..WORKERS).for_each(|_| drop(scope.spawn(worker))));
}

/// Its project is a copy of a folder of `benches/workload`. Its service account may do anything.
pub struct Rig {
    pub case: Case,
    pub count: usize,
}

impl Rig {
    /// With the bundle of three children.
    pub fn new(count: usize) -> Self {
        Self::of("yop", count)
    }

    pub fn of(folder: &str, count: usize) -> Self {
        let case = Case::on(Api::audited(Options { bare: true, ..Options::default() }, AUDIT_POLICY), &[]);
        stdout(Command::new("cp").arg("-R").arg(workload(&format!("{folder}/."))).arg(case.project.path()));
        case.apply(&std::fs::read_to_string(workload("crd.yaml")).unwrap());
        case.grant("", |role| role["rules"] = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
        in_parallel(count, |index| {
            let mut resource = resource(index);
            resource["metadata"]["namespace"] = case.namespace.as_str().into();
            case.api.apply(&resource);
        });
        Self { case, count }
    }

    /// With a bundle whose one child is the ConfigMap. `more_data` continues its template.
    pub fn with_one_child(count: usize, more_data: &str) -> Self {
        let rig = Self::new(count);
        let project = &rig.case.project;
        for name in ["bundle.yaml", "templates/deployment.yaml", "templates/service.yaml"] {
            project.remove(&format!("bundle/{name}"));
        }
        let file = "bundle/templates/config.yaml";
        project.write(file, project.read(file) + more_data);
        rig
    }

    /// Adds to a resource's spec.
    pub fn extend(&self, index: usize, spec: Value) {
        let patch = json!({"spec": spec});
        self.case.api.call("PATCH", &self.path(&name(index)), "application/merge-patch+json", &patch).unwrap();
    }

    pub fn api_server_cpu(&self) -> Duration {
        cpu_of(self.case.api.plane.lock().unwrap().api_server_id())
    }

    /// The path of a resource, or with no name of all.
    pub fn path(&self, name: &str) -> String {
        api::path(API_VERSION, "WebApp", &self.case.namespace, name)
    }

    pub fn yop(&self) -> Operator {
        self.yop_with("")
    }

    pub fn yop_with(&self, flags: &str) -> Operator {
        let addresses = "--metrics-bind-address 127.0.0.1:0 --health-probe-bind-address 127.0.0.1:0";
        Operator::spawn(&mut self.case.project.command(&format!("run --kubeconfig kubeconfig {addresses} {flags}")))
    }

    /// Starts another's operator in a folder of `benches/workload`.
    pub fn peer(&self, program: &str, arguments: &str, folder: &str) -> Operator {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(workload(folder)).env("PYTHONDONTWRITEBYTECODE", "1");
        Operator::spawn(command.env("KUBECONFIG", self.case.project.path().join("kubeconfig")))
    }

    /// Each later state of the objects of a collection, with the time at which it arrived.
    pub fn watch(&self, path: &str, selector: &str) -> Receiver<(Instant, Value)> {
        let (api, (sender, receiver)) = (&self.case.api, channel());
        let version = api.get(&format!("{path}?limit=1&resourceVersion=0&fieldSelector=metadata.name=none")).unwrap();
        let url = format!(
            "{}{path}?watch=true&{selector}&resourceVersion={}",
            api.url,
            text(&version["metadata"]["resourceVersion"])
        );
        let request = api.agent.get(url).header("Authorization", format!("Bearer {}", api.token));
        let body = request.config().timeout_global(None).build().call().unwrap().into_body().into_reader();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(body).lines().map_while(Result::ok);
            lines.try_for_each(|line| {
                sender.send((Instant::now(), serde_json::from_str::<Value>(&line).unwrap()["object"].take())).ok()
            })
        });
        receiver
    }

    /// How long it takes from calling `start` until every resource's status passes `is_done`.
    pub fn time_until<T>(&self, is_done: impl Fn(&Value) -> bool, start: impl FnOnce() -> T) -> (Duration, T) {
        let (states, mut done) = (self.watch(&self.path(""), ""), HashSet::new());
        let (started, result) = (Instant::now(), start());
        loop {
            let (at, resource) = states.recv_timeout(PATIENCE).expect("no resource makes progress");
            done.extend(is_done(&resource["status"]).then(|| text(&resource["metadata"]["name"]).to_owned()));
            if done.len() == self.count {
                return (at - started, result);
            }
        }
    }

    pub fn converge<T>(&self, start: impl FnOnce() -> T) -> (Duration, T) {
        let is_success = |one: &Value| ["Ready", "Deployed"].contains(&text(&one["type"])) && one["status"] == "True";
        self.time_until(|status| items(&status["conditions"]).iter().any(is_success), start)
    }

    /// From sending a merge patch until a resource's ConfigMap has this greeting. `None` after a minute.
    fn reaction(&self, index: usize, path: &str, patch: Value, greeting: &str) -> Option<Duration> {
        let states = self.watch(&self.case.path("ConfigMap"), &format!("fieldSelector=metadata.name={}", name(index)));
        let started = Instant::now();
        self.case.api.call("PATCH", path, "application/merge-patch+json", &patch).unwrap();
        let mut arriving =
            std::iter::from_fn(|| states.recv_timeout(Duration::from_secs(60).saturating_sub(started.elapsed())).ok());
        arriving.find(|(_, map)| map["data"]["GREETING"] == greeting).map(|(at, _)| at - started)
    }

    pub fn drift(&self, index: usize) -> Option<Duration> {
        let path = self.case.path(&format!("ConfigMap/{}", name(index)));
        self.reaction(index, &path, json!({"data": {"GREETING": "drifted"}}), "hello")
    }

    pub fn edit(&self, index: usize) -> Option<Duration> {
        self.reaction(index, &self.path(&name(index)), json!({"spec": {"greeting": "edited"}}), "edited")
    }
}

/// The program that a variable names. If there is none, that is said.
pub fn program(name: &str, variable: &str) -> Option<String> {
    let program = std::env::var(variable).ok().filter(|program| !program.is_empty());
    if program.is_none() {
        println!("{name} is left out, as {variable} names no program.\n");
    }
    program
}

pub fn helm_operator_arguments() -> String {
    format!("run --max-concurrent-reconciles {WORKERS} --metrics-bind-address 0 --health-probe-bind-address 0")
}

/// Waits until the process has all but idled for three seconds, or for at most `limit`.
pub fn settle(operator: &Operator, limit: Duration) {
    let (started, mut before) = (Instant::now(), operator.cpu());
    while started.elapsed() < limit {
        std::thread::sleep(Duration::from_secs(3));
        let now = operator.cpu();
        if now - std::mem::replace(&mut before, now) <= Duration::from_millis(20) {
            return;
        }
    }
}
