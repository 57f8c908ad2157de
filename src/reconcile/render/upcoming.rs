//! A chart's own objects as they will be once its rendering is written. Its `lookup` sees that.

use std::collections::{BTreeMap, BTreeSet};

use super::lookups::{Found, as_written};
use super::rendered::Rendered;
use crate::helm::Role;
use crate::model::helm_marks::{self, Ownership};
use crate::model::identity::ObjectId;
use crate::model::json::map_at;
use crate::model::object::Object;
use crate::reconcile::release::Draws;

/// The default is what the first rendering sees: the cluster as it is.
#[derive(Default)]
pub struct Upcoming {
    pub objects: Vec<Rendered>,
    /// The children that will be pruned unless they are among `objects`.
    pub prunable: BTreeSet<ObjectId>,
}

/// What a call of `lookup` finds once the rendering is written.
pub struct View {
    pub objects: BTreeMap<ObjectId, Object>,
    /// The objects that the call asks for and that the chart renders itself.
    pub own: BTreeSet<ObjectId>,
}

/// What decides how a rendered object will look in the cluster: its release, and the stored copies of its Secrets.
#[derive(Clone, Copy)]
pub struct Basis<'a> {
    pub ownership: &'a Ownership,
    pub draws: &'a Draws,
}

impl Basis<'_> {
    /// The object in the namespace that it has if its kind has one.
    fn placed(self, rendered: &Rendered, is_namespaced: bool) -> Object {
        let mut object = rendered.object.clone();
        let namespace = rendered.reference.namespace.as_deref().unwrap_or(&self.ownership.namespace);
        object.set_namespace(Some(namespace).filter(|_| is_namespaced));
        object
    }

    /// The identity of a rendered Secret.
    pub fn secret_id(self, rendered: &Rendered) -> Option<ObjectId> {
        let namespace = rendered.reference.namespace.clone().unwrap_or_else(|| self.ownership.namespace.clone());
        rendered
            .object
            .is_secret()
            .then(|| ObjectId::new(&rendered.reference.kind, Some(&namespace), &rendered.reference.name))
    }

    /// A rendered Secret with the copy's value for each key that the live one has lost.
    pub fn restored(self, mut secret: Object, id: &ObjectId, live: Option<&Object>) -> Object {
        for (key, value) in self.draws.copies.get(&id.qualified()).into_iter().flatten() {
            if !secret["data"][key].is_null() && live.is_none_or(|live| live["data"][key].is_null()) {
                map_at(secret.edit(), &["data"]).insert(key.clone(), value.clone());
            }
        }
        secret
    }
}

impl Upcoming {
    pub fn view(&self, found: &Found, basis: Basis) -> View {
        let mut objects = found.objects.clone();
        let mut own = BTreeSet::new();
        let Some(lookup) = &found.lookup else { return View { objects, own } };
        for rendered in self.objects.iter().filter(|one| one.reference.kind == lookup.kind) {
            let mut object = basis.placed(rendered, found.is_namespaced);
            let id = object.id();
            if !lookup.finds(&object) {
                continue;
            }
            own.insert(id.clone());
            let live = found.objects.get(&id);
            match rendered.role() {
                Role::Ordinary => basis.ownership.write(&mut object),
                // A hook may never run. But its Secret is deleted before it runs again, and must come back the same.
                Role::Hook(_) if live.is_none() && basis.draws.copies.contains_key(&id.qualified()) => {}
                Role::Definition if live.is_none() => {}
                Role::Hook(_) | Role::Definition => continue,
            }
            objects.insert(id.clone(), as_written(live, &basis.restored(object, &id, live)));
        }
        objects.retain(|id, _| own.contains(id) || !self.prunable.contains(id));
        if basis.draws.has_renewals() {
            objects.values_mut().for_each(|object| basis.draws.show_renewals(object.edit()));
        }
        View { objects, own }
    }

    /// The kept objects and hooks that the `next` rendering left out because its `lookup` found them here. They are
    /// `absent` from the cluster, so they must still be written.
    pub fn withdrawn_too_early<'a>(
        &'a self,
        next: &'a [Rendered],
        absent: &'a BTreeSet<ObjectId>,
    ) -> impl Iterator<Item = &'a Rendered> {
        self.objects.iter().filter(move |one| {
            let stays = helm_marks::asks_to_be_kept(&one.object) || one.role().hook().is_some();
            stays
                && absent.iter().any(|id| id.is_of(&one.reference.kind) && id.name() == one.reference.name)
                && !next.iter().any(|other| other.reference == one.reference)
        })
    }
}
