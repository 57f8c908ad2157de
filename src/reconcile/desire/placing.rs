//! From a source's rendered objects to drafts: each gets its namespace, its policy and its hash.

use std::fmt;

use super::draft::{self, Draft};
use super::keep::{Doubt, Keeps};
use super::once_key::once_key;
use crate::model::api_error::ApiError;
use crate::model::diagnostic::Code;
use crate::model::identity::{Gvk, ObjectId, Scope};
use crate::model::object::Object;
use crate::model::{helm_marks, limits, marks};
use crate::project::{Policy, Source, Update};
use crate::reconcile::blocker::Blocker;
use crate::reconcile::observe::Observed;
use crate::reconcile::placement::{PlacementError, place};
use crate::reconcile::render::Rendered;
use crate::reconcile::setup::Setup;

/// `None` if the server has yet to be asked.
pub fn scope(setup: Setup, observed: &Observed, kind: &Gvk) -> Option<Result<Scope, ApiError>> {
    let answer = observed.inventory.scope(kind).cloned();
    if matches!(answer, Some(Ok(_))) || !setup.mode.trusts_rendered_crds() {
        return answer;
    }
    let defined = observed.inventory.objects().find_map(|object| object.defined_scope(kind));
    defined.map(Ok).or(answer)
}

pub fn drafts_of<'a>(
    setup: Setup<'a>,
    observed: &Observed,
    source: &'a Source,
    keeps: &Keeps,
    objects: &mut [Rendered],
    default_namespace: Option<&str>,
) -> Result<Vec<Draft<'a>>, Blocker> {
    let mut drafts = Vec::new();
    for rendered in objects {
        let policy = observed.policies(setup).of_rendered(source, rendered, observed.parent)?;
        let scope = scope(setup, observed, &rendered.reference.kind).unwrap_or(Ok(Scope::Namespaced));
        let place = Placing { setup, parent: observed.parent, source, default_namespace };
        let namespace = place.namespace_of(rendered, &policy, &scope)?;
        let id = ObjectId::new(&rendered.reference.kind, namespace.as_deref(), &rendered.reference.name);
        let hash = set_namespace_and_hash(rendered, namespace, &policy);
        let mut keep = keeps.of(&source.name, &rendered.object).map_err(Doubt::into_blocker)?;
        // Helm heeds the annotation on the live object too.
        if source.chart().is_some()
            && observed.inventory.child(&id).is_some_and(|live| helm_marks::asks_to_be_kept(live.object))
        {
            keep = Some(true);
        }
        let once_key = once_key(setup, observed, source, &policy, &id, &hash)?;
        let is_charts_hook = rendered.from_chart.as_ref().is_some_and(|from| from.role.hook().is_some());
        if policy.update == Update::Once && !is_charts_hook && !setup.served.manages_status() {
            let message =
                format!("{id} has a TTL, and with `manageStatus: false` nothing could record that it has run");
            let problem = rendered.place(setup.bundle(), source).problem(Code::ConflictingKeys, message);
            return Err(problem.help("remove ttlSecondsAfterFinished, through the chart's values or a patch").into());
        }
        let is_nested =
            setup.project.serving(&rendered.reference.kind).any(|served| served.has_resource(&rendered.object));
        let nesting = is_nested.then(|| marks::depth(observed.parent) + 1);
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
            chart: None,
            hook_run: None,
            keep,
            once_key,
            store: None,
            scope_error: scope.err(),
        });
    }
    Ok(drafts)
}

/// Sets the object's namespace, and returns its hash. The memo keeps both for the next time.
fn set_namespace_and_hash(rendered: &mut Rendered, namespace: Option<String>, policy: &Policy) -> String {
    if let Some((_, hash)) = rendered.placed.as_ref().filter(|(placed, _)| *placed == namespace) {
        return hash.clone();
    }
    if rendered.object.namespace() != namespace.as_deref() || rendered.object["metadata"]["namespace"] == "" {
        rendered.object.set_namespace(namespace.as_deref());
    }
    let hash = draft::hash(&rendered.object, policy);
    rendered.placed = Some((namespace, hash.clone()));
    hash
}

/// Where the objects of one source go.
pub struct Placing<'a> {
    pub setup: Setup<'a>,
    pub parent: &'a Object,
    pub source: &'a Source,
    /// For an object that names none, if that is not the parent's.
    pub default_namespace: Option<&'a str>,
}

impl Placing<'_> {
    pub fn namespace_of(
        &self,
        rendered: &Rendered,
        policy: &Policy,
        scope: &Result<Scope, ApiError>,
    ) -> Result<Option<String>, Blocker> {
        let Self { setup, parent, source, default_namespace } = *self;
        let object = &rendered.reference;
        let problem = |code, why: &dyn fmt::Display| {
            rendered.place(setup.bundle(), source).problem(code, format!("{} {why}", object.id()))
        };
        let assumed_scope = *scope.as_ref().unwrap_or(&Scope::Namespaced);
        let namespace = match place(
            setup,
            parent,
            object.namespace.as_deref().or(default_namespace),
            assumed_scope,
            policy.cross_namespace,
        ) {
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
        if id.is_namespace() && !setup.served.allows_namespace(id.name()) {
            let why = "is not allowed by `allowedNamespaces` in watches.yaml";
            return Err(Blocker::forbidden(problem(Code::NamespaceNotAllowed, &why)));
        }
        if id == parent.id() {
            return Err(problem(Code::InvalidObject, &"is the resource itself")
                .help("give the child another name")
                .into());
        }
        Ok(namespace)
    }
}
