use super::observed::Observed;
use super::secrets::Secrets;
use crate::model::api_error::ApiErrorKind;
use crate::model::object::Object;
use crate::model::redact::unquoted;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::fixture::Given::*;
use crate::reconcile::fixture::{Given, Row, check};
use crate::reconcile::render::InputValue;

fn messages<'a>(blockers: impl IntoIterator<Item = &'a Blocker>) -> String {
    Vec::from_iter(blockers.into_iter().map(|blocker| format!("{}: {}", blocker.reason, unquoted(&blocker.message))))
        .join("; ")
}

#[test]
fn the_phase_follows_from_the_parents_metadata() {
    const PAUSE: Given = Edit("app", "{metadata: {annotations: {yop.dev/paused: 'True'}}}");
    const SKIP: Given = Edit("app", "{metadata: {annotations: {yop.dev/skip-cleanup: 'true'}}}");
    let rows: &[Row] = &[
        ("", &[], "Active"),
        ("", &[PAUSE], "Paused"),
        ("", &[SKIP], "Active"),
        ("", &[Deleted], "Deleting(TearDown)"),
        ("", &[Deleted, PAUSE], "Deleting(Paused)"),
        ("", &[Deleted, PAUSE, SKIP], "Deleting(LetGo)"),
        ("", &[Deleted, Edit("app", "{metadata: {finalizers: [yop.dev/cleanup, orphan]}}")], "Deleting(LetGo)"),
        ("", &[Deleted, Edit("app", "{metadata: {finalizers: [other]}}")], "Deleting(WithoutFinalizer)"),
    ];
    check(rows, |fixture| fixture.observed(|observed| format!("{:?}", observed.phase)));
}

#[test]
fn a_kind_that_cannot_be_listed_blocks_only_who_may_have_children_of_it() {
    const HAS_JOB: Given = Spec("{job: true}");
    let forbidden = "Forbidden: cannot list Job.batch: no; `yopctl generate rbac` prints what the operator needs";
    let rows: &[Row] = &[
        ("", &[Unreadable("Job", ApiErrorKind::Forbidden)], ""),
        ("", &[HAS_JOB, Reconciled, Unreadable("Job", ApiErrorKind::Forbidden)], forbidden),
        ("", &[HAS_JOB, Reconciled, Unreadable("Job", ApiErrorKind::NotServed)], ""),
        ("", &[Unreadable("Job", ApiErrorKind::Transient)], "ApplyFailed: cannot list Job.batch: no"),
    ];
    check(rows, |fixture| fixture.observed(|observed| messages(&observed.unlisted)));
}

#[test]
fn an_input_is_read_or_says_why_not() {
    const SITE: Given = Made("{apiVersion: v1, kind: Service, metadata: {name: site, labels: {role: peer}}}");
    const OTHER: Given = Made("{apiVersion: v1, kind: Service, metadata: {name: other, labels: {role: peer}}}");
    let input = |settings: &str| format!("inputs: {{in: {{apiVersion: v1, kind: Service, {settings}}}}}");
    let rows: &[Row] = &[
        (&input("name: site"), &[SITE], "site"),
        (
            &input("name: site"),
            &[],
            "WaitingForInput: the input in, Service/site, does not exist; create it in the namespace home",
        ),
        (&input("name: site, optional: true"), &[], "absent"),
        (&input("name: '{{ spec.site | default(omit) }}'"), &[SITE], "absent"),
        (&input("selector: {matchLabels: {role: peer}}"), &[SITE, OTHER], "other site"),
        (
            &input("name: site, ready: [{path: $.spec, exists: true}]"),
            &[SITE],
            "WaitingForInput: the input in, Service/site, is not ready: $.spec exists true (found nothing)",
        ),
        (
            &input("name: site"),
            &[SITE, Unreadable("Service", ApiErrorKind::Transient)],
            "WaitingForInput: cannot read the input in: no",
        ),
        (&input("name: a/b"), &[], "RenderFailed: b/bundle.yaml:1: inputs.in: `a/b` is not a valid name"),
    ];
    let describe = |observed: &Observed| match &observed.inputs.values["in"] {
        InputValue::Missing => messages(observed.missing()),
        InputValue::Absent => "absent".to_owned(),
        InputValue::One(object) => object.name().to_owned(),
        InputValue::Many(objects) => Vec::from_iter(objects.iter().map(Object::name)).join(" "),
    };
    check(rows, |fixture| fixture.observed(describe));
}

#[test]
fn a_secret_is_drawn_only_if_it_has_never_existed() {
    const BUNDLE: &str = "secrets: {password: {length: 5, secretName: store}}";
    const CHILD: Given = Spec("{config: true}");
    let rows: &[Row] = &[
        (BUNDLE, &[], "drawn PLACE"),
        (BUNDLE, &[Reconciled, Edit("store", "{data: {password: b2xk}}")], "stored old"),
        (
            BUNDLE,
            &[Made("{apiVersion: v1, kind: Secret, metadata: {name: store}, data: {password: b2xk}}")],
            "foreign old",
        ),
        (BUNDLE, &[CHILD, Reconciled, Gone("store")], "lost"),
        (BUNDLE, &[CHILD, Reconciled, Edit("store", "{data: {password: null}}")], "lost"),
        (BUNDLE, &[Reconciled, Gone("store")], "drawn PLACE"),
        (BUNDLE, &[Unreadable("ConfigMap", ApiErrorKind::Transient)], "not read"),
    ];
    let describe = |observed: &Observed| {
        let Secrets { values, stores, missing, .. } = &observed.secrets;
        match stores.values().next() {
            Some(store) if store.has_unsaved_value => format!("drawn {}", values["password"]),
            Some(store) if store.is_foreign => format!("foreign {}", values["password"]),
            Some(_) => format!("stored {}", values["password"]),
            None if missing.iter().any(Blocker::is_stalled) => "lost".to_owned(),
            None => "not read".to_owned(),
        }
    };
    check(rows, |fixture| fixture.observed(describe));
}
