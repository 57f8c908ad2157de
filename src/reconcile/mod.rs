//! One reconcile of one resource, in four pure stages: `observe`, `desire`, `plan` and `report`.
//!
//! Start reading at `driver.rs`, which runs the stages and carries out what they ask for. `docs/architecture.md` says
//! which file makes each decision.

// What the stages share.
mod answers;
mod attempts;
mod authority;
mod backend;
mod blocker;
mod event;
mod finished;
mod footprint;
mod inventory;
mod judge;
mod ledger;
mod loops;
mod memo;
mod mode;
mod placement;
mod policies;
mod query;
mod release;
mod render;
mod rollout;
mod setup;
mod waves;

// The stages. Each imports only from those above it.
mod observe;

mod desire;

mod plan;

mod report;

// What runs them.
mod driver;
#[cfg(test)]
mod fixture;
mod history;
mod memory_backend;
mod start;

pub use authority::SigningRequest;
pub use backend::{Backend, Freshness, Listing, Lookup, Pick};
pub use blocker::{Blocker, Reason, Retry};
pub use desire::UnknownRendering;
pub use driver::reconcile;
pub use event::{Event, EventReason};
pub use footprint::too_large;
pub use history::History;
pub use judge::Judge;
pub use ledger::Ledger;
pub use memo::{MANY_OBJECTS, Memo};
pub use memory_backend::{MemoryBackend, PLACEHOLDER_UID, placeholder};
pub use mode::Mode;
pub use report::Report;
pub use rollout::{Pace, Participant, Turn, fails_at};
pub use setup::Setup;
pub use start::Start;
