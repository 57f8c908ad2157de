//! `yopctl image`.

use std::path::PathBuf;

use super::flags::{ProjectArgs, load};
use super::outcome::{CommandError, CommandResult, print};
use crate::host::image::{Image, ImageName, Runtime, push};
use crate::host::terminal::say;

/// Build the operator's image, without Docker
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yopctl image --tag registry.example.com/shop-operator:1 --push
  yopctl image --tag shop-operator:dev --output image.tar && kind load image-archive image.tar")]
pub struct Args {
    /// The image's name
    #[arg(short, long, value_name = "NAME:TAG", value_parser = ImageName::parse)]
    tag: ImageName,
    /// Write a tarball for `docker load`, `ctr import` or `kind load image-archive` [default: image.tar, unless --push]
    #[arg(short, long, value_name = "FILE.tar")]
    output: Option<PathBuf>,
    /// Push it to its registry, with Docker's credentials
    #[arg(long)]
    push: bool,
    /// A yopctl for Linux to put in, in place of this one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let (disk, name) = project.open();
    load(&disk, &name, false)?;
    // The image holds exactly the files that loading read.
    let files = disk
        .contents()
        .into_iter()
        .map(|(path, bytes)| (if path == name { "watches.yaml".to_owned() } else { path }, bytes));
    let image =
        Image::build(Runtime::of(&args.binary.clone().map_or_else(std::env::current_exe, Ok)?)?, files.collect())?;
    if let Some(path) = args.output.clone().or((!args.push).then(|| "image.tar".into())) {
        std::fs::write(&path, image.archive(&args.tag)?)
            .map_err(|error| CommandError::new(format!("cannot write {}: {error}", path.display())))?;
        say!("wrote {} ({:.1} MB compressed)", path.display(), image.compressed_size() as f64 / 1e6);
    }
    if args.push {
        push(&image, &args.tag)?;
    }
    print(&format!("{}@{}\n", args.tag, image.manifest.digest))
}
