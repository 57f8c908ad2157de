//! `rollout`: a release reaches the resources step by step.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::fleet::{DEV, SIZE, name, names};
use crate::support::invariants::condition;
use crate::support::operator::Operator;
use crate::support::project::{stdout, transcript};
use crate::support::proxy::Treatment;
use crate::support::{assert_has, text, until};

const STEPS: &str = "[{selector: {matchLabels: {env: dev}}, maxUnavailable: 5, soak: 3s}, {maxUnavailable: 20%}]";
const MANUAL: &str = "[{maxUnavailable: 0}]";

fn messages(case: &Case, reason: &str) -> Vec<String> {
    let events = case.list("Event").into_iter().filter(|event| event["reason"] == reason);
    events.map(|event| text(&event["message"]).to_owned()).collect()
}

fn is_settled(app: &Value) -> bool {
    condition(app, "Ready")["status"] == "True" && condition(app, "Held").is_null()
}

/// A fleet of this size that is Ready, with its operator stopped.
fn settled_fleet(steps: &str, size: usize) -> Case {
    let case = Case::fleet();
    case.pace(steps);
    let operator = case.start();
    case.populate(size);
    operator.stop();
    case
}

#[test]
fn a_good_release_keeps_its_budget_across_a_crash_and_a_new_leader_and_each_step_soaks() {
    let case = settled_fleet(STEPS, SIZE);
    let old_revision = case.get("App/r00")["status"]["revision"].clone();
    case.release("two");
    let diff = transcript(&case.yopctl("diff").output().unwrap());
    assert_has(
        diff,
        &["step 1: 10 of 10 resources, 5 at a time, then a soak of 3s", "step 2: 40 of 40 resources, 8 at a time"],
    );

    let candidate = || {
        let times =
            "--leader-elect-lease-duration 7s --leader-elect-renew-deadline 6s --leader-elect-retry-period 200ms";
        case.run(&format!("--leader-elect --leader-election-id lead {times}"))
    };
    let mut operator = case.run("");
    let watcher = Operator::spawn(&mut case.yopctl("status apps.@group -n @ns --watch"));
    assert_eq!(case.starting(5), names(0..5));
    case.held(5, "WaitingForBudget");
    case.held(40, "WaitingForStep");
    let held = case.get("App/r49");
    assert_eq!((&held["status"]["revision"], &condition(&held, "Ready")["status"]), (&old_revision, &json!("True")));

    // The crash comes while the next ones are being let in.
    case.widgets_report("runs", &names(0..3));
    drop(operator);
    operator = candidate();
    assert_eq!(case.starting(5), names(3..8));
    case.widgets_report("runs", &names(3..8));
    let last = case.starting(2);
    let dev_is_ready = Timestamp::now();
    case.widgets_report("runs", &last);

    let mut standby = Some(candidate());
    for round in 0..5 {
        let starting = case.starting(8);
        assert_eq!(starting, names(DEV + 8 * round..DEV + 8 * round + 8));
        case.widgets_report("runs", &starting);
        if let Some(successor) = standby.take_if(|_| round == 1) {
            operator = successor;
        }
    }
    case.all_are("to have the release", is_settled);
    let audit = case.api.audit(&case.user(), "RequestReceived");
    let first_of_prod =
        audit.iter().rfind(|one| one["objectRef"]["resource"] == "widgets" && one["objectRef"]["name"] == "r10");
    let started: Timestamp = text(&first_of_prod.unwrap()["requestReceivedTimestamp"]).parse().unwrap();
    assert!(started.duration_since(dev_is_ready) >= SignedDuration::from_secs(3), "step 1 has not soaked");
    assert_eq!(case.child_writes().len(), 2 * SIZE);
    assert_ne!(case.get("App/r49")["status"]["revision"], old_revision);

    until("the metrics", || operator.metric(&["yop_rollout_step"]) == 0.0);
    assert_eq!(operator.metric(&[r#"yop_rollout_resources{kind="App",step="2",state="updated"}"#]), 40.0);
    let steps = messages(&case, "RolloutStepStarted");
    assert_eq!(steps.len(), 2, "{steps:?}");
    assert_has(
        steps.concat(),
        &["step 1 starts", "10 resources, 5 at a time", "step 2 starts", "40 resources, 8 at a time"],
    );
    watcher.logged("██████████████████████████████  50 of 50");
}

#[test]
fn a_bad_release_stops_within_its_first_budget_and_going_back_mends_it_at_once() {
    let case = settled_fleet(STEPS, SIZE);
    let before = case.child_writes().len();
    case.release("bad");
    let operator = case.run("");
    case.widgets_report("crashes", &case.starting(5));
    case.held(45, "RolloutHalted");
    case.reports("App/r49", "Held", "RolloutHalted", &["step 2", "@ns/r00 has failed"]);
    assert_has(case.event("RolloutHalted"), &["halted with 45 resources held", "/r00 has failed"]);
    assert_eq!(operator.metric(&["yop_rollout_halted"]), 1.0);
    let status = stdout(&mut case.yopctl("status apps.@group -n @ns"));
    assert_has(&status, &["45 ready", "5 stalled", "45 held", "halted", "5  ChildFailed", "r00, r01, r02, …"]);
    let held = Vec::from_iter((5..DEV).map(|index| format!("{}/{}", case.namespace, name(index))));
    let json: Value = serde_json::from_str(&stdout(&mut case.yopctl("status apps.@group -A -o json"))).unwrap();
    assert_eq!(
        json["rollout"]["steps"][0],
        json!({"step": 1, "updated": 0, "unavailable": 5, "held": 5, "heldResources": held})
    );

    // Neither a pause of one that has failed nor a restart lets it go on, and at rest nothing is asked or written.
    case.annotate("App/r00", "yop.dev/paused", Some("true"));
    case.reports("App/r00", "Paused", "Paused", &[]);
    operator.idle_after(0.0);
    operator.stop();
    let writes = case.writes();
    let operator = case.run("");
    until("the decision", || operator.metric(&["yop_rollout_halted"]) == 1.0);
    operator.idle_after(SIZE as f64);
    let requests = case.requests();
    operator.reacts_to(|| case.annotate("App/r49", "unrelated", Some("x")));
    assert_eq!((case.writes(), case.requests()), (writes, requests));
    assert_eq!(messages(&case, "RolloutHalted").len(), 1);
    case.annotate("App/r00", "yop.dev/paused", None);

    // One that goes down meanwhile says so, and is spared a release that is known to be bad.
    case.widgets_report("crashes", &names(20..21));
    assert!(!condition(&case.stalls("App/r20", "ChildFailed", &["Widget/r20"]), "Held").is_null());
    case.widgets_report("runs", &names(20..21));
    case.ready("App/r20");
    operator.stop();

    case.release("one");
    let _operator = case.run("");
    until("the broken ones to be mended", || case.widgets(|one| one["spec"]["image"] == "bad").is_empty());
    case.widgets_report("runs", &names(0..5));
    case.all_are("to be as before", is_settled);
    let mut writes = case.child_writes().split_off(before);
    writes.sort();
    assert_eq!(writes, Vec::from_iter((0..10).map(|index| format!("patch widgets/{}", name(index / 2)))));
}

#[test]
fn a_release_holds_only_those_that_it_changes_and_writes_to_no_child_of_the_others() {
    let case = settled_fleet(MANUAL, SIZE);
    let before = case.child_writes();
    case.release("{{ 'two' if name in ['r07', 'r33'] else 'one' }}");
    let _operator = case.run("");
    case.held(2, "WaitingForApproval");
    let old = case.get("App/r07")["status"]["revision"].clone();
    case.all_are("to take it or be held", |app| (app["status"]["revision"] == old) != is_settled(app));
    assert_eq!(case.child_writes(), before);

    // An approval is for one release.
    case.annotate("App/r07", "yop.dev/rollout", Some("now"));
    assert_eq!(case.starting(1), names(7..8));
    case.wait("App/r07", |app| app["metadata"]["annotations"]["yop.dev/rollout"].is_null());
    case.held(1, "WaitingForApproval");
}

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
    assert_has(stdout(&mut case.yopctl("status apps.@group -n @ns")), &["1  DriftHeld  r03"]);
    until("an event for each", || messages(&case, "RolloutBypassed").len() == 4);
    let causes = ["its spec was edited", "an input has changed", "Widget/r02 was deleted", "it was not Ready"];
    assert_has(messages(&case, "RolloutBypassed").concat(), &causes);
    assert_eq!(Vec::from_iter(case.starting(5)), ["new", "r00", "r01", "r02", "r06"]);
    assert_eq!(case.get("Widget/r03")["spec"], json!({"image": "one", "note": "drifted"}));

    // A paused one stays Ready, so that it does not come back as one that has nothing to lose.
    case.annotate("App/r04", "yop.dev/paused", Some("true"));
    case.reports("App/r04", "Held", "Paused", &[]);
    case.annotate("App/r04", "yop.dev/paused", None);
    case.held(3, "WaitingForApproval");
    case.starting(5);
}

#[test]
fn a_release_that_cannot_render_or_judges_wrongly_does_not_open_the_way_for_the_next() {
    let case = settled_fleet("[]", 3);
    let bundle = case.project.read("b/bundle.yaml");
    case.release("{{ fail('a slip') }}");
    let diff = transcript(&case.yopctl("diff").output().unwrap());
    assert_has(&diff, &["exit 2", "and 2 more, alike but for names: App/r01", "3 resources would fail"]);
    case.write("b/bundle.yaml", &format!("{bundle}status: {{image: {{value: two}}}}"));
    let operator = case.start();
    case.stalls("App/r00", "RenderFailed", &["a slip"]);
    let held = case.reports("App/r02", "Held", "RolloutHalted", &["would fail here", "a slip"]);
    assert_eq!((&condition(&held, "Ready")["status"], &held["status"]["image"]), (&json!("True"), &Value::Null));
    operator.stop();

    case.release("two");
    case.write("b/bundle.yaml", &bundle.replace("$.status.runs", "$.status.misspelt"));
    let operator = case.run("");
    assert_eq!(case.starting(2), names(0..2));
    case.progresses("App/r02", &["misspelt"]);
    operator.stop();

    case.release("three");
    case.write("b/bundle.yaml", &bundle);
    case.pace(MANUAL);
    let _operator = case.run("");
    case.ready("App/r02");
    case.held(1, "WaitingForApproval");
    until("the others", || case.widgets(|one| one["spec"]["image"] == "three") == names(0..2));
}

#[test]
fn no_child_is_written_until_the_server_has_its_resource_on_record() {
    let case = settled_fleet("[]", 2);
    let proxy = case.install_with_proxy();
    proxy.treat(|request| if request.path.contains("/status") { Treatment::Refuse(500) } else { Treatment::Pass });
    case.release("two");
    let operator = case.run("");
    until("a turn", || operator.metric(&[r#"yop_rollout_resources{kind="App",step="1",state="unavailable"}"#]) == 1.0);
    operator.idle_after(operator.passes() + 4.0);
    case.starting(0);
    proxy.treat(|_| Treatment::Pass);
    assert_eq!(case.starting(1), names(0..1));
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

#[test]
fn a_chart_is_paced_and_a_held_resource_runs_no_hook() {
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}, data: {v: one}}";
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}-hook', annotations: {helm.sh/hook: pre-upgrade}}}";
    let case = Case::chart(&[("map.yaml", map), ("hook.yaml", hook)]);
    case.write("watches.yaml", &format!("- {{group: @group, version: v1, kind: App, chart: c, rollout: {MANUAL}}}"));
    let operator = case.start();
    for app in ["App/a", "App/b"] {
        case.put(app, json!({}));
        case.ready(app);
    }
    let first = case.get("App/b")["status"]["revision"].clone();
    operator.stop();

    case.write("c/templates/map.yaml", &format!("{{{{/* A remark. */}}}}{map}"));
    let operator = case.run("");
    case.all_are("to take it", |app| is_settled(app) && app["status"]["revision"] != first);
    operator.stop();

    let writes = case.child_writes();
    case.write("c/templates/map.yaml", &map.replace("one", "two"));
    let _operator = case.run("");
    case.held(2, "WaitingForApproval");
    assert_eq!(case.child_writes(), writes);
    case.annotate("App/a", "yop.dev/rollout", Some("now"));
    case.wait("ConfigMap/a", |map| map["data"]["v"] == "two");
    assert!(!case.get("ConfigMap/a-hook").is_null() && case.get("ConfigMap/b-hook").is_null());
    assert_eq!(condition(&case.ready("App/b"), "Deployed")["status"], "True");
}

#[test]
fn without_the_key_all_take_the_release_and_no_trace_of_the_rollout_stays() {
    let case = settled_fleet(MANUAL, 2);
    case.release("two");
    let operator = case.run("");
    case.held(2, "WaitingForApproval");
    operator.stop();
    case.write("watches.yaml", "- {group: @group, version: v1, kind: App, bundle: b}");
    let _operator = case.run("");
    case.widgets_report("runs", &case.starting(2));
    case.all_are("to be clean", |app| {
        is_settled(app) && app["status"]["revision"].is_null() && app["status"]["children"][0]["rollout"].is_null()
    });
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

#[test]
fn a_pause_gets_a_rollout_past_a_resource_that_the_release_has_not_broken() {
    let case = settled_fleet("[{maxUnavailable: 0}]", 3);
    case.release("{{ 'one' if name == 'r00' else 'two' }}");
    let operator = case.run("");
    case.held(2, "WaitingForApproval");
    case.widgets_report("crashes", &names(0..1));
    case.held(2, "RolloutHalted");
    for app in ["App/r00", "App/r01"] {
        case.annotate(app, "yop.dev/paused", Some("true"));
    }
    case.put("App/r01", json!({"note": "edited"}));
    case.progresses("App/r01", &["paused"]);
    case.held(1, "WaitingForApproval");
    until("the count", || {
        operator.metric(&[r#"yop_rollout_resources{kind="App",step="1",state="unavailable"}"#]) == 0.0
    });
}
