//! The one place where a delete is made.

use serde_json::Value;

use super::{Mark, Propagation, Write};
use crate::object::Object;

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
        Purpose::Replace(new)
            if live.is("apps", "StatefulSet") && live["spec"]["selector"] == new["spec"]["selector"] =>
        {
            Propagation::Orphan
        }
        // A workload is gone only when its pods are. Other kinds may order their own cleanup, which this would defeat.
        _ if ["apps", "batch"].contains(&live.kind().group()) => Propagation::Foreground,
        _ => Propagation::Background,
    };
    Some(Write::Delete { uid: live.uid().into(), resource_version: live.resource_version().into(), propagation })
}
