//! Verdicts for objects that have no rules: kstatus's, made stricter.

use super::verdict::Verdict;
use super::verdict::Verdict::{Failed, Ready, Waiting};
use crate::model::json::JsonExt;
use crate::model::object::Object;

/// `served`: the kind is in watches.yaml. `to_completion`: the object is meant to end, not to keep running.
pub fn verdict(object: &Object, served: bool, to_completion: bool) -> Verdict {
    match (object.kind().group(), object.field("kind")) {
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
        ("apps", "ReplicaSet") => match cause(object, "ReplicaFailure", "True") {
            Some(cause) => Waiting(format!("cannot make pods: {cause}")),
            None => pods(object, replicas(object), &[("readyReplicas", "ready"), ("availableReplicas", "available")]),
        },
        ("batch", "Job") => match cause(object, "Failed", "True") {
            Some(cause) => Failed(format!("failed: {cause}")),
            None => require(object.condition("Complete")["status"] == "True", "has not completed"),
        },
        ("", "Pod") => pod(object, to_completion),
        ("", "PersistentVolumeClaim") => match object.text("/status/phase") {
            "Lost" => Failed("has lost its volume".into()),
            phase => require(
                phase == "Bound",
                "is not bound; if its storage class waits for the first consumer, it binds only once a pod uses it, so give it `ready: []`",
            ),
        },
        ("", "Service") => {
            let has_address =
                object["spec"]["type"] != "LoadBalancer" || !object.list("/status/loadBalancer/ingress").is_empty();
            require(has_address, "has no load balancer address yet")
        }
        ("policy", "PodDisruptionBudget") => unobserved(object).unwrap_or(Ready),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => match cause(object, "NamesAccepted", "False") {
            Some(cause) => Failed(format!("was not accepted: {cause}")),
            None => require(object.condition("Established")["status"] == "True", "is not established yet"),
        },
        _ => by_conditions(object, served),
    }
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

/// The message, or else the reason, of a condition that has this status.
fn cause<'a>(object: &'a Object, name: &str, status: &str) -> Option<&'a str> {
    let condition = Some(object.condition(name)).filter(|condition| condition["status"] == status)?;
    Some(
        [condition.field("message"), condition.field("reason")]
            .into_iter()
            .find(|text| !text.is_empty())
            .unwrap_or("no reason given"),
    )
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

fn pod(object: &Object, to_completion: bool) -> Verdict {
    let crashing = object
        .list("/status/containerStatuses")
        .iter()
        .find(|container| container["state"]["waiting"]["reason"] == "CrashLoopBackOff");
    match (object.text("/status/phase"), crashing) {
        ("Succeeded", _) => Ready,
        ("Failed", _) => Failed(format!("failed {}", object.text("/status/message")).trim_end().to_owned()),
        (_, Some(container)) => Failed(format!("has the container {} in CrashLoopBackOff", container.field("name"))),
        _ if to_completion => Waiting("has not completed".into()),
        _ => match cause(object, "PodScheduled", "False") {
            Some(cause) => Waiting(format!("is not scheduled: {cause}")),
            None => require(object.condition("Ready")["status"] == "True", "is not ready"),
        },
    }
}

fn by_conditions(object: &Object, served: bool) -> Verdict {
    let ready = object.condition("Ready");
    if ready["observedGeneration"].as_i64().is_some_and(|observed| Some(observed) < object.generation()) {
        return Waiting("has a Ready condition from an earlier generation".into());
    }
    if let Some(cause) = cause(object, "Stalled", "True") {
        return Failed(format!("is stalled: {cause}"));
    }
    match [("Ready", "False"), ("Ready", "Unknown"), ("Reconciling", "True")]
        .iter()
        .find_map(|(name, status)| cause(object, name, status))
    {
        Some(cause) => Waiting(format!("is not ready: {cause}")),
        None => require(!served || ready["status"] == "True", "has no Ready condition yet"),
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::model::text_file::TextFile;
    use crate::model::yaml;

    #[test]
    fn each_object_gets_the_verdict_written_beside_it() {
        let cases =
            yaml::documents(&TextFile::new("cases", include_str!("builtin_cases.yaml")), &yaml::Literal::Config)
                .unwrap();
        for case in cases[0].1.as_array().unwrap() {
            let expected = match (case["waiting"].as_str(), case["failed"].as_str()) {
                (Some(text), _) => Waiting(text.into()),
                (_, Some(text)) => Failed(text.into()),
                _ => Ready,
            };
            assert_eq!(verdict(&case.clone().into(), case["served"] == true, case["once"] == true), expected, "{case}");
        }
    }
}
