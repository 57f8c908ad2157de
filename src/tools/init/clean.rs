//! Takes out of a manifest what a server, kubectl or Helm put there.

use serde_json::Value;

use crate::model::identity::{Gvk, ObjectId};
use crate::model::json::{JsonExt, drop_nulls, take};
use crate::model::object::Object;
use crate::model::{kinds, marks};

const FIELDS: [&str; 9] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "ownerReferences",
    "selfLink",
];

/// How the keys of such annotations, labels and finalizers start.
const PREFIXES: [&str; 12] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "kubernetes.io/pvc-protection",
    "kubernetes.io/pv-protection",
    "service.kubernetes.io/load-balancer-cleanup",
    "meta.helm.sh/",
    "helm.sh/",
    marks::PREFIX,
];

const JOB_LABELS: [&str; 4] =
    ["controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name"];

/// Why an object makes no template, if it does not. `all` are the objects that came with it.
pub fn reason_to_skip(object: &Object, all: &[Object]) -> Option<&'static str> {
    let has_owner_here = object.list("/metadata/ownerReferences").iter().any(|owner| {
        kinds::is_builtin(&Gvk::of(owner))
            || all.iter().any(|other| other["kind"] == owner["kind"] && other.name() == owner["name"])
    });
    let is_automatic = matches!(
        (object.field("kind"), object.name()),
        ("Event", _) | ("ConfigMap", "kube-root-ca.crt") | ("ServiceAccount", "default") | ("Service", "kubernetes")
    ) || (object.is("", "Endpoints") && !object.uid().is_empty());
    if has_owner_here || is_automatic {
        Some("Kubernetes makes it")
    } else if object["type"] == "helm.sh/release.v1" {
        Some("it is Helm's own")
    } else if object
        .annotation("helm.sh/hook")
        .is_some_and(|hooks| !["install", "upgrade", "pre-delete"].iter().any(|word| hooks.contains(word)))
    {
        Some("yop has no test, rollback or post-delete hooks")
    } else {
        None
    }
}

pub fn clean(original: &Object) -> Object {
    let mut cleaned = original.clone();
    let object = cleaned.edit();
    drop_nulls(object);
    take(object, "", "status");
    for field in FIELDS {
        take(object, "/metadata", field);
    }
    if original.label("app.kubernetes.io/managed-by") == Some("Helm") {
        take(object, "/metadata/labels", "app.kubernetes.io/managed-by");
    }
    let is_own = |key: &str| !PREFIXES.iter().any(|prefix| key.starts_with(prefix));
    for section in ["labels", "annotations", "finalizers"] {
        match take(object, "/metadata", section) {
            Some(Value::Object(map)) if map.keys().any(|key| is_own(key)) => {
                object["metadata"][section] = map.into_iter().filter(|(key, _)| is_own(key)).collect()
            }
            Some(Value::Array(names)) if names.iter().any(|name| is_own(name.text(""))) => {
                object["metadata"][section] = names.into_iter().filter(|name| is_own(name.text(""))).collect()
            }
            _ => {}
        }
    }
    take(object, "/spec/template/metadata/annotations", "kubectl.kubernetes.io/restartedAt");
    for claim in items(object, "/spec/volumeClaimTemplates") {
        take(claim, "", "status");
    }
    if !original.uid().is_empty() {
        drop_allocations(object, &original.id());
    }
    cleaned
}

/// What the server chose for this one object, and would refuse to give to a second.
fn drop_allocations(object: &mut Value, id: &ObjectId) {
    let fields: &[&str] = match object.field("kind") {
        "Service" if object["spec"]["clusterIP"] == "None" => &["clusterIPs", "ipFamilies"],
        "Service" => &["clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort"],
        "PersistentVolumeClaim" => &["volumeName"],
        "Pod" => &["nodeName"],
        "Job" if object["spec"]["manualSelector"] != true => &["selector"],
        _ => &[],
    };
    for field in fields {
        take(object, "/spec", field);
    }
    for port in items(object, "/spec/ports") {
        take(port, "", "nodePort");
    }
    if id.is("batch", "Job") {
        for (labels, label) in ["/metadata/labels", "/spec/template/metadata/labels"]
            .iter()
            .flat_map(|labels| JOB_LABELS.map(|label| (labels, label)))
        {
            take(object, labels, label);
        }
    } else if id.is("", "ServiceAccount") {
        take(object, "", "secrets");
    }
}

fn items<'a>(object: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> {
    object.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}
