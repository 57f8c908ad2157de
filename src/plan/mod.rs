//! From a child's policy, its rendering and its live object to one decision.

mod decide;
mod desired;
pub mod fields;
mod ignored;
pub mod marks;
mod removal;
mod writes;

pub use decide::{Decision, Situation, decide};
pub use desired::{Desired, Retention, is_foundation, place};
pub use marks::Mark;
pub use removal::{Purpose, delete};
pub use writes::{Propagation, Write, edit};
