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
/// 3.5 is the first etcd that runs on arm64.
const ETCD: &str = "v3.5.21";
const PROGRAMS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];
/// The environment variable that names a mirror of both hosts. The paths below it stay the same.
const MIRROR: &str = "YOP_DOWNLOAD_MIRROR";

/// Downloads those of the programs that are not in `folder` yet.
pub fn install_missing(folder: &Path) -> Result<(), ControlPlaneError> {
    let host = |own: &str| {
        std::env::var(MIRROR).map_or_else(|_| own.to_owned(), |mirror| mirror.trim_end_matches('/').to_owned())
    };
    for name in PROGRAMS.into_iter().filter(|name| !folder.join(name).exists()) {
        let (system, machine) = (std::env::consts::OS, std::env::consts::ARCH);
        let path =
            published_at(name, system, machine).ok_or(ControlPlaneError::NoDownload { name, system, machine })?;
        say!("Downloading {name} into {}. This happens once.", folder.display());
        let bytes = if name == "etcd" {
            let release = format!("{}/etcd-io/etcd/releases/download/{ETCD}", host("https://github.com"));
            let archive = verified(&format!("{release}/{path}"), &format!("{release}/SHA256SUMS"))?;
            let unpack = if path.ends_with(".zip") { unzip } else { untar };
            unpack(&archive, name).map_err(ControlPlaneError::during("unpack etcd"))?
        } else {
            let url = format!("{}/{path}", host("https://dl.k8s.io"));
            verified(&url, &format!("{url}.sha256"))?
        };
        let saved = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(name), bytes));
        saved
            .and_then(|()| fs::set_permissions(folder.join(name), Permissions::from_mode(0o755)))
            .map_err(ControlPlaneError::during(format!("save {name}")))?;
    }
    Ok(())
}

/// A program's path among its project's downloads, if it is published for this platform.
fn published_at(name: &str, system: &str, machine: &str) -> Option<String> {
    let architecture = match machine {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        _ => return None,
    };
    match (name, system) {
        ("etcd", "linux") => Some(format!("etcd-{ETCD}-linux-{architecture}.tar.gz")),
        ("etcd", "macos") => Some(format!("etcd-{ETCD}-darwin-{architecture}.zip")),
        (_, "linux") => Some(format!("release/v{KUBERNETES}/bin/linux/{architecture}/{name}")),
        ("kubectl", "macos") => Some(format!("release/v{KUBERNETES}/bin/darwin/{architecture}/{name}")),
        _ => None,
    }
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
    let response = web::agent(url).get(url).call().map_err(ControlPlaneError::during(failed()))?;
    if !response.status().is_success() {
        return Err(ControlPlaneError::during(failed())(response.status()));
    }
    let total = response.body().content_length();
    let mut bytes = Vec::new();
    let mut reader = response.into_body().into_reader();
    while reader.by_ref().take(4 << 20).read_to_end(&mut bytes).map_err(ControlPlaneError::during(failed()))? > 0 {
        if let Some((name, total)) = progress.zip(total) {
            terminal::progress(&format!("  {name}: {} of {} MiB", bytes.len() >> 20, total >> 20));
        }
    }
    progress.iter().for_each(|name| say!("  {name}: {} MiB", bytes.len() >> 20));
    Ok(bytes)
}

fn untar(archive: &[u8], name: &str) -> std::io::Result<Vec<u8>> {
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        let mut bytes = Vec::new();
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(name) {
            return entry.read_to_end(&mut bytes).map(|_| bytes);
        }
    }
    Err(std::io::Error::other("the archive does not hold it"))
}

fn unzip(archive: &[u8], name: &str) -> std::io::Result<Vec<u8>> {
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(archive))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let mut bytes = Vec::new();
        if entry.is_file() && entry.enclosed_name().is_some_and(|path| path.ends_with(name)) {
            return entry.read_to_end(&mut bytes).map(|_| bytes);
        }
    }
    Err(std::io::Error::other("the archive does not hold it"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_mac_gets_etcd_from_a_zip_file_and_no_server_from_kubernetes() {
        assert_eq!(published_at("etcd", "macos", "aarch64").unwrap(), "etcd-v3.5.21-darwin-arm64.zip");
        assert_eq!(published_at("etcd", "linux", "aarch64").unwrap(), "etcd-v3.5.21-linux-arm64.tar.gz");
        assert_eq!(published_at("kube-apiserver", "macos", "aarch64"), None);
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for name in ["etcd-v3/etcdctl", "etcd-v3/etcd"] {
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(name.as_bytes()).unwrap();
        }
        assert_eq!(unzip(archive.finish().unwrap().get_ref(), "etcd").unwrap(), b"etcd-v3/etcd");
    }
}
