//! Why a child is not ready, from what the operator does not read: its pods and its events.

use serde::Deserialize;

use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::model::selector::Selector;
use crate::model::wording::shorten;

/// How many pods are named.
const PODS: usize = 3;

/// What finds the pods of a workload.
pub fn pod_selector(child: &Object) -> Option<Selector> {
    let has_pods = ["apps", "batch"].contains(&child.kind().group());
    Selector::deserialize(child["spec"].get("selector").filter(|_| has_pods)?).ok()
}

/// The causes, each on one line. `events` are the warnings about the child.
pub fn explain(child: &Object, pods: &[Object], events: &[Object]) -> Vec<String> {
    let unready = pods.iter().filter(|pod| pod.condition("Ready")["status"] != "True" && !pod.is_terminating());
    let mut causes =
        Vec::from_iter(unready.filter_map(|pod| Some(format!("{} {}", pod.id(), of_pod(child, pod)?))).take(PODS));
    if let Some(event) = events.iter().max_by_key(|event| (event.field("lastTimestamp"), event.field("eventTime"))) {
        causes.push(format!("last warning, {}: {}", event.field("reason"), event.field("message")));
    }
    causes.iter().map(|cause| shorten(&cause.replace('\n', " "), 400)).collect()
}

fn of_pod(child: &Object, pod: &Object) -> Option<String> {
    let revision = child["status"]["updateRevision"].as_str().filter(|_| child.is("apps", "StatefulSet"));
    if revision.is_some_and(|revision| pod.label("controller-revision-hash") != Some(revision)) {
        let command = format!("kubectl -n {} delete pod {}", pod.namespace().unwrap_or_default(), pod.name());
        return Some(format!(
            "is not ready, and has an earlier revision. A StatefulSet may wait for such a pod for ever; `{command}` replaces it"
        ));
    }
    let scheduled = pod.condition("PodScheduled");
    if scheduled["status"] == "False" {
        return Some(format!("is not scheduled: {}", scheduled.field("message")));
    }
    let mut containers = pod.list("/status/initContainerStatuses").iter().chain(pod.list("/status/containerStatuses"));
    containers.find_map(|container| {
        let state = &container["state"];
        let failed = state.get("terminated").filter(|ended| ended["exitCode"] != 0);
        let cause = state.get("waiting").or(failed)?;
        let text = format!(
            "has the container {} in {}: {}",
            container.field("name"),
            cause.field("reason"),
            cause.field("message")
        );
        Some(text.trim_end_matches([':', ' ']).to_owned())
    })
}
