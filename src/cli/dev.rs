//! `yopctl dev`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::sleep;
use tracing::level_filters::LevelFilter;

use super::files::read_file;
use super::flags::{ClusterArgs, ProjectArgs, load};
use super::logging::start_logging;
use super::outcome::{CommandError, CommandResult, note, print};
use super::signals::shutdown_signal;
use super::status::tree;
use crate::cluster::{Cluster, block_on};
use crate::host::control_plane;
use crate::host::control_plane::ControlPlane;
use crate::host::disk::Disk;
use crate::host::terminal::say;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, ObjectId, ObjectRef, Scope};
use crate::model::json::{JsonExt, take};
use crate::model::object::Object;
use crate::model::quantity::duration;
use crate::model::text_file::TextFile;
use crate::operator::{Operator, OperatorOptions};
use crate::project::{Project, objects_in};
use crate::tools::generate::crds_to_install;

const POLL: Duration = Duration::from_millis(100);
/// How long the server may take to serve a new CRD. It takes them one at a time, and a large one needs seconds.
const PATIENCE: Duration = Duration::from_mins(2);

/// Run the operator on a throwaway local cluster, and reload on save
#[derive(clap::Args)]
#[command(
    after_help = "With --kubeconfig or --context, that cluster is used and its CRDs are updated. KUBECONFIG is never read otherwise.

Examples:
  yopctl dev --apply bundles/webapp/examples/minimal.yaml
  yopctl dev --apply shop.yaml --once"
)]
pub struct Args {
    /// Apply the objects in this file, and again when it is saved
    #[arg(long, value_name = "FILE")]
    apply: Vec<PathBuf>,
    /// Exit when the applied resources are Ready, or with 1 when one stalls
    #[arg(long, requires = "apply")]
    once: bool,
    /// How long --once waits
    #[arg(long, default_value = "2m", value_name = "DURATION", value_parser = duration)]
    timeout: Duration,
    /// error, warn, info or debug
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    log_level: LevelFilter,
    #[command(flatten)]
    cluster: ClusterArgs,
}

/// The project and the files to apply, as they were at one moment.
struct Snapshot {
    project: Rc<Project>,
    objects: Vec<Object>,
}

/// What a [`Snapshot`] was read from, whether or not it loaded.
struct WatchedFiles {
    disk: Disk,
    files: Vec<Option<Arc<str>>>,
}

fn is_stdin(path: &std::path::Path) -> bool {
    path.as_os_str() == "-"
}

fn read(project: &ProjectArgs, args: &Args, stdin: Option<&TextFile>) -> (WatchedFiles, CommandResult<Snapshot>) {
    let (disk, name) = project.open();
    let files: Vec<_> = args
        .apply
        .iter()
        .map(|path| stdin.filter(|_| is_stdin(path)).cloned().map_or_else(|| read_file(path), Ok))
        .collect();
    let version = load(&disk, &name, true).and_then(|project| {
        let mut objects = Vec::new();
        for file in &files {
            for located in objects_in(file.as_ref().map_err(Clone::clone)?)? {
                project.admit(&located, "default").map_err(CommandError::problems)?;
                objects.push(located.object);
            }
        }
        Ok(Snapshot { project: Rc::new(project), objects })
    });
    (WatchedFiles { disk, files: files.into_iter().map(|file| Some(file.ok()?.text)).collect() }, version)
}

impl WatchedFiles {
    async fn changed(&self, args: &Args) {
        let differs = |(path, before): (&PathBuf, &Option<Arc<str>>)| {
            !is_stdin(path) && read_file(path).ok().map(|file| file.text) != *before
        };
        while !self.disk.has_changed() && !args.apply.iter().zip(&self.files).any(differs) {
            sleep(2 * POLL).await;
        }
        // An editor may save in several steps, with the file empty or absent in between.
        sleep(POLL).await;
    }
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let stdin = args.apply.iter().find(|path| is_stdin(path)).map(|path| read_file(path)).transpose()?;
    let (sources, version) = read(project, args, stdin.as_ref());
    let version = version?;
    if args.once && !version.objects.iter().any(|object| version.project.served_kind(&object.kind()).is_some()) {
        return Err(CommandError::new(
            "--once has nothing to wait for: no applied object is of a kind in watches.yaml",
        ));
    }
    let mut plane =
        (args.cluster.kubeconfig.is_none() && args.cluster.context.is_none()).then(start_locally).transpose()?;
    start_logging(args.log_level, false);
    block_on(async {
        let stop = shutdown_signal()?;
        let cluster = match &plane {
            Some(plane) => Cluster::connect(Some(&plane.kubeconfig()), None).await?,
            None => args.cluster.connect().await?,
        };
        let operator = Operator::new(cluster.clone(), OperatorOptions::default(), None);
        let mut installer = Installer { cluster: &cluster, is_throwaway: plane.is_some(), applied: BTreeMap::new() };
        let work = async {
            let resources = installer.install(&version).await?;
            if !args.once {
                return reload_for_ever(project, args, stdin.as_ref(), &mut installer, &operator, sources, version)
                    .await;
            }
            tokio::select! {
                result = wait_until_ready(&cluster, &resources, args.timeout) => result,
                result = operator.run(version.project.clone(), std::future::pending()) => Ok(result?),
            }
        };
        let supervise = async {
            loop {
                plane.iter_mut().try_for_each(ControlPlane::check)?;
                sleep(10 * POLL).await;
            }
        };
        tokio::select! {
            result = work => result,
            result = supervise => result,
            () = stop => if args.once { Err(CommandError::new("stopped before the resources were Ready")) } else { Ok(()) },
        }
    })
}

fn start_locally() -> CommandResult<ControlPlane> {
    say!("Starting etcd, kube-apiserver and kube-controller-manager on 127.0.0.1.");
    let plane = ControlPlane::start(&control_plane::Options::default())?;
    note(
        "this cluster has no kubelet, so one is simulated: pods turn ready or succeed and claims bind, but no container runs",
    );
    let path = plane.kubeconfig().display().to_string();
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    print(&format!(
        "export KUBECONFIG={}\n",
        if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
    ))?;
    Ok(plane)
}

async fn reload_for_ever(
    project: &ProjectArgs,
    args: &Args,
    stdin: Option<&TextFile>,
    installer: &mut Installer<'_>,
    operator: &Operator,
    mut sources: WatchedFiles,
    mut version: Snapshot,
) -> CommandResult {
    say!("Watching the project for changes. Stop with Ctrl-C.");
    loop {
        let running = version.project.clone();
        let next_good_version = async {
            loop {
                sources.changed(args).await;
                let next;
                (sources, next) = read(project, args, stdin);
                let installed = async { next.map(async |next| installer.install(&next).await.map(|_| next))?.await };
                match installed.await {
                    Ok(next) => return version = next,
                    Err(failure) => failure.print(),
                }
                say!("The last good version keeps running.");
            }
        };
        operator.run(running, next_good_version).await?;
        say!("Reloaded.");
    }
}

/// Puts CRDs and objects in the cluster, and remembers them.
struct Installer<'a> {
    cluster: &'a Cluster,
    /// The cluster is dev's own, so it has no other project's CRDs until they are installed.
    is_throwaway: bool,
    applied: BTreeMap<ObjectId, Object>,
}

impl Installer<'_> {
    /// Applies the CRDs, waits until they are served, and applies the objects. Returns the served resources among those.
    async fn install(&mut self, Snapshot { project, objects }: &Snapshot) -> CommandResult<Vec<ObjectRef>> {
        let crds = crds_to_install(project, self.is_throwaway);
        let (given_crds, others): (Vec<&Object>, Vec<&Object>) = objects.iter().partition(|object| object.is_crd());
        let mut new_crds = Vec::new();
        for crd in crds.iter().chain(given_crds) {
            new_crds.extend(self.apply_if_changed(crd).await?.map(|_| crd));
        }
        for crd in new_crds {
            until_served(self.cluster, crd).await?;
        }
        let mut resources = Vec::new();
        for object in others {
            resources.extend(
                self.apply_if_changed(object).await?.filter(|target| project.served_kind(&target.kind).is_some()),
            );
        }
        Ok(resources)
    }

    /// An object that is unchanged in its file is left alone, since the user may have edited or deleted it since.
    async fn apply_if_changed(&mut self, object: &Object) -> CommandResult<Option<ObjectRef>> {
        if self.applied.get(&object.id()) == Some(object) {
            return Ok(None);
        }
        let result = apply(self.cluster, object).await;
        let target = result.map_err(|error| CommandError::new(format!("cannot apply {}: {error}", object.id())))?;
        self.applied.insert(object.id(), object.clone());
        Ok(Some(target))
    }
}

async fn until_served(cluster: &Cluster, crd: &Object) -> CommandResult {
    let started = Instant::now();
    for version in crd.list("/spec/versions").iter().filter(|version| version["served"] == true) {
        let api_version = format!("{}/{}", crd.text("/spec/group"), version.field("name"));
        while let Err(error) = cluster.discovery.resource(&Gvk::new(&api_version, crd.text("/spec/names/kind"))).await {
            if started.elapsed() > PATIENCE {
                return Err(CommandError::new(format!("{} is not served after {PATIENCE:?}: {error}", crd.id())));
            }
            sleep(POLL).await;
        }
    }
    Ok(())
}

async fn apply(cluster: &Cluster, object: &Object) -> Result<ObjectRef, ApiError> {
    let mut object = object.clone();
    let started = Instant::now();
    for field in ["uid", "resourceVersion", "managedFields"] {
        take(object.edit(), "/metadata", field);
    }
    loop {
        let attempt = async {
            if cluster.discovery.resource(&object.kind()).await?.scope == Scope::Namespaced {
                let name = object.namespace().unwrap_or(cluster.connection.default_namespace()).to_owned();
                object.set_namespace(Some(&name));
                let namespace =
                    Object::from(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
                if cluster.get(&namespace.reference()).await == Ok(None) {
                    cluster.apply(&namespace).await?;
                }
            }
            cluster.apply(&object).await
        };
        match attempt.await {
            // A CRD that was just applied takes a moment to be served, and a changed one to take effect.
            Err(error)
                if matches!(error.kind, ApiErrorKind::NotServed | ApiErrorKind::Transient)
                    && started.elapsed() < 100 * POLL =>
            {
                sleep(POLL).await
            }
            Err(error) if error.is_about_the_body() && started.elapsed() < 10 * POLL && !object.is_crd() => {
                sleep(POLL).await
            }
            result => return result.map(|applied| applied.reference()),
        }
    }
}

async fn wait_until_ready(cluster: &Cluster, resources: &[ObjectRef], timeout: Duration) -> CommandResult {
    let started = Instant::now();
    let mut problem = None;
    for target in resources {
        let resource = loop {
            let resource =
                cluster.get(target).await?.ok_or_else(|| CommandError::new(format!("{} was deleted", target.id())))?;
            let holds = |name| {
                resource.condition(name)["status"] == "True"
                    && resource.condition(name)["observedGeneration"].as_i64() == resource.generation()
            };
            if holds("Stalled") {
                problem.get_or_insert(format!("{} has stalled", target.id()));
            } else if !holds("Ready") && started.elapsed() > timeout {
                problem
                    .get_or_insert(format!("{} is not Ready after {timeout:?}; --timeout waits longer", target.id()));
            } else if !holds("Ready") {
                sleep(POLL).await;
                continue;
            }
            break resource;
        };
        print(&format!("\n{}", tree(cluster, &resource).await))?;
    }
    problem.map_or(Ok(()), |message| Err(CommandError::new(message)))
}
