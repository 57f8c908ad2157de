//! Verdicts for those of Kubernetes' own kinds whose health takes more than rules to tell.

use super::conditions;
use super::verdict::Verdict;
use super::verdict::Verdict::{Failed, Lagging, Ready, Waiting};
use crate::model::json::{JsonExt, as_text};
use crate::model::object::Object;
use crate::model::quantity;
use crate::model::redact::quoted;

/// `None` for any other kind. `to_completion`: the object is meant to end, not to keep running.
pub fn verdict(object: &Object, to_completion: bool) -> Option<Verdict> {
    Some(match (object.kind().group(), object.field("kind")) {
        ("apps", "Deployment") => deployment(object),
        ("apps", "StatefulSet") => stateful_set(object),
        ("apps", "DaemonSet") => {
            let wanted = count(object, "desiredNumberScheduled");
            let updated = if object["spec"]["updateStrategy"]["type"] == "OnDelete" {
                "currentNumberScheduled"
            } else {
                "updatedNumberScheduled"
            };
            pods(object, wanted, &[(updated, "updated"), ("numberReady", "ready"), ("numberAvailable", "available")])
        }
        ("apps", "ReplicaSet") | ("", "ReplicationController") => match cause(object, "ReplicaFailure", "True") {
            Some(cause) => Waiting(format!("cannot make pods: {cause}")),
            None => pods(object, replicas(object), &[("readyReplicas", "ready"), ("availableReplicas", "available")]),
        },
        ("batch", "Job") => match cause(object, "Failed", "True") {
            Some(cause) => Failed(format!("failed: {cause}")),
            None if object.condition("Complete")["status"] == "True" => Ready,
            None if object["spec"]["suspend"] == true => {
                Waiting("is suspended; set spec.suspend to false to let it run".into())
            }
            None => Waiting("has not completed".into()),
        },
        ("", "Pod") => pod(object, to_completion),
        ("", "PersistentVolumeClaim") => claim(object),
        ("", "Service") => {
            let has_address =
                object["spec"]["type"] != "LoadBalancer" || !object.list("/status/loadBalancer/ingress").is_empty();
            require(has_address, "has no load balancer address yet")
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => match cause(object, "NamesAccepted", "False") {
            Some(cause) => Failed(format!("was not accepted: {cause}")),
            None => require(object.condition("Established")["status"] == "True", "is not established yet"),
        },
        _ => return None,
    })
}

fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ready } else { Waiting(otherwise.to_owned()) }
}

/// Kubernetes leaves a count of zero out.
fn count(object: &Object, field: &str) -> i64 {
    object["status"][field].as_i64().unwrap_or(0)
}

fn replicas(object: &Object) -> i64 {
    object["spec"]["replicas"].as_i64().unwrap_or(1)
}

/// The cause of a condition that has this status.
fn cause(object: &Object, name: &str, status: &str) -> Option<String> {
    Some(object.condition(name)).filter(|condition| condition["status"] == status).map(conditions::cause)
}

fn unobserved(object: &Object) -> Option<Verdict> {
    let unseen = object.generation().is_some() && object["status"]["observedGeneration"].is_null();
    unseen.then(|| Waiting("has not been seen by its controller yet".into()))
}

fn pods(object: &Object, wanted: i64, counts: &[(&str, &str)]) -> Verdict {
    let short = counts.iter().find(|(field, _)| count(object, field) < wanted);
    let extra = count(object, "replicas") - wanted;
    unobserved(object).unwrap_or_else(|| match short {
        Some((field, state)) => Waiting(format!("has {} of {wanted} pods {state}", count(object, field))),
        None if extra > 0 => Waiting(format!("has {extra} old or extra pods still to stop")),
        None => Ready,
    })
}

fn deployment(object: &Object) -> Verdict {
    let counts = [("updatedReplicas", "updated"), ("readyReplicas", "ready"), ("availableReplicas", "available")];
    let progress = object.condition("Progressing");
    match (pods(object, replicas(object), &counts), cause(object, "ReplicaFailure", "True")) {
        (Waiting(why), _) if progress["reason"] == "ProgressDeadlineExceeded" => {
            Failed(format!("passed its progress deadline: it {why}"))
        }
        (Waiting(_), Some(cause)) => Waiting(format!("cannot make pods: {cause}")),
        (Waiting(why), None) if object["spec"]["paused"] == true => {
            Waiting(format!("is paused, and {why}; resume it with `kubectl rollout resume`"))
        }
        (verdict, _) => verdict,
    }
}

fn stateful_set(object: &Object) -> Verdict {
    let wanted = replicas(object);
    let strategy = &object["spec"]["updateStrategy"];
    let held_back = if strategy["type"] == "OnDelete" {
        wanted
    } else {
        strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0)
    };
    let updated = count(object, "updatedReplicas");
    let due = wanted - held_back;
    let waits_to_settle = object["spec"]["minReadySeconds"].as_i64() > Some(0);
    let counts = [("readyReplicas", "ready"), ("availableReplicas", "available")];
    match pods(object, wanted, &counts[..1 + usize::from(waits_to_settle)]) {
        Ready if updated < due => Waiting(format!("has {updated} of {due} pods updated")),
        verdict => verdict,
    }
}

fn claim(object: &Object) -> Verdict {
    let wanted = object.at("/spec/resources/requests/storage");
    let capacity = object.at("/status/capacity/storage");
    let is_too_small = quantity::nanos(capacity).zip(quantity::nanos(wanted)).is_some_and(|(has, wants)| has < wants);
    match object.text("/status/phase") {
        "Lost" => Failed("has lost its volume".into()),
        // Some volumes grow only when their pod restarts, and that may be up to a workload that comes after the claim.
        "Bound" if is_too_small => {
            let resizing = ["ControllerResizeError", "NodeResizeError", "FileSystemResizePending", "Resizing"];
            let why = resizing.iter().find_map(|name| cause(object, name, "True"));
            let why = why.unwrap_or_else(|| "nothing has begun to expand its volume".into());
            Lagging(format!("has {} of the {} that it asks for: {why}", as_text(capacity), as_text(wanted)))
        }
        "Bound" => Ready,
        _ => Waiting(
            "is not bound; if its storage class waits for the first consumer, it binds only once a pod uses it, so give it `ready: []`".into(),
        ),
    }
}

fn pod(object: &Object, to_completion: bool) -> Verdict {
    let crashing = object
        .list("/status/containerStatuses")
        .iter()
        .find(|container| container["state"]["waiting"]["reason"] == "CrashLoopBackOff");
    match (object.text("/status/phase"), crashing) {
        ("Succeeded", _) => Ready,
        ("Failed", _) => match object.text("/status/message") {
            "" => Failed("failed".into()),
            message => Failed(format!("failed {}", quoted(message))),
        },
        (_, Some(container)) => Failed(format!("has the container {} in CrashLoopBackOff", container.field("name"))),
        _ if to_completion => Waiting("has not completed".into()),
        _ => match cause(object, "PodScheduled", "False") {
            Some(cause) => Waiting(format!("is not scheduled: {cause}")),
            None => require(object.condition("Ready")["status"] == "True", "is not ready"),
        },
    }
}
