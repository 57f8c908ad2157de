//! Installs Kubernetes and etcd from their projects' own downloads, checked against the checksums published with them.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::error::ControlPlaneError;
use crate::host::terminal::say;
use crate::host::{terminal, web};
use crate::model::hash::sha256;

pub const KUBERNETES: &str = "1.34.3";
const ETCD: &str = "v3.5.21";
/// Takes the place of both hosts. The paths below it stay the same.
const MIRROR: &str = "YOP_DOWNLOAD_MIRROR";

pub fn install(folder: &Path) -> Result<(), ControlPlaneError> {
    let architecture = match (std::env::consts::OS, std::env::consts::ARCH) {
        ("linux", "x86_64") => "amd64",
        ("linux", "aarch64") => "arm64",
        (system, machine) => return Err(ControlPlaneError::NoDownload { system, machine }),
    };
    say!("Downloading Kubernetes {KUBERNETES} and etcd {ETCD} into {}. This happens once.", folder.display());
    let host = |own: &str| {
        std::env::var(MIRROR).map_or_else(|_| own.to_owned(), |mirror| mirror.trim_end_matches('/').to_owned())
    };
    let save = |name: &str, bytes: &[u8]| {
        let saved = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), bytes));
        saved
            .and_then(|()| fs::set_permissions(folder.join(name), Permissions::from_mode(0o755)))
            .map_err(ControlPlaneError::during(format!("save {name}")))
    };
    let release = format!("{}/etcd-io/etcd/releases/download/{ETCD}", host("https://github.com"));
    let archive =
        verified(&format!("{release}/etcd-{ETCD}-linux-{architecture}.tar.gz"), &format!("{release}/SHA256SUMS"))?;
    save("etcd", &unpack(&archive, "etcd").map_err(ControlPlaneError::during("unpack etcd"))?)?;
    for name in ["kube-apiserver", "kube-controller-manager", "kubectl"] {
        let url = format!("{}/release/v{KUBERNETES}/bin/linux/{architecture}/{name}", host("https://dl.k8s.io"));
        save(name, &verified(&url, &format!("{url}.sha256"))?)?;
    }
    Ok(())
}

fn verified(url: &str, checksums: &str) -> Result<Vec<u8>, ControlPlaneError> {
    let name = url.rsplit('/').next().unwrap_or_default();
    let listed = String::from_utf8_lossy(&fetch(checksums, None)?).into_owned();
    // A line is a checksum alone, or a checksum and a file name.
    let expected = listed.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [sum] => Some(sum),
        [sum, file] if file.trim_start_matches('*') == name => Some(sum),
        _ => None,
    });
    let expected =
        expected.ok_or_else(|| ControlPlaneError::NoChecksum { list: checksums.to_owned(), file: name.to_owned() })?;
    let bytes = fetch(url, Some(name))?;
    if sha256(&bytes) == expected { Ok(bytes) } else { Err(ControlPlaneError::WrongChecksum { url: url.to_owned() }) }
}

fn fetch(url: &str, progress: Option<&str>) -> Result<Vec<u8>, ControlPlaneError> {
    let failed = || format!("download {url}");
    let body = web::agent(url).get(url).call().map_err(ControlPlaneError::during(failed()))?;
    if !body.status().is_success() {
        return Err(ControlPlaneError::during(failed())(body.status()));
    }
    let total = body.body().content_length();
    let mut bytes = Vec::new();
    let mut reader = body.into_body().into_reader();
    while reader.by_ref().take(4 << 20).read_to_end(&mut bytes).map_err(ControlPlaneError::during(failed()))? > 0 {
        if let Some((name, total)) = progress.zip(total) {
            terminal::progress(&format!("  {name}: {} of {} MiB", bytes.len() >> 20, total >> 20));
        }
    }
    progress.iter().for_each(|name| say!("  {name}: {} MiB", bytes.len() >> 20));
    Ok(bytes)
}

fn unpack(archive: &[u8], name: &str) -> std::io::Result<Vec<u8>> {
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        let mut bytes = Vec::new();
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(name) {
            return entry.read_to_end(&mut bytes).map(|_| bytes);
        }
    }
    Err(std::io::Error::other("the archive does not hold it"))
}
