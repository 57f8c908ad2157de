//! Child processes and a folder that cannot outlive this process, even if it is killed.
//!
//! Each is watched by a shell that blocks on a pipe from this process. The kernel closes the pipe however this process
//! ends, and the shell then cleans up.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use super::error::ControlPlaneError;

/// Starts a watcher, and then execs the program. When the pipe closes, the watcher kills their process group.
const WATCHED: &str = r#"exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-"#;
/// Removes the folder, trying again while the programs are still dying and writing to it.
const JANITOR: &str = r#"read -r _; for try in 1 2 3; do rm -rf "$1" && break; sleep 1; done"#;

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script, "sh"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0);
    command
}

/// Closes the pipe to a shell, which makes it clean up, and waits until it has ended.
fn release(child: &mut Child) {
    drop(child.stdin.take());
    let _ = child.wait();
}

pub struct Process {
    command: Command,
    child: Child,
    name: String,
    log: PathBuf,
}

impl Process {
    /// Runs a program in `folder`, and logs its output there.
    pub fn spawn(program: &Path, arguments: Vec<String>, folder: &Path) -> io::Result<Self> {
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let log = folder.join(format!("{name}.log"));
        let output = File::options().create(true).append(true).open(&log)?;
        let mut command = shell(WATCHED);
        command
            .arg(std::path::absolute(program)?)
            .args(arguments)
            .current_dir(folder)
            .stdout(output.try_clone()?)
            .stderr(output);
        // etcd takes settings from its environment, and refuses one that is also a flag.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ETCD_")) {
            command.env_remove(name);
        }
        Ok(Self { child: command.spawn()?, command, name, log })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stop(&mut self) {
        release(&mut self.child);
    }

    pub fn restart(&mut self) -> io::Result<()> {
        self.stop();
        self.command.spawn().map(|child| self.child = child)
    }

    /// An error if the program has exited.
    pub fn check(&mut self) -> Result<(), ControlPlaneError> {
        let Ok(Some(status)) = self.child.try_wait() else { return Ok(()) };
        let program = self.name.clone();
        let log = self.log_tail();
        // A Go program says this in its log, and has no exit code for it.
        if log.contains("address already in use") {
            return Err(ControlPlaneError::PortTaken { program, log });
        }
        Err(ControlPlaneError::Exited { program, status, log })
    }

    pub fn log_tail(&self) -> String {
        let log = String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(12)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        release(&mut self.child);
    }
}

/// A temporary folder that only this user can read. It goes with its last clone.
#[derive(Clone)]
pub struct Folder(Arc<(PathBuf, Janitor)>);

struct Janitor(Child);

impl Folder {
    pub fn new() -> io::Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("yop-dev-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        let janitor = Janitor(shell(JANITOR).arg(folder.path()).spawn()?);
        Ok(Self(Arc::new((folder.keep(), janitor))))
    }

    pub fn path(&self) -> &Path {
        &self.0.0
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        release(&mut self.0);
    }
}
