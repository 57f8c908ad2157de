//! Lists a parent's children on the server, for both back ends.

use super::objects::{Cluster, Collection};
use super::partition::Partition;
use crate::model::api_error::ApiError;
use crate::model::hash::digest;
use crate::model::identity::{Gvk, ObjectId};
use crate::model::marks;
use crate::model::object::Object;
use crate::project::ServedKind;
use crate::reconcile::{Ledger, Listing};

/// The one namespace that all of a parent's namespaced children are in, if there is one.
pub(super) fn only_namespace(served: &ServedKind, parent: &Object, ledger: &Ledger) -> Option<String> {
    let may_cross = served.bundle.sources.iter().any(|source| source.policies().any(|policy| policy.cross_namespace));
    // With no stored ledger, it is not known where an earlier release has put some.
    let has_crossed = !served.manages_status() || ledger.entries().any(|(id, _)| id.namespace() != parent.namespace());
    parent.namespace().filter(|_| !may_cross && !has_crossed).map(str::to_owned)
}

/// A parent's children of a kind, from the server. `check` sees each before the next is read, and may end the list.
pub(super) async fn list_children(
    cluster: &Cluster,
    partition: &Partition,
    kind: &Gvk,
    parent: &ObjectId,
    only_namespace: Option<&str>,
    check: impl Fn(&mut Object) -> Result<(), ApiError>,
) -> Result<Listing, ApiError> {
    let resource = cluster.discovery.resource_at_any_version(kind).await?;
    let labels = format!("{}={}", marks::PARENT_ID, digest(parent.qualified()));
    let collections = match only_namespace {
        Some(_) => vec![Collection::new(resource, only_namespace, labels)],
        None => partition.collections(&resource, &labels, None),
    };
    let mut listing = Listing::default();
    for collection in collections {
        listing.live.extend(cluster.list_checked(&collection, &check).await?);
    }
    Ok(listing)
}
