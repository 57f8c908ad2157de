//! What is scarce among reconciles: memory, and time to make keys.
//!
//! A reconcile starts with nothing, and claims more as it learns what it needs. If that is not free, the claim is
//! refused. The reconcile is then given up, and starts over once it is its turn. So one that waits holds nothing.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::memory::Memory;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::reconcile::too_large;

/// A reconcile that needs no more than this claims nothing, and so never waits.
const FREE_BYTES: usize = 1 << 20;
/// A reconcile that has written something may need this much more than it holds. Starting over would lose its events.
const OVERDRAFT_BYTES: usize = 4 << 20;
/// How many reconciles may be waiting for their keys.
const KEY_MAKERS: u32 = 4;

/// How much of each pool a reconcile needs.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Demand {
    makes_keys: bool,
    /// In mebibytes. At most one of the two is not zero.
    huge: u32,
    large: u32,
}

impl Demand {
    /// In the order of [`Supply::pools`].
    fn amounts(self) -> [u32; 3] {
        [self.makes_keys.into(), self.huge, self.large]
    }
}

fn mebibytes(bytes: usize) -> u32 {
    bytes.div_ceil(1 << 20).clamp(1, 1 << 28) as u32
}

struct Pool {
    size: u32,
    free: Arc<Semaphore>,
    /// The backlog joins the line one at a time, so that an edit need not wait for all of it.
    backlog: Semaphore,
}

impl Pool {
    fn new(size: u32) -> Rc<Self> {
        Rc::new(Self { size, free: Semaphore::new(size as usize).into(), backlog: Semaphore::new(1) })
    }
}

/// What the reconciles of one served kind draw from. Clones are the same supply.
#[derive(Clone)]
pub struct Supply {
    memory: Memory,
    key_makers: Rc<Pool>,
    /// Mebibytes for the huge reconciles of all kinds.
    huge: Rc<Pool>,
    /// Mebibytes for the large ones. Each kind has its own, so that a kind whose requests hang holds up no other.
    large: Rc<Pool>,
}

impl Supply {
    /// One supply for each served kind. `kinds` is how many there are.
    pub fn for_kinds(memory: &Memory, kinds: usize) -> Vec<Self> {
        let (key_makers, huge) = (Pool::new(KEY_MAKERS), Pool::new(mebibytes(memory.for_huge)));
        let supply = |_| Self {
            memory: memory.clone(),
            key_makers: key_makers.clone(),
            huge: huge.clone(),
            large: Pool::new(mebibytes(memory.for_large / kinds)),
        };
        (0..kinds).map(supply).collect()
    }

    /// All who wait take from them in this order, so none waits for another in a circle.
    fn pools(&self) -> [&Pool; 3] {
        [&self.key_makers, &self.huge, &self.large]
    }

    fn demand_for(&self, bytes: usize) -> Demand {
        if bytes <= FREE_BYTES {
            Demand::default()
        } else if bytes > self.memory.huge || mebibytes(bytes) > self.large.size {
            Demand { huge: mebibytes(bytes).min(self.huge.size), ..Demand::default() }
        } else {
            Demand { large: mebibytes(bytes), ..Demand::default() }
        }
    }

    /// A claim that is refused at once unless this much is free.
    pub fn try_claim(&self, demand: Demand) -> Claim {
        let claim = Claim::new(self);
        claim.raise_to(demand);
        claim
    }

    /// Waits in line until this much is free.
    pub async fn claim(&self, demand: Demand, is_backlog: bool) -> Claim {
        let mut permits = Vec::new();
        for (pool, amount) in self.pools().into_iter().zip(demand.amounts()).filter(|(_, amount)| *amount > 0) {
            let _place_in_line = pool.backlog.acquire_many(is_backlog.into()).await;
            permits.extend(pool.free.clone().acquire_many_owned(amount).await);
        }
        Claim { demand: demand.into(), permits: permits.into(), ..Claim::new(self) }
    }
}

/// What one reconcile holds of the supply.
pub struct Claim {
    supply: Supply,
    /// The bytes that the stages need for the spec and the renderings, and those of the objects that were loaded.
    for_stages: Cell<usize>,
    loaded: Cell<usize>,
    /// The bytes that the two came to at the first write, once there has been one.
    at_first_write: Cell<Option<usize>>,
    is_for_deletion: Cell<bool>,
    /// What it has asked for. It holds all of that unless it is refused.
    demand: Cell<Demand>,
    permits: RefCell<Vec<OwnedSemaphorePermit>>,
    is_refused: Cell<bool>,
    refusal: Notify,
}

impl Claim {
    fn new(supply: &Supply) -> Self {
        let (for_stages, loaded, at_first_write, is_for_deletion, demand, permits, is_refused, refusal) =
            Default::default();
        Self {
            supply: supply.clone(),
            for_stages,
            loaded,
            at_first_write,
            is_for_deletion,
            demand,
            permits,
            is_refused,
            refusal,
        }
    }

    /// What it has asked for.
    pub fn demand(&self) -> Demand {
        self.demand.get()
    }

    /// What it has turned out to need of memory.
    pub fn needed(&self) -> Demand {
        self.supply.demand_for(self.bytes())
    }

    fn bytes(&self) -> usize {
        self.for_stages.get() + self.loaded.get()
    }

    /// Resolves once the claim is refused.
    pub async fn refused(&self) {
        self.refusal.notified().await;
    }

    /// If the claim is refused, the reconcile stops here until it is dropped.
    pub(super) async fn stop_if_refused(&self) {
        if self.is_refused.get() {
            std::future::pending().await
        }
    }

    pub(super) fn note_deletion(&self) {
        self.is_for_deletion.set(true);
    }

    pub(super) fn note_write(&self) {
        self.at_first_write.set(self.at_first_write.get().or(Some(self.bytes())));
    }

    pub(super) fn set_for_stages(&self, bytes: usize) {
        self.for_stages.set(bytes);
        self.cover_bytes();
    }

    /// Claims room for objects that are about to be loaded. After an error they must not be.
    pub(super) fn add_loaded(&self, bytes: usize) -> Result<(), ApiError> {
        let most = self.supply.memory.for_one;
        let fits = match self.is_for_deletion.get() {
            // Whatever could be made must be able to go. A teardown lists the children twice, and decodes little.
            true => (self.loaded.get() + bytes) / 2 <= most,
            // A spec that is too large by itself is not worked on, and the stages say so.
            false if self.for_stages.get() > most => self.loaded.get() + bytes <= most,
            false => self.bytes() + bytes <= most,
        };
        if !fits {
            return Err(ApiError::new(ApiErrorKind::TooLarge, format!("it is {}", too_large(most))));
        }
        self.loaded.set(self.loaded.get() + bytes);
        self.cover_bytes();
        match self.is_refused.get() {
            true => Err(ApiError::new(ApiErrorKind::Transient, "there is no room just now")),
            false => Ok(()),
        }
    }

    /// A reconcile that has written something makes its keys out of turn.
    pub(super) fn add_keys(&self) {
        if self.at_first_write.get().is_none() {
            self.raise_to(Demand { makes_keys: true, ..Demand::default() });
        }
    }

    fn cover_bytes(&self) {
        if self.at_first_write.get().is_none_or(|then| self.bytes() > then + OVERDRAFT_BYTES) {
            self.raise_to(self.needed());
        }
    }

    fn raise_to(&self, wanted: Demand) {
        let held = self.demand.get();
        let huge = held.huge.max(wanted.huge);
        let large = if huge > 0 { 0 } else { held.large.max(wanted.large) };
        let mut raised = Demand { makes_keys: held.makes_keys || wanted.makes_keys, huge, large };
        for ((pool, new), old) in self.supply.pools().into_iter().zip(raised.amounts()).zip(held.amounts()) {
            if new <= old {
                continue;
            }
            match pool.free.clone().try_acquire_many_owned(new - old) {
                Ok(permit) => self.permits.borrow_mut().push(permit),
                Err(_) => self.is_refused.set(true),
            }
        }
        if self.is_refused.get() {
            // One that keeps growing must not start over for each little more.
            let ample = |new: u32, old: u32, pool: &Pool| if new > old { new.max(2 * old).min(pool.size) } else { new };
            raised.huge = ample(huge, held.huge, &self.supply.huge);
            raised.large = ample(large, held.large, &self.supply.large);
            self.refusal.notify_one();
        }
        self.demand.set(raised);
    }
}

/// Claims room for the objects of one list as they arrive. If the list fails, they are dropped and no longer count.
pub(super) struct Loading<'a> {
    claim: &'a Claim,
    bytes: Cell<usize>,
}

impl<'a> Loading<'a> {
    pub fn new(claim: &'a Claim) -> Self {
        Self { claim, bytes: Cell::new(0) }
    }

    pub fn add(&self, bytes: usize) -> Result<(), ApiError> {
        self.claim.add_loaded(bytes).inspect(|()| self.bytes.set(self.bytes.get() + bytes))
    }

    pub fn end<T>(self, result: Result<T, ApiError>) -> Result<T, ApiError> {
        result.inspect_err(|_| self.claim.loaded.update(|loaded| loaded - self.bytes.get()))
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Each kind has 50 MiB for its large reconciles. The huge ones, of over 37 MiB, have 720 together.
    fn supplies() -> [Supply; 2] {
        Supply::for_kinds(&Memory::new(Some(1_200 << 20)), 2).try_into().ok().unwrap()
    }

    fn claim_of(supply: &Supply, mebibytes: usize) -> Claim {
        let claim = supply.try_claim(Demand::default());
        claim.set_for_stages(mebibytes << 20);
        claim
    }

    fn is_refused(claim: &Claim) -> bool {
        claim.refused().now_or_never().is_some()
    }

    #[test]
    fn a_large_reconcile_waits_only_for_large_ones_of_its_kind_and_a_huge_one_only_for_huge_ones() {
        let [kind, other] = supplies();
        let held = [claim_of(&kind, 25), claim_of(&kind, 25), claim_of(&kind, 700)];
        assert!(!held.iter().any(is_refused));
        let tries = [(&kind, 1), (&kind, 2), (&other, 30), (&other, 40)];
        assert_eq!(tries.map(|(supply, size)| is_refused(&claim_of(supply, size))), [false, true, false, true]);

        let mut waiting = Box::pin(kind.claim(claim_of(&kind, 2).demand(), false));
        assert!(waiting.as_mut().now_or_never().is_none());
        drop(held);
        assert!(waiting.now_or_never().unwrap().add_loaded(2 << 20).is_ok());
    }

    #[test]
    fn a_reconcile_that_is_too_large_for_the_part_of_its_kind_takes_turns_with_the_huge_ones() {
        let supplies = Supply::for_kinds(&Memory::new(Some(1_200 << 20)), 10);
        let _held = claim_of(&supplies[0], 720);
        assert_eq!([10, 11].map(|size| is_refused(&claim_of(&supplies[1], size))), [false, true]);
    }

    #[test]
    fn an_edit_waits_for_no_more_than_one_of_the_backlog() {
        let [kind, _] = supplies();
        let first = claim_of(&kind, 700);
        let mut line = [true, true, false].map(|is_backlog| Box::pin(kind.claim(first.demand(), is_backlog)));
        assert!(line.iter_mut().all(|one| one.as_mut().now_or_never().is_none()));
        drop(first);
        let [backlog, later_backlog, edit] = &mut line;
        assert!(backlog.as_mut().now_or_never().is_some());
        assert!(later_backlog.as_mut().now_or_never().is_none() && edit.as_mut().now_or_never().is_some());
    }

    #[test]
    fn what_one_reconcile_may_never_have_is_an_error_but_a_deletion_may_list_its_children_twice() {
        let claim = claim_of(&supplies()[0], 100);
        let loading = Loading::new(&claim);
        let result = loading.add(600 << 20).and(loading.add(21 << 20));
        assert_eq!(loading.end(result).unwrap_err().kind, ApiErrorKind::TooLarge);
        assert!(claim.add_loaded(620 << 20).is_ok());
        claim.note_deletion();
        assert!(claim.add_loaded(620 << 20).is_ok() && claim.add_loaded(620 << 20).is_err());
    }

    #[test]
    fn after_a_write_a_little_more_is_no_reason_to_start_over() {
        let [kind, _] = supplies();
        let [claim, _other] = [claim_of(&kind, 25), claim_of(&kind, 25)];
        claim.note_write();
        assert!(claim.add_loaded(OVERDRAFT_BYTES).is_ok() && claim.add_loaded(1).is_err());
    }

    #[test]
    fn only_a_few_wait_for_keys_at_once() {
        let [kind, _] = supplies();
        let claims = [(); KEY_MAKERS as usize + 1].map(|()| claim_of(&kind, 0));
        claims.iter().for_each(Claim::add_keys);
        assert_eq!(claims.iter().position(is_refused), Some(KEY_MAKERS as usize));
    }
}
