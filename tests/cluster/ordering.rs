use serde_json::json;

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::templates::*;

const CHAIN: (&str, &str) =
    ("b/bundle.yaml", "children: {deployment: {after: [extra]}, config: {after: [deployment]}}");

#[test]
fn a_template_waits_for_its_after_and_sees_those_children() {
    let config = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {ready: '{{ children.deployment.status.readyReplicas }} of {{ childLists.deployment | length }}'}";
    let case = Case::new(&[(CONFIG.0, config), DEPLOYMENT, EXTRA, CHAIN]);
    let _operator = case.start();
    case.put("App/a", json!({"outcome": "hold"}));
    case.progresses("App/a", &["0 of 1 pods ready; it holds back config"]);
    assert!(case.get("ConfigMap/a").is_null());
    assert_eq!(case.writes()[..2], ["patch apps/a", "patch deployments/a"], "the finalizer comes first");
    case.pods("app=a", "run");
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"]["ready"], "1 of 1");
}

#[test]
fn teardown_goes_in_reverse_needs_no_render_and_survives_a_kill() {
    let case = Case::new(&[CONFIG, DEPLOYMENT, EXTRA, CHAIN]);
    let operator = case.start();
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    case.patch("Deployment/a", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    case.delete("App/a");
    case.reports("App/a", "Ready", "Deleting", &["waiting for Deployment/a to go"]);
    assert!(case.get("ConfigMap/a").is_null() && !case.get("ConfigMap/a-extra").is_null());
    drop(operator);
    case.write(EXTRA.0, "{{ fail('no longer renders') }}");
    let _operator = case.run("");
    case.patch("Deployment/a", json!({"metadata": {"finalizers": null}}));
    case.gone("App/a");
    let mut deletes = case.deletes();
    deletes.dedup();
    assert_eq!(deletes, ["configmaps/a", "deployments/a", "configmaps/a-extra"]);
}

#[test]
fn the_finalizer_comes_off_when_a_release_no_longer_needs_it() {
    let case = Case::new(&[CONFIG, EXTRA, ("b/bundle.yaml", "children: {config: {after: [extra]}}")]);
    let operator = case.start();
    case.put("App/a", json!({}));
    assert_eq!(case.ready("App/a")["metadata"]["finalizers"], json!(["yop.dev/cleanup"]));
    operator.stop();
    case.project.remove("b/bundle.yaml");
    let _operator = case.run("");
    case.wait("App/a", |app| app["metadata"]["finalizers"].is_null());
}

#[test]
fn a_paused_resource_gets_no_write_to_its_children_not_even_for_its_deletion() {
    let case = Case::new(&[CONFIG, EXTRA, ("b/bundle.yaml", "children: {config: {after: [extra]}}")]);
    let _operator = case.start();
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    case.annotate("App/a", "yop.dev/paused", Some("true"));
    assert_eq!(condition(&case.reports("App/a", "Paused", "Paused", &[]), "Ready")["status"], "True");
    let writes = case.writes().len();
    case.put("App/a", json!({"data": {"k": "new"}}));
    case.progresses("App/a", &["ConfigMap/a is not as rendered, and the resource is paused"]);
    case.delete("App/a");
    case.reports("App/a", "Ready", "Deleting", &["paused"]);
    assert!(case.writes()[writes..].iter().all(|write| write == "patch apps/a/status"));
    case.annotate("App/a", "yop.dev/paused", None);
    case.gone("App/a");
    assert_eq!(case.deletes(), ["configmaps/a", "configmaps/a-extra"]);
}

#[test]
fn children_out_of_scope_need_leave_get_no_owner_and_go_with_the_parent() {
    let far = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: '{{ spec.into }}'}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: '@ns-far'}, rules: []}";
    let case = Case::new(&[("b/templates/far.yaml", far)]);
    let operator = case.start();
    case.put("App/a", json!({"into": "@ns-system"}));
    case.stalls("App/a", "Forbidden", &["ConfigMap/far is in the namespace @ns-system", "`crossNamespace: true`"]);
    operator.stop();
    case.write("b/bundle.yaml", "childDefaults: {crossNamespace: true}");
    let _operator = case.run("");
    case.ready("App/a");
    case.put("App/a", json!({"into": "kube-system"}));
    case.stalls("App/a", "Forbidden", &["kube-system", "`allowedNamespaces`"]);
    let children = ["ConfigMap/@ns-system/far", "ClusterRole/@ns-far"];
    assert!(children.iter().all(|child| case.exists(child)["metadata"]["ownerReferences"].is_null()));
    case.delete("App/a");
    case.gone("App/a");
    assert!(children.iter().all(|child| case.get(child).is_null()));
}
