//! Lists the children.

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::Gvk;
use crate::model::redact::quoted;
use crate::project::{ChartSource, Source};
use crate::reconcile::answers::Answers;
use crate::reconcile::backend::Freshness;
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::ledger::Ledger;
use crate::reconcile::placement::check_watched;
use crate::reconcile::query::{Needs, Query};
use crate::reconcile::setup::Setup;

/// The kinds that the bundle names, and those that only the ledger remembers.
///
/// A chart's kinds are usually listed when it renders them. In a teardown, and for a parent of another's kind, they are
/// listed here too if the ledger has no child of that chart.
pub fn kinds(setup: Setup, ledger: &Ledger, is_teardown: bool) -> Vec<Gvk> {
    let sources = setup.bundle().sources.iter().filter(|_| is_teardown || !setup.served.manages_status());
    let unrecorded = sources.filter(|source| !ledger.entries().any(|(_, entry)| entry.source == source.name));
    let of_charts = unrecorded.filter_map(Source::chart).flat_map(ChartSource::kinds);
    let mut kinds: Vec<Gvk> = Vec::new();
    for kind in setup.bundle().kinds.iter().chain(ledger.entries().map(|(_, entry)| &entry.child.kind)).chain(of_charts)
    {
        if !kinds.iter().any(|known| known.same(kind)) {
            kinds.push(kind.clone());
        }
    }
    kinds
}

/// Returns why some children may be missing from the inventory.
pub fn list(setup: Setup, answers: &Answers, kinds: &[Gvk]) -> Result<Vec<Blocker>, Needs> {
    let mut queries = Vec::new();
    let mut blockers = Vec::new();
    for kind in kinds {
        match answers.inventory.listing(&kind.group_kind()) {
            None => queries.push(Query::Children(kind.clone(), Freshness::Cached)),
            Some(Ok(())) => {}
            Some(Err(error)) => blockers.extend(listing_failed(setup, &answers.ledger, kind, error)),
        }
    }
    Needs::check(queries)?;
    for (id, _) in answers.ledger.entries().filter(|(_, entry)| entry.existed) {
        if let Err(error) = check_watched(setup, id.namespace()) {
            blockers.push(Blocker::stalled(Reason::Forbidden, format!("{id} {error}")));
        }
    }
    Ok(blockers)
}

/// A kind that may not be listed blocks only the resources that have children of it.
fn listing_failed(setup: Setup, ledger: &Ledger, kind: &Gvk, error: &ApiError) -> Option<Blocker> {
    let blocker = Blocker::request_failed(&format!("list {}", kind.qualified()), error);
    let has_children = || ledger.entries().any(|(id, entry)| id.is_of(kind) && entry.existed);
    match error.kind {
        ApiErrorKind::NotServed => None,
        ApiErrorKind::Forbidden if !has_children() => None,
        ApiErrorKind::Forbidden if !setup.bundle().kinds.contains(kind) => {
            let advice = "another release of the bundle made some. Until they are pruned, add its permissions with `yopctl generate rbac --keep FILE`, where FILE is that release's rbac.yaml, and apply the result";
            Some(Blocker {
                message: format!("cannot list {}: {}; {advice}", kind.qualified(), quoted(error)),
                ..blocker
            })
        }
        _ => Some(blocker),
    }
}
