//! How far a release has come. Clusters store this, so every later release of yop must read it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::helm::HookEvent;
use crate::model::hash::digest;
use crate::model::object::Object;

/// A chart needs one only if it has hooks or reads the time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReleaseRecord {
    /// The UID of the resource. It is empty while the chart is switched off.
    pub uid: String,
    /// A hash of the chart, its values and the release's name.
    pub inputs: String,
    /// When those were first seen, in seconds since 1970. The chart gets that as `now`.
    pub seen: i64,
    /// A hash of what they came to then.
    pub output: String,
    /// Counts the installs and upgrades.
    pub changes: u64,
    /// What is still to be done for the last of them, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owed: Vec<Stage>,
    /// The Jobs and Pods of those stages that have succeeded, each after the name of its event.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub done: BTreeSet<String>,
    /// The runs of the post-install hooks that an upgrade came in the middle of. A hook that succeeds in one is done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overtaken_runs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<HookFailure>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_delete_hooks: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    PreInstall,
    /// The ordinary objects are applied for the first time.
    Install,
    PreUpgrade,
    Upgrade,
    PostInstall,
    PostUpgrade,
}

/// A hook that has failed, and whose object does not stay to show it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HookFailure {
    pub hook: String,
    pub message: String,
    /// In seconds since 1970.
    pub at: i64,
}

impl Stage {
    /// `None` for the stages that apply the ordinary objects.
    pub fn event(self) -> Option<HookEvent> {
        match self {
            Self::PreInstall => Some(HookEvent::PreInstall),
            Self::PreUpgrade => Some(HookEvent::PreUpgrade),
            Self::PostInstall => Some(HookEvent::PostInstall),
            Self::PostUpgrade => Some(HookEvent::PostUpgrade),
            Self::Install | Self::Upgrade => None,
        }
    }
}

impl ReleaseRecord {
    /// The time that a chart sees, if these are the inputs on record.
    pub fn time_for(&self, inputs: &str) -> Option<Timestamp> {
        Timestamp::from_second(self.seen).ok().filter(|_| self.inputs == inputs)
    }

    /// The `run` in the marks of this change's hooks for an event.
    pub fn run(&self, event: HookEvent) -> String {
        digest(format!("{} {} {} {}", self.uid, self.changes, self.output, event.name()))
    }

    /// Whether deleting the resource runs hooks. It does not if the install never got past its first hooks.
    pub fn owes_delete_hooks(&self) -> bool {
        self.has_delete_hooks && !self.owed.contains(&Stage::PreInstall)
    }
}

/// The `run` in the marks of the hooks for an event of a resource's deletion.
pub fn deletion_run(event: HookEvent, parent: &Object) -> String {
    digest(format!("{} {}", parent.uid(), event.name()))
}
