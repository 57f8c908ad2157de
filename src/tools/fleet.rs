//! For `yopctl status KIND`: many resources, summed up. `-o json` prints a [`Summary`], so users' scripts read its
//! fields.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::diff::without_identity;
use crate::model::identity::{ObjectId, ObjectKey};
use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::model::standing::{Holdup, Standing};
use crate::model::{kinds, marks};
use crate::reconcile::{EventReason, Reason};

/// In the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Stalled,
    Progressing,
    /// yop has written no status for its present generation.
    Unknown,
    Deleting,
    Paused,
    Ready,
    Finished,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The little that is kept of one resource.
pub struct Entry {
    id: ObjectId,
    uid: String,
    state: State,
    /// The reason and the message of Ready, if that is not true. Else its drift, if it is held.
    trouble: Option<(String, String)>,
    standing: Option<Standing>,
}

/// An event that tells how a parent of another's kind fares with one bundle.
pub struct Bulletin {
    uid: String,
    bundle: String,
    state: State,
    reason: String,
    message: String,
}

#[derive(Serialize)]
pub struct Summary {
    pub total: usize,
    pub states: BTreeMap<State, usize>,
    /// How many resources have each revision, with `none` for those that have none yet. It is empty if the kind has no
    /// `rollout`.
    pub revisions: BTreeMap<String, usize>,
    pub rollout: Option<Progress>,
    /// The worst first, and then the most common.
    pub troubles: Vec<Trouble>,
}

/// Resources that are in trouble for the same cause.
#[derive(Serialize)]
pub struct Trouble {
    pub state: State,
    pub reason: String,
    /// The first resource's message.
    pub message: String,
    /// As `namespace/name`.
    pub resources: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub revision: String,
    /// A resource whose failure has halted it.
    pub halted_by: Option<String>,
    pub steps: Vec<StepProgress>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepProgress {
    pub step: usize,
    pub updated: usize,
    pub unavailable: usize,
    pub held: usize,
    /// As `namespace/name`, in the order of their turns.
    pub held_resources: Vec<String>,
    #[serde(skip)]
    pub holdup: Option<Holdup>,
}

impl Entry {
    pub fn of(resource: &Object) -> Self {
        let ready = resource.condition("Ready");
        let is_yops = resource["status"]["children"].is_array();
        let is_current = is_yops && ready["observedGeneration"].as_i64() == resource.generation();
        let state = match is_current {
            true if resource.condition("Stalled")["status"] == "True" => State::Stalled,
            _ if resource.is_terminating() => State::Deleting,
            _ if marks::is_finished(resource) => State::Finished,
            false => State::Unknown,
            true if marks::is_set(resource, marks::PAUSED) => State::Paused,
            true if ready["status"] == "True" => State::Ready,
            true => State::Progressing,
        };
        let standing = Standing::of(resource);
        let trouble = if state == State::Finished || (kinds::is_builtin(&resource.kind()) && !is_yops) {
            None
        } else if !is_current {
            Some(("NotSeen".into(), "no status tells of its latest change; is the operator running?".into()))
        } else if ready["status"] != "True" {
            Some((ready.field("reason").into(), ready.field("message").into()))
        } else {
            let has_drifted = standing.iter().flat_map(|standing| &standing.held).any(|held| held.drifted);
            let message = "a child has drifted, and is not repaired while the resource is held";
            has_drifted.then(|| (EventReason::DriftHeld.to_string(), message.into()))
        };
        let takes_part = state != State::Finished && !resource.is_terminating();
        let standing = standing.filter(|standing| takes_part && standing.step > 0);
        Self { id: resource.id(), uid: resource.uid().to_owned(), state, trouble, standing }
    }

    fn key(&self) -> String {
        ObjectKey::new(self.id.namespace(), self.id.name()).to_string()
    }
}

impl Bulletin {
    /// `None` for an event that tells of something else, such as a prune.
    pub fn of(event: &Object) -> Option<Self> {
        let reason = event.field("reason");
        let state = match serde_json::from_value::<Reason>(reason.into()) {
            Ok(_) if event["type"] == "Warning" => State::Stalled,
            Ok(_) => State::Progressing,
            Err(_) if reason == EventReason::Ready.to_string() => State::Ready,
            Err(_) => return None,
        };
        Some(Self {
            uid: event.text("/involvedObject/uid").to_owned(),
            bundle: event.label(marks::BUNDLE)?.to_owned(),
            state,
            reason: reason.to_owned(),
            message: event.field("message").to_owned(),
        })
    }
}

impl Summary {
    /// Of the `bulletins` for one resource, the later come last.
    pub fn of(entries: &[&Entry], bulletins: &[&Bulletin]) -> Self {
        let mut latest = BTreeMap::<&str, BTreeMap<&str, &Bulletin>>::new();
        for bulletin in bulletins {
            latest.entry(&bulletin.uid).or_default().insert(&bulletin.bundle, bulletin);
        }
        let mut states = BTreeMap::new();
        let mut troubles = BTreeMap::new();
        for entry in entries {
            let bulletins = latest.get(&*entry.uid).filter(|_| entry.state == State::Unknown);
            let (state, trouble) = match bulletins.and_then(|all| all.values().min_by_key(|one| one.state)) {
                Some(worst) => {
                    (worst.state, Some((&worst.reason, &worst.message)).filter(|_| worst.state != State::Ready))
                }
                None => (entry.state, entry.trouble.as_ref().map(|(reason, message)| (reason, message))),
            };
            *states.entry(state).or_default() += 1;
            if let Some((reason, message)) = trouble {
                let first =
                    || Trouble { state, reason: reason.clone(), message: message.clone(), resources: Vec::new() };
                let alike = troubles.entry((state, reason, likeness(message, &entry.id))).or_insert_with(first);
                alike.resources.push(entry.key());
            }
        }
        let mut troubles = Vec::from_iter(troubles.into_values());
        troubles.sort_by_key(|trouble| (trouble.state, Reverse(trouble.resources.len())));
        let mut revisions = BTreeMap::new();
        for standing in entries.iter().filter_map(|entry| entry.standing.as_ref()) {
            *revisions.entry(standing.revision.clone().unwrap_or_else(|| "none".to_owned())).or_default() += 1;
        }
        Self { total: entries.len(), states, revisions, rollout: progress(entries), troubles }
    }
}

/// What is the same for messages that differ only in their resource's name and namespace, and in numbers.
pub fn likeness(message: &str, id: &ObjectId) -> String {
    without_identity(message, id).replace(|c: char| c.is_ascii_digit(), "")
}

fn progress(entries: &[&Entry]) -> Option<Progress> {
    let members = Vec::from_iter(entries.iter().filter_map(|entry| Some((entry, entry.standing.as_ref()?))));
    let awaited = members.iter().find_map(|(_, standing)| Some(&standing.held.as_ref()?.target));
    let newest = || members.iter().max_by_key(|(_, standing)| standing.since)?.1.revision.as_ref();
    let revision = awaited.or_else(newest)?;
    let mut steps = BTreeMap::<usize, StepProgress>::new();
    for (entry, standing) in &members {
        let step =
            steps.entry(standing.step).or_insert(StepProgress { step: standing.step, ..StepProgress::default() });
        if standing.revision.as_ref() != Some(revision) {
            step.held += 1;
            step.held_resources.push(entry.key());
        } else if entry.trouble.is_some() {
            step.unavailable += 1;
        } else {
            step.updated += 1;
        }
        if let Some(held) = standing.held.as_ref().filter(|held| step.holdup.is_none() || held.holdup != Holdup::Paused)
        {
            step.holdup = Some(held.holdup.clone());
        }
    }
    let halted_by = steps.values().find_map(|step| match &step.holdup {
        Some(Holdup::Halted(failed)) => Some(failed.clone()),
        _ => None,
    });
    Some(Progress { revision: revision.clone(), halted_by, steps: steps.into_values().collect() })
}
