//! The hooks of charts.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::json;

use crate::chart_parts::{CONFIG, LOGIN, hook};
use crate::support::api::Api;
use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::proxy::Treatment;

const GOES: &str = "helm.sh/hook-delete-policy: hook-succeeded";

fn runs(case: &Case, job: &str) -> usize {
    let made = case.api.audit(&case.user(), "ResponseComplete").into_iter();
    made.filter(|event| event["objectRef"]["name"] == job && event["responseStatus"]["code"] == 201).count()
}

#[test]
fn install_and_upgrade_hooks_run_by_weight_once_for_each_change_and_across_a_kill() {
    let account = format!(
        "{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: helper, annotations: {{helm.sh/hook: pre-install, helm.sh/hook-weight: '-9', {GOES}}}}}}}"
    );
    let hooks = [
        account,
        hook("zeta", "pre-install", "helm.sh/hook-weight: '-1'"),
        hook("alpha", "pre-install,pre-upgrade", ""),
        hook("after", "post-install,post-upgrade", GOES),
        hook("never", "test,pre-rollback", ""),
    ];
    let case = Case::chart(&[CONFIG, ("hooks.yaml", &hooks.concat())]);
    let operator = case.start();
    case.put("App/a", json!({"alpha": "hold"}));
    let app = case.progresses("App/a", &["Job/alpha"]);
    assert!(case.get("ConfigMap/a").is_null() && condition(&app, "Deployed").is_null());
    assert!(!case.get("ServiceAccount/helper").is_null());
    drop(operator);
    case.pods("hook=alpha", "run");

    let operator = case.run("");
    let app = case.ready("App/a");
    assert_eq!(condition(&app, "Deployed")["reason"], "InstallSuccessful");
    case.gone("Job/after");
    let install = [
        "patch serviceaccounts/helper",
        "patch jobs/zeta",
        "patch jobs/alpha",
        "patch configmaps/a",
        "patch jobs/after",
    ];
    let applies =
        case.child_writes().into_iter().filter(|write| write.starts_with("patch") && !write.contains("secrets"));
    assert_eq!(Vec::from_iter(applies), install);
    assert!(case.get("ServiceAccount/helper").is_null() && !case.get("Job/zeta").is_null());

    // Neither a restart, a value that changes nothing, drift nor the loss of a finished hook is a change.
    operator.stop();
    case.delete("Job/zeta");
    let operator = case.run("");
    case.put("App/a", json!({"alpha": "hold", "unused": 1}));
    case.ready("App/a");
    case.delete("ConfigMap/a");
    case.exists("ConfigMap/a");
    operator.idle_after(1.0);
    assert_eq!(["zeta", "alpha", "after", "never"].map(|job| runs(&case, job)), [1, 1, 1, 0]);

    case.put("App/a", json!({"alpha": "hold", "text": "new"}));
    let app = case.progresses("App/a", &["Job/alpha has not completed"]);
    assert_eq!(case.get("ConfigMap/a")["data"]["text"], "hello");
    assert_eq!(condition(&app, "Deployed")["observedGeneration"], 2);
    case.pods("hook=alpha", "run");
    let app = case.ready("App/a");
    assert_eq!(condition(&app, "Deployed")["reason"], "UpgradeSuccessful");
    assert_eq!(case.get("ConfigMap/a")["data"]["text"], "new");
    assert_eq!(["zeta", "alpha", "after"].map(|job| runs(&case, job)), [1, 2, 2]);
}

#[test]
fn no_hook_runs_twice_and_no_password_changes_when_the_answer_to_every_write_is_lost() {
    let hooks = hook("first", "pre-install,pre-upgrade", GOES)
        + &hook("second", "post-install", GOES)
        + &hook("last", "pre-delete", "");
    let case = Case::chart(&[CONFIG, LOGIN, ("hooks.yaml", &hooks)]);
    let proxy = case.install_with_proxy();
    let sent = Mutex::new(HashSet::new());
    proxy.treat(move |request| {
        let is_new_write =
            request.method != "GET" && sent.lock().unwrap().insert((request.path.clone(), request.body.clone()));
        if is_new_write && !request.path.contains("/status") { Treatment::LoseReply } else { Treatment::Pass }
    });
    let _operator = case.run("");
    case.put("App/a", json!({}));
    let password = case.secret("a-login", "admin");
    case.ready("App/a");
    case.put("App/a", json!({"text": "new"}));
    case.ready("App/a");
    assert_eq!(case.secret("a-login", "admin"), password);
    case.delete("App/a");
    case.gone("App/a");
    assert_eq!(["first", "second", "last"].map(|job| runs(&case, job)), [2, 1, 1]);
    assert!(case.list("Secret").is_empty());
}

#[test]
fn a_post_hook_follows_the_apply_and_does_not_wait_for_readiness() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: slow, annotations: {dev.yop.dev/outcome: hold}}, spec: {containers: [{name: c, image: c}]}}";
    let case = Case::chart(&[("pod.yaml", pod), ("hooks.yaml", &hook("after", "post-install", ""))]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.reports("App/a", "Deployed", "InstallSuccessful", &[]);
    case.progresses("App/a", &["Pod/slow"]);
    assert_eq!(runs(&case, "after"), 1);
}

#[test]
fn a_failed_hook_holds_the_change_until_it_is_deleted_or_the_values_change() {
    let hooks =
        hook("stays", "pre-install", "") + &hook("goes", "pre-upgrade", "helm.sh/hook-delete-policy: hook-failed");
    let case = Case::chart(&[CONFIG, ("hooks.yaml", &hooks)]);
    let operator = case.start();
    case.put("App/a", json!({"stays": "hold"}));
    case.pods("hook=stays", "fail");
    let app = case.stalls("App/a", "ChildFailed", &["Job/stays failed", "delete it to run it again"]);
    assert_eq!(condition(&app, "ReleaseFailed")["reason"], "InstallError");
    let failed = case.uid("Job/stays");
    case.delete_with("Job/stays", "Foreground");
    case.wait("Job/stays", |job| !job.is_null() && job["metadata"]["uid"] != failed);
    case.pods("hook=stays", "run");
    assert!(condition(&case.ready("App/a"), "ReleaseFailed").is_null());

    case.put("App/a", json!({"goes": "fail", "text": "new"}));
    let app =
        case.stalls("App/a", "ChildFailed", &["the pre-upgrade hook Job/goes failed", "runs again after five minutes"]);
    assert_eq!(condition(&app, "ReleaseFailed")["reason"], "UpgradeError");
    case.gone("Job/goes");
    operator.stop();
    let operator = case.run("");
    operator.idle_after(1.0);
    assert_eq!((runs(&case, "goes"), &case.get("ConfigMap/a")["data"]["text"]), (1, &json!("hello")));
    case.put("App/a", json!({"text": "new"}));
    case.ready("App/a");
    assert_eq!((runs(&case, "goes"), runs(&case, "stays")), (2, 2));
}

#[test]
fn delete_hooks_run_before_and_after_the_children_go_and_leave_nothing() {
    let hooks = hook("before", "pre-delete", "")
        + &hook("after", "post-delete", "")
        + &hook("both", "pre-delete,post-delete", "");
    // With this the store is kept, and needs no finalizer for its own sake.
    let kept = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: kept, annotations: {helm.sh/resource-policy: {{ .Values.policy | quote }} }}}";
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim,
      metadata: {name: scratch, annotations: {helm.sh/hook: post-delete, helm.sh/hook-weight: '-1'}},
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let case = Case::chart(&[CONFIG, LOGIN, ("kept.yaml", kept), ("claim.yaml", claim), ("hooks.yaml", &hooks)]);
    let operator = case.start();
    case.put("App/a", json!({"policy": "keep", "before": "hold", "after": "hold"}));
    case.ready("App/a");
    assert!(case.list("Job").is_empty());

    case.delete("App/a");
    case.reports("App/a", "Ready", "Deleting", &["Job/before", "yop.dev/skip-cleanup=true"]);
    assert!(case.deletes().is_empty());
    drop(operator);
    case.pods("hook=before", "run");
    let _operator = case.run("");
    case.reports("App/a", "Ready", "Deleting", &["Job/after has not completed"]);
    assert!(case.get("ConfigMap/a").is_null() && case.get("Secret/a-login").is_null());
    assert!(case.get("PersistentVolumeClaim/scratch")["metadata"]["deletionTimestamp"].is_null());
    case.pods("hook=after", "run");
    case.gone("App/a");
    assert_eq!(["before", "after", "both"].map(|job| runs(&case, job)), [1, 1, 2]);
    assert!(
        case.list("Job").is_empty() && case.list("PersistentVolumeClaim").is_empty() && case.list("Secret").len() == 1
    );
}

#[test]
fn a_delete_hook_that_fails_or_cannot_render_holds_the_deletion_but_not_that_of_its_namespace() {
    let hooks = "{{ if .Values.broken }}{{ fail \"broken\" }}{{ end }}".to_owned() + &hook("last", "pre-delete", "");
    let case = Case::chart_on(Api::start(Default::default()), &[CONFIG, ("hooks.yaml", &hooks)]);
    let _operator = case.start();
    case.put("App/never", json!({"broken": true}));
    case.stalls("App/never", "RenderFailed", &["broken"]);
    case.delete("App/never");
    case.gone("App/never");

    for (name, spec, reason) in
        [("App/a", json!({"last": "fail"}), "ChildFailed"), ("App/b", json!({"broken": true}), "RenderFailed")]
    {
        case.put(name, json!({}));
        case.ready(name);
        case.put(name, spec);
        case.delete(name);
        let app = case.stalls(name, reason, &["yop.dev/skip-cleanup=true"]);
        assert_eq!(condition(&app, "ReleaseFailed")["reason"], "UninstallError");
    }
    case.delete("Namespace/@ns");
    case.gone("Namespace/@ns");
}

#[test]
fn a_secret_that_is_a_hook_keeps_its_password_when_it_is_made_anew() {
    let login = LOGIN.1.replace("metadata:\n", "metadata:\n  annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}\n");
    let case = Case::chart(&[CONFIG, ("login.yaml", &login)]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let first = case.get("Secret/a-login");
    case.put("App/a", json!({"text": "new"}));
    case.ready("App/a");
    let second = case.get("Secret/a-login");
    assert!(second["data"] == first["data"] && second["metadata"]["uid"] != first["metadata"]["uid"]);
}
