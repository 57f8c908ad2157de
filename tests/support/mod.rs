//! What the test programs share.
#![allow(dead_code, reason = "each test program uses a part of this")]

pub mod api;
pub mod case;
pub mod crashes;
pub mod fleet;
pub mod helm;
pub mod invariants;
pub mod operator;
pub mod oracle;
pub mod project;
pub mod proxy;
pub mod webhook;

use std::time::{Duration, Instant};

/// Polls until `check` gives a value. Its last error is shown if that takes longer than any healthy run would.
#[track_caller]
pub fn eventually<T>(mut check: impl FnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match check() {
            Ok(value) => return value,
            Err(state) if started.elapsed() > Duration::from_secs(120) => panic!("gave up waiting: {state}"),
            Err(_) => std::thread::sleep(
                (started.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(400)),
            ),
        }
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(|| holds().then_some(()).ok_or_else(|| what.to_owned()));
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, parts: &[&str]) {
    for part in parts {
        assert!(text.as_ref().contains(part), "`{part}` is not in:\n{}", text.as_ref());
    }
}

pub fn yaml(text: &str) -> Vec<serde_json::Value> {
    serde_saphyr::from_multiple(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
