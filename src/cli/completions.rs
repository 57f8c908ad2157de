//! `yopctl completions`.

use clap_complete::Shell;

use super::outcome::{CommandResult, print};

/// Print a shell's completions for yopctl
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(yopctl completions bash)")]
pub struct Args {
    shell: Shell,
}

pub fn run(mut command: clap::Command, args: &Args) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "yopctl", &mut script);
    print(&String::from_utf8_lossy(&script))
}
