//! `yopctl init`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::files::read_objects;
use super::flags::{ProjectArgs, environment};
use super::outcome::{CommandError, CommandResult, note};
use crate::host::disk;
use crate::host::disk::Disk;
use crate::host::terminal::say;
use crate::model::diagnostic::Place;
use crate::model::identity::Gvk;
use crate::project::{ByteFiles, FileSystem, Project, load_chart, naming_faults, tidy_path, unreadable};
use crate::tools::init::{Scaffold, WATCHES_HEAD};

/// Start a project, or add a kind to one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yopctl init shop-operator --group apps.example.com --kind Shop
  yopctl init cache-operator --group data.example.com --kind Redis --chart ./redis
  yopctl init awx-operator --group awx.ansible.com --kind AWX --version v1beta1 --from ./roles/installer
  helm template cache ./redis | yopctl init . --group data.example.com --kind Redis --from -")]
pub struct Args {
    /// The project's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The API group, such as apps.example.com
    #[arg(long)]
    group: String,
    /// The kind, such as WebApp
    #[arg(long)]
    kind: String,
    /// The API version
    #[arg(long, default_value = "v1")]
    version: String,
    /// Make the templates from these manifests, or from the folder of an Ansible role; - is stdin
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// Serve the kind with this Helm chart, a folder or a .tgz, which is copied into the project
    #[arg(long, value_name = "PATH", conflicts_with = "from")]
    chart: Option<String>,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    if let Some((flag, why)) = naming_faults(&args.group, &args.version, &args.kind).next() {
        return Err(CommandError::usage(format!("--{flag}: {why}")));
    }
    let kind = Gvk::new(&format!("{}/{}", args.group, args.version), &args.kind);
    let scaffold = scaffold(args, &kind)?;
    let disk = Disk::new(&args.folder);
    let (_, watches) = project.open();
    let for_new_project = scaffold.new_project_files(&kind, &watches);
    let Scaffold { entry, folder, example, files, mut shared, notes } = scaffold;
    let exists = |name: &str| args.folder.join(name).symlink_metadata().is_ok();
    let existing = disk.read(&watches).map_err(|cause| unreadable(&watches, cause))?;
    if Project::load_partly(&disk, &watches, environment(false), &mut Vec::new()).serving(&kind).next().is_some() {
        return Err(CommandError::new(format!(
            "{watches} already serves {}\n  help: choose another --kind",
            kind.qualified()
        )));
    }
    // A chart that is in the project already stays as it is.
    let is_there = |name: &String| args.chart.is_some() && disk.read(name).ok().flatten().as_ref() == files.get(name);
    let mut new = Vec::from_iter(
        files.iter().filter(|(name, _)| !is_there(name)).map(|(name, bytes)| (name.clone(), bytes.clone())),
    );
    let new_folder = Some(&folder).filter(|_| new.iter().any(|(name, _)| name.starts_with(&folder)));
    if let Some(name) = new_folder.into_iter().chain(new.iter().map(|(name, _)| name)).find(|name| exists(name)) {
        let path = args.folder.join(name);
        return Err(CommandError::new(format!(
            "{} exists, so nothing is written\n  help: move it away, or choose another --kind",
            path.display()
        )));
    }
    if existing.is_none() {
        shared.extend(for_new_project);
    }
    new.extend(shared.into_iter().filter(|(name, _)| !exists(name)).map(|(name, text)| (name, text.into())));
    new.extend(existing.is_none().then(|| (watches.clone(), format!("{WATCHES_HEAD}{entry}").into())));
    new.sort();
    let is_copied = |name: &String| args.chart.is_some() && name.starts_with(&folder);
    for (name, bytes) in &new {
        disk::write(&args.folder.join(name), bytes)?;
        if !is_copied(name) {
            say!("wrote {}", args.folder.join(name).display());
        }
    }
    if new.iter().any(|(name, _)| is_copied(name)) {
        say!("copied the chart to {}", args.folder.join(&folder).display());
    }
    match existing.map(|existing| addition(&existing, &entry, &files)) {
        Some(Some(text)) => {
            OpenOptions::new().append(true).open(args.folder.join(&watches))?.write_all(text.as_bytes())?;
            say!("added {} to {}", args.kind, args.folder.join(&watches).display());
        }
        Some(None) => note(&format!("{watches} is not a plain list in UTF-8, so add this entry yourself:\n{entry}")),
        None => {}
    }
    notes.iter().for_each(|text| note(text));
    let is_role = args.from.iter().any(|path| path.is_dir());
    let last = if args.chart.is_some() || is_role { "render" } else { "dev --apply" };
    let test = if is_role { "" } else { "  yopctl test\n" };
    say!("\nNext, in {}:\n  yopctl check\n{test}  yopctl {last} {example}", args.folder.display());
    Ok(())
}

fn scaffold(args: &Args, kind: &Gvk) -> CommandResult<Scaffold> {
    let scaffold = if let Some(chart) = &args.chart {
        let (path, files) = chart_files(tidy_path(chart), &args.folder)?;
        Scaffold::for_chart(kind, &path, files)
    } else if let Some(role) = args.from.iter().find(|path| path.is_dir()) {
        if args.from.len() > 1 {
            return Err(CommandError::usage("--from: give one role, or any number of files"));
        }
        Scaffold::for_role(kind, &Disk::new(role))
    } else {
        Scaffold::for_bundle(kind, (!args.from.is_empty()).then(|| read_objects(&args.from)).transpose()?)
    };
    scaffold.map_err(CommandError::new)
}

/// The path that a chart gets in the project, and all the files that it needs there.
fn chart_files(given: &str, project: &Path) -> CommandResult<(String, ByteFiles)> {
    let in_project = || {
        Some(
            Path::new(given).canonicalize().ok()?.strip_prefix(project.canonicalize().ok()?).ok()?.to_str()?.to_owned(),
        )
    };
    let in_project = in_project().filter(|path| !path.is_empty());
    let (disk, from) = in_project.as_deref().map_or((Disk::new("."), given), |path| (Disk::new(project), path));
    let chart = load_chart(&disk, from, &Place::whole_file("--chart"))?;
    let is_folder = Path::new(given).is_dir();
    let path = in_project
        .clone()
        .unwrap_or_else(|| format!("helm-charts/{}{}", chart.name(), if is_folder { "" } else { ".tgz" }));
    let moved = |name: String| match Path::new(&name).strip_prefix(if from == "." { "" } else { from }) {
        Ok(inner) if is_folder => format!("{path}/{}", inner.display()),
        Ok(_) => path.clone(),
        // A file that its schema refers to.
        Err(_) => name,
    };
    let files = disk.contents().into_iter().map(|(name, bytes)| (moved(name), bytes)).collect();
    Ok((path, files))
}

/// What to append to a watches.yaml for it to hold one more entry, if appending can do that.
fn addition(existing: &[u8], entry: &str, files: &ByteFiles) -> Option<String> {
    let existing = str::from_utf8(existing).ok()?;
    let indent = existing.lines().find_map(|line| {
        line.split_once('-')
            .map(|(before, _)| before)
            .filter(|before| !line.starts_with("---") && before.trim().is_empty())
    });
    let lines: String = entry.lines().map(|line| format!("{}{line}\n", indent.unwrap_or_default())).collect();
    let text = format!("{}\n{lines}", if existing.ends_with('\n') { "" } else { "\n" });
    let text = if existing.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
    let mut trial = files.clone();
    trial.insert("watches.yaml".into(), format!("{existing}{text}").into());
    // Only the new bundle is among these files, so it is the one that loads.
    (!Project::load_partly(&trial, "watches.yaml", environment(false), &mut Vec::new()).served_kinds.is_empty())
        .then_some(text)
}
