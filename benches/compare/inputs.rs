//! Inputs: many readers of a large selection, and a few Secrets among many.

use serde_json::json;

use crate::rig::{PATIENCE, Rig, in_parallel, settle};
use crate::{mebibytes, millis, print_cells};

const READERS: usize = 100;
const PODS: usize = 1_000;

/// Each reader has a ConfigMap with the address of every Pod.
pub fn readers() {
    const CHANGES: u32 = 5;
    let data = "  {% for pod in inputs.pods %}\n  {{ pod.metadata.name }}: {{ pod.status.podIP }}\n  {% endfor %}\n";
    let rig = Rig::with_one_child(READERS, data);
    let case = &rig.case;
    case.write(
        "bundle/bundle.yaml",
        "inputs: {pods: {apiVersion: v1, kind: Pod, selector: {matchLabels: {app: web}}}}",
    );
    case.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}");
    let set_address = |n: usize, network: u32| {
        let address = format!("10.{network}.{}.{}", n / 250, 1 + n % 250);
        case.patch(&format!("Pod/web-{n}"), json!({"status": {"podIP": address, "podIPs": [{"ip": address}]}}));
    };
    in_parallel(PODS, |n| {
        let spec = "{containers: [{name: web, image: 'example/web:1', ports: [{containerPort: 8080}]}]}";
        case.apply(&format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: web-{n}, labels: {{app: web}}}}, spec: {spec}}}"
        ));
        set_address(n, 0);
    });
    let (_, operator) = rig.converge(|| rig.yop());
    settle(&operator, PATIENCE);

    let requests = case.requests().len();
    let cpu_for = |change: &dyn Fn(u32)| {
        let (cpu, passes) = (operator.cpu(), operator.passes());
        for n in 0..CHANGES {
            change(n);
            settle(&operator, PATIENCE);
        }
        let used = operator.cpu() - cpu;
        assert!(operator.passes() >= passes + f64::from(CHANGES) * READERS as f64, "not every reader was woken");
        millis(used / CHANGES)
    };
    let for_annotation = cpu_for(&|n| drop(case.annotate(&format!("Pod/web-{n}"), "note", Some("changed"))));
    let for_address = cpu_for(&|n| set_address(n as usize, 1));
    let lists = case.requests()[requests..].iter().filter(|request| request.starts_with("list")).count();
    let cells = vec![
        ("Peak memory", mebibytes(operator.memory("VmHWM"))),
        ("CPU when a Pod gets an annotation", for_annotation),
        ("CPU when a Pod's address changes, and so every reader's child", for_address),
        ("Lists for those changes", lists.to_string()),
    ];
    print_cells(&format!("{READERS} readers of {PODS} Pods"), cells);
}

pub fn secrets() {
    let rig = Rig::new(100);
    let (case, input) = (&rig.case, "inputs: {shared: {apiVersion: v1, kind: Secret, name: shared}}\nchildren:");
    case.project.replace("bundle/bundle.yaml", "children:", input);
    case.apply("{apiVersion: v1, kind: Secret, metadata: {name: shared}, stringData: {k: v}}");
    let (_, operator) = rig.converge(|| rig.yop());
    settle(&operator, PATIENCE);
    let before = operator.memory("VmHWM");
    in_parallel(20_000, |n| {
        let secret = json!({"metadata": {"name": format!("other-{n}")}, "stringData": {"k": "x".repeat(1024)}});
        case.api.call("POST", &case.path("Secret"), "application/json", &secret).unwrap();
    });
    settle(&operator, PATIENCE);
    let after = operator.memory("VmHWM");
    operator.stop();
    let operator = rig.yop();
    operator.idle_after(100.0);
    let cells = vec![
        ("With no other Secret", mebibytes(before)),
        ("After 20,000 more were made", mebibytes(after)),
        ("After a restart among them", mebibytes(operator.memory("VmHWM"))),
    ];
    print_cells("Peak memory", cells);
}
