//! `yopctl generate`.

mod earlier;
mod site;

use std::fs;
use std::path::{Path, PathBuf};

use crate::cli::flags::{ProjectArgs, load};
use crate::cli::outcome::{CommandError, CommandResult, note, print};
use crate::host::disk;
use crate::host::disk::Disk;
use crate::host::terminal::say;
use crate::model::names::is_dns_subdomain;
use crate::project::{FileSystem, Package, Project, required_variables};
use crate::tools::generate;
use crate::tools::generate::olm::{MANIFESTS, OlmBundle};
use crate::tools::generate::{GeneratedFile, HEADER};
use crate::tools::load::{learn_all_kinds, written_examples};
use site::{OperatorArgs, PlaceArgs, Request};

/// Make the CRDs, the RBAC, schemas for editors, or the operator as manifests, a chart or an OLM bundle
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yopctl generate crds --out crds")]
pub struct Args {
    #[command(subcommand)]
    what: What,
    /// Write files to this folder, in place of printing them
    #[arg(long, global = true, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum What {
    /// CustomResourceDefinitions, from each bundle's `spec` and `status`
    #[command(after_help = "Example:\n  yopctl generate crds | kubectl apply --server-side -f -")]
    Crds,
    /// A service account with the least permissions that the project needs
    #[command(after_help = "Example:\n  yopctl generate rbac --namespace operators --watch-namespace team-a,team-b")]
    Rbac {
        #[command(flatten)]
        operator: OperatorArgs,
        #[command(flatten)]
        place: PlaceArgs,
    },
    /// A kustomize base with the RBAC and the operator's Deployment
    #[command(
        after_help = "Example:\n  yopctl generate deploy --image registry.example.com/shop-operator:1 --out deploy"
    )]
    Deploy {
        #[command(flatten)]
        workload: WorkloadArgs,
        #[command(flatten)]
        place: PlaceArgs,
        /// Divide the resources among this many Deployments [default: as in deploy/, or else 1]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
        shards: Option<u16>,
    },
    /// A Helm chart that installs the operator and its CRDs
    #[command(
        after_help = "Example:\n  yopctl generate chart --image registry.example.com/shop-operator:1 --out chart"
    )]
    Chart(WorkloadArgs),
    /// A bundle for the Operator Lifecycle Manager, which `yopctl image --olm` packs
    #[command(after_help = "Example:\n  yopctl generate olm --image registry.example.com/shop-operator:1 --out olm")]
    Olm {
        #[command(flatten)]
        workload: WorkloadArgs,
        /// The channel that this version is published in
        #[arg(long, default_value = "stable", value_parser = channel)]
        channel: String,
    },
    /// JSON Schemas of watches.yaml, bundle.yaml, package.yaml and test cases, for editors
    #[command(after_help = "Example:\n  yopctl generate schemas --out schemas")]
    Schemas,
}

/// The flags of every form that runs the operator.
#[derive(clap::Args)]
struct WorkloadArgs {
    /// The operator's image [default: NAME:dev]
    #[arg(long)]
    image: Option<String>,
    #[command(flatten)]
    operator: OperatorArgs,
}

impl WorkloadArgs {
    fn request(&self) -> Request<'_> {
        Request { operator: &self.operator, place: None, image: self.image.as_deref(), shards: None }
    }
}

fn channel(text: &str) -> Result<String, &'static str> {
    if is_dns_subdomain(text) { Ok(text.to_owned()) } else { Err("use lower-case letters, digits, . and -") }
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let (disk, name) = project.open();
    if args.out.is_none() && matches!(args.what, What::Chart(_) | What::Olm { .. }) {
        return Err(CommandError::usage("this is a folder of files, so it cannot be printed\n  help: pass --out DIR"));
    }
    let files = files(&disk, &name, args)?;
    match (&args.out, &args.what) {
        (Some(folder), What::Olm { .. }) => write(folder, &files).and_then(|()| remove_stale(folder, &files)),
        (Some(folder), _) => write(folder, &files),
        (None, What::Schemas) => print(&String::from_iter(files.into_iter().map(|file| file.text))),
        (None, _) => print(&as_one_stream(files)),
    }
}

fn files(disk: &Disk, watches: &str, args: &Args) -> CommandResult<Vec<GeneratedFile>> {
    let project = || load(disk, watches, false).inspect(|project| learn_all_kinds(project, disk));
    let folders = Vec::from_iter(args.out.iter().cloned().chain([disk.root.join("deploy")]));
    let resolve = |request: Request| -> CommandResult<_> {
        let project = project()?;
        let package = Package::load(disk).map_err(CommandError::problems)?;
        let (site, permissions) = request.resolve(&project, &package, &folders)?;
        if request.place.is_none() && request.image.is_none() {
            note(&format!("the image is {}, which nobody else can pull; name yours with --image", site.image));
        }
        Ok((project, package, site, permissions))
    };
    Ok(match &args.what {
        What::Crds => {
            let project = project()?;
            if project.served_kinds.iter().any(|served| served.has_own_crd() && !generate::is_generated(served)) {
                note("a kind whose bundle has no `spec` and whose CRD in crds/ is written by hand is left out");
            }
            generate::crd_files(&project)
        }
        What::Rbac { operator, place } => {
            let (.., site, permissions) = resolve(Request { operator, place: Some(place), image: None, shards: None })?;
            vec![generate::rbac_file(&site, &permissions)?]
        }
        What::Deploy { workload, place, shards } => {
            let request = Request { place: Some(place), shards: *shards, ..workload.request() };
            let (project, _, site, permissions) = resolve(request)?;
            note_variables(&project, "an overlay");
            generate::deploy_files(&site, &permissions)?
        }
        What::Chart(workload) => {
            let (project, package, site, permissions) = resolve(workload.request())?;
            generate::chart_files(&project, &package, &site, &permissions)
        }
        What::Olm { workload, channel } => {
            let (project, package, site, permissions) = &resolve(workload.request())?;
            let examples = written_examples(project, disk);
            let bundle = OlmBundle { project, package, site, permissions, examples, channel };
            note_variables(project, "the Subscription's `config.env`");
            bundle.notes().iter().for_each(|text| note(text));
            bundle.files()?
        }
        What::Schemas => generate::schema_files(),
    })
}

fn note_variables(project: &Project, place: &str) {
    for name in required_variables(&project.variables()) {
        note(&format!("the operator does not start without the variable {name}; set it in {place}"));
    }
}

/// Joins the files into one stream for `kubectl apply`. rbac.yaml goes last, since it needs the Namespace.
fn as_one_stream(mut files: Vec<GeneratedFile>) -> String {
    files.retain(|file| !file.name.contains('/') && file.name != "kustomization.yaml");
    files.sort_by_key(|file| file.name == "rbac.yaml");
    Vec::from_iter(files.into_iter().map(|file| file.text)).join("---\n")
}

/// Whether a file is yopctl's to replace. It is `None` if there is no such file.
fn is_generated(path: &Path) -> Option<bool> {
    fs::read(path).ok().map(|text| String::from_utf8_lossy(&text).contains(HEADER.trim_end()))
}

fn write(folder: &Path, files: &[GeneratedFile]) -> CommandResult {
    let mut paths = files.iter().map(|file| folder.join(&file.name));
    if let Some(path) = paths.find(|path| is_generated(path) == Some(false)) {
        return Err(CommandError::new(format!(
            "{} was not generated by yopctl, so nothing is written\n  help: move it away, or choose another folder",
            path.display()
        )));
    }
    for file in files {
        let path = folder.join(&file.name);
        disk::write(&path, &file.text)?;
        say!("wrote {}", path.display());
    }
    Ok(())
}

/// OLM installs every manifest of a bundle, so one that is no longer generated must go.
fn remove_stale(folder: &Path, files: &[GeneratedFile]) -> CommandResult {
    for name in Disk::new(folder).list(MANIFESTS)?.unwrap_or_default() {
        let name = format!("{MANIFESTS}/{name}");
        let path = folder.join(&name);
        if files.iter().all(|file| file.name != name) && is_generated(&path) == Some(true) {
            fs::remove_file(&path)
                .map_err(|cause| CommandError::new(format!("cannot remove {}: {cause}", path.display())))?;
            say!("removed {}", path.display());
        }
    }
    Ok(())
}
