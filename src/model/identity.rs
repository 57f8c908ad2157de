//! What identifies kinds and objects.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::JsonExt;

/// The core kinds that a pod names, and needs for as long as it runs.
pub const CONFIGURATION: [&str; 3] = ["ConfigMap", "Secret", "ServiceAccount"];

/// A kind at one API version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gvk {
    pub api_version: String,
    pub kind: String,
}

impl Gvk {
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.to_owned(), kind: kind.to_owned() }
    }

    /// The kind that an object or an owner reference names.
    pub fn of(value: &impl JsonExt) -> Self {
        Self::new(value.field("apiVersion"), value.field("kind"))
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.group(), &self.kind)
    }

    pub fn secret() -> Self {
        Self::new("v1", "Secret")
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// Whether this is the same kind, at whichever version.
    pub fn same(&self, other: &Gvk) -> bool {
        self.kind == other.kind && self.group() == other.group()
    }

    /// `Deployment.apps`, or `Service` in the core group.
    pub fn qualified(&self) -> String {
        self.group_kind().0
    }
}

impl fmt::Display for Gvk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version)
    }
}

pub(super) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// A kind at whichever version, written as [`Gvk::qualified`] does. Marks on children hold this, so its form is fixed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupKind(String);

impl GroupKind {
    fn new(group: &str, kind: &str) -> Self {
        Self(if group.is_empty() { kind.to_owned() } else { [kind, group].join(".") })
    }

    /// Stands for the claims that a StatefulSet makes. They are not children, so no kind of this name is ever listed.
    pub fn claim_templates() -> Self {
        Self("volumeClaimTemplates".to_owned())
    }
}

/// Whether resources live in a namespace.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// The namespaces that an operator serves.
#[derive(Debug, Clone, Default)]
pub enum Namespaces {
    #[default]
    All,
    Only(BTreeSet<String>),
}

impl Namespaces {
    pub fn contains(&self, namespace: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(namespace),
        }
    }
}

/// What makes an object the same object: no API version and no UID.
///
/// It is the key of most maps, so it is one shared text, which is cheap to clone and to compare.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    /// The group, the kind, the namespace and the name, with zeros between them. So it sorts by those in turn.
    text: Arc<str>,
    /// Where the last three begin.
    starts: [usize; 3],
}

impl ObjectId {
    pub fn new(kind: &Gvk, namespace: Option<&str>, name: &str) -> Self {
        Self::of(kind.group(), &kind.kind, namespace, name)
    }

    pub(super) fn of(group: &str, kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let namespace = namespace.unwrap_or_default();
        let starts = [group.len() + 1, group.len() + kind.len() + 2, group.len() + kind.len() + namespace.len() + 3];
        Self { text: [group, kind, namespace, name].join("\0").into(), starts }
    }

    pub fn group(&self) -> &str {
        &self.text[..self.starts[0] - 1]
    }

    pub fn kind(&self) -> &str {
        &self.text[self.starts[0]..self.starts[1] - 1]
    }

    /// `None` for a cluster-scoped object.
    pub fn namespace(&self) -> Option<&str> {
        Some(&self.text[self.starts[1]..self.starts[2] - 1]).filter(|namespace| !namespace.is_empty())
    }

    pub fn name(&self) -> &str {
        &self.text[self.starts[2]..]
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn is_of(&self, kind: &Gvk) -> bool {
        self.is(kind.group(), &kind.kind)
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn is_configuration(&self) -> bool {
        CONFIGURATION.iter().any(|kind| self.is("", kind))
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub fn is_job_or_pod(&self) -> bool {
        self.is("batch", "Job") || self.is("", "Pod")
    }

    /// Whether other objects may need this one to exist before they can.
    pub fn is_foundation(&self) -> bool {
        self.is_namespace() || self.is_crd()
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.group(), self.kind())
    }

    /// Whether this is the Namespace that `other` is in.
    pub fn contains(&self, other: &Self) -> bool {
        self.is_namespace() && other.namespace() == Some(self.name())
    }

    /// `WebApp.apps.example.com/team-a/shop`. Marks on children hold this, so its form is fixed.
    pub fn qualified(&self) -> String {
        let GroupKind(kind) = self.group_kind();
        match self.namespace() {
            Some(namespace) => [&kind, namespace, self.name()].join("/"),
            None => [&kind, self.name()].join("/"),
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind(), self.name())
    }
}

impl fmt::Debug for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.qualified().fmt(f)
    }
}

/// An object at one API version, which is what a request needs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectRef {
    pub kind: Gvk,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectRef {
    /// The object that a text from [`ObjectId::qualified`] names, if it is of this kind.
    pub fn in_qualified(qualified: &str, kind: &Gvk) -> Option<Self> {
        Some(Self::at(kind, &ObjectKey::in_qualified(qualified, kind)?))
    }

    pub fn at(kind: &Gvk, ObjectKey(key): &ObjectKey) -> Self {
        let (namespace, name) = key.split_once('/').map_or((None, &**key), |(namespace, name)| (Some(namespace), name));
        Self { kind: kind.clone(), namespace: namespace.map(str::to_owned), name: name.to_owned() }
    }

    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(self.namespace.as_deref(), &self.name)
    }

    pub fn id(&self) -> ObjectId {
        ObjectId::new(&self.kind, self.namespace.as_deref(), &self.name)
    }
}

/// Tells the objects of one kind apart, as `namespace/name`. It is small and cheap to clone, for caches and queues.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey(Arc<str>);

impl ObjectKey {
    pub fn new(namespace: Option<&str>, name: &str) -> Self {
        match namespace {
            Some(namespace) => Self([namespace, name].join("/").into()),
            None => Self(name.into()),
        }
    }

    /// The key in a text that [`ObjectId::qualified`] wrote, if it names an object of this kind.
    pub fn in_qualified(qualified: &str, kind: &Gvk) -> Option<Self> {
        Some(qualified.strip_prefix(&kind.qualified())?.strip_prefix('/')?.into())
    }
}

impl From<&str> for ObjectKey {
    fn from(key: &str) -> Self {
        Self(key.into())
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
