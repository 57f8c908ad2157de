//! Permissions, gathered one by one and then joined into rules.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::model::identity::Scope;
use crate::model::json::{JsonExt, drop_nulls};

pub const RBAC: &str = "rbac.authorization.k8s.io";

/// Where a grant applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// In the namespaces that are watched.
    Watched,
    /// In the whole cluster, but an operator that is limited to some namespaces does without.
    Unlimited,
    /// In the whole cluster, whichever namespaces are watched.
    Cluster,
}

impl From<Scope> for Reach {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::Namespaced => Self::Watched,
            Scope::Cluster => Self::Cluster,
        }
    }
}

impl Reach {
    /// The reach of a role or a binding of this kind.
    pub fn of_role(kind: &str) -> Self {
        if kind.starts_with("Cluster") { Self::Cluster } else { Self::Watched }
    }
}

/// Verbs by what they apply to.
#[derive(Clone, Default)]
pub struct Grants(BTreeMap<Resource, BTreeSet<String>>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Resource {
    group: String,
    resource: String,
    names: Vec<String>,
    reach: Reach,
}

impl Grants {
    pub fn add(&mut self, group: &str, resource: &str, names: &[&str], reach: Reach, verbs: &[&str]) {
        let names = BTreeSet::from_iter(names.iter().map(|name| name.to_string())).into_iter().collect();
        let on = Resource { group: group.into(), resource: resource.into(), names, reach };
        self.0.entry(on).or_default().extend(verbs.iter().map(|verb| verb.to_string()));
    }

    /// The rules for the grants that `wanted` picks by their `reach`, with like ones joined.
    pub fn rules(&self, wanted: impl Fn(Reach) -> bool) -> Vec<Value> {
        let mut joined: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
        for (on, verbs) in self.0.iter().filter(|(on, _)| wanted(on.reach)) {
            joined.entry((&on.group, &on.names, verbs)).or_default().insert(&on.resource);
        }
        let rule = |((group, names, verbs), resources): ((_, &Vec<String>, _), _)| {
            let mut rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs, "resourceNames": (!names.is_empty()).then_some(names)});
            drop_nulls(&mut rule);
            rule
        };
        joined.into_iter().map(rule).collect()
    }

    /// The narrowest reach with which anything is granted on a resource.
    pub fn reach_of(&self, group: &str, resource: &str) -> Option<Reach> {
        self.0.keys().filter(|on| on.group == group && on.resource == resource).map(|on| on.reach).min()
    }

    /// Adds all that a rule of a role allows. `reach` is given each group and resource.
    pub fn add_rule(&mut self, rule: &Value, reach: impl Fn(&str, &str) -> Reach) {
        let [groups, resources, names, verbs] = ["/apiGroups", "/resources", "/resourceNames", "/verbs"]
            .map(|key| rule.list(key).iter().filter_map(Value::as_str).collect::<Vec<_>>());
        for group in &groups {
            resources.iter().for_each(|resource| self.add(group, resource, &names, reach(group, resource), &verbs));
        }
    }
}
