//! yop beside the floor, kopf and helm-operator.

use std::process::Command;
use std::time::Duration;

use crate::rig::{Rig, WORKERS, settle, workload};
use crate::support::operator::Operator;
use crate::{Column, floor, mebibytes, median, millis, print_table, seconds};

const RESOURCES: usize = 1_000;
/// The floor and yop are close, so they take turns this often, and the medians count.
const ROUNDS: usize = 5;
const REST: Duration = Duration::from_secs(65);

pub fn compare() {
    let yop_alone = || {
        let rig = Rig::new(RESOURCES);
        rig.converge(|| rig.yop()).0
    };
    let (floors, yops): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (floor::converge(RESOURCES), yop_alone())).unzip();
    let all = |times: &[Duration]| times.iter().copied().map(seconds).collect::<Vec<_>>().join(", ");
    println!("The floor took {}. yop took {}.\n", all(&floors), all(&yops));

    let floor = median(floors);
    let mut columns = vec![measure("yop", floor, Some(median(yops)), Rig::yop)];
    let kopf = "run --standalone --all-namespaces --quiet webapp.py".to_owned();
    let helm =
        format!("run --max-concurrent-reconciles {WORKERS} --metrics-bind-address 0 --health-probe-bind-address 0");
    for (name, variable, folder, arguments) in
        [("kopf", "KOPF", "kopf", kopf), ("helm-operator", "HELM_OPERATOR", "helm", helm)]
    {
        let Some(program) = std::env::var_os(variable).filter(|program| !program.is_empty()) else {
            println!("{name} is left out, as {variable} names no program.\n");
            continue;
        };
        columns.push(measure(name, floor, None, |rig| {
            let mut command = Command::new(&program);
            command.args(arguments.split(' ')).current_dir(workload(folder)).env("PYTHONDONTWRITEBYTECODE", "1");
            Operator::spawn(command.env("KUBECONFIG", rig.case.project.path().join("kubeconfig")))
        }));
    }
    print_table(&columns);
}

fn measure(name: &str, floor: Duration, known_time: Option<Duration>, start: impl Fn(&Rig) -> Operator) -> Column {
    let rig = Rig::new(RESOURCES);
    let (time, operator) = rig.converge(|| start(&rig));
    // Events may still be on their way. An operator that never idles is not charged for more than a few seconds.
    settle(&operator, Duration::from_secs(6));
    let (cpu, requests) = (operator.cpu(), rig.case.requests().len());
    std::thread::sleep(REST);
    let at_rest = rig.case.requests().len() - requests;
    let typical = |react: &dyn Fn(usize) -> Option<Duration>| {
        (0..21).map(react).collect::<Option<Vec<_>>>().map_or("over 60 s".to_owned(), |times| millis(median(times)))
    };
    let (drift, edit) = (typical(&|n| rig.drift(n * 40)), typical(&|n| rig.edit(n * 40 + 1)));
    settle(&operator, Duration::from_secs(6));
    let peak = operator.memory("VmHWM");

    drop(operator);
    let writes = rig.case.writes().len();
    settle(&start(&rig), time.max(REST));
    let time = known_time.unwrap_or(time);
    let cells = vec![
        ("Time to converge", format!("{}, {:.2}x the floor", seconds(time), time.div_duration_f64(floor))),
        ("CPU for a resource", millis(cpu / RESOURCES as u32)),
        ("Peak memory", mebibytes(peak)),
        ("Requests for a resource", format!("{:.2}", requests as f64 / RESOURCES as f64)),
        ("Requests a minute at rest", format!("{:.0}", at_rest as f64 * 60.0 / REST.as_secs_f64())),
        ("Writes on restart", (rig.case.writes().len() - writes).to_string()),
        ("Drift repair, median", drift),
        ("Spec change, median", edit),
    ];
    (name.to_owned(), cells)
}
