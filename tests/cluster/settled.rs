use serde_json::json;

use crate::support::case::Case;
use crate::support::{assert_has, until};
use crate::templates::*;

#[test]
fn coming_up_costs_a_write_for_each_child_one_for_status_and_one_event() {
    let case = Case::new(&[CONFIG, EXTRA]);
    let operator = case.start();
    until("the watches", || operator.http("/readyz").0 == 200);
    let before = case.requests().len();
    operator.reacts_to(|| case.put("App/a", json!({"extra": true})));
    case.event("Ready");
    let mut requests: Vec<String> =
        case.requests().split_off(before).iter().map(|request| request.split('/').next().unwrap().to_owned()).collect();
    requests.sort();
    assert_eq!(requests, ["create events", "patch apps", "patch configmaps", "patch configmaps"]);
}

#[test]
fn what_the_server_stores_in_another_form_costs_no_request_at_rest_and_no_write_on_restart() {
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, subjects: [],
                    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}";
    let bundle = "{secrets: {password: {}}, inputs: {root: {apiVersion: v1, kind: ConfigMap, name: kube-root-ca.crt}}}";
    let case = Case::new(&[STATEFUL_SET, DEPLOYMENT, ("b/templates/binding.yaml", binding), ("b/bundle.yaml", bundle)]);
    case.install();
    let operator = case.run("--reconcile-period 50ms");
    case.put("App/a", json!({}));
    case.ready("App/a");
    case.event("Ready");
    let requests = case.requests();
    operator.has_made(operator.passes() + 20.0);
    assert_eq!(case.requests(), requests);

    operator.stop();
    let writes = case.writes();
    case.run("--reconcile-period 50ms").has_made(5.0);
    assert_eq!(
        (case.writes(), case.list("Event").iter().filter(|event| event["source"]["component"] == "yop").count()),
        (writes, 1)
    );
}

fn with_own_crd(version: &str) -> Case {
    let crd = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: apps.@group}},
          spec: {{group: @group, scope: Namespaced, names: {{kind: App, plural: apps}}, versions: [{{name: v1, served: true, storage: true, {version}}}]}}}}"
    );
    let case = Case::new(&[CONFIG, ("crds/app.yaml", &crd)]);
    case.apply(&crd);
    case.install();
    case
}

#[test]
fn a_crd_that_drops_status_or_has_none_gives_one_warning_and_no_loop() {
    let open = "{type: object, x-kubernetes-preserve-unknown-fields: true}";
    let pruning = format!(
        "subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {open},
           status: {{type: object, properties: {{conditions: {{type: array, items: {open}}}}}}}}}}}}}"
    );
    for (version, warning, writes) in [
        (pruning, "drops status.children, status.observedGeneration; add that", 4),
        (
            format!("schema: {{openAPIV3Schema: {open}}}"),
            "has no status subresource, so status is not written; add `subresources",
            2,
        ),
    ] {
        let case = with_own_crd(&version);
        for name in ["App/a", "App/b"] {
            case.put(name, json!({}));
        }
        let operator = case.run("--reconcile-period 50ms");
        operator.has_made(30.0);
        assert_has(operator.log(), &[warning]);
        // Beside the one warning, each resource gets an event.
        let (warnings, events) =
            (operator.log().matches("WARN").count(), operator.log().matches("StatusNotStored").count());
        assert_eq!((warnings, events, case.writes().len()), (3, 2, writes), "{}", operator.log());
    }
}

#[test]
fn without_watching_dependents_a_childs_change_wakes_nothing() {
    let case = Case::new(&[
        ("watches.yaml", "- {group: @group, version: v1, kind: App, bundle: b, watchDependentResources: false}"),
        CONFIG,
        DEPLOYMENT,
    ]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    case.patch("ConfigMap/a", json!({"data": {"k": "edited"}}));
    operator.reacts_to(|| case.put("App/b", json!({})));
    case.ready("App/b");
    assert_eq!(case.get("ConfigMap/a")["data"]["k"], "edited");
    case.annotate("App/a", "poke", Some("1"));
    case.wait("ConfigMap/a", |map| map["data"]["k"] == "v");
}

#[test]
fn status_is_written_once_the_crd_gains_the_subresource() {
    let case = with_own_crd("schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}");
    let _operator = case.run("");
    case.put("App/a", json!({}));
    case.exists("ConfigMap/a");
    case.apply(
        &case.project.read("crds/app.yaml").replace("storage: true", "storage: true, subresources: {status: {}}"),
    );
    case.ready("App/a");
}
