//! An error, a missing input, time that passed while the operator was down, or a lost event: none of them leads to a
//! delete or to a skipped run.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::{assert_has, items, text, until};
use crate::templates::*;

fn entry<'a>(app: &'a Value, name: &str) -> &'a Value {
    items(&app["status"]["children"]).iter().find(|child| child["name"] == name).unwrap_or(&Value::Null)
}

#[test]
fn a_keep_that_is_a_word_for_no_does_not_keep() {
    let case = Case::new(&[EXTRA, ("b/bundle.yaml", "childDefaults: {keep: '{{ spec.keep | bool }}'}")]);
    let _operator = case.start();
    case.put("App/a", json!({"extra": true, "keep": "False"}));
    case.ready("App/a");
    case.put("App/a", json!({"keep": "off"}));
    case.gone("ConfigMap/a-extra");
}

#[test]
fn a_hooks_time_counts_from_when_it_could_start() {
    let second = ("b/templates/second.yaml", &*JOB.1.replace("-job", "-second").replace("spec.job", "spec.second"));
    let bundle = "
childDefaults: {timeout: 4s, onFailure: continue}
children: {job: {hook: delete}, second: {hook: delete, after: [job]}}";
    let case = Case::new(&[CONFIG, JOB, second, ("b/bundle.yaml", bundle)]);
    let operator = case.start();
    case.put("App/a", json!({"job": "hold", "second": "hold"}));
    case.ready("App/a");
    operator.stop();
    case.delete("App/a");
    let deleted: Timestamp = text(&case.get("App/a")["metadata"]["deletionTimestamp"]).parse().unwrap();
    until("the timeout to pass", || Timestamp::now() > deleted + SignedDuration::from_secs(6));
    let _operator = case.run("");
    case.gone("App/a");
    // Each hook had its whole time: a lower bound, which no slowness of the machine can break.
    let writes = case.api.audit(&case.user(), "RequestReceived");
    let first = |verb: &str, name: &str| -> Timestamp {
        let write = writes.iter().find(|write| write["verb"] == verb && write["objectRef"]["name"] == name);
        text(&write.unwrap_or_else(|| panic!("no {verb} of {name}"))["requestReceivedTimestamp"]).parse().unwrap()
    };
    let times = [first("patch", "a-job"), first("patch", "a-second"), first("delete", "a-second")];
    assert!(times.windows(2).all(|pair| pair[1].duration_since(pair[0]) >= SignedDuration::from_secs(4)), "{times:?}");
}

#[test]
fn a_hook_that_cannot_be_made_yet_is_not_given_up_before_its_timeout() {
    let case = Case::new(&[CONFIG, JOB, ("b/bundle.yaml", "children: {job: {hook: delete, onFailure: continue}}")]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    case.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {count/jobs.batch: 0}}}");
    case.wait("ResourceQuota/q", |quota| quota["status"]["used"].is_object());
    case.delete("App/a");
    case.stalls("App/a", "ApplyFailed", &["exceeded quota"]);
    case.delete("ResourceQuota/q");
    case.gone("App/a");
    assert_has(case.event("HookSucceeded"), &["job"]);
}

#[test]
fn a_failed_hook_that_the_deletion_goes_on_without_stays_over_when_its_ttl_removes_it() {
    let second = JOB.1.replace("-job", "-second").replace("spec.job", "spec.second").replace("{job:", "{second:");
    let bundle = "children: {job: {hook: delete, onFailure: continue}, second: {hook: delete, after: [job]}}";
    let case = Case::new(&[JOB, ("b/templates/second.yaml", &second), ("b/bundle.yaml", bundle)]);
    let operator = case.start();
    case.put("App/a", json!({"job": "fail", "second": "hold", "ttl": 0}));
    case.ready("App/a");
    case.delete("App/a");
    case.exists("Job/a-second");
    case.gone("Job/a-job");
    operator.reacts_to(|| case.annotate("App/a", "again", Some("x")));
    case.pods("second=a", "run");
    case.gone("App/a");
    assert_has(case.event("HookFailed"), &["Job/a-job failed"]);
    assert_eq!(
        case.writes().iter().filter(|write| write.ends_with("jobs/a-job") && write.starts_with("patch")).count(),
        1
    );
}

#[test]
fn a_started_hook_runs_to_its_end_though_a_release_drops_its_template() {
    let case = Case::new(&[CONFIG, JOB, ("b/bundle.yaml", "children: {job: {hook: delete}}")]);
    let operator = case.start();
    case.put("App/a", json!({"job": "hold"}));
    case.ready("App/a");
    case.delete("App/a");
    case.reports("App/a", "Ready", "Deleting", &["Job/a-job has not completed"]);
    operator.stop();
    case.project.remove(JOB.0);
    case.write("b/bundle.yaml", "");
    let _operator = case.run("");
    case.reports("App/a", "Ready", "Deleting", &["Job/a-job is a hook of an earlier release"]);
    assert!(case.deletes().is_empty());
    case.pods("job=a", "run");
    case.gone("App/a");
}

#[test]
fn prune_false_holds_in_the_release_that_stops_rendering_the_child() {
    let case = Case::new(&[EXTRA]);
    let operator = case.start();
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    operator.stop();
    case.write("b/bundle.yaml", "children: {extra: {prune: false}}");
    case.put("App/a", json!({}));
    let _operator = case.run("");
    assert_has(text(&entry(&case.ready("App/a"), "a-extra")["message"]), &["stays until the resource goes"]);
}

#[test]
fn under_foreground_deletion_a_started_hook_runs_to_its_end_and_says_what_it_lost() {
    let hook = format!("{{% if children.config %}}{}{{% endif %}}", JOB.1);
    let case = Case::new(&[CONFIG, (JOB.0, &hook), ("b/bundle.yaml", "children: {job: {hook: delete}}")]);
    let operator = case.start();
    case.put("App/a", json!({"job": "hold"}));
    case.ready("App/a");
    case.patch("ConfigMap/a", json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    case.delete_with("App/a", "Foreground");
    case.exists("Job/a-job");
    case.wait("App/a", |app| entry(app, "a")["message"] == "is being deleted");
    operator.reacts_to(|| case.patch("ConfigMap/a", json!({"metadata": {"finalizers": null}})));
    case.wait("App/a", |app| entry(app, "a")["message"] == "went before the delete hooks were over");
    case.reports("App/a", "Ready", "Deleting", &["Job/a-job has not completed"]);
    assert!(case.deletes().is_empty());
    case.pods("job=a", "run");
    case.gone("App/a");
    assert_has(case.event("HookSucceeded"), &["job"]);
    assert_has(case.event("HookLostChildren"), &["ConfigMap/a went before", "`ownerReference: false`"]);
}

#[test]
fn a_postgres_cluster_keeps_all_that_its_last_backup_needs_under_foreground_deletion() {
    let case = Case::shipped("PostgresCluster", "postgres");
    let hold = "patches: [{target: {template: last-backup}, patch: [{op: add, path: /spec/template/metadata/annotations, value: {dev.yop.dev/outcome: hold}}]}]";
    case.project.replace("watches.yaml", "kind: PostgresCluster,", &format!("kind: PostgresCluster, {hold},"));
    let _operator = case.start();
    case.put("PostgresCluster/db", json!({"backup": {"schedule": "0 3 * * *", "storageSize": "1Gi"}}));
    case.ready("PostgresCluster/db");
    case.delete_with("PostgresCluster/db", "Foreground");
    case.exists("Job/db-last-backup");
    case.wait("PostgresCluster/db", |cluster| cluster["metadata"]["finalizers"] == json!(["yop.dev/cleanup"]));
    for child in ["StatefulSet/db", "Service/db-rw", "Secret/db-passwords", "Job/db-last-backup"] {
        let metadata = &case.get(child)["metadata"];
        assert!(metadata.is_object() && metadata["deletionTimestamp"].is_null(), "{child}");
    }
    case.pods("job-name=db-last-backup", "run");
    case.gone("PostgresCluster/db");
    assert_has(case.event("HookSucceeded"), &["last-backup"]);
    assert!(case.get("StatefulSet/db").is_null());
}

#[test]
fn a_postgres_cluster_that_is_orphaned_while_the_operator_is_down_keeps_its_servers() {
    let case = Case::shipped("PostgresCluster", "postgres");
    let operator = case.start();
    case.put("PostgresCluster/db", json!({}));
    case.ready("PostgresCluster/db");
    drop(operator);
    case.delete_with("PostgresCluster/db", "Orphan");
    case.wait("PostgresCluster/db", |cluster| cluster["metadata"]["finalizers"] == json!(["yop.dev/cleanup"]));
    let _operator = case.run("");
    case.gone("PostgresCluster/db");
    let metadata = &case.get("StatefulSet/db")["metadata"];
    assert!(metadata.is_object() && metadata["deletionTimestamp"].is_null());
}

#[test]
fn a_resource_that_is_made_again_runs_its_jobs_again() {
    for policy in ["", ", ownerReference: false"] {
        let watches = "- {group: @group, version: v1, kind: App, bundle: b, watchDependentResources: false}";
        let bundle = format!("children: {{job: {{update: once{policy}}}}}");
        let case = Case::new(&[JOB, ("watches.yaml", watches), ("b/bundle.yaml", &bundle)]);
        let _operator = case.start();
        let mut runs = Vec::new();
        // The second comes after its predecessor's Job has gone, and the third does not wait for that.
        for waits in [true, false, true] {
            case.put("App/a", json!({}));
            case.ready("App/a");
            runs.push(case.get("Job/a-job")["metadata"]["uid"].clone());
            case.delete("App/a");
            case.gone(if waits { "Job/a-job" } else { "App/a" });
            case.gone("App/a");
        }
        assert!(runs.iter().all(Value::is_string) && runs[0] != runs[1] && runs[1] != runs[2], "{policy}: {runs:?}");
    }
}

#[test]
fn what_status_took_from_a_job_stays_when_the_job_is_removed() {
    let bundle = r#"
children: {job: {update: once}}
conditions: {Migrated: {child: job, rules: [{condition: Complete}]}}
status:
  succeeded: {child: job, path: $.status.succeeded, type: integer, default: 0}
  by: {value: "{{ children.job.spec.template.spec.containers[0].image | default('nobody') }}"}
"#;
    let case = Case::new(&[JOB, ("b/bundle.yaml", bundle)]);
    let mut operator = case.start();
    for (spec, image) in [(json!({"ttl": 0}), "job:1"), (json!({"ttl": 0, "image": "job:2"}), "job:2")] {
        case.put("App/a", spec);
        case.ready("App/a");
        case.gone("Job/a-job");
        operator.stop();
        operator = case.run("");
        operator.idle_after(1.0);
        let app = case.ready("App/a");
        let found = json!([app["status"]["succeeded"], app["status"]["by"], condition(&app, "Migrated")["status"]]);
        assert_eq!(found, json!([1, image, "True"]));
    }
}

#[test]
fn a_status_field_that_reads_a_removed_job_still_follows_ready() {
    let bundle = r#"
children: {job: {update: once}}
status: {phase: {value: "{{ 'Up' if ready else 'Migrating' if children.job else 'Down' }}"}}"#;
    let case = Case::new(&[JOB, DEPLOYMENT, ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({"ttl": 0}));
    case.ready("App/a");
    case.gone("Job/a-job");
    case.put("App/a", json!({"ttl": 0, "outcome": "hold"}));
    case.wait("App/a", |app| app["status"]["phase"] == "Down");
}

#[test]
fn a_later_template_that_is_sure_to_fail_stops_the_job_before_it_and_one_that_may_not_does_not() {
    let web = "
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  job: {{ children.job.metadata.name }}
  needed: {{ spec.needed }}
  late: {{ inputs.late.kind }}";
    let bundle = "
inputs: {late: {apiVersion: batch/v1, kind: Job, name: a-job, optional: true}}
children: {job: {update: once}, web: {after: [job]}}";
    let case = Case::new(&[JOB, ("b/templates/web.yaml", web), ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    // The input that `web` needs exists only once the Job does.
    case.put("App/a", json!({"needed": "x"}));
    case.ready("App/a");
    let job = case.uid("Job/a-job");
    case.put("App/a", json!({"image": "job:2"}));
    case.stalls("App/a", "RenderFailed", &["web.yaml:7", "spec.needed"]);
    assert_eq!((case.uid("Job/a-job"), case.deletes()), (job, Vec::new()));
}

#[test]
fn a_config_map_stays_until_the_workload_that_used_it_has_rolled() {
    let config =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ spec.container.envFrom[0].configMapRef.name }}'}}";
    let case = Case::new(&[DEPLOYMENT, EXTRA, (CONFIG.0, config)]);
    let operator = case.start();
    let spec = |config: &str, outcome: &str, extra: bool| json!({"container": {"envFrom": [{"configMapRef": {"name": config}}]}, "outcome": outcome, "extra": extra});
    case.put("App/a", spec("app-1", "run", true));
    case.ready("App/a");
    case.put("App/a", spec("app-2", "hold", false));
    let app = case.progresses("App/a", &["1 old or extra pods"]);
    assert_has(text(&entry(&app, "app-1")["message"]), &["stays until no pod of Deployment/a uses it"]);
    operator.stop();
    case.put("App/a", spec("app-3", "hold", false));
    let _operator = case.run("");
    case.progresses("App/a", &["old or extra pods"]);
    assert_eq!(case.deletes(), ["configmaps/a-extra"]);
    case.put("App/a", spec("app-3", "run", false));
    case.ready("App/a");
    ["ConfigMap/app-1", "ConfigMap/app-2"].iter().for_each(|old| case.gone(old));
}

#[test]
fn what_a_workload_still_names_stays_though_the_workload_does_not_follow_the_rendering() {
    let used = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ spec.config }}'}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: '{{ spec.config }}-account'}}";
    let deployment = DEPLOYMENT
        .1
        .replace("      containers:", "      serviceAccountName: {{ spec.config }}-account\n      containers:")
        + "          envFrom: [{configMapRef: {name: '{{ spec.config }}'}}]";
    let bundle = "children: {deployment: {update: create-only}}";
    let case = Case::new(&[(DEPLOYMENT.0, &deployment), (CONFIG.0, used), ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({"config": "old"}));
    case.ready("App/a");
    case.put("App/a", json!({"config": "new"}));
    let app = case.ready("App/a");
    for name in ["old", "old-account"] {
        assert_has(text(&entry(&app, name)["message"]), &["stays until no pod of Deployment/a uses it"]);
    }
    case.delete("Deployment/a");
    ["ConfigMap/old", "ServiceAccount/old-account"].iter().for_each(|old| case.gone(old));
}

#[test]
fn a_config_map_stays_for_the_pods_that_a_recreated_stateful_set_takes_over() {
    let set = STATEFUL_SET
        .1
        .replace("image: 'c:1'", "image: 'c:1', envFrom: [{configMapRef: {name: '{{ spec.service }}'}}]")
        .replace("  selector:", "  updateStrategy: {type: OnDelete}\n  selector:");
    let config = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ spec.service }}'}}";
    let bundle = "children: {set: {update: recreate}}";
    let case = Case::new(&[(STATEFUL_SET.0, &set), (CONFIG.0, config), ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({"service": "old"}));
    case.ready("App/a");
    case.put("App/a", json!({"service": "new"}));
    assert_has(text(&entry(&case.ready("App/a"), "old")["message"]), &["no pod of StatefulSet/a uses it"]);
    case.delete("Pod/a-0");
    case.gone("ConfigMap/old");
}

#[test]
fn with_prune_when_ready_the_old_child_outlasts_the_job_that_copies_from_it() {
    let database = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: '{{ spec.database }}'}}";
    let bundle = "children: {database: {prune: when-ready}, job: {update: once, after: [database]}}";
    let case = Case::new(&[JOB, ("b/templates/database.yaml", database), ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({"database": "old"}));
    case.ready("App/a");
    case.put("App/a", json!({"database": "new", "job": "hold"}));
    let app = case.progresses("App/a", &["Job/a-job has not completed"]);
    assert_has(text(&entry(&app, "old")["message"]), &["stays until the resource is ready"]);
    case.pods("job=a", "fail");
    case.stalls("App/a", "ChildFailed", &[]);
    case.exists("ServiceAccount/old");
    case.put("App/a", json!({"database": "new"}));
    case.gone("ServiceAccount/old");
}

#[test]
fn a_kept_child_is_adopted_once_its_resource_is_gone() {
    let claim = CLAIM.1.replace("{{ name }}", "data");
    let case = Case::new(&[(CLAIM.0, &claim), ("b/bundle.yaml", "childDefaults: {keep: true, adopt: true}")]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let uid = case.uid("PersistentVolumeClaim/data");
    case.put("App/b", json!({}));
    let app = case.stalls("App/b", "OwnershipConflict", &["is kept for App.@group/@ns/a"]);
    assert!(!text(&condition(&app, "Ready")["message"]).contains("delete"));
    case.delete("App/a");
    case.ready("App/b");
    assert_eq!(case.uid("PersistentVolumeClaim/data"), uid);
}

#[test]
fn a_child_that_is_rendered_only_while_an_input_lacks_it_stays() {
    let bundle = "
inputs:
  named: {apiVersion: v1, kind: ConfigMap, name: a, optional: true}
  all: {apiVersion: v1, kind: ConfigMap, selector: {}}";
    let config = format!("{{% if not inputs.named %}}\n{}\n{{% endif %}}", CONFIG.1);
    let case = Case::new(&[(CONFIG.0, &config), EXTRA, ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({"extra": true}));
    case.wait("App/a", |app| text(&entry(app, "a")["message"]).contains("only because an input finds it"));
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert_eq!(case.deletes(), ["configmaps/a-extra"]);
}

#[test]
fn a_loop_that_goes_through_another_controller_stalls_and_is_named() {
    let bundle = "inputs: {found: {apiVersion: v1, kind: Endpoints, name: a, optional: true}}";
    let service = format!("{{% if not inputs.found %}}\n{}\n{{% endif %}}", SERVICE.1);
    let case = Case::new(&[(SERVICE.0, &service), ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({"service": {"selector": {"app": "a"}, "ports": [{"port": 80}]}}));
    case.stalls("App/a", "RenderFailed", &["Service/a is made and pruned in a loop"]);
    case.exists("Service/a");
}

#[test]
fn a_kind_that_renders_itself_stops_at_a_limit() {
    let case =
        Case::new(&[("b/templates/app.yaml", "{apiVersion: '@group/v1', kind: App, metadata: {name: '{{ name }}x'}}")]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.stalls("App/a", "ChildFailed", &["nested more than 8 deep"]);
    assert_eq!(case.list("App").len(), 9);
}
