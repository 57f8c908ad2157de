//! Taking over a release from Helm and from the Helm operator, and giving it back.

use std::process::Command;

use serde_json::{Value, json};

use crate::chart_parts::{CONFIG, LOGIN, WEB, hook};
use crate::support::case::Case;
use crate::support::helm::helm;
use crate::support::invariants::condition;
use crate::support::operator::Operator;
use crate::support::project::{stdout, transcript};
use crate::support::{assert_has, items};

const OTHERS: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: @ns}
---
apiVersion: v1
kind: Service
metadata:
  name: a
  labels: {kept: label, dropped: label}
spec:
  ports: [{name: web, port: 80}, {name: dropped, port: 81}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  annotations: {helm.sh/resource-policy: keep}
";
const OLD: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}";

fn chart() -> Case {
    let hooks = hook("install", "pre-install", "")
        + &hook("upgrade", "post-install,post-upgrade", "")
        + &hook("last", "pre-delete", "");
    let values = ("c/values.yaml", "checksums: [config]");
    Case::chart(&[CONFIG, LOGIN, WEB, values, ("others.yaml", OTHERS), ("old.yaml", OLD), ("hooks.yaml", &hooks)])
}

fn run_helm(case: &Case, arguments: &str) -> String {
    let mut command = helm(case.project.path());
    command.env("KUBECONFIG", &case.api.kubeconfig).env("HOME", case.project.path());
    stdout(command.args(case.fill(&format!("--namespace @ns {arguments}")).split(' ')))
}

/// What a takeover must leave as it is.
fn essentials(case: &Case) -> Value {
    let web = case.get("Deployment/a");
    let uids =
        ["Deployment/a", "Service/a", "ConfigMap/a", "ClusterRole/@ns", "Job/install"].map(|object| case.uid(object));
    json!([uids, web["spec"], case.get("Secret/a-login")["data"], case.get("Service/a")["spec"]["clusterIP"]])
}

/// yop starts beside what `chart` has installed, and takes it over with no change. An edit then works.
fn take_over(case: &Case, start: impl Fn() -> Operator) -> Operator {
    let (before, upgrade) = (essentials(case), case.uid("Job/upgrade"));
    let operator = start();
    let app = case.ready("App/a");
    assert_eq!((essentials(case), case.uid("Job/upgrade")), (before, upgrade.clone()));
    assert!(app["status"]["deployedRelease"].is_null() && condition(&app, "Deployed")["status"] == "True");
    let managers = case.get("Deployment/a")["metadata"]["managedFields"].clone();
    let writers = items(&managers).iter().filter(|entry| entry["subresource"].is_null());
    assert_eq!(Vec::from_iter(writers.map(|entry| &entry["manager"])), ["yop"]);

    // No draw of yop's is in this Secret.
    let password = case.secret("a-login", "admin");
    operator.reacts_to(|| case.delete("Secret/a-login"));
    assert_eq!(case.secret("a-login", "admin"), password);

    case.put("App/a", json!({"text": "edited"}));
    case.ready("App/a");
    assert!(case.get("ConfigMap/a")["data"]["text"] == "edited" && case.uid("Job/upgrade") != upgrade);
    operator
}

fn assert_uninstalls(case: &Case) {
    case.delete("App/a");
    ["App/a", "Deployment/a", "ClusterRole/@ns", "Secret/a-login"].iter().for_each(|object| case.gone(object));
    case.wait("Secret", |all| items(&all["items"]).iter().all(|secret| secret["type"] != "helm.sh/release.v1"));
    assert!(!case.get("ConfigMap/kept").is_null());
}

#[test]
fn a_release_of_helms_is_taken_over_with_no_restart_and_no_hook_and_helm_can_take_it_back() {
    let case = chart();
    // The pull policy that the server chose for the first image stays with the second.
    run_helm(&case, "install a c --set image=web:latest");
    run_helm(&case, "upgrade a c --reset-values");
    case.install();
    case.put("App/a", json!({}));
    take_over(&case, || case.run("")).stop();
    let before = essentials(&case);
    run_helm(&case, "upgrade a c --set text=edited");
    assert_eq!(essentials(&case), before);

    // The Helm operator drops yop's records, which is how yop knows to look for a release again.
    case.patch("App/a", json!({"status": {"children": null}}));
    let _operator = case.run("");
    assert_uninstalls(&case);
    assert!(case.writes().contains(&"patch jobs/last".to_owned()));
}

#[test]
fn what_the_chart_no_longer_gives_is_pruned_at_takeover_and_diff_shows_every_change_first() {
    let case = chart();
    case.write(
        "c/templates/chance.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: chance}, stringData: {k: {{ randAlpha 20 }} }}",
    );
    run_helm(&case, "install a c");
    let (before, upgrade, chance) = (essentials(&case), case.uid("Job/upgrade"), case.secret("chance", "k"));
    case.project.remove("c/templates/old.yaml");
    case.write(
        "c/templates/others.yaml",
        &OTHERS.replace(", dropped: label", "").replace(", {name: dropped, port: 81}", ""),
    );
    case.project.replace("c/Chart.yaml", "1.0.0", "1.1.0");
    case.install();
    case.put("App/a", json!({}));

    let diff = transcript(&case.yopctl("diff").output().unwrap());
    assert_has(&diff, &["prune ConfigMap/old", "update Secret/chance", r#"k: "*** (after)""#, "recreate Job/upgrade"]);
    assert_has(&diff, &["-    dropped: label", "-    port: 81"]);
    assert!(
        !diff.contains("Job/install") && !diff.contains(r#"admin: "*** (after)""#) && !diff.contains(&chance),
        "{diff}"
    );

    let _operator = case.run("");
    case.ready("App/a");
    case.gone("ConfigMap/old");
    let service = case.get("Service/a");
    assert!(service["metadata"]["labels"]["dropped"].is_null() && items(&service["spec"]["ports"]).len() == 1);
    assert!(essentials(&case) == before && case.uid("Job/upgrade") != upgrade);
}

#[test]
fn a_resource_that_was_deleted_during_the_swap_is_uninstalled_under_the_helm_operators_finalizer() {
    let case = chart();
    run_helm(&case, "install a c");
    case.install();
    case.put("App/a", json!({}));
    case.patch("App/a", json!({"metadata": {"finalizers": ["uninstall-helm-release"]}}));
    case.delete("App/a");
    let _operator = case.run("");
    assert_uninstalls(&case);
    assert!(
        case.writes().contains(&"patch jobs/last".to_owned())
            && !case.writes().contains(&"patch jobs/install".to_owned())
    );
}

#[test]
fn the_release_of_another_chart_is_left_alone_and_a_bundle_takes_one_over_only_with_adopt() {
    let case = Case::chart(&[CONFIG]);
    case.write("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}");
    case.write("other/templates/old.yaml", OLD);
    run_helm(&case, "install a other");
    run_helm(&case, "install b c");
    let operator = case.start();
    case.put("App/a", json!({}));
    case.stalls("App/a", "OwnershipConflict", &["is of the chart other"]);
    case.delete("App/a");
    case.gone("App/a");
    operator.stop();

    case.write("watches.yaml", "- {group: @group, version: v1, kind: App, bundle: b}");
    case.write("b/bundle.yaml", "charts: {web: {path: ../c}}");
    let operator = case.start();
    case.put("App/b", json!({}));
    case.stalls("App/b", "OwnershipConflict", &["ConfigMap/b already exists"]);
    assert!(case.get("ConfigMap/old")["metadata"]["labels"]["yop.dev/parent-id"].is_null());
    operator.stop();

    let uid = case.uid("ConfigMap/b");
    case.write("b/bundle.yaml", "{charts: {web: {path: ../c, when: '{{ spec.on }}'}}, childDefaults: {adopt: true}}");
    let _operator = case.run("");
    // A chart that is switched off takes over nothing, not even when its resource is deleted.
    case.put("App/b", json!({"on": false}));
    case.ready("App/b");
    case.delete("App/b");
    case.gone("App/b");
    case.put("App/b", json!({"on": true}));
    assert_eq!(case.ready("App/b")["status"]["children"][0]["name"], "b");
    assert_eq!(case.uid("ConfigMap/b"), uid);
}

#[test]
#[ignore = "needs HELM_OPERATOR to name Operator SDK's helm-operator; `make test-helm-operator` runs it"]
fn the_real_helm_operator_and_yop_take_turns_on_one_folder_with_the_same_flags_and_permissions() {
    let program = std::env::var_os("HELM_OPERATOR").expect("HELM_OPERATOR must name the program");
    let case = chart();
    // Without this, its `lookup` finds nothing when it looks for a change, and it upgrades for ever.
    case.write("watches.yaml", "- {group: @group, version: v1, kind: App, chart: c, dryRunOption: server}");
    case.apply(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: apps.@group},
          spec: {group: @group, scope: Namespaced, names: {kind: App, plural: apps}, versions: [{name: v1, served: true, storage: true,
            subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}",
    );
    case.grant("", |role| {
        let verbs = json!(["create", "delete", "get", "list", "patch", "update", "watch"]);
        role["rules"].as_array_mut().unwrap().iter_mut().for_each(|rule| rule["verbs"] = verbs.clone());
    });
    let flags = case.fill(
        "--leader-elect --leader-election-id=app --leader-election-namespace=@ns-system --zap-log-level=info \
         --metrics-bind-address=127.0.0.1:0 --health-probe-bind-address=127.0.0.1:0",
    );
    let start_helm_operator = || {
        let mut command = Command::new(&program);
        command.current_dir(case.project.path()).env("KUBECONFIG", "kubeconfig").env_remove("WATCH_NAMESPACE");
        Operator::spawn(command.args(["run", "--watches-file=./watches.yaml"]).args(flags.split_whitespace()))
    };
    let start_yop = || Operator::spawn(case.project.command(&flags).env("KUBECONFIG", "kubeconfig"));
    let deploys =
        |text: &str| case.wait("App/a", |app| app["status"]["deployedRelease"]["manifest"].to_string().contains(text));

    let helm_operator = start_helm_operator();
    case.put("App/a", json!({}));
    deploys("hello");
    helm_operator.stop();
    assert_eq!(stdout(&mut case.yopctl("diff")), "");
    take_over(&case, start_yop).stop();

    let before = essentials(&case);
    let helm_operator = start_helm_operator();
    deploys("edited");
    assert_eq!(essentials(&case), before);
    case.put("App/a", json!({"text": "theirs"}));
    deploys("theirs");
    helm_operator.stop();

    let yop = take_over(&case, start_yop);
    assert_uninstalls(&case);

    // What yop alone has installed goes back too.
    case.put("App/a", json!({"text": "ours"}));
    case.ready("App/a");
    yop.stop();
    let web = case.get("Deployment/a");
    let _helm_operator = start_helm_operator();
    deploys("ours");
    assert!(case.uid("Deployment/a") == web["metadata"]["uid"] && case.get("Deployment/a")["spec"] == web["spec"]);
    assert_uninstalls(&case);
}
