//! Where and how the operator runs, from the flags, package.yaml and what was generated before.

use std::path::PathBuf;

use super::earlier::Earlier;
use crate::cli::files::read_objects;
use crate::cli::flags::dns_label;
use crate::cli::outcome::{CommandError, CommandResult, note};
use crate::model::object::Object;
use crate::project::{PACKAGE_FILE, Package, Project, check_operator_name};
use crate::tools::generate;
use crate::tools::generate::{KeptRules, Permissions, Site};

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

/// What the command line asks for.
pub struct Request<'a> {
    pub operator: &'a OperatorArgs,
    /// `None` for a chart or an OLM bundle, since whoever installs those chooses the namespaces.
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
        let (kept_objects, kept) = self.kept()?;
        let earlier = match Earlier::in_folders(folders) {
            // With these flags, the files are about to be replaced, and may hold anything.
            Err(_) if self.operator.name.is_some() && self.place.is_none_or(|place| place.namespace.is_some()) => None,
            found => found?.or_else(|| Earlier::among(&kept_objects)),
        };
        let name = self.name(project, package, earlier.as_ref());
        let earlier = earlier.filter(|earlier| earlier.name == name);
        let namespace =
            self.place.and_then(|place| place.namespace.clone().or_else(|| earlier.as_ref()?.namespace.clone()));
        let running_shards = earlier.as_ref().and_then(|earlier| earlier.shards).filter(|_| self.place.is_some());
        let site = Site {
            namespace: namespace.unwrap_or_else(|| format!("{name}-system")),
            image: self.image.map_or_else(|| format!("{name}:dev"), str::to_owned),
            watched: self.place.map(|place| place.watch_namespace.clone()).unwrap_or_default(),
            shards: self.shards.or(running_shards).unwrap_or(1),
            aggregates_roles: self.operator.aggregate_roles.unwrap_or(package.aggregate_roles),
            name,
        };
        match (self.place, &earlier) {
            (None, _) => check_installable(&site)?,
            (Some(_), Some(earlier)) => earlier.changes(&site).iter().for_each(|change| note(change)),
            (Some(_), None) => {}
        }
        let (permissions, warnings) = generate::permissions(project, &kept);
        warnings.iter().for_each(|warning| note(warning));
        Ok((site, permissions))
    }

    fn name(&self, project: &Project, package: &Package, earlier: Option<&Earlier>) -> String {
        match (&self.operator.name, &package.name, earlier) {
            (Some(given), ..) => given.clone(),
            // Helm removes what it installed under another name, but kubectl does not.
            (None, Some(named), Some(earlier)) if self.place.is_some() && *named != earlier.name => {
                note(&format!(
                    "the operator keeps the name {}, though {PACKAGE_FILE} has another; \
                     to rename it, delete its Deployment and pass --name {named}",
                    earlier.name
                ));
                earlier.name.clone()
            }
            (None, Some(named), Some(earlier)) if *named != earlier.name => {
                note(&format!(
                    "this operator is called {named}, as in {PACKAGE_FILE}, so it is no upgrade of {0}; \
                     if it should be, pass --name {0}",
                    earlier.name
                ));
                named.clone()
            }
            (None, Some(named), _) => named.clone(),
            (None, None, Some(earlier)) => earlier.name.clone(),
            (None, None, None) => generate::default_name(&project.served_kinds[0].kind),
        }
    }

    /// All objects in the `--keep` files, and the rules of each file.
    fn kept(&self) -> CommandResult<(Vec<Object>, Vec<KeptRules>)> {
        let mut all_objects = Vec::new();
        let mut kept = Vec::new();
        for file in &self.operator.keep {
            let objects = read_objects(std::slice::from_ref(file))?;
            let rules = KeptRules::among(&objects);
            if rules.is_empty() {
                let help =
                    "name another release's rbac.yaml or ClusterServiceVersion, or what `helm template` gives for it";
                return Err(CommandError::new(format!("{} holds no role\n  help: {help}", file.display())));
            }
            all_objects.extend(objects);
            kept.push(rules);
        }
        Ok((all_objects, kept))
    }
}

/// In a chart or an OLM bundle, these faults would show only when somebody else installs it.
fn check_installable(site: &Site) -> CommandResult {
    check_operator_name(&site.name).map_err(|why| CommandError::usage(format!("--name: {why}")))?;
    if site.image.is_empty() || site.image.contains(char::is_whitespace) || site.image.contains("://") {
        return Err(CommandError::usage("--image: write a name such as registry.example.com/team/operator:1.0"));
    }
    Ok(())
}
