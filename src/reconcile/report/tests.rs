use serde_json::Value;

use super::report;
use super::reported::Report;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::json::JsonExt;
use crate::reconcile::fixture::Given::*;
use crate::reconcile::fixture::{FAILED, Fixture, Given, Row, SUCCEEDED, check};

fn reported<T>(fixture: &Fixture, look: impl Fn(Report) -> T) -> T {
    fixture.planned(|plan, actions| {
        assert!(actions.is_empty(), "a report comes only after the writes, and these are left: {actions:?}");
        look(report(plan))
    })
}

const CONFIG: Given = Spec("{config: true}");
const JOB: Given = Spec("{job: true}");

#[test]
fn ready_names_the_foremost_cause() {
    let rows: &[Row] = &[
        ("", &[], "Ready: Succeeded: there are no children"),
        ("", &[CONFIG, Reconciled], "Ready: Succeeded: its child is ready"),
        ("", &[JOB, Reconciled], "Reconciling: Progressing: Job/job has not completed"),
        (
            "",
            &[JOB, Spec("{claim: true}"), Reconciled, Edit("job", FAILED)],
            "Stalled: ChildFailed: Job/job failed: no luck (and 1 more)",
        ),
        (
            "children: {config: {after: [job]}}",
            &[JOB, Reconciled],
            "Reconciling: Progressing: Job/job has not completed; it holds back config",
        ),
        ("", &[CONFIG, Spec("{broken: x}")], "Stalled: RenderFailed: b/templates/broken.yaml:2: broken by x"),
        // The claim comes first, but it only waits for the Namespace.
        (
            "childDefaults: {crossNamespace: true}\nchildren: {room: {ready: [{path: $.up, exists: true}]}}",
            &[Spec("{room: true, claim: true, at: room}"), Reconciled],
            "Reconciling: Progressing: Namespace/room is not ready: $.up exists true (found nothing) (and 1 more)",
        ),
        // What a child says of itself has no bearing on its rank.
        (
            "",
            &[
                JOB,
                Spec("{config: true}"),
                Reconciled,
                Edit("config", "{status: {conditions: [{type: Ready, status: 'False', message: it waits for us}]}}"),
            ],
            "Reconciling: Progressing: ConfigMap/config is not ready: it waits for us (and 1 more)",
        ),
        (
            "secrets: {password: {}}\ninputs: {in: {apiVersion: v1, kind: Secret, name: in}}",
            &[
                Made("{apiVersion: v1, kind: Secret, metadata: {name: in}, data: {k: aHVudGVyLXR3bw==}}"),
                Spec("{broken: hunter-two}"),
            ],
            "Stalled: RenderFailed: b/templates/broken.yaml:2: broken by [redacted]",
        ),
    ];
    let describe = |report: Report| {
        let status = report.status.unwrap();
        let last = status.list("/conditions").last().unwrap();
        ["type", "reason", "message"].map(|key| last.field(key)).join(": ")
    };
    check(rows, |fixture| reported(fixture, describe));
}

#[test]
fn the_ledger_keeps_what_the_next_reconcile_needs() {
    const ONCE: &str = "children: {job: {update: once}}";
    const BY_SECRET: &str = "
secrets: {password: {secretName: store}}
children: {job: {update: once, ready: [{path: $.kind, notEquals: '{{ secrets.password }}'}]}}";
    const RAN: Given = Edit("job", SUCCEEDED);
    let rows: &[Row] = &[
        ("", &[CONFIG, Reconciled], "config ready fields"),
        ("", &[CONFIG, Spec("{broken: x}")], "config"),
        ("childDefaults: {keep: true}", &[CONFIG, Reconciled, Spec("{config: false}")], "config ready leftover fields"),
        ("", &[CONFIG, Reconciled, Spec("{config: false}"), Gone("config")], ""),
        (
            "",
            &[CONFIG, Reconciled, Spec("{config: false}"), Unreadable("ConfigMap", ApiErrorKind::Transient)],
            "config ready fields",
        ),
        (ONCE, &[JOB, Reconciled], "job fields"),
        (ONCE, &[JOB, Reconciled, RAN], "job ready fields done"),
        (ONCE, &[JOB, Reconciled, RAN, Reconciled, Gone("job")], "job ready fields done"),
        (
            ONCE,
            &[JOB, Reconciled, RAN, Reconciled, Gone("job"), Spec("{job: false}")],
            "job ready leftover fields done",
        ),
        (BY_SECRET, &[JOB, Reconciled, RAN], "store ready fields, job ready fields done"),
    ];
    let describe = |report: Report| {
        let words = |record: &Value| {
            let keys = ["ready", "leftover", "fields", "done"].into_iter();
            let set = keys.filter(|key| !record[key].is_null() && record[key] != false);
            Vec::from_iter([record.field("name")].into_iter().chain(set)).join(" ")
        };
        Vec::from_iter(report.status.unwrap().list("/children").iter().map(words)).join(", ")
    };
    check(rows, |fixture| reported(fixture, describe));
}

#[test]
fn a_failure_that_no_status_shows_is_redacted_too() {
    let fixture = Fixture::new("", &[Spec("{login: true}"), Reconciled]);
    let failure = reported(&fixture, |mut report| {
        report.note_status_write(Err(ApiError::new(ApiErrorKind::Forbidden, "not for administrator")));
        report.status_failure.unwrap().message
    });
    assert!(failure.contains("not for [redacted]"), "{failure}");
}

#[test]
fn an_event_marks_a_change_and_a_fault_or_a_hook_sets_the_next_look() {
    const BROKEN: Given = Spec("{broken: x}");
    let rows: &[Row] = &[
        ("", &[], "events [Ready], retry Never, wake None"),
        ("", &[Reconciled], "events [], retry Never, wake None"),
        ("", &[Reconciled, BROKEN], "events [RenderFailed], retry Never, wake None"),
        ("", &[BROKEN, Reconciled], "events [], retry Never, wake None"),
        (
            "",
            &[BROKEN, Reconciled, Edit("app", "{metadata: {generation: 2}}")],
            "events [RenderFailed], retry Never, wake None",
        ),
        ("", &[Unreadable("Job", ApiErrorKind::Transient)], "events [], retry Soon, wake None"),
        (
            "children: {job: {hook: delete, timeout: 90s}}",
            &[JOB, Deleted, Reconciled],
            "events [], retry Never, wake Some(90s)",
        ),
    ];
    let describe = |Report { events, retry, wake_after, .. }| {
        let reasons = Vec::from_iter(events.iter().map(|event| event.reason.to_string())).join(" ");
        format!("events [{reasons}], retry {retry:?}, wake {wake_after:?}")
    };
    check(rows, |fixture| reported(fixture, describe));
}
