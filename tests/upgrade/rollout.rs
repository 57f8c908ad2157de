//! Resources that an earlier release has brought up have no revision.

use std::collections::BTreeSet;

use crate::releases;
use crate::support::case::Case;
use crate::support::fleet::{SIZE, names};
use crate::support::invariants::condition;
use crate::support::project::YOPCTL;

#[test]
fn resources_of_an_earlier_release_are_paced_like_any_other_also_under_its_crd() {
    for release in releases::all() {
        let mut case = Case::fleet();
        case.project.program = release.yopctl;
        let old = case.start();
        case.populate(SIZE);
        old.stop();
        let before = case.child_writes().len();

        case.project.program = YOPCTL.into();
        case.pace("[{maxUnavailable: 5}]");
        case.release("{{ 'two' if name < 'r20' else 'one' }}");
        for round in 0..4 {
            // Each round ends in a crash, so the next operator must count the budget from the cluster.
            let _operator = case.run("");
            assert_eq!(case.starting(5), names(5 * round..5 * round + 5));
            case.held(15 - 5 * round, "WaitingForBudget");
            case.widgets_report("runs", &names(5 * round..5 * round + 5));
        }
        let _operator = case.run("");
        case.all_are("to be Ready", |app| condition(app, "Ready")["status"] == "True");
        // A request that a crash cuts off is made again, so it is the generation that tells of one change each.
        assert_eq!(case.widgets(|widget| widget["metadata"]["generation"] == 2), names(0..20));
        let written = BTreeSet::from_iter(case.child_writes().split_off(before));
        assert_eq!(written, names(0..20).iter().map(|name| format!("patch widgets/{name}")).collect());
    }
}
