//! yopctl against a real kube-apiserver, one file for each behaviour.

#[path = "../support/mod.rs"]
mod support;

mod applying;
mod bundles;
mod deleting;
mod dev;
mod docs;
mod faults;
mod hooks;
mod inputs;
mod leadership;
mod observing;
mod ordering;
mod ownership;
mod policies;
mod previewing;
mod readiness;
mod scope;
mod secrets;
mod settled;
mod templates;
