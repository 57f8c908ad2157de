use serde_json::{Value, json};

use super::rules::Judge;
use super::verdict::Verdict;
use crate::jinja::Context;
use crate::model::json::JsonExt;
use crate::model::redact::unquoted;
use crate::model::text_file::TextFile;
use crate::model::yaml;
use crate::project::tests::load;

fn cases(text: &str) -> Vec<Value> {
    yaml::documents(&TextFile::new("cases", text), &yaml::Literal::Config).unwrap()[0].1.list("").to_vec()
}

fn verdict(checks: &str, object: &Value) -> Verdict {
    let project =
        load(&[("b/templates/a.yaml", ""), ("b/bundle.yaml", &format!("children: {{a: {{{checks}}}}}"))]).unwrap();
    let served = &project.served_kinds[0];
    let context = Context::new(&json!({"spec": {"n": 2}}));
    let judge = Judge { project: &project, bundle: &served.bundle, context: &context };
    match judge.child(&object.clone().into(), served.bundle.policy("a")).unwrap() {
        Verdict::Lagging(why) => Verdict::Lagging(unquoted(&why)),
        Verdict::Waiting(why) => Verdict::Waiting(unquoted(&why)),
        Verdict::Failed(why) => Verdict::Failed(unquoted(&why)),
        verdict => verdict,
    }
}

#[test]
fn each_test_holds_and_fails_as_documented() {
    let object = json!({"n": 2, "up": "True", "size": "1Gi", "version": "1.10", "all": [1, 2]});
    for (rule, holds) in [
        ("path: $.n, equals: 2", true),
        ("path: $.n, equals: '{{ spec.n + 1 }}'", false),
        ("path: $.up, equals: True", true),
        ("path: $.up, equals: False", false),
        ("path: $.size, equals: 1024Mi", true),
        ("path: $.version, equals: '1.1'", false),
        ("path: $.size, atLeast: 1G", true),
        ("path: $.size, atMost: 1G", false),
        ("path: $.up, atLeast: 0", false),
        ("path: $.n, in: [1, '{{ spec.n }}']", true),
        ("path: $.n, in: {path: $.all}", true),
        ("path: $.version, matches: '^1\\.'", true),
        ("path: $.n, notEquals: 2", false),
        ("path: '$.all[*]', atLeast: 1", true),
        ("path: '$.all[*]', atLeast: {path: $.n}", false),
        ("path: $.gone, notEquals: 1", false),
        ("path: $.gone, equals: {path: $.gone}", false),
        ("path: $.gone, default: 0, atMost: 0", true),
        ("path: $.gone, exists: false", true),
        ("path: $.gone, exists: true", false),
    ] {
        assert_eq!(verdict(&format!("ready: [{{{rule}}}]"), &object) == Verdict::Ready, holds, "{rule}");
    }
}

#[test]
fn no_rule_makes_a_hook_ready_before_its_job_has_completed() {
    let job = json!({"apiVersion": "batch/v1", "kind": "Job"});
    assert_eq!(verdict("ready: []", &job), Verdict::Ready);
    assert_eq!(verdict("ready: [], hook: delete", &job), Verdict::Waiting("has not completed".into()));
}

#[test]
fn failure_wins_and_neither_counts_while_the_status_lags() {
    let checks = "ready: [], failed: [{path: $.status.phase, equals: Broken}]";
    let object = |observed: u32| json!({"metadata": {"generation": 2}, "status": {"observedGeneration": observed, "phase": "Broken"}});
    assert_eq!(
        verdict(checks, &object(2)),
        Verdict::Failed(r#"failed: $.status.phase equals "Broken" (found "Broken")"#.into())
    );
    assert!(matches!(verdict(checks, &object(1)), Verdict::Waiting(_)));
}

#[test]
fn each_object_gets_the_verdict_written_beside_it() {
    for case in cases(include_str!("builtin_cases.yaml")) {
        let expected = match ["lagging", "waiting", "failed"].map(|key| case[key].as_str()) {
            [Some(text), ..] => Verdict::Lagging(text.into()),
            [_, Some(text), _] => Verdict::Waiting(text.into()),
            [.., Some(text)] => Verdict::Failed(text.into()),
            _ if case["exists"] == true => Verdict::Exists,
            _ => Verdict::Ready,
        };
        assert_eq!(verdict(if case["once"] == true { "update: once" } else { "" }, &case), expected, "{case}");
    }
}

#[test]
fn each_kind_in_the_table_gets_the_verdict_written_beside_it() {
    let mut wrong = Vec::new();
    for case in cases(include_str!("known_cases.yaml")) {
        let found = verdict("", &case);
        let word = match found {
            Verdict::Ready | Verdict::Exists => "ready",
            Verdict::Lagging(_) | Verdict::Waiting(_) => "waiting",
            Verdict::Failed(_) => "failed",
        };
        if case["verdict"] != word || !found.message().unwrap_or_default().contains(case.field("says")) {
            wrong.push(format!("{found:?} for {case}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_rule_speaks_in_the_childs_words_and_never_rests_on_a_condition_of_an_earlier_generation() {
    let object = json!({"metadata": {"generation": 2}, "status": {
        "phase": "Broken", "reason": "no disk",
        "parents": [{"conditions": [{"type": "Accepted", "status": "True", "observedGeneration": 1}]}],
        "conditions": [
            {"type": "Synced", "status": "False", "message": "no quota", "observedGeneration": 2},
            {"type": "Up", "status": "True"},
            {"type": "Old", "status": "True", "observedGeneration": 1}]}});
    let stale = "is not ready: its Old condition is from an earlier generation";
    for (checks, expected) in [
        ("ready: [{condition: Up}]", ""),
        ("ready: [{condition: Synced, equals: False}]", ""),
        ("ready: [{condition: Synced}]", "is not ready: Synced is False: no quota"),
        ("ready: [{condition: Gone}]", "is not ready: it has no Gone condition yet"),
        ("ready: [{condition: Gone, equals: False, default: False}]", ""),
        ("ready: [{path: $.status.phase, equals: Up, message: 'wants {{ spec.n }}'}]", "is not ready: wants 2"),
        ("failed: [{path: $.status.phase, equals: Broken, message: {path: $.status.reason}}]", "failed: no disk"),
        ("ready: [{condition: Old}]", stale),
        ("ready: [{path: \"$.status.conditions[?@.type=='Old'].status\", equals: True}]", stale),
        ("ready: [{path: \"$.status.conditions[?@.type=='Old']\", exists: true}]", stale),
        (
            "ready: [{path: '$.status.parents[*].conditions[*].status', equals: True}]",
            &stale.replace("Old", "Accepted"),
        ),
        ("ready: [], failed: [{condition: Old}]", ""),
    ] {
        assert_eq!(verdict(checks, &object).message().unwrap_or_default(), expected, "{checks}");
    }
}
