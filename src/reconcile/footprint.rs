//! About how much memory one reconcile takes, and when that is too much.

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::lazy_json::LazyJson;
use crate::model::object::Object;

/// A spec or a rendering is held this often at most: as it is, as a template sees it or a request sends it, and as the
/// server gives it back.
const COPIES: usize = 3;

/// For a resource with renderings of this [`Object::weight`]. What the back end loads for it comes on top.
pub fn of(resource: &Object, rendered: usize) -> usize {
    COPIES * (resource.0.get("spec").map_or(0, LazyJson::weight) + rendered)
}

/// `room` is what one reconcile may take.
pub fn check(resource: &Object, rendered: usize, room: usize) -> Result<(), Diagnostic> {
    // A deletion must run its hooks and heed `keep` whatever the size of the spec. It reads little of that.
    let needed = if resource.is_terminating() { COPIES * rendered } else { of(resource, rendered) };
    if needed <= room {
        return Ok(());
    }
    let what = if rendered == 0 { "its spec is" } else { "its spec and its children are" };
    Err(Diagnostic::new(Code::LimitExceeded, resource.id().to_string(), format!("{what} {}", too_large(room))))
}

/// It continues a sentence such as "they are".
pub fn too_large(room: usize) -> String {
    format!(
        "too large for the {} MiB of memory that one resource may take; split the resource, or raise the operator's memory limit",
        room >> 20
    )
}
