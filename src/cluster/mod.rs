//! The connection to the API server, and the watches, the cache and the back ends on top of it.
//!
//! Its state belongs to the event loop's thread, so it is in `Cell`s and `RefCell`s, and no borrow is held across an
//! `await`. Steps, slow keys and exec plugins run on other threads.

mod cache;
mod capabilities;
mod certificates;
mod children;
mod claim;
mod client;
mod command_requests;
mod connection;
mod decode;
mod discovery;
mod dry_run;
mod inputs;
mod kind_search;
mod live;
mod memory;
mod objects;
mod packing;
mod partition;
mod quiet;
mod random;
mod required_kinds;
mod runtime;
mod shelf;
mod store;
mod subscription;
mod threads;
mod trigger;
mod verifier;
mod watch;

pub use cache::Cache;
pub use claim::{Claim, Demand, Supply};
pub use client::{is_loopback, tls_provider};
pub use connection::{Labels, REQUESTS};
pub use discovery::ApiResource;
pub use dry_run::{ChildLists, rehearse};
pub use live::{LiveBackend, Stages, Trace};
pub use memory::Memory;
pub use objects::{Cluster, Collection, object_path};
pub use partition::{Partition, Shard};
pub use random::random_text;
pub use runtime::{Task, backoff, block_on};
pub use shelf::Shelved;
#[cfg(test)]
pub use store::Store;
pub use threads::Threads;
pub use trigger::{Trigger, Waker};
pub use watch::{Sink, Watch};
