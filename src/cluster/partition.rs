//! The part of a cluster that one operator serves.

use super::discovery::ApiResource;
use super::objects::Collection;
use crate::model::hash::digest;
use crate::model::identity::{Namespaces, Scope};

#[derive(Clone, Default)]
pub struct Partition {
    pub namespaces: Namespaces,
    pub shard: Option<Shard>,
}

#[derive(Debug, Clone, Copy)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Partition {
    /// Whether the resource of this qualified identity is in this shard.
    ///
    /// Which resource falls to which shard must never change: shards of two releases run side by side in an upgrade.
    pub(super) fn shard_has(&self, identity: &str) -> bool {
        self.shard.is_none_or(|shard| {
            u64::from_str_radix(&digest(identity)[..15], 16).is_ok_and(|hash| hash % shard.count == shard.index)
        })
    }

    /// The collections that together hold this partition's objects of a resource. With `only`, one namespace is enough.
    pub(super) fn collections(&self, resource: &ApiResource, labels: &str, only: Option<&str>) -> Vec<Collection> {
        let collection = |namespace| Collection::new(resource.clone(), namespace, labels);
        match (&self.namespaces, resource.scope) {
            (Namespaces::Only(names), Scope::Namespaced) => {
                let wanted = names.iter().filter(|name| only.is_none_or(|only| only == *name));
                wanted.map(|name| collection(Some(name))).collect()
            }
            _ => vec![collection(None)],
        }
    }
}
