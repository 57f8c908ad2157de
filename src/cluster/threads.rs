//! Runs the stages beside the event loop, so that no rendering holds up the watches, the probes or the Lease.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::sleep;

/// A job that has run for this long is slow, and the next one need not wait for it.
const QUICK: Duration = Duration::from_millis(40);
/// The stack size of a main thread, which the limits on nesting assume.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

/// Quick jobs take turns on one thread, as each further thread costs memory.
pub struct Threads {
    quick: Semaphore,
    slow: Semaphore,
    /// The one that was used last is at the end. A thread ends with its sender.
    idle: RefCell<Vec<Sender<Job>>>,
}

impl Threads {
    /// `slow` is how many slow jobs may run beside the quick one.
    pub fn new(slow: usize) -> Self {
        Self { quick: Semaphore::new(1), slow: Semaphore::new(slow), idle: RefCell::default() }
    }

    /// A panic in the job goes on in the caller. Returns the result, and whether the job was slow.
    pub async fn run<T: Send + 'static>(&self, is_slow: bool, job: impl FnOnce() -> T + Send + 'static) -> (T, bool) {
        let mut turn = if is_slow { self.slow.acquire().await } else { self.quick.acquire().await };
        let thread = self.idle.borrow_mut().pop().unwrap_or_else(start_thread);
        let (sender, receiver) = oneshot::channel();
        let job = move || drop(sender.send(catch_unwind(AssertUnwindSafe(job))));
        thread.send(Box::new(job)).expect("a thread lives as long as its sender");

        let mut was_slow = false;
        let give_way = async {
            sleep(QUICK).await;
            was_slow = true;
            if !is_slow {
                turn = self.slow.acquire().await;
            }
            std::future::pending().await
        };
        let result = tokio::select! {
            biased;
            result = receiver => result.expect("a job always answers"),
            never = give_way => never,
        };
        self.idle.borrow_mut().push(thread);
        drop(turn);
        (result.unwrap_or_else(|panic| resume_unwind(panic)), was_slow)
    }
}

fn start_thread() -> Sender<Job> {
    let (sender, jobs) = channel::<Job>();
    let thread = std::thread::Builder::new().name("stages".to_owned()).stack_size(STACK_BYTES);
    thread.spawn(move || jobs.into_iter().for_each(|job| job())).expect("the system allows another thread");
    sender
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::cluster::block_on;

    #[test]
    fn a_job_that_has_yet_to_end_does_not_hold_up_the_next() {
        let threads = Threads::new(1);
        let (sender, receiver) = channel();
        let slow = threads.run(false, move || receiver.recv_timeout(Duration::from_secs(60)));
        let quick = threads.run(false, move || sender.send("from the second job"));
        assert_eq!(block_on(futures::future::join(slow, quick)).0, (Ok("from the second job"), true));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_spares_the_next_job() {
        let threads = Threads::new(1);
        block_on(async {
            assert!(AssertUnwindSafe(threads.run(false, || panic!("a bug"))).catch_unwind().await.is_err());
            assert_eq!(threads.run(false, || 1).await.0, 1);
        });
    }
}
