//! A chart of real size: yop beside the floor and helm-operator, on the same folder.

use std::time::Duration;

use crate::rig::{Rig, helm_operator_arguments, program, settle};
use crate::support::operator::Operator;
use crate::{Column, beside_floor, floor, mebibytes, median, millis, print_table, seconds};

const FOLDER: &str = "large-chart";
const RESOURCES: usize = 200;
/// The floor and yop take turns this often, and the medians count.
const ROUNDS: usize = 5;

#[derive(Clone, Copy)]
struct Run {
    time: Duration,
    cpu: Duration,
    peak: f64,
}

pub fn compare() {
    let round = |_| (floor::converge(Rig::of(FOLDER, RESOURCES)), measure(Rig::yop));
    let (floors, runs): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).unzip();
    let times = Vec::from_iter(runs.iter().map(|run| run.time));
    let all = |times: &[Duration]| Vec::from_iter(times.iter().copied().map(seconds)).join(", ");
    println!("The floor took {}. yop took {}.\n", all(&floors), all(&times));

    let floor = median(floors);
    let peak = runs.iter().map(|run| run.peak).fold(0.0, f64::max);
    let yop = Run { time: median(times), cpu: median(runs.iter().map(|run| run.cpu)), peak };
    let helm = program("helm-operator", "HELM_OPERATOR").map(|program| {
        column("helm-operator", measure(|rig| rig.peer(&program, &helm_operator_arguments(), FOLDER)), floor)
    });
    print_table(&Vec::from_iter([column("yop", yop, floor)].into_iter().chain(helm)));
}

fn measure(start: impl Fn(&Rig) -> Operator) -> Run {
    let rig = Rig::of(FOLDER, RESOURCES);
    let (time, operator) = rig.converge(|| start(&rig));
    settle(&operator, Duration::from_secs(6));
    Run { time, cpu: operator.cpu(), peak: operator.memory("VmHWM") }
}

fn column(name: &str, run: Run, floor: Duration) -> Column {
    let cells = vec![
        ("Time until all are deployed", beside_floor(run.time, floor)),
        ("CPU for a resource", millis(run.cpu / RESOURCES as u32)),
        ("Peak memory", mebibytes(run.peak)),
    ];
    (name.to_owned(), cells)
}
