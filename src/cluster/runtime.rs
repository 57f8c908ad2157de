//! Tasks on one thread, and the waits between tries.

use std::time::Duration;

/// A task that ends when this is dropped.
pub struct Task(tokio::task::JoinHandle<()>);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + 'static) -> Self {
        Self(tokio::task::spawn_local(work))
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// `base` doubled for each failure after the first, up to `cap`, less up to a quarter at random.
pub fn backoff(base: Duration, cap: Duration, failures: u32) -> Duration {
    (base * (1 << failures.saturating_sub(1).min(16))).min(cap).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// Runs `work`, and the tasks that it spawns, on this thread.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().expect("the system allows an event loop");
    tokio::task::LocalSet::new().block_on(&runtime, work)
}
