//! The requests that only single commands make, such as `migrate` and `dev`. The operator makes none of them.

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::objects::{APPLY, Cluster, Collection, as_yaml, write_query};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, ObjectRef};
use crate::model::managed_fields::MIGRATOR;
use crate::model::object::Object;

impl Cluster {
    /// The CRD of a kind that the cluster serves.
    pub async fn definition(&self, kind: &Gvk) -> Result<Option<Object>, ApiError> {
        let name = format!("{}.{}", self.discovery.resource(kind).await?.plural, kind.group());
        let kind = Gvk::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");
        self.get(&ObjectRef { kind, namespace: None, name }).await
    }

    /// Records that a kind's resources are all stored at one version, unless its CRD has changed since it was read.
    pub async fn trim_stored_versions(&self, crd: &Object, version: &str, dry_run: bool) -> Result<(), ApiError> {
        let path = self.path_of(&crd.reference(), Some(crd.name())).await?;
        let path = format!("{path}/status?{}", write_query(MIGRATOR, dry_run));
        let patch =
            json!({"metadata": {"resourceVersion": crd.resource_version()}, "status": {"storedVersions": [version]}});
        self.connection.send(Method::PATCH, &path, "application/merge-patch+json", &patch).await.map(drop)
    }

    /// Hands over each object with nothing but its metadata.
    pub async fn list_metadata(&self, collection: Collection, mut each: impl FnMut(Object)) -> Result<(), ApiError> {
        let take = |object| {
            each(object);
            Ok(())
        };
        self.list_each(&Collection { metadata_only: true, ..collection }, false, take).await.map(drop)
    }

    /// Server-side apply of an object that is no child, such as a CRD under `yopctl dev`.
    pub async fn apply(&self, object: &Object) -> Result<Object, ApiError> {
        let path = self.path_of(&object.reference(), Some(object.name())).await?;
        let path = format!("{path}?fieldManager=yopctl&force=true");
        self.send(Method::PATCH, &path, APPLY, as_yaml(object)).await
    }

    /// Merges a status into the object at `path`, in a controller's place under `yopctl dev`. If the object has changed
    /// since it was `seen`, nothing is written, as another event is on its way.
    pub async fn play_status(&self, path: &str, seen: &Object, status: Value) -> Result<(), ApiError> {
        let patch = json!({"metadata": {"resourceVersion": seen.resource_version()}, "status": status});
        loop {
            match self.connection.send(Method::PATCH, path, "application/merge-patch+json", &patch).await {
                Err(error) if error.kind == ApiErrorKind::Transient => tokio::time::sleep(Duration::from_secs(1)).await,
                Err(error) if error.kind != ApiErrorKind::Stale => return Err(error),
                _ => return Ok(()),
            }
        }
    }
}
