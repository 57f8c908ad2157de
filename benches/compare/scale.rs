//! yop alone: with many resources, with many children, and among many Secrets.

use std::time::Duration;

use serde_json::json;

use crate::rig::{Rig, in_parallel, settle};
use crate::support::{items, until};
use crate::{floor, mebibytes, median, millis, print_table};

const PATIENCE: Duration = Duration::from_secs(120);

pub fn fleet() {
    print_table(&[1_000, 10_000].map(|count| {
        let (floor, rig) = (floor::converge(count), Rig::new(count));
        let (time, operator) = rig.converge(|| rig.yop());
        settle(&operator, PATIENCE);
        let (cpu, peak) = (operator.cpu(), operator.memory("VmHWM"));

        // A release that changes every Deployment. The resources that are edited meanwhile are the last in the queue.
        operator.stop();
        rig.case.project.replace("bundle/templates/deployment.yaml", "name: web", "name: renamed");
        let operator = rig.yop();
        until("the release to be under way", || operator.passes() >= 50.0);
        let edits: Vec<_> = (1..=11).map(|n| rig.edit(count - n).expect("the edit is applied")).collect();
        assert!(operator.metric(&["workqueue_depth"]) > 0.0, "the backlog was gone before the last edit");
        settle(&operator, PATIENCE);
        let cells = vec![
            ("The floor, for a resource", millis(floor / count as u32)),
            ("Time for a resource", millis(time / count as u32)),
            ("CPU for a resource", millis(cpu / count as u32)),
            ("Peak memory", mebibytes(peak.max(operator.memory("VmHWM")))),
            ("An edit during a release, median", millis(median(edits.clone()))),
            ("An edit during a release, slowest of 11", millis(edits.into_iter().max().unwrap())),
        ];
        (format!("{count} resources"), cells)
    }));
}

pub fn children() {
    print_table(&[100, 1_000].map(|count| {
        let (rig, file) = (Rig::new(1), "bundle/templates/deployment.yaml");
        let (case, project) = (&rig.case, &rig.case.project);
        let one = project.read(file).replace("{{ name }}", "part-{{ n }}");
        project.write(file, format!("{{% for n in range({count}) %}}\n---\n{one}{{% endfor %}}"));
        ["bundle.yaml", "templates/config.yaml", "templates/service.yaml"]
            .iter()
            .for_each(|name| project.remove(&format!("bundle/{name}")));
        let (time, operator) = rig.time_until(|status| items(&status["children"]).len() == count, || rig.yop());
        settle(&operator, PATIENCE);
        let (cpu, writes) = (operator.cpu(), case.writes().len());

        const CHANGES: u32 = 10;
        for n in 0..CHANGES {
            operator.reacts_to(|| {
                case.patch(&format!("Deployment/part-{n}"), json!({"status": {"observedGeneration": 1}}))
            });
        }
        let cells = vec![
            ("Time for a child", millis(time / count as u32)),
            ("CPU for a child", millis(cpu / count as u32)),
            ("Peak memory", mebibytes(operator.memory("VmHWM"))),
            (
                "Writes when one child's status changes",
                ((case.writes().len() - writes) as f64 / f64::from(CHANGES)).to_string(),
            ),
            ("CPU when one child's status changes", millis((operator.cpu() - cpu) / CHANGES)),
        ];
        (format!("{count} children"), cells)
    }));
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
    print_table(&[("Peak memory".to_owned(), cells)]);
}
