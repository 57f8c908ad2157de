//! `yopctl generate`.

use std::fs;
use std::path::{Path, PathBuf};

use super::flags::{ProjectArgs, dns_label, load};
use super::outcome::{CommandError, CommandResult, note, print};
use crate::host::disk;
use crate::host::terminal::say;
use crate::model::names::dns_name;
use crate::project::Project;
use crate::tools::generate;
use crate::tools::generate::{GeneratedFile, HEADER, Site};

/// Print or write the CRDs, the RBAC, the operator's deployment or schemas for editors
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
    Rbac(SiteArgs),
    /// A kustomize base with the RBAC and the operator's Deployment
    #[command(
        after_help = "Example:\n  yopctl generate deploy --image registry.example.com/shop-operator:1 --out deploy"
    )]
    Deploy {
        #[command(flatten)]
        site: SiteArgs,
        /// The operator's image [default: NAME:dev]
        #[arg(long)]
        image: Option<String>,
    },
    /// JSON Schemas of watches.yaml, bundle.yaml and test cases, for editors
    #[command(after_help = "Example:\n  yopctl generate schemas --out schemas")]
    Schemas,
}

#[derive(clap::Args)]
struct SiteArgs {
    /// The operator's name [default: KIND-operator, after the first kind in watches.yaml]
    #[arg(long, value_parser = dns_label)]
    name: Option<String>,
    /// The namespace that the operator runs in [default: NAME-system]
    #[arg(long, value_parser = dns_label)]
    namespace: Option<String>,
    /// Limit the operator to these namespaces, with Roles in place of a ClusterRole
    #[arg(long, value_delimiter = ',', value_name = "NAMESPACES", value_parser = dns_label)]
    watch_namespace: Vec<String>,
}

impl SiteArgs {
    fn site(&self, project: &Project) -> Site {
        let name = self
            .name
            .clone()
            .unwrap_or_else(|| dns_name(&format!("{}-operator", project.served_kinds[0].kind.kind), 50));
        Site {
            namespace: self.namespace.clone().unwrap_or_else(|| format!("{name}-system")),
            name,
            watched: self.watch_namespace.clone(),
        }
    }
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let (disk, name) = project.open();
    let project = || load(&disk, &name, false);
    let rbac = |project: &Project, site: &Site| {
        let (objects, warnings) = generate::rbac(project, site);
        warnings.iter().for_each(|warning| note(warning));
        objects
    };
    let files = match &args.what {
        What::Crds => {
            let project = project()?;
            if project.served_kinds.iter().any(generate::is_hand_written) {
                note("a kind whose bundle has no `spec` and whose CRD in crds/ is written by hand is left out");
            }
            generate::crd_files(&project)
        }
        What::Rbac(site) => {
            let project = project()?;
            vec![GeneratedFile::yaml("rbac.yaml", &rbac(&project, &site.site(&project)))]
        }
        What::Deploy { site, image } => {
            let project = project()?;
            let site = site.site(&project);
            let image = image.clone().unwrap_or_else(|| format!("{}:dev", site.name));
            generate::deploy_files(&site, &image, &rbac(&project, &site))
        }
        What::Schemas => generate::schema_files(),
    };
    match &args.out {
        Some(folder) => write(folder, &files),
        None => {
            // What is printed can go straight to `kubectl apply`, so the Namespace comes first.
            let mut applicable: Vec<&GeneratedFile> =
                files.iter().filter(|file| !file.name.contains('/') && file.name != "kustomization.yaml").collect();
            applicable.sort_by_key(|file| file.name == "rbac.yaml");
            print(
                &applicable
                    .iter()
                    .map(|file| file.text.as_str())
                    .collect::<Vec<_>>()
                    .join(if matches!(args.what, What::Schemas) { "" } else { "---\n" }),
            )
        }
    }
}

fn write(folder: &Path, files: &[GeneratedFile]) -> CommandResult {
    let is_hand_written =
        |path: &Path| fs::read(path).is_ok_and(|text| !String::from_utf8_lossy(&text).contains(HEADER.trim_end()));
    if let Some(path) = files.iter().map(|file| folder.join(&file.name)).find(|path| is_hand_written(path)) {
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
