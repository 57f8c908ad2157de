//! The program of an image, with the shared libraries that it needs from this machine.

use std::fs;
use std::path::{Path, PathBuf};

use elf::endian::AnyEndian;
use elf::{ElfBytes, abi};

use super::error::ImageError;
use crate::project::ByteFiles;

pub struct Runtime {
    /// As OCI names it.
    pub architecture: &'static str,
    pub(super) files: ByteFiles,
}

struct Program {
    machine: u16,
    interpreter: Option<String>,
    needed: Vec<String>,
}

impl Runtime {
    /// With no binary given, these are the ones that came with this yopctl, or else it is this one itself.
    pub fn for_each_architecture(given: &[PathBuf]) -> Result<Vec<Self>, ImageError> {
        let binaries = if given.is_empty() { own_binaries()? } else { given.to_vec() };
        let mut runtimes: Vec<Self> = Vec::new();
        for binary in binaries {
            let runtime = Self::of(&binary)?;
            if runtimes.iter().any(|other| other.architecture == runtime.architecture) {
                return Err(ImageError::SecondBinary { binary, architecture: runtime.architecture });
            }
            runtimes.push(runtime);
        }
        Ok(runtimes)
    }

    fn of(binary: &Path) -> Result<Self, ImageError> {
        let bytes = fs::read(binary).map_err(|cause| ImageError::ReadBinary { binary: binary.to_owned(), cause })?;
        let unfit = || ImageError::UnfitBinary { binary: binary.to_owned() };
        let Program { machine, interpreter, mut needed } = inspect(&bytes).ok_or_else(unfit)?;
        let (architecture, triple) = match machine {
            abi::EM_X86_64 => ("amd64", "x86_64-linux-gnu"),
            abi::EM_AARCH64 => ("arm64", "aarch64-linux-gnu"),
            _ => return Err(unfit()),
        };
        let folders = library_folders(triple);
        let mut files = ByteFiles::from([("yopctl".to_owned(), bytes)]);
        let mut places: Vec<String> = interpreter.into_iter().collect();
        let mut next = 0;
        loop {
            places.extend(
                needed
                    .drain(..)
                    .map(|name| format!("/lib/{name}"))
                    .filter(|place| !places.iter().any(|known| name_of(known) == name_of(place)))
                    .collect::<Vec<_>>(),
            );
            let Some(place) = places.get(next) else { return Ok(Self { architecture, files }) };
            let mut candidates = folders.iter().filter_map(|folder| fs::read(folder.join(name_of(place))).ok());
            let found = candidates
                .find_map(|bytes| Some((inspect(&bytes).filter(|library| library.machine == machine)?, bytes)));
            let (library, bytes) = found.ok_or_else(|| ImageError::MissingLibrary {
                binary: binary.to_owned(),
                library: name_of(place).to_owned(),
                architecture,
            })?;
            files.insert(place.clone(), bytes);
            needed = library.needed;
            next += 1;
        }
    }
}

/// A release for macOS has `bin/yopctl`, and the binaries for Linux in `share/yop`. Their names have the version, so
/// that what an earlier release left there is not taken.
fn own_binaries() -> Result<Vec<PathBuf>, ImageError> {
    let this = std::env::current_exe().and_then(fs::canonicalize);
    let this = this.map_err(|cause| ImageError::ReadBinary { binary: "yopctl".into(), cause })?;
    let carried = ["amd64", "arm64"].map(|architecture| {
        this.with_file_name(format!("../share/yop/yopctl-{}-linux-{architecture}", env!("CARGO_PKG_VERSION")))
    });
    let carried = Vec::from_iter(carried.into_iter().filter(|path| path.exists()));
    Ok(if carried.is_empty() { vec![this] } else { carried })
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Where this process's own libraries came from, and then the usual places.
fn library_folders(triple: &str) -> Vec<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let loaded = maps
        .lines()
        .filter(|line| line.contains(".so"))
        .filter_map(|line| Path::new(&line[line.find('/')?..]).parent().map(Path::to_owned));
    let usual = [
        format!("/usr/lib/{triple}"),
        format!("/lib/{triple}"),
        format!("/usr/{triple}/lib"),
        "/usr/lib64".into(),
        "/lib64".into(),
        "/usr/lib".into(),
        "/lib".into(),
    ];
    loaded.chain(usual.map(PathBuf::from)).collect()
}

fn inspect(bytes: &[u8]) -> Option<Program> {
    let file = ElfBytes::<AnyEndian>::minimal_parse(bytes).ok()?;
    let interpreter = file
        .segments()?
        .iter()
        .find(|segment| segment.p_type == abi::PT_INTERP)
        .and_then(|segment| file.segment_data(&segment).ok());
    let data = file.find_common_data().ok()?;
    let needed = data.dynamic.into_iter().flatten().filter(|entry| entry.d_tag == abi::DT_NEEDED);
    Some(Program {
        machine: file.ehdr.e_machine,
        interpreter: interpreter.map(|path| String::from_utf8_lossy(path).trim_end_matches('\0').to_owned()),
        needed: needed
            .map(|entry| Some(data.dynsyms_strs.as_ref()?.get(entry.d_val() as usize).ok()?.to_owned()))
            .collect::<Option<_>>()?,
    })
}
