//! The command line: one file for each command.

mod common;
mod dev;
mod generate;
mod image;
mod logging;
mod render;
mod run;
mod status;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use common::{Failure, ProjectArgs};

/// Turns a folder of YAML templates into a Kubernetes operator.
#[derive(Parser)]
#[command(name = "yopctl", version, max_term_width = 110)]
#[command(after_help = "Example:\n  yopctl render bundles/webapp/examples/minimal.yaml")]
struct Cli {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Render(render::Args),
    Dev(dev::Args),
    Generate(generate::Args),
    Image(image::Args),
    Run(run::Args),
    Status(status::Args),
}

/// Runs `yopctl` with this process's arguments.
pub fn main() -> ExitCode {
    let Cli { project, command } = Cli::parse();
    let result = match command {
        Command::Render(args) => render::run(&project, &args),
        Command::Dev(args) => dev::run(&project, &args),
        Command::Generate(args) => generate::run(&project, &args),
        Command::Image(args) => image::run(&project, &args),
        Command::Run(args) => run::run(&project, args),
        Command::Status(args) => status::run(&args),
    };
    result.map_or_else(Failure::exit, |()| ExitCode::SUCCESS)
}
