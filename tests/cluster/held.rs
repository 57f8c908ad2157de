//! What ends a resource's wait in a rollout, and what does not.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::fleet::{MANUAL, names};
use crate::support::invariants::condition;
use crate::support::operator::Operator;
use crate::support::project::stdout;
use crate::support::{assert_has, text, until};

const SETTINGS: &str = "inputs: {settings: {apiVersion: v1, kind: ConfigMap, name: '{{ name }}', optional: true}}";

#[test]
fn an_edit_a_changed_input_or_a_deleted_child_brings_the_release_at_once_and_drift_is_only_reported() {
    let case = Case::fleet();
    case.pace(MANUAL);
    case.write("b/bundle.yaml", &(case.project.read("b/bundle.yaml") + SETTINGS));
    let operator = case.start();
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: r01}, data: {tag: a}}");
    case.populate(7);
    case.widgets_report("crashes", &names(6..7));
    case.stalls("App/r06", "ChildFailed", &[]);
    operator.stop();
    case.release("two{{ inputs.settings.data.tag | default('') }}");
    let operator = case.run("");
    case.held(6, "WaitingForApproval");
    assert_eq!(case.starting(1), names(6..7), "one that was not Ready goes first");

    let requests = operator.reacts_to(|| {
        case.patch("ConfigMap/r01", json!({"data": {"unread": "x"}}));
        case.writes()
    });
    assert_eq!(case.writes(), requests, "a change that renders the same is none");
    operator.stop();
    case.patch("ConfigMap/r01", json!({"data": {"tag": "b"}}));
    let _operator = case.run("");
    case.put("App/r00", json!({"note": "edited"}));
    case.delete("Widget/r02");
    case.patch("Widget/r03", json!({"spec": {"note": "drifted"}}));
    case.put("App/new", json!({}));
    let drifted = case.reports("App/r03", "Held", "WaitingForApproval", &["Widget/r03 has drifted"]);
    assert_has(text(&drifted["status"]["children"][0]["message"]), &["was changed by admin"]);
    assert_has(case.event("DriftHeld"), &["Widget/r03"]);
    until("an event for each", || case.events("RolloutBypassed").len() == 4);
    let causes = ["its spec was edited", "an input has changed", "Widget/r02 was deleted", "it was not Ready"];
    assert_has(case.events("RolloutBypassed").concat(), &causes);
    assert_eq!(Vec::from_iter(case.starting(5)), ["new", "r00", "r01", "r02", "r06"]);
    assert_eq!(case.get("Widget/r03")["spec"], json!({"image": "one", "note": "drifted"}));

    // A paused one stays Ready, so that it does not come back as one that has nothing to lose.
    case.annotate("App/r04", "yop.dev/paused", Some("true"));
    case.reports("App/r04", "Held", "Paused", &[]);
    case.annotate("App/r04", "yop.dev/paused", None);
    case.held(3, "WaitingForApproval");

    // The screen has room for only a few causes, so the drift must be the last one left.
    case.widgets_report("runs", &case.starting(5));
    case.all_are("to be Ready", |app| condition(app, "Ready")["status"] == "True");
    assert_has(stdout(&mut case.yopctl("status apps.@group -n @ns")), &["1  DriftHeld  r03"]);
}

#[test]
fn a_certificate_that_is_due_is_renewed_with_the_release() {
    let holder =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {v: one, cert: '{{ certificates.web.cert }}'}}";
    let case = Case::new(&[
        ("b/bundle.yaml", "certificates: {web: {dnsNames: [a], duration: 12s}}"),
        ("b/templates/a.yaml", holder),
    ]);
    case.pace(MANUAL);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    operator.stop();
    let old = case.get("ConfigMap/a");
    case.write("b/templates/a.yaml", &holder.replace("one", "two"));
    let _operator = case.run("");
    assert_ne!(case.wait("ConfigMap/a", |map| map["data"]["v"] == "two")["data"]["cert"], old["data"]["cert"]);
}

/// Makes each change in turn, and holds the operator to letting no release in for it.
fn assert_stays_held(case: &Case, operator: &Operator, changes: &[(&str, Value)]) {
    for (object, patch) in changes {
        operator.reacts_to(|| case.patch(object, patch.clone()));
        let taken = case.list("App").into_iter().filter(|app| condition(app, "Held").is_null());
        assert_eq!(taken.count(), 1, "only the approved one has the release after {patch}");
    }
}

#[test]
fn what_happens_to_a_common_input_lets_no_release_in_unless_it_changes_the_rendering() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: common, labels: {up: 'yes'}}, stringData: {tag: a}}";
    let input = "inputs: {common: {apiVersion: v1, kind: Secret, name: common, ready: [{path: $.metadata.labels.up, equals: 'yes'}]}}";
    let label = |key: &str, value: &str| json!({"metadata": {"labels": {key: value}}});
    for draws in ["", "\nsecrets: {new: {}}"] {
        let case = Case::fleet();
        case.pace(MANUAL);
        let bundle = case.project.read("b/bundle.yaml");
        case.write("b/bundle.yaml", &format!("{bundle}{input}"));
        case.write("b/templates/shared.yaml", "");
        case.apply(secret);
        let operator = case.start();
        case.populate(2);
        operator.stop();

        case.write("b/bundle.yaml", &format!("{bundle}  shared: {{shared: true}}\n{input}{draws}"));
        case.write("b/templates/shared.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}");
        case.release("{{ inputs.common.data.tag }}{{ metadata.labels.env }}{{ secrets.new | default('') }}");
        let operator = case.start();
        case.held(2, "WaitingForApproval");
        case.annotate("App/r00", "yop.dev/rollout", Some("now"));
        case.exists("ConfigMap/shared");
        assert_stays_held(
            &case,
            &operator,
            &[("Secret/common", label("noise", "1")), ("App/r01", label("env", "prod"))],
        );
        assert_stays_held(&case, &operator, &[("Secret/common", label("up", "no"))]);
        case.reports("App/r01", "Ready", "WaitingForInput", &[]);
        assert_stays_held(&case, &operator, &[("Secret/common", label("up", "yes"))]);
        case.ready("App/r01");
        if draws.is_empty() {
            operator.reacts_to(|| case.delete("Secret/common"));
            operator.reacts_to(|| case.apply(secret));
            assert!(!condition(&case.ready("App/r01"), "Held").is_null());
        }
        case.patch("Secret/common", json!({"stringData": {"tag": "b"}}));
        case.wait("Widget/r01", |widget| text(&widget["spec"]["image"]).starts_with("Yg==prod"));
    }
}

#[test]
fn a_held_resource_goes_ahead_once_it_has_failed_and_not_for_a_restart_and_keeps_its_own_status() {
    let case = Case::fleet();
    case.pace("[{maxUnavailable: 1}]");
    let bundle = case.project.read("b/bundle.yaml");
    let outputs = "conditions: {Up: {child: widget}}\nstatus: {runs: {child: widget, path: $.status.runs}";
    case.write("b/bundle.yaml", &format!("{bundle}{outputs}, old: {{value: kept}}}}"));
    let operator = case.start();
    case.populate(2);
    operator.stop();

    // The outputs are moved to a source that the held resource does not have.
    case.write("b/bundle.yaml", &format!("{bundle}{}}}", outputs.replace("child: widget", "child: other")));
    case.write("b/templates/other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}-other'}}");
    case.release("two");
    case.grant("", |_| {});
    let operator = case.run("");
    assert_eq!(case.starting(1), names(0..1));
    let held = case.reports("App/r01", "Held", "WaitingForBudget", &[]);
    assert_eq!(
        json!([held["status"]["runs"], held["status"]["old"], condition(&held, "Up")["status"]]),
        json!(["one", "kept", "True"])
    );

    operator.reacts_to(|| case.widgets_report("restarts", &names(1..2)));
    let restarting = case.progresses("App/r01", &["Widget/r01"]);
    assert!(
        restarting["status"]["children"][0]["rollout"]["excused"].is_null()
            && !condition(&restarting, "Held").is_null()
    );
    assert_eq!(condition(&restarting, "Up")["status"], "False");
    case.widgets_report("crashes", &names(1..2));
    case.wait("Widget/r01", |widget| widget["spec"]["image"] == "two");
}
