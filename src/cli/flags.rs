//! The flags that commands share, and the project and the cluster that they lead to.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::outcome::{Failure, Outcome};
use crate::cluster::Cluster;
use crate::host::disk::Disk;
use crate::model::object::dns_name;
use crate::project::{Environment, Project};

#[derive(clap::Args)]
pub struct ProjectArgs {
    /// The project's watches.yaml
    #[arg(short, long, global = true, default_value = "./watches.yaml", value_name = "FILE", display_order = 100)]
    pub watches_file: PathBuf,
}

impl ProjectArgs {
    /// The project's folder, and the name of watches.yaml in it.
    pub fn open(&self) -> (Disk, String) {
        let file =
            if self.watches_file.is_dir() { self.watches_file.join("watches.yaml") } else { self.watches_file.clone() };
        (
            Disk::new(file.parent().unwrap_or(Path::new("."))),
            file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        )
    }

    pub fn load(&self) -> Outcome<Project> {
        let (disk, name) = self.open();
        load(&disk, &name, true)
    }
}

/// Without `strict`, an environment variable that is not set is no error.
pub fn environment(strict: bool) -> Environment<'static> {
    Environment { lookup: &|name| std::env::var(name).ok(), strict }
}

pub fn load(disk: &Disk, name: &str, strict: bool) -> Outcome<Project> {
    Project::load(disk, name, environment(strict)).map_err(Failure::problems)
}

#[derive(clap::Args)]
pub struct ClusterArgs {
    /// The kubeconfig file
    #[arg(long, value_name = "FILE", display_order = 90)]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME", display_order = 90)]
    pub context: Option<String>,
}

impl ClusterArgs {
    pub async fn connect(&self) -> Outcome<Rc<Cluster>> {
        Ok(Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?)
    }
}

/// A flag's value as the name of a namespace or of an operator.
pub fn dns_label(text: &str) -> Result<String, String> {
    if dns_name(text, 63) == text {
        Ok(text.to_owned())
    } else {
        Err("use lower-case letters, digits and -".to_owned())
    }
}
