//! Makes children of the objects in a release that Helm has left. From then on they are applied, pruned and torn down
//! like any other.

use std::collections::BTreeSet;
use std::ops::ControlFlow::Continue;

use serde_json::json;

use super::facts::Facts;
use super::planned::{Flow, Plan, Progress};
use super::writes::{add_finalizer, need, request_writes};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::field_takeover;
use crate::model::helm_marks::RELEASE_NAME;
use crate::model::identity::ObjectRef;
use crate::model::json::JsonExt;
use crate::model::marks::{self, Mark};
use crate::model::names::check_name;
use crate::model::object::Object;
use crate::model::write::{Verb, Write};
use crate::project::Source;
use crate::reconcile::attempts::Action;
use crate::reconcile::backend::Freshness;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::desire::takeover_mark;
use crate::reconcile::observe::Takeover;
use crate::reconcile::placement::place;
use crate::reconcile::query::Query;
use crate::reconcile::render::encode_string_data;

/// What is left to do for one object of the release.
enum Claim {
    Nothing,
    Ask(Query),
    Write(Box<Action>),
    Failed(Blocker),
}

pub fn claim(plan: &mut Plan) -> Flow<Progress> {
    let facts = plan.facts;
    let mut queries = Vec::new();
    let mut actions = Vec::new();
    let mut failures = Vec::new();
    for source in &facts.setup.bundle().sources {
        let Some(takeover) = facts.observed.charts.takeovers.get(&source.name) else { continue };
        let mut seen = BTreeSet::new();
        let objects = takeover.deployed.revisions.iter().flat_map(|one| &one.objects).map(|one| &one.object);
        for object in objects.filter(|object| check_name(object.name()).is_ok() && seen.insert(object.id())) {
            match claim_one(facts, source, takeover, object) {
                Claim::Nothing => {}
                Claim::Ask(query) => queries.push(query),
                Claim::Write(action) => actions.push(*action),
                Claim::Failed(blocker) => failures.push(blocker),
            }
        }
        actions.extend(takeover.deployed.secrets.iter().filter_map(|secret| own_secret(facts, secret)));
    }
    need(queries)?;
    if !actions.is_empty() && add_finalizer(plan)? == Progress::Blocked {
        return Continue(Progress::Blocked);
    }
    let is_done = failures.is_empty() && actions.is_empty();
    plan.blockers.extend(failures);
    request_writes(plan, actions, |id| format!("take over {id}"))?;
    Continue(if is_done { Progress::Done } else { Progress::Blocked })
}

/// `given` is the object as the release has it.
fn claim_one(facts: Facts, source: &Source, takeover: &Takeover, given: &Object) -> Claim {
    let object = given.reference();
    let Facts { setup, observed, attempts, .. } = facts;
    let inventory = observed.inventory;
    let failed =
        |error: &ApiError| Claim::Failed(Blocker::request_failed(&format!("take over {}", object.id()), error));
    let scope = match inventory.scope(&object.kind) {
        None => return Claim::Ask(Query::Scope(object.kind)),
        Some(Err(error)) if error.kind == ApiErrorKind::NotServed => return Claim::Nothing,
        Some(Err(error)) => return failed(error),
        Some(Ok(scope)) => *scope,
    };
    // Whoever may write a Secret can forge a release, so it reaches no further than the chart does.
    let asked = object.namespace.as_deref().unwrap_or(&takeover.ownership.namespace);
    let may_cross = source.policies().any(|policy| policy.cross_namespace);
    let may_make = source.chart().is_some_and(|chart| setup.bundle().lets_chart_make(chart, &object.kind));
    let Some(namespace) = place(setup, observed.parent, Some(asked), scope, may_cross).ok().filter(|_| may_make) else {
        return Claim::Nothing;
    };
    match inventory.listing(&object.kind.group_kind()) {
        None => return Claim::Ask(Query::Children(object.kind, Freshness::Cached)),
        Some(Err(error)) => return failed(error),
        Some(Ok(())) => {}
    }
    let target = ObjectRef { namespace, ..object.clone() };
    let id = target.id();
    let live = match inventory.object(&id) {
        _ if inventory.is_known_absent(&id) || attempts.succeeded(&id, Verb::Delete) => return Claim::Nothing,
        Some(live) => live,
        None if attempts.was_read(&id) => {
            return failed(&ApiError::new(ApiErrorKind::Transient, "it could not be read"));
        }
        None => return Claim::Ask(Query::Object(target)),
    };
    let mut controllers = live.list("/metadata/ownerReferences").iter().filter(|owner| owner["controller"] == true);
    let is_anothers = controllers.any(|owner| owner["uid"] != observed.parent.uid());
    if Mark::read(live).is_some() || is_anothers || !takeover.ownership.holds(live) {
        return Claim::Nothing;
    }
    let mark = takeover_mark(setup, observed, source, live);
    let mut sent = given.clone();
    takeover.ownership.write(&mut sent);
    // Helm would have refused a Secret that this refuses.
    let _ = encode_string_data(sent.edit());
    let write = Write::edit(live, |object| {
        field_takeover::take_over(object, RELEASE_NAME, sent.value());
        mark.write(object, observed.parent);
    });
    write.map_or(Claim::Nothing, |write| Claim::Write(Box::new(Action::on(live, write))))
}

/// Helm's record of the release stays, so that Helm can take over again. It must go with the resource, or a later one
/// of the same name would not be installed.
fn own_secret(Facts { observed, .. }: Facts, secret: &Object) -> Option<Action> {
    let parent = observed.parent;
    let secret = observed.inventory.object(&secret.id()).unwrap_or(secret);
    if !marks::owner_uids(secret, parent).is_empty() || observed.inventory.is_known_absent(&secret.id()) {
        return None;
    }
    let owner =
        json!({"apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": parent.name(), "uid": parent.uid()});
    Write::edit(secret, |secret| secret["metadata"]["ownerReferences"] = json!([owner]))
        .map(|write| Action::on(secret, write))
}
