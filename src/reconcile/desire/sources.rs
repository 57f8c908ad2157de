//! Renders the open sources, and puts their objects in namespaces.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::desired::{ChartHook, FromCharts, UnknownRendering};
use super::draft;
use super::draft::Draft;
use super::keep::{Doubt, Keeps};
use crate::model::api_error::ApiError;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::{Gvk, ObjectId, Scope};
use crate::model::object::Object;
use crate::model::{limits, marks};
use crate::project::{Bundle, Policy, Source};
use crate::reconcile::backend::{Freshness, Needs, Query};
use crate::reconcile::blocker::Blocker;
use crate::reconcile::memo::Memo;
use crate::reconcile::observe::Observed;
use crate::reconcile::placement::{PlacementError, place};
use crate::reconcile::render::{
    ChildVariables, InputValue, Lookups, Rendered, Rendering, Variables, evaluate, foresee_failure, render_source,
};
use crate::reconcile::setup::Setup;
use crate::reconcile::waves::{OpenSources, Visibility};

#[derive(Default)]
pub struct Drafts<'a> {
    pub drafts: BTreeMap<ObjectId, Draft<'a>>,
    pub rendered: BTreeMap<&'a str, Vec<ObjectId>>,
    pub failures: Vec<(&'a str, Blocker)>,
    pub unknown: Vec<UnknownRendering>,
    pub charts: FromCharts,
}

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
        let lookups = lookups(setup, observed, source);
        let (rendering, asked) = memo.render(lookups, observed.now, &observed.variables, children, *visibility);
        queries.extend(asked.lookups.keys().filter_map(|request| lookups.open_query(request)));
        all.charts.has_placeholders |= asked.has_placeholders;
        let unknown = |is_shown| UnknownRendering { source: source.name.clone(), is_shown };
        match rendering {
            Rendering::Complete(_) => {}
            Rendering::WithUnknownValues(_) => all.unknown.push(unknown(true)),
            Rendering::Unknown => {
                all.unknown.push(unknown(false));
                continue;
            }
            Rendering::Failed(problem) => {
                all.failures.push((&source.name, problem.clone().into()));
                continue;
            }
        }
        let kinds = rendering.objects().iter().map(|rendered| &rendered.reference.kind);
        queries.extend(kinds.filter_map(|kind| open_query(setup, observed, kind)));
        if !queries.is_empty() {
            continue;
        }
        let added = drafts_of(setup, observed, source, keeps, rendering.objects_mut())
            .and_then(|drafts| all.add(setup, source, drafts, rendering.objects()))
            .and_then(|()| all.add_from_chart(setup, observed, source, rendering.objects()));
        if let Err(blocker) = added {
            all.failures.push((&source.name, blocker));
        }
    }
    Needs::check(queries)?;
    all.unknown.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(all)
}

fn lookups<'a>(setup: Setup<'a>, observed: &'a Observed, source: &'a Source) -> Lookups<'a> {
    Lookups { setup, source, parent: observed.parent, inventory: observed.inventory, answers: observed.lookups }
}

/// What must be asked about a rendered kind. A chart may give one that `observe` had no reason to list.
fn open_query(setup: Setup, observed: &Observed, kind: &Gvk) -> Option<Query> {
    if observed.inventory.listing(&kind.group_kind()).is_none() {
        return Some(Query::Children(kind.clone(), Freshness::Cached));
    }
    scope(setup, observed, kind).is_none().then(|| Query::Scope(kind.clone()))
}

/// Why a source that still waits is sure to fail once it may render, if it is.
fn certain_failure(setup: Setup, observed: &Observed, source: &Source, children: &ChildVariables) -> Option<Blocker> {
    match foresee_failure(setup.served, source, &observed.variables.context, children, &observed.inputs.values) {
        Err(problem) => Some(problem.into()),
        Ok(objects) => objects.iter().find_map(|rendered| {
            namespace_of(setup, observed.parent, source, rendered, &scope(setup, observed, &rendered.reference.kind)?)
                .err()
        }),
    }
}

/// The children that are no longer rendered only because an input has found them. Pruning one would bring it back.
pub fn feeding_back(setup: Setup, observed: &Observed, all: &Drafts) -> BTreeSet<ObjectId> {
    let found = observed.inputs.values.values().flat_map(InputValue::objects).map(Object::id);
    let mut suspects: BTreeSet<ObjectId> =
        found.filter(|id| observed.inventory.child(id).is_some() && !all.drafts.contains_key(id)).collect();
    if suspects.is_empty() {
        return suspects;
    }
    let without = |(name, input): (&String, &InputValue)| (name.clone(), input.without(&suspects));
    let variables = Variables::new(
        observed.resource,
        &observed.inputs.values.iter().map(without).collect(),
        &observed.secrets.values,
    );
    let mut would_render = Vec::new();
    for source in setup.bundle().sources.iter().filter(|source| all.rendered.contains_key(&*source.name)) {
        let children = visible_children(setup, observed, source, all);
        let lookups = lookups(setup, observed, source);
        let rendering =
            render_source(lookups, observed.now, &variables.context, &children, Visibility::Complete).rendering;
        would_render.extend(rendering.objects().iter().map(|rendered| rendered.reference.clone()));
    }
    suspects.retain(|id| would_render.iter().any(|object| id.is_of(&object.kind) && id.name == object.name));
    suspects
}

/// A source sees the children of those in its `after`. A hook also sees all children that are not hooks.
fn visible_children(setup: Setup, observed: &Observed, source: &Source, earlier: &Drafts) -> ChildVariables {
    let mut children = BTreeMap::new();
    for other in &setup.bundle().sources {
        if source.after.contains(&other.name) || (source.is_hook() && !other.is_hook()) {
            let objects = observed.inventory.children_of(&other.name, earlier.rendered.get(&*other.name));
            children.insert(other.name.clone(), objects);
        }
    }
    ChildVariables(children)
}

/// `None` if the server has yet to be asked.
fn scope(setup: Setup, observed: &Observed, kind: &Gvk) -> Option<Result<Scope, ApiError>> {
    let answer = observed.inventory.scope(kind).cloned();
    if matches!(answer, Some(Ok(_))) || !setup.mode.trusts_rendered_crds() {
        return answer;
    }
    let defined = observed.inventory.children().find_map(|child| child.object.defined_scope(kind));
    defined.map(Ok).or(answer)
}

fn drafts_of<'a>(
    setup: Setup<'a>,
    observed: &Observed,
    source: &'a Source,
    keeps: &Keeps,
    objects: &mut [Rendered],
) -> Result<Vec<Draft<'a>>, Blocker> {
    // Every object of a source has the same policy. `Bundle::policy` finds it again for a child that is not rendered.
    let policy = &source.policy;
    let keep = keeps.of(&source.name).map_err(Doubt::into_blocker)?;
    let once_key = match &policy.once_key {
        Some(key) => evaluate(setup.bundle(), key, &observed.variables.context)?,
        None => None,
    };
    let mut drafts = Vec::new();
    for rendered in objects.iter_mut().filter(|rendered| rendered.hook.is_empty()) {
        let scope = scope(setup, observed, &rendered.reference.kind).unwrap_or(Ok(Scope::Namespaced));
        let namespace = namespace_of(setup, observed.parent, source, rendered, &scope)?;
        let id = ObjectId::new(&rendered.reference.kind, namespace.as_deref(), &rendered.reference.name);
        let hash = set_namespace_and_hash(rendered, namespace, policy);
        let nesting = setup.project.served_kind(&rendered.reference.kind).map(|_| marks::depth(observed.parent) + 1);
        if nesting > Some(limits::RESOURCE_DEPTH) && observed.inventory.child(&id).is_none() {
            let message = format!("resources would be nested more than {} deep", limits::RESOURCE_DEPTH);
            let problem = rendered.place(setup.bundle(), source).problem(Code::EndlessNesting, message);
            return Err(problem.help("a kind that renders itself needs a condition that ends it").into());
        }
        drafts.push(Draft {
            id,
            hash,
            object: rendered.object.clone(),
            source: &source.name,
            depth: source.depth,
            nesting,
            policy,
            keep,
            once_key: once_key.clone(),
            store: None,
            scope_error: scope.err(),
        });
    }
    Ok(drafts)
}

/// `first` names the source that gave the object before `source` did, among its `objects`.
fn duplicate(bundle: &Bundle, id: &ObjectId, first: &str, source: &Source, objects: &[Rendered]) -> Diagnostic {
    let same = objects.iter().filter(|one| one.hook.is_empty() && one.object.id() == *id);
    let origins = Vec::from_iter(same.filter_map(|one| one.origin.as_ref()));
    let first = match origins[..] {
        [first, _, ..] => first.path().to_owned(),
        _ if bundle.source(first).and_then(Source::chart).is_some() => format!("the chart {first}"),
        _ => format!("the template {first}"),
    };
    let place = origins.last().map_or_else(|| bundle.place_of(source, &id.kind), |last| last.place_of_kind(&id.kind));
    let message = format!("{id} is rendered twice, first by {first}");
    place.problem(Code::Duplicate, message).help("give each object its own name")
}

/// Sets the object's namespace, and returns its hash. The memo keeps both for the next time.
fn set_namespace_and_hash(rendered: &mut Rendered, namespace: Option<String>, policy: &Policy) -> String {
    if let Some((_, hash)) = rendered.placed.as_ref().filter(|(placed, _)| *placed == namespace) {
        return hash.clone();
    }
    rendered.object.set_namespace(namespace.as_deref());
    let hash = draft::hash(&rendered.object, policy);
    rendered.placed = Some((namespace, hash.clone()));
    hash
}

fn namespace_of(
    setup: Setup,
    parent: &Object,
    source: &Source,
    rendered: &Rendered,
    scope: &Result<Scope, ApiError>,
) -> Result<Option<String>, Blocker> {
    let object = &rendered.reference;
    let problem = |code, why: &dyn fmt::Display| {
        rendered.place(setup.bundle(), source).problem(code, format!("{} {why}", object.id()))
    };
    let assumed_scope = *scope.as_ref().unwrap_or(&Scope::Namespaced);
    let namespace =
        match place(setup, parent, object.namespace.as_deref(), assumed_scope, source.policy.cross_namespace) {
            Ok(namespace) => namespace,
            Err(error @ PlacementError::NotWatched(_)) => {
                return Err(Blocker::forbidden(problem(Code::NamespaceNotAllowed, &error)));
            }
            // The scope is only a guess, and the object will not be applied anyway.
            Err(_) if scope.is_err() => object.namespace.clone(),
            Err(error @ PlacementError::NoNamespace) => return Err(problem(Code::InvalidObject, &error).into()),
            Err(error) => return Err(Blocker::forbidden(problem(Code::NamespaceNotAllowed, &error))),
        };
    let id = ObjectId::new(&object.kind, namespace.as_deref(), &object.name);
    if id.is_namespace() && !setup.served.allows_namespace(&id.name) {
        let why = "is not allowed by `allowedNamespaces` in watches.yaml";
        return Err(Blocker::forbidden(problem(Code::NamespaceNotAllowed, &why)));
    }
    if id == parent.id() {
        return Err(problem(Code::InvalidObject, &"is the resource itself").help("give the child another name").into());
    }
    Ok(namespace)
}

impl<'a> Drafts<'a> {
    /// Notes the hooks among a chart's objects, and where the others came from.
    fn add_from_chart(
        &mut self,
        setup: Setup,
        observed: &Observed,
        source: &Source,
        objects: &[Rendered],
    ) -> Result<(), Blocker> {
        for rendered in objects {
            let Some(origin) = rendered.origin.clone() else { continue };
            if rendered.hook.is_empty() {
                self.charts.origins.insert(rendered.object.id(), origin);
                continue;
            }
            let scope = scope(setup, observed, &rendered.reference.kind).unwrap_or(Ok(Scope::Namespaced));
            let mut object = rendered.object.clone();
            object.set_namespace(namespace_of(setup, observed.parent, source, rendered, &scope)?.as_deref());
            self.charts.hooks.push(ChartHook {
                source: source.name.clone(),
                object,
                origin,
                events: rendered.hook.clone(),
            });
        }
        Ok(())
    }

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
