//! Kills an operator before each of its writes, and after each.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::case::Case;
use super::proxy::{Proxy, Treatment};
use super::until;

impl Case {
    /// Starts one operator after another until `is_done`, which may also assert what must hold in between. Each is killed
    /// at its first new write, which the server gets every second time. Returns how many writes the server got.
    #[track_caller]
    pub fn crash_until(&self, proxy: &Proxy, mut is_done: impl FnMut() -> bool) -> usize {
        // An apply whose answer was lost is made again, and changes nothing. Its mark tells it from a new one.
        let applied = Arc::new(Mutex::new(BTreeSet::new()));
        for round in 0..200 {
            let has_written = Arc::new(AtomicBool::new(false));
            let flag = has_written.clone();
            let applied = applied.clone();
            proxy.treat(move |request| {
                let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
                let mark = body["metadata"]["annotations"]["yop.dev/child"].as_str().map(str::to_owned);
                let mut applied = applied.lock().unwrap();
                if request.method == "GET" || mark.as_ref().is_some_and(|mark| applied.contains(mark)) {
                    Treatment::Pass
                } else if request.path.contains("/events") || flag.swap(true, Ordering::SeqCst) || round % 2 == 0 {
                    Treatment::Reset
                } else {
                    applied.extend(mark);
                    Treatment::LoseReply
                }
            });
            let operator = self.run("");
            let mut is_over = false;
            until("a write", || {
                is_over = is_done();
                is_over || has_written.load(Ordering::SeqCst)
            });
            drop(operator);
            if is_over {
                proxy.heal();
                return round / 2;
            }
        }
        panic!("it does not come to an end");
    }
}
