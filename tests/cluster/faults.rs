//! After each fault, the same process must converge by itself.

use std::net::TcpListener;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use yop::testing::Options;

use crate::support::api::Api;
use crate::support::case::Case;
use crate::support::project::{Project, stdout};
use crate::support::proxy::Treatment;
use crate::support::{assert_has, items, until};
use crate::templates::*;

fn converges(case: &Case, value: &str) {
    case.put("App/a", json!({"data": {"k": value}}));
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"]["k"], value);
}

#[test]
fn it_outlasts_each_fault_on_its_requests_and_backs_off_meanwhile() {
    let case = Case::new(&[CONFIG]);
    let proxy = case.install_with_proxy();
    let _operator = case.run("");
    type Fault = fn() -> Treatment;
    let faults: [(&str, Fault); 6] = [
        ("lost-reply", || Treatment::LoseReply),
        ("reset", || Treatment::Reset),
        ("conflict", || Treatment::Refuse(409)),
        ("error", || Treatment::Refuse(500)),
        ("unavailable", || Treatment::Refuse(503)),
        ("slow", || (std::thread::sleep(Duration::from_millis(300)), Treatment::Reset).1),
    ];
    for (name, fault) in faults {
        let times = Arc::new(Mutex::new(Vec::new()));
        let seen = times.clone();
        proxy.treat(move |request| {
            let mut times = seen.lock().unwrap();
            times.extend((request.method == "PATCH" && request.path.contains("/configmaps/")).then(Instant::now));
            if request.method == "PATCH" && times.len() <= 5 { fault() } else { Treatment::Pass }
        });
        converges(&case, name);
        // A lower bound, which no slowness of the machine can break.
        let times = times.lock().unwrap();
        assert!(name == "lost-reply" || times[5] - times[0] > Duration::from_millis(200), "{name}");
    }
}

#[test]
fn it_keeps_to_retry_after() {
    let case = Case::new(&[CONFIG]);
    let (proxy, times) = (case.install_with_proxy(), Arc::new(Mutex::new(Vec::new())));
    let _operator = case.run("");
    converges(&case, "first");
    let seen = times.clone();
    proxy.treat(move |request| {
        let mut times = seen.lock().unwrap();
        let is_apply = request.method == "PATCH" && request.path.contains("/configmaps/");
        times.extend(is_apply.then(Instant::now));
        if is_apply && times.len() <= 3 { Treatment::Refuse(429) } else { Treatment::Pass }
    });
    converges(&case, "second");
    assert!(times.lock().unwrap()[..4].windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(1)));
}

#[test]
fn a_watch_that_is_cut_expires_or_goes_silent_misses_nothing() {
    let case = Case::new(&[CONFIG]);
    let proxy = case.install_with_proxy();
    let operator = case.run("");
    for fault in ["cut", "expired", "silent"] {
        case.put("App/doomed", json!({}));
        case.ready("App/doomed");
        converges(&case, "before");
        operator.idle_after(0.0);
        if fault == "silent" {
            proxy.silence()
        } else {
            proxy.hold("watch")
        }
        case.delete("ConfigMap/a");
        case.delete("App/doomed");
        if fault != "silent" {
            proxy.cut();
            proxy.heal();
        }
        if fault == "expired" {
            let lists = Arc::new(AtomicUsize::new(0));
            proxy.treat(move |request| match request.is_watch() {
                true if lists.load(Ordering::SeqCst) < 2 => Treatment::Refuse(410),
                _ => {
                    (lists.fetch_add(usize::from(request.path.contains("limit=")), Ordering::SeqCst), Treatment::Pass).1
                }
            });
            proxy.cut();
        }
        case.exists("ConfigMap/a");
        until("the deletion to be seen", || operator.metric(&["yop_resources"]) == 1.0);
        proxy.heal();
    }
}

#[test]
fn it_outlasts_a_restart_of_the_api_server_and_is_not_ready_meanwhile() {
    let case = Case::on(Api::start(Options { bare: true, ..Options::default() }), &[CONFIG]);
    let operator = case.start();
    converges(&case, "before");
    std::thread::scope(|scope| {
        scope.spawn(|| case.api.plane.lock().unwrap().restart_api_server().unwrap());
        until("/readyz to fail", || operator.http("/readyz").0 == 503);
        assert_eq!(operator.http("/healthz").0, 200);
    });
    until("the server", || case.api.get(&case.path("App/a")).is_ok());
    converges(&case, "after");
    until("/readyz to pass", || operator.http("/readyz").0 == 200);
}

#[test]
fn a_crd_may_be_missing_at_the_start_or_go_and_come_back() {
    let watches =
        "- {group: @group, version: v1, kind: App, bundle: b}\n- {group: @group, version: v1, kind: Part, bundle: b}";
    let case = Case::new(&[("watches.yaml", watches), CONFIG]);
    case.install();
    let remove =
        || (case.delete("CustomResourceDefinition/parts.@group"), case.gone("CustomResourceDefinition/parts.@group"));
    remove();
    let operator = case.run("");
    for name in ["Part/first", "Part/second"] {
        converges(&case, &name[5..]);
        until("/readyz to name the kind", || operator.http("/readyz").1.contains("does not serve Part"));
        case.install_crds();
        case.put(name, json!({}));
        case.ready(name);
        remove();
    }
}

#[test]
fn a_permission_that_is_taken_away_is_reported_holds_up_only_who_needs_it_and_can_be_given_back() {
    let account = (
        "b/templates/account.yaml",
        "{% if spec.account %}{apiVersion: v1, kind: ServiceAccount, metadata: {name: '{{ name }}'}}{% endif %}",
    );
    let case = Case::new(&[CONFIG, account]);
    let without = |resource: &'static str| {
        move |role: &mut Value| {
            for rule in role["rules"].as_array_mut().unwrap() {
                rule["resources"] =
                    items(&rule["resources"]).iter().filter(|name| *name != resource).cloned().collect();
            }
        }
    };
    case.install_crds();
    case.grant("", without("serviceaccounts"));
    let operator = case.run("");
    case.put("App/needy", json!({"account": true}));
    case.stalls("App/needy", "Forbidden", &[r#"cannot list resource "serviceaccounts""#]);
    converges(&case, "unhindered");
    assert_has(operator.http("/readyz").1, &["the watch of ServiceAccount"]);
    case.grant("", without("configmaps"));
    case.put("App/a", json!({}));
    case.stalls("App/a", "Forbidden", &[r#"resource "configmaps""#]);
    case.grant("", |_| {});
    case.ready("App/a");
    case.ready("App/needy");
}

#[test]
fn a_token_that_rotates_is_read_again() {
    let case = Case::new(&[CONFIG]);
    let proxy = case.install_with_proxy();
    let kubeconfig = case.project.read("kubeconfig");
    let old = kubeconfig.split_once("token: ").unwrap().1.lines().next().unwrap().to_owned();
    case.project.write("token", &old);
    case.project.write("kubeconfig", kubeconfig.replace(&format!("token: {old}"), "tokenFile: token"));
    let _operator = case.run("");
    converges(&case, "before");
    case.project.write("token", case.token());
    proxy.treat(
        move |request| {
            if request.header("authorization").ends_with(&old) { Treatment::Refuse(401) } else { Treatment::Pass }
        },
    );
    converges(&case, "after");
}

#[test]
fn admission_that_denies_or_hangs_holds_up_one_resource_until_it_relents() {
    let case = Case::new(&[CONFIG]);
    let _operator = case.start();
    let never_answers = TcpListener::bind("127.0.0.1:0").unwrap();
    let matching = |name: &str| {
        format!(
            "matchConditions: [{{name: one, expression: \"object.metadata.name == '{name}' && object.metadata.namespace == '@ns'\"}}]"
        )
    };
    let rules = "[{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]";
    case.apply(&format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: @ns}}, webhooks: [{{name: hang.@group,
           clientConfig: {{url: 'https://{}/'}}, rules: {rules}, {}, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 3}}]}}
---
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {{name: @ns}},
  spec: {{matchConstraints: {{resourceRules: {rules}}}, {}, validations: [{{expression: 'false', message: not today}}]}}}}
---
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {{name: @ns}}, spec: {{policyName: @ns, validationActions: [Deny]}}}}",
        never_answers.local_addr().unwrap(),
        matching("hung"),
        matching("denied"),
    ));
    for name in ["denied", "hung"] {
        let probe = json!({"metadata": {"name": name}});
        until("admission to be in force", || {
            case.api.call("POST", &(case.path("ConfigMap") + "?dryRun=All"), "application/json", &probe).is_err()
        });
        case.put(&format!("App/{name}"), json!({}));
    }
    case.stalls("App/denied", "ApplyFailed", &["not today"]);
    case.reports("App/hung", "Reconciling", "ApplyFailed", &["failed calling webhook"]);
    converges(&case, "unhindered");
    case.delete("ValidatingWebhookConfiguration/@ns");
    case.delete("ValidatingAdmissionPolicyBinding/@ns");
    case.ready("App/denied");
    case.ready("App/hung");
}

#[test]
fn a_fight_is_slowed_and_reported_and_its_last_event_is_not_lost() {
    let case = Case::new(&[CONFIG]);
    let operator = case.start();
    converges(&case, "ours");
    let revert = || {
        case.patch("ConfigMap/a", json!({"data": {"k": "theirs"}}));
        case.wait("ConfigMap/a", |map| map["data"]["k"] == "ours");
    };
    (0..40).take_while(|_| !operator.log().contains("Fight")).for_each(|_| revert());
    assert_has(case.event("Fight"), &["ConfigMap/a was changed by admin at data.k", "`ignore`"]);
    let started = Instant::now();
    (0..4).for_each(|_| revert());
    assert!(started.elapsed() > Duration::from_secs(3));
}

#[test]
fn a_resource_that_nests_deeper_than_json_parsers_go_stalls_alone() {
    let case = Case::new(&[CONFIG]);
    let operator = case.start();
    let deep = (0..300).fold(json!(1), |inner, _| json!({"a": [inner]}));
    let resource =
        json!({"apiVersion": case.fill("@group/v1"), "kind": "App", "metadata": {"name": "deep"}, "spec": deep});
    case.api.call("POST", &case.path("App"), "application/json", &resource).unwrap();
    assert_has(case.event("RenderFailed"), &["the spec is nested deeper than 100 levels"]);
    converges(&case, "seen by the watch");
    operator.stop();
    let _operator = case.run("");
    converges(&case, "seen by the list");
}

#[test]
fn it_follows_a_cluster_that_is_restored_from_a_snapshot() {
    let case = Case::on(Api::start(Options { bare: true, ..Options::default() }), &[CONFIG]);
    let operator = case.start();
    converges(&case, "saved");
    let snapshot = Project::new(&[]);
    let copy = |from: &std::path::Path, to: &std::path::Path| {
        let _ = std::fs::remove_dir_all(to);
        stdout(Command::new("cp").arg("-a").args([from, to]));
    };
    let saved = snapshot.path().join("etcd");
    case.api.plane.lock().unwrap().restart_with_data(|data| copy(data, &saved)).unwrap();
    // These put the operator's versions far ahead of the snapshot's.
    (0..200).for_each(|n| drop(case.annotate("ConfigMap/a", "n", Some(&n.to_string()))));
    case.put("App/lost", json!({}));
    case.ready("App/lost");
    converges(&case, "lost");
    case.api.plane.lock().unwrap().restart_with_data(|data| copy(&saved, data)).unwrap();
    converges(&case, "restored");
    case.delete("ConfigMap/a");
    case.exists("ConfigMap/a");
    until("the lost resource to be forgotten", || operator.metric(&["yop_resources"]) == 1.0);
}

/// App has ConfigMaps as its children, and Part has ServiceAccounts.
fn two_kinds() -> Case {
    let watches =
        "- {group: @group, version: v1, kind: App, bundle: b}\n- {group: @group, version: v1, kind: Part, bundle: p}";
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: '{{ name }}'}}";
    Case::new(&[("watches.yaml", watches), CONFIG, ("p/templates/account.yaml", account)])
}

#[test]
fn a_pause_that_is_asked_for_one_kind_holds_up_no_other() {
    let case = two_kinds();
    let proxy = case.install_with_proxy();
    // The proxy asks again at every chance, so a pause that held up all kinds would leave them almost no time.
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    proxy.treat(move |request| match request.path.contains("/serviceaccounts") {
        true => (count.fetch_add(1, Ordering::SeqCst), Treatment::Pause(30)).1,
        false => Treatment::Pass,
    });
    let _operator = case.run("");
    case.put("Part/a", json!({}));
    case.reports("Part/a", "Ready", "ApplyFailed", &["cannot list ServiceAccount"]);
    (0..6).for_each(|round| converges(&case, &round.to_string()));
    assert!(asked.load(Ordering::SeqCst) < 4, "each round has waited for a pause to end");
}

#[test]
fn a_watch_that_hangs_fails_no_other_request_and_a_slow_list_is_waited_for() {
    let case = two_kinds();
    let proxy = case.install_with_proxy();
    proxy.treat(|request| {
        let is_slow = request.path.contains("/serviceaccounts")
            || (request.method == "PATCH" && request.path.contains("/configmaps/"));
        std::thread::sleep(Duration::from_secs(match request.method.as_str() {
            _ if !is_slow || request.path.contains("/serviceaccounts/") => 0,
            // Long enough to be under way when the watch is given up.
            "PATCH" => 30,
            _ => 17,
        }));
        Treatment::Pass
    });
    case.put("App/a", json!({}));
    case.put("Part/a", json!({}));
    let operator = case.run("");
    ["Part/a", "App/a"].iter().for_each(|resource| drop(case.ready(resource)));
    operator.logged("cannot watch ServiceAccount");
    assert!(!operator.log().contains("cannot create") && !operator.log().contains("cannot list"));
}

#[test]
fn a_childs_crd_may_come_back_with_another_scope() {
    let case = Case::new(&[WIDGET, ("b/bundle.yaml", "childDefaults: {crossNamespace: true}")]);
    case.define_widget("Namespaced", OPEN_SPEC, &[]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    let crd = "CustomResourceDefinition/widgets.@group";
    for (scope, widget) in [("Cluster", "Widget//a"), ("Namespaced", "Widget/a")] {
        case.ready("App/a");
        // A child that is made again while its CRD is being deleted can stay in etcd, and break the server's own cache.
        case.annotate("App/a", "yop.dev/paused", Some("true"));
        case.reports("App/a", "Paused", "Paused", &[]);
        case.delete(crd);
        case.gone(crd);
        until("Widget to go", || case.api.get(&case.fill("/apis/@group/v1/widgets")).is_err());
        case.define_widget(scope, OPEN_SPEC, &[]);
        case.annotate("App/a", "yop.dev/paused", None);
        case.exists(widget);
    }
    case.ready("App/a");
}

#[test]
fn an_object_that_a_crd_of_another_scope_left_in_etcd_is_ignored() {
    let case = Case::new(&[WIDGET, ("b/bundle.yaml", "childDefaults: {crossNamespace: true}")]);
    case.define_widget("Namespaced", OPEN_SPEC, &[]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let crd = "CustomResourceDefinition/widgets.@group";
    case.patch("Widget/a", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    case.delete(crd);
    case.wait("Widget/a", |widget| widget["metadata"]["deletionTimestamp"].is_string());
    case.patch(crd, json!({"metadata": {"finalizers": null}}));
    case.gone(crd);
    case.define_widget("Cluster", OPEN_SPEC, &[]);
    case.exists("Widget//a");
    case.wait("App/a", |app| {
        app["status"]["children"][0]["namespace"].is_null() && app["status"]["children"][1].is_null()
    });
    case.ready("App/a");
}

#[test]
fn an_input_that_changes_often_is_no_fight() {
    let config = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ inputs.source.data }} }";
    let bundle = "inputs: {source: {apiVersion: v1, kind: ConfigMap, name: source}}";
    let case = Case::new(&[(CONFIG.0, config), ("b/bundle.yaml", bundle)]);
    let operator = case.start();
    case.put("App/a", json!({}));
    for round in 0..20 {
        case.apply(&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: source}}, data: {{k: '{round}'}}}}"));
        case.wait("ConfigMap/a", |map| map["data"]["k"] == *round.to_string());
    }
    assert!(!operator.log().contains("Fight"));
}
