use serde_json::json;

use crate::support::case::Case;
use crate::support::operator::Operator;
use crate::support::proxy::Treatment;
use crate::support::{text, until};
use crate::templates::*;

const LEASE: &str = "Lease/@ns-system/lead";

fn candidate(case: &Case, lease: u32) -> Operator {
    let times = format!(
        "--leader-elect-lease-duration {lease}s --leader-elect-renew-deadline {}s --leader-elect-retry-period 200ms",
        lease - 2
    );
    let operator = case.run(&format!("--leader-elect --leader-election-id lead {times}"));
    until("the candidate to be ready", || operator.http("/readyz").0 == 200);
    operator
}

fn leads(operator: &Operator) -> bool {
    operator.metric(&["leader_election_master_status"]) == 1.0
}

#[test]
fn a_standby_is_ready_and_idle_and_takes_a_released_lease_without_waiting_it_out() {
    let case = Case::new(&[CONFIG]);
    case.install();
    // The lease is far longer than any wait of a test, so only its release can let the standby in.
    let (leader, standby) = (candidate(&case, 3600), candidate(&case, 3600));
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert!(leads(&leader) && !leads(&standby) && standby.passes() == 0.0);
    let holder = case.get(LEASE)["spec"]["holderIdentity"].clone();
    leader.stop();
    case.put("App/b", json!({}));
    case.ready("App/b");
    let lease = &case.get(LEASE)["spec"];
    assert!(
        leads(&standby)
            && lease["holderIdentity"] != holder
            && lease["leaseTransitions"] == 1
            && text(&lease["renewTime"]).ends_with('Z')
    );
}

#[test]
fn a_standby_takes_over_from_a_leader_that_died() {
    let case = Case::new(&[CONFIG]);
    case.install();
    let (leader, _standby) = (candidate(&case, 10), candidate(&case, 10));
    drop(leader);
    case.put("App/a", json!({}));
    case.ready("App/a");
}

#[test]
fn a_leader_that_cannot_renew_stops_before_another_starts() {
    let case = Case::new(&[CONFIG]);
    let proxy = case.install_with_proxy();
    let mut leader = candidate(&case, 10);
    case.install();
    let standby = candidate(&case, 10);
    proxy.treat(|request| if request.path.contains("/leases") { Treatment::Refuse(500) } else { Treatment::Pass });
    standby.logged("leading as");
    assert_eq!(leader.exit().code(), Some(1));
    let time = |operator: &Operator, part: &str| {
        operator.log().lines().find(|line| line.contains(part)).unwrap()[..27].to_owned()
    };
    assert!(time(&leader, "no longer leading") < time(&standby, "leading as"));
}

#[test]
fn a_leader_that_wakes_from_a_freeze_writes_nothing() {
    let case = Case::new(&[CONFIG]);
    case.install();
    let mut frozen = candidate(&case, 10);
    case.put("App/a", json!({}));
    case.ready("App/a");
    frozen.idle_after(1.0);
    frozen.signal("STOP");
    let successor = candidate(&case, 3600);
    successor.logged("leading as");
    successor.stop();
    let writes = case.writes();
    case.put("App/a", json!({"data": {"k": "new"}}));
    frozen.signal("CONT");
    assert_eq!((frozen.exit().code(), case.writes()), (Some(1), writes));
}
