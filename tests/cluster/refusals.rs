//! The server refuses an apply of a rendering that is valid by itself.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::proxy::Treatment;
use crate::support::{assert_has, items, until};
use crate::templates::*;

const RECREATE: (&str, &str) = ("b/bundle.yaml", "childDefaults: {update: recreate, crossNamespace: true}");

fn container(case: &Case) -> Value {
    case.get("Deployment/a")["spec"]["template"]["spec"]["containers"][0].clone()
}

#[test]
fn a_port_whose_number_somebody_changes_is_put_back_and_a_foreign_port_stays() {
    let case = Case::new(&[SERVICE]);
    let _operator = case.start();
    let numbers =
        |service: &Value| Vec::from_iter(items(&service["spec"]["ports"]).iter().map(|port| port["port"].clone()));
    for (name, port) in [("a", json!({"name": "http", "port": 80})), ("b", json!({"port": 80}))] {
        case.put(&format!("App/{name}"), json!({"service": {"ports": [port]}}));
        case.ready(&format!("App/{name}"));
    }
    let renumber = json!({"op": "replace", "path": "/spec/ports/0/port", "value": 81});
    case.edit(
        "Service/a",
        json!([renumber, {"op": "add", "path": "/spec/ports/-", "value": {"name": "theirs", "port": 90}}]),
    );
    case.edit("Service/b", json!([renumber]));
    case.wait("Service/a", |service| numbers(service) == [80, 90]);
    case.wait("Service/b", |service| numbers(service) == [80]);
    ["App/a", "App/b"].iter().for_each(|app| drop(case.ready(app)));
    assert!(case.deletes().is_empty());
}

#[test]
fn the_rendering_wins_over_the_foreign_fields_that_are_in_its_way_and_over_no_others() {
    let case = Case::new(&[DEPLOYMENT]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let place = "/spec/template/spec/containers/0";
    case.edit("Deployment/a", json!([
        {"op": "add", "path": format!("{place}/env"), "value": [{"name": "KEY", "value": "x"}, {"name": "THEIRS", "value": "y"}]},
        {"op": "add", "path": format!("{place}/readinessProbe"), "value": {"httpGet": {"port": 80}, "periodSeconds": 7}},
    ]));
    let from = json!({"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}});
    let wanted = json!({"env": [{"name": "KEY", "valueFrom": from}], "readinessProbe": {"tcpSocket": {"port": 80}}});
    case.put("App/a", json!({"container": wanted}));
    case.ready("App/a");
    let found = container(&case);
    assert_eq!(found["env"], json!([{"name": "KEY", "valueFrom": from}, {"name": "THEIRS", "value": "y"}]));
    assert_eq!(
        [&found["readinessProbe"]["httpGet"], &found["readinessProbe"]["periodSeconds"]],
        [&Value::Null, &json!(7)]
    );
    assert_has(case.event("DriftRepaired"), &["env[0].value, which admin had set", "readinessProbe.httpGet"]);
    // What the patch brought in is yop's like any other field, and so goes when it leaves the rendering.
    case.put("App/a", json!({"container": {"env": [{"name": "NEXT", "value": "z"}]}}));
    case.ready("App/a");
    let env = container(&case)["env"].to_string();
    assert_eq!(["KEY", "THEIRS", "NEXT"].map(|name| env.contains(name)), [false, true, true], "{env}");
}

#[test]
fn a_foreign_field_that_is_far_from_the_refused_one_goes_too_and_nothing_is_recreated() {
    let config = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ spec.data }} }";
    let case = Case::new(&[DEPLOYMENT, (CONFIG.0, config), RECREATE]);
    let _operator = case.start();
    let spec = |memory: &str, data: Value| json!({"container": {"resources": {"limits": {"cpu": "1"}, "requests": {"memory": memory}}}, "data": data});
    case.put("App/a", spec("64Mi", json!({"a": "1"})));
    case.ready("App/a");
    let uids = || ["Deployment/a", "ConfigMap/a"].map(|child| case.uid(child));
    let before = uids();
    let place = "/spec/template/spec/containers/0";
    let env = Vec::from_iter((0..20).map(|number| json!({"name": format!("V{number}"), "value": "x"})));
    case.edit(
        "Deployment/a",
        json!([
            {"op": "add", "path": format!("{place}/env"), "value": env},
            {"op": "add", "path": format!("{place}/resources/limits/memory"), "value": "128Mi"},
        ]),
    );
    case.patch("ConfigMap/a", json!({"binaryData": {"k": "eA==", "theirs": "eA=="}}));
    case.put("App/a", spec("256Mi", json!({"k": "1"})));
    case.ready("App/a");
    let found = container(&case);
    assert_eq!([&found["resources"]["limits"], &found["env"]], [&json!({"cpu": "1"}), &json!(env)]);
    assert_eq!(case.get("ConfigMap/a")["binaryData"], json!({"theirs": "eA=="}));
    assert_eq!(uids(), before);
}

#[test]
fn a_map_or_a_list_of_a_custom_kind_may_become_empty() {
    let case = Case::new(&[WIDGET]);
    let tls = "{type: object, properties: {mode: {type: string}}}";
    let list = "{type: array, x-kubernetes-list-type: set, items: {type: string}}";
    case.define_widget(
        "Namespaced",
        &format!("{{type: object, properties: {{tls: {tls}, open: {OPEN_SPEC}, list: {list}}}}}"),
        &[],
    );
    let _operator = case.start();
    for widget in [
        json!({"tls": {"mode": "on"}}),
        json!({"tls": {}}),
        json!({"open": {"inner": {"k": 1}}, "list": ["a"]}),
        json!({"open": {"inner": {}}, "list": []}),
        json!({}),
    ] {
        case.put("App/a", json!({"widget": widget}));
        case.ready("App/a");
        assert_eq!(case.get("Widget/a")["spec"], widget);
    }
}

#[test]
fn a_version_that_managed_fields_still_name_may_be_dropped() {
    let case = Case::new(&[(WIDGET.0, &WIDGET.1.replace("/v1", "/v0"))]);
    case.define_widget("Namespaced", OPEN_SPEC, &["v0"]);
    let operator = case.start();
    case.put("App/a", json!({"widget": {"old": 1}}));
    case.ready("App/a");
    operator.stop();
    case.define_widget("Namespaced", OPEN_SPEC, &[]);
    until("the version to go", || case.api.get(&case.fill("/apis/@group/v0/widgets")).is_err());
    case.write(WIDGET.0, WIDGET.1);
    case.put("App/a", json!({"widget": {"new": 1}}));
    let _operator = case.run("");
    case.ready("App/a");
    assert_eq!(case.get("Widget/a")["spec"], json!({"new": 1}));
}

#[test]
fn recreate_works_however_the_refusal_is_worded_but_not_against_a_freeze() {
    let class =
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: @ns}, value: {{ spec.value }} }";
    let case = Case::new(&[("b/templates/class.yaml", class), WIDGET, RECREATE]);
    let ruled = "{type: integer, x-kubernetes-validations: [{rule: self == oldSelf, message: no way}]}";
    case.define_widget(
        "Namespaced",
        &format!("{{type: object, properties: {{ruled: {ruled}, guarded: {{type: integer}}}}}}"),
        &[],
    );
    case.webhook("widgets", |new, old| match old["spec"]["guarded"].as_i64() {
        Some(9) => Err("frozen"),
        Some(guarded) if new["spec"]["guarded"] != guarded => Err("hands off"),
        _ => Ok(()),
    });
    let _operator = case.start();
    for (value, ruled, guarded) in [(1, 1, 1), (2, 1, 1), (2, 2, 1), (2, 2, 9)] {
        case.put("App/a", json!({"value": value, "widget": {"ruled": ruled, "guarded": guarded}}));
        case.ready("App/a");
    }
    case.put("App/a", json!({"value": 2, "widget": {"ruled": 2, "guarded": 1}}));
    case.stalls("App/a", "ApplyFailed", &["frozen"]);
    assert_eq!(case.deletes(), [&case.fill("priorityclasses/@ns"), "widgets/a", "widgets/a"]);
}

#[test]
fn a_service_does_not_collide_with_its_old_self() {
    let case = Case::new(&[SERVICE, RECREATE]);
    let _operator = case.start();
    let service =
        |address: &str| json!({"type": "NodePort", "clusterIP": address, "ports": [{"port": 80, "nodePort": 30077}]});
    case.put("App/a", json!({"service": service("10.96.0.77")}));
    case.ready("App/a");
    case.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: full}, spec: {hard: {services: '1'}}}");
    case.wait("ResourceQuota/full", |quota| quota["status"]["used"]["services"] == "1");
    case.put("App/a", json!({"service": service("10.96.0.78")}));
    case.ready("App/a");
    assert_eq!(case.get("Service/a")["spec"]["clusterIP"], "10.96.0.78");
    case.delete("ResourceQuota/full");
    case.put("App/a", json!({"name": "renamed", "service": service("10.96.0.79")}));
    case.stalls("App/a", "ApplyFailed", &["already allocated", "Service/a may be in its way"]);
    case.delete("Service/a");
    case.ready("App/a");
}

#[test]
fn a_port_or_an_address_that_another_service_holds_is_asked_for_again_and_again() {
    let case = Case::new(&[SERVICE]);
    let _operator = case.start();
    let port = json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30078}]});
    let address = json!({"clusterIP": "10.96.0.80", "ports": [{"port": 80}]});
    for (name, spec) in [("a", port), ("b", address)] {
        let app = format!("App/{name}");
        case.apply(
            &json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "other"}, "spec": spec}).to_string(),
        );
        case.put(&app, json!({"name": name, "service": spec}));
        case.stalls(&app, "ApplyFailed", &["already allocated"]);
        // With the wait for an invalid object, so many tries would take longer than any test waits.
        until("four tries", || {
            case.writes().iter().filter(|write| write.ends_with(&format!("services/{name}"))).count() >= 4
        });
        case.delete("Service/other");
        case.ready(&app);
    }
}

#[test]
fn a_patch_whose_path_has_gone_is_only_stale() {
    let case = Case::new(&[EXTRA, ("b/bundle.yaml", "childDefaults: {keep: '{{ not spec.extra }}'}")]);
    let proxy = case.install_with_proxy();
    let operator = case.run("");
    case.put("App/a", json!({"extra": true}));
    case.ready("App/a");
    let (api, path) = (case.api.clone(), case.path("ConfigMap/a-extra"));
    proxy.treat(move |request| {
        if request.header("content-type").contains("json-patch") && request.path.contains("/configmaps/") {
            api.call("PATCH", &path, "application/merge-patch+json", &json!({"metadata": {"ownerReferences": null}}))
                .unwrap();
        }
        Treatment::Pass
    });
    case.put("App/a", json!({"extra": false}));
    case.ready("App/a");
    assert!(operator.log().contains("patch ConfigMap/a-extra: refused") && !operator.log().contains("ApplyFailed"));
}
