//! The back end of `yopctl diff`: reads are real, and writes are dry runs whose results later reads see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use tokio::sync::Mutex;

use super::cache::Partition;
use super::connection::Cluster;
use super::live::home;
use super::objects::Collection;
use super::store::Store;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::marks;
use crate::model::marks::Mark;
use crate::model::object::{Gvk, Object, ObjectId, ObjectRef, dns_name, merge};
use crate::model::write::Write;
use crate::project::{ServedKind, defines};
use crate::reconcile::engine::{Action, Backend, Listing, Lookup, patched, placeholder};
use crate::tools::diff::Edit;

/// The children of every resource of one kind, listed once for each child kind.
#[derive(Default)]
pub struct Fleet(Mutex<HashMap<(String, String), Result<Store, ApiError>>>);

impl Fleet {
    /// An empty `namespace` means all.
    async fn children(
        &self,
        cluster: &Cluster,
        parent: &Value,
        kind: &Gvk,
        namespace: &str,
    ) -> Result<Vec<Value>, ApiError> {
        let mut listed = self.0.lock().await;
        let key = (kind.qualified(), namespace.to_owned());
        if !listed.contains_key(&key) {
            let list = async {
                let labels = format!("{}={}", marks::PARENT_KIND, marks::kind_label(&parent.kind()));
                let collection = Collection::new(cluster.resource_at_any_version(kind).await?, namespace, labels);
                let mut store = Store::default();
                let keep = |object: Value| {
                    Mark::read(&object).iter().for_each(|(parent, _)| drop(store.listed((*parent).into(), &object)))
                };
                cluster.list_each(&collection, keep).await.map(|_| store)
            };
            listed.insert(key.clone(), list.await);
        }
        listed[&key].as_ref().map(|store| store.of(&parent.id().qualified().into())).map_err(Clone::clone)
    }
}

pub struct DryRunBackend<'a> {
    cluster: &'a Cluster,
    /// With the namespace that the fleet is limited to, or an empty one.
    fleet: Option<(&'a Fleet, &'a str)>,
    parent: RefCell<Value>,
    home: Option<String>,
    edits: RefCell<BTreeMap<ObjectId, Edit>>,
    /// Children whose spec a patch has changed here and not on the server.
    ahead: RefCell<BTreeSet<ObjectId>>,
}

impl<'a> DryRunBackend<'a> {
    pub fn new(cluster: &'a Cluster, fleet: Option<(&'a Fleet, &'a str)>, served: &ServedKind, parent: &Value) -> Self {
        let (edits, ahead) = Default::default();
        Self { cluster, fleet, home: home(served, parent), parent: parent.clone().into(), edits, ahead }
    }

    pub fn finish(self) -> BTreeMap<ObjectId, Edit> {
        self.edits.into_inner()
    }

    /// Whether an object needs a Namespace or a CRD that this dry run has only pretended to make.
    fn lacks_foundation(&self, target: &ObjectRef) -> bool {
        self.edits.borrow().values().any(|Edit { after, .. }| {
            (after.is_namespace() && after.name() == target.namespace) || defines(after, &target.kind)
        })
    }

    /// The child as a write would leave it.
    async fn simulate(
        &self,
        target: &ObjectRef,
        write: &Write,
        current: Value,
        deleted: bool,
    ) -> Result<Value, ApiError> {
        let on_server = async || Ok(self.cluster.write(target, write, true).await?.unwrap_or_default());
        match write {
            Write::Patch(operations) => {
                let after = patched(current.clone(), operations)?;
                self.ahead.borrow_mut().extend((after["spec"] != current["spec"]).then(|| target.id()));
                Ok(after)
            }
            // Its name is still taken, so the server shows its defaults under another one.
            Write::Create(body) if deleted => {
                let mut twin = body.clone();
                let alias = dns_name(&format!("{}-yop-dry-run", target.name), 52);
                twin["metadata"]["name"] = alias.as_str().into();
                let made = self.cluster.write(&twin.target(), &Write::Create(twin), true).await.ok().flatten();
                let renamed =
                    made.and_then(|made| serde_json::from_str(&made.to_string().replace(&alias, &target.name)).ok());
                Ok(renamed.unwrap_or_else(|| body.clone()))
            }
            Write::Create(body) => on_server().await.or_else(|error: ApiError| {
                let is_excused = self.lacks_foundation(target) && error.kind != ApiErrorKind::Invalid;
                if is_excused { Ok(body.clone()) } else { Err(error) }
            }),
            Write::Apply(body) => on_server().await.or_else(|error: ApiError| {
                let mut merged = current;
                merge(&mut merged, body);
                if error.kind == ApiErrorKind::Invalid && self.ahead.borrow().contains(&target.id()) {
                    Ok(merged)
                } else {
                    Err(error)
                }
            }),
            _ => on_server().await,
        }
    }
}

impl Backend for DryRunBackend<'_> {
    async fn is_namespaced(&self, kind: &Gvk) -> Result<bool, ApiError> {
        Ok(self.cluster.resource(kind).await?.namespaced)
    }

    async fn children(&self, kind: &Gvk, _fresh: bool) -> Result<Listing, ApiError> {
        let parent = self.parent.borrow().clone();
        let Some((fleet, namespace)) = self.fleet else {
            return self.cluster.children(kind, &parent.id(), &Partition::default(), self.home.as_deref()).await;
        };
        let live =
            fleet.children(self.cluster, &parent, kind, if self.home.is_some() { namespace } else { "" }).await?;
        Ok(Listing { live, ..Listing::default() })
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Value>, ApiError> {
        let parent = Some(self.parent.borrow().clone()).filter(|parent| parent.id() == target.id());
        let known = parent.or_else(|| self.edits.borrow().get(&target.id()).map(|edit| edit.after.clone()));
        match known {
            Some(object) => Ok(Some(object).filter(|object| !object.is_null())),
            None => self.cluster.get(target).await,
        }
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Value>, ApiError> {
        self.cluster.look_up(lookup).await
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        Ok(placeholder(length))
    }

    async fn write(&self, Action { target, write, .. }: &Action) -> Result<Option<Value>, ApiError> {
        let id = target.id();
        let current = match write {
            Write::Status { .. } => return Ok(None),
            Write::Probe(_) => return self.cluster.write(target, write, true).await,
            Write::Create(_) => Value::Null,
            _ => self.get(target).await?.ok_or_else(|| ApiError::new(ApiErrorKind::Stale, "it is gone"))?,
        };
        if let Write::Patch(operations) = write
            && id == self.parent.borrow().id()
        {
            self.parent.replace(patched(current, operations)?);
            return Ok(Some(self.parent.borrow().clone()));
        }
        let deleted = self.edits.borrow().get(&id).is_some_and(|edit| edit.deleted);
        let after = self.simulate(target, write, current.clone(), deleted).await?;
        let mut edits = self.edits.borrow_mut();
        let edit = edits.entry(id).or_insert_with(|| Edit { before: current, ..Edit::default() });
        (edit.deleted, edit.after) = (deleted || after.is_null(), after.clone());
        Ok(Some(after).filter(|after| !after.is_null()))
    }
}
