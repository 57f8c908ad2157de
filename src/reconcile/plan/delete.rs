//! The one place where a delete is made.

use crate::model::json::JsonExt;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::write::{Propagation, Write};
use crate::reconcile::desire::Retention;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// It is no longer rendered.
    Prune,
    /// Its parent is being deleted.
    Teardown,
    /// This rendering takes its place.
    Replace(&'a Object),
}

impl Purpose<'_> {
    pub fn may_delete(self, retention: Retention) -> bool {
        match retention {
            Retention::Prunable => true,
            Retention::UntilItEnds | Retention::FeedsBack | Retention::UntilTeardown => matches!(self, Self::Teardown),
            Retention::Kept | Retention::Released => false,
        }
    }
}

/// The delete for `live`, or `None` unless yop marked that very object for this parent and its retention lets it go.
pub fn delete(live: &Object, parent: &Object, retention: Retention, purpose: Purpose) -> Option<Write> {
    if Mark::of(live, parent).is_none() || !purpose.may_delete(retention) {
        return None;
    }
    let propagation = match purpose {
        Purpose::Replace(new) if hands_on_its_pods(live, new) => Propagation::Orphan,
        // A workload is gone only when its pods are. Other kinds may order their own cleanup, which this would defeat.
        _ if ["apps", "batch"].contains(&live.kind().group()) => Propagation::Foreground,
        _ => Propagation::Background,
    };
    Some(Write::Delete { uid: live.uid().into(), resource_version: live.resource_version().into(), propagation })
}

fn hands_on_its_pods(live: &Object, new: &Object) -> bool {
    live.is("apps", "StatefulSet") && live["spec"]["selector"] == new["spec"]["selector"]
}

/// Whether Kubernetes would delete claims along with an object that is deleted only to be replaced.
pub fn replacing_loses_volumes(live: &Object, new: &Object) -> bool {
    let owns_claims = live["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete";
    owns_claims && !live.list("/spec/volumeClaimTemplates").is_empty() && !hands_on_its_pods(live, new)
}
