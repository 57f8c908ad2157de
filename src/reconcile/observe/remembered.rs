//! Reads a chart's part of the secret store, and renews the certificates in it that are due.

use super::lack::Lack;
use super::stores::{self, decode};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::hash::digest;
use crate::model::identity::{Gvk, ObjectId, Scope};
use crate::model::json::encode;
use crate::model::marks;
use crate::model::object::Object;
use crate::project::{ChartSource, Source};
use crate::reconcile::answers::Answers;
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::placement::place;
use crate::reconcile::query::{Drawn, Query};
use crate::reconcile::release::{Draws, ReleaseRecord, Remembered, draws_key, record_key, record_key_beside};
use crate::reconcile::render::release_namespace;
use crate::reconcile::setup::Setup;

pub fn read(setup: Setup, answers: &Answers, source: &Source, chart: &ChartSource) -> Result<Remembered, Lack> {
    let store = locate(setup, answers, chart)?;
    let key = draws_key(&source.name);
    let was_used = stores::was_used(answers, &key, &store);
    // Most charts need no store, so one that is no child is looked for only once it is missed.
    let live = if was_used { stores::known_store(answers, &store)? } else { answers.inventory.object(&store) };
    let mut record: Option<ReleaseRecord> = decode(live, &record_key(&source.name))?;
    let mut stored: Option<Draws> = decode(live, &key)?;
    let mut former_keys = Vec::new();
    let orphans = if stored.is_none() { orphaned_keys(setup, chart, live) } else { Vec::new() };
    if let [former] = &orphans[..]
        && is_only_claimant(setup, source, chart, live)
    {
        stored = decode(live, former)?;
        record = record.or(decode(live, &record_key_beside(former))?);
        former_keys = vec![former.clone(), record_key_beside(former)];
    }
    let loss = (stored.is_none() && (was_used || !orphans.is_empty()))
        .then(|| lost(&answers.parent, &store, live, &key, &orphans));
    let mut draws = stored.unwrap_or_default();
    for (name, certificate) in draws.certificates.iter_mut().filter(|_| !answers.parent.is_terminating()) {
        let Some(request) = certificate.renewal(answers.now) else { continue };
        let asked_as = Drawn::key(&source.name, name);
        match answers.drawn.certificates.get(&asked_as) {
            None => return Err(Lack::Ask(Query::Certificate(asked_as, Box::new(request)))),
            Some(Err(error)) => return Err(Lack::Blocked(Blocker::request_failed("renew a certificate", error))),
            Some(Ok(next)) => certificate.renew(next.clone(), answers.now),
        }
    }
    let time = record.as_ref().map(|record| (&record.inputs, record.seen));
    Ok(Remembered { digest: digest(encode(&(&draws, time))), store, record, draws, former_keys, loss })
}

/// `orphans` are the keys that may have what `key` lacks.
fn lost(parent: &Object, store: &ObjectId, live: Option<&Object>, key: &str, orphans: &[String]) -> Blocker {
    let problem = if orphans.is_empty() {
        format!(
            "the chart's random values in {store} are lost, and yop will not make new ones for existing data; restore the Secret"
        )
    } else {
        let orphans = orphans.join(" or ");
        format!(
            "yop cannot tell whether {orphans} in {store} has the chart's random values; copy the right one to {key}"
        )
    };
    let command = stores::command_to_supply(parent, store, key, "{}", live);
    Blocker::stalled(Reason::WaitingForInput, format!("{problem}, or accept new values with `{command}`"))
}

/// The keys with draws of this chart under a name that the bundle no longer has. The chart was renamed since, or it
/// served the kind by itself and is now wrapped in a bundle.
fn orphaned_keys(setup: Setup, chart: &ChartSource, store: Option<&Object>) -> Vec<String> {
    let is_orphan = |key: &&String| {
        key.starts_with(marks::DRAWS_KEY)
            && setup.bundle().sources.iter().all(|source| source.chart().is_none() || draws_key(&source.name) != **key)
            && decode::<Draws>(store, key).ok().flatten().is_some_and(|draws| draws.chart == chart.chart.name())
    };
    let keys = store.and_then(|store| store["data"].as_object()).into_iter().flat_map(|data| data.keys());
    keys.filter(is_orphan).cloned().collect()
}

/// Whether each other use of this chart in the bundle has draws of its own.
fn is_only_claimant(setup: Setup, source: &Source, chart: &ChartSource, store: Option<&Object>) -> bool {
    let has_same_chart = |other: &&Source| {
        other.name != source.name && other.chart().is_some_and(|other| other.chart.name() == chart.chart.name())
    };
    let has_draws = |other: &Source| store.is_some_and(|store| store["data"][draws_key(&other.name)].is_string());
    setup.bundle().sources.iter().filter(has_same_chart).all(has_draws)
}

fn locate(setup: Setup, answers: &Answers, chart: &ChartSource) -> Result<ObjectId, Diagnostic> {
    let parent = &answers.parent;
    let asked = release_namespace(setup.bundle(), chart, parent, &answers.resource.context)?;
    let namespace = place(setup, parent, Some(&asked), Scope::Namespaced, false).map_err(|error| {
        Diagnostic::new(Code::NamespaceNotAllowed, &chart.chart.path, format!("the release {error}"))
    })?;
    Ok(ObjectId::new(&Gvk::secret(), namespace.as_deref(), &stores::store_name(setup, parent, "secrets")))
}
