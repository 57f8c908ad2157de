//! Large objects: a spec of small maps, children of nearly a megabyte, and many of both at once.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::rig::{PATIENCE, Rig, settle};
use crate::{mebibytes, millis, print_cells, seconds};

/// Maps with a map in each. 55,000 of them have 1.4 MB as JSON, and some fifty times that once they are decoded.
fn small_maps(count: usize) -> Value {
    (0..count).map(|n| (format!("k{n:05}"), json!({"a": {"b": n}}))).collect()
}

/// 900 kB that differ for each resource, and that no compression shrinks by much.
const BULK: &str = "  BULK: {{ name }}{{ file('_bulk.txt') }}\n";

fn write_bulk(rig: &Rig) {
    let text = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(900_000));
    rig.case.project.write("bundle/templates/_bulk.txt", text);
}

/// No template reads the maps.
pub fn spec() {
    let rig = Rig::new(1);
    rig.extend(0, json!({"extra": small_maps(55_000)}));
    let (_, operator) = rig.converge(|| rig.yop());
    let edit = rig.edit(0).expect("the edit is applied");
    settle(&operator, PATIENCE);
    let cells = vec![("Peak memory", mebibytes(operator.memory("VmHWM"))), ("Spec change", millis(edit))];
    print_cells("One resource of 1.4 MB of small maps", cells);
}

pub fn children() {
    const COUNT: usize = 250;
    let rig = Rig::with_one_child(COUNT, BULK);
    write_bulk(&rig);
    let (_, operator) = rig.converge(|| rig.yop());
    settle(&operator, PATIENCE);
    let peak = operator.memory("VmHWM");
    operator.stop();
    let writes = rig.case.writes().len();
    let operator = rig.yop();
    operator.idle_after(COUNT as f64);
    let cells = vec![
        ("Peak memory while they are made", mebibytes(peak)),
        ("Peak memory on restart", mebibytes(operator.memory("VmHWM"))),
        ("Writes on restart", (rig.case.writes().len() - writes).to_string()),
        ("Drift repair", millis(rig.drift(COUNT - 1).expect("the drift is repaired"))),
    ];
    print_cells(&format!("{COUNT} children of 900 kB"), cells);
}

/// The worst that resources can ask of one bundle, all at once, under the memory limit of yop's manifests.
pub fn mix() {
    const EACH: usize = 20;
    let children = "  {% if spec.extra is defined %}
  EXTRA: {{ spec.extra | tojson | sha256 }}
  {% endif %}
{% for n in range(spec.parts | default(0)) %}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-{{ n }}'}, data: {BULK: {{ file('_bulk.txt') }}}}
{% endfor %}
";
    let rig = Rig::with_one_child(200, children);
    write_bulk(&rig);
    for n in 0..EACH {
        rig.extend(n, json!({"extra": small_maps(55_000)}));
        rig.extend(EACH + n, json!({"parts": 15}));
    }
    // This one is too large. Its maps take 130 MB once they are decoded.
    rig.extend(2 * EACH, json!({"extra": vec![json!({"": 0}); 190_000]}));
    // The server would drop a watch that is slow to decode these resources, so this asks the operator.
    let [ready, stalled] =
        ["ready", "stalled"].map(|state| format!(r#"yop_resources{{kind="WebApp",state="{state}"}}"#));
    let (started, operator) = (Instant::now(), rig.yop_with("--memory-limit 512Mi"));
    while operator.metric(&[&ready, &stalled]) < rig.count as f64 {
        assert!(started.elapsed() < PATIENCE, "not every resource comes to an end");
        std::thread::sleep(Duration::from_millis(200));
    }
    let time = started.elapsed();
    settle(&operator, PATIENCE);
    let cells = vec![
        ("Time to converge", seconds(time)),
        ("Peak memory", mebibytes(operator.memory("VmHWM"))),
        ("Resources that stall", operator.metric(&[&stalled]).to_string()),
    ];
    print_cells("A mix of large resources, with a limit of 512 MiB", cells);
}
