//! Builds the layers of an image, and its tarball.
//!
//! Nothing in an image depends on the time, the user or the order of files, so the same input gives the same digest.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::name::ImageName;
use super::runtime::Runtime;
use crate::model::hash::sha256;
use crate::project::ByteFiles;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const PROJECT: &str = "project";

/// Files by their path from the root. `None` is a folder.
type Tree<'a> = BTreeMap<String, Option<&'a [u8]>>;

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

/// The image for one architecture.
struct Platform {
    architecture: &'static str,
    manifest: Blob,
    config: Blob,
    layers: Vec<Blob>,
}

impl Platform {
    /// `layers` are tar archives, and `settings` say how a container of it runs.
    fn new(architecture: &'static str, layers: &[Vec<u8>], settings: Value) -> io::Result<Self> {
        let diff_ids = Vec::from_iter(layers.iter().map(|archive| format!("sha256:{}", sha256(archive))));
        let config = json!({
            "architecture": architecture, "os": "linux", "created": "1970-01-01T00:00:00Z",
            "config": settings, "rootfs": {"type": "layers", "diff_ids": diff_ids},
        });
        let config = Blob::new("application/vnd.oci.image.config.v1+json", config.to_string().into());
        let compress = |archive: &Vec<u8>| {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
            gzip.write_all(archive)?;
            Ok(Blob::new("application/vnd.oci.image.layer.v1.tar+gzip", gzip.finish()?))
        };
        let layers: Vec<Blob> = layers.iter().map(compress).collect::<io::Result<_>>()?;
        let descriptors: Vec<Value> = layers.iter().map(Blob::descriptor).collect();
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config.descriptor(), "layers": descriptors});
        Ok(Self { architecture, manifest: Blob::new(MANIFEST, manifest.to_string().into()), config, layers })
    }

    fn descriptor(&self) -> Value {
        let mut descriptor = self.manifest.descriptor();
        descriptor["platform"] = json!({"architecture": self.architecture, "os": "linux"});
        descriptor
    }
}

pub struct Image {
    /// There is at least one.
    platforms: Vec<Platform>,
    /// It lists the platforms, if there are several.
    index: Option<Blob>,
}

impl Image {
    /// The program and the project are separate layers, so that a new template uploads only kilobytes.
    pub fn of_operator(runtimes: Vec<Runtime>, project: &ByteFiles) -> io::Result<Self> {
        let settings = json!({
            "User": "65532:65532", "WorkingDir": format!("/{PROJECT}"), "Entrypoint": ["/yopctl"], "Cmd": ["run"],
            "Env": ["LD_LIBRARY_PATH=/lib"],
        });
        let mut platforms = Vec::new();
        for Runtime { architecture, files } in runtimes {
            let layers = [layer(&files, "", 0o755)?, layer(project, PROJECT, 0o644)?];
            platforms.push(Platform::new(architecture, &layers, settings.clone())?);
        }
        let manifests = Vec::from_iter(platforms.iter().map(Platform::descriptor));
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests});
        let index = (platforms.len() > 1).then(|| Blob::new(INDEX, index.to_string().into()));
        Ok(Self { platforms, index })
    }

    /// An image that is never run, and so fits any architecture, though it must name one.
    pub fn of_data(files: &ByteFiles, labels: &BTreeMap<String, String>) -> io::Result<Self> {
        let platform = Platform::new("amd64", &[layer(files, "", 0o644)?], json!({"Labels": labels}))?;
        Ok(Self { platforms: vec![platform], index: None })
    }

    /// What the image's tag points to.
    pub fn top(&self) -> &Blob {
        self.index.as_ref().unwrap_or(&self.platforms[0].manifest)
    }

    /// The manifests that the index lists. There are none if the image has no index.
    pub(super) fn listed(&self) -> impl Iterator<Item = &Blob> {
        self.platforms.iter().map(|platform| &platform.manifest).filter(|_| self.index.is_some())
    }

    /// The layers and the configurations, each once.
    pub(super) fn contents(&self) -> Vec<&Blob> {
        let mut seen = BTreeSet::new();
        let all = self.platforms.iter().flat_map(|platform| platform.layers.iter().chain([&platform.config]));
        all.filter(|blob| seen.insert(&blob.digest)).collect()
    }

    pub fn compressed_size(&self) -> usize {
        self.contents().iter().map(|blob| blob.bytes.len()).sum()
    }

    /// An OCI layout. It also has the list that `docker load` reads without containerd, which can hold one platform.
    pub fn archive(&self, name: &ImageName) -> io::Result<Vec<u8>> {
        let mut entry = self.top().descriptor();
        entry["annotations"] =
            json!({"io.containerd.image.name": name.to_string(), "org.opencontainers.image.ref.name": name.tag});
        let first = &self.platforms[0];
        let layers: Vec<String> = first.layers.iter().map(Blob::path).collect();
        let for_docker = json!([{"Config": first.config.path(), "RepoTags": [name.to_string()], "Layers": layers}]);
        let lists = [
            ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
            ("index.json", json!({"schemaVersion": 2, "manifests": [entry]})),
            ("manifest.json", for_docker),
        ];
        let mut files = ByteFiles::from(lists.map(|(path, list)| (path.to_owned(), list.to_string().into())));
        let blobs = self.contents().into_iter().chain(self.listed()).chain([self.top()]);
        files.extend(blobs.map(|blob| (blob.path(), blob.bytes.clone())));
        layer(&files, "", 0o644)
    }
}

/// A tar archive of files whose paths lead from `base`.
fn layer(files: &ByteFiles, base: &str, file_mode: u32) -> io::Result<Vec<u8>> {
    let mut tree = Tree::new();
    tree.extend((!base.is_empty()).then(|| (base.to_owned(), None)));
    files.iter().for_each(|(path, bytes)| insert(&mut tree, base, path, bytes));
    tar(&tree, file_mode)
}

/// Puts a file where `path` leads from `base`, with every folder on the way. A bundle may be at `../common`.
fn insert<'a>(tree: &mut Tree<'a>, base: &str, path: &str, bytes: &'a [u8]) {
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
        let bytes = content.unwrap_or_default();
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
