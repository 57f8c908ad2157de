//! The settings of `yopctl run` that a controller needs.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::cluster::Partition;

#[derive(Clone)]
pub struct OperatorOptions {
    pub partition: Partition,
    pub reconcile_period: Duration,
    pub max_concurrent_reconciles: NonZeroUsize,
    /// In bytes.
    pub memory_limit: Option<usize>,
}

impl Default for OperatorOptions {
    fn default() -> Self {
        Self {
            partition: Partition::default(),
            reconcile_period: Duration::from_secs(36_000),
            max_concurrent_reconciles: NonZeroUsize::MIN.saturating_add(15),
            memory_limit: None,
        }
    }
}
