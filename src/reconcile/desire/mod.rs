//! Stage 2: what should exist. It renders the open sources, and settles each object's policy and retention.

mod body;
mod desired;
mod draft;
mod ignored;
mod keep;
mod object;
mod retention;
mod secret_stores;
mod sources;
#[cfg(test)]
mod tests;

use super::backend::Needs;
use super::memo::Memo;
use super::observe::{Observed, Phase};
use super::setup::Setup;
use super::waves::OpenSources;

use keep::Keeps;
use sources::Drafts;

pub use desired::{Desired, FromCharts, UnknownRendering};
#[cfg(test)]
pub use draft::Draft;
pub use keep::Doubt;
pub use object::DesiredObject;
pub use retention::{Retention, Unwanted, needs_finalizer};

pub fn desire<'a>(
    setup: Setup<'a>,
    observed: &'a Observed,
    open: &OpenSources,
    memo: &mut Memo,
) -> Result<Desired<'a>, Needs> {
    let keeps = Keeps::evaluate(setup, observed);
    let all = sources::render(setup, observed, open, &keeps, memo)?;
    let feeding_back = sources::feeding_back(setup, observed, &all);
    let Drafts { mut drafts, rendered, failures, unknown, charts } = all;
    let all_sources_rendered =
        setup.bundle().sources.iter().all(|source| source.is_hook() || rendered.contains_key(&*source.name));
    if observed.has_all_variables && matches!(observed.phase, Phase::Active | Phase::Paused) {
        secret_stores::add(setup, observed, &rendered, &mut drafts);
    }
    let unwanted = retention::settle(setup, observed, &keeps, &mut drafts, all_sources_rendered, &feeding_back);
    let secret_names: Vec<String> = observed.secrets.values.keys().cloned().collect();
    let finish = |(id, draft)| (id, DesiredObject::new(draft, observed.parent, &secret_names));
    Ok(Desired {
        objects: drafts.into_iter().map(finish).collect(),
        rendered,
        failures,
        unwanted,
        unknown,
        charts,
        rendered_secrets: memo.rendered_secrets(),
    })
}
