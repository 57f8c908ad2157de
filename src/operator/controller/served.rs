//! Follows the served kind as its CRD comes, changes and goes.

use std::time::Duration;

use tokio::time::sleep;

use super::state::Controller;
use crate::cluster::backoff;

impl Controller {
    /// Keeps the served kind watched, through its CRD being absent, deleted or made anew.
    pub(super) async fn follow(&self) {
        let kind = &self.served().kind;
        let mut failures = 0;
        loop {
            match self.cache.cluster.discovery.resource(kind).await {
                Ok(resource) => {
                    tracing::info!("serving {kind} with {}", self.served().bundle.label());
                    let has_status = resource.has_status || !self.served().manages_status();
                    if !has_status && !self.warned_of_status.replace(true) {
                        tracing::warn!(
                            "the CRD of {kind} has no status subresource, so status is not written; add `subresources: {{status: {{}}}}`, or use `yopctl generate crds`"
                        );
                    }
                    failures = 0;
                    self.absence.take();
                    // The children of a parent that has gone meanwhile are all that tells of it.
                    let bundle = &self.served().bundle;
                    let kinds =
                        if self.served().manages_status() { bundle.kinds.iter().collect() } else { bundle.all_kinds() };
                    let children =
                        futures::future::join_all(kinds.into_iter().map(|kind| self.cache.watch_children(kind, None)));
                    let latecomers = async {
                        self.await_latecomers(has_status).await;
                        std::future::pending().await
                    };
                    tokio::select! {
                        _ = async { tokio::join!(children, self.cache.follow_parents(&resource)) } => {}
                        () = latecomers => {}
                    }
                }
                Err(error) if self.absence.replace(Some(error.to_string())).as_ref() != Some(&error.message) => {
                    tracing::warn!("waiting: {error}")
                }
                Err(_) => {}
            }
            failures += 1;
            sleep(backoff(Duration::from_millis(200), Duration::from_secs(5), failures)).await;
        }
    }

    /// Looks now and then for what no watch can report: the CRD of an optional input, or a status subresource.
    async fn await_latecomers(&self, has_status: bool) {
        let cluster = &self.cache.cluster;
        let served = self.served();
        let optional = served.bundle.inputs.iter().filter(|input| input.optional).map(|input| (&input.kind, false));
        let wait_for = async |(kind, needs_status): (_, bool)| {
            for failures in 0.. {
                if cluster.discovery.rediscover(kind).await.is_ok_and(|resource| resource.has_status || !needs_status) {
                    if failures > 0 {
                        self.cache.history().forget_unsaved_statuses();
                        self.wake_all();
                    }
                    return;
                }
                sleep(backoff(Duration::from_secs(2), Duration::from_secs(30), failures)).await;
            }
        };
        futures::future::join_all(optional.chain((!has_status).then_some((&served.kind, true))).map(wait_for)).await;
    }
}
