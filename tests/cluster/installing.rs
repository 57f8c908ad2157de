//! What the roles of the generated forms allow in a cluster.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::{items, text, until, yaml};

const CONFIG: (&str, &str) = ("b/templates/config.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");

#[test]
fn view_edit_and_admin_cover_the_kinds_of_a_namespace_but_not_their_status() {
    let watches = "
- {group: @group, version: v1, kind: App, bundle: b}
- {group: @group, version: v1, kind: Tenant, bundle: wide}";
    let scaled = "
spec: {replicas: integer | default=1}
status: {replicas: {value: '{{ spec.replicas }}', type: integer}}
scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}";
    let wide = [("wide/bundle.yaml", "scope: Cluster"), ("wide/templates/a.yaml", "")];
    let case = Case::new(&[("watches.yaml", watches), ("b/bundle.yaml", scaled), CONFIG, wide[0], wide[1]]);
    for role in ["view", "edit", "admin"] {
        case.apply(&format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: {role}}},
              roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{{kind: User, name: {role}}}]}}"
        ));
    }
    let may = |user: &str, verb: &str, resource: &str| {
        let (resource, part) = resource.split_once('/').unwrap_or((resource, ""));
        let attributes = json!({"group": case.group, "resource": resource, "subresource": part, "verb": verb, "namespace": case.namespace});
        case.api.allows(user, attributes)
    };
    case.install();
    assert!(!may("admin", "get", "apps"));

    case.apply(&case.project.run(&case.fill("generate rbac --name yop --namespace @ns-system --aggregate-roles")));
    until("the roles to be aggregated", || {
        ["view", "edit", "admin"].iter().all(|user| may(user, "list", "apps"))
            && ["edit", "admin"].iter().all(|user| may(user, "create", "apps") && may(user, "patch", "apps/scale"))
    });
    assert!(!may("view", "create", "apps") && !may("view", "patch", "apps/scale"));
    assert!(!may("admin", "patch", "apps/status") && !may("admin", "create", "tenants"));
}

#[test]
fn an_olm_bundles_operator_leads_and_works_with_its_permissions_in_another_namespace() {
    let case = Case::new(&[CONFIG]);
    case.install_crds();
    case.project.run("generate olm --name yop --out olm");
    let manifest = |name: &str| yaml(&case.project.read(&format!("olm/manifests/{name}.yaml"))).remove(0);
    let install = manifest("yop.clusterserviceversion")["spec"]["install"]["spec"].clone();

    // This is what OLM makes of the bundle in the mode SingleNamespace.
    let rules = &install["permissions"][0]["rules"];
    case.apply(&format!(
        "{{apiVersion: v1, kind: Namespace, metadata: {{name: @ns-system}}}}
---
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: yop, namespace: @ns-system}}}}
---
{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: yop}}, rules: {rules}}}
---
{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: yop}},
 roleRef: {{kind: Role, name: yop}}, subjects: [{{kind: ServiceAccount, name: yop, namespace: @ns-system}}]}}"
    ));
    for mut object in ["role", "rolebinding"].map(|kind| manifest(&format!("yop-leader-election.{kind}"))) {
        object["metadata"]["namespace"] = case.fill("@ns-system").into();
        case.api.apply(&object);
    }
    case.project.write("kubeconfig", case.kubeconfig(&case.api.url));
    let arguments = items(&install["deployments"][0]["spec"]["template"]["spec"]["containers"][0]["args"]);
    let flags = Vec::from_iter(arguments[1..].iter().map(text)).join(" ");
    let _operator = case.run(&format!("{flags} --namespace @ns"));

    case.put("App/a", json!({}));
    case.ready("App/a");
    assert_ne!(case.get("Lease/@ns-system/yop"), Value::Null);
    assert!(!case.may(
        json!({"group": "coordination.k8s.io", "resource": "leases", "verb": "get", "namespace": case.namespace})
    ));
}
