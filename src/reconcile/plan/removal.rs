//! The one place where a delete is made.

use serde_json::Value;

use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::write::{Propagation, Write};

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// It is no longer rendered.
    Prune,
    /// Its parent is being deleted.
    Teardown,
    /// This rendering takes its place.
    Replace(&'a Value),
}

/// The delete for `live`, or `None` unless yop marked that very object for this parent and its mark lets it go.
pub fn delete(live: &Value, parent: &Value, purpose: Purpose) -> Option<Write> {
    let mark = Mark::of(live, parent)?;
    let stays = mark.keep || (mark.retain && !mark.hook && !matches!(purpose, Purpose::Teardown));
    if stays {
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

fn hands_on_its_pods(live: &Value, new: &Value) -> bool {
    live.is("apps", "StatefulSet") && live["spec"]["selector"] == new["spec"]["selector"]
}

/// Whether Kubernetes would delete claims along with an object that is deleted only to be replaced.
pub fn replacing_loses_volumes(live: &Value, new: &Value) -> bool {
    let owns_claims = live["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete";
    owns_claims && !live.list("/spec/volumeClaimTemplates").is_empty() && !hands_on_its_pods(live, new)
}
