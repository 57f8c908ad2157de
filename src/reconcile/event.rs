//! Things that are worth a Kubernetes Event and a line in the log.

use std::fmt;

use serde::Serialize;

use super::blocker::Reason;

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub reason: EventReason,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub enum EventReason {
    Ready,
    /// A parent with no status of yop's waits for a child.
    Progressing,
    Finished,
    DriftRepaired,
    Pruned,
    Replaced,
    /// A child is kept because its `keep` could not be evaluated.
    Kept,
    HookSucceeded,
    HookFailed,
    HookSkipped,
    /// Children went before the delete hooks were over.
    HookLostChildren,
    /// The server took an apply, but the child differs from the rendering in a way that yop cannot mend.
    NotAsRendered,
    /// The resource's CRD does not keep the status.
    StatusNotStored,
    Fight,
    /// A held resource has drifted.
    DriftHeld,
    RolloutStepStarted,
    RolloutHalted,
    /// A resource takes a release out of turn.
    RolloutBypassed,
    /// The resource has stalled, or has another fault and no status to show it. The event has the reason of Ready.
    #[serde(untagged)]
    Stalled(Reason),
}

impl EventReason {
    pub fn event(self, message: impl Into<String>) -> Event {
        Event { reason: self, message: message.into() }
    }

    pub fn is_warning(self) -> bool {
        match self {
            Self::Ready
            | Self::Progressing
            | Self::Finished
            | Self::DriftRepaired
            | Self::Pruned
            | Self::Replaced
            | Self::RolloutStepStarted
            | Self::RolloutBypassed
            | Self::HookSucceeded => false,
            Self::Kept
            | Self::HookFailed
            | Self::HookSkipped
            | Self::HookLostChildren
            | Self::NotAsRendered
            | Self::StatusNotStored
            | Self::Fight
            | Self::DriftHeld
            | Self::RolloutHalted
            | Self::Stalled(_) => true,
        }
    }
}

impl fmt::Display for EventReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
