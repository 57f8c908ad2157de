//! The kinds that the operator is sure to need permission to watch.
//!
//! A chart's values can bring in any other kind. A watch of such a kind that is forbidden is given up, or one resource
//! could make the whole operator unready.

use std::rc::Rc;

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::Gvk;
use crate::project::Bundle;

/// `None` for a bundle without charts, all of whose kinds are foreseen.
#[derive(Clone)]
pub(super) struct Foreseen(Option<Rc<[Gvk]>>);

impl Foreseen {
    pub fn of(bundle: &Bundle) -> Self {
        let kinds = bundle.kinds.iter().chain(bundle.inputs.iter().map(|input| &input.kind));
        Self(bundle.charts().next().map(|_| kinds.cloned().collect()))
    }

    /// Whether a watch that has started with this result is to be given up.
    pub fn excuses(&self, kind: &Gvk, result: &Result<(), ApiError>) -> bool {
        result.as_ref().is_err_and(|error| error.kind == ApiErrorKind::Forbidden)
            && self.0.as_ref().is_some_and(|kinds| !kinds.iter().any(|known| known.same(kind)))
    }
}
