//! The least RBAC that a project needs, from the text of its templates.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::jinja::Spelled;
use crate::model::identity::{Gvk, Scope};
use crate::model::json::{JsonExt, drop_nulls, take};
use crate::model::object::Object;
use crate::model::yaml::Node;
use crate::model::{kinds, yaml};
use crate::project::{Bundle, Project, ServedKind, Source, VENDOR};

const RBAC: &str = "rbac.authorization.k8s.io";
const READ: [&str; 3] = ["get", "list", "watch"];
/// Server-side apply is a patch, and needs `create` too for an object that is not there.
const MANAGE: [&str; 6] = ["get", "list", "watch", "create", "patch", "delete"];

/// Ends the name of the role for leader election.
const LEASES: &str = "-leader-election";

pub fn is_role(object: &Object) -> bool {
    object.is(RBAC, "Role") || object.is(RBAC, "ClusterRole")
}

/// Where an operator runs.
pub struct Site {
    pub name: String,
    pub namespace: String,
    /// The namespaces that it is limited to. Empty means all.
    pub watched: Vec<String>,
}

/// Verbs by what they apply to.
#[derive(Default)]
struct Grants(BTreeMap<Resource, BTreeSet<String>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Resource {
    group: String,
    resource: String,
    names: Vec<String>,
    /// It must be granted in the whole cluster, whichever namespaces are watched.
    cluster_wide: bool,
}

impl Grants {
    fn add(&mut self, group: &str, resource: &str, names: &[&str], cluster_wide: bool, verbs: &[&str]) {
        let names = BTreeSet::from_iter(names.iter().map(|name| name.to_string())).into_iter().collect();
        let on = Resource { group: group.into(), resource: resource.into(), names, cluster_wide };
        self.0.entry(on).or_default().extend(verbs.iter().map(|verb| verb.to_string()));
    }

    /// The rules for the grants that `wanted` picks by their `cluster_wide`, with like ones joined.
    fn rules(&self, wanted: impl Fn(bool) -> bool) -> Vec<Value> {
        let mut joined: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
        for (on, verbs) in self.0.iter().filter(|(on, _)| wanted(on.cluster_wide)) {
            joined.entry((&on.group, &on.names, verbs)).or_default().insert(&on.resource);
        }
        let rule = |((group, names, verbs), resources): ((_, &Vec<String>, _), _)| {
            let mut rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs, "resourceNames": (!names.is_empty()).then_some(names)});
            drop_nulls(&mut rule);
            rule
        };
        joined.into_iter().map(rule).collect()
    }
}

/// The kinds of a bundle's inputs, and those that its charts look up.
fn read_kinds(bundle: &Bundle) -> impl Iterator<Item = Gvk> {
    let looked_up = bundle.charts().flat_map(|source| source.looked_up_kinds().iter().cloned());
    bundle.inputs.iter().map(|input| input.kind.clone()).chain(looked_up)
}

/// A note for each kind whose name in RBAC rules is only a guess.
pub fn guessed_plurals(project: &Project) -> Vec<String> {
    let bundles = project.served_kinds.iter().map(|served| &served.bundle);
    let kinds =
        Vec::from_iter(bundles.flat_map(|bundle| bundle.all_kinds().into_iter().cloned().chain(read_kinds(bundle))));
    let kinds = Vec::from_iter(kinds.into_iter().chain(project.served_kinds.iter().map(|served| served.kind.clone())));
    let note = |kind: &Gvk| {
        format!(
            "the plural `{}` of {} is a guess; put its CRD in {VENDOR}, or give its `plural` under `kinds` or on its input",
            project.plural(kind),
            kind.qualified()
        )
    };
    BTreeSet::from_iter(kinds.iter().filter(|kind| project.known_plural(kind).is_none()).map(note))
        .into_iter()
        .collect()
}

/// The service account with its roles and bindings, and a warning for each grant that is a guess or lets it gain more.
/// The rules of the roles among `kept`, which are an earlier output, are granted too.
pub fn rbac(project: &Project, site: &Site, kept: &[Object]) -> (Vec<Value>, Vec<String>) {
    let mut grants = Grants::default();
    let mut warnings = guessed_plurals(project);
    for role in kept.iter().filter(|role| is_role(role) && !role.name().ends_with(LEASES)) {
        role.list("/rules").iter().for_each(|rule| hold(rule, role.is(RBAC, "ClusterRole"), &mut grants));
    }
    for served in &project.served_kinds {
        let mut on = |kind: &Gvk, suffix: &str, verbs: &[&str]| {
            grants.add(
                kind.group(),
                &(project.plural(kind) + suffix),
                &[],
                project.scope(kind) == Scope::Cluster,
                verbs,
            );
        };
        on(&served.kind, "", &READ);
        if served.manages_status() {
            // This is for the finalizer, which an earlier version of the bundle may have left even if this one needs none.
            on(&served.kind, "", &["patch"]);
            on(&served.kind, "/status", &["patch"]);
            // Admission checks this before it lets an owner reference block its owner's deletion.
            on(&served.kind, "/finalizers", &["update"]);
        }
        if served.bundle.sources.iter().any(Source::has_result) {
            on(&Gvk::new("v1", "Pod"), "", &["list"]);
        }
        served.bundle.all_kinds().into_iter().for_each(|kind| on(kind, "", &MANAGE));
        read_kinds(&served.bundle).for_each(|kind| on(&kind, "", &READ));
        // These are what changes the kinds that a cluster serves. An operator that is held to some namespaces does without.
        if site.watched.is_empty() && served.bundle.reads_capabilities() {
            kinds::api_extensions().iter().for_each(|kind| on(kind, "", &["list", "watch"]));
        }
        grants.add("", "events", &[], served.scope() == Scope::Cluster, &["create"]);
        delegation(served, &mut grants, &mut warnings);
    }
    let mut leases = Grants::default();
    leases.add("coordination.k8s.io", "leases", &[], false, &["get", "create", "update"]);
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": site.name, "namespace": site.namespace}});
    let mut objects = vec![account];
    objects.extend(role(site, &format!("{}{LEASES}", site.name), Some(&site.namespace), leases.rules(|_| true)));
    // Two operators of one name in different namespaces must not share a ClusterRole.
    let qualified = format!("{}:{}", site.namespace, site.name);
    objects.extend(role(site, &qualified, None, grants.rules(|cluster_wide| cluster_wide || site.watched.is_empty())));
    for namespace in &site.watched {
        objects.extend(role(site, &qualified, Some(namespace), grants.rules(|cluster_wide| !cluster_wide)));
    }
    warnings.dedup();
    (objects, warnings)
}

/// A role and its binding: in a namespace, or with none in the cluster.
fn role(site: &Site, name: &str, namespace: Option<&str>, rules: Vec<Value>) -> Vec<Value> {
    let (kind, metadata) = match namespace {
        None => ("ClusterRole", json!({"name": name})),
        Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
    };
    let binding = json!({
        "apiVersion": format!("{RBAC}/v1"), "kind": format!("{kind}Binding"), "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": site.name, "namespace": site.namespace}],
    });
    if rules.is_empty() {
        Vec::new()
    } else {
        vec![json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata, "rules": rules}), binding]
    }
}

/// Kubernetes lets one grant only what one holds, unless one may `escalate` or `bind`. Those two are the last resort.
fn delegation(served: &ServedKind, grants: &mut Grants, warnings: &mut Vec<String>) {
    let bundle = &served.bundle;
    let spelled: Vec<Spelled> = bundle.sources.iter().flat_map(|template| bundle.spelled(template)).collect();
    // What a chart gives of a kind is not spelled out, so then nothing of that kind counts as known.
    let nodes_of = |kind: &'_ Gvk| {
        let is_known = !bundle.charts().any(|source| source.kinds().any(|other| other == kind));
        spelled.iter().filter(|object| is_known && object.kind == *kind).map(|object| &object.node).collect::<Vec<_>>()
    };
    let mut held: Vec<(&str, &str)> = Vec::new();
    let mut last_resort = |grants: &mut Grants, verb: &str, resource: &str, cluster_wide: bool, why: &str| {
        grants.add(RBAC, resource, &[], cluster_wide, &[verb]);
        warnings.push(format!(
            "{}: {why}, so the operator gets `{verb}` on all {resource}, and could grant itself anything",
            bundle.label()
        ));
    };
    for kind in bundle.all_kinds().into_iter().filter(|kind| kind.group() == RBAC && kind.kind.ends_with("Role")) {
        let nodes = nodes_of(kind);
        let cluster_wide = kind.kind == "ClusterRole";
        match nodes.iter().map(|node| literal_rules(node)).collect::<Option<Vec<_>>>().filter(|_| !nodes.is_empty()) {
            Some(rules) => {
                rules.iter().flatten().for_each(|rule| hold(rule, cluster_wide, grants));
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
                cluster_wide,
                "a role's rules are computed or hold a wildcard",
            ),
        }
    }
    for kind in bundle.all_kinds().into_iter().filter(|kind| kind.group() == RBAC && kind.kind.ends_with("RoleBinding"))
    {
        let nodes = nodes_of(kind);
        let cluster_wide = kind.kind == "ClusterRoleBinding";
        for node in nodes.iter().copied().map(Some).chain(nodes.is_empty().then_some(None)) {
            let [kinds, names] =
                ["kind", "name"].map(|key| node.map(|node| texts(node, "roleRef", key)).unwrap_or_default());
            let sorts = ["ClusterRole", "Role"].into_iter().take(if cluster_wide { 1 } else { 2 });
            let sorts = sorts.filter(|sort| {
                kinds.contains(sort) || kinds.is_empty() || !kinds.iter().all(|kind| kind.ends_with("Role"))
            });
            for sort in sorts {
                let foreign: Vec<&str> = names.iter().copied().filter(|name| !held.contains(&(sort, name))).collect();
                if names.is_empty() || foreign.iter().any(|name| !Spelled::is_literal(name)) {
                    last_resort(grants, "bind", &kinds::plural(sort), cluster_wide, "a binding's role is computed");
                } else if !foreign.is_empty() {
                    grants.add(RBAC, &kinds::plural(sort), &foreign, cluster_wide, &["bind"]);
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

fn hold(rule: &Value, cluster_wide: bool, grants: &mut Grants) {
    let [groups, resources, names, verbs] = ["/apiGroups", "/resources", "/resourceNames", "/verbs"]
        .map(|key| rule.list(key).iter().filter_map(Value::as_str).collect::<Vec<_>>());
    for group in &groups {
        resources.iter().for_each(|resource| grants.add(group, resource, &names, cluster_wide, &verbs));
    }
}
