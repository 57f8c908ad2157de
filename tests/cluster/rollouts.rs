//! `rollout`: a release reaches the resources step by step.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::fleet::{DEV, MANUAL, SIZE, name, names};
use crate::support::invariants::condition;
use crate::support::operator::Operator;
use crate::support::project::{stdout, transcript};
use crate::support::proxy::Treatment;
use crate::support::{assert_has, text, until};

const STEPS: &str = "[{selector: {matchLabels: {env: dev}}, maxUnavailable: 5, soak: 3s}, {maxUnavailable: 20%}]";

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
    until("the second step's event", || case.events("RolloutStepStarted").len() >= 2);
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
    // A request that a crash cuts off is made again, so it is the generation that tells of one change each.
    assert_eq!(case.widgets(|widget| widget["metadata"]["generation"] == 2).len(), SIZE);
    assert_ne!(case.get("App/r49")["status"]["revision"], old_revision);

    let updated = r#"yop_rollout_resources{kind="App",step="2",state="updated"}"#;
    until("the metrics", || operator.metric(&["yop_rollout_step"]) == 0.0 && operator.metric(&[updated]) == 40.0);
    let steps = case.events("RolloutStepStarted");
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
    assert_eq!(case.events("RolloutHalted").len(), 1);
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

#[test]
fn a_crd_that_drops_the_generation_of_conditions_does_not_make_every_resource_look_edited() {
    let case = settled_fleet(MANUAL, 2);
    let field = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/conditions/items/properties/observedGeneration";
    case.edit("CustomResourceDefinition/apps.@group", json!([{"op": "remove", "path": field}]));
    case.all_are("to lose it", |app| condition(app, "Ready")["observedGeneration"].is_null());
    case.release("two");
    let _operator = case.run("");
    case.held(2, "WaitingForApproval");
}
