//! Large and many objects. Most operators here have so small a memory limit that they cannot hold all at once.

use serde_json::{Value, json};
use yop::testing::Options;

use crate::support::api::Api;
use crate::support::case::Case;
use crate::support::operator::Operator;
use crate::support::text;

/// One reconcile may take 19 MiB of this, and the cache keeps 2 MiB of bulky objects.
const LIMIT: &str = "--memory-limit 32Mi";

const COPY: (&str, &str) = (
    "b/templates/copy.yaml",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {v: '{{ spec.v }}', bulk: {{ spec.bulk | default('') }}}}",
);

fn noise(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphabetic).take(length).collect()
}

fn small_maps(count: usize) -> Value {
    (0..count).map(|n| (format!("k{n}"), json!({"a": {"b": n}}))).collect()
}

fn run_limited(case: &Case) -> Operator {
    case.install();
    case.run(LIMIT)
}

#[test]
fn bulky_objects_that_the_cache_has_dropped_are_kept_right_all_the_same() {
    let case = Case::new(&[COPY, ("b/bundle.yaml", "children: {copy: {ownerReference: false}}")]);
    let names = ["a", "b", "c", "d", "e", "f"];
    let operator = run_limited(&case);
    let bulks = names.map(|name| case.put(&format!("App/{name}"), json!({"v": 1, "bulk": noise(500_000)})));
    names.iter().for_each(|name| drop(case.ready(&format!("App/{name}"))));
    operator.stop();

    let (writes, requests) = (case.writes().len(), case.requests().len());
    let operator = case.run(LIMIT);
    operator.idle_after(names.len() as f64);
    assert_eq!(case.writes().len(), writes);
    for kind in ["apps", "configmaps"] {
        assert!(case.requests()[requests..].iter().any(|request| request.starts_with(&format!("get {kind}/"))));
    }

    case.patch("ConfigMap/a", json!({"data": {"v": "drifted"}}));
    case.delete("ConfigMap/b");
    case.patch("App/c", json!({"spec": {"v": 2}}));
    case.delete("App/d");
    for (at, v) in [(0, "1"), (1, "1"), (2, "2")] {
        let map = case.wait(&format!("ConfigMap/{}", names[at]), |map| map["data"]["v"] == v);
        assert!(map["data"]["bulk"] == bulks[at]["spec"]["bulk"]);
    }
    case.gone("App/d");
    assert_eq!(case.deletes(), ["configmaps/d"]);
}

#[test]
fn a_resource_that_is_too_large_for_the_memory_limit_stalls_alone_and_loses_nothing() {
    let parts = "{% for n in range(spec.parts | default(1)) %}\n---\n\
        {apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-{{ n }}'}, data: {k: {{ 'x' * 500000 }}}}\n{% endfor %}";
    let inputs = "inputs: {all: {apiVersion: v1, kind: Secret, selector: {matchLabels: {for: '{{ name }}'}}}}";
    let case = Case::new(&[("b/templates/parts.yaml", parts), ("b/bundle.yaml", inputs)]);
    let _operator = run_limited(&case);
    let names = ["App/spec", "App/children", "App/input"];
    for name in names {
        case.put(name, json!({}));
        case.ready(name);
    }

    case.put("App/spec", json!({"extra": small_maps(6_000)}));
    case.put("App/children", json!({"parts": 8}));
    for n in 0..12 {
        let metadata = json!({"name": format!("s{n}"), "labels": {"for": "input"}});
        let secret = json!({"metadata": metadata, "stringData": {"k": noise(700_000)}});
        case.api.call("POST", &case.path("Secret"), "application/json", &secret).unwrap();
    }
    let advice = "too large for the 19 MiB of memory that one resource may take; split the resource, or raise";
    case.stalls("App/spec", "RenderFailed", &["its spec is", advice]);
    case.stalls("App/children", "RenderFailed", &["its spec and its children are", advice]);
    case.stalls("App/input", "WaitingForInput", &["the input all", advice]);
    case.put("App/other", json!({}));
    case.ready("App/other");

    case.put("App/spec", json!({}));
    case.put("App/children", json!({"parts": 2}));
    (1..12).for_each(|n| case.delete(&format!("Secret/s{n}")));
    names.iter().for_each(|name| drop(case.ready(name)));
    assert_eq!(case.deletes(), [""; 0]);
}

#[test]
fn a_spec_that_is_too_large_keeps_no_delete_hook_from_running() {
    let farewell = "{apiVersion: v1, kind: ConfigMap, metadata: {name: farewell}, data: {v: '{{ spec.v }}'}}";
    let hook = "children: {farewell: {hook: delete}}";
    let case = Case::new(&[COPY, ("b/templates/farewell.yaml", farewell), ("b/bundle.yaml", hook)]);
    let _operator = run_limited(&case);
    case.put("App/a", json!({"v": 1}));
    case.ready("App/a");
    case.put("App/a", json!({"v": 2, "extra": small_maps(6_000)}));
    case.stalls("App/a", "RenderFailed", &["too large"]);
    case.delete("App/a");
    case.gone("App/a");
    assert!(case.child_writes().contains(&"patch configmaps/farewell".to_owned()));
}

#[test]
fn a_large_spec_has_its_defaults_and_gets_a_finalizer() {
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {
        seen: '{{ spec.extra.k7.a.b }} {{ spec.extra.own }} {{ spec.extra | length }} {{ spec | list | join(\",\") }}'}}";
    let case = Case::new(&[
        ("b/templates/a.yaml", template),
        ("b/values.yaml", "{extra: {own: default}, size: 1}"),
        ("b/bundle.yaml", "children: {a: {ownerReference: false}}"),
    ]);
    let _operator = case.start();
    let before = case.put("App/a", json!({"extra": small_maps(2_000)}));
    let after = case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"]["seen"], "7 default 2001 extra,size");
    assert_eq!(after["metadata"]["finalizers"], json!(["yop.dev/cleanup"]));
    assert!(after["spec"] == before["spec"]);
}

#[test]
fn readers_of_one_selector_share_a_list_and_a_change_costs_one_read() {
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {
        seen: '{% for peer in inputs.peers %}{{ peer.metadata.name }}={{ peer.metadata.annotations.v }} {% endfor %}'}}";
    let inputs = "inputs: {peers: {apiVersion: v1, kind: ServiceAccount, selector: {matchLabels: {peer: 'yes'}}}}";
    let case = Case::new(&[("b/templates/a.yaml", template), ("b/bundle.yaml", inputs)]);
    let peer = |name: &str, label: &str, v: &str| {
        let annotations = json!({"v": v, "padding": "x".repeat(5_000)});
        let metadata = json!({"name": name, "labels": {"peer": label}, "annotations": annotations});
        case.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}).to_string());
    };
    let readers = ["r1", "r2", "r3"];
    let all_see = |seen: &str| {
        readers.iter().for_each(|name| drop(case.wait(&format!("ConfigMap/{name}"), |map| map["data"]["seen"] == seen)))
    };
    let reads = || Vec::from_iter(case.requests().into_iter().filter(|request| request.contains("serviceaccounts")));
    peer("a", "yes", "1");
    peer("b", "no", "1");
    let _operator = case.start();
    readers.iter().for_each(|name| drop(case.put(&format!("App/{name}"), json!({}))));
    all_see("a=1 ");
    // The first starts the watch.
    assert_eq!(reads(), ["list serviceaccounts"; 2]);

    peer("b", "no", "2");
    peer("a", "yes", "2");
    all_see("a=2 ");
    peer("b", "yes", "2");
    all_see("a=2 b=2 ");
    peer("a", "no", "2");
    all_see("b=2 ");
    case.delete("ServiceAccount/b");
    all_see("");
    assert_eq!(reads()[2..], ["a", "b", "a", "b"].map(|name| format!("get serviceaccounts/{name}")));
}

#[test]
fn resources_that_must_wait_for_their_turn_at_slow_work_all_get_it_once() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}}, stringData: {hash: '{{ bcrypt .Release.Name }}'}}";
    let case = Case::chart(&[("secret.yaml", secret)]);
    case.install();
    let names = Vec::from_iter((0..12).map(|n| format!("r{n}")));
    names.iter().for_each(|name| drop(case.put(&format!("App/{name}"), json!({}))));
    let _operator = case.run("");
    for name in &names {
        case.ready(&format!("App/{name}"));
        assert!(case.secret(name, "hash").starts_with("$2a$"));
    }
    // The Secret and the store of each.
    assert_eq!(case.child_writes().len(), 2 * names.len());
}

#[test]
fn the_watches_of_many_namespaces_share_connections_and_outlast_a_restart_of_the_server() {
    const NAMESPACES: usize = 100;
    let case = Case::on(Api::start(Options { bare: true, ..Options::default() }), &[COPY]);
    let namespaces = Vec::from_iter((0..NAMESPACES).map(|n| format!("n{n}")));
    for namespace in &namespaces {
        case.api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
    }
    case.install();
    let operator = case.run(&format!("--namespace {}", namespaces.join(",")));
    let all_follow = |v: u32| {
        namespaces.iter().for_each(|namespace| drop(case.put(&format!("App/{namespace}/a"), json!({"v": v}))));
        for namespace in &namespaces {
            let child = format!("ConfigMap/{namespace}/a");
            case.wait(&child, |map| text(&map["data"]["v"]) == v.to_string());
            case.patch(&child, json!({"data": {"v": "drifted"}}));
            case.wait(&child, |map| text(&map["data"]["v"]) == v.to_string());
        }
    };
    all_follow(1);
    // Only Linux lists a process's descriptors. There are two watches for each namespace.
    assert!(!cfg!(target_os = "linux") || operator.descriptors() < 3 * NAMESPACES / 2, "{}", operator.descriptors());
    case.api.plane.lock().unwrap().restart_api_server().unwrap();
    all_follow(2);
}
