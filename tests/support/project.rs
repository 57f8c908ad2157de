//! A project in a temporary folder, and `yopctl` run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub const YOPCTL: &str = env!("CARGO_BIN_EXE_yopctl");

pub struct Project {
    folder: TempDir,
    /// The `yopctl` that commands run. The upgrade test puts an earlier release here.
    pub program: PathBuf,
}

/// `yopctl` in a folder, with nothing from the environment that would change what it does.
pub fn yopctl(folder: impl AsRef<Path>) -> Command {
    isolated(YOPCTL.as_ref(), folder.as_ref())
}

fn isolated(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("KUBECONFIG", "/nonexistent/kubeconfig");
    for name in ["WATCH_NAMESPACE", "POSTGRES_IMAGE", "CLICOLOR_FORCE", "NO_COLOR"] {
        command.env_remove(name);
    }
    command
}

/// The stdout of a command that must succeed.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}:\n{}", transcript(&output));
    String::from_utf8(output.stdout).unwrap()
}

/// All that a user sees of a command.
pub fn transcript(output: &Output) -> String {
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    format!("exit {}\n-- stdout\n{out}-- stderr\n{err}", output.status.code().unwrap_or(-1))
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::Builder::new().prefix("yop test ").tempdir().unwrap();
        let project = Self { folder, program: YOPCTL.into() };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn replace(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "`{from}` is not in {name}");
        self.write(name, text.replace(from, to));
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path().join(name)).unwrap();
    }

    /// `yopctl` with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = isolated(&self.program, self.path());
        command.args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        stdout(&mut self.command(arguments))
    }

    /// All that a user sees, within caps on memory and processor time that a runaway would break.
    pub fn capped_transcript(&self, arguments: &str) -> String {
        let mut command = isolated("sh".as_ref(), self.path());
        command.args(["-c", &format!(r#"ulimit -v 1000000; ulimit -t 30; exec "$0" {arguments}"#)]).arg(&self.program);
        transcript(&command.output().unwrap())
    }

    pub fn transcript(&self, arguments: &str) -> String {
        format!("$ yopctl {arguments}\n{}", transcript(&self.command(arguments).output().unwrap()))
    }
}
