//! From a child's policy, its rendering and its live object to one decision.

mod decide;
mod desired;

mod ignored;

mod removal;

pub use decide::{Decision, Situation, decide};
pub use desired::{Desired, Retention, is_foundation, place};

pub use removal::{Purpose, delete};
