//! What Helm and Operator SDK's Helm operator write on objects. yop writes the same, so that either can take over again.

use super::json::{map_at, take};
use super::object::Object;

/// The Helm operator's finalizer, and the name that it had before.
pub const FINALIZERS: [&str; 2] = ["helm.sdk.operatorframework.io/uninstall-release", "uninstall-helm-release"];

pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

/// Annotations on a resource.
pub const UPGRADE_FORCE: &str = "helm.sdk.operatorframework.io/upgrade-force";
pub const UNINSTALL_WAIT: &str = "helm.sdk.operatorframework.io/uninstall-wait";
pub const RECONCILE_PERIOD: &str = "helm.sdk.operatorframework.io/reconcile-period";

/// What the Helm operator's watches go by: a label on every child, and two annotations on one without an owner reference.
const CHART: &str = "helm.sdk.operatorframework.io/chart";
const RESOURCE: &str = "operator-sdk/primary-resource";
const RESOURCE_KIND: &str = "operator-sdk/primary-resource-type";

/// Which release an object belongs to.
#[derive(Debug, Clone, PartialEq)]
pub struct Ownership {
    pub name: String,
    pub namespace: String,
    /// The chart's name, if it serves a kind by itself.
    pub sole_chart: Option<String>,
}

impl Ownership {
    /// Writes what Helm writes on every object but a hook.
    pub fn write(&self, object: &mut Object) {
        map_at(&mut object["metadata"], &["labels"]).insert("app.kubernetes.io/managed-by".into(), "Helm".into());
        let annotations = map_at(&mut object["metadata"], &["annotations"]);
        annotations.insert(RELEASE_NAME.into(), self.name.as_str().into());
        annotations.insert(RELEASE_NAMESPACE.into(), self.namespace.as_str().into());
    }

    /// Writes what the Helm operator's watches go by. `is_owned` says that the object gets an owner reference.
    pub fn write_for_operator(&self, object: &mut Object, parent: &Object, is_owned: bool) {
        let Some(chart) = &self.sole_chart else { return };
        let labels = map_at(&mut object["metadata"], &["labels"]);
        labels.insert(CHART.into(), chart.as_str().into());
        if !is_owned {
            let resource = format!("{}/{}", parent.namespace().unwrap_or_default(), parent.name());
            let annotations = map_at(&mut object["metadata"], &["annotations"]);
            annotations.insert(RESOURCE.into(), resource.into());
            annotations.insert(RESOURCE_KIND.into(), parent.kind().qualified().into());
        }
    }

    /// Whether Helm would take a live object for one of this release.
    pub fn holds(&self, object: &Object) -> bool {
        object.annotation(RELEASE_NAME) == Some(&self.name)
            && object.annotation(RELEASE_NAMESPACE) == Some(&self.namespace)
    }
}

/// Takes off what [`Ownership::write_for_operator`] writes. Not every version of the Helm operator writes all of it.
pub fn drop_operator_marks(object: &mut Object) {
    take(object.edit(), "/metadata/labels", CHART);
    for key in [RESOURCE, RESOURCE_KIND] {
        take(object.edit(), "/metadata/annotations", key);
    }
}

/// Whether an object has `helm.sh/resource-policy: keep`.
pub fn asks_to_be_kept(object: &Object) -> bool {
    object.annotation("helm.sh/resource-policy").is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"))
}

/// Whether an annotation of a resource is true, in one of the spellings that Go reads.
pub fn is_set(resource: &Object, annotation: &str) -> bool {
    matches!(resource.annotation(annotation), Some("1" | "t" | "T" | "true" | "True" | "TRUE"))
}
