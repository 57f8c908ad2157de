//! The objects that one reconcile knows to be in the cluster: the parent's children, and others' objects in their way.

use std::collections::{BTreeMap, BTreeSet};

use super::backend::{Freshness, Listing};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{GroupKind, Gvk, ObjectId, Scope};
use crate::model::marks::Mark;
use crate::model::object::Object;

#[derive(Default)]
pub struct Inventory {
    /// [`Mark::bundle`] of this parent's children.
    bundle: Option<String>,
    scopes: BTreeMap<Gvk, Result<Scope, ApiError>>,
    listings: BTreeMap<GroupKind, Result<(), ApiError>>,
    /// The kinds that were listed from the server.
    fresh: BTreeSet<GroupKind>,
    /// Each object, with its mark if it is this parent's child.
    live: BTreeMap<ObjectId, (Object, Option<Mark>)>,
    /// The last state of children that are gone, where their policy has a use for it.
    departed: BTreeMap<ObjectId, Object>,
    /// The objects that the server has said do not exist.
    absent: BTreeSet<ObjectId>,
    /// The UIDs of the departed children that listings brought.
    pub departed_uids: Vec<String>,
}

/// A live object whose mark names this parent and fits this very object. Only this file makes one.
#[derive(Clone, Copy)]
pub struct LiveChild<'a> {
    pub id: &'a ObjectId,
    pub object: &'a Object,
    pub mark: &'a Mark,
}

impl Inventory {
    pub fn new(bundle: Option<String>) -> Self {
        Self { bundle, ..Self::default() }
    }

    /// The object's mark, if that makes it a child of this parent and this bundle.
    pub fn mark_of(&self, object: &Object, parent: &Object) -> Option<Mark> {
        Mark::of(object, parent).filter(|mark| mark.bundle == self.bundle)
    }

    /// `None` if it has not been asked for.
    pub fn scope(&self, kind: &Gvk) -> Option<&Result<Scope, ApiError>> {
        self.scopes.get(kind)
    }

    /// How listing the children of a kind went. `None` if it has not been tried.
    pub fn listing(&self, kind: &GroupKind) -> Option<&Result<(), ApiError>> {
        self.listings.get(kind)
    }

    /// Whether all children of a kind are known. A kind that is not served has none.
    pub fn is_fully_listed(&self, kind: &GroupKind) -> bool {
        match self.listings.get(kind) {
            Some(Ok(())) => true,
            Some(Err(error)) => error.kind == ApiErrorKind::NotServed,
            None => false,
        }
    }

    pub fn is_fresh(&self, kind: &GroupKind) -> bool {
        self.fresh.contains(kind)
    }

    /// The object of this name, whoever it belongs to.
    pub fn object(&self, id: &ObjectId) -> Option<&Object> {
        self.live.get(id).map(|(object, _)| object)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.live.values().map(|(object, _)| object)
    }

    pub fn child(&self, id: &ObjectId) -> Option<LiveChild<'_>> {
        let (id, (object, mark)) = self.live.get_key_value(id)?;
        Some(LiveChild { id, object, mark: mark.as_ref()? })
    }

    pub fn children(&self) -> impl Iterator<Item = LiveChild<'_>> {
        self.live.iter().filter_map(|(id, (object, mark))| Some(LiveChild { id, object, mark: mark.as_ref()? }))
    }

    /// The children that hold generated values.
    pub fn secret_stores(&self) -> impl Iterator<Item = LiveChild<'_>> {
        self.children().filter(|child| child.mark.is_secret_store())
    }

    /// The live children of a source, without a chart's hooks. They are in the order of `rendered` if the source has
    /// rendered, and otherwise sorted by identity. `shared` gives the live state of a shared object, which is no child.
    pub fn children_of<'a>(
        &'a self,
        source: &str,
        rendered: Option<&Vec<ObjectId>>,
        shared: impl Fn(&ObjectId) -> Option<&'a Object>,
    ) -> Vec<Object> {
        let ordinary = |child: LiveChild<'a>| child.mark.chart_hook.is_none().then_some(child.object);
        match rendered {
            Some(ids) => {
                ids.iter().filter_map(|id| shared(id).or_else(|| ordinary(self.child(id)?))).cloned().collect()
            }
            None => self.children().filter(|child| child.mark.source == source).filter_map(ordinary).cloned().collect(),
        }
    }

    pub fn departed(&self, id: &ObjectId) -> Option<&Object> {
        self.departed.get(id)
    }

    pub fn all_departed(&self) -> impl Iterator<Item = &Object> {
        self.departed.values()
    }

    pub fn is_known_absent(&self, id: &ObjectId) -> bool {
        self.absent.contains(id) && !self.live.contains_key(id)
    }

    pub fn record_scope(&mut self, kind: Gvk, scope: Result<Scope, ApiError>) {
        // A kind that has come to be served since it was last looked for must be listed after all.
        let listing = self.listings.get(&kind.group_kind());
        if scope.is_ok() && matches!(listing, Some(Err(error)) if error.kind == ApiErrorKind::NotServed) {
            self.listings.remove(&kind.group_kind());
        }
        self.scopes.insert(kind, scope);
    }

    pub fn record_listing(
        &mut self,
        kind: &Gvk,
        freshness: Freshness,
        listing: Result<Listing, ApiError>,
        parent: &Object,
    ) {
        if freshness == Freshness::Fresh {
            self.fresh.insert(kind.group_kind());
        }
        self.listings.insert(kind.group_kind(), listing.as_ref().map(|_| ()).map_err(ApiError::clone));
        let Ok(listing) = listing else { return };
        if let Some(scope) = listing.scope {
            self.scopes.insert(kind.clone(), Ok(scope));
        }
        // The listing replaces the children of this kind. Others' objects stay, since it says nothing about them.
        self.live.retain(|id, (_, mark)| !id.is_of(kind) || mark.is_none());
        for object in listing.live {
            self.record_object(object, parent);
        }
        for object in listing.departed {
            self.departed_uids.push(object.uid().to_owned());
            self.departed.insert(object.id(), object);
        }
    }

    pub fn record_object(&mut self, object: Object, parent: &Object) {
        let mark = self.mark_of(&object, parent);
        self.live.insert(object.id(), (object, mark));
    }

    pub fn record_absence(&mut self, id: &ObjectId) {
        self.absent.insert(id.clone());
        self.live.remove(id);
    }

    /// yop has deleted the object, and it is gone.
    pub fn record_deletion(&mut self, id: ObjectId) {
        if let Some((object, _)) = self.live.remove(&id) {
            self.departed.insert(id, object);
        }
    }
}
