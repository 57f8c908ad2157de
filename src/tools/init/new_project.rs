//! The files that a project gets once, with its first kind.

use super::scaffold::Scaffold;
use crate::model::identity::Gvk;
use crate::project::{MemoryFiles, PACKAGE_FILE};
use crate::tools::generate;

const FILES: [(&str, &str); 3] = [
    (PACKAGE_FILE, include_str!("project/package.yaml")),
    ("README.md", include_str!("project/README.md")),
    (".github/workflows/check.yaml", include_str!("project/workflow.yaml")),
];

/// The address of the folder with this release's files. The release workflow sets it, and any other build has none.
const DOWNLOADS: Option<&str> = option_env!("YOP_DOWNLOADS");

impl Scaffold {
    /// `watches` is the name of the project's watches.yaml.
    pub fn new_project_files(&self, kind: &Gvk, watches: &str) -> MemoryFiles {
        let flag = if watches == "watches.yaml" { String::new() } else { format!(" --watches-file {watches}") };
        let words = [
            ("@name@", generate::default_name(kind)),
            ("@kind@", kind.kind.clone()),
            ("@group@", kind.group().to_owned()),
            ("@folder@", self.folder.clone()),
            ("@example@", self.example.clone()),
            ("@yopctl@", format!("yopctl{flag}")),
            ("@version@", env!("CARGO_PKG_VERSION").to_owned()),
            ("@downloads@", DOWNLOADS.unwrap_or_default().to_owned()),
        ];
        let fill = |text: &str| words.iter().fold(text.to_owned(), |text, (mark, word)| text.replace(mark, word));
        FILES.iter().map(|(name, text)| (name.to_string(), fill(text))).collect()
    }
}
