//! The folder of an OLM bundle, which its author may have added to.

use std::collections::BTreeMap;

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::as_text;
use crate::model::yaml;
use crate::project::{ByteFiles, FileSystem, read, tidy_path, unreadable};

pub const MANIFESTS: &str = "manifests";
pub const ANNOTATIONS: &str = "metadata/annotations.yaml";
pub const PACKAGE_ANNOTATION: &str = "operators.operatorframework.io.bundle.package.v1";

/// OLM v0 unpacks a bundle into a ConfigMap.
pub const MOST_COMPRESSED_BYTES: usize = 1 << 20;

/// What the bundle's image holds.
pub struct Packed {
    pub files: ByteFiles,
    /// The image's labels, which are the bundle's annotations.
    pub labels: BTreeMap<String, String>,
}

pub fn read_packed(fs: &dyn FileSystem, folder: &str) -> Result<Packed, Diagnostic> {
    let folder = tidy_path(folder);
    let refusal = |code, name: &str, message: &str| {
        let help = format!("write the bundle with `yopctl generate olm --image IMAGE --out {folder}`");
        Diagnostic::new(code, format!("{folder}/{name}"), message).help(help)
    };
    let file = read(fs, &format!("{folder}/{ANNOTATIONS}"))?;
    let file = file.ok_or_else(|| refusal(Code::MissingFile, ANNOTATIONS, "no such file"))?;
    let documents = yaml::documents(&file, &yaml::Literal::Kubectl)?;
    let annotations = documents.first().and_then(|(_, value)| value["annotations"].as_object());
    let annotations = annotations.ok_or_else(|| refusal(Code::MissingKey, ANNOTATIONS, "it has no `annotations`"))?;

    let mut files = ByteFiles::new();
    for part in [MANIFESTS, "metadata"] {
        let path = format!("{folder}/{part}");
        let names = fs.list(&path).map_err(|cause| unreadable(&path, cause))?.filter(|names| !names.is_empty());
        for name in names.ok_or_else(|| refusal(Code::MissingFile, part, "there is no file here"))? {
            let path = format!("{path}/{name}");
            let bytes = fs.read(&path).map_err(|cause| unreadable(&path, cause))?;
            files.extend(bytes.map(|bytes| (format!("{part}/{name}"), bytes)));
        }
    }
    Ok(Packed { files, labels: annotations.iter().map(|(key, value)| (key.clone(), as_text(value))).collect() })
}
