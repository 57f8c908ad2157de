//! Finds the control plane's programs, and installs them in the user's cache if they are nowhere.

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::download;
use super::download::KUBERNETES;
use super::error::ControlPlaneError;
use crate::host::terminal::say;

const CONDA_ETCD: &str = "3.4.16";

/// Looks in `KUBEBUILDER_ASSETS`, on PATH and in the cache. If need be, it installs the servers and kubectl in the cache.
pub fn find_programs<const N: usize>(names: [&str; N]) -> Result<[PathBuf; N], ControlPlaneError> {
    let cache = cache_folder();
    let given: Vec<PathBuf> =
        env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from).into_iter().chain(on_path()).collect();
    let mut found = names.map(|name| find(name, &given));
    if found.iter().any(Option::is_none) {
        let cache = cache.ok_or(ControlPlaneError::NoCacheFolder)?;
        install(&cache)?;
        found = names.map(|name| find(name, &given).or_else(|| find(name, &[cache.join("bin")])));
    }
    match names.iter().zip(&found).find(|(_, path)| path.is_none()) {
        Some((name, _)) => Err(ControlPlaneError::MissingProgram(name.to_string())),
        None => Ok(found.map(Option::unwrap_or_default)),
    }
}

fn on_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn find(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let is_program =
        |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    folders.iter().map(|folder| folder.join(name)).find(is_program)
}

fn cache_folder() -> Option<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(base.join("yop").join(format!("kubernetes-{KUBERNETES}")))
}

/// Installs once. A second process waits for the first, and an install that was cut off starts over.
fn install(folder: &Path) -> Result<(), ControlPlaneError> {
    let complete = folder.join("complete");
    let unwritable = || ControlPlaneError::during(format!("write to {}", folder.display()));
    if complete.exists() {
        return Ok(());
    }
    let lock = folder
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| File::create(folder.with_added_extension("lock")));
    let lock = lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(unwritable())?;
    if !complete.exists() {
        let _ = fs::remove_dir_all(folder);
        // conda-forge lacks some of the programs on some platforms, and the projects' own downloads fill those in.
        let conda = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| find(name, &on_path()));
        if let Some(Err(error)) = conda.map(|conda| from_conda(&conda, folder)) {
            say!("{error}, so the projects' own downloads are tried.");
            let _ = fs::remove_dir_all(folder);
        }
        download::install_missing(&folder.join("bin")).map_err(|error| ControlPlaneError::Install(Box::new(error)))?;
        fs::write(complete, "").map_err(unwritable())?;
    }
    drop(lock);
    Ok(())
}

fn from_conda(conda: &Path, folder: &Path) -> Result<(), ControlPlaneError> {
    say!("Installing Kubernetes {KUBERNETES} from conda-forge into {}. This happens once.", folder.display());
    let mut packages = vec![format!("kubernetes-server={KUBERNETES}"), format!("kubernetes-client={KUBERNETES}")];
    // conda-forge has no etcd for arm64.
    packages.extend((env::consts::ARCH == "x86_64").then(|| format!("etcd={CONDA_ETCD}")));
    let mut command = Command::new(conda);
    command
        .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(folder)
        .args(packages);
    let status = command
        .stdin(Stdio::null())
        .stdout(std::io::stderr())
        .status()
        .map_err(ControlPlaneError::during(format!("run {}", conda.display())))?;
    if status.success() { Ok(()) } else { Err(ControlPlaneError::Conda { program: conda.to_owned(), status }) }
}
