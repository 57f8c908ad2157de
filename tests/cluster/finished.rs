//! `finished`: a resource that does its work once.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::case::Case;
use crate::support::project::stdout;

const FILES: [(&str, &str); 3] = [
    (
        "b/templates/config.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {v: '{{ spec.v }}'}}",
    ),
    (
        "b/templates/job.yaml",
        "{apiVersion: batch/v1, kind: Job, metadata: {name: '{{ name }}'},
          spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'tools:{{ spec.v }}'}]}}}}",
    ),
    (
        "b/bundle.yaml",
        "
children: {job: {update: once, after: [config]}}
status: {complete: {value: '{{ ready }}', type: boolean}}
finished: [{path: $.status.complete, equals: true}]",
    ),
];

fn is_recorded(resource: &Value) -> bool {
    resource["metadata"]["annotations"]["yop.dev/finished"].is_string()
}

#[test]
fn a_finished_resource_is_left_as_it_is_until_it_is_deleted_even_after_a_restore() {
    let case = Case::new(&FILES);
    let operator = case.start();
    case.put("App/a", json!({"v": 1}));
    let finished = case.wait("App/a", is_recorded);
    assert_has(case.event("Finished"), &["nothing more is done"]);
    let writes = case.writes();
    operator.reacts_to(|| case.delete("Job/a"));
    operator.reacts_to(|| case.patch("ConfigMap/a", json!({"data": {"v": "edited"}})));
    operator.reacts_to(|| case.put("App/a", json!({"v": 2})));
    assert_eq!((case.writes(), &case.get("App/a")["status"]), (writes, &finished["status"]));
    assert_eq!(operator.metric(&[r#"yop_resources{kind="App",state="finished"}"#]), 1.0);
    assert_has(stdout(&mut case.yopctl("status app.@group/a -n @ns")), &["it is finished"]);

    case.delete("App/a");
    case.gone("App/a");
    assert!(case.get("ConfigMap/a").is_null());
    operator.idle_after(0.0);
    let writes = case.writes();
    let restore = |name: &str| {
        let metadata = json!({"name": name, "annotations": finished["metadata"]["annotations"]});
        case.apply(
            &json!({"apiVersion": "@group/v1", "kind": "App", "metadata": metadata, "spec": {"v": 1}}).to_string(),
        );
    };
    operator.reacts_to(|| restore("a"));
    assert_eq!(case.writes(), writes);
    // A copy under another name is a new request.
    restore("copy");
    case.ready("App/copy");
}

#[test]
fn a_resource_that_another_operator_has_finished_is_never_run() {
    let case = Case::new(&FILES);
    case.install();
    case.put("App/old", json!({"v": 1}));
    let status = case.patch("App/old", json!({"status": {"complete": true}}))["status"].clone();
    let _operator = case.run("");
    assert_eq!(case.wait("App/old", is_recorded)["status"], status);
    assert_eq!(case.writes(), ["patch apps/old"]);
}

#[test]
fn the_record_never_gets_ahead_of_the_status_whenever_the_operator_crashes() {
    let case = Case::new(&FILES);
    let proxy = case.install_with_proxy();
    case.put("App/a", json!({"v": 1}));
    case.crash_until(&proxy, || is_recorded(&case.get("App/a")));
    assert_eq!((case.ready("App/a")["status"]["complete"].clone(), case.list("Pod").len()), (json!(true), 1));
}

#[test]
fn one_that_is_finished_at_first_sight_runs_its_hooks_and_an_edit_holds_up_no_reader() {
    let watches = "- {group: @group, version: v1, kind: App, bundle: b}\n- {group: @group, version: v1, kind: Reader, bundle: reader}";
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook}}";
    let input = "inputs: {done: {apiVersion: @group/v1, kind: App, name: old, ready: [{path: $.status.complete, equals: true}]}}";
    let case = Case::new(&[
        FILES[0],
        FILES[1],
        (
            FILES[2].0,
            &FILES[2]
                .1
                .replace("children: {", "children: {hook: {hook: delete, ready: [{path: $.data.go, exists: true}]}, "),
        ),
        ("b/templates/hook.yaml", hook),
        ("watches.yaml", watches),
        ("reader/bundle.yaml", input),
        ("reader/templates/config.yaml", FILES[0].1),
    ]);
    case.install();
    case.put("App/old", json!({"v": 1}));
    case.patch("App/old", json!({"status": {"complete": true, "observedGeneration": 1}}));
    let _operator = case.run("");
    case.wait("App/old", is_recorded);
    case.put("App/old", json!({"v": 2}));
    case.apply("{apiVersion: @group/v1, kind: Reader, metadata: {name: reader}, spec: {v: 1}}");
    case.exists("ConfigMap/reader");
    case.delete("App/old");
    case.exists("ConfigMap/hook");
}
