//! From a source to its objects. In a reconcile, only this folder knows whether it is a Jinja template or a chart.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::chart::{Asked, ChartFacts, render_chart};
use super::lookups::Lookups;
use super::tidy::{tidy, tidy_from_chart};
use super::variables::{ChildVariables, InputValue, input_variables};
use crate::helm::{ChartObject, HookEvent, Origin};
use crate::jinja::Context;
use crate::model::diagnostic::{Code, Diagnostic, Place};
use crate::model::identity::ObjectRef;
use crate::model::json::{JsonExt, drop_nulls};
use crate::model::object::{Object, unlist};
use crate::project::{Bundle, Content, ServedKind, Source};
use crate::reconcile::waves::Visibility;

pub enum Rendering {
    Complete(Vec<Rendered>),
    /// In a preview: the objects hold values that are known only after apply.
    WithUnknownValues(Vec<Rendered>),
    /// In a preview: even which objects there are is known only after apply.
    Unknown,
    Failed(Diagnostic),
}

/// An object that is patched and checked, but not marked.
pub struct Rendered {
    /// With the namespace that the source gave it, if any.
    pub reference: ObjectRef,
    pub object: Object,
    /// The file of a chart that gave it.
    pub origin: Option<Origin>,
    /// When it runs, if it is a chart's hook.
    pub hook: Vec<HookEvent>,
    /// The namespace that `object` was last put in, and its hash there. `desire` fills this in, to hash it only once.
    pub placed: Option<(Option<String>, String)>,
}

impl Rendered {
    /// Where problems with it are shown.
    pub fn place(&self, bundle: &Bundle, source: &Source) -> Place {
        let kind = &self.reference.kind.kind;
        self.origin.as_ref().map_or_else(|| bundle.place_of(source, kind), |origin| origin.place_of_kind(kind))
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

/// A rendering, and what it depends on beside the variables.
pub struct SourceOutput {
    pub rendering: Rendering,
    pub has_read_children: bool,
    pub asked: Asked,
}

/// Renders the source of `lookups`.
pub fn render_source(
    lookups: Lookups,
    now: Timestamp,
    context: &Context,
    children: &ChildVariables,
    visibility: Visibility,
) -> SourceOutput {
    let (served, source) = (lookups.setup.served, lookups.source);
    let mut facts = ChartFacts { lookups, now, asked: Asked::default() };
    let mut objects = |context: &Context| match &source.content {
        Content::Template(file) => template_objects(served, source, file, context),
        Content::Chart(chart) => chart_objects(served, source, render_chart(chart, context, &mut facts)?),
    };
    let lazy = children.lazy();
    let rendering = match objects(&context.with_lazy(&lazy)) {
        Ok(objects) => Rendering::Complete(objects),
        Err(problem) if problem.code == Code::UndefinedValue && visibility == Visibility::Partial => {
            match objects(&context.with_partial(&children.to_json())) {
                Ok(objects) => Rendering::WithUnknownValues(objects),
                Err(problem) if problem.code == Code::UndefinedValue => Rendering::Failed(problem),
                Err(_) => Rendering::Unknown,
            }
        }
        Err(problem) => Rendering::Failed(problem),
    };
    SourceOutput { rendering, has_read_children: lazy.were_read(), asked: facts.asked }
}

/// What a source comes to before its `after` is ready, as far as that is certain. The children before it may yet change,
/// and may make or change inputs, so only what depends on neither counts.
pub fn foresee_failure(
    served: &ServedKind,
    source: &Source,
    context: &Context,
    children: &ChildVariables,
    inputs: &BTreeMap<String, InputValue>,
) -> Result<Vec<Rendered>, Diagnostic> {
    const UNCERTAIN: [&str; 3] = ["children", "childLists", "inputs"];
    // A chart may look up any of them.
    let Some(file) = source.template() else { return Ok(Vec::new()) };
    let (lazy_children, lazy_inputs) = (children.lazy(), input_variables(inputs, Object::clone));
    let context = context.with_lazy(&lazy_inputs);
    let rendered = template_objects(served, source, file, &context.with_lazy(&lazy_children));
    if !lazy_children.were_read() && !lazy_inputs.were_read() {
        return rendered;
    }
    match template_objects(served, source, file, &context.with_partial(&children.to_json())) {
        Err(problem) if served.bundle.jinja.fails_regardless(file, &problem, &UNCERTAIN) => Err(problem),
        _ => Ok(Vec::new()),
    }
}

fn template_objects(
    served: &ServedKind,
    source: &Source,
    file: &str,
    context: &Context,
) -> Result<Vec<Rendered>, Diagnostic> {
    let bundle = &served.bundle;
    let mut objects = Vec::new();
    for mut document in bundle.jinja.documents(file, context)?.into_iter().flat_map(unlist) {
        drop_nulls(&mut document);
        let mut object = Object::from(document);
        patch(served, source, &mut object)?;
        if let Err(refusal) = tidy(&mut object, &bundle.kinds) {
            let place = bundle.place_of(source, object.field("kind"));
            return Err(place.problem(refusal.code, refusal.message).help(refusal.help));
        }
        objects.push(Rendered { reference: object.reference(), object, origin: None, hook: Vec::new(), placed: None });
    }
    Ok(objects)
}

fn chart_objects(
    served: &ServedKind,
    source: &Source,
    rendered: Vec<ChartObject>,
) -> Result<Vec<Rendered>, Diagnostic> {
    let mut objects = Vec::new();
    for ChartObject { mut object, origin, hook } in rendered {
        drop_nulls(object.edit());
        patch(served, source, &mut object)?;
        if let Err(refusal) = tidy_from_chart(&mut object) {
            return Err(origin
                .place_of_kind(object.field("kind"))
                .problem(refusal.code, refusal.message)
                .help(refusal.help));
        }
        objects.push(Rendered { reference: object.reference(), object, origin: Some(origin), hook, placed: None });
    }
    Ok(objects)
}

/// Makes the changes that `patches` in watches.yaml asks for.
fn patch(served: &ServedKind, source: &Source, object: &mut Object) -> Result<(), Diagnostic> {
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
