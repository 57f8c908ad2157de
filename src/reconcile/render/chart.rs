//! Runs a chart for one resource, again and again until its `lookup`s see just what it is about to write.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::chart_facts::{Calls, ChartFacts};
use super::expressions::{evaluate, evaluate_text, is_switched_on};
use super::lookups::{Found, LookupError, Lookups};
use super::rendered::{FromChart, Rendered, patch};
use super::spec::effective_spec;
use super::tidy::{check_definition, help_to_declare, tidy_from_chart};
use super::upcoming::{Basis, Upcoming, View};
use crate::helm::{Capabilities, ChartObject, ChartOutput, LookupRequest, Release, Role, Situation};
use crate::jinja::Context;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::hash::digest;
use crate::model::helm_marks::Ownership;
use crate::model::identity::ObjectId;
use crate::model::json::{JsonExt, drop_nulls, encode, type_name};
use crate::model::limits;
use crate::model::object::Object;
use crate::project::{Bundle, ChartSource};
use crate::reconcile::query::{Drawn, Query};
use crate::reconcile::release::{Draws, Remembered, manifest_digest};

/// All that a chart depends on beside the variables.
pub struct ChartWorld<'a> {
    pub lookups: Lookups<'a>,
    pub capabilities: &'a Arc<Capabilities>,
    pub remembered: &'a Remembered,
    pub drawn: &'a Drawn,
    pub now: Timestamp,
    /// Its children that are pruned once it no longer renders them.
    pub prunable: BTreeSet<ObjectId>,
}

/// What a chart has asked for while it ran, and what came of it beside its objects.
#[derive(Default)]
pub struct Asked {
    pub lookups: BTreeMap<LookupRequest, Result<Found, LookupError>>,
    /// What must be drawn before the rendering counts.
    pub missing: Vec<Query>,
    /// `None` if the chart is switched off, or has not come to an end.
    pub release: Option<RenderedRelease>,
}

pub struct RenderedRelease {
    pub ownership: Arc<Ownership>,
    /// A hash of the chart, its values, and the release's name and namespace.
    pub inputs: String,
    /// A hash of the values alone.
    pub values: String,
    /// A hash of the ordinary objects.
    pub manifest: String,
    /// A hash of those and the hooks.
    pub output: String,
    /// What the chart got as `now`.
    pub time: Timestamp,
    pub has_read_time: bool,
    /// It has used chance, the time or `lookup`, so Helm may have got something else from the same values.
    pub is_volatile: bool,
    pub has_drawn: bool,
    /// What is to be stored.
    pub draws: Draws,
    pub notes: String,
}

/// The release that a chart comes to for a resource.
pub fn ownership(
    bundle: &Bundle,
    chart: &ChartSource,
    parent: &Object,
    context: &Context,
) -> Result<Ownership, Diagnostic> {
    let name = evaluate_text(bundle, chart.release.as_ref(), context)?;
    Ok(Ownership {
        name: name.unwrap_or_else(|| parent.name().to_owned()),
        namespace: release_namespace(bundle, chart, parent, context)?,
        sole_chart: chart.is_sole().then(|| chart.chart.name().to_owned()),
    })
}

/// The namespace of that release. Only a cluster-scoped resource can have its chart choose one.
pub fn release_namespace(
    bundle: &Bundle,
    chart: &ChartSource,
    parent: &Object,
    context: &Context,
) -> Result<String, Diagnostic> {
    let asked = evaluate_text(bundle, chart.namespace.as_ref(), context)?;
    Ok(parent.namespace().or(asked.as_deref()).or(parent.home()).unwrap_or("default").to_owned())
}

pub fn render_chart(world: &ChartWorld, context: &Context, asked: &mut Asked) -> Result<Vec<Rendered>, Diagnostic> {
    let Lookups { setup, chart: source, parent, .. } = world.lookups;
    let bundle = setup.bundle();
    if !is_switched_on(bundle, source.when.as_ref(), context)? {
        return Ok(Vec::new());
    }
    let values = values(world, context)?;
    let ownership = Arc::new(ownership(bundle, source, parent, context)?);
    let inputs = digest(encode(&json!([source.chart.digest(), values, ownership.name, ownership.namespace])));
    let recorded = world.remembered.record.as_ref().and_then(|record| record.time_for(&inputs));
    let time = recorded.unwrap_or(Timestamp::from_second(world.now.as_second()).unwrap_or(world.now));

    let basis = Basis { ownership: &ownership, draws: &world.remembered.draws };
    let Some(last) = Rounds { world, values: &values, basis, time }.until_at_rest(asked)? else {
        return Ok(Vec::new());
    };
    let hooks =
        Vec::from_iter(last.output.objects.iter().filter(|one| one.role.hook().is_some()).map(|one| &one.object));
    let manifest = manifest_digest(&last.output.objects);
    let has_drawn = !last.calls.draws.is_empty() || !last.earlier_draws.is_empty();
    asked.release = Some(RenderedRelease {
        inputs,
        values: digest(encode(&values)),
        output: digest(encode(&json!([manifest, hooks]))),
        manifest,
        time,
        has_read_time: last.calls.has_read_time,
        is_volatile: has_drawn || last.calls.has_read_time || !asked.lookups.is_empty(),
        has_drawn,
        draws: Draws { chart: source.chart.name().to_owned(), ..draws_to_store(&last, asked, basis) },
        notes: last.output.notes,
        ownership: ownership.clone(),
    });
    Ok(last.upcoming.objects)
}

fn values(world: &ChartWorld, context: &Context) -> Result<Value, Diagnostic> {
    let Lookups { setup, chart, parent, .. } = world.lookups;
    let Some(expr) = &chart.values else { return Ok(effective_spec(setup.served, parent)) };
    match evaluate(setup.bundle(), expr, context)?.unwrap_or_else(|| json!({})) {
        values if values.is_object() => Ok(values),
        other => {
            let message = format!("a chart's values must be a map, and this is {}", type_name(&other));
            Err(setup.bundle().jinja.place(expr).problem(Code::InvalidValue, message))
        }
    }
}

struct Rounds<'a> {
    world: &'a ChartWorld<'a>,
    values: &'a Value,
    basis: Basis<'a>,
    time: Timestamp,
}

/// The rendering that is its own fixed point.
struct LastRound {
    output: ChartOutput,
    upcoming: Upcoming,
    calls: Calls,
    /// What the rounds before it have drawn.
    earlier_draws: Draws,
}

impl Rounds<'_> {
    /// `None` if something must be drawn first.
    fn until_at_rest(&self, asked: &mut Asked) -> Result<Option<LastRound>, Diagnostic> {
        let mut upcoming = Upcoming::default();
        let mut earlier_draws = Draws::default();
        let mut unsettled = None;
        for _ in 0..limits::LOOKUP_ROUNDS {
            let (output, mut calls) = self.render(&upcoming, asked);
            if !calls.missing.is_empty() {
                asked.missing = calls.missing;
                return Ok(None);
            }
            let output = output?;
            let mut objects = self.prepared(&output.objects)?;
            self.keep_withdrawn(&upcoming, asked, &mut objects);
            let next = Upcoming { objects, prunable: self.world.prunable.clone() };
            let differs = |request: &&LookupRequest| {
                let found = asked.lookups[*request].as_ref();
                found
                    .is_ok_and(|found| upcoming.view(found, self.basis).objects != next.view(found, self.basis).objects)
            };
            unsettled = calls.lookups.iter().find(differs).cloned();
            if unsettled.is_none() {
                return Ok(Some(LastRound { output, upcoming: next, calls, earlier_draws }));
            }
            earlier_draws.values.append(&mut calls.draws.values);
            earlier_draws.certificates.append(&mut calls.draws.certificates);
            upcoming = next;
        }
        let what = unsettled.map(|request| format!("{} {}", request.kind, request.name)).unwrap_or_default();
        let message =
            format!("the chart never comes to rest: it looks up {}, and changes that each time", what.trim_end());
        let help = "let it render the same once that exists, or give the object `helm.sh/resource-policy: keep`";
        Err(Diagnostic::new(Code::ChartRefused, &self.world.lookups.chart.chart.path, message).help(help))
    }

    fn render(&self, upcoming: &Upcoming, asked: &mut Asked) -> (Result<ChartOutput, Diagnostic>, Calls) {
        let Self { world, basis, .. } = *self;
        let mut facts = ChartFacts {
            lookups: &world.lookups,
            upcoming,
            basis,
            drawn: world.drawn,
            has_cluster: world.capabilities.is_of_cluster,
            time: self.time,
            now: world.now,
            found: &mut asked.lookups,
            calls: Calls::default(),
        };
        let release = Release { name: &basis.ownership.name, namespace: &basis.ownership.namespace };
        let situation = Situation { release, capabilities: world.capabilities };
        (world.lookups.chart.chart.render(self.values, situation, &mut facts), facts.calls)
    }

    /// Adds to `objects` those that the round `before` rendered and that are [`Upcoming::withdrawn_too_early`].
    fn keep_withdrawn(&self, before: &Upcoming, asked: &Asked, objects: &mut Vec<Rendered>) {
        let mut absent = BTreeSet::new();
        for found in asked.lookups.values().flatten() {
            absent.extend(
                before.view(found, self.basis).objects.into_keys().filter(|id| !found.objects.contains_key(id)),
            );
        }
        for mut one in Vec::from_iter(before.withdrawn_too_early(objects, &absent).cloned()) {
            if let Some(id) = self.basis.secret_id(&one) {
                one.object = self.basis.restored(one.object, &id, None);
            }
            objects.push(one);
        }
    }

    /// The objects as they are applied. It refuses those of a kind that the chart may not make.
    fn prepared(&self, objects: &[ChartObject]) -> Result<Vec<Rendered>, Diagnostic> {
        let Lookups { setup, source, chart, .. } = self.world.lookups;
        let mut prepared = Vec::new();
        for ChartObject { mut object, origin, role } in objects.iter().cloned() {
            if role != Role::Definition {
                drop_nulls(object.edit());
            }
            patch(setup.served, source, &mut object)?;
            let place = |object: &Object| origin.place_of_kind(object.field("kind"));
            let tidied =
                if role == Role::Definition { check_definition(&object) } else { tidy_from_chart(&mut object) };
            tidied.map_err(|refusal| place(&object).problem(refusal.code, refusal.message).help(refusal.help))?;
            let kind = object.kind();
            if setup.mode.confines_charts() && !setup.bundle().lets_chart_make(chart, &kind) {
                let message =
                    format!("neither the chart's text, its defaults nor the bundle's examples show the kind {kind}");
                return Err(place(&object).problem(Code::UndeclaredKind, message).help(help_to_declare(&kind)));
            }
            prepared.push(Rendered::new(object, Some(FromChart { origin, role })));
        }
        Ok(prepared)
    }
}

/// What was stored stays, since a value that is switched off may come back, and its password with it.
fn draws_to_store(last: &LastRound, asked: &Asked, basis: Basis) -> Draws {
    let mut draws = basis.draws.clone();
    let mut looks_up_other_own_objects = false;
    for found in asked.lookups.values().flatten() {
        let View { objects: seen, own } = last.upcoming.view(found, basis);
        looks_up_other_own_objects |= own.iter().any(|id| !id.is("", "Secret"));
        for rendered in &last.upcoming.objects {
            let Some(id) = basis.secret_id(rendered).filter(|id| own.contains(id) && seen.contains_key(id)) else {
                continue;
            };
            let data = if rendered.role().hook().is_some() { &seen[&id]["data"] } else { &rendered.object["data"] };
            draws.copies.entry(id.qualified()).or_default().extend(data.as_object().cloned().unwrap_or_default());
        }
    }
    draws.values.extend(last.calls.draws.values.clone());
    // A value that only filled a gap in a Secret is in its copy. Stored under its name, it would also fill the next gap.
    if looks_up_other_own_objects {
        draws.values.extend(last.earlier_draws.values.clone());
    }
    let used = &last.calls.draws.certificates;
    let mut certificates = std::mem::take(&mut draws.certificates);
    certificates.extend(last.earlier_draws.certificates.clone().into_iter().chain(used.clone()));
    certificates.retain(|name, one| {
        one.request.is_authority
            || used.contains_key(name)
            || looks_up_other_own_objects
            || draws.has_copy_of(&one.current)
    });
    Draws { certificates, ..draws }
}
