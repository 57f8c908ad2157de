//! Paces a release across the resources of one kind. None of this does I/O, so the simulation runs it too.
//!
//! All that it knows comes from the resources' status, and a resource is on record as unavailable before the first
//! write to one of its children. That is why a budget holds across a crash or a new leader.

mod decide;
mod member;
mod roster;

pub use roster::{Roster, Tally};
