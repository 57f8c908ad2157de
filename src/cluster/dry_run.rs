//! The back end of `yopctl diff`: reads are real, and writes are dry runs whose results later reads see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use super::capabilities;
use super::children::{list_children, only_namespace};
use super::objects::{Cluster, Collection};
use super::partition::Partition;
use super::store::Store;
use crate::helm::Capabilities;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{GroupKind, Gvk, ObjectId, ObjectKey, ObjectRef, Scope};
use crate::model::json::merge;
use crate::model::marks::Mark;
use crate::model::names::dns_name;
use crate::model::object::Object;
use crate::model::write::{Write, patched};
use crate::model::{field_takeover, managed_fields, marks};
use crate::project::ServedKind;
use crate::reconcile::{Backend, Freshness, Listing, Lookup, Memo, Report, Setup, Start, placeholder, reconcile};
use crate::tools::diff::{Change, ChildEdit};

/// The children of every resource of one kind, listed once for each child kind.
pub struct ChildLists {
    /// The namespace that the comparison is limited to.
    namespace: Option<String>,
    stores: Mutex<HashMap<ListKey, Result<Store, ApiError>>>,
    capabilities: OnceCell<Arc<Capabilities>>,
}

/// A kind, and the namespace that it was listed in.
type ListKey = (GroupKind, Option<String>);

impl ChildLists {
    pub fn new(namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(str::to_owned), stores: Mutex::default(), capabilities: OnceCell::new() }
    }

    /// The parents that this bundle has given children, if its kind is another's.
    pub async fn parents(&self, cluster: &Cluster, served: &ServedKind) -> Result<BTreeSet<ObjectKey>, ApiError> {
        let mut parents = BTreeSet::new();
        for kind in served.bundle.all_kinds().into_iter().filter(|_| !served.manages_status()) {
            let store = match list_all(cluster, &served.kind, kind, None).await {
                Err(error) if error.kind == ApiErrorKind::NotServed => continue,
                store => store?,
            };
            let is_ours = |child: &Object| Mark::read(child).is_some_and(|(_, mark)| mark.bundle == served.bundle_name);
            parents.extend(store.parents().into_iter().filter(|parent| store.of(parent).iter().any(is_ours)));
            self.stores.lock().await.insert((kind.group_kind(), None), Ok(store));
        }
        Ok(parents)
    }

    /// `are_all_local` says that the parent has no child outside its own namespace.
    async fn children(
        &self,
        cluster: &Cluster,
        parent: &Object,
        kind: &Gvk,
        are_all_local: bool,
    ) -> Result<Vec<Object>, ApiError> {
        let namespace = self.namespace.as_deref().filter(|_| are_all_local);
        let key = (kind.group_kind(), namespace.map(str::to_owned));
        let mut stores = self.stores.lock().await;
        if !stores.contains_key(&key) {
            stores.insert(key.clone(), list_all(cluster, &parent.kind(), kind, namespace).await);
        }
        stores[&key].as_ref().map(|store| store.of(&parent.key())).map_err(Clone::clone)
    }
}

async fn list_all(
    cluster: &Cluster,
    parent_kind: &Gvk,
    kind: &Gvk,
    namespace: Option<&str>,
) -> Result<Store, ApiError> {
    let labels = format!("{}={}", marks::PARENT_KIND, marks::kind_label(parent_kind));
    let collection = Collection::new(cluster.discovery.resource_at_any_version(kind).await?, namespace, labels);
    let mut store = Store::default();
    let add = |object: Object| {
        if let Some(parent) = Mark::read(&object).and_then(|(parent, _)| ObjectKey::in_qualified(parent, parent_kind)) {
            store.listed(parent, &object);
        }
        Ok(())
    };
    cluster.list_each(&collection, false, add).await?;
    Ok(store)
}

/// What a reconcile would come to, and which children it would change.
pub async fn rehearse(
    cluster: &Cluster,
    child_lists: Option<&ChildLists>,
    setup: Setup<'_>,
    start: Start,
) -> (Report, Vec<Change>) {
    let backend = DryRunBackend::new(cluster, child_lists, setup.served, &start);
    let (outcome, _) = reconcile(setup, start, Memo::default(), &backend).await;
    let mut report = outcome.report;
    let edits = backend.edits.into_inner();
    for before in edits.values().filter_map(|edit| edit.before.as_ref()) {
        report.redactor.add_secret(before);
    }
    let changes = edits.into_iter().filter_map(|(id, edit)| Change::new(id, edit, &report.redactor)).collect();
    (report, changes)
}

struct DryRunBackend<'a> {
    cluster: &'a Cluster,
    child_lists: Option<&'a ChildLists>,
    parent: RefCell<Object>,
    only_namespace: Option<String>,
    edits: RefCell<BTreeMap<ObjectId, ChildEdit>>,
    /// Children whose spec a patch has changed here and not on the server.
    ahead: RefCell<BTreeSet<ObjectId>>,
}

impl<'a> DryRunBackend<'a> {
    fn new(cluster: &'a Cluster, child_lists: Option<&'a ChildLists>, served: &ServedKind, start: &Start) -> Self {
        Self {
            cluster,
            child_lists,
            parent: start.parent.clone().into(),
            only_namespace: only_namespace(served, &start.parent, &start.ledger),
            edits: RefCell::default(),
            ahead: RefCell::default(),
        }
    }

    /// Whether an object needs a Namespace or a CRD that this dry run has only pretended to make.
    fn lacks_foundation(&self, target: &ObjectRef) -> bool {
        let edits = self.edits.borrow();
        let mut made = edits.values().filter_map(|edit| edit.after.as_ref());
        made.any(|object| object.id().contains(&target.id()) || object.defines(&target.kind))
    }

    /// The child as creating it would leave it.
    async fn create(&self, target: &ObjectRef, body: &Object) -> Result<Option<Object>, ApiError> {
        let is_recreated = self.edits.borrow().get(&target.id()).is_some_and(|edit| edit.deleted);
        if !is_recreated {
            return match self.cluster.write(target, &Write::Create(body.clone()), true).await {
                Err(error) if !error.is_about_the_body() && self.lacks_foundation(target) => Ok(Some(body.clone())),
                result => result,
            };
        }
        // Its name is still taken, so the server shows its defaults under another one.
        let alias = dns_name(&format!("{}-yop-dry-run", target.name), 52);
        let mut twin = body.clone();
        twin["metadata"]["name"] = alias.as_str().into();
        let made = self.cluster.write(&twin.reference(), &Write::Create(twin), true).await.ok().flatten();
        let renamed =
            made.and_then(|made| made.value().to_string().replace(&alias, &target.name).parse::<Value>().ok());
        Ok(Some(renamed.map_or_else(|| body.clone(), Object::from)))
    }

    /// The child as any other write would leave it.
    async fn change(&self, target: &ObjectRef, write: &Write, mut current: Object) -> Result<Option<Object>, ApiError> {
        if let Write::Patch(patch) = write {
            let after = patched(current.clone(), patch)?;
            if after["spec"] != current["spec"] {
                self.ahead.borrow_mut().insert(target.id());
            }
            return Ok(Some(after));
        }
        match (self.cluster.write(target, write, true).await, write) {
            (Err(error), Write::Apply(body))
                if error.is_about_the_body() && self.ahead.borrow().contains(&target.id()) =>
            {
                merge(current.edit(), body.value());
                Ok(Some(current))
            }
            (Ok(Some(applied)), Write::Apply(_)) => self.after_takeover(target, &current, applied).await.map(Some),
            (result, _) => result,
        }
    }

    /// The server has not seen yop take over Helm's fields, so its answer still has those that are no longer rendered.
    async fn after_takeover(&self, target: &ObjectRef, current: &Object, applied: Object) -> Result<Object, ApiError> {
        let stored = self.edits.borrow().get(&target.id()).and_then(|edit| edit.before.clone());
        let is_taken_over =
            |stored: &Object| !managed_fields::has_our_entry(stored) && managed_fields::has_our_entry(current);
        let Some(stored) = stored.filter(is_taken_over) else { return Ok(applied) };
        let mut wanted = applied.clone();
        field_takeover::drop_withdrawn(current, &mut wanted);
        // The server puts back those that are defaults.
        let patch = Write::Patch(json_patch::diff(stored.value(), wanted.value()));
        let mut after = self.cluster.write(target, &patch, true).await?.unwrap_or(wanted);
        after["metadata"]["managedFields"] = applied["metadata"]["managedFields"].clone();
        Ok(after)
    }
}

impl Backend for DryRunBackend<'_> {
    async fn scope(&self, kind: &Gvk) -> Result<Scope, ApiError> {
        Ok(self.cluster.discovery.resource(kind).await?.scope)
    }

    async fn children(&self, kind: &Gvk, _: Freshness) -> Result<Listing, ApiError> {
        let parent = self.parent.borrow().clone();
        let namespace = self.only_namespace.as_deref();
        let Some(child_lists) = self.child_lists else {
            return list_children(self.cluster, &Partition::default(), kind, &parent.id(), namespace, |_| Ok(())).await;
        };
        let live = child_lists.children(self.cluster, &parent, kind, namespace.is_some()).await?;
        Ok(Listing { live, ..Listing::default() })
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Object>, ApiError> {
        if self.parent.borrow().id() == target.id() {
            return Ok(Some(self.parent.borrow().clone()));
        }
        if let Some(edit) = self.edits.borrow().get(&target.id()) {
            return Ok(edit.after.clone());
        }
        self.cluster.get(target).await
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        self.cluster.look_up(lookup, |_| Ok(())).await
    }

    async fn capabilities(&self) -> Result<Arc<Capabilities>, ApiError> {
        let read = async || capabilities::read(self.cluster, None).await.map(Arc::new);
        match self.child_lists {
            Some(child_lists) => child_lists.capabilities.get_or_try_init(read).await.cloned(),
            None => read().await,
        }
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        Ok(placeholder(length))
    }

    async fn write(&self, target: &ObjectRef, write: &Write) -> Result<Option<Object>, ApiError> {
        let is_parent = target.id() == self.parent.borrow().id();
        let (before, after) = match write {
            Write::Status { .. } => return Ok(None),
            Write::Probe(_) | Write::Trial(_) => return self.cluster.write(target, write, true).await,
            Write::Patch(patch) if is_parent => {
                let parent = patched(self.parent.borrow().clone(), patch)?;
                self.parent.replace(parent.clone());
                return Ok(Some(parent));
            }
            Write::Create(body) => (None, self.create(target, body).await?),
            _ => {
                let current =
                    self.get(target).await?.ok_or_else(|| ApiError::new(ApiErrorKind::Stale, "it is gone"))?;
                (Some(current.clone()), self.change(target, write, current).await?)
            }
        };
        let mut edits = self.edits.borrow_mut();
        let edit = edits.entry(target.id()).or_insert(ChildEdit { before, after: None, deleted: false });
        edit.deleted |= after.is_none();
        edit.after.clone_from(&after);
        Ok(after)
    }
}
