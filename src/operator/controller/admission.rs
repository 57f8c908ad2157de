//! Lets a reconcile work only while there is room for it. One that must wait gives its worker to another resource.

use tokio::sync::SemaphorePermit;

use super::state::Controller;
use crate::model::identity::ObjectKey;

impl Controller {
    pub(super) async fn admit<'a>(&'a self, key: ObjectKey, mut worker: SemaphorePermit<'a>) {
        let supply = &self.commons.supply;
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
            claim = supply.claim(demand).await;
            worker = self.workers.acquire().await.expect("the semaphore is never closed");
            if self.stopping.get() {
                return;
            }
        }
    }
}
