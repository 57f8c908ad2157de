//! Every call to the API server: discovery, reads, writes, watches, and the cache that they fill.
//!
//! All of it runs on one thread, so state is in `Cell`s and `RefCell`s, and no borrow is held across an `await`.

mod cache;
mod capabilities;
mod chance;
mod client;
mod connection;
mod decode;
mod discovery;
mod dry_run;
mod foreseen;
mod inputs;
mod keys;
mod live;
mod objects;
mod partition;
mod quiet;
mod runtime;
mod store;
mod trigger;
mod verifier;
mod watch;

pub use cache::Cache;
pub use chance::random_text;
pub use client::{is_loopback, tls_provider};
pub use connection::{Labels, REQUESTS};
pub use discovery::ApiResource;
pub use dry_run::{Fleet, rehearse};
pub use live::{LiveBackend, Trace};
pub use objects::{Cluster, Collection, object_path};
pub use partition::{Partition, Shard};
pub use runtime::{Task, backoff, block_on};
#[cfg(test)]
pub use store::Store;
pub use trigger::{Trigger, Waker};
pub use watch::{Sink, Watch};
