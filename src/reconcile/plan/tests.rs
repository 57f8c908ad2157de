use super::state::ChildState;
use crate::model::api_error::ApiErrorKind;
use crate::reconcile::attempts::Action;
use crate::reconcile::fixture::Given::*;
use crate::reconcile::fixture::{FAILED, Fixture, Given, Row, SUCCEEDED, check};

/// The next writes, or if there are none, the blockers and the children that wait.
fn next(fixture: &Fixture) -> String {
    fixture.planned(|plan, actions| {
        let write = |action: &Action| format!("{} {}", action.write.verb(), action.target.name);
        let mut parts: Vec<String> = actions.iter().map(write).collect();
        if parts.is_empty() {
            parts.extend(plan.blockers.iter().map(|blocker| blocker.reason.to_string()));
            parts.extend(plan.in_order().filter_map(|child| match &child.state {
                ChildState::Waiting(wait) => Some(format!("{} {wait}", child.desired.id.name())),
                _ => None,
            }));
        }
        parts.join(", ")
    })
}

const CONFIG: Given = Spec("{config: true}");
const NO_CONFIG: Given = Spec("{config: false}");
const PAUSE: Given = Edit("app", "{metadata: {annotations: {yop.dev/paused: 'true'}}}");

#[test]
fn children_are_written_in_order_and_only_when_all_is_well() {
    const AFTER: &str = "children: {config: {after: [job]}}";
    const BOTH: Given = Spec("{config: true, job: true}");
    const FINALIZER: Given = Edit("app", "{metadata: {finalizers: [yop.dev/cleanup]}}");
    let rows: &[Row] = &[
        ("", &[BOTH], "create config, create job"),
        ("", &[BOTH, Reconciled], ""),
        ("", &[BOTH, Reconciled, Spec("{v: 2}")], "apply config"),
        ("", &[BOTH, Reconciled, Gone("config")], "create config"),
        ("", &[CONFIG, Spec("{broken: x}")], "RenderFailed, config is not applied while a template fails"),
        ("", &[CONFIG, PAUSE], "config is not as rendered, and the resource is paused"),
        (AFTER, &[BOTH], "patch app"),
        (AFTER, &[BOTH, FINALIZER], "create job"),
        (AFTER, &[BOTH, Reconciled], ""),
        (AFTER, &[BOTH, Reconciled, Preview], "create config"),
        (AFTER, &[BOTH, Reconciled, Edit("job", SUCCEEDED)], "create config"),
        ("secrets: {password: {secretName: store}}", &[CONFIG], "create store"),
        (
            "childDefaults: {crossNamespace: true}",
            &[Spec("{room: true, claim: true, at: room}"), FINALIZER],
            "create room",
        ),
        ("", &[CONFIG, Reconciled, FINALIZER], "patch app"),
    ];
    check(rows, next);
}

#[test]
fn a_run_that_has_succeeded_is_not_repeated_whenever_its_deletion_is_reported() {
    const KEYED: &str = "children: {job: {update: once, onceKey: '{{ spec.v }}'}}";
    const DONE: Given = Edit("job", SUCCEEDED);
    const FIRST: Given = Spec("{job: true, v: 1}");
    const SECOND: Given = Spec("{v: 2}");
    const LATE: Given = GoneUnseen("job");
    let rows: &[Row] = &[
        (KEYED, &[FIRST, Reconciled, DONE, Gone("job")], "create job"),
        (KEYED, &[FIRST, Reconciled, DONE, LATE], ""),
        (KEYED, &[FIRST, Reconciled, DONE, LATE, SECOND], "create job"),
        (KEYED, &[FIRST, Reconciled, DONE, LATE, SECOND, Reconciled, DONE, Reconciled, Gone("job")], ""),
    ];
    check(rows, next);
}

#[test]
fn a_prune_needs_a_whole_result_and_a_retention_that_allows_it() {
    const ONCE: &str = "children: {job: {update: once}}";
    let rows: &[Row] = &[
        ("", &[CONFIG, Reconciled, NO_CONFIG], "delete config"),
        ("", &[CONFIG, Reconciled, NO_CONFIG, Spec("{job: true}")], "create job"),
        ("", &[CONFIG, Reconciled, NO_CONFIG, Spec("{broken: x}")], "RenderFailed"),
        ("", &[CONFIG, Reconciled, NO_CONFIG, PAUSE], ""),
        ("", &[CONFIG, Reconciled, NO_CONFIG, Unreadable("Job", ApiErrorKind::Transient)], "ApplyFailed"),
        ("children: {login: {after: [job]}}", &[Spec("{config: true, job: true}"), Reconciled, NO_CONFIG], ""),
        ("childDefaults: {prune: false}", &[CONFIG, Reconciled, NO_CONFIG], ""),
        ("childDefaults: {keep: '{{ not spec.config }}'}", &[CONFIG, Reconciled, NO_CONFIG], "patch config"),
        (ONCE, &[Spec("{job: true}"), Reconciled, Spec("{job: false}")], ""),
        (ONCE, &[Spec("{job: true}"), Reconciled, Spec("{job: false}"), Edit("job", SUCCEEDED)], "delete job"),
    ];
    check(rows, next);
}

#[test]
fn a_teardown_keeps_first_then_deletes_in_reverse_and_then_lets_go() {
    const AFTER: &str = "children: {reader: {after: [config]}}";
    const BOTH: Given = Spec("{config: true, reader: true}");
    const LATE_KEEP: &str =
        "secrets: {password: {secretName: store}}\nchildren: {config: {keep: '{{ spec.v is defined }}'}}";
    const BY_INPUT: &str = "
inputs: {policy: {apiVersion: v1, kind: Service, name: policy, optional: true}}
children: {config: {keep: '{{ inputs.policy is not none }}'}}";
    const NO_OWNER: &str = "{metadata: {ownerReferences: null}}";
    let rows: &[Row] = &[
        (AFTER, &[BOTH, Reconciled, Deleted], "delete reader"),
        (AFTER, &[BOTH, Reconciled, Deleted, Spec("{broken: x}"), Gone("reader")], "delete config"),
        (AFTER, &[BOTH, Reconciled, Deleted, Gone("reader"), Gone("config")], "patch app"),
        (AFTER, &[BOTH, Reconciled, Deleted, Edit("reader", "{metadata: {deletionTimestamp: now}}")], "Deleting"),
        (AFTER, &[BOTH, Reconciled, Deleted, PAUSE], "Deleting"),
        (AFTER, &[BOTH, Reconciled, Deleted, Unreadable("Job", ApiErrorKind::Transient)], "ApplyFailed"),
        (AFTER, &[BOTH, Reconciled, Deleted, Edit("reader", NO_OWNER)], "delete config"),
        (AFTER, &[BOTH, Reconciled, Deleted, Edit("reader", NO_OWNER), Edit("config", NO_OWNER)], "patch app"),
        (LATE_KEEP, &[CONFIG, Reconciled, Spec("{v: 2}"), Deleted], "patch store"),
        (BY_INPUT, &[CONFIG, Reconciled, Deleted], "delete config"),
        (BY_INPUT, &[CONFIG, Reconciled, Deleted, Unreadable("Service", ApiErrorKind::Transient)], "WaitingForInput"),
    ];
    check(rows, next);
}

#[test]
fn hooks_run_in_order_before_any_child_goes() {
    const HOOK: &str = "children: {job: {hook: delete}}";
    const CONTINUE: &str = "children: {job: {hook: delete, onFailure: continue}}";
    const TWO: &str = "children: {job: {hook: delete}, login: {hook: delete, after: [job]}}";
    const ALL: Given = Spec("{config: true, job: true, login: true}");
    const LONG_AGO: Given = Edit("job", "{metadata: {creationTimestamp: '1960-01-01T00:00:00Z'}}");
    const DELETED_LONG_AGO: Given = Edit("app", "{metadata: {deletionTimestamp: '1960-01-01T00:00:00Z'}}");
    const RECORDED: Given =
        Edit("app", "{metadata: {annotations: {yop.dev/hooks-done: 00000000-0000-0000-0000-000000000000}}}");
    let rows: &[Row] = &[
        (HOOK, &[ALL, Reconciled, Deleted], "create job"),
        (HOOK, &[ALL, Reconciled, Deleted, Reconciled], ""),
        (HOOK, &[ALL, Reconciled, Deleted, Reconciled, Edit("job", SUCCEEDED)], "patch app"),
        (HOOK, &[ALL, Reconciled, Deleted, Reconciled, RECORDED], "delete job"),
        // A hook that holds the deletion may do so only because its namespace is going, which a probe finds out.
        (HOOK, &[ALL, Reconciled, Deleted, Reconciled, Edit("job", FAILED)], "probe yop-probe"),
        (HOOK, &[ALL, Reconciled, Deleted, Reconciled, LONG_AGO], "probe yop-probe"),
        (CONTINUE, &[ALL, Reconciled, Deleted, Reconciled, Edit("job", FAILED)], "patch app"),
        (CONTINUE, &[ALL, Reconciled, Deleted, Reconciled, LONG_AGO], "patch app"),
        (CONTINUE, &[ALL, Reconciled, Deleted, DELETED_LONG_AGO], "create job"),
        (CONTINUE, &[ALL, Reconciled, Deleted, Reconciled, DELETED_LONG_AGO], ""),
        (CONTINUE, &[ALL, Reconciled, Deleted, Reconciled, Spec("{job: false}")], "Progressing"),
        (TWO, &[ALL, Reconciled, Deleted], "create job"),
        (TWO, &[ALL, Reconciled, Deleted, Preview], "create login, create job"),
        (TWO, &[ALL, Reconciled, Deleted, Reconciled, Edit("job", SUCCEEDED)], "create login"),
    ];
    check(rows, next);
}
