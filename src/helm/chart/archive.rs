//! Charts as `.tgz`. Nothing is written to disk.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use super::files::{Allowance, ChartFiles};
use crate::helm::go::path;
use crate::helm::go::text::lossy;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::limits;
use crate::model::wording::shorten;

impl ChartFiles {
    /// The files of the archive at `path`.
    pub fn unpack(path: &str, archive: &[u8], allowance: &mut Allowance) -> Result<Self, Diagnostic> {
        let invalid = |message: String| {
            Diagnostic::new(Code::InvalidChart, path, message).help("make the archive with `helm package`")
        };
        let unreadable = |cause: io::Error| invalid(format!("cannot unpack this as a .tgz: {cause}"));
        // This also bounds what is no file's content, such as a long name.
        let unzipped = MultiGzDecoder::new(archive).take(2 * limits::CHART_BYTES as u64);
        let mut chart = Self::new(path);
        for entry in tar::Archive::new(unzipped).entries().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let kind = entry.header().entry_type();
            let written = lossy(&entry.path_bytes());
            if kind.is_dir() || kind.is_pax_global_extensions() {
                allowance.take(path, written.len() + entry.size().min(limits::CHART_BYTES as u64) as usize)?;
                continue;
            }
            let name = inside_top_folder(&written)
                .ok_or_else(|| invalid(format!("`{}` is not inside the chart's folder", shorten(&written, 200))))?;
            // One byte past the limit is enough to refuse the file.
            let size = entry.size().min(limits::CHART_FILE_BYTES as u64 + 1);
            let mut bytes = Vec::with_capacity(size as usize);
            entry.take(size).read_to_end(&mut bytes).map_err(unreadable)?;
            chart.add(name, bytes, allowance)?;
        }
        Ok(chart)
    }
}

/// An entry's path without the folder that holds the chart, unless it leads elsewhere.
fn inside_top_folder(written: &str) -> Option<String> {
    let written = written.replace('\\', "/");
    let name = path::clean(written.split_once('/')?.1);
    let has_drive = name.get(1..3) == Some(":/");
    (name != "." && !name.starts_with('/') && !name.starts_with("..") && !has_drive).then_some(name)
}
