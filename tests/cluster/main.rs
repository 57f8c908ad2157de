//! yopctl against a real kube-apiserver, one file for each behaviour.

#[path = "../support/mod.rs"]
mod support;

mod applying;
mod bundles;
mod chart_hooks;
mod chart_parts;
mod charts;
mod connecting;
mod deleting;
mod dev;
mod docs;
mod doubt;
mod faults;
mod fidelity;
mod helm_operator;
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
mod takeover;
mod templates;
mod wrapped_charts;
