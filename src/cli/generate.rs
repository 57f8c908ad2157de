//! `yopctl generate`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::read_objects;
use super::flags::{ProjectArgs, dns_label, load};
use super::outcome::{CommandError, CommandResult, note, print};
use crate::host::disk;
use crate::host::terminal::say;
use crate::model::names::dns_name;
use crate::model::object::Object;
use crate::project::Project;
use crate::tools::generate;
use crate::tools::generate::{GeneratedFile, HEADER, Site};
use crate::tools::load::learn_all_kinds;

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
    /// The operator's name [default: as in deploy/, or else KIND-operator, after the first kind in watches.yaml]
    #[arg(long, value_parser = dns_label)]
    name: Option<String>,
    /// The namespace that the operator runs in [default: as in deploy/, or else NAME-system]
    #[arg(long, value_parser = dns_label)]
    namespace: Option<String>,
    /// Limit the operator to these namespaces, with Roles in place of a ClusterRole
    #[arg(long, value_delimiter = ',', value_name = "NAMESPACES", value_parser = dns_label)]
    watch_namespace: Vec<String>,
    /// Also keep the permissions in this earlier output, for kinds that are still to be pruned
    #[arg(long, value_name = "FILE")]
    keep: Vec<PathBuf>,
}

impl SiteArgs {
    /// The operator keeps the name that it has in `earlier`. Under a new one it would have another Lease, and run beside
    /// its old self.
    fn site(&self, project: &Project, earlier: &[Object]) -> Site {
        let account = earlier.iter().find(|object| object.is("", "ServiceAccount") || object.is("apps", "Deployment"));
        let account = account.filter(|account| self.name.as_ref().is_none_or(|name| name == account.name()));
        let by_kind = || dns_name(&format!("{}-operator", project.served_kinds[0].kind.kind), 50);
        let name = self.name.clone().or(account.map(|account| account.name().to_owned())).unwrap_or_else(by_kind);
        let namespace = self.namespace.as_deref().or(account.and_then(Object::namespace));
        Site {
            namespace: namespace.map_or_else(|| format!("{name}-system"), str::to_owned),
            name,
            watched: self.watch_namespace.clone(),
        }
    }

    /// Where the operator runs, and its RBAC. `folders` may hold what was generated before.
    fn rbac(&self, project: &Project, folders: &[PathBuf]) -> CommandResult<(Site, Vec<Value>)> {
        let earlier = folders
            .iter()
            .flat_map(|folder| ["rbac.yaml", "operator.yaml"].map(|name| folder.join(name)))
            .find(|file| file.exists());
        let mut kept = Vec::new();
        for file in &self.keep {
            let objects = read_objects(std::slice::from_ref(file))?;
            if !objects.iter().any(generate::is_role) {
                let help = "name the rbac.yaml that `yopctl generate` wrote for another release";
                return Err(CommandError::new(format!("{} holds no role\n  help: {help}", file.display())));
            }
            kept.extend(objects);
        }
        let earlier = if self.name.is_some() && self.namespace.is_some() {
            Vec::new()
        } else {
            read_objects(earlier.as_slice())?
        };
        let site = self.site(project, if earlier.is_empty() { &kept } else { &earlier });
        let (objects, warnings) = generate::rbac(project, &site, &kept);
        warnings.iter().for_each(|warning| note(warning));
        Ok((site, objects))
    }
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let (disk, name) = project.open();
    let project = || load(&disk, &name, false).inspect(|project| learn_all_kinds(project, &disk));
    let folders = Vec::from_iter(args.out.iter().cloned().chain([disk.root.join("deploy")]));
    let files = match &args.what {
        What::Crds => {
            let project = project()?;
            if project.served_kinds.iter().any(|served| served.has_own_crd() && !generate::is_generated(served)) {
                note("a kind whose bundle has no `spec` and whose CRD in crds/ is written by hand is left out");
            }
            generate::crd_files(&project)
        }
        What::Rbac(site) => vec![GeneratedFile::yaml("rbac.yaml", &site.rbac(&project()?, &folders)?.1)],
        What::Deploy { site, image } => {
            let (site, rbac) = site.rbac(&project()?, &folders)?;
            let image = image.clone().unwrap_or_else(|| format!("{}:dev", site.name));
            generate::deploy_files(&site, &image, &rbac)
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
