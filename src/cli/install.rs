//! For `yopctl dev`: puts a project's CRDs and the user's objects in a cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};

use super::outcome::{CommandError, CommandResult, note};
use crate::cluster::Cluster;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, ObjectId, ObjectRef, Scope};
use crate::model::json::{JsonExt, take};
use crate::model::object::Object;
use crate::project::Project;
use crate::tools::generate::crds_to_install;
use crate::tools::parts::{Part, stand_in_crds};

const POLL: Duration = Duration::from_millis(100);
/// How long the server may take to serve a new CRD. It takes them one at a time, and a large one needs seconds.
const PATIENCE: Duration = Duration::from_mins(2);
/// How long an apply is tried again while its kind is not served, or the failure may pass.
const RETRY_UNAVAILABLE: Duration = Duration::from_secs(10);
/// How long a refused object is tried again, since a changed CRD takes a moment to come into effect.
const RETRY_REFUSED: Duration = Duration::from_secs(1);

/// Applies CRDs and objects. It remembers them, so that a reload applies only those that have changed.
pub struct Installer<'a> {
    cluster: &'a Cluster,
    /// The cluster is dev's own, so it has no other project's CRDs until they are installed.
    is_throwaway: bool,
    applied: BTreeMap<ObjectId, Object>,
}

impl<'a> Installer<'a> {
    pub fn new(cluster: &'a Cluster, is_throwaway: bool) -> Self {
        Self { cluster, is_throwaway, applied: BTreeMap::new() }
    }

    /// Applies the CRDs, waits until they are served, and applies the objects. Returns the served resources among those.
    pub async fn install(
        &mut self,
        project: &Project,
        objects: &[Object],
        parts: &[Part],
    ) -> CommandResult<Vec<ObjectRef>> {
        let mut crds = crds_to_install(project, self.is_throwaway);
        let (given_crds, others): (Vec<&Object>, Vec<&Object>) = objects.iter().partition(|object| object.is_crd());
        for crd in stand_in_crds(project, parts, &given_crds).into_iter().filter(|_| self.is_throwaway) {
            if !self.applied.contains_key(&crd.id()) {
                note(&format!("{} is not in crds/vendor/, so one that takes any field stands in for it", crd.id()));
            }
            crds.push(crd);
        }
        let mut new_crds = Vec::new();
        for crd in crds.iter().chain(given_crds) {
            new_crds.extend(self.apply_if_changed(crd).await?.map(|_| crd));
        }
        for crd in new_crds {
            until_served(self.cluster, crd).await?;
        }
        let mut resources = Vec::new();
        for object in others {
            resources.extend(
                self.apply_if_changed(object).await?.filter(|target| project.serving(&target.kind).next().is_some()),
            );
        }
        Ok(resources)
    }

    /// An object that is unchanged in its file is left alone, since the user may have edited or deleted it since.
    async fn apply_if_changed(&mut self, object: &Object) -> CommandResult<Option<ObjectRef>> {
        if self.applied.get(&object.id()) == Some(object) {
            return Ok(None);
        }
        let result = apply(self.cluster, object).await;
        let target = result.map_err(|error| CommandError::new(format!("cannot apply {}: {error}", object.id())))?;
        self.applied.insert(object.id(), object.clone());
        Ok(Some(target))
    }
}

async fn until_served(cluster: &Cluster, crd: &Object) -> CommandResult {
    let started = Instant::now();
    for version in crd.list("/spec/versions").iter().filter(|version| version["served"] == true) {
        let api_version = format!("{}/{}", crd.text("/spec/group"), version.field("name"));
        while let Err(error) = cluster.discovery.resource(&Gvk::new(&api_version, crd.text("/spec/names/kind"))).await {
            if started.elapsed() > PATIENCE {
                return Err(CommandError::new(format!("{} is not served after {PATIENCE:?}: {error}", crd.id())));
            }
            sleep(POLL).await;
        }
    }
    Ok(())
}

async fn apply(cluster: &Cluster, object: &Object) -> Result<ObjectRef, ApiError> {
    let mut object = object.clone();
    let started = Instant::now();
    for field in ["uid", "resourceVersion", "managedFields"] {
        take(object.edit(), "/metadata", field);
    }
    loop {
        let attempt = async {
            if cluster.discovery.resource(&object.kind()).await?.scope == Scope::Namespaced {
                let name = object.namespace().unwrap_or(cluster.connection.default_namespace()).to_owned();
                object.set_namespace(Some(&name));
                let namespace =
                    Object::from(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
                if cluster.get(&namespace.reference()).await == Ok(None) {
                    cluster.apply(&namespace).await?;
                }
            }
            cluster.apply(&object).await
        };
        match attempt.await {
            Err(error)
                if matches!(error.kind, ApiErrorKind::NotServed | ApiErrorKind::Transient)
                    && started.elapsed() < RETRY_UNAVAILABLE =>
            {
                sleep(POLL).await
            }
            Err(error) if error.is_about_the_body() && started.elapsed() < RETRY_REFUSED && !object.is_crd() => {
                sleep(POLL).await
            }
            result => return result.map(|applied| applied.reference()),
        }
    }
}
