//! The kinds that the operator is sure to need permission to watch.
//!
//! A chart's values can bring in any other kind. A watch of such a kind that is forbidden is given up, or one resource
//! could make the whole operator unready.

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
