//! Which namespace a child, an input or a secret store is in, and whether it may be there.

use super::setup::Setup;
use crate::model::identity::Scope;
use crate::model::names::is_dns_label;
use crate::model::object::Object;

/// Each message continues a sentence that starts with the object's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PlacementError {
    #[error("has no namespace, and a cluster-scoped resource has none to give it; set one")]
    NoNamespace,
    #[error(
        "is cluster-scoped, outside its resource's namespace; if that is meant, set `crossNamespace: true` in bundle.yaml"
    )]
    ClusterScoped,
    #[error(
        "is in the namespace {0}, outside its resource's namespace; if that is meant, set `crossNamespace: true` in bundle.yaml"
    )]
    OtherNamespace(String),
    #[error("is in `{0}`, which is not a valid namespace")]
    InvalidNamespace(String),
    #[error(
        "is in the namespace {0}, which `allowedNamespaces` in watches.yaml does not allow; if that is meant, list it there"
    )]
    NotAllowed(String),
    #[error("is in the namespace {0}, which the operator does not watch; add it to WATCH_NAMESPACE")]
    NotWatched(String),
}

/// The namespace of an object of this scope: the one that was `asked` for, or else its parent's.
pub fn place(
    setup: Setup,
    parent: &Object,
    asked: Option<&str>,
    scope: Scope,
    may_cross: bool,
) -> Result<Option<String>, PlacementError> {
    let own = parent.namespace();
    let namespace = match scope {
        Scope::Namespaced => Some(asked.or(parent.home()).ok_or(PlacementError::NoNamespace)?),
        Scope::Cluster => None,
    };
    let is_confined = own.is_some() && !may_cross;
    match namespace {
        _ if namespace == own => {}
        None if is_confined => return Err(PlacementError::ClusterScoped),
        Some(other) if is_confined => return Err(PlacementError::OtherNamespace(other.to_owned())),
        Some(other) if !is_dns_label(other) => return Err(PlacementError::InvalidNamespace(other.to_owned())),
        Some(other) if !setup.served.allows_namespace(other) => {
            return Err(PlacementError::NotAllowed(other.to_owned()));
        }
        _ => {}
    }
    check_watched(setup, namespace)?;
    Ok(namespace.map(str::to_owned))
}

pub fn check_watched(setup: Setup, namespace: Option<&str>) -> Result<(), PlacementError> {
    match namespace {
        Some(name) if !setup.namespaces.contains(name) => Err(PlacementError::NotWatched(name.to_owned())),
        _ => Ok(()),
    }
}
