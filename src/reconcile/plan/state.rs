//! The states that a wanted object can be in.

use jiff::Timestamp;

use crate::model::identity::ObjectId;
use crate::model::marks;
use crate::reconcile::attempts::Action;
use crate::reconcile::blocker::{Blocker, Reason, Retry};
use crate::reconcile::judge::Verdict;
use crate::reconcile::query::Query;

#[derive(Debug)]
pub enum ChildState {
    /// The live object is as rendered.
    Applied(Verdict),
    Pending(Box<Action>),
    /// It must be read again before a decision.
    Asking(Query),
    /// It is not as rendered, and nothing can be done yet.
    Waiting(Wait),
    Conflict(Conflict),
    /// A request for it has failed.
    Blocked(Blocker),
    /// The server does not know its kind.
    Unserved(Blocker),
}

/// Why a write is put off. Each message continues a sentence that starts with the child's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Wait {
    #[error("is being deleted, and will be made anew once it is gone")]
    Terminating,
    #[error("is still running; the new run starts when it ends")]
    OwnRun,
    #[error("starts when the earlier run of its template ends")]
    EarlierRun,
    #[error("is left from an earlier resource of this name, and will be made anew once it is gone")]
    Predecessor,
    /// Its Namespace, its CRD, a secret store, or what its chart installs before it.
    #[error("waits for {0}")]
    Prerequisite(ObjectId),
    #[error("waits for the hook {0}")]
    Hook(ObjectId),
    #[error("waits for Helm's release to be taken over")]
    Takeover,
    #[error("waits for its kind to be served")]
    KindToBeServed,
    #[error("waits for the finalizer")]
    Finalizer,
    #[error("is not applied while a template fails")]
    FailedSource,
    #[error("is not as rendered, and the resource is paused")]
    Paused,
}

/// Somebody else's object has the child's name. Each message continues a sentence that starts with that name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Conflict {
    #[error("belongs to {0}; rename one of the two, or delete it")]
    OtherParent(String),
    #[error("belongs to {}; rename one of the two, or delete it", .0.as_ref().map_or("the bundle that manages this resource".into(), |name| format!("the bundle {name}")))]
    OtherBundle(Option<String>),
    #[error(
        "is kept for {other}; rename one of the two, or, once that resource is gone, set `adopt: true` for its template, or hand it over with `kubectl annotate --overwrite KIND/NAME {}- {}={parent}`",
        marks::CHILD,
        marks::PARENT
    )]
    KeptForOther { other: String, parent: String },
    #[error("is controlled by {kind}/{name}; rename one of the two, or delete it")]
    OtherController { kind: String, name: String },
    #[error(
        "already exists and was not made for this resource; rename one of the two, or delete it, set `adopt: true` for its template, or hand it over with the annotation {annotation}={parent}",
        annotation = marks::PARENT
    )]
    Unmarked { parent: String },
    #[error("is a child of the template {0}; a hook must make its own objects")]
    NotTheHooks(String),
}

impl ChildState {
    pub fn is_applied(&self) -> bool {
        matches!(self, Self::Applied(_))
    }

    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Applied(verdict) if verdict.is_ready())
    }

    /// Whether the sources that come `after` this child's must wait for it.
    pub fn holds_back(&self) -> bool {
        !self.is_ready() && !matches!(self, Self::Applied(Verdict::Lagging(_)))
    }

    /// Whether this child only waits for something else, so that it is not the cause of a delay.
    pub fn is_secondary(&self) -> bool {
        matches!(
            self,
            Self::Waiting(
                Wait::Prerequisite(_) | Wait::Hook(_) | Wait::Takeover | Wait::KindToBeServed | Wait::Finalizer
            )
        )
    }

    /// What the child's own entry in status says: mostly, why it is not ready.
    pub fn message(&self) -> Option<String> {
        match self {
            Self::Applied(verdict) => verdict.remark().map(str::to_owned),
            Self::Pending(_) | Self::Asking(_) => Some("is not applied yet".to_owned()),
            Self::Waiting(wait) => Some(wait.to_string()),
            Self::Conflict(conflict) => Some(conflict.to_string()),
            Self::Blocked(blocker) | Self::Unserved(blocker) => Some(blocker.message.clone()),
        }
    }

    /// What this state of the child `id` means for its parent.
    pub fn blocker(&self, id: &ObjectId) -> Option<Blocker> {
        let message = format!("{id} {}", self.message().filter(|_| !self.is_ready())?);
        Some(match self {
            Self::Blocked(blocker) | Self::Unserved(blocker) => blocker.clone(),
            Self::Applied(Verdict::Failed(_)) => Blocker::stalled(Reason::ChildFailed, message),
            Self::Conflict(_) => Blocker::stalled(Reason::OwnershipConflict, message).retry(Retry::Later),
            // No watch reports that a kind has come to be served.
            Self::Waiting(Wait::KindToBeServed) => Blocker::waiting(Reason::Progressing, message).retry(Retry::Soon),
            _ => Blocker::waiting(Reason::Progressing, message),
        })
    }
}

/// Why a prune is put off. Each message continues "it stays until".
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Hold {
    #[error("the resource is ready")]
    UntilReady,
    #[error("no pod of {0} uses it")]
    InUse(ObjectId),
    #[error("the post-delete hooks are over")]
    UntilHooksEnd,
    #[error("the next try, because it is made and pruned in a loop")]
    Looping(Timestamp),
}
