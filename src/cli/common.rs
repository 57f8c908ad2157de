//! What commands share: failures, finding the project and the cluster, reading files, logs and signals.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

use crate::cluster::Cluster;
use crate::diagnostic::{Diagnostic, SourceFile};
use crate::disk::{Disk, read_bounded};
use crate::load::{Environment, Project, Watch, objects_in};
use crate::object::Object;
use crate::terminal::{Color, Palette, say};

pub type Outcome<T = ()> = Result<T, Failure>;

/// What to print, if it has not been printed yet, and the exit code.
pub struct Failure {
    pub messages: Vec<String>,
    pub code: u8,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { messages: vec![message.to_string()], code: 1 }
    }

    pub fn usage(message: impl ToString) -> Self {
        Self { code: 2, ..Self::new(message) }
    }

    /// The command has already said what it found.
    pub fn reported() -> Self {
        Self { messages: Vec::new(), code: 1 }
    }

    pub fn problems(problems: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self { messages: problems.into_iter().map(|problem| problem.to_string()).collect(), code: 1 }
    }

    pub fn print(&self) {
        let label = Palette::of(std::io::stderr()).paint(Color::Red, "error:");
        self.messages.iter().for_each(|message| say!("{label} {message}"));
    }

    pub fn exit(self) -> ExitCode {
        self.print();
        self.code.into()
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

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

/// A file that the user named. `-` is stdin.
pub fn read_file(path: &Path) -> Result<SourceFile, Diagnostic> {
    let (name, bytes) = match path.to_str() {
        Some("-") => ("stdin".into(), read_bounded(std::io::stdin())),
        _ => (path.to_string_lossy(), File::open(path).and_then(read_bounded)),
    };
    SourceFile::decode(&name, &bytes.map_err(|error| Diagnostic::new(&*name, format!("cannot read this: {error}")))?)
}

pub fn read_objects(paths: &[PathBuf]) -> Outcome<Vec<Value>> {
    let mut objects = Vec::new();
    for path in paths {
        objects.extend(objects_in(&read_file(path)?)?.into_iter().map(|located| located.object));
    }
    Ok(objects)
}

/// The served resources in these files, defaulted and validated. Other objects are passed over with a note.
pub fn read_resources<'a>(
    project: &'a Project,
    paths: &[PathBuf],
    namespace: &str,
) -> Outcome<Vec<(&'a Watch, Value)>> {
    let (mut resources, mut problems) = (Vec::new(), Vec::new());
    for path in paths {
        let file = read_file(path)?;
        let (objects, mut others) = (objects_in(&file)?, Vec::new());
        for located in &objects {
            match project.admit(located, namespace) {
                Ok(Some(resource)) => resources.push(resource),
                Ok(None) => others.push(located),
                Err(found) => problems.extend(found),
            }
        }
        if others.len() == objects.len() {
            let served: Vec<String> = project.watches.iter().map(|watch| watch.kind.to_string()).collect();
            let message = "this file holds no resource of a kind in watches.yaml";
            let problem = others
                .first()
                .map_or_else(|| Diagnostic::new(&file.name, message), |first| first.problem(&["kind".into()], message));
            problems.push(problem.help(format!("the project serves {}", served.join(", "))));
        } else {
            others.iter().for_each(|other| {
                note(&format!(
                    "{}: passing over {}, as watches.yaml does not serve its kind",
                    file.name,
                    other.object.id()
                ))
            });
        }
    }
    if problems.is_empty() { Ok(resources) } else { Err(Failure::problems(problems)) }
}

pub fn note(message: &str) {
    say!("{} {message}", Palette::of(std::io::stderr()).paint(Color::Cyan, "note:"));
}

/// Prints data to stdout.
pub fn print(text: &str) -> Outcome {
    crate::terminal::print(text).map(drop).map_err(|error| Failure::new(format!("cannot write to stdout: {error}")))
}

/// Resolves at the first SIGINT or SIGTERM. A second one ends the process at once.
pub fn shutdown_signal() -> Outcome<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut next = async move || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    Ok(async move {
        next().await;
        tokio::task::spawn_local(async move {
            next().await;
            std::process::exit(130);
        });
    })
}

/// A flag's value as the name of a namespace or of an operator.
pub fn dns_label(text: &str) -> Result<String, String> {
    if crate::object::dns_name(text, 63) == text {
        Ok(text.to_owned())
    } else {
        Err("use lower-case letters, digits and -".to_owned())
    }
}
