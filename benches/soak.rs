//! `make soak`: 200 resources on a real API server, under random edits, faults and `kill -9`.
//!
//! `YOP_SEED` repeats the choices of an earlier run, and `YOP_SOAK_SECONDS` sets its length.

#[path = "../tests/support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::case::Case;
use support::proxy::{Proxy, Treatment};
use support::{eventually, items, text};

const RESOURCES: usize = 200;
const FILES: [(&str, &str); 4] = [
    ("b/bundle.yaml", "secrets: {password: {}}\nchildren: {parts: {after: [config]}, service: {update: recreate}}"),
    (
        "b/templates/config.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {v: '{{ spec.v }}', sum: '{{ secrets.password | sha256 }}'}}",
    ),
    (
        "b/templates/parts.yaml",
        "{% for n in range(spec.parts) %}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-{{ n }}'}, data: {v: '{{ spec.v }}'}}\n{% endfor %}",
    ),
    (
        "b/templates/service.yaml",
        "{apiVersion: v1, kind: Service, metadata: {name: '{{ name }}'}, spec: {clusterIP: {{ 'None' if spec.headless else omit }}, ports: [{port: 80}]}}",
    ),
];

/// One change by a user. It may well be refused, as its object may be gone.
fn meddle(case: &Case, rng: &mut fastrand::Rng, name: &str) {
    let call = |method, object: String, sort: &str, body| {
        drop(case.api.call(method, &case.path(&object), &format!("application/{sort}"), &body))
    };
    let child = if rng.bool() { format!("ConfigMap/{name}") } else { format!("ConfigMap/{name}-{}", rng.u8(..3)) };
    match rng.u8(..20) {
        0 => call("DELETE", format!("App/{name}"), "json", Value::Null),
        1 => call("DELETE", format!("Service/{name}"), "json", Value::Null),
        2..=4 => call("DELETE", child, "json", Value::Null),
        5..=9 => call("PATCH", child, "merge-patch+json", json!({"data": {"v": "drifted"}})),
        _ => put(case, rng, name),
    }
}

fn put(case: &Case, rng: &mut fastrand::Rng, name: &str) {
    case.put(&format!("App/{name}"), json!({"v": rng.u32(..), "parts": rng.u8(..4), "headless": rng.bool()}));
}

fn change_weather(proxy: &Proxy, rng: &mut fastrand::Rng) {
    proxy.heal();
    match rng.u8(..10) {
        0 => proxy.cut(),
        1 => proxy.hold(rng.choice(["configmaps", "secrets", "apps"]).unwrap()),
        2 if rng.u8(..4) == 0 => proxy.silence(),
        3..=5 => proxy.treat(|request| match fastrand::u8(..40) {
            0 => Treatment::Reset,
            1 if !request.is_watch() => Treatment::LoseReply,
            2 => Treatment::Refuse(if request.is_watch() { 410 } else { 500 }),
            3 if request.method == "PATCH" => Treatment::Refuse(409),
            4 if fastrand::u8(..10) == 0 => Treatment::Refuse(429),
            5 => (std::thread::sleep(Duration::from_millis(500)), Treatment::Pass).1,
            _ => Treatment::Pass,
        }),
        _ => {}
    }
}

/// Each child's content by its kind and name.
fn contents(objects: &[Value]) -> BTreeMap<String, Value> {
    let content = |object: &Value| json!([object["data"], object["spec"]["ports"][0]["port"]]);
    objects
        .iter()
        .map(|object| (format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"])), content(object)))
        .collect()
}

fn children(case: &Case, kind: &str) -> Vec<Value> {
    let mut objects = case
        .list(&format!("{kind}/"))
        .into_iter()
        .filter(|one| one["metadata"]["name"] != "kube-root-ca.crt")
        .collect::<Vec<_>>();
    objects.iter_mut().for_each(|object| (object["apiVersion"], object["kind"]) = ("v1".into(), kind.into()));
    objects
}

fn is_as_rendered(case: &Case) -> Result<(), String> {
    let resources = case.list("App");
    for resource in &resources {
        support::invariants::check(resource);
        let is_current = resource["status"]["observedGeneration"] == resource["metadata"]["generation"];
        if !is_current || support::invariants::condition(resource, "Ready")["status"] != "True" {
            return Err(format!("{resource:#}"));
        }
    }
    for (file, objects) in [("apps.json", resources), ("secrets.json", children(case, "Secret"))] {
        case.project.write(file, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    }
    let rendered: Value =
        serde_json::from_str(&case.project.run("render apps.json --with secrets.json -o json")).unwrap();
    let live = ["ConfigMap", "Secret", "Service"].map(|kind| children(case, kind)).concat();
    let (rendered, live) = (contents(items(&rendered["items"])), contents(&live));
    match rendered.keys().chain(live.keys()).find(|name| rendered.get(*name) != live.get(*name)) {
        Some(name) => Err(format!("{name} is {:?}, and is rendered as {:?}", live.get(name), rendered.get(name))),
        None => Ok(()),
    }
}

fn main() {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (seed, length) = (number("YOP_SEED").unwrap_or(fastrand::u64(..)), number("YOP_SOAK_SECONDS").unwrap_or(600));
    println!("YOP_SEED={seed}");
    let (case, mut rng) = (Case::new(&FILES), fastrand::Rng::with_seed(seed));
    let proxy = case.install_with_proxy();
    (0..RESOURCES).for_each(|n| put(&case, &mut rng, &format!("r{n}")));

    let (mut operator, started) = (case.run(""), Instant::now());
    let (mut passwords, mut memory, mut kills, mut changes) = (BTreeMap::new(), Vec::new(), 0, 0);
    while started.elapsed().as_secs() < length {
        change_weather(&proxy, &mut rng);
        // One process lives through the second half, so that a leak would show.
        let is_late = started.elapsed().as_secs() > length / 2;
        for _ in 0..100 {
            let name = format!("r{}", rng.usize(..RESOURCES));
            meddle(&case, &mut rng, &name);
            changes += 1;
            if !is_late && rng.u16(..300) == 0 {
                drop(operator);
                (operator, kills) = (case.run(""), kills + 1);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        memory.extend(is_late.then(|| operator.memory("VmRSS")));
        for secret in children(&case, "Secret") {
            let owner = text(&secret["metadata"]["ownerReferences"][0]["uid"]).to_owned();
            assert_eq!(
                *passwords.entry(owner).or_insert(secret["data"].clone()),
                secret["data"],
                "a password has changed"
            );
        }
    }

    proxy.heal();
    let healed = Instant::now();
    eventually(|| is_as_rendered(&case));
    println!("After {changes} changes and {kills} kills, all was as rendered within {:.1?}.", healed.elapsed());
    support::project::stdout(&mut case.yopctl("diff"));
    let peak = |samples: &[f64]| samples.iter().copied().fold(0.0, f64::max);
    let (earlier, later) = memory.split_at(memory.len() / 2);
    println!(
        "Memory peaked at {:.1} MiB in the third quarter, and at {:.1} MiB in the last.",
        peak(earlier),
        peak(later)
    );
    assert!(peak(later) <= peak(earlier) * 1.1, "memory grows");
    operator.stop();
}
