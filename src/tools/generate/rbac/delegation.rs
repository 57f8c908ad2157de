//! What an operator needs in order to make roles and bindings.

use serde_json::Value;

use super::grants::{Grants, RBAC, Reach};
use crate::jinja::Spelled;
use crate::model::identity::Gvk;
use crate::model::json::take;
use crate::model::yaml::Node;
use crate::model::{kinds, yaml};
use crate::project::ServedKind;

/// Kubernetes lets one grant only what one holds, unless one may `escalate` or `bind`. Those two are the last resort.
pub fn delegation(served: &ServedKind, grants: &mut Grants, warnings: &mut Vec<String>) {
    let bundle = &served.bundle;
    let spelled: Vec<Spelled> = bundle.sources.iter().flat_map(|template| bundle.spelled(template)).collect();
    // What a chart gives of a kind is not spelled out, so then nothing of that kind counts as known.
    let nodes_of = |kind: &'_ Gvk| {
        let is_known = !bundle.charts().any(|source| source.kinds().any(|other| other == kind));
        spelled.iter().filter(|object| is_known && object.kind == *kind).map(|object| &object.node).collect::<Vec<_>>()
    };
    let mut held: Vec<(&str, &str)> = Vec::new();
    let mut last_resort = |grants: &mut Grants, verb: &str, resource: &str, reach: Reach, why: &str| {
        grants.add(RBAC, resource, &[], reach, &[verb]);
        warnings.push(format!(
            "{}: {why}, so the operator gets `{verb}` on all {resource}, and could grant itself anything",
            bundle.label()
        ));
    };
    for kind in bundle.all_kinds().into_iter().filter(|kind| kind.group() == RBAC && kind.kind.ends_with("Role")) {
        let nodes = nodes_of(kind);
        let reach = Reach::of_role(&kind.kind);
        match nodes.iter().map(|node| literal_rules(node)).collect::<Option<Vec<_>>>().filter(|_| !nodes.is_empty()) {
            Some(rules) => {
                rules.iter().flatten().for_each(|rule| grants.add_rule(rule, |_, _| reach));
                held.extend(
                    nodes
                        .iter()
                        .flat_map(|node| texts(node, "metadata", "name"))
                        .map(|name| (kind.kind.as_str(), name)),
                );
            }
            None => last_resort(
                grants,
                "escalate",
                &kinds::plural(&kind.kind),
                reach,
                "a role's rules are computed or hold a wildcard",
            ),
        }
    }
    for kind in bundle.all_kinds().into_iter().filter(|kind| kind.group() == RBAC && kind.kind.ends_with("RoleBinding"))
    {
        let nodes = nodes_of(kind);
        let reach = Reach::of_role(&kind.kind);
        for node in nodes.iter().copied().map(Some).chain(nodes.is_empty().then_some(None)) {
            let [kinds, names] =
                ["kind", "name"].map(|key| node.map(|node| texts(node, "roleRef", key)).unwrap_or_default());
            let sorts = ["ClusterRole", "Role"].into_iter().take(if reach == Reach::Cluster { 1 } else { 2 });
            let sorts = sorts.filter(|sort| {
                kinds.contains(sort) || kinds.is_empty() || !kinds.iter().all(|kind| kind.ends_with("Role"))
            });
            for sort in sorts {
                let foreign: Vec<&str> = names.iter().copied().filter(|name| !held.contains(&(sort, name))).collect();
                if names.is_empty() || foreign.iter().any(|name| !Spelled::is_literal(name)) {
                    last_resort(grants, "bind", &kinds::plural(sort), reach, "a binding's role is computed");
                } else if !foreign.is_empty() {
                    grants.add(RBAC, &kinds::plural(sort), &foreign, reach, &["bind"]);
                }
            }
        }
    }
}

fn texts<'a>(node: &'a Node, outer: &'a str, inner: &'a str) -> Vec<&'a str> {
    node.values(outer).flat_map(|map| map.values(inner)).filter_map(Node::text).collect()
}

/// A role's rules, if all are spelled out and can be held without a wildcard. Names may be computed.
fn literal_rules(role: &Node) -> Option<Vec<Value>> {
    let lists: Vec<&Node> = role.values("rules").collect();
    let whole = !lists.is_empty()
        && lists.iter().all(|list| matches!(list.shape, yaml::Shape::List(_)))
        && role.values("aggregationRule").next().is_none();
    let rule = |node: &Node| {
        let mut rule = yaml::resolve(node, &yaml::Literal::Kubectl).ok()??;
        if !Spelled::is_literal(&rule["resourceNames"].to_string()) {
            take(&mut rule, "", "resourceNames");
        }
        let text = rule.to_string();
        (Spelled::is_literal(&text) && !text.contains('*') && rule["resources"].is_array()).then_some(rule)
    };
    lists.iter().flat_map(|list| list.items()).map(rule).collect::<Option<_>>().filter(|_| whole)
}
