//! yopctl against a real kube-apiserver, one file for each behaviour.

#[path = "../support/mod.rs"]
mod support;

mod applying;
mod bundles;
mod certificates;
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
mod finished;
mod held;
mod helm_operator;
mod hooks;
mod inputs;
mod installing;
mod leadership;
mod observing;
mod ordering;
mod ownership;
mod policies;
mod previewing;
mod readiness;
mod refusals;
mod reporting;
mod results;
mod rollouts;
mod rotation;
mod schemas;
mod scope;
mod secrets;
mod settled;
mod shared;
mod sizes;
mod takeover;
mod templates;
mod unmanaged;
mod variables;
mod versions;
mod wrapped_charts;
