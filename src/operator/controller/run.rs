//! The loop of one controller: it takes resources from the queue, up to a number at a time.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, sleep_until};

use super::state::Controller;
use crate::operator::metrics::METRICS;
use crate::operator::queue::{Lane, Started};

impl Controller {
    /// Starts no more reconciles. [`Self::run`] returns when those under way have ended.
    pub fn stop(&self) {
        self.stopping.set(true);
        self.bell.notify_one();
    }

    pub async fn run(&self) {
        tokio::select! {
            () = self.work() => {}
            () = self.follow() => {}
            () = self.resync() => {}
            () = self.roll() => {}
            () = self.follow_capabilities() => {}
        }
    }

    /// While people are editing, the backlog gets only a quarter of the workers, so that the server answers quickly.
    async fn work(&self) {
        let mut reconciles = FuturesUnordered::new();
        while !(self.stopping.get() && reconciles.is_empty()) {
            self.queue.borrow_mut().fire_timers();
            while !self.stopping.get()
                && let Ok(worker) = self.workers.try_acquire()
            {
                let is_editing = self.queue.borrow().calm_at().is_some();
                let beside_edits = self.workers_beside_edits.try_acquire().ok().filter(|_| is_editing);
                let started = self.queue.borrow_mut().start(!is_editing || beside_edits.is_some());
                let Some(Started { key, lane, since }) = started else { break };
                METRICS.queue_wait.get_or_create(&self.queue_labels).observe(since.elapsed().as_secs_f64());
                let worker = (worker, beside_edits.filter(|_| lane == Lane::Backlog));
                reconciles.push(self.admit(key, lane, worker));
            }
            let timer = [self.queue.borrow().next_timer(), self.queue.borrow().calm_at()].into_iter().flatten().min();
            tokio::select! {
                Some(()) = reconciles.next() => {}
                () = self.bell.notified() => {}
                () = sleep_until(timer.unwrap_or_else(Instant::now)), if timer.is_some() => {}
            }
            // A run of reconciles that never wait must not keep the watches, the probes and the lease from their turn.
            tokio::task::yield_now().await;
        }
    }

    async fn follow_capabilities(&self) {
        if self.served().bundle.reads_capabilities() {
            self.cache.capabilities.follow().await;
        }
        std::future::pending().await
    }

    async fn resync(&self) {
        while !self.options.reconcile_period.is_zero() {
            sleep(self.options.reconcile_period).await;
            self.wake_all();
        }
        std::future::pending().await
    }
}
