//! `manageStatus: false`: children for kinds that others own.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::operator::Operator;
use crate::support::project::{ROOT, stdout, transcript};
use crate::support::proxy::Treatment;
use crate::support::{assert_has, items, text, until};

/// The bundles have the test's name in theirs, since all tests share one cluster and its Namespaces.
fn with_baseline(more: &str) -> Case {
    let entry = format!(
        "- {{group: '', version: v1, kind: Namespace, name: @ns, bundle: '{ROOT}/bundles/baseline', selector: {{matchLabels: {{@ns: 'yes'}}}},
            vars: {{pullSecretNamespace: @ns, pullSecretName: pull}}}}\n{more}"
    );
    Case::new(&[("watches.yaml", &entry)])
}

fn label(case: &Case, namespace: &str, value: Option<&str>) {
    case.patch(&format!("Namespace/{namespace}"), json!({"metadata": {"labels": {&case.namespace: value}}}));
}

fn add_team(case: &Case, name: &str) {
    case.apply(&format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}, labels: {{@ns: 'yes'}}}}}}"));
}

/// Waits for an event about a parent, and returns its message.
fn event(case: &Case, namespace: &str, name: &str, reason: &str) -> String {
    let path = case.fill(&format!(
        "/api/v1/namespaces/{namespace}/events?fieldSelector=involvedObject.name={name},reason={reason}"
    ));
    let mut message = String::new();
    until(reason, || {
        message = text(&case.api.get(&path).unwrap()["items"][0]["message"]).to_owned();
        !message.is_empty()
    });
    message
}

/// Starts the operator again, and returns all that it then writes, events included.
fn restart(case: &Case, operator: Operator, parents: usize) -> (Operator, Vec<String>) {
    operator.idle_after(0.0);
    operator.stop();
    let before = case.requests().len();
    let operator = case.run("");
    operator.idle_after(parents as f64);
    let is_read = |request: &String| request.starts_with("get") || request.starts_with("list");
    (operator, case.requests().split_off(before).into_iter().filter(|request| !is_read(request)).collect())
}

#[test]
fn every_labelled_namespace_gets_its_baseline_which_is_repaired_and_costs_nothing_at_rest() {
    let case = with_baseline("");
    case.apply("{apiVersion: v1, kind: Secret, metadata: {name: pull}, stringData: {token: first}}");
    let operator = case.start();
    let teams = Vec::from_iter((0..10).map(|number| format!("{}-{number}", case.namespace)));
    teams.iter().for_each(|team| add_team(&case, team));
    // The server stores this limit as 512Mi.
    case.annotate("Namespace/@ns-9", "platform.example.com/memory", Some("0.5Gi"));
    case.patch("Secret/pull", json!({"stringData": {"token": "second"}}));
    for team in &teams {
        case.wait(&format!("Secret/{team}/pull"), |copy| copy["data"]["token"] == "c2Vjb25k");
        assert_has(event(&case, "default", team, "Ready"), &[&case.fill("@ns: all ")]);
    }
    let policy = case.get("NetworkPolicy/@ns-0/baseline");
    assert_eq!(policy["metadata"]["ownerReferences"][0]["uid"], case.uid("Namespace/@ns-0"));
    assert!(!case.may(json!({"resource": "namespaces", "verb": "patch"})));
    let shown = stdout(&mut case.yopctl("status namespace/@ns-0"));
    assert_has(shown, &["Ready at ", "LimitRange/baseline (limit-range)", "Secret/pull (pull-secret)"]);
    let missing = case.yopctl("status namespace/@ns-absent").output().unwrap();
    assert!(String::from_utf8_lossy(&missing.stderr).ends_with(&case.fill("there is no Namespace/@ns-absent\n")));

    let (operator, writes) = restart(&case, operator, teams.len());
    assert_eq!(writes, [""; 0]);
    let requests = case.requests();
    operator.reacts_to(|| case.annotate("Namespace/@ns-1", "unread", Some("1")));
    assert_eq!(case.requests(), requests);
    let open_up =
        |team: &str| case.patch(&format!("NetworkPolicy/{team}/baseline"), json!({"spec": {"ingress": [{}]}}));
    let is_repaired =
        |team: &str| drop(case.wait(&format!("NetworkPolicy/{team}/baseline"), |now| now["spec"] == policy["spec"]));
    open_up("@ns-0");
    is_repaired("@ns-0");

    drop(operator);
    open_up("@ns-1");
    case.patch("Secret/@ns-2/pull", json!({"data": {"token": null}}));
    case.patch(
        "LimitRange/@ns-3/baseline",
        json!({"metadata": {"labels": {"app.kubernetes.io/name": "other", "added": "x"}}}),
    );
    case.delete("LimitRange/@ns-4/baseline");
    let before = case.writes().len();
    case.run("").idle_after(teams.len() as f64);
    is_repaired("@ns-1");
    let mut writes = case.writes().split_off(before);
    writes.sort();
    assert_eq!(
        writes,
        [
            "patch limitranges/baseline",
            "patch limitranges/baseline",
            "patch networkpolicies/baseline",
            "patch secrets/pull"
        ]
    );
}

#[test]
fn a_parent_that_leaves_the_selector_loses_only_that_bundles_children_also_while_yop_is_down() {
    let case = with_baseline(
        "- {group: '', version: v1, kind: Namespace, name: @ns-too, bundle: b, selector: {matchLabels: {@ns-too: 'yes'}}}",
    );
    case.write("b/bundle.yaml", "children: {kept: {keep: true}}");
    case.write(
        "b/templates/limits.yaml",
        "{apiVersion: v1, kind: LimitRange, metadata: {name: '{{ object.metadata.labels.limits | default('more') }}'}}",
    );
    case.write("b/templates/kept.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}");
    let operator = case.start();
    for team in ["@ns-a", "@ns-b"] {
        add_team(&case, team);
        case.patch(&format!("Namespace/{team}"), json!({"metadata": {"labels": {case.fill("@ns-too"): "yes"}}}));
        ["baseline", "more"].iter().for_each(|name| drop(case.exists(&format!("LimitRange/{team}/{name}"))));
    }
    label(&case, "@ns-a", None);
    case.gone("LimitRange/@ns-a/baseline");
    case.gone("NetworkPolicy/@ns-a/baseline");
    assert_has(event(&case, "default", "@ns-a", "Pruned"), &["no longer matches the selector"]);

    case.patch("Namespace/@ns-b", json!({"metadata": {"labels": {"limits": "baseline"}}}));
    assert_has(event(&case, "default", "@ns-b", "OwnershipConflict"), &[&case.fill("belongs to the bundle @ns;")]);
    assert_eq!(operator.metric(&[r#"yop_resources{kind="Namespace",state="stalled"}"#]), 1.0);
    let fleet: Value = stdout(&mut case.yopctl("status ns -o json")).parse().unwrap();
    let is_it = |one: &&Value| items(&one["resources"]).contains(&case.fill("@ns-b").into());
    assert_eq!(items(&fleet["troubles"]).iter().find(is_it).unwrap()["reason"], "OwnershipConflict");
    assert_has(stdout(&mut case.yopctl("status ns/@ns-b")), &["OwnershipConflict at ", "LimitRange/more"]);

    drop(operator);
    case.patch("Namespace/@ns-b", json!({"metadata": {"labels": {case.fill("@ns-too"): null}}}));
    let diff = transcript(&case.yopctl("diff").output().unwrap());
    assert_has(diff, &["prune LimitRange/more in ", "0 to create, 0 to update, 0 to recreate, 1 to prune"]);
    let operator = case.run("");
    case.gone("LimitRange/@ns-b/more");
    operator.idle_after(3.0);
    assert_eq!(case.deletes().len(), 3);
    assert!(
        ["LimitRange/@ns-a/more", "LimitRange/@ns-b/baseline", "ConfigMap/@ns-b/kept"]
            .iter()
            .all(|child| !case.get(child).is_null())
    );
    label(&case, "@ns-a", Some("yes"));
    case.exists("LimitRange/@ns-a/baseline");
}

#[test]
fn a_secret_as_a_parent_is_never_written_to_or_quoted_and_its_far_children_go_with_it() {
    let case = Case::new(&[
        (
            "watches.yaml",
            "- {group: '', version: v1, kind: Secret, name: @ns, bundle: b, selector: {matchLabels: {@ns: copy}}}",
        ),
        ("b/bundle.yaml", "children: {copy: {crossNamespace: true}}"),
        (
            "b/templates/copy.yaml",
            "
{% if object.data.broken %}{{ fail('cannot use ' ~ object.data.broken | b64decode) }}{% endif %}
{apiVersion: v1, kind: Secret, metadata: {namespace: @ns-system, name: '{{ name }}'}, data: {{ object.data }} }",
        ),
    ]);
    let proxy = case.install_with_proxy();
    let watched = Arc::new(Mutex::new(Vec::new()));
    let paths = watched.clone();
    proxy.treat(move |request| {
        paths.lock().unwrap().extend(request.path.starts_with("/api/v1/secrets?").then(|| request.path.clone()));
        Treatment::Pass
    });
    let operator = case.run("");
    let make = |name: &str| {
        case.apply(&format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: {name}, labels: {{@ns: copy}}}}, stringData: {{k: v}}}}"
        ))
    };
    let parents = ["a", "b", "c"].map(make);
    ["a", "b", "c"].iter().for_each(|name| assert_eq!(case.secret(&format!("@ns-system/{name}"), "k"), "v"));
    assert_eq!(case.get("Secret/a"), parents[0]);
    let watched = watched.lock().unwrap().clone();
    assert!(watched.len() >= 2 && watched.iter().all(|path| path.contains("labelSelector=")), "{watched:?}");
    case.patch("Secret/c", json!({"stringData": {"broken": "very-secret-words"}}));
    assert_has(event(&case, "@ns", "c", "RenderFailed"), &["cannot use [redacted]"]);
    case.delete("Secret/a");
    case.gone("Secret/@ns-system/a");

    drop(operator);
    case.delete("Secret/b");
    // While the server cannot be asked about the parent, nothing is deleted.
    proxy.treat(|request| match request.path.ends_with("/secrets/b") && request.method == "GET" {
        true => Treatment::Refuse(500),
        false => Treatment::Pass,
    });
    let operator = case.run("");
    operator.logged("cannot read Secret");
    assert_eq!(case.deletes(), ["secrets/a"]);
    proxy.heal();
    case.gone("Secret/@ns-system/b");
    assert!(!case.get("Secret/@ns-system/c").is_null());
}

#[test]
fn a_second_bundle_adds_to_a_kind_that_another_manages_and_neither_takes_the_others_children() {
    let config = |name: &str| {
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{v: '{{{{ secrets.key }}}}'}}}}")
    };
    let case = Case::new(&[
        (
            "watches.yaml",
            "[{group: @group, version: v1, kind: App, bundle: b}, {group: @group, version: v1, kind: App, bundle: extra, manageStatus: false}]",
        ),
        ("b/bundle.yaml", "{secrets: {key: {}}, children: {own: {ownerReference: false}}}"),
        ("b/templates/own.yaml", &config("own")),
        ("extra/bundle.yaml", "secrets: {key: {}}"),
        (
            "extra/templates/added.yaml",
            &format!("{{% if object.status.children is defined %}}\n{}\n{{% endif %}}", config("added")),
        ),
    ]);
    let operator = case.start();
    case.put("App/a", json!({}));
    assert_eq!(items(&case.ready("App/a")["status"]["children"]).len(), 2);
    assert_eq!(case.exists("ConfigMap/added")["data"]["v"], case.secret("a-extra-secrets", "key"));
    assert_ne!(case.get("ConfigMap/added")["data"], case.get("ConfigMap/own")["data"]);
    let (_operator, writes) = restart(&case, operator, 2);
    assert_eq!((writes, case.deletes()), (Vec::new(), Vec::new()));
    assert_has(
        stdout(&mut case.yopctl("status app.@group/a -n @ns")),
        &["ConfigMap/own", "the bundle extra", "ConfigMap/added"],
    );
    case.delete("App/a");
    ["App/a", "ConfigMap/own", "ConfigMap/added", "Secret/a-extra-secrets"].iter().for_each(|object| case.gone(object));
}
