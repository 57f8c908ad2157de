//! yopctl against a real kube-apiserver, one file for each behaviour.

#[path = "../support/mod.rs"]
mod support;

mod applying;
mod bundles;
mod connecting;
mod deleting;
mod dev;
mod docs;
mod doubt;
mod faults;
mod fidelity;
mod hooks;
mod inputs;
mod leadership;
mod observing;
mod ordering;
mod ownership;
mod policies;
mod previewing;
mod readiness;
mod refusals;
mod reporting;
mod schemas;
mod scope;
mod secrets;
mod settled;
mod templates;
