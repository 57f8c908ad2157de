//! For a survey: what the newest release would do to a resource.

use std::collections::BTreeSet;

use serde_json::Value;

use super::facts::Facts;
use super::planned::{Plan, PlannedChild};
use crate::model::hash::digest;
use crate::model::json::{encode, take};
use crate::model::marks::{self, Mark};
use crate::model::object::Object;
use crate::model::record::Record;
use crate::model::standing::Baseline;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::desire::{DesiredObject, Retention, Unwanted};

/// Why the release cannot be rendered for this resource, if it cannot.
pub fn fault<'a>(plan: &'a Plan) -> Option<&'a Blocker> {
    let observed = plan.facts.observed;
    observed.unlisted.iter().chain(observed.missing()).chain(plan.failures.iter().map(|(_, blocker)| blocker)).next()
}

/// Whether it would write to a child for any other cause than drift, or might. `records` are those in status.
pub fn has_any(plan: &Plan, records: &[Record]) -> bool {
    let in_service = BTreeSet::from_iter(records.iter().filter(|one| !one.leftover).map(|one| one.reference().id()));
    let changes =
        |PlannedChild { desired, state }: &PlannedChild| match plan.facts.observed.inventory.child(&desired.id) {
            _ if state.is_applied() => false,
            Some(live) if is_own_store(plan, desired) => {
                let settings = |mark: &Mark| Mark { hash: String::new(), keys: Vec::new(), ..mark.clone() };
                has_new_values(desired, Some(live.object)) || settings(live.mark) != settings(&desired.mark)
            }
            Some(live) => *live.mark != desired.mark,
            None => true,
        };
    let is_dropped = |Unwanted { child, retention, new_mark, .. }: &Unwanted| {
        let goes = matches!(retention, Retention::Prunable | Retention::UntilItEnds);
        (goes || new_mark.is_some()) && in_service.contains(child.id)
    };
    !plan.facts.observed.has_all_variables
        || fault(plan).is_some()
        || plan.children.values().any(changes)
        || plan.facts.desired.unwanted.iter().any(is_dropped)
}

/// Whether it is a secret store that no source renders.
fn is_own_store(plan: &Plan, desired: &DesiredObject) -> bool {
    desired.mark.is_secret_store() && plan.facts.setup.bundle().source(&desired.mark.source).is_none()
}

/// The record of a chart's release is no value. It follows the chart's files, even if they render the same.
fn has_new_values(store: &DesiredObject, live: Option<&Object>) -> bool {
    let mut keys = store.mark.keys.iter().filter(|key| !key.starts_with(marks::RELEASE_KEY));
    keys.any(|key| live.is_none_or(|live| live["data"][key] != store.rendered["data"][key]))
}

/// `None` if there is no input, and while the release lacks something that it reads. Supplying that must not let it in
/// everywhere at once.
///
/// Status has more readers than a Secret. So each hash takes in the UID of what it is about, and cannot be used to test
/// guesses.
pub fn baseline(plan: &Plan) -> Option<Baseline> {
    let Facts { setup, observed, desired, .. } = plan.facts;
    // A later source may fail only because the children that it reads are yet to be made.
    let is_first = |name: &str| setup.bundle().source(name).is_some_and(|source| source.after.is_empty());
    let has_failed = plan.failures.iter().any(|(source, _)| is_first(source));
    let has_inputs = !observed.lookups.is_empty() && observed.lookups.values().all(Result::is_ok);
    if has_failed || !has_inputs || !observed.has_all_variables {
        return None;
    }
    // What the resource wants itself is no input, even if another resource makes it first.
    let found = observed.lookups.values().flatten().flatten();
    let inputs = Vec::from_iter(found.filter(|object| !desired.objects.contains_key(&object.id())));
    let hash_inputs = |part: fn(&Object) -> Value| digest(encode(&Vec::from_iter(inputs.iter().copied().map(part))));

    // What is drawn and not stored is drawn anew each time, so such a rendering cannot show whether a change matters.
    let is_volatile = desired.objects.values().any(|one| has_new_values(one, observed.inventory.object(&one.id)))
        || desired.releases.values().any(|release| release.has_read_time);
    let wanted = desired.objects.values().filter(|one| !is_own_store(plan, one));
    let hashes = wanted.map(|one| {
        (one.id.qualified(), observed.inventory.child(&one.id).map(|live| (live.object.uid(), &one.mark.hash)))
    });
    let metadata = ["labels", "annotations"].map(|key| &observed.parent["metadata"][key]);
    Some(Baseline {
        metadata: digest(encode(&metadata)),
        inputs: hash_inputs(contents),
        rendering: if is_volatile { hash_inputs(settings) } else { digest(encode(&Vec::from_iter(hashes))) },
    })
}

fn contents(input: &Object) -> Value {
    let mut value = input.value().clone();
    take(&mut value, "/metadata", "resourceVersion");
    take(&mut value, "/metadata", "managedFields");
    value
}

/// An input's spec or data, without what may change by itself.
fn settings(input: &Object) -> Value {
    let mut value = input.value().clone();
    take(&mut value, "", "status");
    value["metadata"] = input.uid().into();
    value
}
