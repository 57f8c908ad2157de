//! Where a resource stands in a rollout. Clusters store this, so every later release must read it.
//!
//! It is kept in the first entry of `status.children`. That is the one place where a CRD that the first release
//! generated takes new fields, and a budget must hold under such a CRD too.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::json::JsonExt;
use super::object::Object;

/// The key of a [`Standing`] in the first entry of `status.children`.
pub const KEY: &str = "rollout";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Standing {
    /// The revision that renders it. There is none if it has been held ever since its kind got a `rollout`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// When it took that revision, in seconds since 1970.
    pub since: i64,
    /// Its step, counted from 1. It is 0 for a resource without children.
    pub step: usize,
    /// It waited for that revision until its turn came.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paced: bool,
    /// That revision changed nothing for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unaffected: bool,
    /// It is not Ready, and the newest release cannot be the cause.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Held {
    /// The revision that it waits for.
    pub target: String,
    pub holdup: Holdup,
    /// It is absent until that revision has had all that it reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// Somebody has changed one of its children.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drifted: bool,
    /// It has been Ready by the rules of that revision.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_ready: bool,
}

/// Hashes by which a held resource notices that an input has changed in a way that matters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// Of the resource's labels and annotations, which may change the rendering too.
    pub metadata: String,
    pub inputs: String,
    /// Of what the revision that it waits for makes of those.
    pub rendering: String,
}

/// What a held resource waits for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Holdup {
    EarlierSteps,
    #[default]
    Budget,
    /// Its step has `maxUnavailable: 0`.
    Approval,
    /// The rollout has halted, and this is the key of a resource that has failed.
    Halted(String),
    Paused,
}

impl Holdup {
    /// The reason of the condition Held.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::EarlierSteps => "WaitingForStep",
            Self::Budget => "WaitingForBudget",
            Self::Approval => "WaitingForApproval",
            Self::Halted(_) => "RolloutHalted",
            Self::Paused => "Paused",
        }
    }

    /// The rest of a sentence that starts with "it waits".
    pub fn describe(&self) -> String {
        match self {
            Self::EarlierSteps => "until the earlier steps are ready and have soaked".to_owned(),
            Self::Budget => "for its turn within maxUnavailable".to_owned(),
            Self::Approval => "for a person, as maxUnavailable is 0".to_owned(),
            Self::Halted(failed) => format!("because the rollout has halted: {failed} has failed"),
            Self::Paused => "until it is no longer paused".to_owned(),
        }
    }
}

impl Standing {
    pub fn of(resource: &Object) -> Option<Self> {
        let Some(first) = resource.list("/status/children").first() else {
            // With no children it has nothing to lose, so the revision is all that there is to know.
            let revision = resource["status"]["revision"].as_str()?.to_owned();
            return Some(Self { revision: Some(revision), excused: true, ..Self::default() });
        };
        Self::deserialize(first.get(KEY)?).ok()
    }

    /// Puts it into a status whose children are listed.
    pub fn write(&self, status: &mut Map<String, Value>) {
        status.extend(self.revision.iter().map(|revision| ("revision".to_owned(), json!(revision))));
        if let Some(first) = status.get_mut("children").and_then(|children| children.get_mut(0)) {
            first[KEY] = json!(self);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_is_stored_as_released() {
        let baseline = Some(Baseline { metadata: "m".into(), inputs: "i".into(), rendering: "r".into() });
        let held = Some(Held {
            target: "b".into(),
            holdup: Holdup::Halted("n/x".into()),
            baseline,
            drifted: true,
            was_ready: true,
        });
        let standing = Standing {
            revision: Some("a".into()),
            since: 7,
            step: 2,
            paced: true,
            unaffected: true,
            excused: true,
            held,
        };
        let stored = json!({"revision": "a", "since": 7, "step": 2, "paced": true, "unaffected": true, "excused": true, "held": {
            "target": "b", "holdup": {"halted": "n/x"}, "baseline": {"metadata": "m", "inputs": "i", "rendering": "r"},
            "drifted": true, "wasReady": true}});
        assert_eq!(json!(standing), stored);
        assert_eq!(Standing::of(&json!({"status": {"children": [{"rollout": stored}]}}).into()), Some(standing));
        let holdups = [Holdup::EarlierSteps, Holdup::Budget, Holdup::Approval, Holdup::Paused];
        assert_eq!(json!(holdups), json!(["earlierSteps", "budget", "approval", "paused"]));
    }
}
