//! The objects that a source has come to.

use crate::helm::{Origin, Role};
use crate::model::diagnostic::{Code, Diagnostic, Place};
use crate::model::identity::ObjectRef;
use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::project::{Bundle, ServedKind, Source};

pub enum Rendering {
    Complete(Vec<Rendered>),
    /// In a preview: the objects hold values that are known only after apply.
    WithUnknownValues(Vec<Rendered>),
    /// In a preview: even which objects there are is known only after apply.
    Unknown,
    Failed(Diagnostic),
}

#[derive(Clone)]
pub struct FromChart {
    /// The file that gave it.
    pub origin: Origin,
    pub role: Role,
}

/// An object that is patched and checked, but not marked.
#[derive(Clone)]
pub struct Rendered {
    /// With the namespace that the source gave it, if any.
    pub reference: ObjectRef,
    pub object: Object,
    pub from_chart: Option<FromChart>,
    /// The namespace that `object` was last put in, and its hash there. `desire` fills this in, to hash it only once.
    pub placed: Option<(Option<String>, String)>,
}

impl Rendered {
    pub(super) fn new(object: Object, from_chart: Option<FromChart>) -> Self {
        Self { reference: object.reference(), object, from_chart, placed: None }
    }

    /// What it is to its chart. A template's objects are all ordinary.
    pub fn role(&self) -> &Role {
        self.from_chart.as_ref().map_or(&Role::Ordinary, |from| &from.role)
    }

    /// Where problems with it are shown.
    pub fn place(&self, bundle: &Bundle, source: &Source) -> Place {
        let kind = &self.reference.kind.kind;
        self.from_chart.as_ref().map_or_else(|| bundle.place_of(source, kind), |from| from.origin.place_of_kind(kind))
    }
}

impl Rendering {
    pub fn objects(&self) -> &[Rendered] {
        match self {
            Self::Complete(objects) | Self::WithUnknownValues(objects) => objects,
            Self::Unknown | Self::Failed(_) => &[],
        }
    }

    pub fn objects_mut(&mut self) -> &mut [Rendered] {
        match self {
            Self::Complete(objects) | Self::WithUnknownValues(objects) => objects,
            Self::Unknown | Self::Failed(_) => &mut [],
        }
    }
}

/// Makes the changes that `patches` in watches.yaml asks for.
pub(super) fn patch(served: &ServedKind, source: &Source, object: &mut Object) -> Result<(), Diagnostic> {
    for patch in &served.patches {
        let target = [
            (&patch.target.kind, object.field("kind")),
            (&patch.target.name, object.name()),
            (&patch.target.template, &source.name),
        ];
        let matches = target.iter().all(|(wanted, actual)| wanted.as_ref().is_none_or(|wanted| wanted == actual));
        if matches && let Err(error) = json_patch::patch(object.edit(), &patch.operations) {
            let problem = patch.place.problem(Code::BadPatch, format!("cannot patch {}: {error}", object.id()));
            return Err(problem.help("narrow `target`, or add the missing parent first"));
        }
    }
    Ok(())
}
