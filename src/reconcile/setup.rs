//! What stays the same for every reconcile of one served kind.

use super::judge::Judge;
use super::mode::Mode;
use crate::helm::Capabilities;
use crate::jinja::Context;
use crate::model::identity::Namespaces;
use crate::project::{Bundle, Project, ServedKind};

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub project: &'a Project,
    pub served: &'a ServedKind,
    pub mode: Mode,
    pub namespaces: &'a Namespaces,
    /// What charts see. `None` is what Helm assumes without a cluster.
    pub capabilities: Option<&'a Capabilities>,
}

impl<'a> Setup<'a> {
    /// For an operator that serves all namespaces.
    pub fn new(project: &'a Project, served: &'a ServedKind, mode: Mode) -> Self {
        Self { project, served, mode, namespaces: &Namespaces::All, capabilities: None }
    }

    pub fn bundle(self) -> &'a Bundle {
        &self.served.bundle
    }

    /// A judge whose rules see these variables.
    pub fn judge(self, context: &'a Context) -> Judge<'a> {
        Judge { project: self.project, bundle: self.bundle(), context }
    }
}
