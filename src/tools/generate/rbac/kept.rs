//! `--keep`: the permissions of an earlier release.

use serde_json::Value;

use super::grants::{Grants, RBAC, Reach};
use crate::model::identity::Scope;
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::object::Object;
use crate::project::Project;

pub fn is_for_the_lease(role: &Object) -> bool {
    role.name().ends_with("-leader-election")
}

/// Whether a role adds to `view`, `edit` or `admin`.
pub fn is_for_people(role: &Object) -> bool {
    role.label("rbac.authorization.k8s.io/aggregate-to-admin").is_some()
}

/// The rules that one earlier output gave the operator, but for its Lease.
pub struct KeptRules {
    in_cluster: Vec<Value>,
    in_namespaces: Vec<Value>,
}

impl KeptRules {
    /// From roles, or from the ClusterServiceVersion of an OLM bundle.
    pub fn among(objects: &[Object]) -> Self {
        let rules = |kind: &str, key_in_olm: &str| {
            let roles =
                objects.iter().filter(|one| one.is(RBAC, kind) && !is_for_the_lease(one) && !is_for_people(one));
            let in_olm = objects.iter().flat_map(|one| one["spec"]["install"]["spec"][key_in_olm].list(""));
            roles.map(Object::value).chain(in_olm).flat_map(|holder| holder.list("/rules")).cloned().collect()
        };
        Self { in_cluster: rules("ClusterRole", "clusterPermissions"), in_namespaces: rules("Role", "permissions") }
    }

    pub fn is_empty(&self) -> bool {
        self.in_cluster.is_empty() && !self.is_limited()
    }

    /// Whether some were granted only in the watched namespaces.
    pub fn is_limited(&self) -> bool {
        !self.in_namespaces.is_empty()
    }

    /// `needed` is what the project needs now.
    pub(super) fn add_to(&self, grants: &mut Grants, needed: &Grants, project: &Project) {
        // The ClusterRole of an operator that served all namespaces must not widen one that is limited to some.
        let reach = |group: &str, resource: &str| match self.is_limited() {
            true => Reach::Cluster,
            false => needed.reach_of(group, resource).unwrap_or_else(|| scope(project, group, resource).into()),
        };
        self.in_cluster.iter().for_each(|rule| grants.add_rule(rule, reach));
        self.in_namespaces.iter().for_each(|rule| grants.add_rule(rule, |_, _| Reach::Watched));
    }
}

fn scope(project: &Project, group: &str, resource: &str) -> Scope {
    let plural = resource.split_once('/').map_or(resource, |(plural, _)| plural);
    match project.crds.iter().find(|(_, crd)| crd.name() == format!("{plural}.{group}")) {
        Some((_, crd)) if crd.text("/spec/scope") == "Cluster" => Scope::Cluster,
        Some(_) => Scope::Namespaced,
        None => kinds::scope_of_plural(group, plural),
    }
}
