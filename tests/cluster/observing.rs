use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::project::{ROOT, transcript};
use crate::support::{assert_has, items, text, until, yaml};
use crate::templates::*;

#[test]
fn logs_are_json_with_the_resource_and_metrics_count_what_happened() {
    let case = Case::new(&[CONFIG]);
    case.install();
    let operator = case.run("--log-format json");
    case.put("App/good", json!({}));
    case.put("App/bad", json!({"data": [1]}));
    case.ready("App/good");
    case.stalls("App/bad", "ApplyFailed", &[]);
    operator.reacts_to(|| case.delete("ConfigMap/good"));
    operator.logged("DriftRepaired");
    let lines: Vec<Value> = operator.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ready = lines.iter().find(|line| line["reason"] == "Ready").unwrap();
    assert_eq!(
        json!([ready["level"], ready["kind"], ready["namespace"], ready["name"]]),
        json!(["INFO", "App", case.namespace, "good"])
    );
    for (sample, value) in [
        (r#"yop_resources{kind="App",state="ready"}"#, 1.0),
        (r#"yop_resources{kind="App",state="stalled"}"#, 1.0),
        (r#"yop_drift_repairs_total{kind="App"}"#, 1.0),
        (r#"yop_errors_total{kind="App",reason="ApplyFailed"}"#, 1.0),
        (r#"controller_runtime_reconcile_errors_total{controller="app-controller"}"#, 1.0),
        (r#"controller_runtime_max_concurrent_reconciles{controller="app-controller"}"#, 16.0),
        (r#"rest_client_requests_total{code="500""#, 1.0),
    ] {
        assert_eq!(operator.metric(&[sample]), value, "{sample}");
    }
    assert!(!operator.http("/metrics").1.contains("good"));
}

fn promtool(arguments: &[&str], input: &str) {
    let mut command = Command::new("promtool");
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("this test needs promtool, from Prometheus");
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", transcript(&output));
}

#[test]
#[ignore = "needs promtool; `make e2e` runs it"]
fn promtool_accepts_the_metrics_the_alerts_and_the_dashboards_queries() {
    let case = Case::new(&[CONFIG]);
    case.pace("[]");
    case.install();
    let operator = case.run("--leader-elect");
    case.put("App/bad", json!({"data": [1]}));
    until("an error", || operator.metric(&["yop_errors_total"]) > 0.0);
    let (_, metrics) = operator.http("/metrics");
    promtool(&["check", "metrics"], &metrics);

    let read =
        |name: &str| yaml(&std::fs::read_to_string(format!("{ROOT}/deploy/monitoring/{name}.yaml")).unwrap()).remove(0);
    let mut rules = read("prometheus")["spec"].clone();
    let dashboard: Value = serde_json::from_str(text(&read("dashboard")["data"]["yop.json"])).unwrap();
    let queries = items(&dashboard["panels"])
        .iter()
        .enumerate()
        .map(|(n, panel)| json!({"record": format!("panel{n}"), "expr": panel["targets"][0]["expr"]}));
    let all = rules["groups"][0]["rules"].as_array_mut().unwrap();
    all.extend(queries);
    for rule in all.iter() {
        let name = text(&rule["expr"]).split('{').next().unwrap().rsplit('(').next().unwrap();
        assert_has(&metrics, &[&format!("\n{name}")]);
    }
    promtool(&["check", "rules", "/dev/stdin"], &rules.to_string());
}
