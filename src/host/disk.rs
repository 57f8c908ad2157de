//! A project's files on disk.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::model::limits;
use crate::project::{Entries, EntryType, FileSystem};

/// The files below one folder. It remembers every read and listing, so that `dev` can notice a change, and an image can
/// hold exactly the files that the project uses.
pub struct Disk {
    pub root: PathBuf,
    files: RefCell<BTreeMap<String, Option<Vec<u8>>>>,
    folders: RefCell<BTreeMap<String, Option<Vec<String>>>>,
    entries: RefCell<BTreeMap<String, Option<Entries>>>,
}

impl Disk {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), files: RefCell::default(), folders: RefCell::default(), entries: RefCell::default() }
    }

    /// The files that were read.
    pub fn contents(&self) -> Vec<(String, Vec<u8>)> {
        self.files.borrow().iter().filter_map(|(path, bytes)| Some((path.clone(), bytes.clone()?))).collect()
    }

    /// Whether any read or listing would now give another result.
    pub fn has_changed(&self) -> bool {
        let now = Self::new(&self.root);
        self.files.borrow().iter().any(|(path, bytes)| now.read(path).ok().flatten() != *bytes)
            || self.folders.borrow().iter().any(|(path, names)| now.list(path).ok().flatten() != *names)
            || self.entries.borrow().iter().any(|(path, entries)| now.entries(path).ok().flatten() != *entries)
    }
}

/// Everything in a reader, up to [`limits::FILE_BYTES`].
pub fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let too_large = || io::Error::other(format!("it is larger than {} MiB; split it", limits::FILE_BYTES >> 20));
    if bytes.len() > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Writes a file, and makes its folder if need be.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Follows links, as a mounted ConfigMap is made of them. Its `..data` and the like are hidden, and so left out.
fn walk(folder: &Path, prefix: &str, visited: &mut BTreeSet<PathBuf>, names: &mut Vec<String>) -> io::Result<()> {
    if !visited.insert(folder.canonicalize()?) {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match fs::metadata(&path) {
            _ if name.starts_with('.') => {}
            Ok(found) if found.is_dir() => walk(&path, &format!("{prefix}{name}/"), visited, names)?,
            Ok(_) => names.push(format!("{prefix}{name}")),
            // Passing over a broken link could drop a template, and with it prune its objects.
            Err(error) => return Err(io::Error::other(format!("{prefix}{name}: {error}"))),
        }
    }
    Ok(())
}

impl FileSystem for Disk {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        let bytes = if_present(File::open(self.root.join(path)).and_then(read_bounded));
        self.files.borrow_mut().insert(path.to_owned(), bytes.as_ref().ok().cloned().flatten());
        bytes
    }

    fn list(&self, folder: &str) -> io::Result<Option<Vec<String>>> {
        let mut names = Vec::new();
        let walked = if_present(walk(&self.root.join(folder), "", &mut BTreeSet::new(), &mut names));
        names.sort();
        let names = walked.map(|present| present.map(|()| names));
        self.folders.borrow_mut().insert(folder.to_owned(), names.as_ref().ok().cloned().flatten());
        names
    }

    fn entries(&self, folder: &str) -> io::Result<Option<Entries>> {
        let entry = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let found = match fs::metadata(entry.path()) {
                Ok(found) if found.is_dir() => EntryType::Folder,
                Ok(found) if found.is_file() => EntryType::File,
                _ => EntryType::Other,
            };
            Ok((entry.file_name().to_string_lossy().into_owned(), found))
        };
        let entries = if_present(fs::read_dir(self.root.join(folder)).and_then(|all| all.map(entry).collect()));
        self.entries.borrow_mut().insert(folder.to_owned(), entries.as_ref().ok().cloned().flatten());
        entries
    }
}
