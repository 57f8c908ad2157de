//! The flags that commands share, and the project and the cluster that they lead to.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::outcome::{CommandError, CommandResult};
use crate::cluster::Cluster;
use crate::host::disk::Disk;
use crate::model::names::is_dns_label;
use crate::project::{Environment, Project};
use crate::tools;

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

    pub fn load(&self) -> CommandResult<Project> {
        let (disk, name) = self.open();
        load(&disk, &name, true)
    }
}

/// Without `strict`, an environment variable that is not set is no error.
pub fn environment(strict: bool) -> Environment<'static> {
    Environment { lookup: &|name| std::env::var(name).ok(), strict }
}

pub fn load(disk: &Disk, name: &str, strict: bool) -> CommandResult<Project> {
    tools::load::load(disk, name, environment(strict)).map_err(CommandError::problems)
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
    pub async fn connect(&self) -> CommandResult<Rc<Cluster>> {
        Ok(Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// A flag's value as the name of a namespace or of an operator.
pub fn dns_label(text: &str) -> Result<String, &'static str> {
    if is_dns_label(text) { Ok(text.to_owned()) } else { Err("use lower-case letters, digits and -") }
}
