//! Why the local control plane cannot be installed or run.

use std::path::PathBuf;
use std::process::ExitStatus;

#[derive(Debug, thiserror::Error)]
pub enum ControlPlaneError {
    #[error("cannot {step}: {cause}")]
    Step { step: String, cause: String },
    #[error("there is nowhere to install the control plane; set HOME or XDG_CACHE_HOME")]
    NoCacheFolder,
    #[error("{0} is missing; put it on PATH, or delete yop's cache to install it again")]
    MissingProgram(String),
    #[error("no {name} is published for {system} on {machine}; with micromamba on PATH, yop looks on conda-forge too")]
    NoDownload { name: &'static str, system: &'static str, machine: &'static str },
    #[error("{list} has no checksum for {file}")]
    NoChecksum { list: String, file: String },
    #[error("{url} does not match its checksum, so it was not installed")]
    WrongChecksum { url: String },
    #[error("{} ended with {status}", program.display())]
    Conda { program: PathBuf, status: ExitStatus },
    #[error(
        "{0}\n  help: put etcd, kube-apiserver and kube-controller-manager on PATH, or name their folder in KUBEBUILDER_ASSETS"
    )]
    Install(Box<Self>),
    #[error("{program} ended with {status}; its log ends:\n{log}")]
    Exited { program: String, status: ExitStatus, log: String },
    /// Another process took a port between our finding it free and the program binding it.
    #[error("{program} found its port taken; its log ends:\n{log}")]
    PortTaken { program: String, log: String },
    #[error("the control plane did not come up in 3 minutes; its log ends:\n{log}")]
    NotUp { log: String },
}

impl ControlPlaneError {
    pub(super) fn during<E: ToString>(step: impl ToString) -> impl FnOnce(E) -> Self {
        move |cause| Self::Step { step: step.to_string(), cause: cause.to_string() }
    }
}
