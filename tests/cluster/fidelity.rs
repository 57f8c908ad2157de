//! An apply that the server accepts has not always done what was rendered.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::{assert_has, items, text};
use crate::templates::*;

fn env_names(deployment: &Value) -> String {
    let env = items(&deployment["spec"]["template"]["spec"]["containers"][0]["env"]);
    env.iter().map(|variable| text(&variable["name"])).collect()
}

#[test]
fn a_service_account_that_leaves_the_rendering_leaves_the_pod_under_both_of_its_names() {
    let pod = "{spec: {<<: {{ spec.pod }}, restartPolicy: Never, containers: [{name: c, image: c}]}}";
    let cron = format!(
        "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: a}}, spec: {{schedule: '@yearly', jobTemplate: {{spec: {{template: {pod} }} }} }} }}"
    );
    let deployment = DEPLOYMENT.1.replace("      containers:", "      <<: {{ spec.pod }}\n      containers:");
    let case = Case::new(&[("b/templates/cron.yaml", &cron), (DEPLOYMENT.0, &deployment)]);
    let _operator = case.start();
    for (pod, expected) in [
        (json!({"serviceAccountName": "one"}), json!("one")),
        (json!({}), Value::Null),
        (json!({"serviceAccount": "two"}), json!("two")),
        (json!({"serviceAccount": "three"}), json!("three")),
        (json!({}), Value::Null),
    ] {
        case.put("App/a", json!({"pod": pod, "replicas": 0}));
        case.ready("App/a");
        for holder in [&case.get("Deployment/a"), &case.get("CronJob/a")["spec"]["jobTemplate"]] {
            assert_eq!(holder["spec"]["template"]["spec"]["serviceAccountName"], expected, "{pod}");
        }
    }
}

#[test]
fn what_leaves_the_rendering_and_cannot_leave_the_object_is_reported() {
    let case = Case::new(&[SERVICE]);
    let _operator = case.start();
    let ports = json!([{"port": 80}]);
    case.put("App/a", json!({"service": {"ports": ports, "clusterIP": "None", "publishNotReadyAddresses": true}}));
    case.ready("App/a");
    case.apply("{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {publishNotReadyAddresses: true}}");
    case.put("App/a", json!({"service": {"ports": ports, "clusterIP": "None"}}));
    assert_has(case.event("NotAsRendered"), &["spec.publishNotReadyAddresses", "admin has set it too"]);
    case.put("App/a", json!({"service": {"ports": ports}}));
    case.stalls("App/a", "ApplyFailed", &["spec.clusterIP cannot be changed", "update: recreate"]);
}

#[test]
fn a_list_that_somebody_reorders_is_put_back_also_after_a_restart() {
    let case = Case::new(&[DEPLOYMENT]);
    let operator = case.start();
    case.put("App/a", json!({"container": {"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "$(A)"}]}}));
    case.ready("App/a");
    let env = "/spec/template/spec/containers/0/env";
    let swap = || {
        env_names(
            &case.edit("Deployment/a", json!([{"op": "move", "from": format!("{env}/0"), "path": format!("{env}/1")}])),
        )
    };
    assert_eq!(swap(), "BA");
    case.wait("Deployment/a", |deployment| env_names(deployment) == "AB");
    operator.stop();
    assert_eq!(swap(), "BA");
    let _operator = case.run("");
    case.wait("Deployment/a", |deployment| env_names(deployment) == "AB");
}

#[test]
fn a_webhook_that_reorders_changes_and_drops_is_no_fault_and_no_loop() {
    let case = Case::new(&[DEPLOYMENT]);
    case.webhook("deployments", |deployment, _| {
        let container = &mut deployment["spec"]["template"]["spec"]["containers"][0];
        container["env"].as_array_mut().unwrap().sort_by_key(|variable| text(&variable["name"]).to_owned());
        container["image"] = "mirror/web:1".into();
        container.as_object_mut().unwrap().remove("tty");
        Ok(())
    });
    let operator = case.start();
    case.put("App/a", json!({"container": {"env": [{"name": "B"}, {"name": "A"}], "tty": true}}));
    case.ready("App/a");
    assert_has(case.event("NotAsRendered"), &["was stored without spec.template.spec.containers[0].tty"]);
    operator.stop();
    case.run("").idle_after(1.0);
    assert_eq!(case.writes().iter().filter(|write| write.contains("deployments")).count(), 1);
}

#[test]
fn a_change_made_while_managed_fields_were_cleared_is_not_called_ready_if_it_may_have_left_something() {
    let case = Case::new(&[CONFIG]);
    let operator = case.start();
    for name in ["a", "b"] {
        case.put(&format!("App/{name}"), json!({"data": {"k": "1", "old": "1"}}));
        case.ready(&format!("App/{name}"));
    }
    operator.stop();
    case.patch("ConfigMap/b", json!({"data": {"theirs": "1"}}));
    for name in ["ConfigMap/a", "ConfigMap/b"] {
        assert!(case.patch(name, json!({"metadata": {"managedFields": [{}]}}))["metadata"]["managedFields"].is_null());
    }
    case.put("App/a", json!({"data": {"k": "2"}}));
    case.put("App/b", json!({"data": {"k": "2", "old": "2"}}));
    let _operator = case.run("");
    // The second has the same keys as before, so nothing can be left.
    case.ready("App/b");
    case.stalls("App/a", "ChildFailed", &["cannot tell", "data.old", "yop.dev/unchecked"]);
    assert_eq!(case.get("ConfigMap/a")["data"]["k"], "2");
    case.patch("ConfigMap/a", json!({"data": {"old": null}}));
    case.ready("App/a");
    assert!(case.get("ConfigMap/a")["metadata"]["annotations"]["yop.dev/unchecked"].is_null());
}

#[test]
fn every_character_arrives_unchanged() {
    let case = Case::new(&[CONFIG]);
    let _operator = case.start();
    let special = ('\0'..'\u{100}').chain(['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}', '🙂']);
    let data = Value::from_iter(special.map(|c| (format!("k{}", u32::from(c)), format!("a {c} b{c}"))));
    case.put("App/a", json!({}));
    case.patch("App/a", json!({"spec": {"data": data}}));
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"], data);
}

#[test]
fn a_child_that_loses_its_labels_in_admission_stalls_its_resource() {
    let case = Case::new(&[CONFIG]);
    case.webhook("configmaps", |map, _| {
        map["metadata"].as_object_mut().unwrap().remove("labels");
        Ok(())
    });
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.stalls("App/a", "ApplyFailed", &["ConfigMap/a was stored without yop's labels"]);
    case.delete("ConfigMap/a");
    case.exists("ConfigMap/a");
    case.api
        .call(
            "DELETE",
            &case.fill("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/@ns"),
            "application/json",
            &Value::Null,
        )
        .unwrap();
    case.ready("App/a");
}

#[test]
fn the_rules_of_an_aggregated_role_are_left_to_its_controller() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @ns-all}, rules: [],
        aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: @ns}}]}}";
    let case =
        Case::new(&[("b/templates/role.yaml", role), ("b/bundle.yaml", "childDefaults: {crossNamespace: true}")]);
    case.apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @ns-part, labels: {part-of: @ns}},
        rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}");
    case.install_crds();
    // Kubernetes lets only an administrator set an aggregation rule.
    case.grant("", |role| role["rules"] = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    case.apply(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: @ns-admin},
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
        subjects: [{kind: ServiceAccount, name: yop, namespace: @ns-system}]}",
    );
    let operator = case.run("");
    case.put("App/a", json!({}));
    case.ready("App/a");
    case.wait("ClusterRole/@ns-all", |role| items(&role["rules"]).len() == 1);
    let before = case.writes().len();
    operator.reacts_to(|| case.annotate("ClusterRole/@ns-all", "seen", Some("yes")));
    assert_eq!(case.writes().len(), before);
}
