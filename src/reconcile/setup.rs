//! What stays the same for every reconcile of one served kind.

use super::judge::Judge;
use super::mode::Mode;
use crate::jinja::Context;
use crate::model::identity::Namespaces;
use crate::model::{helm_marks, marks};
use crate::project::{Bundle, Project, ServedKind};

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub project: &'a Project,
    pub served: &'a ServedKind,
    pub mode: Mode,
    pub namespaces: &'a Namespaces,
    /// The bytes of memory that one reconcile may take.
    pub room: usize,
}

impl<'a> Setup<'a> {
    /// For an operator that serves all namespaces, and has no memory limit.
    pub fn new(project: &'a Project, served: &'a ServedKind, mode: Mode) -> Self {
        Self { project, served, mode, namespaces: &Namespaces::All, room: usize::MAX }
    }

    pub fn bundle(self) -> &'a Bundle {
        &self.served.bundle
    }

    /// The finalizer that yop sets. Where a chart serves the kind it is the Helm operator's, which can then take over again.
    pub fn finalizer(self) -> &'static str {
        if self.bundle().sole_chart().is_some() { helm_marks::FINALIZERS[0] } else { marks::FINALIZER }
    }

    /// A judge whose rules see these variables.
    pub fn judge(self, context: &'a Context) -> Judge<'a> {
        Judge { project: self.project, bundle: self.bundle(), context }
    }
}
