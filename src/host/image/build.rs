//! Builds the layers of an image, and its tarball.
//!
//! Nothing in an image depends on the time, the user or the order of files, so the same input gives the same digest.

use std::collections::BTreeMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::name::ImageName;
use super::runtime::Runtime;
use crate::model::hash::sha256;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const PROJECT: &str = "project";

/// Files by their path from the root. `None` is a folder.
type Tree = BTreeMap<String, Option<Vec<u8>>>;

pub struct Blob {
    pub media_type: &'static str,
    pub digest: String,
    pub bytes: Vec<u8>,
}

impl Blob {
    fn new(media_type: &'static str, bytes: Vec<u8>) -> Self {
        Self { media_type, digest: format!("sha256:{}", sha256(&bytes)), bytes }
    }

    fn descriptor(&self) -> Value {
        json!({"mediaType": self.media_type, "digest": self.digest, "size": self.bytes.len()})
    }

    fn path(&self) -> String {
        format!("blobs/{}", self.digest.replace(':', "/"))
    }
}

pub struct Image {
    pub manifest: Blob,
    config: Blob,
    layers: Vec<Blob>,
}

impl Image {
    /// The program and the project are separate layers, so that a new template uploads only kilobytes.
    pub fn build(runtime: Runtime, project: Vec<(String, Vec<u8>)>) -> io::Result<Self> {
        let mut layers = Vec::new();
        let mut diff_ids = Vec::new();
        for (files, base, mode) in [(runtime.files, "", 0o755), (project, PROJECT, 0o644)] {
            let mut tree = Tree::new();
            let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
            files.into_iter().for_each(|(path, bytes)| insert(&mut tree, base, &path, bytes));
            let archive = tar(&tree, mode)?;
            gzip.write_all(&archive)?;
            diff_ids.push(format!("sha256:{}", sha256(&archive)));
            layers.push(Blob::new("application/vnd.oci.image.layer.v1.tar+gzip", gzip.finish()?));
        }
        let config = json!({
            "architecture": runtime.architecture, "os": "linux", "created": "1970-01-01T00:00:00Z",
            "config": {
                "User": "65532:65532", "WorkingDir": format!("/{PROJECT}"), "Entrypoint": ["/yopctl"], "Cmd": ["run"],
                "Env": ["LD_LIBRARY_PATH=/lib"],
            },
            "rootfs": {"type": "layers", "diff_ids": diff_ids},
        });
        let config = Blob::new("application/vnd.oci.image.config.v1+json", config.to_string().into());
        let descriptors: Vec<Value> = layers.iter().map(Blob::descriptor).collect();
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config.descriptor(), "layers": descriptors});
        Ok(Self { manifest: Blob::new(MANIFEST, manifest.to_string().into()), config, layers })
    }

    pub(super) fn contents(&self) -> impl Iterator<Item = &Blob> {
        self.layers.iter().chain([&self.config])
    }

    pub fn compressed_size(&self) -> usize {
        self.contents().map(|blob| blob.bytes.len()).sum()
    }

    /// An OCI layout that also has the index that `docker load` reads.
    pub fn archive(&self, name: &ImageName) -> io::Result<Vec<u8>> {
        let mut entry = self.manifest.descriptor();
        entry["annotations"] =
            json!({"io.containerd.image.name": name.to_string(), "org.opencontainers.image.ref.name": name.tag});
        let layers: Vec<String> = self.layers.iter().map(Blob::path).collect();
        let mut tree = Tree::new();
        for (path, index) in [
            ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
            ("index.json", json!({"schemaVersion": 2, "manifests": [entry]})),
            (
                "manifest.json",
                json!([{"Config": self.config.path(), "RepoTags": [name.to_string()], "Layers": layers}]),
            ),
        ] {
            insert(&mut tree, "", path, index.to_string().into());
        }
        self.contents()
            .chain([&self.manifest])
            .for_each(|blob| insert(&mut tree, "", &blob.path(), blob.bytes.clone()));
        tar(&tree, 0o644)
    }
}

/// Puts a file where `path` leads from `base`, with every folder on the way. A bundle may be at `../common`.
fn insert(tree: &mut Tree, base: &str, path: &str, bytes: Vec<u8>) {
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').filter(|_| !path.starts_with('/')).chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => {
                parts.push(part);
                tree.entry(parts.join("/")).or_default();
            }
        }
    }
    tree.insert(parts.join("/"), Some(bytes));
}

fn tar(tree: &Tree, file_mode: u32) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in tree {
        let mut header = tar::Header::new_gnu();
        let bytes = content.as_deref().unwrap_or_default();
        header.set_entry_type(if content.is_some() { tar::EntryType::Regular } else { tar::EntryType::Directory });
        header.set_mode(if content.is_some() { file_mode } else { 0o755 });
        header.set_size(bytes.len() as u64);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        archive.append_data(&mut header, path, bytes)?;
    }
    archive.into_inner()
}
