//! Live objects to verdicts, and verdicts to a resource's status. Not being ready is a value here, never an error.

mod builtin;
mod outputs;
mod rules;
mod status;

pub use outputs::{Observed, conditions, fields};
pub use rules::Judge;
pub use status::{Blocker, Condition, Reason, Record, Retry, Status};

/// What an object's state comes to. Each text reads on from the object's name.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Ready,
    Waiting(String),
    Failed(String),
}

impl Verdict {
    pub fn message(&self) -> Option<&str> {
        match self {
            Self::Ready => None,
            Self::Waiting(message) | Self::Failed(message) => Some(message),
        }
    }
}
