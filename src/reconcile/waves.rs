//! The terms of `after`. A wave is the sources that may render once those before them are ready.

use std::collections::BTreeMap;

/// The sources that may render, by name.
pub type OpenSources = BTreeMap<String, Visibility>;

/// How much a source can know of the children that it sees.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Visibility {
    Complete,
    /// The cluster has yet to fill in some of their fields. One that is missing reads as "(known after apply)".
    Partial,
    /// The source still waits. It is rendered only to find a failure that is certain, and gives no objects.
    Foreseen,
}

/// How far a source has come, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceProgress {
    /// It is not open, or there is something left to ask or to write for it.
    Unfinished,
    /// Nothing more can be done for it now.
    NotReady,
    /// Its objects are ready, and this reconcile has applied one of them. In a preview that apply was not real, so
    /// the object lacks the fields that a cluster would have added.
    JustApplied,
    Ready,
}
