use serde_json::json;

use crate::support::case::Case;
use crate::support::proxy::Treatment;
use crate::support::{assert_has, items, until};
use crate::templates::*;

#[test]
fn what_is_no_longer_rendered_is_pruned_and_the_rest_goes_with_the_parent() {
    let case = Case::new(&[CONFIG, EXTRA, CLAIM]);
    let operator = case.start();
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    operator.stop();
    case.patch("App/a", json!({"status": {"children": null, "conditions": null}}));
    case.put("App/a", json!({"claim": false}));
    let _operator = case.run("");
    let app = case.ready("App/a");
    assert!(app["metadata"]["finalizers"].is_null());
    assert_has(case.event("Pruned"), &["ConfigMap/a-extra"]);
    let claim = items(&app["status"]["children"]).iter().find(|child| child["template"] == "claim").unwrap();
    assert_has(claim.to_string(), &[r#""leftover":true"#, "stays until the resource goes"]);
    case.delete("App/a");
    case.gone("ConfigMap/a");
    case.gone("PersistentVolumeClaim/a");
    assert_eq!(case.deletes(), ["configmaps/a-extra"]);
}

#[test]
fn nothing_is_pruned_while_a_template_fails_or_waits() {
    let check = ("b/templates/check.yaml", "{% if spec.broken %}{{ fail('broken') }}{% endif %}");
    let case =
        Case::new(&[CONFIG, EXTRA, DEPLOYMENT, check, ("b/bundle.yaml", "children: {config: {after: [deployment]}}")]);
    let _operator = case.start();
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    case.put("App/a", json!({"broken": true}));
    case.stalls("App/a", "RenderFailed", &["check.yaml:1: broken"]);
    case.put("App/a", json!({"outcome": "hold", "data": {"k": "new"}}));
    case.progresses("App/a", &["old or extra pods", "it holds back config"]);
    assert_eq!((case.deletes().len(), &case.get("ConfigMap/a")["data"]["k"]), (0, &json!("v")));
    case.pods("app=a", "run");
    case.gone("ConfigMap/a-extra");
}

#[test]
fn a_pruned_child_counts_as_gone_before_its_watch_says_so() {
    let case = Case::new(&[EXTRA]);
    let proxy = case.install_with_proxy();
    let _operator = case.run("");
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    proxy.hold("/configmaps?");
    for spec in [json!({}), json!({"extra": false}), json!({"extra": true})] {
        case.put("App/a", spec);
        case.ready("App/a");
    }
    assert_eq!(case.deletes(), ["configmaps/a-extra"]);
    assert!(case.get("ConfigMap/a-extra").is_object());
}

#[test]
fn a_pruned_child_with_a_finalizer_is_deleted_once_though_its_watch_lags() {
    let case = Case::new(&[EXTRA]);
    let proxy = case.install_with_proxy();
    let _operator = case.run("");
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    proxy.hold("/configmaps?");
    case.patch("ConfigMap/a-extra", json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    let deletes_after = |spec| {
        case.put("App/a", spec);
        case.wait("App/a", |app| app["status"]["observedGeneration"] == app["metadata"]["generation"]);
        case.deletes()
    };
    let deletes = deletes_after(json!({}));
    assert!(case.get("ConfigMap/a-extra")["metadata"]["deletionTimestamp"].is_string());
    assert_eq!(deletes_after(json!({"extra": false})), deletes);
    proxy.heal();
    case.patch("ConfigMap/a-extra", json!({"metadata": {"finalizers": null}}));
    case.wait("App/a", |app| !app["status"].to_string().contains("a-extra"));
}

#[test]
fn an_object_that_replaces_a_child_just_before_the_prune_survives() {
    let case = Case::new(&[EXTRA]);
    let proxy = case.install_with_proxy();
    let _operator = case.run("");
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    let (api, path) = (case.api.clone(), case.path("ConfigMap/a-extra"));
    let theirs = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": case.namespace, "name": "a-extra"}, "data": {"k": "theirs"}});
    proxy.treat(move |request| {
        if request.method == "DELETE" {
            api.call("DELETE", &path, "application/json", &json!({})).unwrap();
            api.apply(&theirs);
        }
        Treatment::Pass
    });
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert_eq!((case.deletes().len(), &case.get("ConfigMap/a-extra")["data"]["k"]), (1, &json!("theirs")));
}

/// The operator does not hear of the parent's deletion, and sees only what the garbage collector does to the child.
fn deleted_behind_the_operators_back(propagation: &str) -> Case {
    let case = Case::new(&[CONFIG]);
    let proxy = case.install_with_proxy();
    // The garbage collector may need longer to learn of a new kind than the operator waits on a silent watch.
    case.put("App/first", json!({}));
    case.delete_with("App/first", "Foreground");
    case.gone("App/first");

    let operator = case.run("");
    case.put("App/a", json!({}));
    case.ready("App/a");
    let writes = case.writes();
    proxy.hold("/apps?");
    case.delete_with("App/a", propagation);
    case.gone("App/a");
    until("the operator to doubt its cache", || case.requests().contains(&"get apps/a".to_owned()));
    proxy.heal();
    until("the resource to be dropped", || operator.metric(&["yop_resources"]) == 0.0);
    assert!(case.writes()[writes.len()..].iter().all(|write| write == "patch apps/a/status"), "{:?}", case.writes());
    assert!(case.get("App/a").is_null());
    case
}

#[test]
fn a_late_event_brings_nothing_back() {
    assert!(deleted_behind_the_operators_back("Background").get("ConfigMap/a").is_null());
}

#[test]
fn children_are_not_made_again_in_a_foreground_deletion() {
    assert!(deleted_behind_the_operators_back("Foreground").get("ConfigMap/a").is_null());
}

#[test]
fn an_orphaned_child_does_not_get_its_owner_back() {
    let child = deleted_behind_the_operators_back("Orphan").get("ConfigMap/a");
    assert_eq!((child["metadata"].get("ownerReferences"), &child["data"]["k"]), (None, &json!("v")));
}

#[test]
fn orphan_deletion_spares_every_child_also_if_the_operator_was_down() {
    let far = (
        "b/templates/far.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}', namespace: '@ns-system'}}",
    );
    let case = Case::new(&[CONFIG, far, ("b/bundle.yaml", "children: {far: {crossNamespace: true}}")]);
    let operator = case.start();
    for name in ["App/up", "App/down"] {
        case.put(name, json!({}));
        case.ready(name);
    }
    case.delete_with("App/up", "Orphan");
    case.gone("App/up");
    operator.stop();
    case.delete_with("App/down", "Orphan");
    case.wait("App/down", |app| app["metadata"]["finalizers"] == json!(["yop.dev/cleanup"]));
    let _operator = case.run("");
    case.gone("App/down");
    for child in ["up", "down", "@ns-system/up", "@ns-system/down"] {
        assert!(!case.get(&format!("ConfigMap/{child}")).is_null(), "{child}");
    }
}

#[test]
fn a_kind_that_a_release_drops_is_pruned_or_its_missing_permission_is_reported() {
    let account =
        ("b/templates/account.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: '{{ name }}'}}");
    let case = Case::new(&[CONFIG, account]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    operator.stop();
    case.write("earlier.yaml", &case.project.run("generate rbac"));
    case.project.remove(account.0);
    let proxy = case.install_with_proxy();
    let operator = case.run("");
    case.stalls("App/a", "Forbidden", &[r#"cannot list resource "serviceaccounts""#, "generate rbac --keep FILE"]);
    case.exists("ServiceAccount/a");
    case.grant("--keep earlier.yaml", |_| {});
    case.gone("ServiceAccount/a");
    assert_eq!(items(&case.ready("App/a")["status"]["children"]).len(), 1);

    // The permission may now go, and the operator is ready without it.
    case.grant("", |_| {});
    until("the watch to end", || {
        proxy.cut();
        operator.log().contains("is no longer watched")
    });
    until("the operator to be ready", || operator.http("/readyz").0 == 200);
}

#[test]
fn orphan_deletion_spares_children_that_never_had_an_owner_reference() {
    let far = (CONFIG.0, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: '@ns-system'}}");
    let case = Case::new(&[far, ("b/bundle.yaml", "childDefaults: {crossNamespace: true}")]);
    let proxy = case.install_with_proxy();
    let _operator = case.run("");
    case.put("App/a", json!({}));
    case.ready("App/a");
    // Kubernetes takes its own finalizer off before yop gets to act on it.
    proxy.treat(|request| if request.method == "GET" { Treatment::Pass } else { Treatment::Refuse(503) });
    case.delete_with("App/a", "Orphan");
    case.wait("App/a", |app| app["metadata"]["finalizers"] == json!(["yop.dev/cleanup"]));
    proxy.heal();
    case.gone("App/a");
    assert!(!case.get("ConfigMap/@ns-system/a").is_null());
}
