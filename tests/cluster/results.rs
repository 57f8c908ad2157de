//! `result`: what a Job leaves in its termination message.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::project::stdout;
use crate::support::{items, text, until};

const JOB: (&str, &str) = (
    "b/templates/job.yaml",
    "
apiVersion: batch/v1
kind: Job
metadata: {name: '{{ name }}'}
spec:
  ttlSecondsAfterFinished: {{ spec.ttl | default(omit) }}
  template:
    metadata:
      annotations:
        dev.yop.dev/result: {{ spec.message | replace('PASSWORD', secrets.password) }}
        dev.yop.dev/outcome: {{ spec.outcome | default('run') }}
    spec: {restartPolicy: Never, containers: [{name: main, image: tools}]}",
);
const READER: (&str, &str) = (
    "b/templates/reader.yaml",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {id: '{{ results.job.id }}'}}",
);
const BUNDLE: (&str, &str) = (
    "b/bundle.yaml",
    "
secrets: {password: {}}
children:
  job: {update: once, result: json}
  reader: {after: [job]}
status:
  id: {value: '{{ results.job.id }}', type: integer, metric: true}
  done: {value: '{{ ready }}', type: boolean, metric: true}",
);

fn record(resource: &Value) -> &Value {
    items(&resource["status"]["children"]).iter().find(|child| child["kind"] == "Job").unwrap_or(&Value::Null)
}

fn runs(case: &Case) -> usize {
    case.writes().iter().filter(|write| write.starts_with("patch jobs")).count()
}

#[test]
fn a_result_reaches_status_metrics_and_later_templates_and_outlives_its_job() {
    let case = Case::new(&[JOB, READER, BUNDLE]);
    let operator = case.start();
    case.put("App/a", json!({"message": r#"{"id": 7}"#}));
    assert_eq!(case.ready("App/a")["status"]["id"], 7);
    assert_eq!(case.get("ConfigMap/a")["data"]["id"], "7");
    let gauge =
        |field: &str| case.fill(&format!(r#"yop_status{{kind="App",namespace="@ns",name="a",field="{field}"}}"#));
    assert_eq!(["id", "done"].map(|field| operator.metric(&[&gauge(field)])), [7.0, 1.0]);

    case.delete("Job/a");
    until("the pod to go", || case.list("Pod").is_empty());
    drop(operator);
    let operator = case.run("");
    case.delete("ConfigMap/a");
    assert_eq!(case.exists("ConfigMap/a")["data"]["id"], "7");
    assert_eq!(runs(&case), 1);

    // The last run's result is no evidence about the next.
    case.put("App/a", json!({"message": r#"{"id": 8}"#, "outcome": "hold"}));
    assert!(case.progresses("App/a", &["Job/a"])["status"]["id"].is_null());
    case.pods("job-name=a", "run");
    assert_eq!(case.ready("App/a")["status"]["id"], 8);
    let run = text(&record(&case.get("App/a"))["done"]).to_owned();
    case.patch("App/a", json!({"metadata": {"annotations": {format!("yop.dev/result-{run}"): r#"{"id": 9}"#}}}));
    case.wait("ConfigMap/a", |reader| reader["data"]["id"] == "9");
    case.delete("App/a");
    until("its gauges to go", || !operator.http("/metrics").1.contains("yop_status{"));
}

#[test]
fn a_success_is_never_recorded_without_its_result_whenever_the_operator_crashes() {
    let case = Case::new(&[JOB, READER, BUNDLE]);
    let proxy = case.install_with_proxy();
    case.put("App/a", json!({"message": r#"{"id": 7}"#}));
    let writes = case.crash_until(&proxy, || {
        let resource = case.get("App/a");
        assert_eq!(record(&resource)["done"].is_null(), record(&resource)["result"].is_null(), "{resource}");
        condition(&resource, "Ready")["status"] == "True"
    });
    assert!(writes >= 4, "{writes}");
    assert_eq!((case.get("ConfigMap/a")["data"]["id"].clone(), case.list("Pod").len()), (json!("7"), 1));
}

#[test]
fn a_lost_result_stalls_until_it_is_supplied_or_the_job_is_deleted() {
    let case = Case::new(&[JOB, READER, BUNDLE]);
    let operator = case.start();
    for name in ["App/a", "App/b"] {
        case.put(name, json!({"message": r#"{"id": 7}"#, "outcome": "hold"}));
        case.progresses(name, &["Job/"]);
    }
    drop(operator);
    for name in ["a", "b"] {
        case.pods(&format!("job-name={name}"), "run");
        case.wait(&format!("Job/{name}"), |job| condition(job, "Complete")["status"] == "True");
    }
    stdout(&mut case.kubectl("delete pods --all"));
    let _operator = case.run("");
    let stalled = case.stalls("App/a", "ChildFailed", &["its result is lost", "delete it to run it again"]);
    let key = text(&condition(&stalled, "Ready")["message"]).rsplit(' ').next().unwrap().trim_end_matches("=RESULT");
    assert!(case.get("ConfigMap/a").is_null());
    case.annotate("App/a", key, Some(r#"{"id": 9}"#));
    assert_eq!(case.ready("App/a")["status"]["id"], 9);
    assert_eq!(runs(&case), 2);

    case.stalls("App/b", "ChildFailed", &["its result is lost"]);
    case.delete("Job/b");
    case.pods("job-name=b", "run");
    assert_eq!(case.ready("App/b")["status"]["id"], 7);
}

#[test]
fn a_result_that_cannot_be_used_stalls_and_a_ttl_does_not_repeat_its_job() {
    let case = Case::new(&[JOB, READER, BUNDLE]);
    let _operator = case.start();
    for (name, message, why) in [
        ("text", "done".to_owned(), "its result is not JSON"),
        ("empty", String::new(), "it wrote nothing to /dev/termination-log"),
        ("cut", "[1,".repeat(1_366)[..4_096].to_owned(), "Kubernetes keeps only 4 KiB"),
        ("secret", r#"{"id": "PASSWORD"}"#.to_owned(), "holds a generated secret"),
    ] {
        case.put(&format!("App/{name}"), json!({"message": message}));
        assert!(record(&case.stalls(&format!("App/{name}"), "ChildFailed", &[why]))["result"].is_null());
    }
    case.put("App/brief", json!({"message": "done", "ttl": 0}));
    case.stalls("App/brief", "ChildFailed", &["change its rendering or its `onceKey`"]);
    case.gone("Job/brief");
    case.annotate("App/brief", "yop.dev/paused", Some("true"));
    case.reports("App/brief", "Paused", "Paused", &[]);
    assert_eq!(runs(&case), 5);
}

#[test]
fn a_success_waits_for_the_permission_to_read_its_result() {
    let case = Case::new(&[
        JOB,
        (
            "b/bundle.yaml",
            "{secrets: {password: {}}, children: {job: {update: once, result: text}}, status: {said: {value: '{{ results.job }}'}}}",
        ),
    ]);
    case.install_crds();
    case.grant("", |role| role["rules"].as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["pods"])));
    let _operator = case.run("");
    case.put("App/a", json!({"message": "{{ 1 }}: x\n"}));
    assert!(record(&case.stalls("App/a", "Forbidden", &["cannot read the result of Job/a"]))["done"].is_null());
    case.grant("", |_| {});
    assert_eq!(case.ready("App/a")["status"]["said"], "{{ 1 }}: x");
}
