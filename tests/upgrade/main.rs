//! An earlier release brings resources up on a real kube-apiserver, and the current `yopctl` takes them over.

#[path = "../support/mod.rs"]
mod support;

mod policies;
mod releases;
mod rollout;
mod shipped;

use support::case::Case;
use support::operator::Operator;
use support::project::YOPCTL;

/// Starts the current `yopctl` in place of `old`, and holds it to making no write for the resources that are there.
fn take_over(case: &mut Case, old: Operator, resources: u32) -> Operator {
    old.idle_after(resources.into());
    old.stop();
    let before = case.writes().len();
    assert!(before > 0, "the audit log does not show the operator's writes");
    case.project.program = YOPCTL.into();
    let current = case.run("");
    current.idle_after(resources.into());
    assert_eq!(case.writes()[before..], [""; 0], "the upgrade alone caused writes");
    current
}
