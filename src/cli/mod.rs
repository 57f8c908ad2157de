//! The command line: a file or a folder for each command, and the files that several commands share.
//!
//! `install` and `players` are parts of `dev`, and `helm_flags` is a part of `run`.

mod check;
mod completions;
mod dev;
mod diff;
mod files;
mod flags;
mod generate;
mod helm_flags;
mod image;
mod init;
mod install;
mod logging;
mod migrate;
mod outcome;
mod players;
mod render;
mod run;
mod signals;
mod status;
mod test;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use flags::ProjectArgs;
use outcome::CommandError;

/// Turns a folder of YAML templates into a Kubernetes operator.
#[derive(Parser)]
#[command(name = "yopctl", version, max_term_width = 110)]
#[command(after_help = "Example:\n  yopctl init shop-operator --group apps.example.com --kind Shop")]
struct Cli {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Render(render::Args),
    Check(check::Args),
    Test(test::Args),
    Dev(dev::Args),
    Diff(diff::Args),
    Generate(generate::Args),
    Image(image::Args),
    #[command(mut_args = helm_flags::go_switch)]
    Run(Box<run::Args>),
    Status(status::Args),
    Migrate(migrate::Args),
    Completions(completions::Args),
}

/// Arguments that name no command are taken for those of `run`, if they look like the Helm operator's.
fn parse() -> Cli {
    let mut arguments = Vec::from_iter(std::env::args_os());
    Cli::try_parse_from(&arguments).unwrap_or_else(|error| {
        let lacks_command = matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::MissingSubcommand);
        if !lacks_command || !helm_flags::are_for_run(&arguments[1..]) {
            error.exit();
        }
        arguments.insert(1, "run".into());
        Cli::parse_from(&arguments)
    })
}

/// Runs `yopctl` with this process's arguments.
pub fn main() -> ExitCode {
    let Cli { project, command } = parse();
    let result = match command {
        Command::Init(args) => init::run(&project, &args),
        Command::Render(args) => render::run(&project, &args),
        Command::Check(args) => check::run(&project, &args),
        Command::Test(args) => test::run(&project, &args),
        Command::Diff(args) => diff::run(&project, &args),
        Command::Dev(args) => dev::run(&project, &args),
        Command::Generate(args) => generate::run(&project, &args),
        Command::Image(args) => image::run(&project, &args),
        Command::Run(args) => run::run(&project, *args),
        Command::Status(args) => status::run(&args),
        Command::Migrate(args) => migrate::run(&args),
        Command::Completions(args) => completions::run(Cli::command(), &args),
    };
    result.map_or_else(CommandError::exit, |()| ExitCode::SUCCESS)
}
