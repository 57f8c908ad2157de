//! Where the body of an apply must differ from the rendering for the object to end up as rendered. No hash covers this.

use serde_json::Value;

use crate::model::json::{JsonExt, take};
use crate::model::managed_fields::{MANAGER, Owners};
use crate::model::object::Object;
use crate::model::path::Segment;
use crate::model::{kinds, workload};

/// Leaves out what a template gives only as a place for a controller to fill in. Applying it would empty it again.
pub fn drop_placeholders(object: &mut Object) {
    let mut bundle_holders = Vec::new();
    match (object.kind().group(), object.field("kind")) {
        ("rbac.authorization.k8s.io", "ClusterRole") if !object["aggregationRule"].is_null() => {
            take(object.edit(), "", "rules");
        }
        ("admissionregistration.k8s.io", _) => {
            bundle_holders.extend((0..object.list("/webhooks").len()).map(|at| format!("/webhooks/{at}/clientConfig")));
        }
        ("apiextensions.k8s.io", _) => bundle_holders.push("/spec/conversion/webhook/clientConfig".to_owned()),
        ("apiregistration.k8s.io", _) => bundle_holders.push("/spec".to_owned()),
        _ => {}
    }
    // An injector, such as cert-manager's, fills in a CA bundle. Charts write none as nothing, or as one line break.
    for holder in bundle_holders {
        if object.value().pointer(&holder).is_some_and(|map| map["caBundle"] == "" || map["caBundle"] == "Cg==") {
            take(object.edit(), &holder, "caBundle");
        }
    }
}

/// A pod's service account has two names, and the server fills in each from the other. So once yop has set one, a
/// change or a removal takes effect only if the body gives both.
pub fn align_service_account(object: &mut Object, live: &Object) {
    const NAMES: [&str; 2] = ["serviceAccountName", "serviceAccount"];
    let Some(place) = workload::pod_spec(object).filter(|_| kinds::is_builtin(&object.kind())) else { return };
    let wanted = NAMES.iter().find_map(|name| object.at(place)[name].as_str().filter(|text| !text.is_empty()));
    let wanted = wanted.unwrap_or_default().to_owned();
    if live.at(place).field(NAMES[0]) == wanted {
        return;
    }
    let owners = Owners::of(live);
    let steps = |name: &'static str| Vec::from_iter(place.split('/').skip(1).chain([name]).map(Segment::key));
    let was_ours = NAMES.into_iter().any(|name| owners.at(&steps(name)).contains(&MANAGER));
    let takes_effect = object.at(place).field(NAMES[0]) == wanted && !wanted.is_empty();
    if (was_ours || !wanted.is_empty())
        && !takes_effect
        && let Some(Value::Object(spec)) = object.edit().pointer_mut(place)
    {
        spec.extend(NAMES.map(|name| (name.to_owned(), wanted.as_str().into())));
    }
}
