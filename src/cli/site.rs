//! For `yopctl generate`: where and how the operator runs, from the flags, package.yaml and what was generated before.

use std::path::{Path, PathBuf};

use super::files::read_objects;
use super::flags::dns_label;
use super::outcome::{CommandError, CommandResult, note};
use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::project::{PACKAGE_FILE, Package, Project};
use crate::tools::generate;
use crate::tools::generate::{Permissions, Site};

/// The flags of every form that has roles.
#[derive(clap::Args)]
pub struct OperatorArgs {
    /// The operator's name [default: as in package.yaml or deploy/, or else KIND-operator, after the first kind]
    #[arg(long, value_parser = dns_label)]
    name: Option<String>,
    /// Let `view`, `edit` and `admin` cover the project's kinds [default: as in package.yaml, or else false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    aggregate_roles: Option<bool>,
    /// Also keep the permissions in this earlier output, for kinds that are still to be pruned
    #[arg(long, value_name = "FILE")]
    keep: Vec<PathBuf>,
}

/// The flags of the forms that are made for one namespace.
#[derive(clap::Args)]
pub struct PlaceArgs {
    /// The namespace that the operator runs in [default: as in deploy/, or else NAME-system]
    #[arg(long, value_parser = dns_label)]
    namespace: Option<String>,
    /// Limit the operator to these namespaces, with Roles in place of a ClusterRole
    #[arg(long, value_delimiter = ',', value_name = "NAMESPACES", value_parser = dns_label)]
    watch_namespace: Vec<String>,
}

/// The operator as `generate` last wrote it. Under another name, namespace or number of shards it has another Lease,
/// and would run beside its old self.
struct Earlier {
    name: String,
    namespace: Option<String>,
    shards: Option<u16>,
}

impl Earlier {
    /// From the first of these folders that has any.
    fn in_folders(folders: &[PathBuf]) -> CommandResult<Option<Self>> {
        let files = |folder: &Path| ["rbac.yaml", "operator.yaml"].map(|name| folder.join(name)).into_iter();
        let mut present = folders.iter().map(|folder| Vec::from_iter(files(folder).filter(|file| file.exists())));
        Ok(Self::among(&read_objects(&present.find(|files| !files.is_empty()).unwrap_or_default())?))
    }

    fn among(objects: &[Object]) -> Option<Self> {
        let deployments = Vec::from_iter(objects.iter().filter(|object| object.is("apps", "Deployment")));
        let account = objects.iter().find(|object| object.is("", "ServiceAccount"));
        let first = account.or(deployments.first().copied())?;
        let name = Some(first.text("/spec/template/spec/serviceAccountName")).filter(|name| !name.is_empty());
        let name = name.unwrap_or(first.name());
        let shards = deployments.iter().filter(|one| one.name().starts_with(&format!("{name}-shard-"))).count();
        Some(Self {
            name: name.to_owned(),
            namespace: first.namespace().map(str::to_owned),
            shards: u16::try_from(shards.max(1)).ok().filter(|_| !deployments.is_empty()),
        })
    }
}

/// What the command line asks for.
pub struct Request<'a> {
    pub operator: &'a OperatorArgs,
    /// A chart and an OLM bundle have none, as whoever installs them chooses.
    pub place: Option<&'a PlaceArgs>,
    pub image: Option<&'a str>,
    pub shards: Option<u16>,
}

impl Request<'_> {
    /// `folders` may hold what was generated before.
    pub fn resolve(
        &self,
        project: &Project,
        package: &Package,
        folders: &[PathBuf],
    ) -> CommandResult<(Site, Permissions)> {
        let kept = self.kept()?;
        let earlier = match Earlier::in_folders(folders) {
            // With these flags, the files are about to be replaced, and may hold anything.
            Err(_) if self.operator.name.is_some() && self.place.is_none_or(|place| place.namespace.is_some()) => None,
            found => found?.or_else(|| Earlier::among(&kept)),
        };
        let name = self.name(project, package, earlier.as_ref());
        let earlier = earlier.filter(|earlier| earlier.name == name);
        let namespace =
            self.place.and_then(|place| place.namespace.clone().or_else(|| earlier.as_ref()?.namespace.clone()));
        let running_shards = earlier.and_then(|earlier| earlier.shards).filter(|_| self.place.is_some());
        let site = Site {
            namespace: namespace.unwrap_or_else(|| format!("{name}-system")),
            image: self.image.map_or_else(|| format!("{name}:dev"), str::to_owned),
            watched: self.place.map(|place| place.watch_namespace.clone()).unwrap_or_default(),
            shards: self.shards.or(running_shards).unwrap_or(1),
            aggregates_roles: self.operator.aggregate_roles.unwrap_or(package.aggregate_roles),
            name,
        };
        if running_shards.is_some_and(|count| count != site.shards) {
            note(&format!(
                "the number of shards changes, so stop the old ones before you apply this:\n  \
                 kubectl --namespace {} delete deployment,poddisruptionbudget --selector app.kubernetes.io/name={}",
                site.namespace, site.name
            ));
        }
        let (permissions, warnings) = generate::permissions(project, &kept);
        warnings.iter().for_each(|warning| note(warning));
        Ok((site, permissions))
    }

    fn name(&self, project: &Project, package: &Package, earlier: Option<&Earlier>) -> String {
        match (&self.operator.name, &package.name, earlier) {
            (Some(given), ..) => given.clone(),
            // Helm and OLM remove what they installed under another name, but kubectl does not.
            (None, Some(named), Some(earlier)) if self.place.is_some() && *named != earlier.name => {
                note(&format!(
                    "the operator keeps the name {}, though {PACKAGE_FILE} has another; \
                     to rename it, delete its Deployment and pass --name {named}",
                    earlier.name
                ));
                earlier.name.clone()
            }
            (None, Some(named), _) => named.clone(),
            (None, None, Some(earlier)) => earlier.name.clone(),
            (None, None, None) => generate::default_name(&project.served_kinds[0].kind),
        }
    }

    fn kept(&self) -> CommandResult<Vec<Object>> {
        let mut kept = Vec::new();
        for file in &self.operator.keep {
            let objects = read_objects(std::slice::from_ref(file))?;
            if !objects.iter().any(generate::is_role) {
                let help = "name the rbac.yaml that `yopctl generate` wrote for another release";
                return Err(CommandError::new(format!("{} holds no role\n  help: {help}", file.display())));
            }
            kept.extend(objects);
        }
        Ok(kept)
    }
}
