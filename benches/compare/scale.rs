//! yop alone: with many resources, with many children, and with many kinds in many namespaces.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{API_VERSION, PATIENCE, Rig, in_parallel, settle, workload};
use crate::support::{items, until};
use crate::{floor, mebibytes, median, millis, print_cells, print_table, seconds};

pub fn fleet() {
    print_table(&[1_000, 10_000].map(|count| {
        let (floor, rig) = (floor::converge(Rig::new(count)), Rig::new(count));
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

pub fn many() {
    print_table(&[1_000, 50_000].map(|count| {
        let rig = Rig::with_one_child(count, "");
        let (time, operator) = rig.converge(|| rig.yop());
        settle(&operator, PATIENCE);
        let (cpu, peak) = (operator.cpu(), operator.memory("VmHWM"));
        operator.stop();
        let events = rig.case.requests().iter().filter(|request| request.starts_with("create events")).count();
        let operator = rig.yop();
        settle(&operator, PATIENCE);
        assert!(operator.passes() >= count as f64, "the restart has not checked every resource");
        let cells = vec![
            ("Time for a resource", millis(time / count as u32)),
            ("CPU for a resource", millis(cpu / count as u32)),
            ("Events sent for a resource", format!("{:.2}", events as f64 / count as f64)),
            ("CPU for a resource on restart", millis(operator.cpu() / count as u32)),
            ("Peak memory", mebibytes(peak.max(operator.memory("VmHWM")))),
        ];
        (format!("{count} resources of one child"), cells)
    }));
}

pub fn children() {
    const CHANGES: u32 = 20;
    print_table(&[100, 1_000].map(|count| {
        let (rig, file) = (Rig::new(1), "bundle/templates/deployment.yaml");
        let (case, project) = (&rig.case, &rig.case.project);
        let one = project.read(file).replace("{{ name }}", "part-{{ n }}");
        project.write(file, format!("{{% for n in range({count}) %}}\n---\n{one}{{% endfor %}}"));
        for name in ["bundle.yaml", "templates/config.yaml", "templates/service.yaml"] {
            project.remove(&format!("bundle/{name}"));
        }
        let (time, operator) = rig.time_until(|status| items(&status["children"]).len() == count, || rig.yop());
        settle(&operator, PATIENCE);
        let (cpu, writes) = (operator.cpu(), case.writes().len());

        for n in 0..CHANGES {
            let change = || case.patch(&format!("Deployment/part-{n}"), json!({"status": {"observedGeneration": 1}}));
            rig.time_until(|_| true, change);
        }
        settle(&operator, PATIENCE);
        let writes_for_each = (case.writes().len() - writes) as f64 / f64::from(CHANGES);
        let cells = vec![
            ("Time for a child", millis(time / count as u32)),
            ("CPU for a child", millis(cpu / count as u32)),
            ("Peak memory", mebibytes(operator.memory("VmHWM"))),
            ("Writes when one child's status changes", writes_for_each.to_string()),
            ("CPU when one child's status changes", millis((operator.cpu() - cpu) / CHANGES)),
        ];
        (format!("{count} children"), cells)
    }));
}

/// Each kind has a resource in each namespace, with a ConfigMap and a Service.
pub fn kinds() {
    const KINDS: usize = 10;
    const NAMESPACES: usize = 100;
    let rig = Rig::new(0);
    let (case, project) = (&rig.case, &rig.case.project);
    project.remove("bundle/bundle.yaml");
    project.remove("bundle/templates/deployment.yaml");
    let crd = std::fs::read_to_string(workload("crd.yaml")).unwrap();
    let watch = project.read("watches.yaml");
    let for_kind = |text: &str, n| text.replace("WebApp", &format!("App{n}")).replace("webapps", &format!("app{n}s"));
    project.write("watches.yaml", String::from_iter((0..KINDS).map(|n| for_kind(&watch, n))));
    (0..KINDS).for_each(|n| drop(case.apply(&for_kind(&crd, n))));
    let namespaces = Vec::from_iter((0..NAMESPACES).map(|n| format!("team-{n}")));
    in_parallel(NAMESPACES, |at| {
        case.api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespaces[at]}}));
        for n in 0..KINDS {
            let metadata = json!({"namespace": namespaces[at], "name": format!("app-{n}")});
            let spec = json!({"greeting": "hello", "port": 8080});
            case.api.apply(
                &json!({"apiVersion": API_VERSION, "kind": format!("App{n}"), "metadata": metadata, "spec": spec}),
            );
        }
    });

    let (started, operator) = (Instant::now(), rig.yop_with(&format!("--namespace {}", namespaces.join(","))));
    let ready = Vec::from_iter((0..KINDS).map(|n| format!(r#"yop_resources{{kind="App{n}",state="ready"}}"#)));
    let mut descriptors = 0;
    let mut sample_for = |time: Duration| {
        for _ in 0..time.as_millis() / 50 {
            descriptors = descriptors.max(operator.descriptors());
            std::thread::sleep(Duration::from_millis(50));
        }
    };
    while operator.metric(&Vec::from_iter(ready.iter().map(String::as_str))) < (KINDS * NAMESPACES) as f64 {
        assert!(started.elapsed() < PATIENCE, "not every resource becomes ready");
        sample_for(Duration::from_millis(500));
    }
    let time = started.elapsed();
    // Every watch is renewed in this time.
    sample_for(Duration::from_secs(45));
    let cells = vec![
        ("Time to converge", seconds(time)),
        ("Peak memory", mebibytes(operator.memory("VmHWM"))),
        ("Most descriptors at once", descriptors.to_string()),
    ];
    print_cells(&format!("{KINDS} kinds of 2 children in {NAMESPACES} namespaces"), cells);
}
