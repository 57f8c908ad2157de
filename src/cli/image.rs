//! `yopctl image`.

use std::path::{Path, PathBuf};

use super::flags::{ProjectArgs, load};
use super::outcome::{CommandError, CommandResult, note, print};
use crate::host::disk::Disk;
use crate::host::image::{Image, ImageName, Runtime, push};
use crate::host::terminal::say;
use crate::project::ByteFiles;
use crate::tools::generate::olm;

/// Build the operator's image, without Docker
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yopctl image --tag registry.example.com/shop-operator:1 --push
  yopctl image --tag shop-operator:dev --output image.tar && kind load image-archive image.tar
  yopctl image --tag registry.example.com/shop-operator:1 --binary amd64/yopctl --binary arm64/yopctl --push
  yopctl image --tag registry.example.com/shop-operator-bundle:1 --olm --push")]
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
    /// A yopctl for Linux to put in, in place of this one; give one for each architecture
    #[arg(long, value_name = "FILE")]
    binary: Vec<PathBuf>,
    /// Leave the project out, to make a base for a Dockerfile's FROM
    #[arg(long)]
    base: bool,
    /// Pack the OLM bundle that `yopctl generate olm` wrote to this folder, in place of the operator
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "olm", conflicts_with_all = ["binary", "base"])]
    olm: Option<PathBuf>,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let image = match &args.olm {
        Some(folder) => olm_image(folder)?,
        None => {
            let files = if args.base { ByteFiles::new() } else { project_files(project)? };
            Image::of_operator(Runtime::for_each_architecture(&args.binary)?, &files)?
        }
    };
    if let Some(path) = args.output.clone().or((!args.push).then(|| "image.tar".into())) {
        std::fs::write(&path, image.archive(&args.tag)?)
            .map_err(|error| CommandError::new(format!("cannot write {}: {error}", path.display())))?;
        say!("wrote {} ({:.1} MB compressed)", path.display(), image.compressed_size() as f64 / 1e6);
    }
    if args.push {
        push(&image, &args.tag)?;
    }
    print(&format!("{}@{}\n", args.tag, image.top().digest))
}

/// Exactly the files that loading the project reads.
fn project_files(project: &ProjectArgs) -> CommandResult<ByteFiles> {
    let (disk, name) = project.open();
    load(&disk, &name, false)?;
    let renamed = |(path, bytes)| (if path == name { "watches.yaml".to_owned() } else { path }, bytes);
    Ok(disk.contents().into_iter().map(renamed).collect())
}

fn olm_image(folder: &Path) -> CommandResult<Image> {
    let bundle = olm::read_packed(&Disk::new("."), &folder.to_string_lossy())?;
    let image = Image::of_data(&bundle.files, &bundle.labels)?;
    if image.compressed_size() > olm::MOST_COMPRESSED_BYTES {
        note("OLM v0 refuses a bundle of more than 1 MiB compressed; use a smaller icon, or shorter descriptions");
    }
    Ok(image)
}
