//! A chart's files as bytes, and how many there may be.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::limits;

/// The files of a chart's folder or archive.
pub struct ChartFiles {
    /// The folder's or the archive's path in the project.
    pub path: String,
    /// By their paths inside it.
    pub(super) files: BTreeMap<String, Bytes>,
}

impl ChartFiles {
    pub fn new(path: &str) -> Self {
        Self { path: path.to_owned(), files: BTreeMap::new() }
    }

    /// What messages call one of the files.
    pub fn path_of(&self, name: &str) -> String {
        if self.path == "." { name.to_owned() } else { format!("{}/{name}", self.path) }
    }

    pub fn add(&mut self, name: String, bytes: Vec<u8>, allowance: &mut Allowance) -> Result<(), Diagnostic> {
        const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
        if bytes.len() > limits::CHART_FILE_BYTES {
            let message = format!("a file of a chart may have at most {} MiB", limits::CHART_FILE_BYTES >> 20);
            let problem = Diagnostic::new(Code::LimitExceeded, self.path_of(&name), message);
            return Err(problem.help("split it, or name it in .helmignore"));
        }
        allowance.take(&self.path, name.len() + bytes.len())?;
        let start = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        self.files.insert(name, Bytes::from(bytes).slice(start..));
        Ok(())
    }
}

/// Counts what a chart has with all its subcharts.
#[derive(Default)]
pub struct Allowance {
    entries: usize,
    bytes: usize,
}

impl Allowance {
    /// Counts one file or folder of the chart at `path`.
    pub fn take(&mut self, path: &str, bytes: usize) -> Result<(), Diagnostic> {
        self.entries += 1;
        self.bytes += bytes;
        let excess = if self.entries > limits::CHART_FILES {
            format!("{} files and folders", limits::CHART_FILES)
        } else if self.bytes > limits::CHART_BYTES {
            format!("{} MiB", limits::CHART_BYTES >> 20)
        } else {
            return Ok(());
        };
        let problem = Diagnostic::new(Code::LimitExceeded, path, format!("the chart has more than {excess}"));
        Err(problem.help("name what it does not need in .helmignore"))
    }
}
