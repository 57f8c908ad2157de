//! What must hold at every write for rotation, certificates, results, shared objects, finished resources, and parents
//! that are not yop's to write to.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::releases::{LIFECYCLES, UNMANAGED};
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::model::record::Record;
use crate::model::write::Verb;

#[derive(Clone, Default)]
pub struct LifecycleReferee {
    /// Every state that a store of certificates has had.
    stored_certificates: BTreeSet<String>,
}

pub fn is_finished(release: usize, resource: &Object) -> bool {
    release == LIFECYCLES && (marks::is_finished(resource) || resource["status"]["complete"] == true)
}

impl LifecycleReferee {
    /// `parent` is the resource as the reconcile began with it.
    pub fn accepted(
        &mut self,
        release: usize,
        parent: &Object,
        verb: Verb,
        before: Option<&Object>,
        after: Option<&Object>,
    ) {
        let Some(object) = after.or(before).filter(|_| !verb.is_question()) else { return };
        if object["kind"] == "App" {
            return check_resource(release, before, object);
        }
        let id = object.id();
        assert!(
            parent.is_terminating() || !is_finished(release, parent),
            "the resource is finished, and {id} got a {verb}"
        );
        assert!(id.name() != "common" || verb == Verb::Create, "{id} is shared, and got a {verb}");
        if let Some(before) = before {
            check_rotation(before, object);
        }
        let stored = BASE64_STANDARD.decode(object["data"].field(marks::CERTIFICATES_KEY)).unwrap();
        self.stored_certificates.insert(String::from_utf8(stored).unwrap());
        let given = object["data"].field("cert");
        assert!(
            self.stored_certificates.iter().any(|all| all.contains(given)),
            "{id} has a certificate that was never stored"
        );
    }
}

fn check_resource(release: usize, before: Option<&Object>, after: &Object) {
    assert!(release != UNMANAGED, "a parent of another's kind was written to");
    let is_newly_recorded = marks::is_finished(after) && before.is_some_and(|before| !marks::is_finished(before));
    assert!(
        !is_newly_recorded || after["status"]["complete"] == true,
        "it is recorded as finished, and its status is not"
    );
    for record in Record::all(after).filter(|record| release == LIFECYCLES && record.source == "migrate") {
        assert!(record.done.is_some() || record.result.is_none(), "a result is recorded without its run");
    }
}

/// A value changes only with its key, and is then the previous one.
fn check_rotation(before: &Object, after: &Object) {
    let [old, new] = [before, after].map(|store| &store["data"]);
    let has_key_changed = old["yop.rotation.token"] != new["yop.rotation.token"];
    assert_eq!(old["token"] != new["token"], has_key_changed, "a rotation does not go with its key");
    let previous = if has_key_changed { &old["token"] } else { &old["yop.previous.token"] };
    assert_eq!(new["yop.previous.token"], *previous, "the value before a rotation is lost");
}
