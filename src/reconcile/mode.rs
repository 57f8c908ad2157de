//! Every way in which the stages treat a preview differently. None of them asks which mode is running.
//!
//! Nothing happens by itself in a preview: no child turns ready, no CRD comes to be served, and no hook ends. A preview
//! must show what would follow all the same.

use super::waves::{SourceProgress, Visibility};

#[derive(Debug, Clone, Copy)]
pub struct Mode {
    is_preview: bool,
    confines_charts: bool,
}

impl Mode {
    pub const LIVE: Self = Self { is_preview: false, confines_charts: true };
    pub const PREVIEW: Self = Self { is_preview: true, confines_charts: true };
    /// A preview of a bundle's examples, which is how the kinds that confine its charts are found.
    pub const EXAMPLE: Self = Self { confines_charts: false, ..Self::PREVIEW };

    /// Whether a chart in a bundle may make and look up only the kinds that it is known for.
    pub(super) fn confines_charts(self) -> bool {
        self.confines_charts
    }

    /// Whether a chart's hooks run one at a time, and its other objects wait for them. A preview shows all at once.
    pub(super) fn waits_for_chart_hooks(self) -> bool {
        !self.is_preview
    }

    /// Whether a source may render, given how far the least advanced source in its `after` has come.
    pub(super) fn opens_source(self, after: SourceProgress) -> Option<Visibility> {
        match (after, self.is_preview) {
            (SourceProgress::Ready, _) | (SourceProgress::JustApplied, false) => Some(Visibility::Complete),
            (SourceProgress::JustApplied | SourceProgress::NotReady, true) => Some(Visibility::Partial),
            (SourceProgress::NotReady, false) | (SourceProgress::Unfinished, _) => None,
        }
    }

    /// Whether the sources that still wait are tried before a write. A preview opens them all anyway.
    pub(super) fn foresees_failures(self) -> bool {
        !self.is_preview
    }

    /// Whether a prune waits for a rollout to end, or for the resource to be ready.
    pub(super) fn waits_to_prune(self) -> bool {
        !self.is_preview
    }

    /// Whether a hook may render, given whether the hooks in its `after` are over.
    pub(super) fn opens_hook(self, earlier_are_over: bool) -> Option<Visibility> {
        if self.is_preview { Some(Visibility::Partial) } else { earlier_are_over.then_some(Visibility::Complete) }
    }

    /// Whether a deletion goes on once its hooks are over. A preview stops there, to show the hooks' objects.
    pub(super) fn goes_on_after_hooks(self) -> bool {
        !self.is_preview
    }

    /// Whether a CRD among the children counts as established, and its kind as served, as soon as it is applied.
    pub(super) fn trusts_rendered_crds(self) -> bool {
        self.is_preview
    }
}
