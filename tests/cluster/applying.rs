use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::project::stdout;
use crate::support::{assert_has, items, text, until};
use crate::templates::*;

#[test]
fn children_are_created_with_an_owner_and_follow_the_spec() {
    let case = Case::new(&[CONFIG]);
    let _operator = case.start();
    let app = case.put("App/a", json!({"data": {"old": "1"}}));
    stdout(&mut case.kubectl("wait --for=condition=Ready --timeout=120s apps.@group/a"));
    let owner = &case.get("ConfigMap/a")["metadata"]["ownerReferences"][0];
    assert_eq!((&owner["uid"], &owner["controller"]), (&app["metadata"]["uid"], &json!(true)));
    case.put("App/a", json!({"data": {"new": "2"}}));
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"], json!({"new": "2"}));
}

#[test]
fn drift_is_repaired_and_foreign_fields_are_left() {
    let case = Case::new(&[CONFIG]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let repaired = |data: Value| {
        drop(case.wait("ConfigMap/a", |map| {
            map["data"] == data && map["metadata"]["labels"]["yop.dev/parent-kind"].is_string()
        }))
    };
    case.patch("ConfigMap/a", json!({"data": {"k": "edited", "theirs": "1"}}));
    repaired(json!({"k": "v", "theirs": "1"}));
    assert_has(case.event("DriftRepaired"), &["ConfigMap/a was changed by admin"]);
    case.patch("ConfigMap/a", json!({"data": {"k": null}}));
    repaired(json!({"k": "v", "theirs": "1"}));
    case.patch("ConfigMap/a", json!({"metadata": {"labels": null, "annotations": null}}));
    repaired(json!({"k": "v", "theirs": "1"}));
    case.delete("ConfigMap/a");
    repaired(json!({"k": "v"}));

    case.put("App/b", json!({}));
    case.ready("App/b");
    operator.stop();
    case.patch("ConfigMap/a", json!({"data": {"k": "edited while down"}}));
    case.delete("ConfigMap/b");
    let _operator = case.run("");
    repaired(json!({"k": "v"}));
    case.exists("ConfigMap/b");
}

#[test]
fn a_renamed_key_of_string_data_is_gone() {
    let case = Case::new(&[(
        "b/templates/s.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  {{ spec.key }}: x",
    )]);
    let _operator = case.start();
    for key in ["old", "new"] {
        case.put("App/a", json!({"key": key}));
        case.ready("App/a");
    }
    assert_eq!(case.get("Secret/s")["data"], json!({"new": "eA=="}));
}

#[test]
fn a_body_that_does_not_fit_its_kind_stalls_with_the_path() {
    let case = Case::new(&[DEPLOYMENT]);
    let _operator = case.start();
    let port = |protocol: &str| json!({"containerPort": 53, "protocol": protocol});
    for (container, parts) in [
        (json!({"env": [{"name": "A"}, {"name": "A"}]}), [r#"containers[name="web"].env"#, "duplicate"]),
        (json!({"ports": [port("TCP"), port("TCP")]}), [r#"containers[name="web"].ports"#, "duplicate"]),
        (json!({"imagePullPolicey": "Always"}), ["imagePullPolicey", "not declared"]),
        (json!({"resources": {"limits": {"cpu": "lots"}}}), ["Deployment/a", "quantities"]),
    ] {
        case.put("App/a", json!({"container": container}));
        case.stalls("App/a", "ApplyFailed", &parts);
    }
    case.put("App/a", json!({"container": {"ports": [port("TCP"), port("UDP")]}}));
    case.ready("App/a");
}

#[test]
fn a_deployment_switches_to_recreate_and_back_in_place() {
    let case = Case::new(&[DEPLOYMENT]);
    let _operator = case.start();
    let mut uids = Vec::new();
    for (spec, strategy) in [
        (json!({}), "RollingUpdate"),
        (json!({"strategy": {"type": "Recreate"}}), "Recreate"),
        (json!({}), "RollingUpdate"),
    ] {
        case.put("App/a", spec);
        case.ready("App/a");
        assert_eq!(case.get("Deployment/a")["spec"]["strategy"]["type"], strategy);
        uids.push(case.uid("Deployment/a"));
    }
    assert!(uids.iter().all(|uid| *uid == uids[0]));
}

#[test]
fn nothing_of_the_parents_metadata_reaches_a_child_and_braces_stay_text() {
    let case = Case::new(&[CONFIG]);
    let _operator = case.start();
    case.apply(
        r#"{apiVersion: "@group/v1", kind: App, spec: {data: {k: "{{ 7 * 7 }}\n---\nkind: {% x %}"}},
            metadata: {name: a, labels: {app.kubernetes.io/instance: argo}, annotations: {argocd.argoproj.io/tracking-id: x}}}"#,
    );
    case.ready("App/a");
    let child = case.get("ConfigMap/a");
    assert_eq!(child["data"], json!({"k": "{{ 7 * 7 }}\n---\nkind: {% x %}"}));
    let keys =
        ["labels", "annotations"].iter().flat_map(|section| child["metadata"][section].as_object().unwrap().keys());
    assert!(keys.into_iter().all(|key| key.starts_with("yop.dev/")), "{child}");
}

#[test]
fn a_secret_that_the_server_quotes_is_in_no_status_event_or_log() {
    let template = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {pin: {{ spec.a * 1000003 }} }";
    let case = Case::new(&[("b/templates/s.yaml", template)]);
    let operator = case.start();
    let refusal = case.api.call(
        "PATCH",
        &(case.path("Secret/s") + "?fieldManager=m"),
        "application/apply-patch+yaml",
        &json!({"apiVersion": "v1", "kind": "Secret", "data": {"pin": 7000021}}),
    );
    assert_has(refusal.unwrap_err().to_string(), &["7000021"]);
    case.put("App/a", json!({"a": 7}));
    let app = case.stalls("App/a", "ApplyFailed", &[".data.pin", "expected string", "[redacted]"]);
    operator.logged("expected string");
    for shown in [app["status"].to_string(), case.event("ApplyFailed"), operator.log()] {
        assert!(!shown.contains("7000021"), "{shown}");
    }
}

#[test]
fn a_crd_and_an_object_of_its_kind_both_appear() {
    let widget = "
apiVersion: @group/v1
kind: Widget
metadata: {name: w}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.@group}
spec:
  group: @group
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]";
    let case =
        Case::new(&[("b/templates/widget.yaml", widget), ("b/bundle.yaml", "childDefaults: {crossNamespace: true}")]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert!(case.get("CustomResourceDefinition/widgets.@group")["metadata"]["ownerReferences"].is_null());
    let first = case.uid("Widget/w");
    case.delete("Widget/w");
    case.wait("Widget/w", |widget| !widget.is_null() && widget["metadata"]["uid"] != first);
}

#[test]
fn a_nested_resource_counts_once_it_is_ready_itself() {
    let watches = "- {group: @group, version: v1, kind: App, bundle: outer}\n- {group: @group, version: v1, kind: Part, bundle: b}";
    let part = "{apiVersion: '@group/v1', kind: Part, metadata: {name: '{{ name }}'}, spec: {outcome: hold}}";
    let case = Case::new(&[("watches.yaml", watches), ("outer/templates/part.yaml", part), DEPLOYMENT]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.progresses("App/a", &["Part/a is not ready: Deployment/a has 0 of 1 pods ready"]);
    insta::assert_snapshot!(stdout(&mut case.yopctl("status app.@group/a -n @ns")));
    case.pods("app=a", "run");
    case.ready("App/a");
}

#[test]
fn only_selected_resources_are_served_and_leaving_the_selector_deletes_nothing() {
    let watches = "- {group: @group, version: v1, kind: App, bundle: b, selector: {matchLabels: {tier: web}}}";
    let case = Case::new(&[("watches.yaml", watches), CONFIG]);
    let operator = case.start();
    case.put("App/other", json!({}));
    case.put("App/a", json!({}));
    case.patch("App/a", json!({"metadata": {"labels": {"tier": "web"}}}));
    case.ready("App/a");
    case.patch("App/a", json!({"metadata": {"labels": null}}));
    until("the resource to be dropped", || operator.metric(&["yop_resources"]) == 0.0);
    assert_eq!(case.writes(), ["patch configmaps/a", "patch apps/a/status"]);
}

#[test]
fn render_prints_the_objects_that_run_applies() {
    let watches = "
- group: @group
  version: v1
  kind: WebApp
  bundle: 'BUNDLE'
  overrideValues: {config.SITE: north}
  patches: [{target: {kind: Deployment}, patch: [{op: add, path: /spec/minReadySeconds, value: 0}]}]";
    let case = Case::new(&[
        ("watches.yaml", &watches.replace("BUNDLE", concat!(env!("CARGO_MANIFEST_DIR"), "/bundles/webapp"))),
        (
            "app.yaml",
            "{apiVersion: '@group/v1', kind: WebApp, metadata: {name: a, namespace: @ns}, spec: {image: i, ingress: {host: a.example.com}}}",
        ),
    ]);
    let _operator = case.start();
    case.apply(&case.project.read("app.yaml"));
    case.ready("WebApp/a");
    let rendered: Value = serde_json::from_str(&case.project.run("render app.yaml -o json")).unwrap();
    let mut applied: Vec<Value> = case
        .api
        .audit(&case.user(), "ResponseComplete")
        .into_iter()
        .map(|event| event["requestObject"].clone())
        .collect();
    applied.retain(|body| body["metadata"]["ownerReferences"].is_array());
    applied.sort_by_key(|body| text(&body["kind"]).to_owned());
    for metadata in applied.iter_mut().map(|body| body["metadata"].as_object_mut().unwrap()) {
        metadata["labels"].as_object_mut().unwrap().retain(|key, _| !key.starts_with("yop.dev/"));
        metadata.retain(|key, _| !["ownerReferences", "annotations", "resourceVersion"].contains(&key.as_str()));
    }
    assert_eq!(applied.len(), 4);
    assert_eq!(items(&rendered["items"]), applied);
}
