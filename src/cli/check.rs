//! `yopctl check`.

use super::flags::{Format, ProjectArgs, environment};
use super::outcome::{CommandError, CommandResult, note, print};
use crate::host::colors::{Palette, RED};
use crate::host::terminal::say;
use crate::model::wording::counted;
use crate::tools::check::{Shown, check, fold};

/// Find the mistakes in a project, without a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  yopctl check\n  yopctl check -o json")]
pub struct Args {
    #[arg(short, long, default_value = "text")]
    output: Format,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let (disk, name) = project.open();
    let findings = check(&disk, &name, environment(false));
    match args.output {
        Format::Json => print(&format!("{:#}\n", findings.to_json()))?,
        Format::Text => {
            let palette = Palette::of(&std::io::stdout());
            for shown in fold(&findings.problems) {
                print(&text_of(&shown, palette))?;
            }
            findings.notes.iter().for_each(|text| note(text));
            say!(
                "Found {}, with {} rendered.",
                counted(findings.problems.len(), "problem"),
                counted(findings.rendered, "resource")
            );
        }
    }
    if findings.problems.is_empty() { Ok(()) } else { Err(CommandError::reported()) }
}

fn text_of(shown: &Shown, palette: Palette) -> String {
    let Shown { problem, is_brief, .. } = shown;
    let elsewhere = shown.elsewhere().map(|places| format!("  {places}\n")).unwrap_or_default();
    if *is_brief {
        format!("{} {} [{}]\n{elsewhere}", palette.paint(RED, "error:"), problem.brief(), problem.code)
    } else {
        format!("{}\n{elsewhere}\n", palette.diagnostic(problem))
    }
}
