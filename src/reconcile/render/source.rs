//! From a source to its objects, whether it is a Jinja template or a chart.

use super::chart::{Asked, ChartWorld, render_chart};
use super::rendered::{Rendered, Rendering, patch};
use super::tidy::tidy;
use super::variables::{ChildVariables, ResourceVariables};
use crate::jinja::{Context, settle_nulls};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::{JsonExt, drop_nulls};
use crate::model::object::{Object, unlist};
use crate::project::{ServedKind, Source};
use crate::reconcile::waves::Visibility;

/// A rendering, and what it depends on beside the variables.
pub struct SourceOutput {
    pub rendering: Rendering,
    pub has_read_children: bool,
    pub asked: Asked,
}

/// `world` is given if the source is a chart.
pub fn render_source(
    served: &ServedKind,
    source: &Source,
    world: Option<&ChartWorld>,
    context: &Context,
    children: &ChildVariables,
    visibility: Visibility,
) -> SourceOutput {
    let mut asked = Asked::default();
    let mut objects = |context: &Context| match (source.template(), world) {
        (Some(file), _) => template_objects(served, source, file, context),
        (None, Some(world)) => render_chart(world, context, &mut asked),
        (None, None) => Ok(Vec::new()),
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
    SourceOutput { rendering, has_read_children: lazy.were_read(), asked }
}

/// What a source comes to before its `after` is ready, as far as that is certain. The children before it may yet change,
/// and may make or change inputs, so only what depends on neither counts.
pub fn foresee_failure(
    served: &ServedKind,
    source: &Source,
    context: &Context,
    children: &ChildVariables,
    resource: &ResourceVariables,
) -> Result<Vec<Rendered>, Diagnostic> {
    let uncertain = Vec::from_iter(["children", "childLists", "results"].into_iter().chain(resource.known.lacking()));
    // A chart may look up any of them.
    let Some(file) = source.template() else { return Ok(Vec::new()) };
    let lazy_children = children.lazy();
    let render = |context: &Context| template_objects(served, source, file, &context.with_lazy(&lazy_children));
    if let Some(rendered) = resource.known.attempt_over(context, render).filter(|_| !lazy_children.were_read()) {
        return rendered;
    }
    match template_objects(served, source, file, &context.with_partial(&children.to_json())) {
        Err(problem) if served.bundle.jinja.fails_regardless(file, &problem, &uncertain) => Err(problem),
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
        settle_nulls(&mut document);
        let mut object = Object::from(document);
        patch(served, source, &mut object)?;
        if let Err(refusal) = tidy(&mut object, &bundle.kinds) {
            let place = bundle.place_of(source, object.field("kind"));
            return Err(place.problem(refusal.code, refusal.message).help(refusal.help));
        }
        objects.push(Rendered::new(object, None));
    }
    Ok(objects)
}
