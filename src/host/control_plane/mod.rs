//! A throwaway control plane on loopback, for `yopctl dev` and for yop's own tests.

mod download;
mod error;
mod kubelet;
mod plane;
mod process;
mod programs;

pub use kubelet::SharedParts;
pub use plane::{ControlPlane, Options};
pub use process::Process;
pub use programs::find_programs;
