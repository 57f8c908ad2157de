//! The kinds that the operator is sure to need permission to watch.
//!
//! A forbidden watch of any other kind must not make the whole operator unready. There are two ways to have one:
//!
//! - A chart's values can bring in any kind. The reconcile that meets the refusal gives the watch up.
//! - A release can stop rendering a kind, and lose the permission. No reconcile asks for that watch any more, so it ends
//!   by itself once its last child has gone. See [`super::watch::Sink::is_spent`].

use std::rc::Rc;

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::Gvk;
use crate::project::Bundle;

#[derive(Clone)]
pub(super) struct RequiredKinds {
    kinds: Rc<[Gvk]>,
    has_charts: bool,
}

impl RequiredKinds {
    pub fn of(bundle: &Bundle) -> Self {
        let kinds = bundle.kinds.iter().chain(bundle.inputs.iter().map(|input| &input.kind));
        Self { kinds: kinds.cloned().collect(), has_charts: bundle.charts().next().is_some() }
    }

    pub fn contains(&self, kind: &Gvk) -> bool {
        self.kinds.iter().any(|known| known.same(kind))
    }

    /// Whether a watch that has started with this result is to be given up.
    pub fn should_give_up(&self, kind: &Gvk, result: &Result<(), ApiError>) -> bool {
        result.as_ref().is_err_and(|error| error.kind == ApiErrorKind::Forbidden)
            && self.has_charts
            && !self.contains(kind)
    }
}
