//! The child policies, as one decision.

use serde_json::{Value, json};

use super::desired::Desired;
use super::removal::{Purpose, delete, replacing_loses_volumes};
use crate::model::marks::Mark;
use crate::model::object::{Object, is_within, take};
use crate::model::write::{Write, edit};
use crate::model::{managed_fields, marks};
use crate::project::{Source, Update};

/// Everything that the decision about one child rests on.
pub struct Situation<'a> {
    pub parent: &'a Value,
    pub template: &'a Source,
    pub desired: &'a Desired,
    pub live: Option<&'a Value>,
    /// The child that had this name until just now.
    pub departed: Option<&'a Value>,
    /// [`managed_fields::fingerprint`] after yop's last apply.
    pub fingerprint: Option<&'a str>,
    /// The run that is recorded as having succeeded.
    pub done: Option<&'a str>,
    /// A run of this template has not finished yet.
    pub running: bool,
    /// The server has just refused to apply this rendering because it changes an immutable field.
    pub refused: bool,
    /// The server has just found this rendering valid as a new object.
    pub valid_as_new: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    /// The live object is as it should be.
    Settled,
    /// It ran and was removed, and is not to run again.
    Spent,
    Wait(&'static str),
    /// Somebody else's object is in the way. The text says whose, and the way out.
    Conflict(String),
    /// An immutable field changed, and the policy does not allow making the child anew.
    Immutable(&'static str),
    Write(Write),
    /// A write that undoes somebody's change.
    Repair(Write),
}

pub fn decide(situation: &Situation) -> Decision {
    let Situation { parent, template, desired, .. } = *situation;
    let Some(live) = situation.live else { return absent(situation) };
    let mark = Mark::of(live, parent);
    if let Some(conflict) = mark.is_none().then(|| conflict(live, parent, template)).flatten() {
        return Decision::Conflict(conflict);
    }
    if let Some(other) = mark.as_ref().filter(|mark| desired.mark.hook && !mark.hook) {
        return Decision::Conflict(format!(
            "is a child of the template {}; a hook must make its own objects",
            other.template
        ));
    }
    if live.is_terminating() {
        return Decision::Wait("is being deleted, and will be made anew once it is gone");
    }
    // An object that is not applied in full keeps the parts of its mark that describe its contents.
    let (hash, run) =
        mark.clone().map_or_else(|| (String::new(), adopted_run(situation, live)), |mark| (mark.hash, mark.run));
    let remark = || {
        edit(live, |object| Mark { hash, run: run.clone(), ..desired.mark.clone() }.write(object, parent))
            .map(Decision::Write)
    };
    let replace = |refusal| {
        delete(live, parent, Purpose::Replace(&desired.object)).map_or(Decision::Immutable(refusal), Decision::Write)
    };
    const PROTECTED: &str =
        "yop never deletes a child with `keep` or `prune: false`; undo the change, or delete it yourself";
    match template.update {
        Update::CreateOnly => remark().unwrap_or(Decision::Settled),
        Update::Once if run == desired.mark.run => remark().unwrap_or(Decision::Settled),
        Update::Once if situation.running => Decision::Wait("is still running; the new run starts when it ends"),
        Update::Once => remark().unwrap_or_else(|| replace(PROTECTED)),
        Update::Apply if situation.refused => Decision::Immutable(
            "undo the change, or set `update: recreate` for this template to delete it and make it anew",
        ),
        Update::Recreate if situation.refused && (desired.mark.keep || desired.mark.retain) => {
            Decision::Immutable(PROTECTED)
        }
        Update::Recreate if situation.refused && replacing_loses_volumes(live, &desired.object) => Decision::Immutable(
            "making it anew would delete its volumes; undo the change, and first apply `whenDeleted: Retain` by itself",
        ),
        Update::Recreate if situation.refused && !situation.valid_as_new => {
            Decision::Write(Write::Probe(desired.object.clone()))
        }
        Update::Recreate if situation.refused => remark().unwrap_or_else(|| replace(PROTECTED)),
        Update::Apply | Update::Recreate => {
            // Applying cannot remove a reference that yop does not own, such as one that a restore brought back.
            let wrong_owner =
                marks::owner_uids(live, parent).iter().any(|uid| !desired.mark.owned || *uid != parent.uid());
            wrong_owner.then(remark).flatten().unwrap_or_else(|| update(situation, live, mark.as_ref()))
        }
    }
}

/// A Job that is taken over stands for the wanted run if it does what is rendered, or if only `onceKey` tells runs apart.
fn adopted_run(Situation { template, desired, .. }: &Situation, live: &Value) -> Option<String> {
    let stands_for_it = template.once_key.is_some() || is_within(&desired.object["spec"], &live["spec"]);
    desired.mark.run.clone().map(|run| if stands_for_it { run } else { "adopted".to_owned() })
}

fn absent(situation: &Situation) -> Decision {
    let Situation { parent, template, desired, .. } = *situation;
    // A child that is made anew for a change keeps what was left to others, such as an autoscaler's replicas.
    let is_replaced = |old: &&Value| {
        template.update == Update::Recreate && Mark::of(old, parent).is_some_and(|mark| mark.hash != desired.mark.hash)
    };
    let replaced = situation.departed.filter(is_replaced);
    let create =
        Write::Create(replaced.map_or_else(|| desired.object.clone(), |old| desired.over(old, &template.ignore)));
    match &desired.mark.run {
        Some(run) if situation.done == Some(run) => Decision::Spent,
        Some(_) if situation.running => Decision::Wait("starts when the earlier run of its template ends"),
        None if situation.fingerprint.is_some() => Decision::Repair(create),
        _ => Decision::Write(create),
    }
}

/// Why an object without this parent's mark cannot be taken, if it cannot.
fn conflict(live: &Value, parent: &Value, template: &Source) -> Option<String> {
    let identity = parent.id().qualified();
    let controller = live.list("/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true);
    let way_out = "rename one of the two, or delete it";
    match (Mark::read(live), controller) {
        (Some((other, _)), _) => Some(format!("belongs to {other}; {way_out}")),
        (_, Some(owner)) if owner["uid"] == parent.uid() => None,
        (_, Some(owner)) => {
            Some(format!("is controlled by {}/{}; {way_out}", owner.field("kind"), owner.field("name")))
        }
        _ if template.adopt => None,
        _ if marks::is_handed_over(live, parent) => None,
        _ => Some(format!(
            "already exists and was not made for this resource; {way_out}, set `adopt: true` for its template, or hand it over with the annotation {}={identity}",
            marks::PARENT
        )),
    }
}

fn update(situation: &Situation, live: &Value, mark: Option<&Mark>) -> Decision {
    let Situation { parent, template, desired, .. } = *situation;
    let same_rendering = mark == Some(&desired.mark);
    let has_owner = !desired.mark.owned || !marks::owner_uids(live, parent).is_empty();
    if same_rendering
        && has_owner
        && situation.fingerprint == Some(&managed_fields::fingerprint(live, &template.ignore))
    {
        let stale = managed_fields::stale_co_owners(live, &template.ignore);
        let removals =
            stale.iter().rev().map(|index| json!({"op": "remove", "path": format!("/metadata/managedFields/{index}")}));
        return if stale.is_empty() { Decision::Settled } else { Decision::Write(Write::guarded(live, removals)) };
    }
    if let Some(write) = leave_rolling_update(live, &desired.object) {
        return Decision::Write(write);
    }
    let mut object = desired.over(live, &template.ignore);
    object["metadata"]["uid"] = live.uid().into();
    // Where the body or the right to write rests on what was read, nothing may have changed since.
    if mark.is_none() || !template.ignore.is_empty() || desired.mark.is_vault() {
        object["metadata"]["resourceVersion"] = live.resource_version().into();
    }
    let drifted = same_rendering && situation.fingerprint.is_some();
    if drifted { Decision::Repair(Write::Apply(object)) } else { Decision::Write(Write::Apply(object)) }
}

/// The server defaults `rollingUpdate` and then refuses it beside any other strategy. Apply cannot remove it.
fn leave_rolling_update(live: &Value, desired: &Value) -> Option<Write> {
    let key = [("Deployment", "strategy"), ("StatefulSet", "updateStrategy")]
        .into_iter()
        .find(|(kind, _)| live.is("apps", kind))?
        .1;
    let wanted = desired["spec"][key]["type"].as_str().filter(|wanted| *wanted != "RollingUpdate")?;
    edit(live, |object| {
        if take(object, &format!("/spec/{key}"), "rollingUpdate").is_some() {
            object["spec"][key]["type"] = wanted.into();
        }
    })
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::reconcile::plan::desired::Retention;

    /// Decides the case that the words describe, and names the decision.
    fn outcome(case: &str) -> String {
        let has = |word: &str| case.split(' ').any(|one| one == word);
        let resource = |name: &str, uid: &str| json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": {"namespace": "n", "name": name, "uid": uid}});
        let policies = [("create-only", Update::CreateOnly), ("recreate", Update::Recreate), ("once", Update::Once)];
        let update = policies.into_iter().find(|(word, _)| has(word)).map(|(_, update)| update).unwrap_or_default();
        let template =
            Source { update, adopt: has("adopt"), prune: has("no-prune").then_some(false), ..Source::default() };
        let render = |parent: &Value, name: &str, n: u32, keep: bool| {
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "n", "name": name}, "data": {"n": n}});
            Desired::new(object, parent, &template, Retention { keep: Some(keep), ..Retention::default() })
        };
        let parent = resource("a", "uid");
        let mut desired = render(&parent, "c", if has("changed") { 2 } else { 1 }, has("keep") || has("newly-kept"));
        desired.mark.hook = has("hook");
        let maker = resource(if has("other-parent") { "b" } else { "a" }, if has("old-uid") { "old" } else { "uid" });
        let mut live = render(&maker, if has("copy") { "original" } else { "c" }, 1, has("keep")).object;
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
        let decision = decide(&Situation {
            parent: &parent,
            template: &template,
            desired: &desired,
            live: (!has("absent")).then_some(&live),
            departed: None,
            fingerprint: (!has("no-status")).then_some(&fingerprint),
            done: first_run.as_deref().filter(|_| has("succeeded")),
            running: has("running"),
            refused: has("refused"),
            valid_as_new: has("valid"),
        });
        match decision {
            Decision::Write(write) => write.verb().to_owned(),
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
            ("changed refused", "immutable"),
            ("create-only absent", "repair by create"),
            ("create-only changed", "settled"),
            ("create-only edited", "settled"),
            ("create-only newly-kept", "patch"),
            ("create-only foreign", "conflict"),
            ("create-only foreign adopt", "patch"),
            ("recreate changed", "apply"),
            ("recreate changed refused", "probe"),
            ("recreate changed refused valid", "delete"),
            ("recreate changed refused valid keep", "immutable"),
            ("recreate changed refused valid newly-kept", "immutable"),
            ("recreate changed refused valid no-prune", "immutable"),
            ("recreate changed refused valid foreign", "conflict"),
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
