use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::desired::Desired;
use super::object::DesiredObject;
use super::retention::Unwanted;
use crate::model::identity::ObjectId;
use crate::model::marks;
use crate::reconcile::fixture::Given::*;
use crate::reconcile::fixture::{FAILED, Fixture, Given, Row, SUCCEEDED, WITH_CHART, check};
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::memo::Memo;

/// The retention of each object. One that is no longer wanted is in parentheses, with `*` if it needs a new mark.
fn retentions(fixture: &Fixture) -> String {
    fixture.planned(|plan, _| {
        let Desired { objects, unwanted, .. } = plan.facts.desired;
        let wanted = objects.values().map(|object| format!("{} {:?}", object.id.name(), object.retention));
        let unwanted = unwanted.iter().map(|Unwanted { child, retention, new_mark, .. }| {
            format!("({} {retention:?}{})", child.id.name(), if new_mark.is_some() { "*" } else { "" })
        });
        Vec::from_iter(wanted.chain(unwanted)).join(", ")
    })
}

const CONFIG: Given = Spec("{config: true}");
const NO_CONFIG: Given = Spec("{config: false}");

#[test]
fn retention_comes_from_the_policy_the_kind_and_the_childs_state() {
    const NO_OWNER: Given = Edit("config", "{metadata: {ownerReferences: null}}");
    let rows: &[Row] = &[
        ("", &[Spec("{config: true, claim: true}")], "config Prunable, claim UntilTeardown"),
        ("childDefaults: {prune: true}", &[Spec("{claim: true}")], "claim Prunable"),
        ("childDefaults: {prune: false}", &[CONFIG], "config UntilTeardown"),
        ("childDefaults: {keep: true}", &[CONFIG], "config Kept"),
        ("childDefaults: {keep: '{{ spec.v == 2 }}'}", &[CONFIG, Spec("{v: 1}")], "config Prunable"),
        ("childDefaults: {keep: true}", &[CONFIG, Reconciled, NO_CONFIG], "(config Kept)"),
        ("", &[CONFIG, Reconciled, NO_CONFIG], "(config Prunable)"),
        (
            "childDefaults: {update: once}",
            &[Spec("{job: true}"), Reconciled, Spec("{job: false}")],
            "(job UntilItEnds)",
        ),
        ("", &[CONFIG, Reconciled, NO_OWNER, NO_CONFIG], "(config Prunable)"),
        ("", &[CONFIG, Reconciled, NO_OWNER, Deleted], "(config Released)"),
    ];
    check(rows, retentions);
}

#[test]
fn a_keep_that_is_switched_on_late_or_cannot_be_evaluated_keeps() {
    const BY_SPEC: &str = "children: {config: {keep: '{{ spec.v == 2 }}'}}";
    const BY_INPUT: &str = "
inputs: {policy: {apiVersion: v1, kind: Service, name: policy}}
children: {config: {keep: '{{ inputs.policy.spec.keep }}'}}";
    const BY_LET: &str = "let: {keep: '{{ spec.v == 2 and spec.nothing.there }}'}\nchildren: {config: {keep: '{{ keep | default(false) }}'}}";
    const V1: Given = Spec("{config: true, v: 1}");
    const POLICY: Given = Made("{apiVersion: v1, kind: Service, metadata: {name: policy}, spec: {keep: false}}");
    const TURNED_ON: Given = Edit("policy", "{spec: {keep: true}}");
    let rows: &[Row] = &[
        (BY_SPEC, &[V1, Reconciled, Spec("{config: false, v: 2}")], "(config Kept*)"),
        (BY_SPEC, &[V1, Reconciled, Spec("{v: 2}"), Deleted], "(config Kept*)"),
        (BY_SPEC, &[V1, Reconciled, Deleted], "(config Prunable)"),
        (BY_INPUT, &[POLICY, CONFIG, Reconciled, NO_CONFIG], "(config Prunable)"),
        (BY_INPUT, &[POLICY, CONFIG, Reconciled, NO_CONFIG, TURNED_ON], "(config Kept*)"),
        (BY_INPUT, &[POLICY, CONFIG, Reconciled, Deleted], "(config Prunable)"),
        (BY_INPUT, &[POLICY, CONFIG, Reconciled, TURNED_ON, Deleted], "(config Kept*)"),
        (BY_INPUT, &[POLICY, CONFIG, Reconciled, Gone("policy"), Deleted], "(config Kept*)"),
        (BY_LET, &[V1, Reconciled, Spec("{v: 2}"), Deleted], "(config Kept*)"),
    ];
    check(rows, retentions);
}

#[test]
fn a_missing_input_puts_only_the_keep_that_reads_it_in_doubt_however_that_is_guarded() {
    let bundle = |keep: &str| {
        format!(
            "
inputs:
  gone: {{apiVersion: v1, kind: Service, name: gone}}
  here: {{apiVersion: v1, kind: Service, name: here}}
secrets: {{password: {{secretName: store}}}}
children: {{config: {{keep: \"{{{{ {keep} }}}}\"}}}}"
        )
    };
    let history = [
        Made("{apiVersion: v1, kind: Service, metadata: {name: gone}}"),
        Made("{apiVersion: v1, kind: Service, metadata: {name: here}}"),
        CONFIG,
        Reconciled,
        Gone("gone"),
        Gone("store"),
        Deleted,
    ];
    let rows: &[Row] = &[
        (&bundle("spec.keep | default(false)"), &history, "(config Prunable)"),
        (&bundle("inputs.here.keep | default(false)"), &history, "(config Prunable)"),
        (&bundle("inputs.gone.keep | default(false)"), &history, "(config Kept*)"),
        (&bundle("inputs['gone'] is not none and inputs.gone.keep is defined"), &history, "(config Kept*)"),
        (&bundle("inputs | dig('gone', 'keep') | default(false)"), &history, "(config Kept*)"),
        (&bundle("inputs.get('gone', {}).keep is defined"), &history, "(config Kept*)"),
        (&bundle("secrets.password | default('') == 'keep'"), &history, "(config Kept*)"),
    ];
    check(rows, retentions);
}

#[test]
fn what_a_kept_child_depends_on_is_kept_too() {
    const SECRET: &str = "secrets: {password: {secretName: store}}\nchildren: {claim: {keep: '{{ spec.v == 2 }}'}}";
    const ROOM: &str = "childDefaults: {crossNamespace: true}\nchildren: {claim: {keep: true}}";
    // The store's template is ready before the kept claim renders, and must not lose its mark in between.
    const AFTER_STORE: &str =
        "secrets: {password: {secretName: login}}\nchildren: {claim: {keep: true, after: [login]}}";
    let rows: &[Row] = &[
        (SECRET, &[Spec("{claim: true, v: 1}")], "claim UntilTeardown, store UntilTeardown"),
        (SECRET, &[Spec("{claim: true, v: 2}")], "claim Kept, store Kept"),
        (SECRET, &[Spec("{claim: true, v: 2}"), Reconciled, Spec("{claim: false}")], "store Kept, (claim Kept)"),
        (
            SECRET,
            &[Spec("{claim: true, v: 2}"), Reconciled, Spec("{claim: false}"), Gone("claim")],
            "store UntilTeardown",
        ),
        (SECRET, &[Spec("{claim: true, v: 1}"), Reconciled, Spec("{v: 2}"), Deleted], "(claim Kept*), (store Kept*)"),
        ("secrets: {password: {secretName: store, keep: true}}", &[], "store Kept"),
        (ROOM, &[Spec("{room: true, claim: true, at: room}"), Reconciled], "room Kept, claim Kept"),
        (ROOM, &[Spec("{room: true, claim: true}"), Reconciled], "room UntilTeardown, claim Kept"),
        (AFTER_STORE, &[Spec("{claim: true, login: true}"), Reconciled, Deleted], "(claim Kept), (login Kept)"),
    ];
    check(rows, retentions);
}

#[test]
fn a_secret_store_settles_whichever_wave_decides_that_it_is_kept() {
    const BUNDLE: &str = "
secrets: {password: {secretName: \"{{ spec.store | default('login') }}\"}}
children: {config: {keep: '{{ spec.v == 2 }}', after: [login]}}";
    const KEPT: Given = Spec("{login: true, config: true, v: 2}");
    const NOT_KEPT: Given = Spec("{v: 1}");
    // The values move from a store that was kept, and that stays behind with its mark.
    const MOVED: Given = Made(
        "{apiVersion: v1, kind: Secret, metadata: {name: login, annotations: {yop.dev/parent: App.t.example.com/home/app}}, data: {password: b2xk}}",
    );
    let rows: &[Row] = &[
        (BUNDLE, &[KEPT, Reconciled], "config Kept, login Kept"),
        (BUNDLE, &[KEPT, Reconciled, NOT_KEPT, Reconciled], "config Prunable, login UntilTeardown"),
        (
            BUNDLE,
            &[KEPT, Spec("{store: old}"), Reconciled, MOVED, Spec("{store: login}"), NOT_KEPT, Reconciled],
            "config Prunable, login UntilTeardown, (old Kept)",
        ),
    ];
    check(rows, |fixture| {
        assert!(fixture.planned(|_, actions| actions.is_empty()), "there are writes left to make");
        retentions(fixture)
    });
}

#[test]
fn a_source_gives_all_of_its_objects_or_fails() {
    let rows: &[Row] = &[
        ("", &[Spec("{config: true, claim: true}")], "home/config, home/claim"),
        ("children: {reader: {after: [config]}}", &[Spec("{config: true, reader: true}")], "home/config"),
        (
            "children: {reader: {after: [config]}}",
            &[CONFIG, Reconciled, Spec("{reader: true}")],
            "home/config, home/reader",
        ),
        ("", &[Spec("{config: true, broken: x}")], "home/config, broken: RenderFailed"),
        ("", &[Spec("{claim: true, at: away}")], "claim: Forbidden"),
        ("", &[Spec("{room: true}")], "room: Forbidden"),
        ("childDefaults: {crossNamespace: true}", &[Spec("{claim: true, room: true, at: away}")], "/room, away/claim"),
        ("childDefaults: {crossNamespace: true}", &[Spec("{claim: true, at: kube-system}")], "claim: Forbidden"),
        ("children: {config: {keep: '{{ spec.v }}'}}", &[CONFIG, Spec("{v: maybe}")], "config: RenderFailed"),
        ("children: {job: {hook: delete}}", &[Spec("{config: true, job: true}")], "home/config"),
        ("children: {job: {hook: delete}}", &[Spec("{config: true, job: true}"), Deleted], "home/job"),
    ];
    let describe = |Desired { objects, failures, .. }: &Desired| {
        let objects = objects.keys().map(|id| format!("{}/{}", id.namespace().unwrap_or_default(), id.name()));
        let failures = failures.iter().map(|(source, blocker)| format!("{source}: {}", blocker.reason));
        Vec::from_iter(objects.chain(failures)).join(", ")
    };
    check(rows, |fixture| fixture.planned(|plan, _| describe(plan.facts.desired)));
}

#[test]
fn the_memo_renders_a_source_again_only_if_what_it_read_has_changed() {
    const BUNDLE: &str = "
inputs: {site: {apiVersion: v1, kind: Service, name: site, optional: true}}
children: {reader: {after: [config]}, login: {after: [config]}}";
    const ALL: Given = Spec("{config: true, reader: true, login: true}");
    let rendered = |history: &[Given], memo: &mut Memo| {
        let json = |(id, object): (&ObjectId, &DesiredObject)| (id.name().to_owned(), object.rendered.json().clone());
        let objects = Fixture::new(BUNDLE, history)
            .planned_with(memo, |plan, _| BTreeMap::from_iter(plan.facts.desired.objects.iter().map(json)));
        memo.compact();
        objects
    };
    for (change, expected) in [
        (Edit("app", "{status: {note: x}}"), ""),
        (Edit("login", "{metadata: {labels: {a: b}}}"), ""),
        (Edit("config", "{metadata: {labels: {a: b}}}"), "reader"),
        (Spec("{other: 1}"), "config login reader"),
        (Made("{apiVersion: v1, kind: Service, metadata: {name: site}}"), "config login reader"),
    ] {
        let mut memo = Memo::default();
        let before = rendered(&[ALL, Reconciled], &mut memo);
        let history = [ALL, Reconciled, change];
        let after = rendered(&history, &mut memo);
        // A rendering that is reused shares its very bytes.
        let anew =
            after.iter().filter(|(name, json)| json.as_ptr() != before[*name].as_ptr()).map(|(name, _)| name.as_str());
        assert_eq!(Vec::from_iter(anew).join(" "), expected, "{history:?}");
    }
}

#[test]
fn a_charts_hook_is_wanted_once_for_each_change_and_only_in_its_turn() {
    const PRE: Given = Spec("{hook: 'pre-install,pre-upgrade'}");
    const POST: Given = Spec("{hook: post-install}");
    const DONE: Given = Edit("hook", SUCCEEDED);
    const EDIT: Given = Spec("{v: 2}");
    const ANEW: Given = Edit("app", "{metadata: {uid: new}, status: null}");
    let rows: &[Row] = &[
        (WITH_CHART, &[], "no record"),
        (WITH_CHART, &[PRE], "[PreInstall, Install, PostInstall] hook"),
        (WITH_CHART, &[PRE, Reconciled, DONE], "[Install, PostInstall]"),
        (WITH_CHART, &[PRE, Reconciled, Edit("hook", FAILED), EDIT], "[PreInstall, Install, PostInstall] hook"),
        (WITH_CHART, &[PRE, Reconciled, DONE, Reconciled, Gone("hook"), Gone("pod")], "[]"),
        (WITH_CHART, &[PRE, Reconciled, DONE, Reconciled, Spec("{unread: 1}")], "[]"),
        (WITH_CHART, &[PRE, Reconciled, DONE, Reconciled, EDIT], "[PreUpgrade, Upgrade, PostUpgrade] hook"),
        // A restore from a backup is no install. To make the resource again before its children are collected is one.
        (
            WITH_CHART,
            &[PRE, Reconciled, DONE, Reconciled, ANEW, Edit("pod", "{metadata: {ownerReferences: null}}")],
            "[]",
        ),
        (
            WITH_CHART,
            &[PRE, Reconciled, DONE, Reconciled, Gone("hook"), ANEW],
            "[PreInstall, Install, PostInstall] hook",
        ),
        // What `lookup` finds is no upgrade, and does not make one of the next edit.
        (
            WITH_CHART,
            &[PRE, Reconciled, DONE, Reconciled, Edit("key", "{data: {kept: eg==}}"), Reconciled, Spec("{unread: 1}")],
            "[]",
        ),
        (WITH_CHART, &[POST], "[Install, PostInstall]"),
        (WITH_CHART, &[POST, Reconciled], "[PostInstall] hook"),
        (WITH_CHART, &[POST, Reconciled, EDIT], "[Upgrade, PostInstall, PostUpgrade]"),
        (WITH_CHART, &[POST, Reconciled, EDIT, Reconciled], "[PostInstall, PostUpgrade] hook"),
        (WITH_CHART, &[POST, Reconciled, EDIT, Reconciled, DONE], "[]"),
        (WITH_CHART, &[POST, Reconciled, EDIT, Reconciled, Edit("hook", FAILED)], "[PostInstall, PostUpgrade] hook"),
        // A hook that a later release adds is no install either.
        (WITH_CHART, &[Reconciled, POST], "[]"),
        (WITH_CHART, &[Spec("{hook: pre-delete}")], "[]"),
    ];
    check(rows, |fixture| {
        fixture.planned(|plan, _| {
            let Desired { objects, releases, .. } = plan.facts.desired;
            let hook = if objects.keys().any(|id| id.name() == "hook") { " hook" } else { "" };
            releases["c"].record.as_ref().map_or("no record".to_owned(), |record| format!("{:?}{hook}", record.owed))
        })
    });
}

#[test]
fn a_chart_is_not_rendered_again_when_the_status_of_a_child_changes() {
    let rendered = |history: &[Given], memo: &mut Memo| {
        let json = Fixture::new(WITH_CHART, history)
            .planned_with(memo, |plan, _| plan.facts.desired.objects.values().next().unwrap().rendered.json().clone());
        memo.compact();
        json
    };
    for (change, is_anew) in [
        (Edit("pod", "{status: {phase: Running}}"), false),
        (Edit("app", "{status: {note: x}}"), false),
        (Edit("key", "{data: {kept: eQ==}}"), true),
        (Spec("{v: 2}"), true),
    ] {
        let mut memo = Memo::default();
        let before = rendered(&[Reconciled], &mut memo);
        let history = [Reconciled, change];
        assert_eq!(rendered(&history, &mut memo).as_ptr() != before.as_ptr(), is_anew, "{history:?}");
    }
}

/// If this changes, charts in clusters draw new passwords, run their hooks again or restart their pods.
#[test]
fn what_is_stored_for_a_chart_keeps_its_form() {
    let stored =
        Fixture::new(WITH_CHART, &[Spec("{hook: 'pre-install,pre-delete'}"), Reconciled]).observed(|observed| {
            let describe = |child: LiveChild| {
                let data = child.object["data"].as_object().into_iter().flatten();
                let decoded = data.map(|(key, value)| {
                    format!(
                        "{key}: {}\n",
                        String::from_utf8(BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()).unwrap()
                    )
                });
                format!("{}\n{}", child.object.annotation(marks::CHILD).unwrap(), String::from_iter(decoded))
            };
            String::from_iter(observed.inventory.children().map(describe))
        });
    insta::assert_snapshot!(stored);
}
