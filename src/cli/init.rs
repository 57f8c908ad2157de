//! `yopctl init`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use super::files::read_objects;
use super::flags::{ProjectArgs, environment};
use super::outcome::{CommandError, CommandResult, note};
use crate::host::disk;
use crate::host::disk::Disk;
use crate::host::terminal::say;
use crate::model::identity::Gvk;
use crate::project::{FileSystem, MemoryFiles, Project, naming_faults, unreadable};
use crate::tools::init::{Scaffold, WATCHES_HEAD};

/// Start a project, or add a kind to one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yopctl init shop-operator --group apps.example.com --kind Shop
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
    /// Make the templates from these manifests; - is stdin
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    if let Some((flag, why)) = naming_faults(&args.group, &args.version, &args.kind).next() {
        return Err(CommandError::usage(format!("--{flag}: {why}")));
    }
    let kind = Gvk::new(&format!("{}/{}", args.group, args.version), &args.kind);
    let manifests = (!args.from.is_empty()).then(|| read_objects(&args.from)).transpose()?;
    let Scaffold { entry, bundle, mut files, shared, notes } =
        Scaffold::new(&kind, manifests).map_err(CommandError::new)?;
    let disk = Disk::new(&args.folder);
    let (_, watches) = project.open();
    let exists = |name: &str| args.folder.join(name).symlink_metadata().is_ok();
    let existing = disk.read(&watches).map_err(|cause| unreadable(&watches, cause))?;
    if Project::load_partly(&disk, &watches, environment(false), &mut Vec::new()).served_kind(&kind).is_some() {
        return Err(CommandError::new(format!(
            "{watches} already serves {}\n  help: choose another --kind",
            kind.qualified()
        )));
    }
    if let Some(name) = [&bundle].into_iter().chain(files.keys()).find(|name| exists(name)) {
        let path = args.folder.join(name);
        return Err(CommandError::new(format!(
            "{} exists, so nothing is written\n  help: move it away, or choose another --kind",
            path.display()
        )));
    }
    files.extend(shared.into_iter().filter(|(name, _)| !exists(name)));
    files.extend(existing.is_none().then(|| (watches.clone(), format!("{WATCHES_HEAD}{entry}"))));
    for (name, text) in &files {
        disk::write(&args.folder.join(name), text)?;
        say!("wrote {}", args.folder.join(name).display());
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
    let example = files.keys().find(|name| name.contains("/examples/")).map_or("", String::as_str);
    say!("\nNext, in {}:\n  yopctl check\n  yopctl test\n  yopctl dev --apply {example}", args.folder.display());
    Ok(())
}

/// What to append to a watches.yaml for it to hold one more entry, if appending can do that.
fn addition(existing: &[u8], entry: &str, files: &MemoryFiles) -> Option<String> {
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
    trial.insert("watches.yaml".into(), format!("{existing}{text}"));
    // Only the new bundle is among these files, so it is the one that loads.
    (!Project::load_partly(&trial, "watches.yaml", environment(false), &mut Vec::new()).served_kinds.is_empty())
        .then_some(text)
}
