//! What is scarce among reconciles: memory, and time to make keys.
//!
//! A reconcile starts with nothing, and claims more as it learns what it needs. If that is not free, the claim is
//! refused. The reconcile is then given up, and starts over once it is its turn. So one that waits holds nothing.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::memory::Memory;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::reconcile::too_large;

/// A reconcile that needs no more than this claims nothing, and so never waits for a large one.
const SMALL_BYTES: usize = 1 << 20;
/// How many reconciles may be waiting for their keys.
const KEY_MAKERS: usize = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Demand {
    mebibytes: u32,
    pub makes_keys: bool,
}

/// Clones are the same supply.
#[derive(Clone)]
pub struct Supply {
    room: usize,
    all_mebibytes: u32,
    mebibytes: Arc<Semaphore>,
    key_makers: Arc<Semaphore>,
}

impl Supply {
    pub fn new(memory: &Memory) -> Self {
        let all_mebibytes = u32::try_from(memory.shared_room >> 20).unwrap_or(u32::MAX >> 3).max(1);
        let mebibytes = Semaphore::new(all_mebibytes as usize).into();
        Self { room: memory.room, all_mebibytes, mebibytes, key_makers: Semaphore::new(KEY_MAKERS).into() }
    }

    /// A claim that is refused at once unless this much is free.
    pub fn try_claim(&self, demand: Demand) -> Claim {
        let claim = Claim::new(self);
        claim.raise_to(demand);
        claim
    }

    /// Waits in line until this much is free.
    pub async fn claim(&self, demand: Demand) -> Claim {
        let keys = self.key_makers.clone().acquire_many_owned(demand.makes_keys.into()).await;
        let memory = self.mebibytes.clone().acquire_many_owned(demand.mebibytes).await;
        let permits = RefCell::new([keys, memory].into_iter().flatten().collect());
        Claim { demand: demand.into(), permits, ..Claim::new(self) }
    }
}

/// What one reconcile holds of the supply.
pub struct Claim {
    supply: Supply,
    /// The bytes that it needs for its spec and its renderings, and for what it has loaded.
    own: Cell<usize>,
    loaded: Cell<usize>,
    /// What `permits` come to, unless the claim is refused.
    demand: Cell<Demand>,
    permits: RefCell<Vec<OwnedSemaphorePermit>>,
    is_refused: Cell<bool>,
    refusal: Notify,
}

impl Claim {
    fn new(supply: &Supply) -> Self {
        let (own, loaded, demand, permits, is_refused, refusal) = Default::default();
        Self { supply: supply.clone(), own, loaded, demand, permits, is_refused, refusal }
    }

    /// What it holds, or what it was refused.
    pub fn demand(&self) -> Demand {
        self.demand.get()
    }

    /// What it has turned out to need of memory.
    pub fn needed(&self) -> Demand {
        let bytes = self.own.get() + self.loaded.get();
        let mebibytes =
            if bytes <= SMALL_BYTES { 0 } else { u32::try_from(bytes.div_ceil(1 << 20)).unwrap_or(u32::MAX) };
        Demand { mebibytes: mebibytes.min(self.supply.all_mebibytes), makes_keys: false }
    }

    pub fn is_refused(&self) -> bool {
        self.is_refused.get()
    }

    /// Resolves once the claim is refused.
    pub async fn refused(&self) {
        self.refusal.notified().await;
    }

    /// Never resolves if the claim is refused, as the reconcile is then about to be dropped.
    pub(super) async fn granted(&self) {
        if self.is_refused() {
            std::future::pending().await
        }
    }

    pub(super) fn set_own(&self, bytes: usize) {
        self.own.set(bytes);
        self.raise_to(self.needed());
    }

    /// Claims room for objects that are about to be loaded. After an error they must not be.
    pub(super) fn add_loaded(&self, bytes: usize) -> Result<(), ApiError> {
        // A spec or a rendering that is too large by itself is not worked on, and the stages say so.
        let own = Some(self.own.get()).filter(|own| *own <= self.supply.room).unwrap_or(0);
        if own + self.loaded.get() + bytes > self.supply.room {
            return Err(ApiError::new(ApiErrorKind::TooLarge, format!("it is {}", too_large(self.supply.room))));
        }
        self.loaded.set(self.loaded.get() + bytes);
        self.raise_to(self.needed());
        if self.is_refused() {
            Err(ApiError::new(ApiErrorKind::Transient, "there is no room just now"))
        } else {
            Ok(())
        }
    }

    pub(super) fn add_keys(&self) {
        self.raise_to(Demand { makes_keys: true, mebibytes: 0 });
    }

    fn raise_to(&self, wanted: Demand) {
        let held = self.demand.get();
        let mut raised = Demand {
            mebibytes: held.mebibytes.max(wanted.mebibytes),
            makes_keys: held.makes_keys || wanted.makes_keys,
        };
        if raised == held {
            return;
        }
        let Supply { all_mebibytes, mebibytes, key_makers, .. } = &self.supply;
        let memory = mebibytes.clone().try_acquire_many_owned(raised.mebibytes - held.mebibytes);
        let keys = key_makers.clone().try_acquire_many_owned((raised.makes_keys != held.makes_keys).into());
        match (memory, keys) {
            (Ok(memory), Ok(keys)) => self.permits.borrow_mut().extend([memory, keys]),
            (memory, _) => {
                // One that keeps growing must not start over for each little more.
                if memory.is_err() {
                    raised.mebibytes = raised.mebibytes.max(2 * held.mebibytes).min(*all_mebibytes);
                }
                self.is_refused.set(true);
                self.refusal.notify_one();
            }
        }
        self.demand.set(raised);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// It has 100 MiB to share, and 720 MiB for one reconcile.
    fn supply() -> Supply {
        Supply::new(&Memory::new(Some(1_200 << 20)))
    }

    fn claim_of(supply: &Supply, bytes: usize) -> Claim {
        let claim = supply.try_claim(Demand::default());
        claim.set_own(bytes);
        claim
    }

    #[test]
    fn a_large_reconcile_waits_for_its_turn_and_a_small_one_never_does() {
        let supply = supply();
        let first = claim_of(&supply, 200 << 20);
        let second = claim_of(&supply, 2 << 20);
        assert!(!first.is_refused() && second.refused().now_or_never().is_some());
        let mut waiting = Box::pin(supply.claim(second.demand()));
        assert!(waiting.as_mut().now_or_never().is_none());
        assert!(!claim_of(&supply, SMALL_BYTES).is_refused());

        drop(first);
        let second = waiting.now_or_never().unwrap();
        assert!(second.add_loaded(2 << 20).is_ok() && !claim_of(&supply, 98 << 20).is_refused());
        assert!(claim_of(&supply, 99 << 20).is_refused());
    }

    #[test]
    fn what_one_reconcile_may_never_have_is_an_error_and_no_reason_to_wait() {
        let supply = supply();
        let claim = claim_of(&supply, 100 << 20);
        assert_eq!(claim.add_loaded(621 << 20).unwrap_err().kind, ApiErrorKind::TooLarge);
        assert!(claim.add_loaded(620 << 20).is_ok());
    }

    #[test]
    fn only_a_few_wait_for_keys_at_once_and_they_hold_up_no_memory() {
        let supply = supply();
        let claims = [(); KEY_MAKERS + 1].map(|()| claim_of(&supply, 0));
        claims.iter().for_each(Claim::add_keys);
        assert_eq!(claims.iter().position(Claim::is_refused), Some(KEY_MAKERS));
        assert!(!claim_of(&supply, 100 << 20).is_refused());
    }
}
