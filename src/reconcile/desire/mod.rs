//! Stage 2: what should exist. It renders the open sources, and settles each object's policy and retention.

mod body;
mod chart_hooks;
mod charts;
mod desired;
mod draft;
mod drafts;
mod ignored;
mod keep;
mod object;
mod once_key;
mod placing;
mod retention;
mod secret_stores;
mod sources;
#[cfg(test)]
mod tests;

use super::memo::Memo;
use super::observe::{Observed, Phase};
use super::query::Needs;
use super::setup::Setup;
use super::waves::OpenSources;
use crate::model::identity::ObjectId;

use drafts::Drafts;
use keep::Keeps;

pub use desired::Desired;
pub use draft::Draft;
pub use drafts::{FromCharts, UnknownRendering};
pub use keep::Doubt;
pub use object::{DesiredObject, takeover_mark};
pub use retention::{Retention, Unwanted, needs_finalizer};

pub fn desire<'a>(
    setup: Setup<'a>,
    observed: &'a Observed,
    open: &OpenSources,
    memo: &mut Memo,
) -> Result<Desired<'a>, Needs> {
    let keeps = Keeps::evaluate(setup, observed);
    let mut all = sources::render(setup, observed, open, &keeps, memo)?;
    let feeding_back = sources::feeding_back(setup, observed, &all);
    let stores = secret_stores::wanted(observed, &all);
    if observed.has_all_variables && matches!(observed.phase, Phase::Active | Phase::Paused) {
        secret_stores::add(setup, observed, &stores, &mut all);
    }
    let unwanted = retention::settle(setup, observed, &keeps, &mut all, &stores, &feeding_back);
    let Drafts { drafts, rendered, failures, unknown, charts, releases } = all;
    let secret_names = observed.secrets.names();
    let bundle_name = setup.served.bundle_name.as_deref();
    let finish = |(id, draft): (ObjectId, Draft<'a>)| {
        let of_store = draft.store.as_ref().map(|_| observed.secrets.names_for_store(&id));
        (id, DesiredObject::new(draft, observed.parent, bundle_name, of_store.as_ref().unwrap_or(&secret_names)))
    };
    Ok(Desired {
        objects: drafts.into_iter().map(finish).collect(),
        rendered,
        failures,
        unwanted,
        unknown,
        charts,
        releases,
        rendered_secrets: memo.rendered_secrets(),
    })
}
