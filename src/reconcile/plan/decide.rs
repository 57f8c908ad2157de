//! The `update` and `adopt` policies, as one decision about one child.

use super::delete::{Purpose, delete, replacing_loses_volumes};
use super::outcome;
use super::state::{Conflict, Wait};
use crate::model::json::{JsonExt, is_within};
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::write::Write;
use crate::model::{list_order, managed_fields, marks};
use crate::project::Update;
use crate::reconcile::desire::DesiredObject;

/// Everything that the decision rests on.
pub struct Situation<'a> {
    pub parent: &'a Object,
    pub desired: &'a DesiredObject<'a>,
    pub live: Option<&'a Object>,
    /// The mark of `live`, if that is this parent's child.
    pub mark: Option<&'a Mark>,
    /// The child that had this name until just now.
    pub departed: Option<&'a Object>,
    /// [`managed_fields::fingerprint`] after yop's last apply.
    pub fingerprint: Option<&'a str>,
    /// The run that is known to have succeeded.
    pub done: Option<&'a str>,
    /// A run of this source has not finished yet.
    pub running: bool,
    /// [`list_order::hash`] after yop's last apply.
    pub order: Option<&'a str>,
    /// The resource that `live` was made for is another, and the server has said that it is gone.
    pub maker_is_gone: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    /// The live object is as it should be.
    Settled,
    /// It ran and was removed, and is not to run again.
    Spent,
    Wait(Wait),
    Conflict(Conflict),
    /// It could change only by being made anew, and that is not allowed.
    Immutable(NotReplaced),
    Write(Write),
    /// A write that undoes somebody's change.
    Repair(Write),
}

/// Why a child is not made anew, with the way out.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum NotReplaced {
    #[error("undo the change, or set `update: recreate` for this template to delete it and make it anew")]
    NotAsked,
    #[error("yop never deletes a child with `keep` or `prune: false`; undo the change, or delete it yourself")]
    Retained,
    #[error(
        "making it anew would delete its volumes; undo the change, and first apply `whenDeleted: Retain` by itself"
    )]
    LosesVolumes,
}

pub fn decide(situation: &Situation) -> Decision {
    let Situation { parent, desired, .. } = *situation;
    let Some(live) = situation.live else { return create(situation) };
    if let Some(conflict) = conflict(situation, live) {
        return Decision::Conflict(conflict);
    }
    if live.is_terminating() {
        return Decision::Wait(Wait::Terminating);
    }
    let applies_everything =
        matches!(desired.policy.update, Update::Apply | Update::Recreate) && desired.policy.ignore.is_empty();
    if !applies_everything && desired.lacks_values(live) {
        return store_values(situation, live);
    }
    let mark_only = || update_mark(situation, live);
    match desired.policy.update {
        Update::CreateOnly => mark_only().unwrap_or(Decision::Settled),
        // A resource that is made again under the same name has not had its predecessor's runs.
        Update::Once if situation.mark.is_some() && marks::is_of_predecessor(live, parent) => {
            let write = delete(live, parent, desired.retention, Purpose::Replace(&desired.rendered));
            write.map_or(Decision::Wait(Wait::Predecessor), Decision::Write)
        }
        Update::Once if live_run(situation, live) == desired.mark.run => mark_only().unwrap_or(Decision::Settled),
        Update::Once if situation.running => Decision::Wait(Wait::OwnRun),
        Update::Once => replace(situation, live),
        Update::Apply | Update::Recreate => {
            // Applying cannot remove a reference that yop does not own, such as one that a restore brought back.
            let has_wrong_owner =
                marks::owner_uids(live, parent).iter().any(|uid| !desired.mark.owned || *uid != parent.uid());
            let patch = if has_wrong_owner { mark_only() } else { None };
            patch.unwrap_or_else(|| apply(situation, live))
        }
    }
}

fn create(situation: &Situation) -> Decision {
    let Situation { parent, desired, .. } = *situation;
    match &desired.mark.run {
        Some(run) if situation.done == Some(run) => return Decision::Spent,
        Some(_) if situation.running => return Decision::Wait(Wait::EarlierRun),
        _ => {}
    }
    // A child that is made anew for a change keeps what was left to others, such as an autoscaler's replicas.
    let is_replaced = |old: &Object| {
        desired.policy.update == Update::Recreate
            && Mark::of(old, parent).is_some_and(|mark| mark.hash != desired.mark.hash)
    };
    let write = Write::Create(match situation.departed {
        Some(old) if is_replaced(old) => desired.marked_over(old, parent),
        _ => desired.marked(parent),
    });
    let was_deleted_by_someone = desired.mark.run.is_none() && situation.fingerprint.is_some();
    if was_deleted_by_someone { Decision::Repair(write) } else { Decision::Write(write) }
}

/// Why the live object cannot be taken for this child, if it cannot.
fn conflict(situation: &Situation, live: &Object) -> Option<Conflict> {
    let Situation { parent, desired, .. } = *situation;
    if let Some(mark) = situation.mark {
        return (desired.mark.hook && !mark.hook).then(|| Conflict::NotTheHooks(mark.source.clone()));
    }
    match Mark::read(live) {
        Some(_) if situation.maker_is_gone && desired.policy.adopt => {}
        Some((other, mark)) if other == parent.qualified() => return Some(Conflict::OtherBundle(mark.bundle)),
        Some((other, mark)) if mark.keep => {
            return Some(Conflict::KeptForOther { other: other.to_owned(), parent: parent.id().qualified() });
        }
        Some((other, _)) => return Some(Conflict::OtherParent(other.to_owned())),
        None => {}
    }
    match live.list("/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true) {
        // What the controller of another's kind has made for the parent is that controller's.
        Some(owner) if owner["uid"] == parent.uid() && desired.mark.bundle.is_none() => None,
        Some(owner) => {
            Some(Conflict::OtherController { kind: owner.field("kind").into(), name: owner.field("name").into() })
        }
        None if desired.policy.adopt || marks::is_handed_over(live, parent) || desired.is_helms_own(live) => None,
        None => Some(Conflict::Unmarked { parent: parent.id().qualified() }),
    }
}

/// Which run a live `once` child is. A Job that is being adopted counts as the wanted run if it does what is rendered,
/// or if only `onceKey` tells runs apart.
fn live_run(situation: &Situation, live: &Object) -> Option<String> {
    let desired = situation.desired;
    // A child that was taken over with Helm's release has a mark, but has yet to be compared with a rendering.
    let is_taken_over = |mark: &Mark| desired.chart.is_some() && mark.run.is_none() && mark.hash.is_empty();
    if let Some(mark) = situation.mark.filter(|mark| !is_taken_over(mark)) {
        return mark.run.clone();
    }
    let wanted = desired.mark.run.clone()?;
    let counts_as_wanted = desired.policy.once_key.is_some() || is_within(&desired.rendered["spec"], &live["spec"]);
    Some(if counts_as_wanted && desired.mark.chart_hook.is_none() { wanted } else { "adopted".to_owned() })
}

/// The patch that puts generated values into their store, and leaves the rest of it.
fn store_values(Situation { desired, .. }: &Situation, live: &Object) -> Decision {
    let write = Write::edit(live, |object| {
        for key in &desired.mark.keys {
            object["data"][key] = desired.rendered["data"][key].clone();
        }
    });
    write.map_or(Decision::Settled, Decision::Write)
}

/// The patch that brings the mark and the owner reference up to date, if they are not. The object's contents stay, and
/// so do the parts of the mark that describe them.
fn update_mark(situation: &Situation, live: &Object) -> Option<Decision> {
    let hash = situation.mark.map(|mark| mark.hash.clone()).unwrap_or_default();
    let mark = Mark { hash, run: live_run(situation, live), ..situation.desired.mark.clone() };
    Write::edit(live, |object| mark.write(object, situation.parent)).map(Decision::Write)
}

/// The decision once the rendering has proved to be valid, but not as a change to `live`.
pub fn decide_if_immutable(situation: &Situation, live: &Object) -> Decision {
    let desired = situation.desired;
    if desired.policy.update != Update::Recreate {
        Decision::Immutable(NotReplaced::NotAsked)
    } else if !Purpose::Replace(&desired.rendered).may_delete(desired.retention) {
        Decision::Immutable(NotReplaced::Retained)
    } else if replacing_loses_volumes(live, &desired.rendered) {
        Decision::Immutable(NotReplaced::LosesVolumes)
    } else {
        replace(situation, live)
    }
}

/// Deletes the live object to make room for the rendering, once it carries the wanted mark.
fn replace(situation: &Situation, live: &Object) -> Decision {
    let Situation { parent, desired, .. } = *situation;
    update_mark(situation, live).unwrap_or_else(|| {
        match delete(live, parent, desired.retention, Purpose::Replace(&desired.rendered)) {
            Some(write) => Decision::Write(write),
            None => Decision::Immutable(NotReplaced::Retained),
        }
    })
}

fn apply(situation: &Situation, live: &Object) -> Decision {
    let Situation { parent, desired, .. } = *situation;
    let ignore = &desired.policy.ignore;
    let has_wanted_mark = situation.mark == Some(&desired.mark);
    let is_untouched = has_wanted_mark
        && !marks::has_lost_owner(&desired.mark, live, parent)
        && situation.fingerprint == Some(&managed_fields::fingerprint(live, ignore))
        && !is_reordered(situation, live);
    if is_untouched && marks::has_labels(live, parent) {
        let stale = managed_fields::stale_co_owners(live, ignore);
        return if stale.is_empty() {
            Decision::Settled
        } else {
            Decision::Write(Write::remove_managers(live, &stale))
        };
    }
    let is_changed = situation.mark.is_some_and(|mark| mark.hash != desired.mark.hash);
    if is_changed && let Some(write) = outcome::note_doubt(desired, live, situation.fingerprint) {
        return Decision::Write(write);
    }
    let mut object = desired.marked_over(live, parent);
    object["metadata"]["uid"] = live.uid().into();
    // Where the body or the right to write rests on what was read, nothing may have changed since.
    if situation.mark.is_none() || !ignore.is_empty() || desired.mark.is_secret_store() {
        object["metadata"]["resourceVersion"] = live.resource_version().into();
    }
    let has_drifted = has_wanted_mark && !is_untouched && situation.fingerprint.is_some();
    if has_drifted { Decision::Repair(Write::Apply(object)) } else { Decision::Write(Write::Apply(object)) }
}

/// Whether somebody has changed the order of a list since yop's last apply.
fn is_reordered(situation: &Situation, live: &Object) -> bool {
    list_order::hash(&situation.desired.rendered, live).is_some_and(|order| Some(&*order) != situation.order)
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;
    use crate::project::{Policy, Prune};
    use crate::reconcile::desire::Draft;

    /// Decides the case that the words describe, and names the decision.
    fn outcome(case: &str) -> String {
        let has = |word: &str| case.split(' ').any(|one| one == word);
        let resource = |name: &str, uid: &str| {
            Object::from(
                json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": {"namespace": "n", "name": name, "uid": uid}}),
            )
        };
        let policies = [("create-only", Update::CreateOnly), ("recreate", Update::Recreate), ("once", Update::Once)];
        let update = policies.into_iter().find(|(word, _)| has(word)).map(|(_, update)| update).unwrap_or_default();
        let policy =
            Policy { update, adopt: has("adopt"), prune: has("no-prune").then_some(Prune::Never), ..Policy::default() };
        let render = |parent: &Object, name: &str, n: u32, keep: bool| {
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "n", "name": name}, "data": {"n": n}});
            DesiredObject::new(
                Draft { keep: Some(keep), ..Draft::new(object.into(), "t", std::borrow::Cow::Borrowed(&policy)) },
                parent,
                None,
                &[],
            )
        };
        let parent = resource("a", "uid");
        let mut desired = render(&parent, "c", if has("changed") { 2 } else { 1 }, has("keep") || has("newly-kept"));
        desired.mark.hook = has("hook");
        let maker = resource(if has("other-parent") { "b" } else { "a" }, if has("old-uid") { "old" } else { "uid" });
        let mut live = render(&maker, if has("copy") { "original" } else { "c" }, 1, has("keep")).marked(&maker);
        live["metadata"]["name"] = "c".into();
        let metadata = &mut live["metadata"];
        for (word, key, value) in [
            ("foreign", "annotations", json!({})),
            ("foreign", "ownerReferences", json!([])),
            ("copy", "ownerReferences", json!([])),
            ("unmarked", "annotations", json!({})),
            ("orphaned", "ownerReferences", json!([])),
            ("controlled", "ownerReferences", json!([{"controller": true, "uid": "x"}])),
            ("handed-over", "annotations", json!({marks::PARENT: "App.t.example.com/n/a"})),
            ("terminating", "deletionTimestamp", json!("now")),
        ] {
            if has(word) {
                metadata[key] = value;
            }
        }
        let fingerprint = if has("edited") { "other".to_owned() } else { managed_fields::fingerprint(&live, &[]) };
        let first_run = render(&parent, "c", 1, false).mark.run;
        let live = (!has("absent")).then_some(&live);
        let mark = live.and_then(|live| Mark::of(live, &parent));
        let situation = Situation {
            parent: &parent,
            desired: &desired,
            live,
            mark: mark.as_ref(),
            departed: None,
            fingerprint: (!has("no-status")).then_some(&fingerprint),
            done: first_run.as_deref().filter(|_| has("succeeded")),
            running: has("running"),
            order: None,
            maker_is_gone: has("maker-gone"),
        };
        let decision = match (decide(&situation), live) {
            (Decision::Write(Write::Apply(_)) | Decision::Repair(Write::Apply(_)), Some(live)) if has("refused") => {
                decide_if_immutable(&situation, live)
            }
            (decision, _) => decision,
        };
        match decision {
            Decision::Write(write) => write.verb().to_string(),
            Decision::Repair(write) => format!("repair by {}", write.verb()),
            other => format!("{other:?}").split('(').next().unwrap().to_lowercase(),
        }
    }

    #[test]
    fn each_policy_in_each_situation() {
        for (case, expected) in [
            ("absent no-status", "create"),
            ("absent", "repair by create"),
            ("", "settled"),
            ("no-status", "apply"),
            ("changed", "apply"),
            ("edited", "repair by apply"),
            ("orphaned", "repair by apply"),
            ("terminating", "wait"),
            ("old-uid", "patch"),
            ("newly-kept", "patch"),
            ("keep old-uid", "settled"),
            ("unmarked", "apply"),
            ("foreign", "conflict"),
            ("copy", "conflict"),
            ("foreign adopt", "apply"),
            ("foreign handed-over", "apply"),
            ("foreign controlled adopt", "conflict"),
            ("other-parent adopt", "conflict"),
            ("other-parent keep adopt", "conflict"),
            ("other-parent keep maker-gone", "conflict"),
            ("other-parent keep maker-gone adopt", "apply"),
            ("other-parent old-uid maker-gone adopt", "conflict"),
            ("once old-uid succeeded", "delete"),
            ("once old-uid no-prune", "wait"),
            ("changed refused", "immutable"),
            ("create-only absent", "repair by create"),
            ("create-only changed", "settled"),
            ("create-only edited", "settled"),
            ("create-only newly-kept", "patch"),
            ("create-only foreign", "conflict"),
            ("create-only foreign adopt", "patch"),
            ("recreate changed", "apply"),
            ("recreate changed refused", "delete"),
            ("recreate changed refused keep", "immutable"),
            ("recreate changed refused newly-kept", "patch"),
            ("recreate changed refused no-prune", "immutable"),
            ("recreate changed refused foreign", "conflict"),
            ("once absent", "create"),
            ("once absent succeeded", "spent"),
            ("once absent succeeded changed", "create"),
            ("once absent running", "wait"),
            ("once edited", "settled"),
            ("once changed running", "wait"),
            ("once changed", "delete"),
            ("once changed no-prune", "immutable"),
            ("once changed hook", "conflict"),
        ] {
            assert_eq!(outcome(case), expected, "{case}");
        }
    }
}
