//! Why an image cannot be built or pushed.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("cannot read {}: {cause}", binary.display())]
    ReadBinary { binary: PathBuf, cause: io::Error },
    #[error("{} is not a Linux program for amd64 or arm64\n  help: pass --binary with a yopctl that is", binary.display())]
    UnfitBinary { binary: PathBuf },
    #[error(
        "{} needs {library}, which this machine lacks for {architecture}\n  help: pass --binary with a statically linked yopctl, or use the Dockerfile",
        binary.display()
    )]
    MissingLibrary { binary: PathBuf, library: String, architecture: &'static str },
    #[error("{} is a second program for {architecture}\n  help: pass --binary once for each architecture", binary.display())]
    SecondBinary { binary: PathBuf, architecture: &'static str },
    #[error("cannot reach {registry}: {cause}")]
    Unreachable { registry: String, cause: String },
    #[error("{registry} answered {answer}")]
    Refused { registry: String, answer: String },
    #[error("{registry} answered {answer}\n  help: log in with `docker login {registry}`")]
    NotLoggedIn { registry: String, answer: String },
    #[error("cannot get Docker's credentials for {server}: {cause}\n  help: log in with `docker login {server}`")]
    Credentials { server: String, cause: docker_credential::CredentialRetrievalError },
    #[error("{registry} asks for the login to be sent to {realm}, without TLS")]
    InsecureLogin { registry: String, realm: String },
}
