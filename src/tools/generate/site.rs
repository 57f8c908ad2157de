//! What all forms of an operator have in common.

use crate::model::identity::Gvk;
use crate::model::names::dns_name;
use crate::project::{LONGEST_NAME, Package, Project};

pub const OLDEST_KUBERNETES: &str = "1.29.0";

/// Where and how an operator runs.
pub struct Site {
    pub name: String,
    pub namespace: String,
    pub image: String,
    /// The namespaces that it is limited to. Empty means all.
    pub watched: Vec<String>,
    pub shards: u16,
    /// Whether `view`, `edit` and `admin` cover its kinds.
    pub aggregates_roles: bool,
}

/// The name of an operator that nobody has named.
pub fn default_name(first_kind: &Gvk) -> String {
    dns_name(&format!("{}-operator", first_kind.kind), LONGEST_NAME)
}

/// One line that says what the operator is.
pub fn summary(project: &Project, package: &Package) -> String {
    package.summary().unwrap_or_else(|| format!("An operator for {} resources.", project.served_kinds[0].kind.kind))
}
