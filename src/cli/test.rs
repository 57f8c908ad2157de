//! `yopctl test`.

use std::collections::{BTreeMap, BTreeSet};

use super::flags::ProjectArgs;
use super::outcome::{CommandError, CommandResult, note, print};
use crate::host::colors::{GREEN, Palette, RED};
use crate::host::disk;
use crate::host::disk::Disk;
use crate::host::terminal::say;
use crate::model::diagnostic::Code;
use crate::model::wording::counted;
use crate::project::{Case, Environment, Suite, read, yaml_files};
use crate::tools::cases::Miss;
use crate::tools::load;
use crate::tools::{cases, text_diff};

/// Run the cases in each bundle's tests/, without a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  yopctl test\n  yopctl test ingress --update")]
pub struct Args {
    /// Run only the cases whose name or file holds this text
    filter: Option<String>,
    /// Rewrite the snapshots that differ
    #[arg(long)]
    update: bool,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let (disk, name) = project.open();
    let load = |variables: &BTreeMap<String, String>| {
        let environment = Environment { lookup: &|name| variables.get(name).cloned(), strict: false };
        load::load(&disk, &name, environment).map_err(CommandError::problems)
    };
    let project = load(&BTreeMap::new())?;
    let mut problems = Vec::new();
    let mut folders = BTreeSet::new();
    let bundles = project.served_kinds.iter().enumerate().filter(|(_, served)| folders.insert(&served.bundle.folder));
    let bundles: Vec<(usize, Vec<Suite>)> =
        bundles.map(|(index, served)| (index, served.bundle.suites(&disk, &mut problems))).collect();
    if !problems.is_empty() {
        return Err(CommandError::problems(problems));
    }
    let palette = Palette::of(&std::io::stdout());
    let mut passed = 0;
    let mut failed = 0;
    for (index, suites) in &bundles {
        for (suite, case) in suites.iter().flat_map(|suite| suite.cases.iter().map(move |case| (suite, case))) {
            let title = format!("{}: {}", suite.document.file.name, case.name);
            if args.filter.as_ref().is_some_and(|filter| !title.contains(filter)) {
                continue;
            }
            let own = (!case.env.is_empty()).then(|| load(&case.env)).transpose()?;
            let project = own.as_ref().unwrap_or(&project);
            let mut outcome = cases::run(project, &project.served_kinds[*index], suite, case);
            if let Some(text) = &outcome.snapshot {
                outcome.misses.extend(compare_snapshot(&disk, suite, case, text, args.update)?);
            }
            let (count, color, word) =
                if outcome.misses.is_empty() { (&mut passed, GREEN, "ok  ") } else { (&mut failed, RED, "FAIL") };
            *count += 1;
            print(&format!("{} {title}\n", palette.paint(color, word)))?;
            for Miss { problem, diff } in &outcome.misses {
                let diff = if diff.is_empty() {
                    String::new()
                } else {
                    palette.diff(&format!("--- expected\n+++ actual\n{diff}"))
                };
                print(&format!("{}\n{diff}\n", palette.diagnostic(problem)))?;
            }
        }
        let is_used = |path: &String| {
            suites.iter().flat_map(|suite| &suite.cases).any(|case| case.expect.snapshot && case.snapshot == *path)
        };
        let snapshots = yaml_files(&disk, &project.served_kinds[*index].bundle.path("tests/snapshots"), &mut problems);
        snapshots
            .iter()
            .filter(|path| !is_used(path))
            .for_each(|path| note(&format!("no case uses {path}; delete it")));
    }
    if passed + failed == 0 {
        let help = if args.filter.is_some() {
            "leave out the filter"
        } else {
            "write one in a bundle's tests/, or for a chart in tests/ beside watches.yaml, as `yopctl init` does"
        };
        return Err(CommandError::new(format!("there is no case to run\n  help: {help}")));
    }
    say!("{} passed, and {failed} failed.", counted(passed, "case"));
    if failed == 0 { Ok(()) } else { Err(CommandError::reported()) }
}

fn compare_snapshot(disk: &Disk, suite: &Suite, case: &Case, text: &str, update: bool) -> CommandResult<Option<Miss>> {
    let stored = read(disk, &case.snapshot)?.map(|file| file.text);
    if stored.as_ref().is_some_and(|stored| stored.trim_end_matches('\n') == text.trim_end_matches('\n')) {
        return Ok(None);
    } else if update {
        disk::write(&disk.root.join(&case.snapshot), text)?;
        say!("wrote {}", case.snapshot);
        return Ok(None);
    }
    let message = format!("{} {}", case.snapshot, if stored.is_some() { "differs" } else { "does not exist" });
    let problem = suite.document.problem(
        Code::ExpectationFailed,
        &[case.index.into(), "expect".into(), "snapshot".into()],
        message,
    );
    let diff = stored.map(|stored| text_diff::unified(&stored, text)).unwrap_or_default();
    Ok(Some(Miss { problem: problem.help("if the objects are right, run `yopctl test --update`"), diff }))
}
