//! Follows the served kind as its CRD comes, changes and goes.

use std::time::Duration;

use futures::future::{OptionFuture, join_all};
use tokio::time::sleep;

use super::state::Controller;
use crate::cluster::{Cache, backoff};
use crate::model::identity::Gvk;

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
                    // For a kind that others own, only its children show that a parent went while yop was down.
                    let bundle = &self.served().bundle;
                    let kinds =
                        if self.served().manages_status() { bundle.kinds.iter().collect() } else { bundle.all_kinds() };
                    let children = join_all(kinds.into_iter().map(|kind| self.cache.watch_children(kind, None)));
                    let latecomers = async {
                        let optional = bundle.inputs.iter().filter(|input| input.optional);
                        let inputs = join_all(optional.map(|input| self.await_input_kind(&input.kind)));
                        tokio::join!(
                            inputs,
                            OptionFuture::from((!has_status).then(|| self.await_status_subresource()))
                        );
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

    /// Looks now and then for the CRD of an optional input, whenever a reconcile has found that missing.
    async fn await_input_kind(&self, kind: &Gvk) {
        let Cache { cluster, missed_kinds, .. } = &self.cache;
        let mut failures = 0;
        loop {
            sleep(pause(failures)).await;
            if !missed_kinds.borrow().contains(kind) {
                continue;
            }
            failures += 1;
            if cluster.discovery.rediscover(kind).await.is_ok() {
                failures = 0;
                missed_kinds.borrow_mut().remove(kind);
                self.wake_all();
            }
        }
    }

    /// Looks now and then whether the served kind's CRD has been given a status subresource.
    async fn await_status_subresource(&self) {
        for failures in 0.. {
            sleep(pause(failures)).await;
            if self.cache.cluster.discovery.rediscover(&self.served().kind).await.is_ok_and(|one| one.has_status) {
                self.cache.history().forget_unsaved_statuses();
                return self.wake_all();
            }
        }
    }
}

fn pause(failures: u32) -> Duration {
    backoff(Duration::from_secs(2), Duration::from_secs(30), failures)
}
