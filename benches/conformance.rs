//! `make conformance CHARTS=folder`: renders every chart below a folder in both Helm and yop, and compares the objects
//! and the CPU time. `docs/charts.md` gives the method.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Mutex;

use serde_json::{Value, json};
use support::helm::read_yaml;
use support::oracle::{Rendering, Verdict};
use support::project::stdout;

/// The share of the renderings that Helm accepts which must be equal, in percent.
const TARGET: f64 = 99.0;

/// A chart, with one of its files of values or with its defaults.
struct Case {
    chart: PathBuf,
    values: Option<PathBuf>,
}

impl Case {
    fn rendering(&self) -> Rendering {
        let read = |path| read_yaml(&[&fs::read_to_string(path).unwrap()]).remove(0);
        Rendering::new(&self.chart, &self.values.as_ref().map(read).filter(Value::is_object).unwrap_or(json!({})), "")
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()));
    paths.sort();
    paths
}

fn find_cases(path: PathBuf, cases: &mut Vec<Case>) {
    if path.join("Chart.yaml").is_file() || path.extension().is_some_and(|end| end == "tgz") {
        let files =
            entries(&path.join("ci")).into_iter().filter(|file| file.to_string_lossy().ends_with("values.yaml"));
        cases.extend([None].into_iter().chain(files.map(Some)).map(|values| Case { chart: path.clone(), values }));
    } else if !path.is_symlink() {
        entries(&path).into_iter().for_each(|inner| find_cases(inner, cases));
    }
}

/// Prints each difference as it is found.
fn compare_all<'a>(cases: &'a [Case], folder: &Path) -> Vec<(&'a Case, Verdict)> {
    let pending = Mutex::new(cases.iter());
    let verdicts = Mutex::new(Vec::new());
    let next = || pending.lock().unwrap().next();
    let work = || {
        while let Some(case) = next() {
            let verdict = case.rendering().compare();
            let report = |what: &str, detail: &str| {
                let name = case.values.as_ref().unwrap_or(&case.chart).strip_prefix(folder).unwrap().display();
                let detail = Vec::from_iter(detail.lines().take(2).map(str::trim)).join(" ");
                println!("{what} {name}: {detail:.400}");
            };
            match &verdict {
                Verdict::Equal(_) | Verdict::BothRefuse(_) => {}
                Verdict::Differs(detail) => report("differs", detail),
                Verdict::OnlyYopRefuses(error) => report("only yop refuses", error),
                Verdict::OnlyHelmRefuses(error) => report("only Helm refuses", error),
            }
            verdicts.lock().unwrap().push((case, verdict));
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get()).for_each(|_| drop(scope.spawn(work)))
    });
    verdicts.into_inner().unwrap()
}

/// User and system time, as bash measures them.
fn cpu_milliseconds(command: Command) -> f64 {
    let mut timed = Command::new("bash");
    timed.args(["-c", r#"TIMEFORMAT='%3U %3S'; { time "$@" >/dev/null 2>&1; } 2>&1"#, "bash"]);
    timed.arg(command.get_program()).args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?)))).env("LC_ALL", "C");
    stdout(&mut timed).split_whitespace().map(|seconds| 1000.0 * seconds.parse::<f64>().unwrap()).sum()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

fn main() -> ExitCode {
    let Some(folder) = std::env::var_os("CHARTS").and_then(|folder| fs::canonicalize(folder).ok()) else {
        eprintln!("error: name a folder with charts, as in `make conformance CHARTS=../charts`");
        return ExitCode::from(2);
    };
    let mut cases = Vec::new();
    find_cases(folder.clone(), &mut cases);
    let verdicts = compare_all(&cases, &folder);
    let count = |is_it: fn(&Verdict) -> bool| verdicts.iter().filter(|(_, verdict)| is_it(verdict)).count();
    let equal = count(|verdict| matches!(verdict, Verdict::Equal(_)));
    let wrongly_accepted = count(|verdict| matches!(verdict, Verdict::OnlyHelmRefuses(_)));
    let refused = wrongly_accepted + count(|verdict| matches!(verdict, Verdict::BothRefuse(_)));
    let accepted = cases.len() - refused;
    let score = 100.0 * equal as f64 / accepted as f64;
    println!("\n{} charts, {} renderings", cases.iter().filter(|case| case.values.is_none()).count(), cases.len());
    println!("Helm accepts {accepted}, of which {equal} are equal: {score:.1}%");
    println!("Helm refuses {refused}, of which yop accepts {wrongly_accepted}");

    let timed = verdicts.iter().filter(|(case, verdict)| case.values.is_none() && matches!(verdict, Verdict::Equal(_)));
    let times = Vec::from_iter(timed.map(|(case, _)| {
        let rendering = case.rendering();
        (cpu_milliseconds(rendering.helm()), cpu_milliseconds(rendering.yop("")))
    }));
    println!(
        "Median CPU for the defaults of {} charts: Helm {:.1} ms, yop {:.1} ms; the median share is {:.1}%",
        times.len(),
        median(times.iter().map(|(helm, _)| *helm)),
        median(times.iter().map(|(_, yop)| *yop)),
        median(times.iter().map(|(helm, yop)| 100.0 * yop / helm)),
    );
    if score >= TARGET && wrongly_accepted == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
