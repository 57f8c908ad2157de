//! Resources that use every policy, hook and mark, in every state that an upgrade can find them in.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::releases::{self, Release};
use crate::support::case::Case;
use crate::support::operator::Operator;
use crate::support::project::ROOT;
use crate::support::{assert_has, text};
use crate::take_over;

#[test]
fn every_policy_hook_and_mark_of_an_earlier_release_is_taken_over() {
    for release in releases::all() {
        let (mut case, old) = bring_up(&release);
        assert_every_part_of_a_mark_is_in_use(&case);
        let secrets_before = secrets(&case);
        let _current = take_over(&mut case, old, 4);
        repairs_and_updates(&case);
        prunes(&case);
        finishes_the_deletions_that_were_under_way(&case);
        tears_down(&case);
        assert_eq!(secrets(&case), secrets_before);
        for name in ["settled", "paused", "in-hook", "after-hooks"] {
            assert_eq!(runs(&case, &format!("{name}-short-lived")), 1, "{name}");
        }
    }
}

/// The CRD and the RBAC are those that the earlier release generates.
fn bring_up(release: &Release) -> (Case, Operator) {
    let watches = format!("- {{group: @group, version: v1, kind: App, bundle: '{ROOT}/tests/upgrade/bundle'}}");
    let mut case = Case::new(&[("watches.yaml", &watches)]);
    case.project.program.clone_from(&release.yopctl);
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {name: north}}");
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settled-adopted}}");
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settled-handed}}");
    case.annotate("ConfigMap/settled-handed", "yop.dev/parent", Some(&case.fill("App.@group/@ns/settled")));
    let old = case.start();
    for (name, hook) in [("settled", "run"), ("paused", "run"), ("in-hook", "hold"), ("after-hooks", "run")] {
        case.put(&format!("App/{name}"), json!({"hook": hook}));
    }
    for name in ["settled", "paused", "in-hook", "after-hooks"] {
        case.ready(&format!("App/{name}"));
        case.gone(&format!("Job/{name}-short-lived"));
    }

    case.patch("Deployment/settled-web", json!({"spec": {"replicas": 2}}));
    case.patch("ConfigMap/settled-seed", json!({"data": {"site": "edited"}}));
    case.wait("App/settled", |app| app["status"]["replicas"] == 2);

    case.patch("App/paused", json!({"spec": {"extras": false}}));
    case.gone("ConfigMap/paused-extra");
    case.annotate("App/paused", "yop.dev/paused", Some("true"));
    case.reports("App/paused", "Paused", "Paused", &[]);

    case.delete("App/in-hook");
    case.reports("App/in-hook", "Ready", "Deleting", &["Job/in-hook-backup has not completed"]);

    case.patch("Deployment/after-hooks-web", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    case.delete("App/after-hooks");
    case.wait("Deployment/after-hooks-web", |web| {
        !web["metadata"]["deletionTimestamp"].is_null() && web["metadata"]["finalizers"] == json!(["example.com/hold"])
    });
    let app = case.reports("App/after-hooks", "Ready", "Deleting", &["waiting for Deployment/after-hooks-web"]);
    assert_eq!(app["metadata"]["annotations"]["yop.dev/hooks-done"], app["metadata"]["uid"]);
    (case, old)
}

fn assert_every_part_of_a_mark_is_in_use(case: &Case) {
    let mut keys = BTreeSet::new();
    for child in ["ConfigMap", "Secret", "Job"].into_iter().flat_map(|kind| case.list(kind)) {
        let mark: Value = text(&child["metadata"]["annotations"]["yop.dev/child"]).parse().unwrap_or(json!({}));
        keys.extend(mark.as_object().unwrap().keys().cloned());
    }
    let all = "dependents hash hook id keep keys order owned retain run secrets template";
    assert_eq!(Vec::from_iter(keys).join(" "), all);
}

fn secrets(case: &Case) -> Vec<Value> {
    let secrets = case.list("Secret");
    assert_eq!(secrets.len(), 8);
    secrets.iter().map(|secret| json!([secret["metadata"]["uid"], secret["data"]])).collect()
}

fn runs(case: &Case, job: &str) -> usize {
    case.writes().iter().filter(|write| **write == format!("patch jobs/{job}")).count()
}

fn repairs_and_updates(case: &Case) {
    case.patch("ConfigMap/settled-adopted", json!({"data": {"site": "drifted"}}));
    case.wait("ConfigMap/settled-adopted", |map| map["data"]["site"] == "north");

    let (set, pod) = (case.uid("StatefulSet/settled-set"), case.uid("Pod/settled-set-0"));
    case.patch("App/settled", json!({"spec": {"service": "second"}}));
    case.ready("App/settled");
    assert_ne!(case.uid("StatefulSet/settled-set"), set);
    assert_eq!(case.uid("Pod/settled-set-0"), pod);
    assert_eq!(case.get("Deployment/settled-web")["spec"]["replicas"], 2);
    assert_eq!(case.get("ConfigMap/settled-seed")["data"]["site"], "edited");

    assert_eq!(runs(case, "settled-migrate"), 1);
    case.patch("App/settled", json!({"spec": {"schema": 2}}));
    case.ready("App/settled");
    assert_eq!(runs(case, "settled-migrate"), 2);
}

fn prunes(case: &Case) {
    let before = case.deletes().len();
    case.patch("App/settled", json!({"spec": {"extras": false}}));
    case.ready("App/settled");
    assert_eq!(case.deletes()[before..], ["configmaps/settled-extra"]);
}

fn finishes_the_deletions_that_were_under_way(case: &Case) {
    case.pods("job=in-hook-backup", "run");
    case.patch("Deployment/after-hooks-web", json!({"metadata": {"finalizers": null}}));
    for name in ["in-hook", "after-hooks"] {
        case.gone(&format!("App/{name}"));
        assert_eq!(["backup", "farewell"].map(|hook| runs(case, &format!("{name}-{hook}"))), [1, 1], "{name}");
    }
}

fn tears_down(case: &Case) {
    let before = case.deletes().len();
    case.delete("App/settled");
    case.gone("App/settled");
    let mut deletes = case.deletes().split_off(before);
    // A delete that finds its object changed is made again.
    deletes.dedup();
    assert_eq!(deletes[..3], ["jobs/settled-farewell", "jobs/settled-backup", "deployments/settled-web"]);
    assert_eq!(deletes.last(), Some(&case.fill("namespaces/@ns-settled")));
    assert_has(deletes.join(" "), &["configmaps/remote", "configmaps/settled-retained", "configmaps/settled-handed"]);

    case.annotate("App/paused", "yop.dev/paused", None);
    case.delete("App/paused");
    case.gone("App/paused");
    let names = |kind| Vec::from_iter(case.list(kind).iter().map(|one| text(&one["metadata"]["name"]).to_owned()));
    assert_eq!(names("ConfigMap"), ["kube-root-ca.crt", "site"]);
    assert_eq!(["Job", "Deployment", "StatefulSet"].map(|kind| names(kind).len()), [0; 3]);
    assert_eq!(names("PersistentVolumeClaim").iter().filter(|name| name.ends_with("-claim")).count(), 4);
}
