//! Carries out the decisions of a kind's rollout.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::state::Controller;
use crate::cluster::Trigger;

/// The least time between two decisions. Each goes through all resources, and many reconciles may end meanwhile.
const PAUSE: Duration = Duration::from_millis(50);

impl Controller {
    pub(super) async fn roll(&self) {
        let Some(rollout) = &self.served().rollout else { return std::future::pending().await };
        // A resource may have failed while no operator ran, and only its reconcile tells.
        while !self.cache.has_listed_parents()
            || !self.cache.parent_keys().iter().all(|key| self.roster.borrow().has(key))
        {
            sleep(PAUSE * 4).await;
        }
        loop {
            let orders = self.roster.borrow_mut().advance(rollout, Timestamp::now());
            for (key, event) in &orders.events {
                if let Some(parent) = self.cache.parent(key) {
                    self.commons.events.publish(&parent, None, event);
                }
            }
            orders.admitted.iter().for_each(|key| self.wake(key, Trigger::Admitted));
            orders.outdated.iter().for_each(|key| self.wake(key, Trigger::Resync));
            sleep(PAUSE).await;
            let wait = orders.wake_at.map(|at| at.duration_since(Timestamp::now()).try_into().unwrap_or_default());
            // Either way there is something to decide.
            let _ = timeout(wait.unwrap_or(Duration::MAX), self.roster_changed.notified()).await;
        }
    }
}
