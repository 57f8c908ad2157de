//! yop beside the floor, kopf and helm-operator.

use std::time::Duration;

use crate::rig::{Rig, helm_operator_arguments, program, settle};
use crate::support::operator::Operator;
use crate::{Column, beside_floor, floor, mebibytes, median, millis, print_table, seconds};

const RESOURCES: usize = 1_000;
/// The floor and yop are close, so they take turns this often, and the medians count.
const ROUNDS: usize = 5;
const REST: Duration = Duration::from_secs(65);

pub fn compare() {
    let round = |_| {
        let floor = floor::converge(Rig::new(RESOURCES));
        let rig = Rig::new(RESOURCES);
        (floor, rig.converge(|| rig.yop()).0)
    };
    let (floors, yops): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).unzip();
    let all = |times: &[Duration]| times.iter().copied().map(seconds).collect::<Vec<_>>().join(", ");
    println!("The floor took {}. yop took {}.\n", all(&floors), all(&yops));

    let floor = median(floors);
    let mut results = vec![measure("yop", floor, Some(median(yops)), Rig::yop)];
    let kopf = "run --standalone --all-namespaces --quiet webapp.py".to_owned();
    let peers = [("kopf", "KOPF", "kopf", kopf), ("helm-operator", "HELM_OPERATOR", "helm", helm_operator_arguments())];
    for (name, variable, folder, arguments) in peers {
        let Some(program) = program(name, variable) else { continue };
        results.push(measure(name, floor, None, |rig| rig.peer(&program, &arguments, folder)));
    }
    let (columns, times): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    print_table(&columns);
    let names = ["the floor"].into_iter().chain(columns.iter().map(|(name, _)| name.as_str()));
    print_chart(&Vec::from_iter(names), &[&[floor], &times[..]].concat());
}

fn print_chart(names: &[&str], times: &[Duration]) {
    let seconds = Vec::from_iter(times.iter().map(|time| (time.as_secs_f64() * 10.0).round() / 10.0));
    let most = seconds.iter().copied().fold(0.0, f64::max).ceil();
    println!("\n```mermaid\nxychart-beta horizontal\n    title \"Time to converge {RESOURCES} resources\"");
    println!("    x-axis {names:?}\n    y-axis \"seconds\" 0 --> {most}\n    bar {seconds:?}\n```");
}

/// Also returns the time to converge. Only yop has a `known_time`, from its rounds.
fn measure(
    name: &str,
    floor: Duration,
    known_time: Option<Duration>,
    start: impl Fn(&Rig) -> Operator,
) -> (Column, Duration) {
    let rig = Rig::new(RESOURCES);
    let server_cpu_before = rig.api_server_cpu();
    let (time, operator) = rig.converge(|| start(&rig));
    // Events may still be on their way. An operator that never idles is not charged for more than a few seconds.
    settle(&operator, Duration::from_secs(6));
    let (cpu, requests) = (operator.cpu(), rig.case.requests().len());
    let share = cpu.div_duration_f64(rig.api_server_cpu() - server_cpu_before);
    std::thread::sleep(REST);
    let at_rest = rig.case.requests().len() - requests;
    let typical = |react: &dyn Fn(usize) -> Option<Duration>| {
        (0..21)
            .map(react)
            .collect::<Option<Vec<_>>>()
            .map_or("one took over 60 s".to_owned(), |times| millis(median(times)))
    };
    let (drift, edit) = (typical(&|n| rig.drift(n * 40)), typical(&|n| rig.edit(n * 40 + 1)));
    settle(&operator, Duration::from_secs(6));
    let (peak, mapped) = (operator.memory("VmHWM"), operator.memory("RssFile"));

    drop(operator);
    let writes = rig.case.writes().len();
    let operator = start(&rig);
    if known_time.is_some() {
        operator.idle_after(RESOURCES as f64);
    }
    settle(&operator, time.max(REST));
    let writes_on_restart = rig.case.writes().len() - writes;
    // A process that has died writes nothing either, and it has no memory to read.
    assert!(operator.memory("VmRSS") > 0.0);
    let time = known_time.unwrap_or(time);
    let cells = vec![
        ("Time to converge", beside_floor(time, floor)),
        ("CPU for a resource", millis(cpu / RESOURCES as u32)),
        ("That CPU as a share of the API server's", format!("{:.1}%", share * 100.0)),
        ("Peak memory", mebibytes(peak)),
        ("Memory for mapped program files, at the end", mebibytes(mapped)),
        ("Requests for a resource", format!("{:.2}", requests as f64 / RESOURCES as f64)),
        ("Requests a minute at rest", format!("{:.0}", at_rest as f64 * 60.0 / REST.as_secs_f64())),
        ("Writes on restart", writes_on_restart.to_string()),
        ("Drift repair, median", drift),
        ("Spec change, median", edit),
    ];
    ((name.to_owned(), cells), time)
}
