//! What yop knows about kinds without asking a server.

use super::identity::{Gvk, Scope};

const CLUSTER_SCOPED: &[(&str, &[&str])] = &[
    ("", &["Namespace", "Node", "PersistentVolume"]),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io", &["APIService"]),
    ("certificates.k8s.io", &["CertificateSigningRequest"]),
    ("flowcontrol.apiserver.k8s.io", &["FlowSchema", "PriorityLevelConfiguration"]),
    ("networking.k8s.io", &["IngressClass", "IPAddress", "ServiceCIDR"]),
    ("gateway.networking.k8s.io", &["GatewayClass"]),
    ("node.k8s.io", &["RuntimeClass"]),
    ("resource.k8s.io", &["DeviceClass", "ResourceSlice"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    ("snapshot.storage.k8s.io", &["VolumeSnapshotClass", "VolumeSnapshotContent"]),
    ("storage.k8s.io", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"]),
];

/// Add-ons have groups under `k8s.io` too, so Kubernetes' own are listed, without that ending.
const BUILTIN_GROUPS: &[&str] = &[
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "lifecycle",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

/// The built-in kinds that charts make, by the version that every supported Kubernetes serves.
const USUAL_VERSIONS: &[(&str, &[&str])] = &[
    ("v1", &["ConfigMap", "PersistentVolumeClaim", "Pod", "Secret", "Service", "ServiceAccount"]),
    ("admissionregistration.k8s.io/v1", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]),
    ("apiextensions.k8s.io/v1", &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io/v1", &["APIService"]),
    ("apps/v1", &["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"]),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"]),
    ("batch/v1", &["CronJob", "Job"]),
    ("networking.k8s.io/v1", &["Ingress", "IngressClass", "NetworkPolicy"]),
    ("policy/v1", &["PodDisruptionBudget"]),
    ("rbac.authorization.k8s.io/v1", &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]),
    ("scheduling.k8s.io/v1", &["PriorityClass"]),
    ("storage.k8s.io/v1", &["CSIDriver", "StorageClass"]),
];

/// The kinds whose objects add APIs to a cluster.
pub fn api_extensions() -> [Gvk; 2] {
    [
        Gvk::new("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
        Gvk::new("apiregistration.k8s.io/v1", "APIService"),
    ]
}

/// A common built-in kind, from its name alone.
pub fn usual_version(kind: &str) -> Option<Gvk> {
    USUAL_VERSIONS.iter().find(|(_, kinds)| kinds.contains(&kind)).map(|(version, _)| Gvk::new(version, kind))
}

/// Exact for built-in kinds. Any other kind is taken to be cluster-scoped if its name starts with `Cluster`.
pub fn scope(kind: &Gvk) -> Scope {
    let by_name = kind.kind.strip_prefix("Cluster").is_some_and(|rest| !rest.is_empty());
    if by_name { Scope::Cluster } else { listed_scope(kind.group(), |listed| listed == kind.kind) }
}

/// The same, for a kind of which only the resource name is known.
pub fn scope_of_plural(group: &str, resource: &str) -> Scope {
    let by_name = resource.starts_with("cluster") && resource != "clusters";
    if by_name { Scope::Cluster } else { listed_scope(group, |listed| plural(listed) == resource) }
}

fn listed_scope(group: &str, is_the_kind: impl Fn(&str) -> bool) -> Scope {
    let listed =
        CLUSTER_SCOPED.iter().any(|(other, kinds)| *other == group && kinds.iter().any(|kind| is_the_kind(kind)));
    if listed || group == "admissionregistration.k8s.io" { Scope::Cluster } else { Scope::Namespaced }
}

/// Whether Kubernetes itself serves the kind's group.
pub fn is_builtin(kind: &Gvk) -> bool {
    let group = kind.group();
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|name| BUILTIN_GROUPS.contains(&name))
}

/// The same, but a group with no dot must be one that Kubernetes has. This is for what a user has typed.
pub fn has_builtin_group(kind: &Gvk) -> bool {
    let group = kind.group();
    ["", "apps", "autoscaling", "batch", "policy"].contains(&group) || (group.contains('.') && is_builtin(kind))
}

/// The resource name that Kubernetes' conventions give a kind.
pub fn plural(kind: &str) -> String {
    let lower = kind.to_lowercase();
    match lower.strip_suffix('y') {
        _ if lower == "endpoints" => lower,
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|end| lower.ends_with(end)) => format!("{lower}es"),
        _ => format!("{lower}s"),
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn an_add_on_under_kubernetes_own_domain_is_not_built_in() {
        let versions = ["v1", "apps/v1", "networking.k8s.io/v1", "gateway.networking.k8s.io/v1", "app.k8s.io/v1"];
        assert_eq!(versions.map(|version| is_builtin(&Gvk::new(version, ""))), [true, true, true, false, false]);
    }

    #[test]
    fn plurals_follow_the_conventions() {
        let kinds = ["Ingress", "NetworkPolicy", "Gateway", "Endpoints", "Sandbox", "WebApp"];
        assert_eq!(
            kinds.map(plural),
            ["ingresses", "networkpolicies", "gateways", "endpoints", "sandboxes", "webapps"]
        );
    }
}
