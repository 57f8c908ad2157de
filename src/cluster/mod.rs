//! Every call to the API server: discovery, reads, writes, watches, and the cache that they fill.
//!
//! All of it runs on the event loop's thread, so state is in `Cell`s and `RefCell`s, and no borrow is held across an `await`.

mod cache;
mod capabilities;
mod chance;
mod claim;
mod client;
mod connection;
mod decode;
mod discovery;
mod dry_run;
mod foreseen;
mod inputs;
mod keys;
mod live;
mod memory;
mod objects;
mod packing;
mod partition;
mod quiet;
mod runtime;
mod shelf;
mod store;
mod subscription;
mod threads;
mod trigger;
mod verifier;
mod watch;

pub use cache::Cache;
pub use chance::random_text;
pub use claim::{Claim, Demand, Supply};
pub use client::{is_loopback, tls_provider};
pub use connection::{Labels, REQUESTS};
pub use discovery::ApiResource;
pub use dry_run::{Fleet, rehearse};
pub use live::{LiveBackend, Stages, Trace};
pub use memory::Memory;
pub use objects::{Cluster, Collection, object_path};
pub use partition::{Partition, Shard};
pub use runtime::{Task, backoff, block_on};
pub use shelf::Shelved;
#[cfg(test)]
pub use store::Store;
pub use threads::Threads;
pub use trigger::{Trigger, Waker};
pub use watch::{Sink, Watch};
