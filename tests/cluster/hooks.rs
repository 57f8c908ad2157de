use std::sync::Arc;

use serde_json::json;

use crate::support::api::{Api, SHARED};
use crate::support::assert_has;
use crate::support::case::Case;
use crate::templates::*;

fn with_hook(settings: &str) -> Case {
    with_hook_on(SHARED.clone(), settings)
}

fn with_hook_on(api: Arc<Api>, settings: &str) -> Case {
    let bundle = format!(
        "inputs: {{in: {{apiVersion: v1, kind: ConfigMap, name: in}}}}\nchildren: {{job: {{hook: delete, {settings}}}}}"
    );
    let case = Case::on(api, &[CONFIG, JOB, ("b/bundle.yaml", &bundle)]);
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: in}}");
    case
}

fn create_and_delete(case: &Case, name: &str, spec: serde_json::Value) {
    case.put(name, spec);
    case.ready(name);
    case.delete(name);
}

#[test]
fn a_hook_runs_once_before_any_child_goes_even_without_its_input_and_across_a_kill() {
    let case = with_hook("");
    let operator = case.start();
    case.put("App/a", json!({"job": "hold"}));
    case.ready("App/a");
    assert!(case.get("Job/a-job").is_null());
    case.delete("ConfigMap/in");
    case.delete("App/a");
    case.reports("App/a", "Ready", "Deleting", &["Job/a-job has not completed"]);
    assert!(case.get("Job/a-job")["metadata"]["ownerReferences"].is_null() && case.deletes().is_empty());
    drop(operator);
    case.pods("job=a", "run");
    let _operator = case.run("");
    case.gone("App/a");
    assert_eq!(case.deletes().last().unwrap(), "configmaps/a");
    assert!(case.get("Job/a-job").is_null());
    assert_eq!(case.writes().iter().filter(|write| *write == "patch jobs/a-job").count(), 1);
    assert_has(case.event("HookSucceeded"), &["job"]);
}

#[test]
fn a_hook_that_has_started_outlasts_an_input_that_it_reads_and_one_that_has_not_names_it() {
    let case = with_hook("onFailure: continue");
    case.write(JOB.0, &JOB.1.replace("{job: '{{ name }}'}", "{job: '{{ name }}', in: {{ inputs['in'].kind }} }"));
    let operator = case.start();
    case.put("App/late", json!({}));
    case.ready("App/late");
    create_and_delete(&case, "App/a", json!({"job": "hold"}));
    case.reports("App/a", "Ready", "Deleting", &["Job/a-job has not completed"]);
    operator.reacts_to(|| case.delete("ConfigMap/in"));
    assert!(case.deletes().is_empty());
    case.pods("job=a", "run");
    case.gone("App/a");
    assert_has(case.event("HookSucceeded"), &["job"]);
    case.delete("App/late");
    assert_has(case.event("HookFailed"), &["job.yaml:", "the input in, ConfigMap/in, does not exist"]);
}

#[test]
fn a_nested_resource_whose_hook_fails_stalls_the_deletion_of_its_parent() {
    let case = with_hook("");
    let watches = "- {group: @group, version: v1, kind: App, bundle: outer}\n- {group: @group, version: v1, kind: Part, bundle: b}";
    case.write("watches.yaml", watches);
    case.write(
        "outer/templates/part.yaml",
        "{apiVersion: '@group/v1', kind: Part, metadata: {name: a}, spec: {job: fail}}",
    );
    case.write("outer/templates/last.yaml", "");
    case.write("outer/bundle.yaml", "children: {last: {after: [part]}}");
    let _operator = case.start();
    create_and_delete(&case, "App/a", json!({}));
    case.stalls("App/a", "ChildFailed", &["Part/a cannot go", "Job/a-job failed"]);
    case.annotate("Part/a", "yop.dev/skip-cleanup", Some("true"));
    case.gone("App/a");
}

#[test]
fn a_failed_or_late_hook_holds_the_deletion_until_it_is_skipped() {
    let case = with_hook("timeout: 3s");
    let _operator = case.start();
    for (name, outcome, cause) in [("App/a", "fail", "Job/a-job failed"), ("App/b", "hold", "has passed its timeout")] {
        create_and_delete(&case, name, json!({"job": outcome}));
        case.stalls(name, "ChildFailed", &[cause, "yop.dev/skip-cleanup=true"]);
        case.annotate(name, "yop.dev/skip-cleanup", Some("true"));
        case.gone(name);
    }
    assert!(case.deletes().is_empty());
}

#[test]
fn with_continue_the_deletion_goes_on_after_a_failure_or_a_timeout() {
    let case = with_hook("timeout: 3s, onFailure: continue");
    let _operator = case.start();
    for (name, outcome) in [("App/a", "fail"), ("App/b", "hold")] {
        create_and_delete(&case, name, json!({"job": outcome}));
        case.gone(name);
    }
    assert!(case.list("Job").is_empty());
    assert_has(case.event("HookFailed"), &["the deletion goes on"]);
}

#[test]
fn a_namespace_finishes_terminating_whatever_state_its_hooks_are_in() {
    let case = with_hook_on(Api::start(Default::default()), "");
    case.write(JOB.0, &format!("{{% if spec.broken %}}{{{{ fail('broken') }}}}{{% endif %}}{}", JOB.1));
    let operator = case.start();
    create_and_delete(&case, "App/running", json!({"job": "hold"}));
    case.exists("Job/running-job");
    for (name, spec) in [("App/plain", json!({})), ("App/broken", json!({"broken": true}))] {
        case.put(name, spec);
        case.ready(name);
    }
    case.delete("Namespace/@ns");
    case.gone("Namespace/@ns");
    assert_eq!(operator.log().matches("HookSkipped").count(), 3);
}

#[test]
fn one_child_without_its_owner_reference_is_spared_and_the_hook_still_runs() {
    let case = with_hook("");
    case.write(EXTRA.0, EXTRA.1);
    let operator = case.start();
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    operator.stop();
    case.patch("ConfigMap/a-extra", json!({"metadata": {"ownerReferences": null}}));
    case.delete("App/a");
    let _operator = case.run("");
    case.gone("App/a");
    assert_has(case.event("HookSucceeded"), &["job"]);
    assert!(case.get("ConfigMap/a").is_null() && !case.get("ConfigMap/a-extra").is_null());
}
