use serde_json::json;

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::templates::*;

#[test]
fn ready_follows_the_pods_both_ways_and_waits_out_a_rollout() {
    let case = Case::new(&[DEPLOYMENT]);
    let _operator = case.start();
    case.put("App/a", json!({"outcome": "hold"}));
    case.progresses("App/a", &["Deployment/a has 0 of 1 pods ready"]);
    for (outcome, reason) in [("run", "Succeeded"), ("hold", "Progressing"), ("run", "Succeeded")] {
        case.pods("app=a", outcome);
        case.reports("App/a", "Ready", reason, &[]);
    }
    case.put("App/a", json!({"outcome": "hold", "image": "web:2"}));
    case.progresses("App/a", &["1 old or extra pods"]);
    assert_eq!(case.get("Deployment/a")["status"]["availableReplicas"], 1);
    case.put("App/a", json!({"replicas": 0}));
    case.ready("App/a");
    assert!(case.get("Deployment/a")["status"]["readyReplicas"].is_null());
}

#[test]
fn a_volume_is_ready_once_it_is_available() {
    let volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: '@ns'},
 spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}}";
    let case =
        Case::new(&[("b/templates/volume.yaml", volume), ("b/bundle.yaml", "childDefaults: {crossNamespace: true}")]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert_eq!(case.get("PersistentVolume//@ns")["status"]["phase"], "Available");
}

#[test]
fn rules_decide_ready_failed_conditions_and_fields() {
    let bundle = r#"
children:
  config:
    ready: [{path: $.data.phase, equals: "{{ spec.want }}"}]
    failed: [{path: "{.data.phase}", in: [broken]}]
conditions:
  Configured: {child: config, reason: AllSet}
  HasPhase: {child: config, rules: [{path: $.data.phase, exists: true}]}
status:
  phase: {child: config, path: $.data.phase}
  size: {value: "{{ children.config.data | length }}", type: integer}
  word: {value: "{{ 'up' if ready else reason }}"}
"#;
    let case = Case::new(&[CONFIG, ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({"want": "done"}));
    let app = case.progresses("App/a", &[r#"ConfigMap/a is not ready: $.data.phase equals "done" (found nothing)"#]);
    assert_eq!(
        (app["status"].get("phase"), &app["status"]["word"], &condition(&app, "HasPhase")["status"]),
        (None, &json!("Progressing"), &json!("False"))
    );
    case.patch("ConfigMap/a", json!({"data": {"phase": "broken"}}));
    let app = case.stalls("App/a", "ChildFailed", &[r#"(found "broken")"#]);
    assert_eq!(
        [&condition(&app, "Configured")["reason"], &condition(&app, "HasPhase")["status"]],
        ["ChildFailed", "True"]
    );
    case.patch("ConfigMap/a", json!({"data": {"phase": "done"}}));
    let app = case.ready("App/a");
    assert_eq!(
        json!([
            app["status"]["phase"],
            app["status"]["size"],
            app["status"]["word"],
            condition(&app, "Configured")["reason"]
        ]),
        json!(["done", 2, "up", "AllSet"])
    );
}

#[test]
fn a_claim_that_waits_for_a_consumer_says_what_to_do() {
    let case = Case::new(&[CLAIM]);
    let _operator = case.start();
    case.put("App/a", json!({"outcome": "hold"}));
    case.progresses("App/a", &["PersistentVolumeClaim/a is not bound", "first consumer", "`ready: []`"]);
}

#[test]
fn a_resource_that_cannot_render_names_the_line_and_holds_up_no_other() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ name }}'}\ndata: {k: '{{ spec.needed }}'}";
    let case = Case::new(&[("b/templates/c.yaml", template)]);
    case.install();
    let _operator = case.run("--max-concurrent-reconciles 1");
    case.put("App/bad", json!({}));
    case.put("App/good", json!({"needed": 1}));
    case.stalls("App/bad", "RenderFailed", &["b/templates/c.yaml:4: `spec.needed` is undefined"]);
    case.ready("App/good");
}

#[test]
fn a_status_field_that_the_crd_refuses_leaves_no_old_ready_standing() {
    let case = Case::new(&[CONFIG, ("b/bundle.yaml", "status: {n: {value: '{{ 1 }}'}}")]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    operator.stop();
    case.write("b/bundle.yaml", "status: {n: {value: '{{ 1 }}', type: integer}}");
    let _operator = case.run("");
    case.stalls("App/a", "ApplyFailed", &["cannot write the status", "must be of type string", "generate crds"]);
    case.install_crds();
    assert_eq!(case.ready("App/a")["status"]["n"], 1);
}
