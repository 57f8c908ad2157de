//! What an OLM bundle is made from.

use crate::model::object::Object;
use crate::project::{Package, Project};
use crate::tools::generate::rbac::Permissions;
use crate::tools::generate::site::Site;

pub struct OlmBundle<'a> {
    pub project: &'a Project,
    pub package: &'a Package,
    pub site: &'a Site,
    pub permissions: &'a Permissions,
    /// The project's example resources, as they are written.
    pub examples: Vec<Object>,
    pub channel: &'a str,
}
