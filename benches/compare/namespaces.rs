//! The shipped baseline bundle, for many Namespaces.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{PATIENCE, Rig, in_parallel, settle};
use crate::support::project::ROOT;
use crate::support::until;
use crate::{mebibytes, median, millis, print_cells, seconds};

const NAMESPACES: usize = 5_000;
const REST: Duration = Duration::from_secs(65);

pub fn baseline() {
    let rig = Rig::new(0);
    let case = &rig.case;
    let watch = json!({
        "group": "", "version": "v1", "kind": "Namespace", "bundle": format!("{ROOT}/bundles/baseline"),
        "selector": {"matchLabels": {"team": "yes"}},
        "vars": {"pullSecretNamespace": case.namespace, "pullSecretName": "pull"},
    });
    case.project.write("watches.yaml", json!([watch]).to_string());
    case.apply("{apiVersion: v1, kind: Secret, metadata: {name: pull}, stringData: {k: v}}");
    in_parallel(NAMESPACES, |n| {
        let metadata = json!({"name": format!("team-{n}"), "labels": {"team": "yes"}});
        case.api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    });
    let converge = || {
        let (started, operator) = (Instant::now(), rig.yop());
        while operator.metric(&[r#"yop_resources{kind="Namespace",state="ready"}"#]) < NAMESPACES as f64 {
            assert!(started.elapsed() < PATIENCE, "not every Namespace becomes ready");
            std::thread::sleep(Duration::from_millis(200));
        }
        let time = started.elapsed();
        settle(&operator, PATIENCE);
        (time, operator)
    };

    let (time, operator) = converge();
    let (peak, requests) = (operator.memory("VmHWM"), case.requests().len());
    std::thread::sleep(REST);
    let at_rest = case.requests().len() - requests;
    drop(operator);
    let (_, operator) = converge();
    let on_restart = case.requests().split_off(requests + at_rest);
    let is_read = |request: &&String| request.starts_with("get") || request.starts_with("list");
    let repair = |n: usize| {
        let path = format!("/api/v1/namespaces/team-{n}/secrets/pull");
        let started = Instant::now();
        case.api.call("PATCH", &path, "application/merge-patch+json", &json!({"stringData": {"k": "x"}})).unwrap();
        until("the repair", || case.api.get(&path).unwrap()["data"]["k"] == "dg==");
        started.elapsed()
    };
    let cells = vec![
        ("Time to converge", seconds(time)),
        ("Peak memory", mebibytes(peak.max(operator.memory("VmHWM")))),
        ("Requests for a Namespace", format!("{:.2}", requests as f64 / NAMESPACES as f64)),
        ("Requests at rest", at_rest.to_string()),
        ("Reads on restart", on_restart.iter().filter(is_read).count().to_string()),
        ("Writes on restart, with events", on_restart.iter().filter(|one| !is_read(one)).count().to_string()),
        ("Drift repair after it, median", millis(median((0..21).map(repair)))),
    ];
    print_cells(&format!("{NAMESPACES} Namespaces"), cells);
}
