//! Stands in for a node: pods turn ready or succeed, claims bind and grow, and load balancers get an address. Nothing runs.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::cluster::{Cluster, Collection, Sink, Watch, object_path};
use crate::host::terminal;
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::tools::parts::{Part, result_for};

/// On a pod, claim or Service, `hold` keeps it from turning ready. On a pod, `fail` fails it.
const OUTCOME: &str = "dev.yop.dev/outcome";

/// On a pod: its termination message.
const RESULT: &str = "dev.yop.dev/result";

/// What `dev --with` says of the results of Jobs.
#[derive(Clone, Default)]
pub struct SharedParts(Arc<Mutex<Vec<Part>>>);

impl SharedParts {
    pub fn set(&self, parts: &[Part]) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = parts.to_vec();
    }

    fn result_for(&self, pod: &Object) -> Option<String> {
        let played = result_for(&self.0.lock().unwrap_or_else(PoisonError::into_inner), pod);
        pod.annotation(RESULT).map(str::to_owned).or(played)
    }
}

/// Runs on a thread of its own until it is dropped.
pub struct Simulator {
    _stop: oneshot::Sender<()>,
}

impl Simulator {
    pub fn start(kubeconfig: PathBuf, parts: SharedParts) -> Self {
        let (stop, stopped) = oneshot::channel();
        let simulate = async move || {
            let cluster = Cluster::connect(Some(&kubeconfig), None).await?;
            let mut watches = Vec::new();
            for kind in ["Pod", "PersistentVolume", "PersistentVolumeClaim", "Service"] {
                let resource = cluster.discovery.resource(&Gvk::new("v1", kind)).await?;
                let node =
                    SimulatedNode { cluster: cluster.clone(), plural: resource.plural.clone(), parts: parts.clone() };
                watches.push(Watch::start(cluster.clone(), Collection::new(resource, None, ""), node));
            }
            let _ = stopped.await;
            Ok::<_, Box<dyn std::error::Error>>(())
        };
        std::thread::spawn(move || {
            if let Err(error) = crate::cluster::block_on(simulate()) {
                terminal::say!("the simulated kubelet did not start: {error}");
            }
        });
        Self { _stop: stop }
    }
}

struct SimulatedNode {
    cluster: Rc<Cluster>,
    plural: String,
    parts: SharedParts,
}

impl Sink for SimulatedNode {
    fn listed(&self, object: Object) {
        self.changed(object, false);
    }

    fn changed(&self, object: Object, deleted: bool) {
        let Some(mut status) = next_status(&object).filter(|_| !deleted && !object.is_terminating()) else { return };
        if let Some(message) = self.parts.result_for(&object).filter(|_| status["phase"] == "Succeeded") {
            let name = object.list("/spec/containers").first().map(|container| &container["name"]);
            status["containerStatuses"] =
                json!([{"name": name, "state": {"terminated": {"exitCode": 0, "message": message}}}]);
        }
        let cluster = self.cluster.clone();
        let path = object_path("v1", &self.plural, object.namespace(), Some(object.name())) + "/status";
        tokio::task::spawn_local(async move { cluster.play_status(&path, &object, status).await });
    }
}

fn next_status(object: &Object) -> Option<Value> {
    let outcome = object.annotation(OUTCOME).unwrap_or_default();
    let phase = object.text("/status/phase");
    match object.field("kind") {
        "Pod" if ["Succeeded", "Failed"].contains(&phase) => None,
        "Pod" => {
            let (wanted, ready) = match outcome {
                "fail" => ("Failed", "False"),
                "hold" => ("Running", "False"),
                _ if object["spec"]["restartPolicy"] == "Always" => ("Running", "True"),
                _ => ("Succeeded", "False"),
            };
            let now = format!("{:.0}", jiff::Timestamp::now());
            let conditions = ["Ready", "ContainersReady"]
                .map(|name| json!({"type": name, "status": ready, "lastTransitionTime": now}));
            (phase != wanted || object.condition("Ready")["status"] != ready)
                .then(|| json!({"phase": wanted, "conditions": conditions}))
        }
        _ if outcome == "hold" => None,
        "PersistentVolume" => (phase == "Pending").then(|| json!({"phase": "Available"})),
        "PersistentVolumeClaim" => {
            let modes = &object["spec"]["accessModes"];
            let size = &object["spec"]["resources"]["requests"];
            (phase != "Bound" || object["status"]["capacity"] != *size)
                .then(|| json!({"phase": "Bound", "accessModes": modes, "capacity": size}))
        }
        _ => {
            let lacks_address =
                object["spec"]["type"] == "LoadBalancer" && object.list("/status/loadBalancer/ingress").is_empty();
            lacks_address.then(|| json!({"loadBalancer": {"ingress": [{"hostname": "localhost"}]}}))
        }
    }
}
