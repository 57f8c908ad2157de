//! `versions`, `renamed` and `yopctl migrate`.

use serde_json::{Value, json};

use crate::support::api::Api;
use crate::support::case::Case;
use crate::support::fleet::{SIZE, name};
use crate::support::invariants::condition;
use crate::support::project::transcript;
use crate::support::proxy::{Proxy, Treatment};
use crate::support::{assert_has, eventually, items, text, until, yaml};

const OLD_BUNDLE: &str = "spec: {size: 'integer | default=1', host: 'string | required=true'}";
const OLD_TEMPLATE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {count: '{{ spec.size }}', host: '{{ spec.host }}'}}";
const NEW_BUNDLE: &str = "
spec:
  replicas: integer | default=1
  ingress: {host: 'string | required=true', class: string}
renamed: {size: replicas, host: ingress.host}
";
const BOTH: &str = "versions: {v1alpha1: {deprecated: true}}";

fn apply_crd(case: &Case) {
    case.api.apply(&yaml(&case.project.run("generate crds"))[0]);
}

/// Server-side apply without force, by this client at this version.
fn apply(case: &Case, client: &str, version: &str, name: &str, spec: Value) -> Result<Value, Value> {
    let path = case.fill(&format!("/apis/@group/{version}/namespaces/@ns/apps/{name}?fieldManager={client}"));
    let body = json!({"apiVersion": format!("{}/{version}", case.group), "kind": "App", "metadata": {"name": name}, "spec": spec});
    case.api.call("PATCH", &path, "application/apply-patch+yaml", &body)
}

fn yopctl(case: &Case, arguments: &str) -> String {
    transcript(&case.yopctl(arguments).output().unwrap())
}

fn stored_versions(case: &Case) -> Value {
    case.get("CustomResourceDefinition/apps.@group")["status"]["storedVersions"].clone()
}

#[test]
fn clients_of_two_versions_lose_nothing_and_after_migrate_the_old_version_can_be_dropped() {
    let watches = |version: &str| format!("- {{group: @group, version: {version}, kind: App, bundle: b}}");
    let case = Case::on(
        Api::start(Default::default()),
        &[
            ("watches.yaml", &watches("v1alpha1")),
            ("b/bundle.yaml", OLD_BUNDLE),
            ("b/templates/config.yaml", OLD_TEMPLATE),
        ],
    );
    apply_crd(&case);
    case.grant("", |_| {});
    let restart_collector = || case.api.plane.lock().unwrap().restart_controller_manager().unwrap();
    restart_collector();
    let operator = case.run("");
    for index in 0..SIZE {
        eventually(|| {
            apply(&case, "old", "v1alpha1", &name(index), json!({"size": 2, "host": "a"}))
                .map_err(|why| why.to_string())
        });
    }
    case.exists("ConfigMap/r49");
    operator.idle_after(SIZE as f64);
    operator.stop();
    // As in any cluster that has run for a while, the garbage collector knows the kind at its old version.
    apply(&case, "old", "v1alpha1", "probe", json!({"host": "a"})).unwrap();
    let path = case.fill("/apis/@group/v1alpha1/namespaces/@ns/apps/probe");
    case.api.call("DELETE", &path, "application/json", &json!({"propagationPolicy": "Orphan"})).unwrap();
    until("the garbage collector", || case.api.get(&path).is_err());
    let uid = &case.get("ConfigMap/r01")["metadata"]["ownerReferences"][0]["uid"];
    let owner = format!("{{apiVersion: @group/v1alpha1, kind: App, name: r01, uid: {uid}}}");
    case.apply(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: strangers, ownerReferences: [{owner}]}}}}"));

    case.write("watches.yaml", &watches("v1"));
    case.write("b/bundle.yaml", &format!("{NEW_BUNDLE}{BOTH}"));
    case.write(
        "b/templates/config.yaml",
        &OLD_TEMPLATE.replace("size", "replicas").replace("spec.host", "spec.ingress.host"),
    );
    assert_has(yopctl(&case, "diff"), &["exit 0", "0 of 50 resources would change"]);
    let writes = case.child_writes();
    let operator = case.start();
    operator.idle_after(SIZE as f64);
    assert_eq!(case.child_writes(), writes, "a rename alone changes no child");

    let data = |expected: Value| case.wait("ConfigMap/r00", |map| map["data"] == expected);
    apply(&case, "new", "v1", "r00", json!({"ingress": {"class": "c"}})).unwrap();
    apply(&case, "old", "v1alpha1", "r00", json!({"size": 3, "host": "b"})).unwrap();
    data(json!({"count": "3", "host": "b"}));
    apply(&case, "new", "v1", "r00", json!({"replicas": 5, "ingress": {"class": "c"}})).unwrap();
    // A client that reads the whole resource and writes it back is the one that would lose fields.
    let path = case.fill("/apis/@group/v1alpha1/namespaces/@ns/apps/r00");
    until("the update", || {
        let mut whole = case.api.get(&path).unwrap();
        whole["spec"]["host"] = "c".into();
        case.api.call("PUT", &path, "application/json", &whole).is_ok()
    });
    data(json!({"count": "5", "host": "c"}));
    assert_eq!(
        case.ready("App/r00")["spec"],
        json!({"size": 3, "host": "c", "replicas": 5, "ingress": {"class": "c"}})
    );
    assert_has(transcript(&case.kubectl("get apps.v1alpha1.@group r00").output().unwrap()), &["is deprecated"]);

    case.write("b/bundle.yaml", NEW_BUNDLE);
    assert_has(yopctl(&case, "diff"), &["exit 2", "may still be stored at v1alpha1", "managedFields name v1alpha1"]);
    let before = case.list("App");
    let dry_run = yopctl(&case, "migrate apps.@group --dry-run");
    assert_has(dry_run, &["exit 0", "Would store 50 resources", "of 50 objects", "Would trim", "old at v1alpha1"]);
    assert_eq!(case.list("App"), before);

    // Each run is cut off at a later write: among the resources, and between the two writes to a child.
    let proxy = Proxy::start(case.api.clone());
    case.project.write("cut", case.api.plane.lock().unwrap().kubeconfig_for(&proxy.url, &case.api.token));
    for (kind, spared) in [("/apps/", 20), ("/configmaps/", 1)] {
        let count = std::sync::atomic::AtomicUsize::new(0);
        proxy.treat(move |request| {
            let is_cut =
                request.path.contains(kind) && count.fetch_add(1, std::sync::atomic::Ordering::Relaxed) >= spared;
            if is_cut { Treatment::Refuse(500) } else { Treatment::Pass }
        });
        assert_has(yopctl(&case, "migrate apps.@group --kubeconfig cut"), &["exit 1", "storedVersions stays as it is"]);
        assert_eq!(stored_versions(&case), json!(["v1alpha1", "v1"]));
    }
    proxy.treat(|request| if request.path == "/apis/batch/v1" { Treatment::Refuse(503) } else { Treatment::Pass });
    assert_has(yopctl(&case, "migrate apps.@group --kubeconfig cut"), &["exit 1", "cannot search batch/v1"]);
    assert_has(
        yopctl(&case, "migrate apps.@group"),
        &["exit 0", "Trimmed storedVersions to v1", "v1alpha1 can be dropped"],
    );
    assert_has(yopctl(&case, "migrate apps.@group"), &["exit 0", "Stored 0 resources", "of 0 objects"]);
    let essence = |app: &Value| (app["spec"].clone(), app["metadata"]["generation"].clone());
    assert!(case.list("App").iter().map(essence).eq(before.iter().map(essence)));
    assert_has(yopctl(&case, "diff"), &["exit 0"]);

    apply_crd(&case);
    until("the old version to go", || case.api.get(&path).is_err());
    assert_eq!((stored_versions(&case), case.list("App").len()), (json!(["v1"]), SIZE));
    // The field is still the old client's, so that leaving it out removes it.
    let after = apply(&case, "old", "v1", "r02", json!({"ingress": {"host": "d"}})).unwrap();
    assert_eq!(after["spec"], json!({"ingress": {"host": "d"}}));
    case.wait("ConfigMap/r02", |map| map["data"] == json!({"count": "1", "host": "d"}));
    case.all_are("to be Ready", |app| condition(app, "Ready")["status"] == "True");
    assert!(case.list("Event").iter().all(|event| event["reason"] != "DriftRepaired"));
    case.delete("App/r01");
    case.gone("ConfigMap/r01");
    case.gone("Secret/strangers");
    // It cannot write to a resource that it knows under a version that is gone, which these deletions need.
    restart_collector();
    case.delete_with("App/r04", "Orphan");
    case.delete_with("App/r03", "Foreground");
    for object in ["App/r03", "ConfigMap/r03", "App/r04"] {
        case.gone(object);
    }
    case.exists("ConfigMap/r04");
}

const STRICT: &str = "
spec:
  replicas: integer | default=2 minimum=1
  most: integer | default=4
  weights: '[]number | immutable=true default=[1,2] maxItems=4'
  image: string | required=true
  volume: {class: 'string | default=fast immutable=true', size: 'quantity | immutable=true'}
validations:
  - {rule: self.replicas <= self.most, message: too many}
renamed: {size: replicas, picture: image, storage: volume, shares: weights}
";

#[test]
fn a_default_required_a_rule_and_immutable_hold_under_both_names() {
    let template =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {spec: '{{ spec | tojson }}'}}";
    let case = Case::new(&[("b/bundle.yaml", STRICT), ("b/templates/config.yaml", template)]);
    case.project.run("check");
    let _operator = case.start();
    for (name, spec, refusal) in [
        ("a", json!({}), "image is required"),
        ("a", json!({"picture": "i", "size": 0}), "spec.size"),
        ("a", json!({"image": "i", "replicas": 5}), "too many"),
        ("a", json!({"picture": "i", "size": 3, "storage": {"class": "slow", "size": "1Gi"}}), ""),
        ("a", json!({"picture": "i", "storage": {"class": "slow", "size": "2Gi"}}), "volume.size cannot be changed"),
        ("a", json!({"picture": "i", "volume": {"size": "1Gi"}}), "volume.class cannot be changed"),
        ("a", json!({"picture": "i"}), "cannot be changed"),
        ("a", json!({"image": "i", "size": 3, "volume": {"class": "slow", "size": "1Gi"}}), ""),
        ("b", json!({"image": "i"}), ""),
        ("b", json!({"image": "i", "storage": {"class": "slow"}}), "volume.class cannot be changed"),
        ("b", json!({"image": "i", "storage": {"size": "1Gi"}}), ""),
        ("b", json!({"image": "i", "storage": {"size": "1Gi"}, "shares": [3]}), "weights cannot be changed"),
        ("c", json!({"image": "i", "size": 5}), ""),
    ] {
        let message = apply(&case, "client", "v1", name, spec.clone()).err().unwrap_or_default()["message"].clone();
        assert!(message.is_null() == refusal.is_empty() && text(&message).contains(refusal), "{spec}: {message}");
    }
    for (name, replicas, class) in [("a", 3, "slow"), ("b", 2, "fast")] {
        case.ready(&format!("App/{name}"));
        let seen: Value = text(&case.get(&format!("ConfigMap/{name}"))["data"]["spec"]).parse().unwrap();
        assert_eq!(
            seen,
            json!({"image": "i", "most": 4, "weights": [1, 2], "replicas": replicas, "volume": {"class": class, "size": "1Gi"}})
        );
    }
    case.stalls("App/c", "RenderFailed", &["too many"]);

    apply(&case, "client", "v1", "d", json!({"image": "i"})).unwrap();
    case.ready("App/d");
    case.project.replace("b/bundle.yaml", "default=fast", "default=cheap");
    let diff = yopctl(&case, "diff");
    assert!(diff.contains("0 of 4 resources would change"), "what is immutable follows no later default: {diff}");
}

#[test]
fn diff_finds_the_resources_that_a_new_schema_would_refuse_and_the_fields_that_it_would_drop() {
    let bundle =
        "{spec: {size: integer, note: string, ports: '[]Port'}, types: {Port: {number: integer, name: string}}}";
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {note: '{{ spec.note | default(0) }}'}}";
    let case = Case::new(&[("b/bundle.yaml", bundle), ("b/templates/config.yaml", template)]);
    let _operator = case.start();
    case.put("App/a", json!({"size": 9, "note": "x"}));
    case.put("App/b", json!({"size": 7, "ports": [{"number": 1}, {"number": 2, "name": "web"}]}));
    case.put("App/c", json!({"size": 1}));
    case.all_are("to be Ready", |app| condition(app, "Ready")["status"] == "True");

    case.write(
        "b/bundle.yaml",
        "{spec: {size: 'integer | maximum=5', ports: '[]Port'}, types: {Port: {number: integer}}}",
    );
    let expected = [
        "exit 1",
        "refuse 2 resources under the new CRD: spec.size must be at most 5\n  App/a in @ns, App/b in @ns\n",
        "drop spec.note from 1 resource",
        "drop spec.ports[].name from 1 resource",
        "-  note: x",
    ];
    assert_has(yopctl(&case, "diff").replace(&format!(" {}", case.namespace), " @ns"), &expected);
    apply_crd(&case);
    until("the new CRD", || case.get("App/a")["spec"]["note"].is_null());
    assert!(!yopctl(&case, "diff").contains("refuse"), "what the cluster's own CRD refuses is no change");
}

#[test]
fn migrate_refuses_to_store_resources_at_a_version_that_lacks_their_fields() {
    let case = Case::new(&[]);
    case.define_widget("Namespaced", "{type: object, properties: {size: {type: integer}}}", &["v2"]);
    case.put("Widget/a", json!({"size": 1}));
    let versions = |key: &str| format!("/spec/versions/{key}");
    case.edit(
        "CustomResourceDefinition/widgets.@group",
        json!([
            {"op": "replace", "path": versions("0/storage"), "value": false},
            {"op": "replace", "path": versions("1/storage"), "value": true},
            {"op": "remove", "path": versions("1/schema/openAPIV3Schema/properties/spec/properties")},
        ]),
    );
    assert_has(yopctl(&case, "migrate widgets.@group"), &["exit 1", "at v2 would drop spec.size, which v1 has"]);
    assert_has(yopctl(&case, "migrate deployment"), &["exit 1", "not defined by a CRD"]);
    assert_eq!(items(&case.get("CustomResourceDefinition/widgets.@group")["status"]["storedVersions"]).len(), 2);
}
