//! The annotations that make an object a hook.

use serde_json::Value;

use crate::model::json::as_text;

pub const HOOK_ANNOTATION: &str = "helm.sh/hook";

#[derive(Debug, Clone, PartialEq)]
pub struct Hook {
    pub events: Vec<HookEvent>,
    pub weight: i64,
    /// It is deleted once all hooks of the event have succeeded.
    pub goes_after_success: bool,
    pub goes_after_failure: bool,
}

/// The events at which yop runs a hook.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HookEvent {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreDelete,
    PostDelete,
}

impl HookEvent {
    const ALL: [Self; 6] =
        [Self::PreInstall, Self::PostInstall, Self::PreUpgrade, Self::PostUpgrade, Self::PreDelete, Self::PostDelete];

    /// As charts spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::PreInstall => "pre-install",
            Self::PostInstall => "post-install",
            Self::PreUpgrade => "pre-upgrade",
            Self::PostUpgrade => "post-upgrade",
            Self::PreDelete => "pre-delete",
            Self::PostDelete => "post-delete",
        }
    }

    pub fn is_deletion(self) -> bool {
        matches!(self, Self::PreDelete | Self::PostDelete)
    }
}

impl Hook {
    /// `None` if yop never runs it: it is only for tests and rollbacks, or Helm does not know one of its events.
    pub(super) fn read(annotations: &Value) -> Option<Self> {
        let words =
            |key: &str| Vec::from_iter(as_text(&annotations[key]).split(',').map(|word| word.trim().to_lowercase()));
        let mut events = Vec::new();
        for name in words(HOOK_ANNOTATION) {
            if !["test", "test-success", "pre-rollback", "post-rollback"].contains(&name.as_str()) {
                events.push(HookEvent::ALL.into_iter().find(|event| event.name() == name)?);
            }
        }
        let policies = words("helm.sh/hook-delete-policy");
        (!events.is_empty()).then(|| Self {
            events,
            weight: as_text(&annotations["helm.sh/hook-weight"]).parse().unwrap_or(0),
            goes_after_success: policies.iter().any(|policy| policy == "hook-succeeded"),
            goes_after_failure: policies.iter().any(|policy| policy == "hook-failed"),
        })
    }
}
