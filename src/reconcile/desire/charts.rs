//! What a chart needs before it renders, and what its rendering means for its release.

use std::collections::BTreeSet;

use serde_json::json;

use super::chart_hooks::Hooks;
use super::draft::{ChartPart, Draft};
use super::drafts::{ChartHook, DesiredRelease, Drafts, FromCharts};
use super::retention::{Retention, is_to_be_kept};
use crate::helm::{HookEvent, Role};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::hash::digest;
use crate::model::json::encode;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::{limits, marks};
use crate::project::Source;
use crate::reconcile::blocker::{Blocker, Reason, Retry};
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::observe::Observed;
use crate::reconcile::query::Query;
use crate::reconcile::release::{ReleaseRecord, Stage, manifest_digest};
use crate::reconcile::render::{Asked, ChartWorld, Lookups, Rendered, RenderedRelease};
use crate::reconcile::setup::Setup;

/// `None` for a template, and for a chart whose facts could not be read. `earlier` is what other sources have given.
pub fn world<'a>(
    setup: Setup<'a>,
    observed: &'a Observed,
    source: &'a Source,
    earlier: &Drafts,
) -> Option<ChartWorld<'a>> {
    let chart = source.chart()?;
    let of_others = earlier.drafts.values().filter(|draft| draft.source != source.name && draft.chart_hook().is_none());
    let mut others = Vec::from_iter(of_others.map(|draft| draft.object.clone()));
    for (id, store) in observed.secrets.stores.iter().filter(|(_, store)| store.has_unsaved_value) {
        let metadata = json!({"namespace": id.namespace(), "name": id.name()});
        others.push(Object::from(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": store.data}),
        ));
    }
    let Observed { parent, inventory, lookups: answers, .. } = *observed;
    Some(ChartWorld {
        lookups: Lookups { setup, source, chart, parent, inventory, answers, others },
        capabilities: observed.charts.capabilities?,
        remembered: observed.charts.remembered.get(&source.name)?,
        drawn: observed.drawn_for_charts,
        now: observed.now,
        prunable: prunable_children(observed, source).map(|child| child.id.clone()).collect(),
    })
}

/// The chart's ordinary children that go once it no longer renders them.
fn prunable_children<'a>(observed: &'a Observed, source: &Source) -> impl Iterator<Item = LiveChild<'a>> {
    observed.inventory.children().filter(|child| child.mark.source == source.name && is_prunable(child.mark))
}

fn is_prunable(mark: &Mark) -> bool {
    mark.chart_hook.is_none() && Retention::of(mark) == Retention::Prunable
}

/// What must be asked before a rendering counts. Nothing is drawn while a `lookup` may yet make that needless.
pub fn open_queries(world: &ChartWorld, asked: &Asked) -> Result<Vec<Query>, Blocker> {
    let lookups = Vec::from_iter(asked.lookups.keys().filter_map(|request| world.lookups.open_query(request)));
    let draws = !asked.missing.is_empty() || asked.release.as_ref().is_some_and(|release| release.has_drawn);
    match &world.remembered.loss {
        _ if !lookups.is_empty() => Ok(lookups),
        Some(loss) if draws => Err(loss.clone()),
        _ => Ok(asked.missing.clone()),
    }
}

/// A chart that has failed is tried again if the cause may be one that no watch reports the end of.
pub fn with_retry(failure: Blocker, world: &ChartWorld, asked: &Asked) -> Blocker {
    let of_lookups = asked.lookups.values().filter_map(|found| Some(found.as_ref().err()?.retry));
    let of_discovery = (!world.capabilities.undiscovered.is_empty()).then_some(Retry::Later);
    match of_lookups.chain(of_discovery).min().unwrap_or(Retry::Never) {
        Retry::Soon => Blocker::waiting(Reason::WaitingForInput, failure.message).retry(Retry::Soon),
        retry => failure.retry(retry),
    }
}

/// Of the drafts for all of a chart's `objects`, those that are wanted now, and where its release stands.
pub fn release<'a>(
    observed: &Observed,
    world: &ChartWorld,
    asked: &Asked,
    drafts: Vec<Draft<'a>>,
    objects: &[Rendered],
    shown: &mut FromCharts,
) -> Result<(Vec<Draft<'a>>, DesiredRelease), Blocker> {
    let Lookups { setup, source, chart, .. } = world.lookups;
    let Some(rendered) = &asked.release else {
        // To switch it on again is a new install.
        let record =
            world.remembered.record.as_ref().map(|old| ReleaseRecord { changes: old.changes, ..Default::default() });
        return Ok((Vec::new(), DesiredRelease { record, ..DesiredRelease::default() }));
    };
    if encode(&rendered.draws).len() > limits::DRAW_BYTES {
        let message = format!(
            "its random values, with the Secrets that it looks up, take more than {} KiB",
            limits::DRAW_BYTES >> 10
        );
        return Err(Diagnostic::new(Code::LimitExceeded, &chart.chart.path, message).into());
    }
    shown.has_placeholders |= rendered.has_drawn;

    let mut ordinary = Vec::new();
    let mut hooks = Vec::new();
    for (mut draft, from) in drafts.into_iter().zip(objects.iter().filter_map(|one| one.from_chart.clone())) {
        let ownership = rendered.ownership.clone();
        // The object gets the release's name as well.
        draft.hash = digest(encode(&[&draft.hash, &ownership.name, &ownership.namespace]));
        draft.chart =
            Some(ChartPart { role: from.role.clone(), ownership, may_hold_draws: !rendered.draws.is_empty() });
        if let Role::Hook(hook) = from.role {
            let object = draft.object.clone();
            shown.hooks.push(ChartHook {
                source: source.name.clone(),
                object,
                origin: from.origin,
                events: hook.events,
            });
            hooks.push(draft);
        } else {
            shown.origins.insert(draft.id.clone(), from.origin);
            ordinary.push(draft);
        }
    }

    let mut release = DesiredRelease {
        draws: Some(rendered.draws.clone()),
        wake_at: rendered.draws.next_renewal(),
        notes: rendered.notes.clone(),
        has_read_time: rendered.has_read_time,
        ..DesiredRelease::default()
    };
    let hooks = Hooks::new(setup, observed, &ordinary, hooks);
    if hooks.has_any_for_deletion() && !setup.served.manages_status() {
        let message = "its delete hooks need a finalizer on the parent, and this kind has `manageStatus: false`";
        let problem = Diagnostic::new(Code::ConflictingKeys, &chart.chart.path, message);
        return Err(problem.help("switch them off in its values").into());
    }
    if observed.parent.is_terminating() {
        return Ok((hooks.for_deletion(), release));
    }
    let needs_record = !hooks.is_empty() || rendered.has_read_time || world.remembered.record.is_some();
    let running = match needs_record {
        true => hooks.advance(record(observed, world, rendered, &ordinary, &hooks), &mut release),
        false => Vec::new(),
    };
    // A hook may have the name of an ordinary object that is yet to be made.
    ordinary.retain(|draft| running.iter().all(|hook| hook.id != draft.id));
    ordinary.extend(running);
    Ok((ordinary, release))
}

/// Whether a child shows that the chart is installed, though no record does. So it is after a restore from a backup.
/// What an earlier resource of this name has left, kept or yet to be collected, shows nothing.
fn has_installed_child(observed: &Observed, source: &Source, ordinary: &[Draft]) -> bool {
    let parent = observed.parent;
    let would_own_any = ordinary.iter().any(|draft| draft.may_be_owned(parent) && !is_to_be_kept(draft));
    observed.inventory.children().any(|LiveChild { id, object, mark }| {
        (mark.source == source.name || ordinary.iter().any(|draft| draft.id == *id))
            && is_prunable(mark)
            && !mark.hash.is_empty()
            && !marks::is_of_predecessor(object, parent)
            && (mark.owned || !would_own_any)
    })
}

/// The stored record, with the stages that a change since then calls for.
fn record(
    observed: &Observed,
    world: &ChartWorld,
    rendered: &RenderedRelease,
    ordinary: &[Draft],
    hooks: &Hooks,
) -> ReleaseRecord {
    let source = world.lookups.source;
    let deployed = observed.charts.takeovers.get(&source.name).and_then(|takeover| takeover.deployed.current());
    let stored = world.remembered.record.as_ref();
    let is_own = stored.is_some_and(|record| record.uid == observed.parent.uid());
    let is_off = stored.is_some_and(|record| record.uid.is_empty());
    let is_installed = is_own || deployed.is_some() || (!is_off && has_installed_child(observed, source, ordinary));

    let is_as_stored =
        stored.is_some_and(|record| record.inputs == rendered.inputs || record.output == rendered.output);
    let is_as_deployed = deployed.is_some_and(|release| {
        let has_same_inputs = release.chart_version == world.lookups.chart.chart.version()
            && digest(encode(&if release.values.is_null() { json!({}) } else { release.values.clone() }))
                == rendered.values;
        manifest_digest(&release.objects) == rendered.manifest || (rendered.is_volatile && has_same_inputs)
    });

    let mut record = stored.cloned().unwrap_or_default();
    let owed: &[Stage] =
        if !is_installed || (!is_as_stored && deployed.is_none() && record.owed.contains(&Stage::Install)) {
            &[Stage::PreInstall, Stage::Install, Stage::PostInstall]
        } else if is_as_stored || is_as_deployed {
            &[]
        } else if record.owed.contains(&Stage::PostInstall) {
            &[Stage::PreUpgrade, Stage::Upgrade, Stage::PostInstall, Stage::PostUpgrade]
        } else {
            &[Stage::PreUpgrade, Stage::Upgrade, Stage::PostUpgrade]
        };
    if !owed.is_empty() {
        // The post-install hooks that have run do not run again for an upgrade that comes between them.
        let (mut done, mut overtaken_runs) = (BTreeSet::new(), Vec::new());
        if owed.contains(&Stage::Upgrade) && owed.contains(&Stage::PostInstall) {
            done = hooks.done_of_install(&record);
            overtaken_runs = record.overtaken_runs.clone();
            overtaken_runs.extend((record.owed[0] == Stage::PostInstall).then(|| record.run(HookEvent::PostInstall)));
        }
        let owed = if hooks.has_any_for_changes() { owed.to_vec() } else { Vec::new() };
        record = ReleaseRecord {
            changes: record.changes + 1,
            owed,
            done,
            overtaken_runs,
            output: rendered.output.clone(),
            ..Default::default()
        };
    } else if !is_as_stored || record.owed.is_empty() {
        record = ReleaseRecord { changes: record.changes, output: rendered.output.clone(), ..Default::default() };
    }
    ReleaseRecord {
        uid: observed.parent.uid().to_owned(),
        inputs: rendered.inputs.clone(),
        seen: rendered.time.as_second(),
        has_delete_hooks: hooks.has_any_for_deletion(),
        ..record
    }
}
