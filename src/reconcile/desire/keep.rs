//! Evaluates `keep`. It can fail, and `retention.rs` takes a failure for "keep it".

use std::collections::BTreeMap;

use serde_json::json;

use crate::jinja::{Context, Expr, LazyVariables};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::helm_marks;
use crate::model::object::Object;
use crate::project::Source;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::observe::Observed;
use crate::reconcile::render::evaluate_flag;
use crate::reconcile::setup::Setup;

/// Why it is not known whether an object is to be kept. It then is.
#[derive(Debug, Clone)]
pub enum Doubt {
    /// An input or a secret could not be read just now.
    Unread(Blocker),
    Failed(Diagnostic),
}

impl Doubt {
    pub(super) fn into_blocker(self) -> Blocker {
        match self {
            Self::Unread(blocker) => blocker,
            Self::Failed(problem) => problem.into(),
        }
    }
}

/// What `keep` comes to. `None` leaves it to the object's kind.
type Keep = Result<Option<bool>, Doubt>;

pub struct Keeps<'a, 'o> {
    setup: Setup<'a>,
    observed: &'o Observed<'o>,
    by_source: BTreeMap<&'a str, Keep>,
}

impl<'a, 'o> Keeps<'a, 'o> {
    pub fn evaluate(setup: Setup<'a>, observed: &'o Observed) -> Self {
        let of_source =
            |source: &'a Source| Some((&*source.name, evaluate_one(setup, observed, source.policy.keep.as_ref()?)));
        Self { setup, observed, by_source: setup.bundle().sources.iter().filter_map(of_source).collect() }
    }

    /// For one object of a source, as it is rendered or as it is live.
    pub fn of(&self, source: &str, object: &Object) -> Keep {
        let Self { setup, observed, .. } = *self;
        let Some(found) = setup.bundle().source(source) else { return Ok(None) };
        let id = object.id();
        let is_shared = observed.policies(setup).written(source, &id).is_ok_and(|policy| policy.is_shared);
        if is_shared || (found.chart().is_some() && helm_marks::asks_to_be_kept(object)) {
            return Ok(Some(true));
        }
        for entry in found.objects.iter().rev() {
            let Some(keep) = &entry.policy.keep else { continue };
            if observed.policies(setup).picks(&entry.filter, &id).map_err(Doubt::Failed)? {
                return evaluate_one(setup, observed, keep);
            }
        }
        self.by_source.get(source).cloned().unwrap_or(Ok(None))
    }
}

fn evaluate_one(setup: Setup, observed: &Observed, keep: &Expr) -> Keep {
    let bundle = setup.bundle();
    // The marks of the children say what it last came to.
    if observed.is_gone() && !keep.is_literal() {
        return Ok(None);
    }
    if let Some(problem) = observed.resource.problem.as_ref().filter(|_| !keep.is_literal()) {
        return Err(Doubt::Failed(problem.clone()));
    }
    // A guard such as `| default(false)` must not turn a missing input or secret into a delete.
    let secrets = bundle.secrets.iter().map(|secret| secret.name.as_str());
    let secrets = secrets.filter(|name| !observed.secrets.values.contains_key(*name));
    let secrets = LazyVariables::new(&Vec::from_iter(secrets), || json!({}));
    let evaluate = |context: &Context| evaluate_flag(bundle, Some(keep), &context.with_lazy_keys("secrets", &secrets));
    if let Some(result) = observed.variables.known.attempt(evaluate).filter(|_| !secrets.were_read()) {
        return result.map_err(Doubt::Failed);
    }
    Err(match observed.unread() {
        Some(blocker) => Doubt::Unread(blocker.clone()),
        None => Doubt::Failed(
            bundle.jinja.place(keep).problem(Code::MissingInput, "it reads an input or a secret that is missing"),
        ),
    })
}
