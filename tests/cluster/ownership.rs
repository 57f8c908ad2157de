use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::project::stdout;
use crate::support::proxy::Treatment;
use crate::templates::*;

#[test]
fn an_object_in_the_way_is_untouched_until_it_is_handed_over() {
    let case = Case::new(&[CONFIG]);
    let _operator = case.start();
    let theirs = case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: theirs}}");
    case.put("App/a", json!({}));
    case.stalls(
        "App/a",
        "OwnershipConflict",
        &["ConfigMap/a already exists", "`adopt: true`", "yop.dev/parent=App.@group/@ns/a"],
    );
    assert_eq!(case.get("ConfigMap/a"), theirs);
    case.annotate("ConfigMap/a", "yop.dev/parent", Some(&case.fill("App.@group/@ns/a")));
    case.ready("App/a");
    assert_eq!(
        (case.uid("ConfigMap/a"), &case.get("ConfigMap/a")["data"]["k"]),
        (theirs["metadata"]["uid"].clone(), &json!("v"))
    );
}

#[test]
fn an_object_that_appears_just_before_the_first_write_is_not_taken() {
    let case = Case::new(&[CONFIG]);
    let proxy = case.install_with_proxy();
    let (api, theirs) = (
        case.api.clone(),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": case.namespace, "name": "a"}}),
    );
    proxy.treat(move |request| {
        if request.method == "PATCH" && request.path.contains("/configmaps/a") {
            api.apply(&theirs);
        }
        Treatment::Pass
    });
    let _operator = case.run("");
    case.put("App/a", json!({}));
    case.stalls("App/a", "OwnershipConflict", &[]);
    assert!(case.get("ConfigMap/a")["data"].is_null());
}

#[test]
fn not_even_adopt_takes_another_parents_child() {
    let shared = "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {owner: '{{ name }}'}}";
    let case = Case::new(&[("b/templates/c.yaml", shared), ("b/bundle.yaml", "childDefaults: {adopt: true}")]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    case.put("App/b", json!({}));
    case.stalls("App/b", "OwnershipConflict", &["belongs to App.@group/@ns/a"]);
    assert_eq!(case.get("ConfigMap/shared")["data"]["owner"], "a");
}

#[test]
fn a_field_of_an_adopted_object_goes_when_it_leaves_the_template() {
    let container = json!({"env": [{"name": "A", "value": "1"}], "readinessProbe": {"tcpSocket": {"port": 80}}});
    let app = json!({"apiVersion": "@group/v1", "kind": "App", "metadata": {"name": "a", "namespace": "@ns"}, "spec": {"container": container}});
    let case =
        Case::new(&[DEPLOYMENT, ("b/bundle.yaml", "childDefaults: {adopt: true}"), ("app.json", &app.to_string())]);
    case.write(
        "before.yaml",
        &case.project.run("render app.json").replace("replicas: 1", "replicas: 1\n  minReadySeconds: 1"),
    );
    stdout(&mut case.kubectl("apply -f before.yaml"));
    let uid = case.uid("Deployment/a");
    let _operator = case.start();
    case.apply(&app.to_string());
    case.ready("App/a");
    case.put("App/a", json!({}));
    case.ready("App/a");
    let spec = &case.get("Deployment/a")["spec"];
    let container = &spec["template"]["spec"]["containers"][0];
    assert_eq!(
        [&container["env"], &container["readinessProbe"], &spec["minReadySeconds"]],
        [&Value::Null, &Value::Null, &json!(1)]
    );
    assert_eq!(case.uid("Deployment/a"), uid);
}

#[test]
fn a_copy_of_a_child_with_its_marks_is_never_pruned() {
    let case = Case::new(&[CONFIG, EXTRA]);
    let _operator = case.start();
    case.put("App/a", json!({"extra": true}));
    let marks = &case.exists("ConfigMap/a-extra")["metadata"];
    case.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy", "labels": marks["labels"], "annotations": marks["annotations"]}}).to_string());
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert_eq!(case.deletes(), ["configmaps/a-extra"]);
}

/// Clusters hold these marks and this status, so no release may read them differently.
#[test]
fn the_stored_format_is_as_released() {
    let watches = "- {group: format.example.com, version: v1, kind: App, bundle: b}";
    let mut case = Case::new(&[
        ("watches.yaml", watches),
        CONFIG,
        ("b/bundle.yaml", "{scope: Cluster, secrets: {password: {namespace: format}}}"),
    ]);
    case.group = "format.example.com".into();
    case.write(CONFIG.0, &CONFIG.1.replace("metadata: {", "metadata: {namespace: format, "));
    case.apply("{apiVersion: v1, kind: Namespace, metadata: {name: format}}");
    case.apply("{apiVersion: v1, kind: Secret, metadata: {namespace: format, name: a-app-secrets}, stringData: {password: given}}");
    let _operator = case.start();
    case.api.apply(&json!({"apiVersion": "format.example.com/v1", "kind": "App", "metadata": {"name": "a"}}));
    let (status, child) = (case.ready("App//a")["status"]["children"].clone(), case.get("ConfigMap/format/a"));
    let uid = case.uid("App//a");
    let stored = json!({"labels": child["metadata"]["labels"], "annotations": child["metadata"]["annotations"], "owner": child["metadata"]["ownerReferences"], "status": status});
    let fields = status[0]["fields"].as_str().unwrap();
    insta::assert_snapshot!(format!("{stored:#}").replace(uid.as_str().unwrap(), "UID").replace(fields, "HASH"));
}

#[test]
fn the_stored_format_of_rotations_certificates_and_results_is_as_released() {
    let bundle = "
secrets: {token: {rotateKey: '{{ spec.rotation }}'}}
certificates: {server: {dnsNames: [a], ipAddresses: ['::1']}}
children: {job: {update: once, onceKey: fixed, result: text}}
status: {complete: {value: '{{ ready and spec.rotation == 2 }}', type: boolean}}
finished: [{path: $.status.complete, equals: true}]";
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {
  metadata: {annotations: {dev.yop.dev/result: said}},
  spec: {restartPolicy: Never, containers: [{name: a, image: a, args: ['{{ previousSecrets.token is none }}'] }] } } } }";
    let case = Case::new(&[("b/bundle.yaml", bundle), ("b/templates/job.yaml", job)]);
    let _operator = case.start();
    case.put("App/a", json!({"rotation": 1}));
    case.ready("App/a");
    case.put("App/a", json!({"rotation": 2}));
    let resource = case.wait("App/a", |app| app["metadata"]["annotations"]["yop.dev/finished"] == "a");
    let stored = json!({
        "children": resource["status"]["children"],
        "keys": Vec::from_iter(case.get("Secret/a-app-secrets")["data"].as_object().unwrap().keys()),
        "rotation": case.secret("a-app-secrets", "yop.rotation.token"),
        "certificates": serde_json::from_str::<Value>(&case.secret("a-app-certificates", "yop.certificates")).unwrap(),
    });
    let varying = regex::Regex::new(r#"("(?:cert|key|fields|namespace|from|until|signsFrom)": )[^,\n]+"#).unwrap();
    insta::assert_snapshot!(varying.replace_all(&format!("{stored:#}"), "$1…"));
}
