//! `yopctl diff` and `yopctl status`.

use serde_json::json;

use crate::support::assert_has;
use crate::support::case::Case;
use crate::support::operator::Operator;
use crate::support::project::transcript;
use crate::templates::*;

const LOGIN: (&str, &str) = (
    "b/templates/login.yaml",
    "{apiVersion: v1, kind: Secret, metadata: {name: '{{ name }}'}, stringData: {url: 'v1:{{ secrets.password }}'}}",
);
const BINDING: (&str, &str) = (
    "b/templates/binding.yaml",
    "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: '{{ name }}'}, roleRef: {kind: ClusterRole, name: view}}",
);

/// All that a user sees of a command that runs with the operator's own account, so that the server logs its requests.
fn shown(case: &Case, arguments: &str) -> String {
    let output = case.project.command(&case.fill(&format!("{arguments} --kubeconfig kubeconfig"))).output().unwrap();
    let text = format!("$ yopctl {arguments}\n{}", transcript(&output));
    regex::Regex::new(&format!(r"\b{}\b", case.namespace)).unwrap().replace_all(&text, "NS").into_owned()
}

#[test]
fn diff_groups_a_release_across_the_fleet_masks_secrets_and_writes_nothing() {
    let bundle = ("b/bundle.yaml", "secrets: {password: {}}\nchildren: {binding: {update: recreate}}");
    let case = Case::new(&[CONFIG, EXTRA, LOGIN, BINDING, bundle]);
    let operator = case.start();
    for (name, spec) in
        [("App/one", json!({})), ("App/two", json!({})), ("App/own", json!({"extra": true, "data": {"own": "x"}}))]
    {
        case.put(name, spec);
        case.ready(name);
    }
    operator.stop();
    let mut seen = vec![shown(&case, "diff")];
    case.project.replace(CONFIG.0, "'v'", "'new'");
    case.project.replace(LOGIN.0, "v1:{{", "v2:{{");
    case.project.replace(BINDING.0, "view", "edit");
    case.project.replace(EXTRA.0, "-extra", "-renamed");
    case.grant("", |_| {});
    let before = case.api.audit(&case.user(), "RequestReceived").len();
    let state = || ["App", "ConfigMap", "Secret", "RoleBinding"].map(|kind| case.list(kind));
    let unchanged = state();
    seen.push(shown(&case, "diff"));
    assert_eq!(state(), unchanged);
    for request in &case.api.audit(&case.user(), "ResponseComplete")[before..] {
        let is_dry = request["requestURI"].to_string().contains("dryRun=All")
            || request["requestObject"]["dryRun"] == json!(["All"]);
        assert!(is_dry || request["verb"] == "get" || request["verb"] == "list", "{request}");
    }
    insta::assert_snapshot!(seen.join("\n"));

    // What it foretold is what happens.
    let operator = case.run("");
    case.gone("ConfigMap/own-extra");
    operator.idle_after(3.0);
    assert_has(shown(&case, "diff"), &["exit 0", "0 of 3 resources"]);
}

#[test]
fn diff_of_a_file_shows_an_edit_a_new_resource_and_a_refusal() {
    let case = Case::new(&[CONFIG]);
    let _operator = case.start();
    case.put("App/old", json!({}));
    case.ready("App/old");
    let resource = |name: &str, spec: &str| {
        format!("---\n{{apiVersion: '@group/v1', kind: App, metadata: {{name: {name}}}, spec: {spec}}}\n")
    };
    case.write("good.yaml", &(resource("old", "{data: {k: edited}}") + &resource("new", "{}")));
    case.write("bad.yaml", &resource("old", "{data: {'no key': x}}"));
    insta::assert_snapshot!(
        ["good", "bad", "absent"].map(|file| shown(&case, &format!("diff {file}.yaml -n @ns"))).join("\n")
    );
}

#[test]
fn diff_shows_what_goes_into_a_namespace_that_does_not_exist_yet() {
    let case = Case::shipped("Tenant", "tenant");
    case.install();
    case.write("new.yaml", "{apiVersion: '@group/v1', kind: Tenant, metadata: {name: '@ns-new'}}");
    assert_has(shown(&case, "diff new.yaml"), &["exit 1", "create ResourceQuota/tenant in NS-new", "3 to create"]);
}

#[test]
fn status_names_the_blocking_child_and_follows_it_without_a_project() {
    let rule = "children: {config: {ready: [{path: $.data.go, exists: true}]}, extra: {after: [config]}}";
    let case = Case::new(&[CONFIG, EXTRA, ("b/bundle.yaml", rule)]);
    let _operator = case.start();
    case.put("App/a", json!({"extra": true}));
    case.progresses("App/a", &[]);
    case.project.remove("watches.yaml");
    let runs = ["app.@group/a -n @ns", "app.@group/b -n @ns", "ap.@group/a", "a/"];
    insta::assert_snapshot!(runs.map(|arguments| shown(&case, &format!("status {arguments}"))).join("\n"));
    let mut watcher = Operator::spawn(&mut case.yopctl("status apps.@group/a -n @ns --watch"));
    watcher.logged("Ready=False");
    case.patch("ConfigMap/a", json!({"data": {"go": "yes"}}));
    watcher.logged("Ready=True");
    case.delete("App/a");
    assert!(watcher.exit().success());
}

#[test]
fn diff_fails_for_a_version_that_the_cluster_lacks() {
    let case = Case::new(&[CONFIG]);
    case.install_crds();
    case.project.replace("watches.yaml", "version: v1", "version: v2");
    assert_has(transcript(&case.yopctl("diff").output().unwrap()), &["exit 2", "does not serve App", "only v1"]);
}
