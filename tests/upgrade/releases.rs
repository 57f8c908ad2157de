//! Earlier releases, built from git history and kept in the user's cache.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use crate::support::project::{ROOT, stdout};

/// The commit of each release that stored a new format in clusters.
const COMMITS: [&str; 1] = ["43d0280e861ed6683b6aec6d727200b4407bbb78"];

pub struct Release {
    /// The files of its commit.
    pub tree: PathBuf,
    pub yopctl: PathBuf,
}

pub fn all() -> impl Iterator<Item = Release> {
    COMMITS.into_iter().map(build)
}

fn build(commit: &str) -> Release {
    let home = || std::env::home_dir().expect("HOME is set").join(".cache");
    let cache = std::env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from);
    let folder = cache.join("yop/releases").join(commit);
    let release = Release { tree: folder.join("tree"), yopctl: folder.join("yopctl") };
    fs::create_dir_all(&release.tree).unwrap();
    // Tests run side by side. The first builds, and the others wait for it.
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if release.yopctl.exists() {
        return release;
    }
    let archive = Command::new("git").args(["archive", commit]).current_dir(ROOT).output().expect("git is installed");
    assert!(archive.status.success(), "git has no commit {commit}; in a shallow clone, run `git fetch --unshallow`");
    tar::Archive::new(&archive.stdout[..]).unpack(&release.tree).unwrap();
    // The debug profile stores the same things, and builds in a fraction of the time.
    let target = folder.join("target");
    stdout(Command::new("cargo").args(["build", "--locked", "--target-dir"]).arg(&target).current_dir(&release.tree));
    fs::rename(target.join("debug/yopctl"), &release.yopctl).unwrap();
    fs::remove_dir_all(target).unwrap();
    release
}

#[test]
fn every_earlier_release_builds_and_starts() {
    for release in all() {
        assert!(stdout(Command::new(release.yopctl).arg("--help")).contains("render"));
    }
}
