//! Renders the open sources.

use std::collections::{BTreeMap, BTreeSet};

use super::charts;
use super::draft::Draft;
use super::drafts::{Drafts, UnknownRendering};
use super::keep::Keeps;
use super::placing::{Placing, drafts_of, scope};
use crate::helm::Role;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::ObjectId;
use crate::model::limits;
use crate::model::object::Object;
use crate::project::{Bundle, Source};
use crate::reconcile::backend::Freshness;
use crate::reconcile::blocker::{Blocker, Retry};
use crate::reconcile::memo::Memo;
use crate::reconcile::observe::Observed;
use crate::reconcile::query::{Needs, Query};
use crate::reconcile::render::{
    ChildVariables, InputValue, Rendered, Rendering, Variables, foresee_failure, render_source,
};
use crate::reconcile::setup::Setup;
use crate::reconcile::waves::{OpenSources, Visibility};

pub fn render<'a>(
    setup: Setup<'a>,
    observed: &Observed,
    open: &OpenSources,
    keeps: &Keeps,
    memo: &mut Memo,
) -> Result<Drafts<'a>, Needs> {
    let mut all = Drafts::default();
    let mut queries = Vec::new();
    for source in &setup.bundle().sources {
        let Some(visibility) = open.get(&source.name) else { continue };
        // A hook is opened even if `let` has failed or a read must be tried again. It cannot render then.
        if let Some(blocker) = observed.resource.problem.clone().map(Blocker::from).or(observed.unread().cloned()) {
            all.failures.push((&source.name, blocker));
            continue;
        }
        let children = visible_children(setup, observed, source, &all);
        if *visibility == Visibility::Foreseen {
            all.failures
                .extend(certain_failure(setup, observed, source, &children).map(|blocker| (&*source.name, blocker)));
            continue;
        }
        let world = charts::world(setup, observed, source, &all);
        if source.chart().is_some() && world.is_none() {
            all.failures.extend(observed.missing().next().map(|blocker| (&*source.name, blocker.clone())));
            continue;
        }
        let (rendering, asked) =
            memo.render((setup, observed.parent), source, world.as_ref(), &observed.variables, children, *visibility);
        match world.as_ref().map_or(Ok(Vec::new()), |world| charts::open_queries(world, asked)) {
            Ok(open) if open.is_empty() => {}
            Ok(open) => {
                queries.extend(open);
                continue;
            }
            Err(blocker) => {
                all.failures.push((&source.name, blocker));
                continue;
            }
        }
        let unknown = |is_shown| UnknownRendering { source: source.name.clone(), is_shown };
        match rendering {
            Rendering::Complete(_) => {}
            Rendering::WithUnknownValues(_) => all.unknown.push(unknown(true)),
            Rendering::Unknown => {
                all.unknown.push(unknown(false));
                continue;
            }
            Rendering::Failed(problem) => {
                let blocker = Blocker::from(problem.clone());
                // No watch may report that a group's kinds can be told again.
                let is_in_doubt = observed.charts.capabilities.is_some_and(|all| !all.undiscovered.is_empty());
                let blocker = if is_in_doubt { blocker.retry(Retry::Later) } else { blocker };
                let blocker = world.as_ref().map_or(blocker.clone(), |world| charts::with_retry(blocker, world, asked));
                all.failures.push((&source.name, blocker));
                continue;
            }
        }
        queries.extend(rendering.objects().iter().filter_map(|rendered| open_query(setup, observed, rendered)));
        if !queries.is_empty() {
            continue;
        }
        let namespace = asked.release.as_ref().map(|release| release.ownership.namespace.as_str());
        let added = drafts_of(setup, observed, source, keeps, rendering.objects_mut(), namespace).and_then(|drafts| {
            let Some(world) = &world else { return all.add(setup, source, drafts, rendering.objects()) };
            let (drafts, release) =
                charts::release(observed, world, asked, drafts, rendering.objects(), &mut all.charts)?;
            all.add(setup, source, drafts, rendering.objects())?;
            all.releases.insert(&source.name, release);
            Ok(())
        });
        if let Err(blocker) = added {
            all.failures.push((&source.name, blocker));
        }
    }
    Needs::check(queries)?;
    all.unknown.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(all)
}

/// What must be asked about a rendered kind. A chart may give one that `observe` had no reason to list.
fn open_query(setup: Setup, observed: &Observed, rendered: &Rendered) -> Option<Query> {
    let kind = &rendered.reference.kind;
    if *rendered.role() != Role::Definition && observed.inventory.listing(&kind.group_kind()).is_none() {
        return Some(Query::Children(kind.clone(), Freshness::Cached));
    }
    scope(setup, observed, kind).is_none().then(|| Query::Scope(kind.clone()))
}

/// Why a source that still waits is sure to fail once it may render, if it is.
fn certain_failure(setup: Setup, observed: &Observed, source: &Source, children: &ChildVariables) -> Option<Blocker> {
    match foresee_failure(setup.served, source, &observed.variables.context, children, observed.resource) {
        Err(problem) => Some(problem.into()),
        Ok(objects) => objects.iter().find_map(|rendered| {
            let policy = observed.policies(setup).of_rendered(source, rendered, observed.parent).ok()?;
            let place = Placing { setup, parent: observed.parent, source, default_namespace: None };
            place.namespace_of(rendered, &policy, &scope(setup, observed, &rendered.reference.kind)?).err()
        }),
    }
}

/// The children that are no longer rendered only because an input has found them. Pruning one would bring it back.
pub fn feeding_back(setup: Setup, observed: &Observed, all: &Drafts) -> BTreeSet<ObjectId> {
    if observed.inventory.children().all(|child| all.drafts.contains_key(child.id)) {
        return BTreeSet::new();
    }
    let found = observed.inputs.values.values().flat_map(InputValue::objects).map(Object::id);
    let mut suspects: BTreeSet<ObjectId> =
        found.filter(|id| observed.inventory.child(id).is_some() && !all.drafts.contains_key(id)).collect();
    if suspects.is_empty() {
        return suspects;
    }
    let without = |(name, input): (&String, &InputValue)| (name.clone(), input.without(&suspects));
    let variables = Variables::new(
        setup.bundle(),
        observed.resource,
        &observed.inputs.values.iter().map(without).collect(),
        observed.charts.capabilities,
        &observed.generated,
    );
    let mut would_render = Vec::new();
    for source in setup.bundle().sources.iter().filter(|source| all.rendered.contains_key(&*source.name)) {
        let children = visible_children(setup, observed, source, all);
        let world = charts::world(setup, observed, source, all);
        let rendering =
            render_source(setup.served, source, world.as_ref(), &variables.context, &children, Visibility::Complete)
                .rendering;
        would_render.extend(rendering.objects().iter().map(|rendered| rendered.reference.clone()));
    }
    suspects.retain(|id| would_render.iter().any(|object| id.is_of(&object.kind) && id.name() == object.name));
    suspects
}

/// A source sees the children of those in its `after`, and the results of all that come before it. A hook also sees
/// all children that are not hooks, and their results.
fn visible_children(setup: Setup, observed: &Observed, source: &Source, earlier: &Drafts) -> ChildVariables {
    let bundle = setup.bundle();
    let shared = |id: &ObjectId| {
        let is_definition = |draft: &Draft| draft.chart.as_ref().is_some_and(|part| part.role == Role::Definition);
        let draft = earlier.drafts.get(id).filter(|draft| draft.policy.is_shared && !is_definition(draft))?;
        observed.shared_object(&draft.object.reference())
    };
    let mut objects = BTreeMap::new();
    for other in &bundle.sources {
        if source.after.contains(&other.name) || (source.is_hook() && !other.is_hook()) {
            let rendered = earlier.rendered.get(&*other.name);
            objects.insert(other.name.clone(), observed.inventory.children_of(&other.name, rendered, shared));
        }
    }
    let run = |id: &ObjectId| Some((id.clone(), earlier.drafts[id].run(observed.parent)?));
    let runs = |name: &str| Some(earlier.rendered.get(name)?.iter().filter_map(run).collect());
    let results = observed.results_variable(bundle, |other| bundle.sees_result(source, &other.name), runs);
    ChildVariables { objects, results }
}

/// `first` names the source that gave the object before `source` did, among its `objects`.
fn duplicate(bundle: &Bundle, id: &ObjectId, first: &str, source: &Source, objects: &[Rendered]) -> Diagnostic {
    let same = objects.iter().filter(|one| one.role().hook().is_none() && one.object.id() == *id);
    let origins = Vec::from_iter(same.filter_map(|one| Some(&one.from_chart.as_ref()?.origin)));
    let first = match origins[..] {
        [first, _, ..] => first.path().to_owned(),
        _ if bundle.source(first).and_then(Source::chart).is_some() => format!("the chart {first}"),
        _ => format!("the template {first}"),
    };
    let place = origins.last().map_or_else(|| bundle.place_of(source, id.kind()), |last| last.place_of_kind(id.kind()));
    let message = format!("{id} is rendered twice, first by {first}");
    place.problem(Code::Duplicate, message).help("give each object its own name")
}

impl<'a> Drafts<'a> {
    /// Adds all objects of a source, or none of them.
    fn add(
        &mut self,
        setup: Setup,
        source: &'a Source,
        drafts: Vec<Draft<'a>>,
        objects: &[Rendered],
    ) -> Result<(), Blocker> {
        let bundle = setup.bundle();
        if self.drafts.len() + drafts.len() > limits::CHILDREN {
            let message = format!("the resource would have more than {} children", limits::CHILDREN);
            let problem = bundle.place_of(source, "").problem(Code::LimitExceeded, message);
            return Err(problem.help("split it into several resources").into());
        }
        let mut seen = BTreeSet::new();
        for Draft { id, .. } in &drafts {
            let is_repeat = !seen.insert(id);
            let first = self.drafts.get(id).map(|other| other.source).or(is_repeat.then_some(&source.name));
            if let Some(first) = first {
                return Err(duplicate(bundle, id, first, source, objects).into());
            }
        }
        self.rendered.insert(&source.name, drafts.iter().map(|draft| draft.id.clone()).collect());
        self.drafts.extend(drafts.into_iter().map(|draft| (draft.id.clone(), draft)));
        Ok(())
    }
}
