use serde_json::json;

use crate::support::case::Case;
use crate::support::project::stdout;
use crate::support::{assert_has, items, until};
use crate::templates::*;

fn with_policy(template: (&str, &str), policy: &str) -> Case {
    Case::new(&[template, ("b/bundle.yaml", &format!("childDefaults: {{{policy}}}"))])
}

#[test]
fn an_ignored_field_stays_with_the_autoscaler() {
    let case = with_policy(DEPLOYMENT, "ignore: [$.spec.replicas]");
    let operator = case.start();
    let replicas = || case.get("Deployment/a")["spec"]["replicas"].clone();
    for spec in [json!({"replicas": 2}), json!({"replicas": 5, "image": "web:2"})] {
        case.put("App/a", spec);
        case.ready("App/a");
        assert_eq!(replicas(), 2);
    }
    let applies = || case.writes().iter().filter(|write| write.contains("deployments")).count();
    let before = applies();
    operator.reacts_to(|| stdout(&mut case.kubectl("scale deployment/a --replicas 3")));
    assert_eq!(applies(), before);
    case.put("App/a", json!({"image": "web:3"}));
    case.ready("App/a");
    assert_eq!(replicas(), 3);
}

#[test]
fn a_create_only_child_is_never_updated_but_is_made_again() {
    let case = with_policy(CONFIG, "update: create-only");
    let _operator = case.start();
    for value in ["first", "second"] {
        case.put("App/a", json!({"data": {"k": value}}));
        case.ready("App/a");
        assert_eq!(case.get("ConfigMap/a")["data"]["k"], "first");
    }
    case.delete("ConfigMap/a");
    case.wait("ConfigMap/a", |map| map["data"]["k"] == "second");
}

const SERVICE: (&str, &str) = (
    "b/templates/service.yaml",
    "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {clusterIP: {{ spec.ip | default(omit) }}, ports: [{port: 80}]}",
);

#[test]
fn a_change_to_an_immutable_field_stalls_and_touches_nothing() {
    let case = Case::new(&[JOB, STATEFUL_SET, SERVICE]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let children =
        || ["Job/a-job", "StatefulSet/a", "Service/a"].map(|child| (case.uid(child), case.get(child)["spec"].clone()));
    let before = children();
    for (spec, field) in [
        (json!({"image": "job:2"}), "Job/a-job: spec.template"),
        (json!({"service": "t"}), "spec.serviceName"),
        (json!({"ip": "None"}), "Service/a: spec.clusterIP"),
    ] {
        case.put("App/a", spec);
        case.stalls("App/a", "ApplyFailed", &[field, "cannot be changed", "`update: recreate`"]);
    }
    assert_eq!(children(), before);
}

#[test]
fn recreate_keeps_a_stateful_sets_pods_and_refuses_an_invalid_replacement() {
    let case = Case::new(&[STATEFUL_SET, JOB, ("b/bundle.yaml", "childDefaults: {update: recreate}")]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let (set, pod, job) = (case.uid("StatefulSet/a"), case.uid("Pod/a-0"), case.uid("Job/a-job"));
    case.put("App/a", json!({"image": "job:2", "ttl": -1}));
    case.stalls("App/a", "ApplyFailed", &["cannot recreate Job/a-job", "ttlSecondsAfterFinished"]);
    assert!(case.deletes().is_empty());
    case.put("App/a", json!({"size": "2Gi", "image": "job:2"}));
    case.ready("App/a");
    assert!(case.uid("StatefulSet/a") != set && case.uid("Job/a-job") != job);
    assert_eq!(case.uid("Pod/a-0"), pod);
}

#[test]
fn recreate_never_takes_a_stateful_sets_volumes_along() {
    let policy = "  persistentVolumeClaimRetentionPolicy: {whenDeleted: {{ spec.policy }} }\n";
    let set = STATEFUL_SET.1.replace("set: '{{ name }}'", "set: '{{ spec.label }}'") + policy;
    let case = with_policy((STATEFUL_SET.0, &set), "update: recreate");
    let _operator = case.start();
    case.put("App/a", json!({"label": "old", "policy": "Delete"}));
    case.ready("App/a");
    let claim = case.uid("PersistentVolumeClaim/data-a-0");
    case.put("App/a", json!({"label": "new", "policy": "Retain"}));
    case.stalls("App/a", "ApplyFailed", &["spec.selector", "would delete its volumes", "`whenDeleted: Retain`"]);
    assert!(case.deletes().is_empty());
    for label in ["old", "new"] {
        case.put("App/a", json!({"label": label, "policy": "Retain"}));
        case.ready("App/a");
    }
    assert_eq!(case.uid("PersistentVolumeClaim/data-a-0"), claim);
}

#[test]
fn recreate_never_deletes_a_kept_child() {
    let case = with_policy(SERVICE, "update: recreate, keep: '{{ spec.keep }}'");
    let _operator = case.start();
    case.put("App/a", json!({"keep": false}));
    case.ready("App/a");
    case.put("App/a", json!({"keep": true, "ip": "None"}));
    case.stalls("App/a", "ApplyFailed", &["never deletes a child with `keep`"]);
    assert!(case.deletes().is_empty());
}

fn runs(case: &Case) -> usize {
    case.writes().iter().filter(|write| *write == "patch jobs/a-job").count()
}

#[test]
fn a_once_job_that_its_ttl_removed_runs_again_only_for_a_new_rendering() {
    let case = with_policy(JOB, "update: once");
    let operator = case.start();
    case.put("App/a", json!({"ttl": 0}));
    case.ready("App/a");
    case.gone("Job/a-job");
    operator.stop();
    case.run("").idle_after(1.0);
    case.ready("App/a");
    assert_eq!(runs(&case), 1);
    let _operator = case.run("");
    case.put("App/a", json!({"ttl": 0, "image": "job:2"}));
    case.ready("App/a");
    assert_eq!(runs(&case), 2);
}

#[test]
fn a_once_job_that_is_switched_off_and_on_does_not_run_again() {
    let case = with_policy((JOB.0, &format!("{{% if spec.seed %}}{}{{% endif %}}", JOB.1)), "update: once");
    let _operator = case.start();
    case.put("App/a", json!({"seed": true}));
    case.ready("App/a");
    case.put("App/a", json!({"seed": false}));
    case.wait("App/a", |app| app["status"]["children"][0]["message"] == "has run, and is no longer rendered");
    case.put("App/a", json!({"seed": true}));
    case.ready("App/a");
    assert_eq!(runs(&case), 1);
}

#[test]
fn an_adopted_job_counts_as_the_run_only_if_it_is_as_rendered() {
    let case = with_policy(JOB, "update: once, adopt: true");
    let _operator = case.start();
    for (name, image) in [("same", "job:1"), ("other", "job:2")] {
        case.write("old.yaml", &format!("{{apiVersion: '@group/v1', kind: App, metadata: {{name: {name}}}}}"));
        let old = case.apply(&case.project.run(&case.fill("render old.yaml -n @ns")));
        case.put(&format!("App/{name}"), json!({"image": image}));
        case.ready(&format!("App/{name}"));
        assert_eq!(case.uid(&format!("Job/{name}-job")) == old["metadata"]["uid"], name == "same");
    }
}

#[test]
fn a_once_job_that_finishes_and_goes_between_two_passes_is_not_run_again() {
    let case = with_policy(JOB, "update: once");
    case.write("watches.yaml", "- {group: @group, version: v1, kind: App, bundle: b, watchDependentResources: false}");
    let _operator = case.start();
    case.put("App/a", json!({"ttl": 0}));
    case.ready("App/a");
    assert_eq!(runs(&case), 1);
}

#[test]
fn a_running_once_job_finishes_first_and_deleting_a_failed_one_retries_it() {
    let case = with_policy(JOB, "update: once, onceKey: '{{ spec.key }}'");
    let _operator = case.start();
    case.put("App/a", json!({"key": 1, "job": "hold"}));
    let first = case.uid("Job/a-job");
    case.put("App/a", json!({"key": 2, "job": "fail"}));
    case.progresses("App/a", &["Job/a-job is still running"]);
    assert_eq!(case.uid("Job/a-job"), first);
    case.pods("job=a", "run");
    case.stalls("App/a", "ChildFailed", &["delete it to run it again"]);
    case.put("App/a", json!({"key": 2}));
    case.stalls("App/a", "ChildFailed", &[]);
    case.delete("Job/a-job");
    case.ready("App/a");
    assert_eq!(runs(&case), 3);
}

#[test]
fn a_kept_child_is_not_pruned_outlives_its_parent_and_is_taken_back() {
    let case = Case::new(&[CONFIG, EXTRA, ("b/bundle.yaml", "children: {extra: {keep: true}}")]);
    let _operator = case.start();
    case.put("App/a", json!({"extra": true}));
    let uid = case.uid("ConfigMap/a-extra");
    case.put("App/a", json!({}));
    assert_eq!(items(&case.ready("App/a")["status"]["children"])[1]["message"], "is no longer rendered, and is kept");
    case.delete("App/a");
    case.gone("ConfigMap/a");
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    assert_eq!(case.uid("ConfigMap/a-extra"), uid);
}

#[test]
fn keep_that_is_switched_on_just_before_the_deletion_is_honoured_under_a_finalizer() {
    let bundle = "{secrets: {password: {}}, children: {claim: {keep: '{{ spec.keep }}'}, config: {after: [claim]}}}";
    let case = Case::new(&[CONFIG, CLAIM, ("b/bundle.yaml", bundle)]);
    let operator = case.start();
    case.put("App/a", json!({"keep": false}));
    case.ready("App/a");
    operator.stop();
    case.put("App/a", json!({"keep": true}));
    case.delete("App/a");
    let _operator = case.run("");
    until("the teardown", || case.get("App/a").is_null());
    assert_eq!(case.deletes(), ["configmaps/a"]);
    assert!(
        ["PersistentVolumeClaim/a", "Secret/a-app-secrets"]
            .iter()
            .all(|child| case.exists(child)["metadata"]["ownerReferences"].is_null())
    );
}

#[test]
fn recreate_carries_ignored_fields_over() {
    let case = with_policy(STATEFUL_SET, "update: recreate, ignore: [$.spec.replicas]");
    let _operator = case.start();
    case.put("App/a", json!({}));
    let before = case.uid("StatefulSet/a");
    case.patch("StatefulSet/a", json!({"spec": {"replicas": 3}}));
    case.put("App/a", json!({"service": "other"}));
    case.ready("App/a");
    let set = case.get("StatefulSet/a");
    assert!(set["metadata"]["uid"] != before && set["spec"]["replicas"] == 3, "{set:#}");
}

#[test]
fn keep_that_is_switched_on_by_the_edit_that_drops_the_child_is_honoured() {
    let case = with_policy(EXTRA, "keep: '{{ not spec.extra }}'");
    let _operator = case.start();
    for extra in [true, false] {
        case.put("App/a", json!({"extra": extra}));
        case.ready("App/a");
    }
    let kept = case.get("ConfigMap/a-extra");
    assert!(!kept.is_null() && kept["metadata"]["ownerReferences"].is_null());
}

#[test]
fn a_keep_that_reads_an_input_holds_in_a_prune_and_keeps_in_a_teardown_without_that_input() {
    let bundle = "
inputs: {policy: {apiVersion: v1, kind: ConfigMap, name: '{{ name }}-policy'}}
children: {extra: {keep: '{{ inputs.policy.data.keep == \"yes\" }}', after: [config]}}";
    let template = EXTRA.1.replace("spec.extra", "inputs.policy.data.keep == 'no'");
    let case = Case::new(&[CONFIG, (EXTRA.0, &template), ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    for name in ["pruned", "doubted", "deleted"] {
        case.apply(&format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}-policy}}, data: {{keep: 'no'}}}}"
        ));
        case.put(&format!("App/{name}"), json!({}));
        case.ready(&format!("App/{name}"));
    }
    case.patch("ConfigMap/pruned-policy", json!({"data": {"keep": "yes"}}));
    case.wait("App/pruned", |app| app["status"]["children"][1]["message"] == "is no longer rendered, and is kept");
    case.delete("ConfigMap/doubted-policy");
    case.reports("App/doubted", "Ready", "WaitingForInput", &[]);
    for name in ["App/pruned", "App/doubted", "App/deleted"] {
        case.delete(name);
        case.gone(name);
    }
    assert_has(case.event("Kept"), &["ConfigMap/doubted-extra is kept", "an input or a secret that is missing"]);
    for kept in ["ConfigMap/pruned-extra", "ConfigMap/doubted-extra"] {
        assert!(case.exists(kept)["metadata"]["ownerReferences"].is_null(), "{kept}");
    }
    assert!(case.get("ConfigMap/deleted-extra").is_null());
}

#[test]
fn a_kept_child_may_come_after_the_template_that_renders_the_generated_secrets() {
    let bundle = "{secrets: {password: {secretName: login}}, children: {claim: {keep: true, after: [login]}}}";
    let login = ("b/templates/login.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: login}}");
    let case = Case::new(&[login, CLAIM, ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert!(case.get("Secret/login")["metadata"]["ownerReferences"].is_null());
}
