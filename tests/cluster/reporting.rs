//! What status and `yopctl status` say, and what they leave alone.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::project::stdout;
use crate::support::{assert_has, eventually, items, text, yaml};
use crate::templates::*;

#[track_caller]
fn status_shows(case: &Case, parts: &[&str]) {
    eventually(|| {
        let shown = stdout(&mut case.yopctl("status app.@group/a -n @ns"));
        if parts.iter().all(|part| shown.contains(&case.fill(part))) { Ok(()) } else { Err(shown) }
    });
}

/// Installs the project with its CRD's one version changed.
fn install_with(case: &Case, change: impl FnOnce(&mut Value)) {
    let mut crd = yaml(&case.project.run("generate crds")).remove(0);
    change(&mut crd["spec"]["versions"][0]);
    case.api.apply(&crd);
    case.grant("", |_| {});
}

#[test]
fn others_fields_and_conditions_stay_and_those_of_a_predecessor_and_of_an_earlier_release_go() {
    for is_keyed in [true, false] {
        let bundle = "{conditions: {Old: {child: config}}, status: {old: {value: x}}}";
        let case = Case::new(&[CONFIG, ("b/bundle.yaml", bundle)]);
        install_with(&case, |version| {
            let status = &mut version["schema"]["openAPIV3Schema"]["properties"]["status"];
            *status = if is_keyed { status.take() } else { json!({"type": "object"}) };
            status["x-kubernetes-preserve-unknown-fields"] = true.into();
        });
        case.put("App/a", json!({}));
        let one = |name: &str, reason: &str| json!({"type": name, "status": "True", "reason": reason});
        let conditions =
            [one("Deployed", "InstallSuccessful"), one("Running", "Successful"), one("Initialized", "ByUs")];
        case.patch(
            "App/a",
            json!({"status": {"address": "theirs", "deployedRelease": {"name": "a"}, "conditions": conditions}}),
        );
        let becomes = |types: &[&str], keys: &[&str]| {
            eventually(|| {
                let app = case.api.get(&case.path("App/a")).unwrap();
                let (status, generation) = (&app["status"], &app["metadata"]["generation"]);
                let found = Vec::from_iter(items(&status["conditions"]).iter().map(|one| text(&one["type"])));
                if status["observedGeneration"] == *generation
                    && found == types
                    && status.as_object().unwrap().keys().eq(keys)
                {
                    Ok(())
                } else {
                    Err(status.to_string())
                }
            })
        };
        let operator = case.run("");
        becomes(&["Initialized", "Ready", "Old"], &["address", "children", "conditions", "observedGeneration", "old"]);
        operator.stop();
        case.write("b/bundle.yaml", "");
        let operator = case.run("");
        let keys = ["address", "children", "conditions", "observedGeneration"];
        becomes(&["Initialized", "Ready"], &keys);
        let mut like_yops = one("Scanned", "Succeeded");
        like_yops["observedGeneration"] = 1.into();
        let append = json!([{"op": "add", "path": "/status/conditions/-", "value": like_yops}]);
        operator.reacts_to(|| {
            case.api.call("PATCH", &(case.path("App/a") + "/status"), "application/json-patch+json", &append).unwrap()
        });
        for round in ["1", "2"] {
            case.put("App/a", json!({"data": {"k": round}}));
            becomes(&["Initialized", "Scanned", "Ready"], &keys);
        }
    }
}

#[test]
fn an_ingress_that_is_served_keeps_its_address() {
    let watches = "- {group: networking.k8s.io, version: v1, kind: Ingress, bundle: b}";
    let case = Case::new(&[("watches.yaml", watches), CONFIG]);
    case.grant("--watch-namespace @ns", |_| {});
    case.apply("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: s, port: {number: 1}}}}}");
    let status =
        case.patch("Ingress/a", json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}))["status"]
            .take();
    let operator = case.run("--namespace @ns");
    case.exists("ConfigMap/a");
    operator.idle_after(1.0);
    assert_eq!(case.get("Ingress/a")["status"], status);

    // The first release served this entry, and its children must still be recognized.
    let metadata = case.get("ConfigMap/a")["metadata"].take();
    assert_eq!(metadata["ownerReferences"][0]["controller"], true);
    assert!(!metadata["annotations"].to_string().contains("bundle"), "{metadata}");
}

#[test]
fn a_status_too_large_to_store_is_shortened_and_leaves_no_old_ready_standing() {
    let many = "{% for n in range(spec.count) %}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ 'n' * 240 }}{{ n }}'}}\n{% endfor %}";
    let bundle = "childDefaults: {ready: [{path: $.kind, equals: '{{ spec.kind }}'}]}";
    let case = Case::new(&[(CONFIG.0, many), ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    // A large spec takes the room that thousands of children would.
    let padding = "x".repeat(1_480_000);
    case.put("App/a", json!({"count": 1, "kind": "ConfigMap", "padding": padding}));
    case.ready("App/a");
    case.put("App/a", json!({"count": 100, "kind": "y".repeat(300), "padding": padding}));
    assert_eq!(items(&case.progresses("App/a", &["is not ready"])["status"]["children"]).len(), 100);
    case.put("App/a", json!({"count": 250, "kind": "ConfigMap", "padding": padding}));
    let app = case.stalls("App/a", "ApplyFailed", &["no room to list"]);
    assert!((100..250).contains(&items(&app["status"]["children"]).len()));
}

#[test]
fn everyday_words_in_a_secret_garble_nothing() {
    let bundle = r#"
inputs: {db: {apiVersion: v1, kind: Secret, name: db}}
status:
  address: {value: "{{ name }}:5432"}
  through: {value: "{{ children.config.metadata.name }}:5432"}
  leak: {child: config, path: $.data.k}
  seen: {child: deployment, path: $.spec.progressDeadlineSeconds}
"#;
    let config = "{apiVersion: v1, kind: ConfigMap, metadata: {name: my-postgres}, data: {k: '{{ inputs.db.data.password | b64decode }}'}}";
    let case = Case::new(&[(CONFIG.0, config), DEPLOYMENT, ("b/bundle.yaml", bundle)]);
    case.apply("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {port: '5432', user: postgres, db: '0', seen: '600', tls: 'true', password: hunter2}}");
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: my-postgres}}");
    let _operator = case.start();
    case.put("App/a", json!({"outcome": "hold"}));
    case.stalls("App/a", "OwnershipConflict", &["ConfigMap/my-postgres already exists", "`adopt: true`"]);
    case.delete("ConfigMap/my-postgres");
    let status = &case.progresses("App/a", &["has 0 of 1 pods ready"])["status"];
    assert_eq!([&status["address"], &status["through"], &status["leak"]], ["a:5432", "my-postgres:5432", "[redacted]"]);
    assert_eq!(status["seen"], "600");
}

#[test]
fn a_field_that_computes_with_what_is_not_there_yet_is_left_out() {
    let bundle = r#"
status:
  product: {value: "{{ children.deployment.status.availableReplicas * 10 }}", type: integer}
  rest: {value: "{{ 3 - children.deployment.status.availableReplicas }}", type: integer}
  rounded: {value: "{{ children.deployment.status.availableReplicas | abs | round }}", type: integer}
"#;
    let case = Case::new(&[DEPLOYMENT, ("b/bundle.yaml", bundle)]);
    let operator = case.start();
    case.put("App/a", json!({"outcome": "hold"}));
    assert!(case.progresses("App/a", &["0 of 1 pods ready"])["status"]["product"].is_null());
    case.pods("app=a", "run");
    assert_eq!(case.ready("App/a")["status"]["product"], 10);
    assert!(!operator.log().contains("RenderFailed"));
}

#[test]
fn status_names_why_a_workload_is_stuck() {
    let set = STATEFUL_SET.1.replace(
        "{set: '{{ name }}'}}\n    spec",
        "{set: '{{ name }}'}, annotations: {dev.yop.dev/outcome: '{{ spec.set }}'}}\n    spec",
    );
    let deployment = DEPLOYMENT.1.replace("  selector:", "  paused: true\n  selector:");
    let job = format!("{{% if spec.job %}}{}{{% endif %}}", JOB.1);
    let case = Case::new(&[(STATEFUL_SET.0, &set), (DEPLOYMENT.0, &deployment), (JOB.0, &job)]);
    let _operator = case.start();
    case.put("App/a", json!({"set": "hold"}));
    case.exists("Pod/a-0");
    case.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: '0'}}}");
    case.wait("ResourceQuota/none", |quota| quota["status"]["used"]["pods"].is_string());
    case.put("App/a", json!({"set": "run", "job": "run"}));
    status_shows(
        &case,
        &["is paused", "kubectl rollout resume", "kubectl -n @ns delete pod a-0", "FailedCreate", "exceeded quota"],
    );
}

#[test]
fn status_shows_the_templates_that_wait_and_for_what() {
    let bundle = "children: {config: {after: [job]}, extra: {after: [config]}}";
    let case = Case::new(&[JOB, CONFIG, EXTRA, ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({"job": "hold"}));
    status_shows(&case, &["├─ … the template config  waits for job", "└─ … the template extra  waits for config"]);
}

#[test]
fn a_crd_that_cannot_hold_the_status_is_named_by_the_event_and_by_status() {
    type Change = fn(&mut Value);
    let without_generation: Change = |version| {
        let status =
            json!({"type": "object", "properties": {"conditions": {"x-kubernetes-preserve-unknown-fields": true}}});
        version["schema"]["openAPIV3Schema"]["properties"]["status"] = status;
    };
    let without_subresource: Change = |version| {
        version["subresources"] = json!({});
        version["schema"]["openAPIV3Schema"]["properties"]["status"] = json!({"type": "object"});
    };
    for (change, fault) in
        [(without_generation, "status.observedGeneration"), (without_subresource, "has no status subresource")]
    {
        let case = Case::new(&[CONFIG]);
        install_with(&case, change);
        let operator = case.run("");
        case.put("App/a", json!({}));
        assert_has(case.event("StatusNotStored"), &[&case.fill("the CRD apps.@group"), fault]);
        status_shows(&case, &["the CRD apps.@group", fault]);
        assert!(!operator.log().contains(r#"reason="Ready""#));
    }
}

#[test]
fn another_operators_kind_is_judged_by_its_status_and_in_its_own_words() {
    let case = Case::new(&[WIDGET]);
    case.define_widget("Namespaced", OPEN_SPEC, &[]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    assert_has(text(&case.ready("App/a")["status"]["children"][0]["message"]), &["merely exists"]);
    let refused = json!({"conditions": [{"type": "Accepted", "status": "False", "message": "no such gateway"}]});
    case.patch("Widget/a", json!({"status": {"parents": [refused]}}));
    case.progresses("App/a", &["Widget/a is not ready: Accepted is False: no such gateway"]);
    case.patch("Widget/a", json!({"status": {"parents": null, "phase": "Unable to create required cluster objects"}}));
    case.progresses("App/a", &["Unable to create"]);
    case.patch("Widget/a", json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}}));
    case.ready("App/a");
}

#[test]
fn a_rule_takes_no_condition_of_an_earlier_generation_for_evidence() {
    let case = Case::new(&[WIDGET, ("b/bundle.yaml", "childDefaults: {ready: [{condition: Synced}]}")]);
    case.define_widget("Namespaced", OPEN_SPEC, &[]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.progresses("App/a", &["has no Synced condition yet"]);
    case.patch(
        "Widget/a",
        json!({"status": {"conditions": [{"type": "Synced", "status": "True", "observedGeneration": 1}]}}),
    );
    case.ready("App/a");
    case.put("App/a", json!({"widget": {"size": 2}}));
    case.progresses("App/a", &["from an earlier generation"]);
}

#[test]
fn a_claim_that_has_not_grown_and_an_autoscaler_without_its_target_are_not_ready_and_hold_nothing_back() {
    let claim = CLAIM.1.replace("storage: 1Gi}}}", "storage: '{{ spec.size }}'}}, storageClassName: @ns}");
    let scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a},
        spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}}}";
    let scaler = format!("{{% if spec.scaler %}}\n{scaler}\n{{% endif %}}");
    let bundle = "children: {config: {after: [claim, scaler]}}";
    let case = Case::new(&[(CLAIM.0, &claim), ("b/templates/scaler.yaml", &scaler), CONFIG, ("b/bundle.yaml", bundle)]);
    case.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: @ns}, provisioner: example.com/none, allowVolumeExpansion: true}");
    let _operator = case.start();
    case.put("App/a", json!({"size": "1Gi"}));
    case.ready("App/a");
    case.put("App/a", json!({"size": "5Gi", "outcome": "hold", "data": {"k": "claim"}}));
    let app = case.progresses("App/a", &["has 1Gi of the 5Gi"]);
    assert!(!text(&condition(&app, "Ready")["message"]).contains("holds back"));
    assert_eq!(case.get("ConfigMap/a")["data"]["k"], "claim");
    case.put("App/a", json!({"size": "5Gi", "scaler": true, "data": {"k": "scaler"}}));
    case.progresses("App/a", &["HorizontalPodAutoscaler/a is not ready", "absent"]);
    assert_eq!(case.get("ConfigMap/a")["data"]["k"], "scaler");
}
