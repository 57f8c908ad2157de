//! Lets a reconcile work only while there is room for it. One that must wait gives its worker to another resource.

use tokio::sync::SemaphorePermit;

use super::state::Controller;
use crate::model::identity::ObjectKey;
use crate::operator::queue::Lane;

/// One of [`Controller::workers`], and perhaps one of [`Controller::workers_beside_edits`].
type Worker<'a> = (SemaphorePermit<'a>, Option<SemaphorePermit<'a>>);

impl Controller {
    pub(super) async fn admit<'a>(&'a self, key: ObjectKey, lane: Lane, mut worker: Worker<'a>) {
        let supply = &self.commons.supplies[self.stages.index];
        let last_demand = self.resources.borrow().get(&key).map(|state| state.demand);
        let mut claim = supply.try_claim(last_demand.unwrap_or_default());
        loop {
            // On the heap, so that thousands of resources that wait take little memory.
            tokio::select! {
                biased;
                () = claim.refused() => {}
                () = Box::pin(self.reconcile_one(&key, &claim)) => return,
            }
            let demand = claim.demand();
            drop((claim, worker));
            self.bell.notify_one();
            let edited = self.queue.borrow_mut().set_aside(&key);
            claim = tokio::select! {
                claim = supply.claim(demand, lane == Lane::Backlog) => claim,
                () = edited.notified(), if lane == Lane::Backlog => supply.claim(demand, false).await,
            };
            worker = (self.workers.acquire().await.expect("the semaphore is never closed"), None);
            self.queue.borrow_mut().resume(&key);
            if self.stopping.get() {
                return;
            }
        }
    }
}
