//! `yopctl check`.

use super::flags::{ProjectArgs, environment};
use super::outcome::{Failure, Outcome, note, print};
use crate::host::terminal::{Color, Palette, counted, say};
use crate::tools::check::check;

/// Find the mistakes in a project, without a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  yopctl check\n  yopctl check -o json")]
pub struct Args {
    #[arg(short, long, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(project: &ProjectArgs, args: &Args) -> Outcome {
    let (disk, name) = project.open();
    let findings = check(&disk, &name, environment(false));
    match args.output {
        Format::Json => print(&format!("{:#}\n", serde_json::json!(findings)))?,
        Format::Text => {
            let label = Palette::of(std::io::stdout()).paint(Color::Red, "error:");
            findings.problems.iter().try_for_each(|problem| print(&format!("{label} {problem}\n\n")))?;
            findings.notes.iter().for_each(|text| note(text));
            say!(
                "Found {}, with {} rendered.",
                counted(findings.problems.len(), "problem"),
                counted(findings.rendered, "resource")
            );
        }
    }
    if findings.problems.is_empty() { Ok(()) } else { Err(Failure::reported()) }
}
