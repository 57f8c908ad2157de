//! `yopctl dev`.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;
use tracing::level_filters::LevelFilter;

use super::files::read_file;
use super::flags::{ClusterArgs, ProjectArgs, load};
use super::install::Installer;
use super::logging::start_logging;
use super::outcome::{CommandError, CommandResult, note, print};
use super::players::{self, Player};
use super::signals::shutdown_signal;
use super::status::tree;
use crate::cluster::{Cluster, Watch, block_on, rehearse};
use crate::host::control_plane;
use crate::host::control_plane::{ControlPlane, SharedParts};
use crate::host::disk::Disk;
use crate::host::terminal::say;
use crate::model::identity::ObjectRef;
use crate::model::marks;
use crate::model::object::Object;
use crate::model::quantity::duration;
use crate::model::text_file::TextFile;
use crate::operator::{Operator, OperatorOptions};
use crate::project::{Project, objects_in};
use crate::reconcile::{Mode, Setup, Start};
use crate::tools::parts::Part;

const POLL: Duration = Duration::from_millis(100);

/// Run the operator on a throwaway local cluster, and reload on save
#[derive(clap::Args)]
#[command(
    after_help = "With --kubeconfig or --context, that cluster is used and its CRDs are updated. KUBECONFIG is never read otherwise.

Examples:
  yopctl dev --apply bundles/webapp/examples/minimal.yaml
  yopctl dev --apply shop.yaml --once
  yopctl dev --apply shop.yaml --with statuses.yaml"
)]
pub struct Args {
    /// Apply the objects in this file, and again when it is saved
    #[arg(long, value_name = "FILE")]
    apply: Vec<PathBuf>,
    /// Play other projects' controllers: children that match an object in this file get its status
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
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
    project: Arc<Project>,
    objects: Vec<Object>,
    parts: Vec<Part>,
}

impl Args {
    /// Those to apply, and then those with parts.
    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.apply.iter().chain(&self.with)
    }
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
        .files()
        .map(|path| stdin.filter(|_| is_stdin(path)).cloned().map_or_else(|| read_file(path), Ok))
        .collect();
    let version = load(&disk, &name, true).and_then(|project| {
        let mut objects = Vec::new();
        let (to_apply, with) = files.split_at(args.apply.len());
        let mut parts = Vec::new();
        for file in with {
            parts.extend(Part::all_in(file.as_ref().map_err(Clone::clone)?)?);
        }
        for file in to_apply {
            for located in objects_in(file.as_ref().map_err(Clone::clone)?)? {
                project.admit(&located, "default").map_err(CommandError::problems)?;
                objects.push(located.object);
            }
        }
        Ok(Snapshot { project: Arc::new(project), objects, parts })
    });
    (WatchedFiles { disk, files: files.into_iter().map(|file| Some(file.ok()?.text)).collect() }, version)
}

impl WatchedFiles {
    async fn changed(&self, args: &Args) {
        let differs = |(path, before): (&PathBuf, &Option<Arc<str>>)| {
            !is_stdin(path) && read_file(path).ok().map(|file| file.text) != *before
        };
        while !self.disk.has_changed() && !args.files().zip(&self.files).any(differs) {
            sleep(2 * POLL).await;
        }
        // An editor may save in several steps, with the file empty or absent in between.
        sleep(POLL).await;
    }
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let stdin = args.files().find(|path| is_stdin(path)).map(|path| read_file(path)).transpose()?;
    let (sources, version) = read(project, args, stdin.as_ref());
    let version = version?;
    let is_served = |object: &Object| version.project.serving(&object.kind()).any(|served| served.has_resource(object));
    if args.once && !version.objects.iter().any(is_served) {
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
        let mut stage = Stage {
            installer: Installer::new(&cluster, plane.is_some()),
            cluster: &cluster,
            kubelet_parts: plane.as_ref().map(ControlPlane::parts).unwrap_or_default(),
            players: Vec::new(),
        };
        let work = async {
            let resources = stage.set(&version).await?;
            if !args.once {
                return reload_for_ever(project, args, stdin.as_ref(), &mut stage, &operator, sources, version).await;
            }
            tokio::select! {
                result = wait_until_ready(&cluster, &version.project, &resources, args.timeout) => result,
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
    stage: &mut Stage<'_>,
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
                let installed = async { next.map(async |next| stage.set(&next).await.map(|_| next))?.await };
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

/// All that dev does in the cluster beside the operator.
struct Stage<'a> {
    cluster: &'a Rc<Cluster>,
    installer: Installer<'a>,
    kubelet_parts: SharedParts,
    players: Vec<Watch<Player>>,
}

impl Stage<'_> {
    /// Returns the served resources among the objects that it has applied.
    async fn set(&mut self, Snapshot { project, objects, parts }: &Snapshot) -> CommandResult<Vec<ObjectRef>> {
        self.kubelet_parts.set(parts);
        let resources = self.installer.install(project, objects, parts).await?;
        self.players = players::start(self.cluster, project, parts).await?;
        Ok(resources)
    }
}

/// The resource with its status. One of another's kind gets the status that a dry run comes to, once that has no more to do.
async fn with_status(cluster: &Cluster, setup: Setup<'_>, mut resource: Object) -> Object {
    if !setup.served.manages_status() {
        let start = Start::new(setup.served, resource.clone(), jiff::Timestamp::now());
        let (report, changes) = rehearse(cluster, None, setup, start).await;
        resource.replace_status(report.status.filter(|_| changes.is_empty()).unwrap_or_default());
        resource["metadata"]["generation"] = resource["status"]["observedGeneration"].clone();
    }
    resource
}

async fn wait_until_ready(
    cluster: &Cluster,
    project: &Project,
    resources: &[ObjectRef],
    timeout: Duration,
) -> CommandResult {
    let started = Instant::now();
    let mut problem = None;
    for (target, served) in resources.iter().flat_map(|one| project.serving(&one.kind).map(move |served| (one, served)))
    {
        let id = target.id();
        loop {
            let resource = cluster.get(target).await?.ok_or_else(|| CommandError::new(format!("{id} was deleted")))?;
            if !served.has_resource(&resource) {
                break;
            }
            let resource = with_status(cluster, Setup::new(project, served, Mode::LIVE), resource).await;
            let holds = |name| {
                resource.condition(name)["status"] == "True"
                    && resource.condition(name)["observedGeneration"].as_i64() == resource.generation()
            };
            let is_done = holds("Ready") || marks::is_finished(&resource);
            if holds("Stalled") {
                problem.get_or_insert(format!("{id} has stalled"));
            } else if !is_done && started.elapsed() > timeout {
                problem.get_or_insert(format!("{id} is not Ready after {timeout:?}; --timeout waits longer"));
            } else if !is_done {
                sleep(POLL).await;
                continue;
            }
            break print(&format!("\n{}", tree(cluster, &resource).await))?;
        }
    }
    problem.map_or(Ok(()), |message| Err(CommandError::new(message)))
}
